//! A tactics run's table, chart, summary and exports.

mod document;

use std::collections::BTreeSet;

pub use document::{create_breakdown_document, create_document, create_overview, list_grading_blocks};
use plyglass_eval::statistics::Estimate;
use plyglass_eval::tactics::{Average, Breakdowns, Metric, MetricSet, MetricUnit, Record, Settings, Summary};
use plyglass_games::notation::{Notation, NotationKind};
use plyglass_games::{Bracket, Puzzle};
use plyglass_runs::{
    Figure, FigureKey, Precision, Run, SampleSource, Selection, Shard, SolverSpec, Spec, TacticsSpec, to_pretty_json,
};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::conditions::describe_tactics_run;
use crate::files::SUMMARY_FILE;
use crate::position::{MoveRow, list_move_rows};
use crate::properties::join_properties;
use crate::{Cell, Chart, Document, Properties, Reported, Table, quote_csv_text};

pub(crate) fn get_average_label(average: Average) -> String {
    match average {
        Average::Micro => "Micro".into(),
        Average::Macro => "Macro".into(),
        Average::B1ToB4 => "B1–B4".into(),
        Average::Bracket(bracket) => format!("{bracket} {}", bracket.ratings()),
    }
}

/// Only pass@k is reported under more than one average, so only its label names one.
pub fn get_figure_label(FigureKey(average, metric): FigureKey) -> String {
    match (average, metric) {
        (Average::Micro, Metric::Pass(_)) | (Average::Macro | Average::B1ToB4 | Average::Bracket(_), _) => {
            format!("{} {}", get_average_label(average), metric.label())
        }
        (Average::Micro, _) => metric.label(),
    }
}

/// In percent.
pub fn list_figures(figures: &[Figure]) -> Properties {
    figures.iter().map(|figure| (get_figure_label(figure.key()), figure.estimate().to_string())).collect()
}

/// A proportion in percent, and any other `metric` with its own decimals.
pub fn create_metric_cell(metric: Metric, estimate: Estimate) -> Cell {
    match metric.get_unit() {
        MetricUnit::Proportion => Cell::Estimate(estimate),
        MetricUnit::Number { decimals } => Cell::Interval { estimate, decimals },
    }
}

/// pass@k by bracket. The first and the last k have their intervals.
pub fn create_table(summary: &Summary, sample_count: usize) -> Table {
    let mut table = Table::with_header(["%, [95% interval]", "Puzzles"]);
    table.header.extend(Settings::list_reported_ks(sample_count).map(|k| Metric::Pass(k).label()));
    let to_cell = |figures: &MetricSet, k| match figures.get(Metric::Pass(k)) {
        Some(estimate) if k != 1 && k != sample_count => Cell::Percent(estimate.value),
        estimate => estimate.into(),
    };
    for (average, figures) in summary.list_groups() {
        let mut row = vec![get_average_label(average).into(), figures.puzzles.into()];
        row.extend(Settings::list_reported_ks(sample_count).map(|k| to_cell(figures, k)));
        table.rows.push(row);
    }
    table
}

/// A line for each of `metrics`. Returns `None` if `brackets` is empty.
pub(crate) fn create_bracket_chart<Line: Copy>(
    brackets: &[Bracket],
    lines: &[Line],
    get_name: impl Fn(Line) -> String,
    get_estimate: impl Fn(Bracket, Line) -> Option<Estimate>,
) -> Option<Chart> {
    let positions =
        (0..).zip(brackets).map(|(index, &bracket)| ((f64::from(index) + 0.5) / brackets.len() as f64, bracket));
    let create_line = |&line: &Line| {
        let points = positions.clone().filter_map(|(x, bracket)| Some((x, get_estimate(bracket, line)?)));
        (get_name(line), points.collect())
    };
    (!brackets.is_empty()).then(|| Chart {
        title: "Solved, by puzzle rating".into(),
        x_title: "Puzzle rating".into(),
        y_title: "Solved".into(),
        ticks: positions.clone().map(|(x, bracket)| (x, bracket.ratings().into())).collect(),
        lines: lines.iter().map(create_line).collect(),
        ..Chart::default()
    })
}

/// Returns `None` when no puzzle has a rating.
pub fn create_chart(summary: &Summary, sample_count: usize) -> Option<Chart> {
    let brackets: Vec<_> = summary.brackets.keys().copied().collect();
    let metrics = &[1, sample_count].map(Metric::Pass)[..sample_count.min(2)];
    create_bracket_chart(&brackets, metrics, Metric::label, |bracket, metric| summary.brackets[&bracket].get(metric))
}

/// A line of `metric` for each named summary, over the brackets that any has. Returns `None` if it has no points.
pub(crate) fn create_metric_bracket_chart(summaries: &[(&str, &Summary)], metric: Metric) -> Option<Chart> {
    let brackets: BTreeSet<_> = summaries.iter().flat_map(|(_, summary)| summary.brackets.keys().copied()).collect();
    let get_estimate = |bracket, (_, summary): (&str, &Summary)| summary.brackets.get(&bracket)?.get(metric);
    let chart = create_bracket_chart(&Vec::from_iter(brackets), summaries, |(name, _)| name.into(), get_estimate)?;
    let title = format!("{}, by puzzle rating", metric.label());
    Some(Chart { title, y_title: metric.label(), ..chart }).filter(Chart::has_points)
}

/// A row for each puzzle. Each has the run's conditions, so that rows stay labelled when files are joined.
pub fn to_csv(run: &Run<TacticsSpec>) -> String {
    let conditions = quote_csv_text(&join_properties(&describe_tactics_run(run)));
    let has_column = |metric: &Metric| {
        Metric::SECONDARY.contains(metric)
            || matches!(metric, Metric::Pass(_))
            || run.records().any(|record| metric.of(record).is_some())
    };
    let metrics: Vec<_> = Metric::list_displayed(run.spec.settings.samples).filter(has_column).collect();
    let metric_keys: String = metrics.iter().map(|metric| format!(",{metric}")).collect();
    let mut csv = format!("puzzle_id,fen,themes,bracket,target_uci,predicted_uci,rating{metric_keys},conditions\r\n");
    for record in run.records() {
        let puzzle = &record.puzzle;
        let moves: Vec<_> = record
            .predicted_uci
            .iter()
            .map(|played| played.map_or("none".into(), |played| played.to_string()))
            .collect();
        let bracket = puzzle.bracket.map(|bracket| bracket.to_string()).unwrap_or_default();
        let texts = [
            &puzzle.id,
            &record.fen,
            &puzzle.themes.join(" "),
            &bracket,
            &record.target_uci.to_string(),
            &moves.join(" "),
        ];
        let numbers = [puzzle.rating.map(f64::from)].into_iter().chain(metrics.iter().map(|metric| metric.of(record)));
        let mut cells = texts.map(|text| quote_csv_text(text)).to_vec();
        cells.extend(numbers.map(|number| number.map(|number| number.to_string()).unwrap_or_default()));
        csv += &format!("{},{conditions}\r\n", cells.join(","));
    }
    csv
}

fn to_object(value: Value) -> Map<String, Value> {
    if let Value::Object(fields) = value { fields } else { Map::new() }
}

fn create_trace_row(spec: &TacticsSpec, lan: &dyn Notation, conditions: &str, record: &Record) -> String {
    let puzzle = Puzzle::try_from(record.puzzle.clone()).ok();
    let game = puzzle.as_ref().map(|puzzle| &puzzle.game).filter(|game| game.has_history());
    let prompt = game.map(|game| lan.text(game.position(), &lan.prompt(game, 0)));
    let target_lan = puzzle.as_ref().map(|puzzle| {
        let position = puzzle.game.position();
        lan.text(position, &lan.encode_move(position, puzzle.target()))
    });
    let slots = spec.slot_token.map_or(Vec::new(), |token| vec![token; spec.settings.sampling.new_tokens]);
    let input_ids = [&record.prompt_token_ids[..], &slots].concat();
    let mut row = to_object(json!(record));
    row.remove("game");
    let pass_at_k = row.remove("pass_at_k").unwrap_or_default();
    row.extend(to_object(pass_at_k));
    row.extend(to_object(json!({
        "model": spec.model.get_series(),
        "step": spec.model.get_step(),
        "conditions": conditions,
        "start_fen": record.puzzle.game.start,
        "moves": record.puzzle.game.moves,
        "prompt": prompt,
        "target_lan": target_lan,
        "hrm_target_positions": (record.prompt_token_ids.len()..input_ids.len()).collect::<Vec<_>>(),
        "model_attention_mask": vec![1; input_ids.len()],
        "model_input_token_ids": input_ids,
    })));
    Value::Object(row).to_string() + "\n"
}

/// A flat line of JSON for each puzzle, with the columns of the published traces.
pub fn iter_trace_rows(run: &Run<TacticsSpec>) -> impl Iterator<Item = String> + Clone {
    let lan = NotationKind::Lan.standard();
    let conditions = join_properties(&describe_tactics_run(run));
    run.records().map(move |record| create_trace_row(&run.spec, &*lan, &conditions, record))
}

pub fn to_jsonl(run: &Run<TacticsSpec>) -> String {
    iter_trace_rows(run).collect()
}

#[derive(Serialize)]
struct SummaryFile<'a> {
    model: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    solver: Option<&'a SolverSpec>,
    puzzles: &'a str,
    selection: &'a Selection,
    /// Absent when someone else's samples were scored.
    settings: Option<Settings>,
    /// `tactics`, or `think` for a model that reasons, when every setting is the published one.
    preset: Option<&'a str>,
    precision: Option<Precision>,
    devices: BTreeSet<&'a str>,
    release: &'a str,
    complete: bool,
    excluded: usize,
    #[serde(flatten)]
    summary: Summary,
    #[serde(flatten)]
    breakdowns: Breakdowns,
    /// The legal moves of the one puzzle that an id selected.
    #[serde(skip_serializing_if = "Option::is_none")]
    moves: Option<Vec<MoveRow>>,
}

pub(crate) fn format_summary_file(run: &Run<TacticsSpec>) -> String {
    let spec = &run.spec;
    let settings = (spec.get_sample_source() != SampleSource::Imported).then_some(spec.settings);
    to_pretty_json(&SummaryFile {
        model: &spec.model.name,
        solver: spec.solver.as_ref(),
        puzzles: &spec.puzzles.name,
        selection: &spec.selection,
        settings,
        preset: spec.is_preset().then_some(if spec.reasoning.is_some() { "think" } else { TacticsSpec::EVALUATION }),
        precision: spec.compute.as_ref().map(|compute| compute.precision),
        devices: run.devices(),
        release: &spec.header.release,
        complete: spec.shard == Shard::WHOLE && run.remaining().is_empty(),
        excluded: run.manifest.excluded.len(),
        summary: run.summary(),
        breakdowns: run.compute_breakdowns(),
        moves: document::find_selected_puzzle(run)
            .map(|(puzzle, record)| list_move_rows(puzzle.game.position(), record)),
    })
}

impl Reported for TacticsSpec {
    fn list_reports(run: &Run<Self>) -> Vec<(String, String)> {
        vec![(SUMMARY_FILE.into(), format_summary_file(run))]
    }

    fn create_document(run: &Run<Self>) -> Document {
        create_document(run)
    }

    fn create_short_document(run: &Run<Self>) -> Document {
        document::create_short_document(run)
    }
}
