//! Setting up a tactics run or a sweep.

mod compute_form;
mod selection_form;
mod settings_form;
mod solver_form;
mod suite;
mod sweep_form;
mod whole_games;

use leptos::prelude::*;
use plyglass_pipeline::{Device, EvalRequest, Plan, plan_sweep};
use plyglass_runs::ArtifactRef;
use plyglass_site_state::library::ArtifactKind;
use plyglass_site_state::route::Route;
use serde_json::json;

use self::compute_form::ComputeFields;
use self::selection_form::{SelectionFields, SelectionForm};
use self::settings_form::{SettingsFields, SettingsForm};
use self::solver_form::{SolverFields, SolverForm, SolverKind};
pub use self::suite::SuitePage;
use self::sweep_form::{SweepFields, SweepForm};
pub use self::whole_games::WholeGamesPage;
use crate::browser::form_memory::{remember_field, save_field};
use crate::components::fields::{NumberField, handle_submit};
use crate::components::form_actions::FormActions;
use crate::components::model_preview::ModelPreview;
use crate::components::option_fields::FirstMoveField;
use crate::components::pickers::ArtifactPicker;
use crate::components::term::Term;
use crate::execution::lifecycle::launch_run;
use crate::execution::tactics::launch_plan;
use crate::services::auto_device::NewRun;
use crate::services::host::BrowserHost;
use crate::state::use_app_state;
use crate::task::Task;

/// Makes `model`, and no other checkpoint, the selection that this page next opens with.
pub fn preselect_model(model: &ArtifactRef) {
    save_field(&Route::Evaluate, "model", json!(model));
    save_field(&Route::Evaluate, "kind", json!(SolverKind::Model));
    save_field(&Route::Evaluate, "is_sweep", json!(false));
}

#[component]
pub fn EvaluatePage() -> impl IntoView {
    let app = use_app_state();
    let task = Task::new();
    let model = remember_field("model", ArtifactKind::Model.get_default());
    let puzzle_set = remember_field("puzzle_set", ArtifactKind::Puzzles.get_default());
    let precision = remember_field("precision", None);
    let device = remember_field("device", Device::Auto);
    let selection = SelectionForm::default();
    let solver = SolverForm::new();
    let is_model = move || solver.kind.get() == SolverKind::Model;
    let settings = SettingsForm::new(Signal::derive(move || {
        matches!(solver.kind.get(), SolverKind::Sunfish | SolverKind::Stockfish)
    }));
    let sweep = SweepForm::new(model);
    let start_run = move || {
        let model = model.get();
        let puzzle_set = puzzle_set.get();
        let checkpoints = sweep.list_checkpoints();
        let request = EvalRequest {
            selection: selection.to_selection(&puzzle_set),
            settings: settings.to_settings(),
            precision: precision.get(),
            device: device.get(),
        };
        task.run("Loading the model and reading the puzzles…", async move {
            let host = BrowserHost::new(app.library);
            if let Some(solver) = solver.create_solver().await? {
                let plan = Plan::with_external_solver(&host, solver, &puzzle_set, &request.selection, request.settings);
                return launch_plan(app, plan.await?).await;
            }
            let new_run = NewRun {
                host,
                model: checkpoints.first().unwrap_or(&model),
                checkpoint_count: checkpoints.len().max(1),
                puzzle_set: &puzzle_set,
                request: request.clone(),
                is_another_run_active: app.runs.is_any_running(),
            };
            let on_measure = || task.report_progress("Timing the CPU and WebGPU, once for this model…".into());
            let (device, plan) = new_run.choose_device(on_measure).await?;
            match plan {
                Some(plan) if checkpoints.is_empty() => return launch_plan(app, plan).await,
                None if checkpoints.is_empty() => return launch_plan(app, new_run.plan_on(device).await?).await,
                _ => drop(plan),
            }
            let request = EvalRequest { device, ..request };
            let on_checkpoint =
                |checkpoint: &ArtifactRef| task.report_progress(format!("Checking {}…", checkpoint.name));
            let (run, _) = plan_sweep(&host, checkpoints, &puzzle_set, &request, on_checkpoint).await?;
            launch_run(app, run).await
        });
    };
    let format_button_label = move || match sweep.list_checkpoints().len() {
        count @ 1.. if is_model() => format!("Run {count} checkpoints"),
        _ => "Run".into(),
    };
    view! {
        <form class="stack column" on:submit=handle_submit(start_run)>
            <h1>"Evaluate on puzzles"</h1>
            <p>
                "The model answers each puzzle several times, and you get its " <Term text="pass@k" /> " and "
                <Term text="Puzzle Elo" /> "."
                <Show when=move || {
                    solver.kind.get() != SolverKind::Server
                }>" It runs on this device, and your files never leave it."</Show>
            </p>
            <div class="split">
                <div class="card stack">
                    <SolverFields form=solver>
                        <ArtifactPicker kind=ArtifactKind::Model value=model />
                        <ModelPreview model />
                        <SweepFields form=sweep />
                    </SolverFields>
                </div>
                <div class="card stack">
                    <ArtifactPicker kind=ArtifactKind::Puzzles value=puzzle_set />
                    <FirstMoveField puzzle_set value=selection.first_move />
                    <div class="row">
                        <NumberField label="Puzzle limit" value=selection.limit placeholder="all" />
                    </div>
                </div>
            </div>
            <div class="card stack">
                <SelectionFields form=selection />
                <SettingsFields form=settings />
                <Show when=is_model>
                    <ComputeFields precision device />
                </Show>
            </div>
            <FormActions task>
                <button class="primary large" disabled=move || task.is_busy()>
                    {format_button_label}
                </button>
            </FormActions>
        </form>
    }
}
