//! A reasoning model's traces, as they are generated.

use leptos::prelude::*;
use plyglass_eval::reasoning::InspectedTrace;
use plyglass_site_state::inspection::{Goal, InspectionRequest};
use plyglass_site_state::traces::{CandidateLine, TraceStatus, describe_trace, list_candidate_lines};

use super::line_player::LinePlayer;
use super::samples::{PassAtKTable, SampleHeading};
use super::tokens::TokenDetails;
use crate::components::css::ColorClass;

#[component]
fn TraceButton(status: Memo<TraceStatus>, index: usize, selected_index: RwSignal<usize>) -> impl IntoView {
    let get_verdict_label = move || status.read().verdict.map_or("reasoning", |verdict| verdict.label());
    view! {
        <li class=move || status.read().verdict.map(ColorClass::get_color_class) title=get_verdict_label>
            <button
                class="plain"
                aria-pressed=move || (selected_index.get() == index).to_string()
                on:click=move |_| selected_index.set(index)
            >
                {move || status.read().text.clone()}
                <span class="unseen">{move || format!(", {}, sample {}", get_verdict_label(), index + 1)}</span>
            </button>
        </li>
    }
}

#[component]
fn CandidateLines(lines: Memo<Vec<CandidateLine>>, start_ply: usize, line_player: LinePlayer) -> impl IntoView {
    let render_line = move |index: usize| {
        let line = Memo::new(move |_| lines.read().get(index).cloned());
        let is_playing = move || {
            line_player.is_active.get() && line.get().is_some_and(|line| line.game == *line_player.viewer.game.read())
        };
        let play_line = move |_| {
            if let Some(line) = line.get() {
                line_player.play(line.game, start_ply);
            }
        };
        view! {
            <li>
                <button class="plain" aria-current=move || is_playing().to_string() on:click=play_line>
                    {move || line.get().map(|line| line.text)}
                </button>
            </li>
        }
    };
    view! {
        <ul class="lines" aria-label="Candidate lines">
            <For each=move || 0..lines.read().len() key=|&index| index children=render_line />
        </ul>
    }
}

#[component]
pub fn TraceList(
    request: InspectionRequest,
    traces: RwSignal<Vec<InspectedTrace>>,
    line_player: LinePlayer,
    are_tokens_open: RwSignal<bool>,
) -> impl IntoView {
    let start_ply = request.game.moves().len();
    let request = StoredValue::new(request);
    let selected_index = RwSignal::new(0);
    let get_trace = move |index: usize| traces.read().get(index).cloned().unwrap_or_default();
    let selected = Memo::new(move |_| get_trace(selected_index.get()));
    let lines = Memo::new(move |_| list_candidate_lines(&request.read_value().game, &selected.read().candidate_lines));
    let render_button = move |index| {
        let status = Memo::new(move |_| describe_trace(&request.read_value(), &get_trace(index).trace));
        view! { <TraceButton status index selected_index /> }
    };
    let verdicts = Memo::new(move |_| {
        let traces = traces.read();
        let verdicts = traces.iter().map(|sample| describe_trace(&request.read_value(), &sample.trace).verdict);
        verdicts.collect::<Option<Vec<_>>>().filter(|verdicts| !verdicts.is_empty())
    });
    let description =
        move || verdicts.get().map(|verdicts| request.read_value().describe_samples(&verdicts)).unwrap_or_default();
    let table = move || {
        let verdicts = verdicts.get().filter(|_| request.read_value().goal != Goal::None)?;
        Some(view! { <PassAtKTable verdicts success_probability=None /> })
    };
    view! {
        <div>
            <SampleHeading description />
            <ul class="samples" aria-label="Samples">
                <For each=move || 0..traces.read().len() key=|&index| index children=render_button />
            </ul>
        </div>
        {table}
        <div>
            <h3>
                {move || format!("Reasoning of sample {}", selected_index.get() + 1)}
                <small>{move || format!(" {} tokens", selected.read().trace.token_count)}</small>
            </h3>
            <p class="quiet">"Choose a sample to read its reasoning, and a line to play it on the board."</p>
            <CandidateLines lines start_ply line_player />
        </div>
        <TokenDetails is_open=are_tokens_open>
            <p class="quiet">"The whole trace, with any of the puzzle's replies that it asked for:"</p>
            <p class="tokens trace" tabindex="0">
                {move || selected.read().trace.text.clone()}
            </p>
        </TokenDetails>
    }
}
