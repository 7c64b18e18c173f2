//! Setting up a suite.

use leptos::prelude::*;
use plyglass_eval::tactics::Metric;
use plyglass_pipeline::{Device, EvalRequest, ExternalSolver, PipelineError, SolverSource, SuiteRequest, plan_suite};
use plyglass_runs::{ArtifactRef, Run, SolverSpec, Spec, SuiteSpec};
use plyglass_site_state::library::ArtifactKind;

use super::selection_form::{SelectionFields, SelectionForm};
use super::settings_form::{SettingsFields, SettingsForm};
use super::solver_form::{ServerFields, SolverForm, SolverKind};
use crate::browser::form_memory::remember_field;
use crate::components::fields::{Checkbox, NumberField, handle_submit};
use crate::components::form_actions::FormActions;
use crate::components::option_fields::PrecisionField;
use crate::components::solver_list_form::{
    ArtifactChecklist, EarlierRunField, SolverListFields, SolverListForm, is_same_artifact,
};
use crate::error::{AppError, InputError};
use crate::execution::lifecycle::launch_run;
use crate::services::external_solver::BrowserSolver;
use crate::services::host::BrowserHost;
use crate::state::{AppState, use_app_state};
use crate::task::Task;

/// What the form asks for.
struct SuiteChoices {
    models: Vec<ArtifactRef>,
    external_solvers: Vec<SolverSpec>,
    sets: Vec<ArtifactRef>,
    request: SuiteRequest,
}

/// The `earlier` artifacts that are in this browser, and then the other `chosen` ones.
fn join_artifacts(app: AppState, mut earlier: Vec<ArtifactRef>, mut chosen: Vec<ArtifactRef>) -> Vec<ArtifactRef> {
    earlier.retain(|artifact| app.library.contains_untracked(artifact));
    chosen.retain(|artifact| !earlier.iter().any(|other| is_same_artifact(artifact, other)));
    [earlier, chosen].concat()
}

impl SuiteChoices {
    /// Takes the settings of `earlier`, and adds those of its solvers and sets that can run here.
    fn include_earlier(self, app: AppState, earlier: &SuiteSpec) -> Self {
        let models: Vec<_> = earlier.solvers.iter().filter_map(SolverSpec::model).collect();
        let fixed_compute = models.first().map(|(_, compute)| compute).filter(|compute| compute.int8_drift.is_none());
        let evaluation = EvalRequest {
            selection: earlier.selection.clone(),
            settings: earlier.settings,
            precision: fixed_compute.map(|compute| compute.precision),
            device: Device::Auto,
        };
        let is_local = |solver: &&SolverSpec| BrowserSolver::find_local(solver).is_some();
        let mut external_solvers = self.external_solvers;
        external_solvers.retain(|solver| !earlier.solvers.iter().filter(is_local).any(|other| other == solver));
        external_solvers.extend(earlier.solvers.iter().filter(is_local).cloned());
        Self {
            models: join_artifacts(app, models.iter().map(|&(model, _)| model.clone()).collect(), self.models),
            external_solvers,
            sets: join_artifacts(app, earlier.sets.clone(), self.sets),
            request: SuiteRequest { evaluation, metrics: earlier.metrics.clone() },
        }
    }

    async fn plan_run(self, app: AppState, task: Task) -> Result<Run<SuiteSpec>, AppError> {
        let mut solvers: Vec<_> = self.models.into_iter().map(SolverSource::Model).collect();
        for solver in &self.external_solvers {
            solvers.push(SolverSource::External(BrowserSolver::restore(solver).await?.into()));
        }
        if solvers.is_empty() || self.sets.is_empty() {
            return Err(InputError::EmptySuite.into());
        }
        let on_solver = |solver: &SolverSource<BrowserHost>| {
            if let SolverSource::Model(model) = solver {
                task.report_progress(format!("Checking {}…", model.name));
            }
        };
        Ok(plan_suite(&BrowserHost::new(app.library), &solvers, &Vec::from_iter(&self.sets), &self.request, on_solver)
            .await?)
    }
}

#[component]
pub fn SuitePage() -> impl IntoView {
    let app = use_app_state();
    let task = Task::new();
    let solvers = SolverListForm::new();
    let has_server = remember_field("has_server", false);
    let server = SolverForm::new();
    server.kind.set(SolverKind::Server);
    let sets = remember_field("sets", vec![ArtifactKind::Puzzles.get_default()]);
    let selection = SelectionForm::default();
    let settings = SettingsForm::new(Signal::stored(false));
    let precision = remember_field("precision", None);
    let earlier_id = RwSignal::new(None::<String>);
    let start_suite = move || {
        let evaluation = EvalRequest {
            selection: selection.to_selection(&ArtifactKind::Puzzles.get_default()),
            settings: settings.to_settings(),
            precision: precision.get(),
            device: Device::Auto,
        };
        let mut choices = SuiteChoices {
            models: solvers.models.get(),
            external_solvers: solvers.list_baselines(),
            sets: sets.get(),
            request: SuiteRequest { evaluation, metrics: vec![Metric::Pass(1)] },
        };
        task.run("Loading the models and reading the puzzles…", async move {
            if has_server.get_untracked()
                && let Some(server) = server.create_solver().await?
            {
                choices.external_solvers.insert(0, server.describe()?);
            }
            let run = match earlier_id.get_untracked() {
                Some(id) => {
                    let earlier = app.runs.read_run::<SuiteSpec>(&id).await?;
                    let planned = choices.include_earlier(app, &earlier.spec).plan_run(app, task).await?;
                    SuiteSpec::resume(planned, earlier).map_err(PipelineError::NotExtensible)?
                }
                None => choices.plan_run(app, task).await?,
            };
            launch_run(app, run).await
        });
    };
    let is_new_run = move || earlier_id.read().is_none();
    view! {
        <form class="stack column" on:submit=handle_submit(start_suite)>
            <h1>"Suite"</h1>
            <p>
                "Every solver answers every puzzle set. You get one table, with marks for the significant differences."
            </p>
            <div class="split">
                <div class="card stack">
                    <SolverListFields form=solvers />
                    <Checkbox label="A model on a server" value=has_server />
                    <Show when=move || has_server.get()>
                        <ServerFields form=server />
                    </Show>
                </div>
                <div class="card stack">
                    <ArtifactChecklist title="Puzzle sets" kind=ArtifactKind::Puzzles selected=sets />
                    <Show when=is_new_run>
                        <div class="row">
                            <NumberField label="Puzzle limit" value=selection.limit placeholder="all" />
                        </div>
                    </Show>
                </div>
            </div>
            <div class="card stack">
                <EarlierRunField evaluation=SuiteSpec::EVALUATION run_id=earlier_id />
                <Show when=is_new_run>
                    <SelectionFields form=selection />
                    <SettingsFields form=settings />
                    <details open=untrack(|| precision.read().is_some())>
                        <summary>"Precision"</summary>
                        <div class="row">
                            <PrecisionField value=precision />
                        </div>
                    </details>
                </Show>
            </div>
            <FormActions task>
                <button class="primary large" disabled=move || task.is_busy()>
                    "Run the suite"
                </button>
            </FormActions>
        </form>
    }
}
