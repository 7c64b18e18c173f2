//! Setting up a match.

mod settings_form;
mod tournament;

use std::num::NonZeroU32;

use leptos::prelude::*;
use plyglass_pipeline::matches::create_run;
use plyglass_runs::{ArtifactRef, SolverSpec};
use plyglass_site_state::library::ArtifactKind;
use serde::{Deserialize, Serialize};

use self::settings_form::{MatchSettingsFields, MatchSettingsForm};
pub use self::tournament::TournamentPage;
use crate::browser::form_memory::remember_field;
use crate::components::fields::{NumberField, SelectField, create_options, handle_submit};
use crate::components::form_actions::FormActions;
use crate::components::pickers::{ArtifactPicker, ArtifactSelect, reset_when_removed};
use crate::components::term::Term;
use crate::execution::lifecycle::launch_run;
use crate::execution::matches::resolve_model_player;
use crate::services::engine::{EngineConfig, EngineKind};
use crate::services::host::BrowserHost;
use crate::state::use_app_state;
use crate::task::Task;

const DEFAULT_NODE_LIMIT: u32 = 1000;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum OpponentKind {
    Sunfish,
    Stockfish,
    Model,
    Random,
}

#[component]
fn OpponentFields(
    kind: RwSignal<OpponentKind>,
    node_limit: RwSignal<Option<NonZeroU32>>,
    model: RwSignal<ArtifactRef>,
) -> impl IntoView {
    let options = create_options([
        (OpponentKind::Sunfish, "Sunfish"),
        (OpponentKind::Stockfish, "Stockfish"),
        (OpponentKind::Model, "another model"),
        (OpponentKind::Random, "a random mover"),
    ]);
    view! {
        <SelectField label="Opponent" value=kind options />
        <Show when=move || matches!(kind.get(), OpponentKind::Sunfish | OpponentKind::Stockfish)>
            <NumberField label="Nodes a move" value=node_limit placeholder=DEFAULT_NODE_LIMIT.to_string() />
            <p class="quiet">
                "It runs in your browser, after a download: 13 MB for Sunfish, a small engine, and 2 MB for Stockfish, a very strong one."
            </p>
        </Show>
        <Show when=move || kind.get() == OpponentKind::Model>
            <ArtifactSelect label="The other model" kind=ArtifactKind::Model value=model />
        </Show>
    }
}

#[component]
pub fn MatchSetupPage() -> impl IntoView {
    let app = use_app_state();
    let task = Task::new();
    let form = MatchSettingsForm::new();
    let model = remember_field("model", ArtifactKind::Model.get_default());
    let opponent_kind = remember_field("opponent_kind", OpponentKind::Sunfish);
    let opponent_model = remember_field("opponent_model", ArtifactKind::Model.get_default());
    let node_limit = remember_field("node_limit", None::<NonZeroU32>);
    reset_when_removed(ArtifactKind::Model, opponent_model);
    let start_match = move || {
        let settings = form.to_settings();
        let precision = form.precision.get();
        task.run("Loading…", async move {
            let settings = settings?;
            let host = BrowserHost::new(app.library);
            let resolve_player = async |model: RwSignal<ArtifactRef>| {
                resolve_model_player(host, &model.get_untracked(), precision, &settings).await
            };
            let node_limit = node_limit.get_untracked().map_or(DEFAULT_NODE_LIMIT, NonZeroU32::get);
            let opponent = match opponent_kind.get_untracked() {
                OpponentKind::Sunfish => EngineConfig { kind: EngineKind::Sunfish, node_limit }.to_spec(),
                OpponentKind::Stockfish => EngineConfig { kind: EngineKind::Stockfish, node_limit }.to_spec(),
                OpponentKind::Model => resolve_player(opponent_model).await?,
                OpponentKind::Random => SolverSpec::Random,
            };
            let players = [resolve_player(model).await?, opponent];
            launch_run(app, create_run(players, settings)).await
        });
    };
    view! {
        <form class="stack column" on:submit=handle_submit(start_match)>
            <h1>"Match"</h1>
            <p>
                "The model plays each opening once with each colour, and you get its score and its " <Term text="Elo" />
                " difference. The defaults are those of a published match."
            </p>
            <div class="split">
                <div class="card">
                    <ArtifactPicker kind=ArtifactKind::Model value=model />
                </div>
                <div class="card stack">
                    <OpponentFields kind=opponent_kind node_limit model=opponent_model />
                </div>
            </div>
            <div class="card stack">
                <MatchSettingsFields form />
            </div>
            <FormActions task>
                <button class="primary large" disabled=move || task.is_busy()>
                    "Start the match"
                </button>
            </FormActions>
        </form>
    }
}
