use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::{Args, ValueEnum};
use plyglass_eval::matches::{HelperUse, MatchSettings, Sprt};
use plyglass_formats::read_openings;
use plyglass_pipeline::matches::{check_finished, create_run, schedule_games};
use plyglass_runs::{MatchSpec, SolverSpec, Spec};

use crate::checkpoints::Source;
use crate::inputs::read_file;
use crate::match_runner::{Player, describe_players, play_match};
use crate::options::{DeviceOptions, ModelOptions, OutputOptions};
use crate::solver_options::{SolverOptions, parse_engine_option};
use crate::solvers::ExternalSolver;

#[derive(Clone, Copy, ValueEnum)]
enum HelperChoice {
    On,
    Off,
    /// Play every game both ways, and report the difference
    Both,
}

#[derive(Args)]
#[command(group = clap::ArgGroup::new("against"))]
pub struct Arguments {
    #[command(flatten)]
    model: ModelOptions,
    /// The opponent: a UCI engine
    #[arg(long, value_name = "COMMAND", default_value = "sunfish-uci", group = "against")]
    engine: String,
    /// The opponent: another model
    #[arg(long, value_name = "MODEL", group = "against")]
    opponent: Option<PathBuf>,
    /// The opponent: a random mover
    #[arg(long, group = "against")]
    random: bool,
    /// A UCI option of the opponent's
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_engine_option)]
    option: Vec<(String, String)>,
    /// What follows `go` for the opponent, such as "depth 4" or "movetime 100"
    #[arg(long, value_name = "LIMIT", default_value = SolverSpec::SUNFISH_LIMIT)]
    go: String,
    /// Two for each opening [default: 20, or all of --openings]
    #[arg(long, value_name = "N")]
    games: Option<usize>,
    /// The mate helper, for the model
    #[arg(long, value_enum, default_value = "on")]
    helper: HelperChoice,
    /// Give the opponent the mate helper
    #[arg(long)]
    opponent_helper: bool,
    /// While the model leads by 2 pawns of material, replace a move that repeats a position by its likeliest that does not
    #[arg(long)]
    avoid_repetition: bool,
    /// Your own openings: PGN, or a line of moves or a FEN for each
    #[arg(long, value_name = "FILE")]
    openings: Option<PathBuf>,
    /// Stop once the model is shown to be ELO0 or ELO1 stronger
    #[arg(long, num_args = 2, value_names = ["ELO0", "ELO1"], allow_negative_numbers = true)]
    sprt: Vec<f64>,
    #[arg(long, value_name = "N", default_value_t = MatchSettings::default().max_plies)]
    max_plies: usize,
    #[arg(long, default_value_t = MatchSettings::default().seed)]
    seed: u64,
    /// The run directory. The same command resumes an interrupted match
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    solver: SolverOptions,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        self.device.prefer_cpu();
        let precision = MatchSpec::precision(self.model.precision.fixed());
        let openings = self.openings.as_ref().map(|path| anyhow::Ok(read_openings(&read_file(path)?)?)).transpose()?;
        let settings = MatchSettings {
            seed: self.seed,
            max_plies: self.max_plies,
            helper: match self.helper {
                HelperChoice::On => HelperUse::On,
                HelperChoice::Off => HelperUse::Off,
                HelperChoice::Both => HelperUse::Both,
            },
            opponent_helper: self.opponent_helper,
            avoid_repetition: self.avoid_repetition,
            sprt: self.sprt.first_chunk().map(|&[elo0, elo1]| Sprt { elo0, elo1 }),
            ..MatchSettings::default()
        };
        let settings = schedule_games(settings, self.games, openings)?;
        let load_model =
            |source: Source| self.device.load(&source, precision).map(|loaded| Player::Model(loaded.into()));
        let model = match self.solver.create_solver(&self.model.model.with)? {
            Some(solver) => Player::External(solver),
            None => load_model(self.model.model.source()?)?,
        };
        let opponent = match &self.opponent {
            Some(path) if path == "random" && !path.exists() => bail!("for the random mover, use --random"),
            Some(path) => Source::one(path, &[]).and_then(load_model).context("the opponent")?,
            None if self.random => Player::External(ExternalSolver::Random),
            None => Player::External(self.solver.create_engine(&self.engine, &self.option, &self.go)),
        };
        let players = [model, opponent];
        let planned = create_run(describe_players(&players, &settings)?, settings);
        planned.spec.check()?;
        let run = play_match(&players, planned, self.out.as_deref(), self.device.threads())?;
        self.output.with_directory(self.out.as_deref()).print_run(&run, run.to_link())?;
        Ok(check_finished(&run)?)
    }
}
