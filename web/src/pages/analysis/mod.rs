//! A game and its variations. The address holds them all, so a reload keeps them and two tabs never share them.

mod move_table;
mod probability_chart;
mod state;

use leptos::prelude::*;
use plyglass_games::Game;
use plyglass_runs::ArtifactRef;
use plyglass_site_state::analysis::Analysis;

use self::move_table::{MoveActions, MoveTable};
use self::probability_chart::ProbabilityChart;
use self::state::AnalysisState;
use super::puzzles::{CandidateLineBoard, ModelPanel, ModelPanelState};
use crate::browser::address::create_link;
use crate::browser::preference::{self, Scope};
use crate::components::game_board::GameBoard;
use crate::components::messages::ErrorMessage;
use crate::components::paste_form::PasteForm;
use crate::components::share_link::ShareLink;

const MODEL_PREFERENCE: &str = "analysis-model";

/// Restores this tab's choice of model, and stores each change.
fn remember_model(model: RwSignal<ArtifactRef>) {
    if let Some(stored) = preference::get(MODEL_PREFERENCE, Scope::Tab) {
        model.set(stored);
    }
    Effect::watch(move || model.get(), |model, _, _| preference::set(MODEL_PREFERENCE, Scope::Tab, model), false);
}

#[component]
fn AnalysisView(analysis: Analysis) -> impl IntoView {
    let state = AnalysisState::new(analysis);
    let AnalysisState { analysis, viewer, notice, .. } = state;
    let target = Memo::new(move |_| state.get_target());
    let model_panel =
        ModelPanelState::for_target(viewer, target.into(), Callback::new(move |picked| state.pick_target(picked)));
    remember_model(model_panel.model);
    let is_empty = Memo::new(move |_| analysis.read().is_empty());
    let on_move = Callback::new(move |played| state.edit(|analysis| analysis.play(played)));
    let on_game = Callback::new(move |pasted| state.import(pasted));
    view! {
        <div class="table-top analysis-top">
            <CandidateLineBoard state=model_panel>
                <GameBoard viewer drawing=move || model_panel.create_drawing() is_movable=true on_move />
            </CandidateLineBoard>
            {move || {
                notice
                    .get()
                    .map(|notice| {
                        view! {
                            <p class="notice" role="alert">
                                {notice}
                            </p>
                        }
                    })
            }}
            <ProbabilityChart state model=model_panel.model />
            <div class="card stack side">
                <h1>"Analysis"</h1>
                <Show
                    when=move || !is_empty.get()
                    fallback=|| view! { <p>"Make a move, or paste a game, to see what the model would play."</p> }
                >
                    <MoveTable state />
                    <MoveActions state />
                    <ShareLink url=move || create_link(&analysis.read().to_route()) />
                </Show>
                <PasteForm summary="Paste a game or a position" on_game is_prominent=is_empty />
            </div>
            <ModelPanel state=model_panel />
        </div>
    }
}

#[component]
pub fn NewAnalysisPage() -> impl IntoView {
    view! { <AnalysisView analysis=Analysis::new(Game::default()) /> }
}

#[component]
pub fn AnalysisPage(game: String, variations: Option<String>) -> impl IntoView {
    match Analysis::decode(&game, variations.as_deref()) {
        Ok(analysis) => view! { <AnalysisView analysis /> }.into_any(),
        Err(error) => view! { <ErrorMessage message=error.to_string() /> }.into_any(),
    }
}
