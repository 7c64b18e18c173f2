use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use clap::{Args, ValueEnum};
use plyglass_eval::matches::MatchSettings;
use plyglass_formats::read_openings;
use plyglass_pipeline::SolverSource;
use plyglass_pipeline::matches::{check_tournament_finished, schedule_games};
use plyglass_runs::{Manifest, MatchSpec, Run, Spec, TournamentSpec};

use crate::config_file::read_config_file;
use crate::inputs::read_file;
use crate::match_runner::{Player, play_tournament};
use crate::options::{DeviceOptions, OutputOptions, PrecisionChoice};
use crate::run_directory::SavedRun;
use crate::solver_list::{SolverEntries, SolverListOptions, wrap_external};
use crate::solvers::ExternalSolver;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum HelperChoice {
    On,
    Off,
}

#[derive(Args)]
pub struct Arguments {
    /// A TOML file whose keys are these flags. Flags replace its values, and extend its lists
    file: Option<PathBuf>,
    /// The run directory. A later command resumes it, and plays only the games of the players that it adds
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Between each two players, two for each opening [default: 20, or all of --openings]
    #[arg(long, value_name = "N")]
    games: Option<usize>,
    /// The mate helper, for every player
    #[arg(long, value_enum, default_value = "off")]
    helper: HelperChoice,
    /// Your own openings: PGN, or a line of moves or a FEN for each
    #[arg(long, value_name = "FILE")]
    openings: Option<PathBuf>,
    #[arg(long, value_name = "N", default_value_t = MatchSettings::default().max_plies)]
    max_plies: usize,
    #[arg(long, default_value_t = MatchSettings::default().seed)]
    seed: u64,
    #[arg(long, value_enum, default_value = "auto")]
    precision: PrecisionChoice,
    #[command(flatten)]
    device: DeviceOptions,
    #[command(flatten)]
    output: OutputOptions,
    #[command(flatten)]
    solvers: SolverListOptions,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let Some(path) = &self.file else { return self.run_with(SolverEntries::default()) };
        let (arguments, entries) = read_config_file::<Self>(path)?;
        arguments.run_with(entries)
    }

    fn create_settings(&self) -> Result<MatchSettings> {
        let openings = self.openings.as_ref().map(|path| anyhow::Ok(read_openings(&read_file(path)?)?)).transpose()?;
        let defaults = TournamentSpec::create_settings(self.helper == HelperChoice::On);
        Ok(schedule_games(
            MatchSettings { seed: self.seed, max_plies: self.max_plies, ..defaults },
            self.games,
            openings,
        )?)
    }

    /// A single player gets the random mover as its opponent.
    fn load_players(&self, entries: SolverEntries) -> Result<Vec<Player>> {
        let mut sources = self.solvers.list_solvers(entries)?;
        if sources.len() == 1 {
            sources.push(wrap_external(ExternalSolver::Random));
        }
        TournamentSpec::check_player_count(sources.len())?;
        let precision = MatchSpec::precision(self.precision.fixed());
        let load_player = |source| match source {
            SolverSource::Model(source) => Ok(Player::Model(self.device.load(&source, precision)?.into())),
            SolverSource::External(solver) => Ok(Player::External(Rc::into_inner(solver).expect("it is not shared"))),
        };
        sources.into_iter().map(load_player).collect()
    }

    fn run_with(mut self, entries: SolverEntries) -> Result<()> {
        self.device.prefer_cpu();
        let settings = self.create_settings()?;
        let players = self.load_players(entries)?;
        let solvers = players.iter().map(|player| player.describe(&settings)).collect::<Result<_>>()?;
        let given = TournamentSpec::new(solvers, settings);
        given.check()?;
        let mut saved = SavedRun::open(Run::new(given.clone(), Manifest::default()), self.out.as_deref())?;
        // The directory's players keep their order.
        let find_player = |solver| &players[given.find_player(solver).expect("every stored player is required")];
        let ordered_players: Vec<_> = saved.run.spec.players.iter().map(find_player).collect();
        play_tournament(&ordered_players, &mut saved, self.device.threads())?;
        let run = saved.finish()?;
        self.output.with_directory(self.out.as_deref()).print_run(&run, run.to_link())?;
        Ok(check_tournament_finished(&run)?)
    }
}
