//! Several runs, or chosen metrics, in one document.

use std::collections::BTreeSet;

use plyglass_eval::tactics::{Metric, MetricUnit, Summary};
use plyglass_runs::{ArtifactRef, Run, TacticsSpec};
use thiserror::Error;

use crate::properties::merge_conditions;
use crate::solver_labels::list_solver_labels;
use crate::sweep::create_step_chart;
use crate::tactics::{create_metric_bracket_chart, create_metric_cell};
use crate::{Block, Cell, Chart, Document, Table, YScale};

/// A run of any kind.
pub struct NamedRun {
    /// Tells it apart from the others.
    pub name: String,
    pub document: Document,
    /// Each solver's run on each puzzle set. Empty for a kind of run that has no puzzle metrics.
    pub parts: Vec<Run<TacticsSpec>>,
}

#[derive(Clone, Debug, Error, PartialEq)]
pub enum MetricError {
    #[error("{0} is not a run on chess puzzles, so it has no metric to choose: choose a table or a chart")]
    NoParts(String),
    #[error("no run has the metric {metric}. They have: {}", .available.join(", "))]
    Absent { metric: Metric, available: Vec<String> },
}

/// One row of the table, and one line or point of each chart.
struct Row {
    /// Its name is unique among the rows.
    model: ArtifactRef,
    summary: Summary,
}

/// Names each part by its model, and also by its puzzles and its run where that is needed to tell it apart.
fn list_rows(runs: &[NamedRun]) -> Vec<Row> {
    let parts: Vec<_> = runs.iter().flat_map(|run| run.parts.iter().map(move |part| (&run.name, part))).collect();
    let has_one_set = parts.iter().all(|(_, part)| part.spec.puzzles.name == parts[0].1.spec.puzzles.name);
    let get_name = |TacticsSpec { model, puzzles, solver, .. }: &TacticsSpec| {
        // One engine may be in several rows, each with its own limit.
        let name = list_solver_labels(solver.as_slice()).pop().unwrap_or_else(|| model.name.clone());
        if has_one_set { name } else { format!("{}: {name}", puzzles.name) }
    };
    let has_duplicates = BTreeSet::from_iter(parts.iter().map(|(_, part)| get_name(&part.spec))).len() < parts.len();
    let to_row = |(run_name, part): (&String, &Run<TacticsSpec>)| {
        let is_ambiguous = has_duplicates && !run_name.is_empty() && *run_name != part.spec.model.name;
        let name = if is_ambiguous { format!("{run_name}: {}", get_name(&part.spec)) } else { get_name(&part.spec) };
        Row { model: ArtifactRef { name, ..ArtifactRef::default() }, summary: part.summary() }
    };
    parts.into_iter().map(to_row).collect()
}

fn create_metric_table(rows: &[Row], metrics: &[Metric]) -> Table {
    let mut table = Table::with_header(["Model", "Puzzles"]);
    table.header.extend(metrics.iter().map(|metric| metric.label()));
    for Row { model, summary } in rows {
        let to_cell = |&metric: &Metric| match (summary.micro.get(metric), summary.micro.puzzle_elo) {
            (Some(estimate), _) if metric == Metric::PuzzleElo && summary.estimated_ratings > 0 => {
                Cell::Marked { cell: create_metric_cell(metric, estimate).into(), mark: "†".into(), is_bold: false }
            }
            (Some(estimate), _) => create_metric_cell(metric, estimate),
            (None, Some(bound)) if metric == Metric::PuzzleElo => bound.to_string().into(),
            (None, _) => Cell::Absent,
        };
        let mut cells = vec![model.name.as_str().into(), summary.micro.puzzles.into()];
        cells.extend(metrics.iter().map(to_cell));
        table.rows.push(cells);
    }
    table
}

/// A point for each row, for a metric that has no value in a bracket.
fn create_point_chart(rows: &[Row], metric: Metric) -> Chart {
    let create_line = |(index, Row { model, summary }): (usize, &Row)| {
        let x_fraction = (index + 1) as f64 / (rows.len() + 1) as f64;
        (model.name.clone(), Vec::from_iter(summary.micro.get(metric).map(|estimate| (x_fraction, estimate))))
    };
    Chart {
        title: metric.label(),
        ticks: vec![(0.5, "All puzzles".into())],
        lines: rows.iter().enumerate().map(create_line).collect(),
        ..Chart::default()
    }
}

/// A training curve if some rows are checkpoints of one model, and else a chart by puzzle rating.
fn create_metric_chart(rows: &[Row], metric: Metric) -> Chart {
    let series: BTreeSet<_> = rows.iter().map(|row| row.model.get_series()).collect();
    let chart = if series.len() < rows.len() {
        create_step_chart(&metric.label(), rows.iter().map(|row| (&row.model, row.summary.micro.get(metric))))
    } else {
        let summaries: Vec<_> = rows.iter().map(|row| (row.model.name.as_str(), &row.summary)).collect();
        create_metric_bracket_chart(&summaries, metric).unwrap_or_else(|| create_point_chart(rows, metric))
    };
    let y_scale = if metric.get_unit() == MetricUnit::Proportion { YScale::Proportion } else { YScale::Number };
    Chart { y_title: metric.label(), y_scale, ..chart }
}

/// A chart of each of `metrics` for `parts`, without the parts that lack it.
pub(crate) fn list_metric_charts(parts: Vec<Run<TacticsSpec>>, metrics: &[Metric]) -> Vec<Chart> {
    let rows = list_rows(&[NamedRun { name: String::new(), document: Document::default(), parts }]);
    let mut charts: Vec<_> = metrics.iter().map(|&metric| create_metric_chart(&rows, metric)).collect();
    for chart in &mut charts {
        chart.lines.retain(|(_, points)| !points.is_empty());
    }
    charts.retain(Chart::has_points);
    charts
}

fn list_metric_blocks(runs: &[NamedRun], requested: &[Metric]) -> Result<Vec<Block>, MetricError> {
    if let Some(run) = runs.iter().find(|run| run.parts.is_empty()) {
        return Err(MetricError::NoParts(run.name.clone()));
    }
    let rows = list_rows(runs);
    let mut available: BTreeSet<_> = rows.iter().flat_map(|row| row.summary.micro.estimates.keys().copied()).collect();
    available.extend(rows.iter().find_map(|row| row.summary.micro.puzzle_elo).map(|_| Metric::PuzzleElo));
    if let Some(&metric) = requested.iter().find(|metric| !available.contains(metric)) {
        return Err(MetricError::Absent { metric, available: available.iter().map(Metric::to_string).collect() });
    }
    let mut metrics = requested.to_vec();
    if metrics.is_empty() {
        let sample_count = runs.iter().flat_map(|run| &run.parts).map(|part| part.spec.settings.samples).max();
        metrics = vec![Metric::Pass(1), Metric::Pass(sample_count.unwrap_or(1)), Metric::BestLegalMove];
        metrics.extend([Metric::WholeLine, Metric::PuzzleElo]);
        metrics.dedup();
        metrics.retain(|metric| available.contains(metric));
    }
    let mut blocks = vec![Block::Table(create_metric_table(&rows, &metrics))];
    if metrics.contains(&Metric::PuzzleElo) && rows.iter().any(|row| row.summary.estimated_ratings > 0) {
        blocks.push(Block::Text("† The puzzles' ratings are estimates.".into()));
    }
    blocks.extend(metrics.iter().map(|&metric| Block::Chart(create_metric_chart(&rows, metric))));
    Ok(blocks)
}

/// A row for each run that has headline figures, and a column for each of their labels.
fn create_headline_table(runs: &[NamedRun]) -> Table {
    let mut table = Table::with_header(["Run"]);
    for run in runs {
        let Some(Block::Figures(figures)) = run.document.blocks.first() else { continue };
        let mut cells = vec![run.name.as_str().into()];
        for (label, cell) in figures {
            if !table.header[1..].contains(label) {
                table.header.push(label.clone());
            }
            cells.resize(table.header.len(), Cell::Absent);
            cells[table.header.iter().rposition(|name| name == label).expect("it was added")] = cell.clone();
        }
        table.rows.push(cells);
    }
    table.rows.iter_mut().for_each(|cells| cells.resize(table.header.len(), Cell::Absent));
    table
}

/// Draws the lines of charts that have the same title and axes on one chart.
fn merge_charts(runs: &[NamedRun]) -> Vec<Chart> {
    let mut merged: Vec<Chart> = Vec::new();
    for run in runs {
        for chart in run.document.list_charts() {
            let mut chart = chart.clone();
            let is_single_line = chart.lines.len() == 1 && chart.lines[0].1.len() > 1;
            for (name, _) in &mut chart.lines {
                *name = if is_single_line { run.name.clone() } else { format!("{}: {name}", run.name) };
            }
            match merged.iter_mut().find(|other| other.title == chart.title && other.ticks == chart.ticks) {
                Some(other) => other.lines.extend(chart.lines),
                None => merged.push(chart),
            }
        }
    }
    merged
}

/// The headline figures and the charts side by side, and then the rest of each run's document.
fn list_merged_blocks(runs: &[NamedRun]) -> Vec<Block> {
    let mut blocks =
        Vec::from_iter(Some(create_headline_table(runs)).filter(|table| !table.rows.is_empty()).map(Block::Table));
    blocks.extend(merge_charts(runs).into_iter().map(Block::Chart));
    for NamedRun { name, document, .. } in runs {
        blocks.push(Block::Heading(name.clone()));
        blocks.extend(document.without_charts().blocks.into_iter().filter_map(|block| match block {
            Block::Heading(heading) => Some(Block::Heading(format!("{name}: {heading}"))),
            Block::Conditions(_) => None,
            block => Some(block),
        }));
    }
    blocks
}

/// A single run with no `metrics` keeps its own document. Otherwise runs on puzzles share a table and charts of
/// `metrics`, or of the usual ones.
pub fn combine_runs(runs: &[NamedRun], metrics: &[Metric]) -> Result<Document, MetricError> {
    let mut blocks = match runs {
        [run] if metrics.is_empty() => return Ok(run.document.clone()),
        _ if metrics.is_empty() && runs.iter().any(|run| run.parts.is_empty()) => list_merged_blocks(runs),
        _ => list_metric_blocks(runs, metrics)?,
    };
    let conditions: Vec<_> = runs.iter().map(|run| (run.name.as_str(), run.document.list_conditions())).collect();
    blocks.push(Block::Conditions(merge_conditions(&conditions)));
    let title = match runs {
        [run] => run.document.title.clone(),
        _ => runs.iter().map(|run| run.name.as_str()).collect::<Vec<_>>().join(", "),
    };
    Ok(Document { title, blocks })
}
