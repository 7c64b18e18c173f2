//! Planning a tactics run.

use std::rc::Rc;

use plyglass_eval::SettingsError;
use plyglass_eval::model::Sampling;
use plyglass_eval::tactics::{Decoding, Settings};
use plyglass_runs::{
    ArtifactRef, ModelCard, Precision, PuzzleRequirements, Run, Selection, SolverSpec, TacticsSpec, sha256,
};

use crate::{Device, ExternalSolver, Host, LoadedModel, PipelineError, PuzzleList, StoredPuzzle, load_model};

/// What to evaluate, apart from the solver and the puzzle files.
#[derive(Clone, Debug)]
pub struct EvalRequest {
    pub selection: Selection,
    pub settings: Settings,
    /// `None` means `auto`.
    pub precision: Option<Precision>,
    pub device: Device,
}

impl<P: StoredPuzzle> PuzzleList<P> {
    pub(crate) fn hash_ids(&self) -> String {
        let ids: Vec<_> = self.puzzles.iter().map(StoredPuzzle::id).collect();
        sha256(ids.join("\n"))[..12].into()
    }

    /// `card` is absent unless the solver is a local model.
    pub(crate) fn create_spec(
        &self,
        model: &ArtifactRef,
        card: Option<&ModelCard>,
        selection: &Selection,
        settings: Settings,
    ) -> TacticsSpec {
        let puzzles = (self.artifact.clone(), self.puzzles.len());
        let spec = TacticsSpec::new(model.clone(), card, puzzles, selection.clone(), settings);
        TacticsSpec { puzzle_ids_hash: Some(self.hash_ids()), ..spec }
    }
}

pub(crate) enum PlannedSolver<H: Host> {
    /// `source` and `device` decide whether and how the model is reloaded after a device error.
    Model {
        model: H::Model,
        source: H::ModelSource,
        device: Device,
    },
    External(Rc<H::ExternalSolver>),
}

/// A spec, with the solver and the puzzles that it names.
pub struct Plan<H: Host> {
    pub spec: TacticsSpec,
    pub(crate) solver: PlannedSolver<H>,
    pub(crate) list: Rc<PuzzleList<H::Puzzle>>,
}

/// Refuses a setting that `solver` would ignore, since the spec would then misstate the run.
pub fn check_external_settings(solver: &SolverSpec, settings: &Settings) -> Result<(), SettingsError> {
    let defaults = Settings::default();
    let Sampling { temperature, top_k, top_p, new_tokens, segments } = settings.sampling;
    let is_server = matches!(solver, SolverSpec::Server { .. });
    let changes = [
        ("legal decoding", settings.decoding == Decoding::Legal),
        ("full generation", settings.full_generation),
        ("a prompt limit", !is_server && settings.max_prompt_tokens != defaults.max_prompt_tokens),
        ("a trace limit", settings.trace_tokens.is_some()),
        ("a segment count", segments.is_some()),
        ("a temperature", !is_server && temperature != defaults.sampling.temperature),
        ("top-k", !is_server && top_k.is_some()),
        ("top-p", !is_server && top_p.is_some()),
        ("a token limit", !is_server && new_tokens != defaults.sampling.new_tokens),
    ];
    let solver = if is_server { "a server" } else { "an engine or the random mover" };
    match changes.into_iter().find(|&(_, is_changed)| is_changed) {
        Some((setting, _)) => Err(SettingsError::NotApplicable { setting, solver }),
        None => settings.check(),
    }
}

impl<H: Host> Plan<H> {
    /// Plans a run of a local model.
    pub async fn new(
        host: &H,
        source: &H::ModelSource,
        puzzle_source: &H::PuzzleSource,
        request: &EvalRequest,
    ) -> Result<Self, PipelineError> {
        let EvalRequest { ref selection, settings, precision, device } = *request;
        settings.check()?;
        let model = load_model(host, source, precision, device).await?;
        settings.check_for_model(model.card().is_reasoning())?;
        let requirements = PuzzleRequirements::for_models(vec![model.card().clone()], settings);
        let list = host.read_puzzles(puzzle_source, selection, &requirements).await?;
        let spec = list.create_spec(model.artifact(), Some(model.card()), selection, settings);
        Ok(Self { spec, solver: PlannedSolver::Model { model, source: source.clone(), device }, list: list.into() })
    }

    /// Plans a run of an engine, a server or the random mover.
    pub async fn with_external_solver(
        host: &H,
        solver: H::ExternalSolver,
        puzzle_source: &H::PuzzleSource,
        selection: &Selection,
        settings: Settings,
    ) -> Result<Self, PipelineError> {
        Self::with_shared_solver(host, solver.into(), puzzle_source, selection, settings).await
    }

    pub(crate) async fn with_shared_solver(
        host: &H,
        solver: Rc<H::ExternalSolver>,
        puzzle_source: &H::PuzzleSource,
        selection: &Selection,
        settings: Settings,
    ) -> Result<Self, PipelineError> {
        let solver_spec = solver.describe()?;
        check_external_settings(&solver_spec, &settings)?;
        let requirements = PuzzleRequirements { cards: Vec::new(), settings, needs_history: solver.needs_history() };
        let list = host.read_puzzles(puzzle_source, selection, &requirements).await?;
        let mut spec = list.create_spec(&solver_spec.to_artifact(), None, selection, settings);
        spec.solver = Some(solver_spec);
        Ok(Self { spec, solver: PlannedSolver::External(solver), list: list.into() })
    }

    pub fn get_model(&self) -> Option<&H::Model> {
        match &self.solver {
            PlannedSolver::Model { model, .. } => Some(model),
            PlannedSolver::External(_) => None,
        }
    }

    /// Replaces the choice that decides whether the CPU takes over after a device error.
    pub fn set_device(&mut self, replacement: Device) {
        if let PlannedSolver::Model { device, .. } = &mut self.solver {
            *device = replacement;
        }
    }

    pub fn get_puzzles(&self) -> &[H::Puzzle] {
        &self.list.puzzles
    }

    /// A run with no records yet.
    pub fn create_run(&self) -> Run<TacticsSpec> {
        Run::new(self.spec.clone(), self.list.manifest.clone())
    }
}
