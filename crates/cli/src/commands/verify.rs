mod comparison;
mod composite;

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use plyglass_engine::EngineConfig;
use plyglass_formats::read_questions;
use plyglass_pipeline::{GameSolver, Plan, Replanner, Scope, Verification, WholeGamePlan};
use plyglass_report::chat::create_claim_table;
use plyglass_report::conditions::{describe_chat, describe_match, describe_tactics_claim};
use plyglass_report::matches::MatchReport;
use plyglass_report::tactics::list_figures;
use plyglass_report::verdict::{EDITED_MESSAGE, OTHER_MODEL_MESSAGE, describe_verdict};
use plyglass_report::whole_games::create_claim_document;
use plyglass_runs::{
    ArtifactRef, ChatClaim, Manifest, MatchClaim, ResultLink, Run, SolverSpec, TacticsClaim, TacticsSpec, Verdict,
    WholeGameClaim, bundled,
};
use pollster::block_on;
use serde_json::json;

use crate::checkpoints::Source;
use crate::files::read_optional;
use crate::host::{CliHost, PuzzleFiles};
use crate::match_runner::{Player, describe_players, play_match};
use crate::options::DeviceOptions;
use crate::solver_options::{DEFAULT_TIMEOUT, ServerOptions, parse_engine_option};
use crate::solvers::ExternalSolver;
use crate::table::{print_document, print_line, print_properties, print_table};

#[derive(Args)]
pub struct Arguments {
    /// A link, or a file that holds one, such as a run directory's link.txt
    link: String,
    /// The checkpoint, when the link's is not a bundled one. For a run of several, each path that it was given
    #[arg(long, num_args = 1, action = clap::ArgAction::Append)]
    model: Vec<PathBuf>,
    /// A notation.json, config.json or vocab.json to use with it
    #[arg(long, value_name = "FILE")]
    with: Vec<PathBuf>,
    /// The puzzle files, when the link's are not bundled ones
    #[arg(long, value_name = "FILE", num_args = 1..)]
    puzzles: Vec<PathBuf>,
    /// The game files, when the link's are not bundled ones
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "puzzles")]
    games: Vec<PathBuf>,
    /// For a match: the opponent's checkpoint, when it is not a bundled one
    #[arg(long)]
    opponent: Option<PathBuf>,
    /// The command of its engine, which a link never holds. For a suite or a tournament, one for each engine
    #[arg(long, value_name = "COMMAND")]
    engine: Vec<String>,
    /// The command of the engine that played as the model [default: --engine]
    #[arg(long, value_name = "COMMAND")]
    model_engine: Option<String>,
    /// A UCI option of its engine. A link lists its options, but they are never applied from it
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_engine_option)]
    option: Vec<(String, String)>,
    /// A UCI option of the engine that played as the model [default: --option]
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_engine_option)]
    model_option: Vec<(String, String)>,
    #[command(flatten)]
    server: ServerOptions,
    /// Rerun only 20 random puzzles or games, and list the figures that this leaves unverified
    #[arg(long)]
    spot_check: bool,
    #[command(flatten)]
    device: DeviceOptions,
    /// Print `verified`, `verdicts` and `error` as a line of JSON
    #[arg(long)]
    json: bool,
    /// The verdicts so far, for --json.
    #[arg(skip)]
    verdicts: RefCell<Vec<String>>,
}

/// A link may name a bundled item, and never a path. Nothing is downloaded unless its address is given by hand.
fn get_bundled_name(artifact: &ArtifactRef, option: &str) -> Result<PathBuf> {
    let is_known =
        bundled::get_model_directory(&artifact.name).is_some() || bundled::puzzle_set(&artifact.name).is_some();
    let address = artifact
        .address
        .as_ref()
        .map(|address| format!(" (the link says that it is at {address})"))
        .unwrap_or_default();
    ensure!(
        artifact.bundled && is_known,
        "the link was made with \"{}\", which is not bundled: give it with {option}{address}",
        artifact.name
    );
    Ok(artifact.name.clone().into())
}

impl Arguments {
    fn print_verdict(&self, text: &str) -> Result<()> {
        self.verdicts.borrow_mut().push(text.into());
        if self.json { Ok(()) } else { print_line(text) }
    }

    /// Prints a verdict that holds, and returns any other as the error.
    fn report_verdict(&self, verdict: &Verdict) -> Result<()> {
        let text = describe_verdict(verdict);
        ensure!(verdict.is_verified(), text);
        self.print_verdict(&text)
    }

    pub fn run(self) -> Result<()> {
        let path = Path::new(&self.link);
        let url = if path.is_file() { read_optional(path)?.unwrap_or_default() } else { self.link.clone() };
        let result = self.verify_link(&url);
        if self.json {
            let error = result.as_ref().err().map(|error| format!("{error:#}"));
            let verdicts = self.verdicts.take();
            let summary =
                json!({ "verified": result.is_ok(), "verdicts": verdicts, "error": error, "link": url.trim() });
            print_line(&summary.to_string())?;
        }
        result
    }

    fn verify_link(&self, url: &str) -> Result<()> {
        let link = ResultLink::parse(url)?;
        ensure!(!link.is_edited(), EDITED_MESSAGE);
        match link {
            ResultLink::Tactics(claim) => self.verify_tactics(&[*claim]),
            ResultLink::Sweep(claims) => self.verify_tactics(&claims),
            ResultLink::WholeGames(claim) => self.verify_whole_games(&claim),
            ResultLink::Suite(claim) => self.verify_suite(&claim),
            ResultLink::Tournament(claim) => self.verify_tournament(&claim),
            ResultLink::Match(claim) => self.verify_match(&claim),
            ResultLink::Chat(claim) => self.verify_chat(&claim),
            ResultLink::Comparison(claim) => self.verify_comparison(&claim),
        }
    }

    /// Each checkpoint of `--model`, after its hash.
    fn list_given_models(&self) -> Result<Vec<(String, Source)>> {
        let mut given = Vec::new();
        for path in &self.model {
            for source in Source::all(path, &self.with)? {
                given.push((source.read()?.compute_sha256()?, source));
            }
        }
        Ok(given)
    }

    /// Finds each claim's checkpoint: by its hash among those given, or else by its bundled name.
    fn find_checkpoints(&self, claims: &[TacticsClaim]) -> Result<Vec<Option<Source>>> {
        let given = self.list_given_models()?;
        let find_checkpoint = |claim: &TacticsClaim| {
            let model = &claim.spec.model;
            match given.iter().find(|(sha256, _)| *sha256 == model.sha256) {
                _ if claim.spec.compute.is_none() => Ok(None),
                Some((_, source)) => Ok(Some(source.clone())),
                None if given.is_empty() || model.bundled && claims.len() > 1 => {
                    Source::one(&get_bundled_name(model, "--model")?, &[]).map(Some)
                }
                None => bail!("{}: {}", model.name, OTHER_MODEL_MESSAGE),
            }
        };
        claims.iter().map(find_checkpoint).collect()
    }

    fn find_puzzles(&self, artifact: &ArtifactRef) -> Result<PuzzleFiles> {
        let paths =
            if self.puzzles.is_empty() { vec![get_bundled_name(artifact, "--puzzles")?] } else { self.puzzles.clone() };
        Ok(PuzzleFiles { paths, expected_sha256: Some(artifact.sha256.clone()) })
    }

    /// `index` is the claim's among the checkpoints of `replanner`.
    fn rerun_claim(
        &self,
        replanner: &mut Replanner<CliHost>,
        index: usize,
        claim: &TacticsClaim,
        puzzles: &PuzzleFiles,
        is_opponent: bool,
    ) -> Result<Verification> {
        let seed = RandomState::new().hash_one(index);
        let scope = if self.spot_check { Scope::SpotCheck { seed } } else { Scope::Whole };
        let Some(solver) = &claim.spec.solver else {
            return Ok(block_on(replanner.verify(index, claim, scope, |_, _| {}))?);
        };
        let host = self.device.create_host();
        let solver = self.create_external_solver(solver, is_opponent)?;
        let TacticsSpec { ref selection, settings, .. } = claim.spec;
        let plan = block_on(Plan::with_external_solver(&host, solver, puzzles, selection, settings))?;
        Ok(block_on(plan.verify(&host, claim, scope, |_, _| {}))?)
    }

    fn verify_tactics(&self, claims: &[TacticsClaim]) -> Result<()> {
        let host = self.device.create_host();
        let puzzles = self.find_puzzles(&claims[0].spec.puzzles)?;
        let mut replanner = Replanner::new(&host, self.find_checkpoints(claims)?, &puzzles, self.device.device.into());
        for (index, claim) in claims.iter().enumerate() {
            eprintln!("Claimed, in percent:");
            print_properties(&list_figures(&claim.figures));
            print_properties(&describe_tactics_claim(claim));
            let verification = self.rerun_claim(&mut replanner, index, claim, &puzzles, false)?;
            self.report_verdict(&verification.verdict)?;
        }
        Ok(())
    }

    fn verify_whole_games(&self, claim: &WholeGameClaim) -> Result<()> {
        eprintln!("Claimed:");
        print_document(&create_claim_document(claim));
        let spec = &claim.spec;
        let solver = match spec.solver.model() {
            Some((model, compute)) => {
                let path = self.model.first().cloned().map_or_else(|| get_bundled_name(model, "--model"), Ok)?;
                GameSolver::restore_model(Source::one(&path, &self.with)?, compute, self.device.device.into())
            }
            None => GameSolver::External(self.create_external_solver(&spec.solver, false)?),
        };
        let paths =
            if self.games.is_empty() { vec![get_bundled_name(&spec.games, "--games")?] } else { self.games.clone() };
        let files = PuzzleFiles { paths, expected_sha256: Some(spec.games.sha256.clone()) };
        let host = self.device.create_host();
        let plan = block_on(WholeGamePlan::new(&host, solver, &files, &spec.selection))?;
        let seed = RandomState::new().hash_one(());
        let scope = if self.spot_check { Scope::SpotCheck { seed } } else { Scope::Whole };
        self.report_verdict(&block_on(plan.verify(&host, claim, scope, |_, _| {}))?)
    }

    fn verify_chat(&self, claim: &ChatClaim) -> Result<()> {
        print_table(&create_claim_table(claim));
        print_properties(&describe_chat(&claim.spec));
        let (artifact, files) = self.find_puzzles(&claim.spec.puzzles)?.read()?;
        let (questions, _, sha256) = read_questions(&files, &claim.spec.selection)?;
        self.report_verdict(&claim.verify(&questions, &artifact.with_hash(sha256)))
    }

    fn create_external_solver(&self, solver: &SolverSpec, is_opponent: bool) -> Result<ExternalSolver> {
        match solver {
            SolverSpec::Model { .. } => bail!("this link is invalid: its solver is a model without a checkpoint"),
            SolverSpec::Engine { name, options, limit } => {
                // An engine's options can name files to write, so they are never taken from a link.
                let given_options =
                    if is_opponent || self.model_option.is_empty() { &self.option } else { &self.model_option };
                let given_options = if options.is_empty() { Vec::new() } else { given_options.clone() };
                ensure!(
                    options.iter().map(|option| &option.0).eq(given_options.iter().map(|option| &option.0)),
                    "its engine had options: check them, and give them in this order with --option: {options:?}"
                );
                let command = self.model_engine.as_ref().filter(|_| !is_opponent).or(self.engine.first());
                let command = command.with_context(|| format!("give the command that starts {name} with --engine"))?;
                Ok(ExternalSolver::Engine(EngineConfig {
                    command: command.clone(),
                    options: given_options,
                    limit: limit.clone(),
                    timeout: DEFAULT_TIMEOUT,
                }))
            }
            SolverSpec::Server { name, notation } => self.server.connect(Some(name), Some(notation.clone())),
            SolverSpec::Random => Ok(ExternalSolver::Random),
        }
    }

    fn load_player(&self, solver: &SolverSpec, is_opponent: bool) -> Result<Player> {
        let Some((model, compute)) = solver.model() else {
            return self.create_external_solver(solver, is_opponent).map(Player::External);
        };
        let (given_path, option, added_files) = match is_opponent {
            true => (self.opponent.as_ref(), "--opponent", &[][..]),
            false => (self.model.first(), "--model", &self.with[..]),
        };
        let path = given_path.cloned().map_or_else(|| get_bundled_name(model, option), Ok)?;
        let mut device = self.device;
        device.prefer_cpu();
        Ok(Player::Model(device.load(&Source::one(&path, added_files)?, Some(compute.precision))?.into()))
    }

    fn verify_match(&self, claim: &MatchClaim) -> Result<()> {
        let (standings, unhelped) = claim.compute_standings();
        print_properties(&MatchReport::describe_standings(&standings, unhelped.as_ref()));
        print_properties(&describe_match(&claim.spec));
        let players = [self.load_player(&claim.spec.model, false)?, self.load_player(&claim.spec.opponent, true)?];
        let spec = claim.plan_replay(describe_players(&players, &claim.spec.settings)?);
        if let Some(verdict) = claim.reject_before_replay(&spec) {
            return self.report_verdict(&verdict);
        }
        let replay = play_match(&players, Run::new(spec, Manifest::default()), None, self.device.threads())?;
        self.report_verdict(&claim.verify(&replay))
    }
}
