//! The running score of the user against a model.

use leptos::prelude::*;
use plyglass_eval::statistics::{Estimate, PuzzleElo};
use plyglass_site_state::library::get_artifact_key;
use plyglass_site_state::puzzle_attempt::AttemptOutcome;
use plyglass_site_state::puzzle_history::{PuzzleHistory, Score};

use super::solver::SolverState;
use crate::browser::dialogs::confirm;
use crate::browser::preference;
use crate::components::term::Term;

/// The stored history, which every tab shares.
pub fn use_puzzle_history() -> RwSignal<PuzzleHistory> {
    preference::create_shared_signal("puzzle-history", PuzzleHistory::default())
}

fn create_score_row(name: String, score: Score, puzzle_count: usize) -> impl IntoView {
    let (elo, note) = match score.elo {
        Some(PuzzleElo::Estimated(Estimate { value, low, high })) => {
            (format!("{value:.0}"), Some(format!("{low:.0} to {high:.0}")))
        }
        Some(bound @ PuzzleElo::AtLeast(_)) => (bound.to_string(), Some("no miss yet".into())),
        Some(bound @ PuzzleElo::AtMost(_)) => (bound.to_string(), Some("none solved".into())),
        None => ("–".into(), None),
    };
    view! {
        <tr>
            <th scope="row">{name}</th>
            <td>
                <b>{score.solved_count}</b>
                {format!(" of {puzzle_count}")}
            </td>
            <td>
                <b>{elo}</b>
                <small title="95% interval">{note}</small>
            </td>
        </tr>
    }
}

#[component]
pub fn TallyCard(state: SolverState) -> impl IntoView {
    let SolverState { history, earlier_outcome, outcome, tally, .. } = state;
    let model = state.model_panel.model;
    let rows = move || {
        let tally = tally.get();
        let sides = [("You".to_owned(), tally.user), (model.get().name, tally.model)];
        sides.map(|(name, score)| create_score_row(name, score, tally.puzzle_count)).collect_view()
    };
    let get_note = move || match (earlier_outcome.get(), outcome.get()) {
        (Some(AttemptOutcome::Revealed), _) | (None, Some(AttemptOutcome::Revealed)) => {
            "This puzzle does not count, as the model's answer was shown first."
        }
        (Some(_), _) => "You have tried this puzzle before, and only your first try counts.",
        (None, _) => {
            "Solved means the whole line at the first try, with no hint. The model plays its likeliest legal move."
        }
    };
    let reset_tally = move |_| {
        let model = model.get();
        if confirm(&format!("Reset your score against {}?", model.name)) {
            history.write().reset_tally(get_artifact_key(&model));
        }
    };
    view! {
        <section class="card tally" aria-label="Score">
            <div class="card-title">
                <h2>"You against the model"</h2>
                <button class="plain" hidden=move || tally.read().puzzle_count == 0 on:click=reset_tally>
                    "Reset"
                </button>
            </div>
            <table class="compact">
                <thead>
                    <tr>
                        <th scope="col">
                            <span class="unseen">"Player"</span>
                        </th>
                        <th scope="col">"Solved"</th>
                        <th scope="col">
                            <Term text="Puzzle Elo" />
                        </th>
                    </tr>
                </thead>
                <tbody>{rows}</tbody>
            </table>
            <p class="quiet">
                {get_note}
                {move || tally.read().has_estimated_ratings.then_some(" The Elo rests on estimated puzzle ratings.")}
            </p>
        </section>
    }
}
