//! Verifying a suite or a tournament, whose link may name any number of solvers and sets.

use std::hash::{BuildHasher, RandomState};

use anyhow::{Context, Result, bail, ensure};
use plyglass_engine::EngineConfig;
use plyglass_pipeline::{Host, Scope, SolverSource, SuiteInputs};
use plyglass_report::verdict::describe_verdict;
use plyglass_report::{suite, tournament};
use plyglass_runs::{
    ArtifactRef, Manifest, PuzzleRequirements, Run, Selection, SolverSpec, SuiteClaim, TableAgreement, TournamentClaim,
    TournamentSpec, Verdict,
};
use pollster::block_on;

use super::{Arguments, get_bundled_name};
use crate::checkpoints::Source;
use crate::host::{CliHost, PuzzleFiles};
use crate::match_runner::{Player, play_tournament};
use crate::run_directory::SavedRun;
use crate::solver_options::DEFAULT_TIMEOUT;
use crate::solvers::ExternalSolver;
use crate::table::{escape_control_characters, print_document};

impl Arguments {
    /// Prints each verdict after its part's label, and fails if one does not hold.
    fn report_verdicts(&self, verdicts: &[(&String, Verdict)]) -> Result<()> {
        for (label, verdict) in verdicts {
            self.print_verdict(&escape_control_characters(&format!("{label}. {}", describe_verdict(verdict))))?;
        }
        let failed: Vec<_> =
            verdicts.iter().filter(|(_, verdict)| !verdict.is_verified()).map(|(label, _)| label.as_str()).collect();
        ensure!(failed.is_empty(), "the claim does not hold for {}", failed.join(", "));
        Ok(())
    }

    /// Finds `model` by its hash among `given`, or else by its bundled name.
    fn find_model(model: &ArtifactRef, given: &[(String, Source)]) -> Result<Source> {
        match given.iter().find(|(sha256, _)| *sha256 == model.sha256) {
            Some((_, source)) => Ok(source.clone()),
            None => Source::one(&get_bundled_name(model, "--model")?, &[]),
        }
    }

    /// Finds an engine by the name that it reports. Its options are taken from `--option`, and never from the link.
    fn find_external_solver(&self, solver: &SolverSpec) -> Result<ExternalSolver> {
        let SolverSpec::Engine { name, options, limit } = solver else {
            return self.create_external_solver(solver, true);
        };
        let find_option = |claimed: &(String, String)| {
            let same_name = self.option.iter().find(|given| given.0 == claimed.0);
            self.option.iter().find(|given| *given == claimed).or(same_name).cloned()
        };
        let given_options: Option<Vec<_>> = options.iter().map(find_option).collect();
        let given_options = given_options
            .with_context(|| format!("{name} had options: check them, and give them with --option: {options:?}"))?;
        for command in self.engine.iter().chain(&self.model_engine) {
            let config = EngineConfig {
                command: command.clone(),
                options: Vec::new(),
                limit: limit.clone(),
                timeout: DEFAULT_TIMEOUT,
            };
            if config.describe()?.name() == name {
                return Ok(ExternalSolver::Engine(EngineConfig { options: given_options, ..config }));
            }
        }
        bail!("give the command that starts {name} with --engine")
    }

    /// Finds each of `sets` by its hash among those of `--puzzles`, or else by its bundled name.
    pub(super) fn find_sets(
        &self,
        host: &CliHost,
        sets: &[ArtifactRef],
        selection: &Selection,
    ) -> Result<Vec<PuzzleFiles>> {
        let mut given = Vec::new();
        for path in &self.puzzles {
            let files = PuzzleFiles { paths: vec![path.clone()], expected_sha256: None };
            given.push((
                block_on(host.read_puzzles(&files, selection, &PuzzleRequirements::default()))?.artifact.sha256,
                path,
            ));
        }
        let find_set = |set: &ArtifactRef| {
            let path = given.iter().find(|(sha256, _)| *sha256 == set.sha256).map(|&(_, path)| Ok(path.clone()));
            let path = path.unwrap_or_else(|| get_bundled_name(set, "--puzzles"))?;
            Ok(PuzzleFiles { paths: vec![path], expected_sha256: None })
        };
        sets.iter().map(find_set).collect()
    }

    pub(super) fn verify_suite(&self, claim: &SuiteClaim) -> Result<()> {
        print_document(&suite::create_claim_document(claim));
        let host = self.device.create_host();
        let given_models = self.list_given_models()?;
        let mut solvers = Vec::new();
        for (solver_index, solver) in claim.suite.solvers.iter().enumerate() {
            solvers.push(match solver.model() {
                _ if claim.suite.iter_row(solver_index).next().is_none() => None,
                Some((model, _)) => Some(SolverSource::Model(Self::find_model(model, &given_models)?)),
                None => Some(SolverSource::External(self.find_external_solver(solver)?.into())),
            });
        }
        let sets = self.find_sets(&host, &claim.suite.sets, &claim.suite.selection)?;
        let inputs = SuiteInputs {
            host: &host,
            solvers,
            sets: sets.iter().map(Some).collect(),
            device: self.device.device.into(),
        };
        let scope =
            if self.spot_check { Scope::SpotCheck { seed: RandomState::new().hash_one(0) } } else { Scope::Whole };
        let labels = suite::list_cell_labels(&claim.suite);
        let mut verdicts = Vec::new();
        let on_verdict = |cell_index: usize, verdict: &Verdict| verdicts.push((&labels[cell_index], verdict.clone()));
        let agreement = block_on(inputs.verify_suite(claim, scope, |_, _, _| {}, on_verdict))?;
        self.report_verdicts(&verdicts)?;
        let text = suite::describe_table_agreement(agreement);
        ensure!(agreement != TableAgreement::Differs, text);
        self.print_verdict(text)
    }

    pub(super) fn verify_tournament(&self, claim: &TournamentClaim) -> Result<()> {
        print_document(&tournament::create_claim_document(claim));
        let given_models = self.list_given_models()?;
        let mut device = self.device;
        device.prefer_cpu();
        let load_player = |solver: &SolverSpec| match solver.model() {
            Some((model, compute)) => Ok(Player::Model(
                device.load(&Self::find_model(model, &given_models)?, Some(compute.precision))?.into(),
            )),
            None => self.find_external_solver(solver).map(Player::External),
        };
        let players = claim.spec.players.iter().map(load_player).collect::<Result<Vec<_>>>()?;
        let solvers = players.iter().map(|player| player.describe(&claim.spec.settings)).collect::<Result<_>>()?;
        let spec = TournamentSpec::new(solvers, claim.spec.settings.clone());
        let mut replay = SavedRun::open(Run::new(spec, Manifest::default()), None)?;
        play_tournament(&Vec::from_iter(&players), &mut replay, device.threads())?;
        let labels = tournament::list_match_labels(&claim.spec);
        self.report_verdicts(&Vec::from_iter(labels.iter().zip(claim.verify(&replay.run))))
    }
}
