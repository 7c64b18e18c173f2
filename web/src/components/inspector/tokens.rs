//! A model's raw output, folded away.

use leptos::prelude::*;
use plyglass_eval::model::{Branch, Inspection};
use plyglass_eval::statistics::percent;
use plyglass_site_state::inspection::{InspectionRequest, SlotSelection};
use web_sys::Element;

use super::slots::SlotTable;
use crate::components::term::Term;

/// A `details` element whose state outlives it, as each answer builds a new one.
#[component]
pub fn TokenDetails(is_open: RwSignal<bool>, children: Children) -> impl IntoView {
    view! {
        <details
            open=is_open.get_untracked()
            on:toggle=move |event| is_open.set(event_target::<Element>(&event).has_attribute("open"))
        >
            <summary>"Tokens"</summary>
            <div class="stack">{children()}</div>
        </details>
    }
}

/// A causal model's likely token sequences.
#[component]
fn TokenTree(branches: Vec<Branch>) -> impl IntoView {
    let rows = branches.into_iter().map(|Branch { mut tokens, probability, can_be_legal }| {
        let last_token = tokens.pop();
        view! {
            <li class:illegal=!can_be_legal>
                <span class="marked-move">
                    <span class="quiet">{tokens.join(" ") + " "}</span>
                    <b>{last_token}</b>
                </span>
                <span>{percent(probability)}</span>
            </li>
        }
    });
    view! {
        <div>
            <h3>"Its likeliest sequences"</h3>
            <ul class="tree">{rows.collect_view()}</ul>
        </div>
    }
}

#[component]
pub fn TokenView(
    request: InspectionRequest,
    inspection: Inspection,
    slot_selection: RwSignal<SlotSelection>,
) -> impl IntoView {
    let Inspection { samples, tree, segments, .. } = inspection;
    let sample_texts: Vec<_> = samples.iter().map(|sample| sample.tokens.join(" ")).collect();
    view! {
        {(!tree.is_empty()).then(|| view! { <TokenTree branches=tree /> })}
        {(!segments.is_empty()).then(|| view! { <SlotTable request segments selection=slot_selection /> })}
        <div>
            <h3>"The "<Term text="tokens" />" of each sample"</h3>
            <p class="tokens trace" tabindex="0">
                {sample_texts.join(" · ")}
            </p>
        </div>
    }
}
