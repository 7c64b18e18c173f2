//! The likeliest moves, as bars.

use leptos::prelude::*;
use plyglass_eval::statistics::percent;
use plyglass_site_state::inspection::{CandidateSummary, ListedMove, MoveVerdict};
use shakmaty::Move;

use crate::components::css::ColorClass;

#[component]
fn ProbabilityBar(label: AnyView, class: &'static str, probability: f64) -> impl IntoView {
    view! {
        <li class=class>
            <span class="marked-move">{label}</span>
            <span class="bar">
                <span style:width=percent(probability) />
            </span>
            <span>{percent(probability)}</span>
        </li>
    }
}

fn create_move_bar(listed: ListedMove, on_pick: Option<Callback<Move>>) -> impl IntoView {
    let ListedMove { played, san, probability, verdict } = listed;
    let label = match on_pick {
        Some(on_pick) => view! {
            <button
                class="plain"
                title="Make this move the target"
                aria-pressed=(verdict == MoveVerdict::Target).to_string()
                on:click=move |_| on_pick.run(played)
            >
                {san}
            </button>
        }
        .into_any(),
        None => view! {
            {san}
            <span class="unseen">{format!(", {}", verdict.label())}</span>
        }
        .into_any(),
    };
    view! { <ProbabilityBar label class=verdict.get_color_class() probability /> }
}

#[component]
pub fn CandidateBars(
    summary: CandidateSummary,
    /// With it, every legal move is listed as a button.
    on_pick: Option<Callback<Move>>,
) -> impl IntoView {
    let CandidateSummary { listed, other_legal, illegal_probability } = summary;
    let other_probability = other_legal.iter().fold(0.0, |sum, other| sum + other.probability);
    let create_bars =
        move |moves: Vec<ListedMove>| moves.into_iter().map(|listed| create_move_bar(listed, on_pick)).collect_view();
    let other_bars = (on_pick.is_some() && !other_legal.is_empty()).then(|| {
        view! {
            <details>
                <summary>"The other legal moves"</summary>
                <ul class="bars" aria-label="Other legal moves">
                    {create_bars(other_legal)}
                </ul>
            </details>
        }
    });
    view! {
        <div>
            <h3>"How likely it is to play each move"</h3>
            <ul class="bars" aria-label="Move probabilities">
                {create_bars(listed)}
                <ProbabilityBar label="Others".into_any() class="rest" probability=other_probability />
                <ProbabilityBar label="Illegal".into_any() class="illegal" probability=illegal_probability />
            </ul>
            {other_bars}
        </div>
    }
}
