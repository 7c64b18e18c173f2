//! An HRM's answer slots, after each segment.

use leptos::prelude::*;
use plyglass_site_state::inspection::{
    InspectionRequest, SlotSelection, SlotTokens, format_answer, join_likeliest_squares,
};

use crate::components::scrolling::scroll_to_board;
use crate::components::term::Term;

const TOKENS_PER_SLOT: usize = 3;

#[component]
fn SlotButton(index: usize, tokens: SlotTokens, selection: RwSignal<SlotSelection>) -> impl IntoView {
    let is_selected = move || selection.get().slot_index == Some(index);
    let toggle_slot = move |_| {
        let slot_index = (!is_selected()).then_some(index);
        selection.write().slot_index = slot_index;
        scroll_to_board();
    };
    let lines = tokens.into_iter().take(TOKENS_PER_SLOT).map(|(text, probability)| {
        view! { <span>{text}<small>{format!("{:.0}%", probability * 100.0)}</small></span> }
    });
    view! {
        <button aria-pressed=move || is_selected().to_string() on:click=toggle_slot>
            <small>{format!("Slot {}", index + 1)}</small>
            {lines.collect_view()}
        </button>
    }
}

#[component]
pub fn SlotTable(
    request: InspectionRequest,
    /// Not empty.
    segments: Vec<Vec<SlotTokens>>,
    selection: RwSignal<SlotSelection>,
) -> impl IntoView {
    let last_index = segments.len() - 1;
    let segment_index = Memo::new(move |_| last_index.saturating_sub(selection.get().segments_from_end));
    let select_segment = move |event| {
        selection.write().segments_from_end = last_index - event_target_value(&event).parse().unwrap_or(last_index);
    };
    let slider = (last_index > 0).then(|| {
        view! {
            <label class="row">
                <span>
                    <Term text="Segment" />
                    {move || format!(" {} of {}", segment_index.get() + 1, last_index + 1)}
                </span>
                <input type="range" min=0 max=last_index prop:value=segment_index on:input=select_segment />
            </label>
        }
    });
    let slots = move || {
        let slots = segments[segment_index.get()].clone();
        let explanation = join_likeliest_squares(&slots).map(|uci| {
            let verdict = request.judge_move(Some(uci)).label();
            let name = format_answer(request.game.position(), Some(uci));
            format!("Each slot is sampled alone. Their likeliest squares make {name}, which is {verdict}.")
        });
        let buttons =
            slots.into_iter().enumerate().map(|(index, tokens)| view! { <SlotButton index tokens selection /> });
        view! {
            <div class="slots">{buttons.collect_view()}</div>
            <p class="quiet">{explanation}</p>
        }
    };
    view! {
        <h3>
            <Term text="Slots" />
            <small>" Press one to see it on the board"</small>
        </h3>
        {slider}
        {slots}
    }
}
