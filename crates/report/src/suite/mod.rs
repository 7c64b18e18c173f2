//! A suite's document, conditions and files.

mod summary;
mod table;

use plyglass_eval::tactics::Metric;
use plyglass_runs::{
    CompositeSpec, Compute, MetricTable, Run, Shard, SolverSpec, SuiteClaim, SuiteSpec, TableAgreement, TacticsSpec,
    to_pretty_json,
};

use self::table::{create_comparison_table, create_count_table, create_table, list_empty_cell_notes, list_table_notes};
use crate::combined::list_metric_charts;
use crate::conditions::{describe_artifact, describe_selection, describe_solver, list_settings, push_progress};
use crate::files::SUMMARY_FILE;
use crate::properties::push_property;
use crate::solver_labels::{list_set_labels, list_solver_labels};
use crate::{Block, Document, Properties, Reported, tactics};

pub fn format_title(spec: &SuiteSpec) -> String {
    let solver_count = spec.solvers.len() - usize::from(spec.has_added_baseline);
    let solvers = if solver_count == 1 { spec.solvers[0].name().into() } else { format!("{solver_count} solvers") };
    let sets = match &spec.sets[..] {
        [only] => only.name.clone(),
        [first, second] => format!("{} and {}", first.name, second.name),
        sets => format!("{} sets", sets.len()),
    };
    format!("Suite of {solvers} on {sets}")
}

/// Such as `lan-causal on mined`, for each cell.
pub fn list_cell_labels<T>(spec: &SuiteSpec<T>) -> Vec<String> {
    let sets = list_set_labels(&spec.sets);
    let solvers = list_solver_labels(&spec.solvers);
    solvers.iter().flat_map(|solver| sets.iter().map(move |set| format!("{solver} on {set}"))).collect()
}

/// A model's hash, with the precision, the device and the notation of its cells.
fn describe_row(spec: &SuiteSpec, solver_index: usize) -> String {
    let solver = &spec.solvers[solver_index];
    let cells: Vec<_> = spec.iter_row(solver_index).collect();
    let mut computes: Vec<_> = cells.iter().filter_map(|cell| cell.compute.as_ref()).map(Compute::to_string).collect();
    computes.dedup();
    let mut parts = vec![match solver {
        SolverSpec::Model { model, .. } => format!("sha256 {:.12}", model.sha256),
        SolverSpec::Random => "each legal move with the same probability".into(),
        _ => describe_solver(solver),
    }];
    parts.extend((!computes.is_empty()).then(|| format!("in {}", computes.join(" and "))));
    if let Some(cell) = cells.first() {
        parts.extend((cell.settings.samples != spec.settings.samples).then(|| "one sample for each puzzle".into()));
        parts.extend(cell.reasoning.as_ref().map(|_| "reasons before it moves".into()));
        parts.extend(cell.detected_notation.as_ref().map(|choice| format!("with a detected notation. {choice}")));
    }
    parts.join(", ")
}

pub fn describe_suite(spec: &SuiteSpec) -> Properties {
    let mut properties = Properties::new();
    let sets: Vec<_> = spec.sets.iter().map(describe_artifact).collect();
    push_property(&mut properties, "Puzzles", sets.join(", "));
    push_property(&mut properties, "Selection", describe_selection(&spec.selection));
    if spec.shard != Shard::WHOLE {
        push_property(&mut properties, "Shard", spec.shard.to_string());
    }
    if let Some((_, cell)) = spec.iter_parts().next() {
        let settings = list_settings(&TacticsSpec { settings: spec.settings, reasoning: None, ..cell.into_owned() });
        let texts: Vec<_> = settings.into_iter().map(|(text, _)| text).collect();
        push_property(&mut properties, "Sampling", texts.join(", "));
    }
    for (solver_index, label) in list_solver_labels(&spec.solvers).into_iter().enumerate() {
        properties.push((label, describe_row(spec, solver_index)));
    }
    push_property(&mut properties, "Scored by", format!("Plyglass {}", spec.header.release));
    properties
}

/// `elo_note` qualifies a table of Puzzle Elo.
fn assemble_document(
    spec: &SuiteSpec,
    tables: &[MetricTable],
    elo_note: Option<String>,
    conditions: Properties,
) -> Document {
    let mut blocks = Vec::new();
    for table in tables {
        blocks.push(Block::Heading(table::format_heading(table.metric)));
        blocks.push(Block::Table(create_table(spec, table)));
        blocks.extend(list_table_notes(spec, table).into_iter().chain(list_empty_cell_notes(spec)).map(Block::Text));
        blocks.extend(elo_note.clone().filter(|_| table.metric == Metric::PuzzleElo).map(Block::Text));
    }
    if let Some(counts) = create_count_table(spec) {
        blocks.extend([Block::Heading("Puzzles that each solver was given".into()), Block::Table(counts)]);
    }
    blocks.push(Block::Conditions(conditions));
    Document { title: format_title(spec), blocks }
}

/// Names the sets whose puzzle ratings are estimates, if there are any.
fn describe_estimated_ratings(run: &Run<SuiteSpec>) -> Option<String> {
    let has_estimates = |&set_index: &usize| {
        let mut records = run.spec.iter_column(set_index).flat_map(|(index, _)| run.get_records_of(index));
        records.any(|record| record.puzzle.rating_is_estimate)
    };
    let labels = list_set_labels(&run.spec.sets);
    let estimated: Vec<_> = (0..labels.len()).filter(has_estimates).map(|index| &*labels[index]).collect();
    (!estimated.is_empty()).then(|| format!("On {}, it is from estimated ratings.", estimated.join(", ")))
}

/// The suite's document, with a chart of each metric on each set.
pub fn create_charted_document(run: &Run<SuiteSpec>) -> Document {
    let mut document = SuiteSpec::create_document(run);
    let conditions = document.blocks.pop();
    for (set_index, label) in list_set_labels(&run.spec.sets).iter().enumerate() {
        let parts = run.spec.iter_column(set_index).map(|(cell_index, _)| run.part(cell_index)).collect();
        for mut chart in list_metric_charts(parts, &run.spec.metrics) {
            chart.title = format!("{}, on {label}", chart.title);
            document.blocks.push(Block::Chart(chart));
        }
    }
    document.blocks.extend(conditions);
    document
}

pub fn create_claim_document(claim: &SuiteClaim) -> Document {
    let spec = claim.to_spec();
    let elo_note = "It follows each set's own ratings, which may be estimated ratings.".into();
    let mut conditions = describe_suite(&spec);
    if claim.iter_claims().count() < spec.cells.len() {
        push_property(&mut conditions, "Empty cells", "their reasons are the author's, and no rerun checks them");
    }
    assemble_document(&spec, &claim.tables, Some(elo_note), conditions)
}

/// The paired tests behind each table's letters.
pub fn create_comparison_document(run: &Run<SuiteSpec>) -> Document {
    let mut blocks = Vec::new();
    for &metric in &run.spec.metrics {
        blocks.push(Block::Heading(format!("Paired tests of {}", metric.label())));
        blocks.push(match &run.compute_table(metric).1[..] {
            [] => Block::Text("No two cells can be compared.".into()),
            comparisons => Block::Table(create_comparison_table(&run.spec, comparisons)),
        });
    }
    Document { title: format_title(&run.spec), blocks }
}

pub fn describe_table_agreement(agreement: TableAgreement) -> &'static str {
    match agreement {
        TableAgreement::Identical => "The table and its significance marks equal the rerun's.",
        TableAgreement::NotRerun => {
            "Unverified: the table's significance marks, and any figure in it that no cell lists above. They need a rerun of every puzzle."
        }
        TableAgreement::OtherRounding => {
            "Unverified: the table and its significance marks. The rerun's differ, on another device or release."
        }
        TableAgreement::Differs => "Differs: the table or its significance marks are not those of the rerun.",
    }
}

/// The trace rows of every cell. Each names its model, and its set among its conditions.
pub fn to_jsonl(run: &Run<SuiteSpec>) -> String {
    run.spec.iter_parts().map(|(cell_index, _)| tactics::to_jsonl(&run.part(cell_index))).collect()
}

impl Reported for SuiteSpec {
    fn list_reports(run: &Run<Self>) -> Vec<(String, String)> {
        vec![(SUMMARY_FILE.into(), to_pretty_json(&summary::create_summary(run)))]
    }

    fn create_document(run: &Run<Self>) -> Document {
        let tables: Vec<_> = run.spec.metrics.iter().map(|&metric| run.compute_table(metric).0).collect();
        let mut conditions = describe_suite(&run.spec);
        push_progress(&mut conditions, run.count_progress());
        assemble_document(&run.spec, &tables, describe_estimated_ratings(run), conditions)
    }
}
