//! Executes runs on whole games through the pipeline.

use leptos::prelude::*;
use plyglass_eval::statistics::percent;
use plyglass_eval::whole_games::{GameFigures, WholeGameRecord};
use plyglass_pipeline::{Device, GameSolver, HostError, RecordStore, WholeGamePlan};
use plyglass_report::whole_games::format_title;
use plyglass_runs::{Compute, Run, WholeGameSpec};

use super::handle::{RunExecutor, RunHandle};
use crate::error::AppError;
use crate::services::external_solver::BrowserSolver;
use crate::services::host::BrowserHost;

/// Plans the run of a stored or shared `spec` again.
pub async fn restore_plan(
    host: &BrowserHost,
    spec: &WholeGameSpec,
    device: Device,
) -> Result<WholeGamePlan<BrowserHost>, AppError> {
    let solver = match spec.solver.model() {
        Some((model, compute)) => GameSolver::restore_model(model.clone(), compute, device),
        None => GameSolver::External(BrowserSolver::restore(&spec.solver).await?),
    };
    Ok(WholeGamePlan::new(host, solver, &spec.games, &spec.selection).await?)
}

impl RecordStore<WholeGameRecord> for RunHandle<WholeGameSpec> {
    fn add_records(&mut self, records: Vec<WholeGameRecord>) -> Result<(), HostError> {
        self.append_records(records);
        Ok(())
    }

    fn replace_compute(&mut self, compute: Compute) -> Result<(), HostError> {
        self.update_spec(|spec| spec.replace_compute(compute));
        Ok(())
    }
}

impl RunExecutor for WholeGameSpec {
    const UNIT_NAME: &str = "games";

    fn format_title(&self) -> String {
        format_title(self)
    }

    fn format_summary(run: &Run<Self>) -> String {
        let figures = GameFigures::compute(run.records().map(|record| record.scores.plies.iter()));
        figures.move_match.map(|estimate| format!("move match {}", percent(estimate.value))).unwrap_or_default()
    }

    async fn execute(mut handle: RunHandle<Self>) -> Result<(), AppError> {
        let spec = handle.run.read_untracked().spec.clone();
        let remaining = handle.run.read_untracked().remaining();
        if remaining.is_empty() {
            return Ok(());
        }
        let host = BrowserHost::new(handle.app().library).with_notice(handle.notice);
        let plan = restore_plan(&host, &spec, Device::PreferGpu).await?;
        Ok(plan.finish(&host, &spec, remaining, &mut handle).await?)
    }
}
