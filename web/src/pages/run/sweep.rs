//! A saved sweep.

use leptos::prelude::*;
use plyglass_eval::tactics::Metric;
use plyglass_report::conditions::describe_sweep_run;
use plyglass_report::sweep::{create_chart, create_table, to_jsonl};
use plyglass_runs::{CompositeTacticsSpec, Run, SweepSpec};

use super::exports::Export;
use super::header::RunHeader;
use crate::components::fields::{SelectField, create_options};
use crate::components::figures::{ChartFigure, ExclusionList, PropertyList};
use crate::components::tables::ReportTable;
use crate::components::tactics_results::TacticsResults;
use crate::execution::handle::{RunExecutor, RunHandle};

/// The results of one checkpoint of a sweep, or of one cell of a suite.
#[component]
pub fn PartResults<S>(whole: RwSignal<Run<S>>, part_index: usize) -> impl IntoView
where
    S: RunExecutor + CompositeTacticsSpec,
{
    // A run has no `PartialEq`, so every change of the whole counts as a change of its part.
    let run = Memo::new_with_compare(move |_| whole.read().part(part_index), |_, _| true);
    view! { <TacticsResults run=run.into() /> }
}

/// The metrics that some part of `spec` gives.
pub fn list_measured_metrics(spec: &impl CompositeTacticsSpec) -> Vec<Metric> {
    let mut metrics = Vec::new();
    for (_, part) in spec.iter_parts() {
        let has_probabilities = part.compute.is_some() && part.reasoning.is_none();
        let is_measured = |metric: &Metric| match metric {
            Metric::FormatHeld => part.reasoning.is_some(),
            Metric::WholeLinePass(_) => !has_probabilities,
            Metric::ExactPass(_) | Metric::LegalProbability | Metric::BestLegalMove => has_probabilities,
            _ => has_probabilities || !Metric::DISTRIBUTION.contains(metric),
        };
        for metric in Metric::list_displayed(part.settings.samples).filter(is_measured) {
            if !metrics.contains(&metric) {
                metrics.push(metric);
            }
        }
    }
    metrics
}

#[component]
pub fn SweepRun(handle: RunHandle<SweepSpec>) -> impl IntoView {
    let run = handle.run;
    let spec = run.read_untracked().spec.clone();
    let manifest = run.read_untracked().manifest.clone();
    let metric_options =
        create_options(list_measured_metrics(&spec).into_iter().map(|metric| (metric, metric.label())));
    let checkpoints = spec.checkpoints.iter().enumerate().map(|(index, part)| (Some(index), &*part.model.name));
    let checkpoint_options = create_options([(None, "none")].into_iter().chain(checkpoints));
    let spec = StoredValue::new(spec);

    let metric = RwSignal::new(Metric::Pass(1));
    let selected_index = RwSignal::new(None);
    let summaries = Memo::new(move |_| run.read().summaries());
    let conditions = Memo::new(move |_| describe_sweep_run(&run.read()));
    let chart = Signal::derive(move || Some(create_chart(&spec.read_value(), &summaries.read(), metric.get())));
    let detail = move || match selected_index.get() {
        Some(part_index) => view! { <PartResults whole=run part_index /> }.into_any(),
        None => view! { <ExclusionList manifest=manifest.clone() /> }.into_any(),
    };
    let create_link = Run::<SweepSpec>::to_link;
    let exports = vec![Export::parquet(to_jsonl)];
    view! {
        <RunHeader handle create_link exports />
        <div class="split">
            <div class="card stack">
                <SelectField label="Metric" value=metric options=metric_options />
                <ChartFigure chart conditions />
                <PropertyList properties=conditions />
            </div>
            <div class="card stack">
                {move || {
                    view! {
                        <ReportTable label="Checkpoints" table=create_table(&spec.read_value(), &summaries.read()) />
                    }
                }} <SelectField label="Look inside a checkpoint" value=selected_index options=checkpoint_options />
            </div>
        </div>
        {detail}
    }
}
