//! Planning a suite. Each cell is the run that `eval` would plan for its solver and set.

use plyglass_eval::tactics::{Metric, Settings};
use plyglass_runs::{
    EmptyReason, Manifest, ModelCard, PuzzleRequirements, Run, Shard, SolverSpec, Spec, SpecHeader, SuiteCell,
    SuiteSpec,
};

use super::SolverSource;
use crate::matches::describe_model;
use crate::sweep::have_same_inputs;
use crate::{EvalRequest, ExternalSolver, Host, LoadedModel, PipelineError, PuzzleList, StoredPuzzle, load_model};

#[derive(Clone, Debug)]
pub struct SuiteRequest {
    pub evaluation: EvalRequest,
    pub metrics: Vec<Metric>,
}

/// What planning keeps of a solver, so that only one model is in memory at a time.
struct SolverDescription {
    spec: SolverSpec,
    /// Present for a local model.
    card: Option<ModelCard>,
    needs_history: bool,
    settings: Settings,
}

impl SolverDescription {
    async fn load<H: Host>(host: &H, source: &SolverSource<H>, request: &EvalRequest) -> Result<Self, PipelineError> {
        let (spec, card, needs_history) = match source {
            SolverSource::Model(source) => {
                let model = load_model(host, source, request.precision, request.device).await?;
                (describe_model(&model), Some(model.card().clone()), model.card().needs_history())
            }
            SolverSource::External(solver) => (solver.describe()?, None, solver.needs_history()),
        };
        let is_reasoning = card.as_ref().is_some_and(ModelCard::is_reasoning);
        let settings = SuiteSpec::restrict_settings(request.settings, &spec, is_reasoning);
        Ok(Self { spec, card, needs_history, settings })
    }

    fn get_requirements(&self) -> PuzzleRequirements {
        let needs_history = self.needs_history && self.card.is_none();
        PuzzleRequirements { cards: Vec::from_iter(self.card.clone()), settings: self.settings, needs_history }
    }

    fn has_requirements_of(&self, other: &Self) -> bool {
        match (&self.card, &other.card) {
            (Some(own), Some(others)) => have_same_inputs(own, others),
            (None, None) => self.needs_history == other.needs_history,
            _ => false,
        }
    }

    fn create_cell<P: StoredPuzzle>(&self, list: &PuzzleList<P>, request: &EvalRequest) -> SuiteCell {
        let is_reasoning = self.card.as_ref().map(ModelCard::is_reasoning);
        if let Some(Err(error)) = is_reasoning.map(|is_reasoning| self.settings.check_for_model(is_reasoning)) {
            return SuiteCell::Empty(EmptyReason::Refused(error.to_string()));
        }
        let mut cell =
            list.create_spec(&self.spec.get_artifact(), self.card.as_ref(), &request.selection, self.settings);
        cell.solver = self.card.is_none().then(|| self.spec.clone());
        SuiteCell::Run(cell)
    }
}

/// Plans a cell for each of `solvers` on one set, whose puzzles for a solver without requirements are `whole`.
///
/// The set is read once for each group of solvers with the same requirements.
async fn plan_column<H: Host>(
    host: &H,
    solvers: &[SolverDescription],
    (source, whole): (&H::PuzzleSource, &PuzzleList<H::Puzzle>),
    request: &EvalRequest,
    manifest: &mut Manifest,
) -> Vec<SuiteCell> {
    let mut cells = vec![None; solvers.len()];
    while let Some(first) = cells.iter().position(Option::is_none).map(|index| &solvers[index]) {
        let restricted = match first.card.is_some() || first.needs_history {
            true => Some(host.read_puzzles(source, &request.selection, &first.get_requirements()).await),
            false => None,
        };
        let list = restricted.as_ref().map_or(Ok(whole), Result::as_ref);
        for (cell, solver) in cells.iter_mut().zip(solvers).filter(|(_, solver)| solver.has_requirements_of(first)) {
            let planned = match list {
                Ok(list) => solver.create_cell(list, request),
                Err(_) if solver.needs_history && !whole.puzzles.iter().any(StoredPuzzle::has_history) => {
                    SuiteCell::Empty(EmptyReason::NeedsHistory)
                }
                Err(error) => SuiteCell::Empty(EmptyReason::Refused(error.to_string())),
            };
            if let (Some(spec), Ok(list)) = (planned.get_run(), list) {
                manifest.add_part(spec, &list.manifest);
            }
            *cell = Some(planned);
        }
    }
    cells.into_iter().flatten().collect()
}

/// Loads every solver and reads every set, so that a bad one fails now. A pair that cannot run is an empty cell.
///
/// The spec lists the solvers and the sets in the order given. `on_solver` is called before each load.
pub async fn plan_suite<H: Host>(
    host: &H,
    sources: &[SolverSource<H>],
    puzzle_sources: &[&H::PuzzleSource],
    SuiteRequest { evaluation: request, metrics }: &SuiteRequest,
    on_solver: impl Fn(&SolverSource<H>),
) -> Result<Run<SuiteSpec>, PipelineError> {
    SuiteSpec::check_size(sources.len(), puzzle_sources.len())?;
    request.settings.check()?;
    SuiteSpec::check_metrics(metrics, &request.settings)?;
    let mut solvers: Vec<SolverDescription> = Vec::new();
    for source in sources {
        on_solver(source);
        let solver = SolverDescription::load(host, source, request).await?;
        if solvers.iter().any(|other| other.spec == solver.spec) {
            return Err(PipelineError::DuplicateInput(solver.spec.name().into()));
        }
        solvers.push(solver);
    }
    let mut manifest = Manifest::default();
    let mut sets = Vec::new();
    let mut columns = Vec::new();
    for &source in puzzle_sources {
        let whole = host.read_puzzles(source, &request.selection, &PuzzleRequirements::default()).await?;
        if sets.contains(&whole.artifact) {
            return Err(PipelineError::DuplicateInput(whole.artifact.name));
        }
        columns.push(plan_column(host, &solvers, (source, &whole), request, &mut manifest).await);
        sets.push(whole.artifact);
    }
    let spec = SuiteSpec {
        header: SpecHeader::of::<SuiteSpec>(),
        cells: (0..solvers.len()).flat_map(|row| columns.iter().map(move |column| column[row].clone())).collect(),
        solvers: solvers.into_iter().map(|solver| solver.spec).collect(),
        has_added_baseline: false,
        sets,
        selection: request.selection.clone(),
        settings: request.settings,
        shard: Shard::WHOLE,
        metrics: metrics.clone(),
    };
    spec.check()?;
    Ok(Run::new(spec, manifest))
}
