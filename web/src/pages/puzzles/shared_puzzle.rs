//! A puzzle that a link holds in full.

use leptos::prelude::*;
use plyglass_games::{Puzzle, PuzzleText};
use plyglass_runs::{decode_payload, encode_payload};
use plyglass_site_state::library::ArtifactKind;
use plyglass_site_state::route::Route;

use super::solver::SolverState;
use super::solver_layout::SolverLayout;
use super::tally::use_puzzle_history;
use crate::browser::address::create_link;
use crate::components::messages::ErrorMessage;
use crate::components::share_link::ShareLink;
use crate::error::{AppError, InputError};

pub fn create_shared_puzzle_route(puzzle: &Puzzle) -> Route {
    Route::SharedPuzzle { payload: encode_payload(&PuzzleText::from(puzzle)) }
}

fn decode_puzzle(payload: &str) -> Result<Puzzle, AppError> {
    let text: PuzzleText = decode_payload(payload)?;
    Ok(Puzzle::try_from(text).map_err(InputError::InvalidPuzzle)?)
}

#[component]
pub fn SharedPuzzlePage(payload: String) -> impl IntoView {
    let puzzle = match decode_puzzle(&payload) {
        Ok(puzzle) => puzzle,
        Err(error) => return view! { <ErrorMessage message=error.to_string() /> }.into_any(),
    };
    let url = create_link(&create_shared_puzzle_route(&puzzle));
    let model = RwSignal::new(ArtifactKind::Model.get_default());
    let state = SolverState::new(Signal::stored(Some(puzzle)), model, use_puzzle_history());
    view! {
        <SolverLayout state>
            <div class="card stack more">
                <ShareLink url />
                <a href=Route::default().to_href()>"More puzzles"</a>
            </div>
        </SolverLayout>
    }
    .into_any()
}
