//! A tactics run's figures and puzzles.

use leptos::prelude::*;
use plyglass_report::tactics::{create_breakdown_document, create_overview};
use plyglass_runs::{Run, TacticsSpec};

use super::document::DocumentView;
use super::figures::ExclusionList;
use super::grading::Grading;
use super::record_table::RecordTable;

/// The tables are computed only while they are open, as a run in progress would recompute them at every update.
#[component]
fn Breakdowns(run: Signal<Run<TacticsSpec>>) -> impl IntoView {
    let is_open = RwSignal::new(false);
    let details = NodeRef::<leptos::html::Details>::new();
    let document = Memo::new(move |_| create_breakdown_document(&run.read()));
    let on_toggle = move |_| is_open.set(details.get().is_some_and(|element| element.has_attribute("open")));
    view! {
        <details class="card" node_ref=details on:toggle=on_toggle>
            <summary>"Results by theme, solution length and input file"</summary>
            <Show when=move || is_open.get()>
                <DocumentView document />
            </Show>
        </details>
    }
}

#[component]
pub fn TacticsResults(run: Signal<Run<TacticsSpec>>) -> impl IntoView {
    let is_graded = move || run.read().records().any(|record| record.grade.is_some());
    let manifest = run.read_untracked().manifest.clone();
    let document = Memo::new(move |_| create_overview(&run.read()));
    view! {
        <DocumentView document />
        <Breakdowns run />
        <Show when=move || !is_graded()>
            <Grading run />
        </Show>
        <ExclusionList manifest />
        <RecordTable run />
    }
}
