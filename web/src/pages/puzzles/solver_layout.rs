//! The page around one puzzle.

use leptos::prelude::*;
use plyglass_runs::bundled;
use plyglass_site_state::bundled_puzzles::MINED_SET;
use plyglass_site_state::route::{PuzzleRoute, Route};

use super::attempt_card::AttemptCard;
use super::model_panel::{CandidateLineBoard, ModelPanel};
use super::selection::get_model_key;
use super::solver::SolverState;
use super::tally::TallyCard;
use crate::components::fields::Checkbox;
use crate::components::game_board::GameBoard;
use crate::components::term::Term;

#[component]
fn Introduction() -> impl IntoView {
    view! {
        <p class="introduction">
            <b>"Plyglass"</b>
            " runs small chess language models in your browser: solve puzzles against one, "
            <a href=Route::Play.to_href()>"play a full game"</a>
            ", or "
            <a href=Route::Models.to_href()>"bring your own model"</a>
            "."
        </p>
    }
}

/// Why the model's panel has no answer.
#[component]
fn AnswerPlaceholder(state: SolverState) -> impl IntoView {
    move || {
        let model = state.model_panel.model.get();
        if !state.is_unreadable.get() {
            let description = bundled::find(bundled::MODELS, &model.name).filter(|_| model.bundled);
            let create_placeholder = || {
                view! {
                    <small>{description.map(|bundled| view! { <Term text=bundled.about /> })}</small>
                    <p class="placeholder">"The model gets the same position, and answers once you have tried."</p>
                }
            };
            return (!state.is_answer_shown.get()).then(create_placeholder).into_any();
        }
        let route =
            PuzzleRoute { set_key: Some(MINED_SET.into()), model_key: get_model_key(&model), ..Default::default() };
        view! {
            <p class="notice" role="status">
                {format!("{} reads the whole game, and this puzzle is only a position. ", model.name)}
                <a href=Route::Puzzles(route).to_href()>"Open puzzles that have their games"</a>
            </p>
        }
        .into_any()
    }
}

#[component]
pub fn SolverLayout(
    state: SolverState,
    /// Without it, there is no button for the next puzzle.
    #[prop(optional)]
    on_next: Option<Callback<()>>,
    /// Shown with the prompt.
    #[prop(optional)]
    status: Option<AnyView>,
    /// The last card.
    children: Children,
) -> impl IntoView {
    let on_move = Callback::new(move |played| state.play_move(played));
    view! {
        <div class="table-top puzzle-top" class:empty=move || state.puzzle.read().is_none()>
            <Introduction />
            <CandidateLineBoard state=state.model_panel>
                <GameBoard
                    viewer=state.viewer
                    drawing=move || state.create_drawing()
                    is_movable=move || state.is_movable()
                    on_move
                />
            </CandidateLineBoard>
            <AttemptCard state on_next status />
            <TallyCard state />
            <ModelPanel state=state.model_panel>
                <AnswerPlaceholder state />
                <Checkbox label="Show the model's answer at once" value=state.is_shown_at_once />
            </ModelPanel>
            {children()}
        </div>
    }
}
