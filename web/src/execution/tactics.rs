//! Executes tactics runs and sweeps through the pipeline.

use std::collections::BTreeSet;

use leptos::prelude::*;
use plyglass_eval::statistics::{Mean, percent};
use plyglass_eval::tactics::{Metric, Record};
use plyglass_pipeline::{Device, HostError, Plan, RecordStore, Replanner, RunStore, finish_sweep};
use plyglass_report::conditions::list_deviations;
use plyglass_runs::{Compute, Run, SweepSpec, TacticsSpec};

use super::handle::{RunExecutor, RunHandle};
use super::lifecycle::launch_run;
use crate::error::AppError;
use crate::services::external_solver::BrowserSolver;
use crate::services::host::BrowserHost;
use crate::state::AppState;

/// Launches the run of `plan`, whose executor then reuses the plan's model and puzzles.
pub async fn launch_plan(app: AppState, plan: Plan<BrowserHost>) -> Result<(), AppError> {
    let run = plan.create_run();
    app.executor.write_value().cached_plan = Some(plan);
    launch_run(app, run).await
}

impl RecordStore for RunHandle<TacticsSpec> {
    fn add_records(&mut self, records: Vec<Record>) -> Result<(), HostError> {
        self.append_records(records);
        Ok(())
    }

    fn replace_compute(&mut self, compute: Compute) -> Result<(), HostError> {
        self.update_spec(|spec| spec.compute = Some(compute));
        Ok(())
    }
}

impl<S: RunExecutor> RunStore<S> for RunHandle<S> {
    fn read_run<T>(&self, read: impl FnOnce(&Run<S>) -> T) -> T {
        read(&self.run.read_untracked())
    }

    fn add_run_records(&mut self, records: Vec<S::Record>) -> Result<(), HostError> {
        self.append_records(records);
        Ok(())
    }

    fn modify_spec(&mut self, update: impl FnOnce(&mut S)) {
        self.update_spec(update);
    }
}

/// The filters and the settings that are not the published ones, each after a comma.
pub fn format_deviations(spec: &TacticsSpec) -> String {
    list_deviations(spec).iter().map(|deviation| format!(", {deviation}")).collect()
}

impl RunExecutor for TacticsSpec {
    const UNIT_NAME: &str = "puzzles";

    fn format_title(&self) -> String {
        let precision = self.compute.as_ref().map(|compute| format!(", {}", compute.precision)).unwrap_or_default();
        format!("{} on {}{}{precision}", self.model.name, self.puzzles.name, format_deviations(self))
    }

    fn format_summary(run: &Run<Self>) -> String {
        let pass_at_1: Mean = run.records().filter_map(|record| Metric::Pass(1).of(record)).collect();
        if pass_at_1.count == 0 { String::new() } else { format!("pass@1 {}", percent(pass_at_1.value())) }
    }

    async fn execute(mut handle: RunHandle<Self>) -> Result<(), AppError> {
        let spec = handle.run.read_untracked().spec.clone();
        let remaining = handle.run.read_untracked().remaining();
        if remaining.is_empty() {
            return Ok(());
        }
        let host = BrowserHost::new(handle.app().library).with_notice(handle.notice);
        let cached_plan = handle.app().executor.write_value().cached_plan.take();
        let plan = match cached_plan.filter(|plan| plan.spec == spec) {
            // A stored run does not keep the choice of device, so it falls back alike before and after a reload.
            Some(mut plan) => {
                plan.set_device(Device::PreferGpu);
                plan
            }
            None if let Some(solver) = &spec.solver => {
                let solver = BrowserSolver::restore(solver).await?;
                Plan::with_external_solver(&host, solver, &spec.puzzles, &spec.selection, spec.settings).await?
            }
            None => {
                let sources = vec![Some(spec.model.clone())];
                Replanner::new(&host, sources, &spec.puzzles, Device::PreferGpu).plan(0, &spec).await?
            }
        };
        Ok(plan.finish(&host, &spec, remaining, &mut handle).await?)
    }
}

impl RunExecutor for SweepSpec {
    const UNIT_NAME: &str = "results";

    fn format_title(&self) -> String {
        let series: BTreeSet<_> = self.checkpoints.iter().map(|spec| spec.model.get_series()).collect();
        let first = &self.checkpoints[0];
        format!("Sweep of {} on {}{}", Vec::from_iter(series).join(", "), first.puzzles.name, format_deviations(first))
    }

    fn format_summary(run: &Run<Self>) -> String {
        format!("{} checkpoints", run.spec.checkpoints.len())
    }

    async fn execute(mut handle: RunHandle<Self>) -> Result<(), AppError> {
        let host = BrowserHost::new(handle.app().library).with_notice(handle.notice);
        let checkpoints = handle.run.read_untracked().spec.checkpoints.clone();
        let sources = checkpoints.iter().map(|spec| Some(spec.model.clone())).collect();
        let replanner = Replanner::new(&host, sources, &checkpoints[0].puzzles, Device::PreferGpu);
        Ok(finish_sweep(replanner, &mut handle, |_| {}).await?)
    }
}
