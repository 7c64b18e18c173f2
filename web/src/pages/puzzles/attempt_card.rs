//! The prompt, the verdicts on the user and on the model, and the buttons of an attempt.

use leptos::html::Div;
use leptos::prelude::*;
use plyglass_games::Puzzle;
use plyglass_site_state::puzzle_attempt::AttemptOutcome;
use plyglass_site_state::puzzle_history::Tally;
use plyglass_site_state::puzzle_themes::format_theme;

use super::solver::SolverState;
use crate::components::game_board::EarlierPositionNotice;
use crate::components::messages::{FeedbackMessage, TaskStatus};
use crate::components::move_list::MoveList;
use crate::components::scrolling::scroll_into_view;

fn create_heading(puzzle: Puzzle) -> impl IntoView {
    let rating_label = if puzzle.rating_is_estimate { "Estimated rating" } else { "Rating" };
    view! {
        <div class="card-title">
            <h1>{format!("Puzzle {}", puzzle.id)}</h1>
            <span class="quiet">{puzzle.rating.map(|rating| format!("{rating_label} {rating}"))}</span>
        </div>
    }
}

#[component]
fn ModelVerdict(state: SolverState) -> impl IntoView {
    let verdict = move || {
        let attempt = state.model_attempt.get()?;
        let class = if attempt.is_solved { "model-verdict correct" } else { "model-verdict wrong" };
        Some(view! {
            <p class=class>
                <b>{attempt.get_verdict(state.outcome.get() == Some(AttemptOutcome::Solved))}</b>
                " "
                <span>{attempt.description}</span>
            </p>
        })
    };
    // On a phone the tally's card is below the screen.
    let format_score = move || {
        let Tally { puzzle_count, user, model, .. } = state.tally.get();
        let score = format!(
            "Solved: you {} of {puzzle_count}, the model {} of {puzzle_count}",
            user.solved_count, model.solved_count
        );
        (puzzle_count > 0 && state.model_attempt.read().is_some()).then_some(score)
    };
    view! {
        <div aria-live="polite" hidden=move || !state.is_answer_shown.get()>
            <Show when=move || state.is_answer_shown.get()>
                <TaskStatus task=state.model_task />
                {verdict}
                <p class="quiet running-score">{format_score}</p>
                <p class="quiet">
                    {move || state.is_unreadable.get().then_some("This model cannot read this puzzle.")}
                </p>
            </Show>
        </div>
    }
}

#[component]
pub fn AttemptCard(state: SolverState, on_next: Option<Callback<()>>, status: Option<AnyView>) -> impl IntoView {
    let prompt = NodeRef::<Div>::new();
    Effect::new(move || {
        state.model_attempt.track();
        if state.action_count.get() > 0 {
            request_animation_frame(move || {
                if let Some(prompt) = prompt.try_get_untracked().flatten() {
                    scroll_into_view(&prompt);
                }
            });
        }
    });
    let feedback = move || state.attempt.read().as_ref().map(|attempt| attempt.feedback().clone()).unwrap_or_default();
    let format_themes = move || {
        let puzzle = state.puzzle.get().filter(|_| state.is_answer_shown.get())?;
        Some(puzzle.themes.iter().map(|theme| format_theme(theme)).collect::<Vec<_>>().join(" · "))
    };
    let next_button = on_next.map(|on_next| {
        view! {
            <button class="next" class:primary=state.is_answer_shown on:click=move |_| on_next.run(())>
                "Next puzzle"
            </button>
        }
    });
    let is_empty = move || state.puzzle.read().is_none();
    view! {
        <div class="card stack side">
            {move || state.puzzle.get().map(create_heading)} <div class="prompt" node_ref=prompt>
                <FeedbackMessage feedback />
                {status}
                <ModelVerdict state />
                <EarlierPositionNotice viewer=state.viewer is_move_expected=move || !state.is_over() />
                <div class="actions" hidden=is_empty>
                    <button hidden=move || state.is_over() on:click=move |_| state.show_hint()>
                        "Hint"
                    </button>
                    <button on:click=move |_| state.show_solution()>"Solution"</button>
                    {next_button}
                </div>
            </div> <p class="quiet puzzle-themes">{format_themes}</p> <MoveList viewer=state.viewer />
        </div>
    }
}
