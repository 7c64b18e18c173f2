//! The board and the controls for one Go problem.

use leptos::html::Div;
use leptos::prelude::*;
use plyglass_games::go::{Line, Problem};
use plyglass_site_state::go_attempt::GoAttempt;
use plyglass_site_state::go_layout::GoCrop;

use crate::components::fields::handle_submit;
use crate::components::go_board::GoBoard;
use crate::components::messages::FeedbackMessage;
use crate::components::scrolling::scroll_into_view;

const MAX_LISTED_VARIATIONS: usize = 500;

#[component]
fn VariationItem(attempt: RwSignal<GoAttempt>, line: Line, board_size: u8) -> impl IntoView {
    let names: Vec<_> =
        line.moves.iter().map(|stone| stone.point.map_or("pass".into(), |point| point.name(board_size))).collect();
    let (class, verdict) = if line.is_right { ("correct", "Right: ") } else { ("wrong", "Wrong: ") };
    view! {
        <li class=class>
            <button class="plain" on:click=move |_| attempt.write().show_line(&line)>
                <span class="unseen">{verdict}</span>
                {names.join(" ")}
            </button>
        </li>
    }
}

#[component]
fn StepButton(attempt: RwSignal<GoAttempt>, label: &'static str, symbol: &'static str, offset: isize) -> impl IntoView {
    view! {
        <button
            aria-label=label
            disabled=move || !attempt.read().can_step(offset)
            on:click=move |_| attempt.write().step(offset)
        >
            {symbol}
        </button>
    }
}

#[component]
fn AttemptBoard(attempt: RwSignal<GoAttempt>, crop: GoCrop, board_size: u8) -> impl IntoView {
    let board = Memo::new(move |_| attempt.read().get_board());
    let markers = Signal::derive(move || attempt.read().list_markers());
    let marks = Memo::new(move |_| attempt.read().list_marks());
    let on_play = Callback::new(move |point| attempt.write().play(point));
    let text = RwSignal::new(String::new());
    let play_typed_move = move || attempt.write().play_named(&std::mem::take(&mut *text.write()));
    view! {
        <div class="stage">
            <GoBoard crop board_size board markers marks on_play />
            <div class="tools">
                <StepButton attempt label="Previous move" symbol="‹" offset=-1 />
                <StepButton attempt label="Next move" symbol="›" offset=1 />
                <form on:submit=handle_submit(play_typed_move)>
                    <input aria-label="Type a move" placeholder="Type a move" autocomplete="off" bind:value=text />
                </form>
            </div>
        </div>
    }
}

#[component]
fn RulesSummary() -> impl IntoView {
    view! {
        <details>
            <summary>"New to Go?"</summary>
            <ul>
                <li>"Stones are placed where the lines cross, and never move."</li>
                <li>"Stones that touch along a line are a group. It is captured once no point next to it is empty."</li>
                <li>
                    "An eye is an empty space inside a group. A group with two separate eyes can never be captured: it lives."
                </li>
                <li>"Often the same point decides both: the one that would split the group's space in two."</li>
            </ul>
        </details>
    }
}

/// The board, and the panel beside it.
#[component]
pub fn ProblemAttempt(problem: Problem, on_next: Callback<()>) -> impl IntoView {
    let attempt = RwSignal::new(GoAttempt::new(problem.clone()));
    let crop = GoCrop::new(&problem, None);
    let Problem { id, size: board_size, rating, subset, lines, .. } = problem;
    let labels: Vec<_> = rating.into_iter().chain(subset).collect();
    let variations =
        lines.into_iter().take(MAX_LISTED_VARIATIONS).map(|line| view! { <VariationItem attempt line board_size /> });
    let prompt = NodeRef::<Div>::new();
    let show_prompt = move || {
        if let Some(prompt) = prompt.try_get_untracked().flatten() {
            scroll_into_view(&prompt);
        }
    };
    Effect::watch(move || attempt.track(), move |_, _, _| request_animation_frame(show_prompt), false);
    let is_at_start = move || attempt.read().visible_moves().is_empty();
    view! {
        <AttemptBoard attempt crop board_size />
        <div class="card stack side">
            <div class="card-title">
                <h1>{format!("Problem {id}")}</h1>
                <span class="quiet">{labels.join(" · ")}</span>
            </div>
            <div class="prompt" node_ref=prompt>
                <FeedbackMessage feedback=move || attempt.read().feedback().clone() />
                <p class="explanation" hidden=move || !is_at_start()>
                    {attempt.read_untracked().explain_objective()}
                </p>
                <div class="actions">
                    <button hidden=is_at_start on:click=move |_| attempt.write().restart()>
                        "Start again"
                    </button>
                    <button on:click=move |_| attempt.write().show_solution()>"Solution"</button>
                    <button class:primary=move || attempt.read().is_over() on:click=move |_| on_next.run(())>
                        "Next problem"
                    </button>
                </div>
            </div>
            {move || {
                let comment = attempt.read().get_comment();
                (!comment.is_empty()).then(|| view! { <p class="comment">{comment}</p> })
            }}
            <RulesSummary />
            <details>
                <summary>"Variations"</summary>
                <ul class="samples">{variations.collect_view()}</ul>
            </details>
        </div>
    }
}
