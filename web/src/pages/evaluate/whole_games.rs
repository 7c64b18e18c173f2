//! Setting up a run on whole games.

use std::num::NonZeroUsize;

use leptos::prelude::*;
use plyglass_pipeline::{Device, GameSolver, WholeGamePlan};
use plyglass_runs::Selection;
use plyglass_site_state::library::ArtifactKind;

use super::compute_form::ComputeFields;
use super::solver_form::{SolverFields, SolverForm, SolverKind};
use crate::browser::form_memory::remember_field;
use crate::components::fields::{NumberField, handle_submit};
use crate::components::form_actions::FormActions;
use crate::components::model_preview::ModelPreview;
use crate::components::pickers::ArtifactPicker;
use crate::components::term::Term;
use crate::execution::lifecycle::launch_run;
use crate::services::host::BrowserHost;
use crate::state::use_app_state;
use crate::task::Task;

/// A file of games is often far longer than a browser should score.
const DEFAULT_GAME_LIMIT: Option<NonZeroUsize> = NonZeroUsize::new(200);

#[component]
pub fn WholeGamesPage() -> impl IntoView {
    let app = use_app_state();
    let task = Task::new();
    let solver = SolverForm::new();
    let model = remember_field("model", ArtifactKind::Model.get_default());
    let games = remember_field("games", ArtifactKind::Games.get_default());
    let limit = remember_field("limit", DEFAULT_GAME_LIMIT);
    let filters = ["sample_seed", "min_rating", "max_rating"].map(|name| remember_field(name, None));
    let [sample_seed, min_rating, max_rating] = filters;
    let precision = remember_field("precision", None);
    let device = remember_field("device", Device::Auto);
    let start_run = move || {
        let limit = limit.get().map(NonZeroUsize::get);
        let selection = Selection {
            limit,
            sample_seed: sample_seed.get().filter(|_| limit.is_some()),
            min_rating: min_rating.get(),
            max_rating: max_rating.get(),
            ..Selection::default()
        };
        let local_model = GameSolver::Model { source: model.get(), precision: precision.get(), device: device.get() };
        let games = games.get();
        task.run("Loading the model and reading the games…", async move {
            let solver = solver.create_solver().await?.map_or(local_model, GameSolver::External);
            let run =
                WholeGamePlan::new(&BrowserHost::new(app.library), solver, &games, &selection).await?.create_run();
            launch_run(app, run).await
        });
    };
    view! {
        <form class="stack column" on:submit=handle_submit(start_run)>
            <h1>"Evaluate on whole games"</h1>
            <p>
                "The model predicts every move of real games. You get its " <Term text="move match" /> ", and its "
                <Term text="legal mass" /> " along the game, which shows where it loses track of the board."
            </p>
            <div class="split">
                <div class="card stack">
                    <SolverFields form=solver>
                        <ArtifactPicker kind=ArtifactKind::Model value=model />
                        <ModelPreview model />
                    </SolverFields>
                </div>
                <div class="card stack">
                    <ArtifactPicker kind=ArtifactKind::Games value=games />
                    <div class="row">
                        <NumberField label="Game limit" value=limit placeholder="all" />
                    </div>
                </div>
            </div>
            <div class="card stack">
                <details open=filters.iter().any(|filter| filter.get_untracked().is_some())>
                    <summary>"Choose among the games"</summary>
                    <div class="row">
                        <NumberField label="Lowest rating" value=min_rating placeholder="any" />
                        <NumberField label="Highest rating" value=max_rating placeholder="any" />
                        <Show when=move || limit.get().is_some()>
                            <NumberField label="Sample by seed" value=sample_seed placeholder="the first" />
                        </Show>
                    </div>
                    <p class="quiet">"A game is kept if both players' ratings are in the range."</p>
                </details>
                <Show when=move || solver.kind.get() == SolverKind::Model>
                    <ComputeFields precision device />
                </Show>
            </div>
            <FormActions task>
                <button class="primary large" disabled=move || task.is_busy()>
                    "Run"
                </button>
            </FormActions>
        </form>
    }
}
