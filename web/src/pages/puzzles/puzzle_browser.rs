//! The landing page: solving the puzzles of a set against a model.

use leptos::prelude::*;
use plyglass_runs::{ArtifactRef, FirstMove};
use plyglass_site_state::bundled_puzzles::LICHESS_SET;
use plyglass_site_state::library::ArtifactKind;
use plyglass_site_state::route::{PuzzleRoute, Route};

use super::filter_form::FilterForm;
use super::selection::{PuzzleSelection, get_model_key};
use super::shared_puzzle::create_shared_puzzle_route;
use super::solver::SolverState;
use super::solver_layout::SolverLayout;
use super::tally::use_puzzle_history;
use crate::browser::address::create_link;
use crate::components::messages::{ErrorMessage, OptionalError};
use crate::components::option_fields::FirstMoveField;
use crate::components::pickers::{ArtifactSelect, UploadField};
use crate::components::share_link::ShareLink;

/// A bundled puzzle is shared by its id, and any other as a whole.
fn create_share_route(selection: PuzzleSelection) -> Route {
    match selection.puzzle_set.get().zip(selection.puzzle.get()) {
        Some((puzzle_set, puzzle)) if puzzle_set.bundled => Route::Puzzles(PuzzleRoute {
            set_key: Some(puzzle_set.name),
            puzzle_id: Some(puzzle.id),
            model_key: Some(selection.model.get()).filter(|model| model.bundled).as_ref().and_then(get_model_key),
            ..PuzzleRoute::default()
        }),
        Some((_, puzzle)) => create_shared_puzzle_route(&puzzle),
        None => Route::default(),
    }
}

/// Why the board is empty, or does not show what the address asks for.
#[component]
fn SelectionStatus(selection: PuzzleSelection) -> impl IntoView {
    let get_message = move || {
        if selection.is_id_unknown() {
            Some("this set has no puzzle with that id, so here is its first")
        } else if selection.is_loaded() && selection.count_matches() == 0 {
            Some("the filters below leave no next puzzle")
        } else if selection.is_model_missing.get() {
            Some("the model in this address is not in this browser, so the default one answers")
        } else {
            None
        }
    };
    view! {
        <Show when=move || selection.is_waiting()>
            <p class="busy" role="status">
                "Opening the puzzles…"
            </p>
        </Show>
        <p class="quiet">
            {move || {
                selection
                    .is_set_replaced
                    .get()
                    .then_some("This model needs the whole game, so these puzzles are from a set that has it.")
            }}
        </p>
        <OptionalError error=selection.task.error />
        {move || get_message().map(|message| view! { <ErrorMessage message /> })}
    }
}

/// Each field follows the route, and an edit changes the route.
#[component]
fn PuzzleSetPanel(selection: PuzzleSelection) -> impl IntoView {
    let puzzle_set = RwSignal::new(selection.puzzle_set.get_untracked().unwrap_or(ArtifactRef::bundled(LICHESS_SET)));
    Effect::new(move || {
        if let Some(routed_set) = selection.puzzle_set.get() {
            puzzle_set.set(routed_set);
        }
    });
    Effect::watch(move || puzzle_set.get(), move |puzzle_set, _, _| selection.select_set(puzzle_set), false);

    let first_move = RwSignal::new(None);
    Effect::new(move || first_move.set(selection.filter.get().first_move));
    let apply_first_move = move |&first_move: &Option<FirstMove>, _: Option<&Option<FirstMove>>, _| {
        selection.update_filter(|filter| filter.first_move = first_move);
    };
    Effect::watch(move || first_move.get(), apply_first_move, false);
    let format_position =
        move || Some(format!("{} of {}", selection.find_match_index()? + 1, selection.count_matches()));
    view! {
        <div class="card stack more">
            <ArtifactSelect label="Puzzle set" kind=ArtifactKind::Puzzles value=puzzle_set />
            <FirstMoveField puzzle_set value=first_move />
            <div class="card-title" hidden=move || selection.find_match_index().is_none()>
                <span class="quiet">{format_position}</span>
                <button class="plain" on:click=move |_| selection.step_by(-1)>
                    "Previous puzzle"
                </button>
            </div>
            <div>
                <FilterForm selection />
                <details>
                    <summary>"Share this puzzle"</summary>
                    <ShareLink url=move || create_link(&create_share_route(selection)) />
                </details>
                <details>
                    <summary>"Open your own puzzles"</summary>
                    <UploadField kind=ArtifactKind::Puzzles value=puzzle_set />
                </details>
            </div>
        </div>
    }
}

#[component]
pub fn PuzzlesPage() -> impl IntoView {
    let history = use_puzzle_history();
    let selection = PuzzleSelection::new(history);
    let state = SolverState::new(selection.puzzle.into(), selection.model, history);
    Effect::new(move || {
        if state.is_started.get() {
            selection.pin_puzzle();
        }
    });
    let on_next = Callback::new(move |()| selection.step_by(1));
    let status = view! { <SelectionStatus selection /> }.into_any();
    view! {
        <SolverLayout state on_next status>
            <PuzzleSetPanel selection />
        </SolverLayout>
    }
}
