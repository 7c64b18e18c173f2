//! Executes suites through the pipeline.

use leptos::prelude::*;
use plyglass_eval::tactics::Metric;
use plyglass_pipeline::{Device, SolverSource, SuiteInputs};
use plyglass_report::suite::format_title;
use plyglass_runs::{CompositeSpec, Run, SolverSpec, SuiteSpec};

use super::handle::{RunExecutor, RunHandle};
use crate::error::AppError;
use crate::services::external_solver::BrowserSolver;
use crate::services::host::BrowserHost;

impl RunHandle<SuiteSpec> {
    /// Changes the tables that the run's page, link and exports have.
    pub fn set_metrics(self, metrics: Vec<Metric>) {
        self.update_spec(|spec| spec.metrics = metrics);
    }
}

/// Returns `None` for a solver with no puzzles left, so that a finished server need not be reachable.
async fn restore_solver(
    solver: &SolverSpec,
    has_puzzles_left: bool,
) -> Result<Option<SolverSource<BrowserHost>>, AppError> {
    Ok(match solver.model() {
        _ if !has_puzzles_left => None,
        Some((model, _)) => Some(SolverSource::Model(model.clone())),
        None => Some(SolverSource::External(BrowserSolver::restore(solver).await?.into())),
    })
}

impl RunExecutor for SuiteSpec {
    const UNIT_NAME: &str = "results";

    fn format_title(&self) -> String {
        format_title(self)
    }

    fn format_summary(run: &Run<Self>) -> String {
        format!("{} cells", run.spec.iter_parts().count())
    }

    async fn execute(mut handle: RunHandle<Self>) -> Result<(), AppError> {
        let host = BrowserHost::new(handle.app().library).with_notice(handle.notice);
        let spec = handle.run.read_untracked().spec.clone();
        let mut solvers = Vec::new();
        for (solver_index, solver) in spec.solvers.iter().enumerate() {
            let is_unfinished = |set_index| {
                !handle.run.read_untracked().list_remaining_of(spec.get_cell_index(solver_index, set_index)).is_empty()
            };
            solvers.push(restore_solver(solver, (0..spec.sets.len()).any(is_unfinished)).await?);
        }
        let inputs =
            SuiteInputs { host: &host, solvers, sets: spec.sets.iter().map(Some).collect(), device: Device::PreferGpu };
        Ok(inputs.finish_suite(&mut handle, |_| {}).await?)
    }
}
