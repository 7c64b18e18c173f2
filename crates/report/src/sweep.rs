//! A sweep's table, training curve, data set card and summary.

use std::collections::{BTreeMap, BTreeSet};

use plyglass_eval::statistics::Estimate;
use plyglass_eval::tactics::{Metric, MetricUnit, Summary};
use plyglass_runs::{ArtifactRef, Figure, Run, SweepSpec, TacticsClaim, sanitize_file_name, to_pretty_json};
use serde_json::json;

use crate::conditions::describe_sweep_run;
use crate::files::SUMMARY_FILE;
use crate::properties::format_markdown_list;
use crate::tactics::{self, format_summary_file, get_figure_label};
use crate::{Block, Cell, Chart, Document, Reported, Table, YScale};

pub const METRICS_DIRECTORY: &str = "metrics";

/// A training curve for each series. Steps that span more than a factor of 20 get a logarithmic axis.
///
/// A model whose name gives no step is drawn at the right end, under the tick `final`.
pub(crate) fn create_step_chart<'a>(
    label: &str,
    figures: impl Iterator<Item = (&'a ArtifactRef, Option<Estimate>)>,
) -> Chart {
    let figures: Vec<_> = figures.collect();
    let steps: BTreeSet<u64> = figures.iter().filter_map(|(model, _)| model.get_step()).collect();
    let has_final = figures.iter().any(|(model, _)| model.get_step().is_none());
    let [min, max] = [steps.first(), steps.last()].map(|step| step.copied().unwrap_or(0));
    let is_logarithmic = min > 0 && max / min > 20;
    let scale = |step: u64| if is_logarithmic { (step as f64).ln() } else { step as f64 };
    let axis_width = if has_final { 0.85 } else { 1.0 };
    let get_x_fraction = |step: Option<u64>| match step {
        None if steps.is_empty() => 0.5,
        None => 1.0,
        Some(_) if max == min => 0.5 * axis_width,
        Some(step) => axis_width * (scale(step) - scale(min)) / (scale(max) - scale(min)),
    };
    let mut ticks: Vec<_> = steps.iter().map(|&step| (get_x_fraction(Some(step)), step.to_string())).collect();
    ticks.extend(has_final.then(|| (get_x_fraction(None), "final".into())));
    ticks.dedup_by(|later, earlier| later.0 - earlier.0 < 0.11);
    let mut lines = BTreeMap::<String, Vec<_>>::new();
    for (model, estimate) in figures {
        let point = estimate.map(|estimate| (get_x_fraction(model.get_step()), estimate));
        lines.entry(model.get_series().into()).or_default().extend(point);
    }
    Chart {
        title: format!("{label}, by training step"),
        x_title: "Training step".into(),
        y_title: label.into(),
        ticks,
        lines: lines.into_iter().collect(),
        ..Chart::default()
    }
}

/// `summaries` has one summary for each checkpoint.
pub fn create_chart(spec: &SweepSpec, summaries: &[Summary], metric: Metric) -> Chart {
    let figures =
        spec.checkpoints.iter().zip(summaries).map(|(spec, summary)| (&spec.model, summary.micro.get(metric)));
    let y_scale = if metric.get_unit() == MetricUnit::Proportion { YScale::Proportion } else { YScale::Number };
    Chart { y_scale, ..create_step_chart(&metric.label(), figures) }
}

/// A row for each checkpoint, in percent.
pub fn create_table(spec: &SweepSpec, summaries: &[Summary]) -> Table {
    let sample_count = spec.checkpoints[0].settings.samples;
    let last_metric = if spec.checkpoints[0].reasoning.is_some() { Metric::WholeLine } else { Metric::BestLegalMove };
    let metrics = [Metric::Pass(1), Metric::Pass(sample_count), Metric::LegalSamples, last_metric];
    let mut table = Table::with_header(["Checkpoint", "Puzzles"]);
    table.header.extend(metrics.map(Metric::label));
    for (spec, summary) in spec.checkpoints.iter().zip(summaries) {
        let mut row = vec![spec.model.name.as_str().into(), summary.micro.puzzles.into()];
        row.extend(metrics.map(|metric| Cell::from(summary.micro.get(metric))));
        table.rows.push(row);
    }
    table
}

/// The curve of a link's first figure. `claims` is not empty.
pub fn create_claim_chart(claims: &[TacticsClaim]) -> Option<Chart> {
    let key = claims[0].figures.first()?.key();
    let figures = claims.iter().map(|claim| (&claim.spec.model, claim.find_figure(key).map(Figure::estimate)));
    Some(create_step_chart(&get_figure_label(key), figures))
}

/// A row for each checkpoint of a link. `claims` is not empty.
pub fn create_claim_table(claims: &[TacticsClaim]) -> Table {
    let keys: Vec<_> = claims[0].figures.iter().map(Figure::key).collect();
    let mut table = Table::with_header(["Checkpoint", "Puzzles"]);
    table.header.extend(keys.iter().copied().map(get_figure_label));
    for claim in claims {
        let mut row = vec![claim.spec.model.name.as_str().into(), claim.spec.puzzle_count.into()];
        row.extend(keys.iter().map(|&key| Cell::from(claim.find_figure(key).map(Figure::estimate))));
        table.rows.push(row);
    }
    table
}

pub fn to_jsonl(run: &Run<SweepSpec>) -> String {
    (0..run.spec.checkpoints.len()).map(|index| tactics::to_jsonl(&run.part(index))).collect()
}

/// A data set card for the Hub.
fn format_card(run: &Run<SweepSpec>, summaries: &[Summary]) -> String {
    format!(
        "---\ntags: [chess, evaluation]\nconfigs:\n- config_name: default\n  data_files: traces.parquet\n---\n\n\
         # Chess tactics, by checkpoint\n\n\
         `traces.parquet` has a row for each checkpoint and puzzle, `metrics/` every figure, and \
         `evaluation_spec.json` every setting and hash.\n\n![pass@1 by step](figure.svg)\n\n\
         In percent, with 95% intervals:\n\n{}\n{}",
        create_table(&run.spec, summaries).to_markdown(),
        format_markdown_list(&describe_sweep_run(run)),
    )
}

pub fn create_document(run: &Run<SweepSpec>) -> Document {
    let summaries = run.summaries();
    let blocks = vec![
        Block::Table(create_table(&run.spec, &summaries)),
        Block::Chart(create_chart(&run.spec, &summaries, Metric::Pass(1))),
        Block::Conditions(describe_sweep_run(run)),
    ];
    Document { title: format!("Sweep on {}", run.spec.checkpoints[0].puzzles.name), blocks }
}

/// The path of each checkpoint's summary in the run directory.
pub fn list_metrics_paths(spec: &SweepSpec) -> Vec<String> {
    let names = spec.checkpoints.iter().map(|spec| sanitize_file_name(&spec.model.name));
    names.enumerate().map(|(index, name)| format!("{METRICS_DIRECTORY}/{index:03}-{name}.json")).collect()
}

impl Reported for SweepSpec {
    fn list_reports(run: &Run<Self>) -> Vec<(String, String)> {
        let summaries = run.summaries();
        let mut files = Vec::new();
        let metrics_paths = list_metrics_paths(&run.spec);
        let mut points = Vec::new();
        for (index, (spec, summary)) in run.spec.checkpoints.iter().zip(&summaries).enumerate() {
            files.push((metrics_paths[index].clone(), format_summary_file(&run.part(index))));
            points.push(json!({ "model": spec.model.name, "micro": summary.micro, "macro": summary.macro_average }));
        }
        let chart = create_chart(&run.spec, &summaries, Metric::Pass(1));
        files.push((SUMMARY_FILE.into(), to_pretty_json(&points)));
        files.push(("figure.svg".into(), chart.to_captioned_svg(&describe_sweep_run(run))));
        files.push(("README.md".into(), format_card(run, &summaries)));
        files
    }

    fn create_document(run: &Run<Self>) -> Document {
        create_document(run)
    }
}

#[test]
fn a_final_model_is_drawn_after_the_last_step() {
    let models = ["a/checkpoint-100", "a/checkpoint-200", "a"].map(|name| ArtifactRef::files([name]));
    let chart = create_step_chart("pass@1", models.iter().map(|model| (model, Some(Estimate::wilson(0.5, 10.0)))));
    assert_eq!(chart.ticks, [(0.0, "100".into()), (0.85, "200".into()), (1.0, "final".into())]);
    assert_eq!(chart.lines[0].1.iter().map(|point| point.0).collect::<Vec<_>>(), [0.0, 0.85, 1.0]);
}
