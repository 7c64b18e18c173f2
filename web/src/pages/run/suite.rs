//! A saved suite.

use leptos::prelude::*;
use plyglass_eval::tactics::Metric;
use plyglass_report::Reported;
use plyglass_report::suite::{create_comparison_document, list_cell_labels, to_jsonl};
use plyglass_runs::{CompositeSpec, Run, SuiteSpec};

use super::exports::Export;
use super::header::RunHeader;
use super::sweep::{PartResults, list_measured_metrics};
use crate::components::document::DocumentView;
use crate::components::fields::{SelectField, create_options};
use crate::execution::handle::RunHandle;

/// Sets the suite's metrics. An imported suite may have several, which are then one option.
#[component]
fn MetricField(handle: RunHandle<SuiteSpec>) -> impl IntoView {
    let saved = Memo::new(move |_| handle.run.read().spec.metrics.clone());
    let value = RwSignal::new(saved.get_untracked());
    let measured = list_measured_metrics(&handle.run.read_untracked().spec);
    let options = Signal::derive(move || {
        let mut choices: Vec<_> = measured.iter().map(|&metric| vec![metric]).collect();
        if !choices.contains(&saved.read()) {
            choices.insert(0, saved.get());
        }
        let format_label =
            |metrics: &[Metric]| metrics.iter().map(|metric| metric.label()).collect::<Vec<_>>().join("; ");
        choices.into_iter().map(|metrics| (metrics.clone(), format_label(&metrics))).collect()
    });
    Effect::new(move || value.set(saved.get()));
    Effect::new(move || {
        let metrics = value.get();
        if metrics != saved.get_untracked() {
            handle.set_metrics(metrics);
        }
    });
    view! { <SelectField label="Metric" value options /> }
}

#[component]
pub fn SuiteRun(handle: RunHandle<SuiteSpec>) -> impl IntoView {
    let run = handle.run;
    let spec = run.read_untracked().spec.clone();
    let labels = list_cell_labels(&spec);
    let cells = spec.iter_parts().map(|(index, _)| (Some(index), &*labels[index]));
    let cell_options = create_options([(None, "none")].into_iter().chain(cells));
    let selected_index = RwSignal::new(None);
    let document = Memo::new(move |_| SuiteSpec::create_document(&run.read()));
    let is_comparison_open = RwSignal::new(false);
    let comparisons = Signal::derive(move || create_comparison_document(&run.read()));
    let create_link = Run::<SuiteSpec>::to_link;
    let exports = vec![Export::parquet(to_jsonl)];
    view! {
        <RunHeader handle create_link exports />
        <div class="row">
            <MetricField handle />
        </div>
        <DocumentView document />
        <details
            class="card"
            on:toggle=move |event| {
                is_comparison_open.set(event_target::<web_sys::Element>(&event).has_attribute("open"))
            }
        >
            <summary>"Every paired test"</summary>
            <Show when=move || is_comparison_open.get()>
                <DocumentView document=comparisons />
            </Show>
        </details>
        <div class="card">
            <SelectField label="Look inside a cell" value=selected_index options=cell_options />
        </div>
        {move || selected_index.get().map(|part_index| view! { <PartResults whole=run part_index /> })}
    }
}
