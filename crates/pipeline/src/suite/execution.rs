//! Evaluating a suite's cells, to finish it or to verify its link.

use plyglass_runs::{CompositeSpec, Manifest, Run, SuiteClaim, SuiteSpec, TableAgreement, TacticsSpec, Verdict};

use super::SolverSource;
use crate::composite::finish_part;
use crate::{Device, Host, PipelineError, Plan, Replanner, RunStore, Scope};

/// The source of each solver and each set of a suite's spec, if it is available.
pub struct SuiteInputs<'a, H: Host> {
    pub host: &'a H,
    pub solvers: Vec<Option<SolverSource<H>>>,
    pub sets: Vec<Option<&'a H::PuzzleSource>>,
    pub device: Device,
}

impl<'a, H: Host> SuiteInputs<'a, H> {
    /// Returns `None` if the set at `set_index` is not available.
    fn create_replanner(&self, set_index: usize) -> Option<Replanner<'a, H>> {
        let get_model = |solver: &Option<SolverSource<H>>| match solver {
            Some(SolverSource::Model(source)) => Some(source.clone()),
            _ => None,
        };
        let sources = self.solvers.iter().map(get_model).collect();
        Some(Replanner::new(self.host, sources, self.sets[set_index]?, self.device).with_separate_puzzles())
    }

    /// Returns `None` unless the solver at `solver_index` is an engine, a server or the random mover.
    async fn plan_external_cell(
        &self,
        replanner: &Replanner<'_, H>,
        solver_index: usize,
        cell: &TacticsSpec,
    ) -> Result<Option<Plan<H>>, PipelineError> {
        let Some(SolverSource::External(solver)) = &self.solvers[solver_index] else { return Ok(None) };
        let puzzles = replanner.puzzle_source;
        Plan::with_shared_solver(self.host, solver.clone(), puzzles, &cell.selection, cell.settings).await.map(Some)
    }

    /// Adds the records that `store` lacks. A cell that fails does not stop the others.
    ///
    /// `on_cell` is called before each cell that has puzzles left.
    pub async fn finish_suite(
        &self,
        store: &mut impl RunStore<SuiteSpec>,
        on_cell: impl Fn(&TacticsSpec),
    ) -> Result<(), PipelineError> {
        let spec = store.read_run(|run| run.spec.clone());
        let mut failures = Vec::new();
        for set_index in 0..spec.sets.len() {
            let mut replanner = self.create_replanner(set_index);
            for (cell_index, cell) in spec.iter_column(set_index) {
                let solver_index = spec.get_solver_index(cell_index);
                let create_plan = async |cell: &TacticsSpec| {
                    let replanner = replanner.as_mut().ok_or(PipelineError::MissingInput(cell.puzzles.name.clone()))?;
                    self.solvers[solver_index].as_ref().ok_or(PipelineError::MissingInput(cell.model.name.clone()))?;
                    on_cell(cell);
                    match self.plan_external_cell(replanner, solver_index, cell).await? {
                        Some(plan) => Ok(plan),
                        None => replanner.plan(solver_index, cell).await,
                    }
                };
                if let Err(error) = finish_part(self.host, store, cell_index, create_plan).await {
                    failures.push(format!("{} on {}: {error}", cell.model.name, cell.puzzles.name));
                }
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(PipelineError::CellsFailed(failures)) }
    }

    /// Reruns each cell of `claim` whose inputs are available, and then compares the tables.
    ///
    /// `on_progress` takes a cell's index, its puzzles done and their total. `on_verdict` takes its index and verdict.
    pub async fn verify_suite(
        &self,
        claim: &SuiteClaim,
        scope: Scope,
        on_progress: impl Fn(usize, usize, usize),
        mut on_verdict: impl FnMut(usize, &Verdict),
    ) -> Result<TableAgreement, PipelineError> {
        let mut rerun = Run::new(claim.to_spec(), Manifest::default());
        let mut verdicts = Vec::new();
        for set_index in 0..claim.suite.sets.len() {
            let Some(mut replanner) = self.create_replanner(set_index) else { continue };
            for (cell_index, cell) in claim.suite.iter_column(set_index) {
                let solver_index = claim.suite.get_solver_index(cell_index);
                if self.solvers[solver_index].is_none() {
                    continue;
                }
                let on_progress = |done_count, total_count| on_progress(cell_index, done_count, total_count);
                let verification = match self.plan_external_cell(&replanner, solver_index, &cell.spec).await? {
                    Some(plan) => plan.verify(self.host, cell, scope, on_progress).await?,
                    None => replanner.verify(solver_index, cell, scope, on_progress).await?,
                };
                let records = verification.rerun.iter().flat_map(Run::records);
                rerun.extend(records.map(|record| SuiteSpec::wrap_record(cell_index, record.clone())));
                on_verdict(cell_index, &verification.verdict);
                verdicts.push(verification.verdict);
            }
        }
        Ok(claim.verify_tables(&rerun, &verdicts))
    }
}
