//! A suite's `summary.json`.

use plyglass_runs::{CellComparison, Run, Shard, SolverSpec, SuiteCell, SuiteSpec};
use serde_json::{Value, json};

use super::table::describe_empty_reason;
use crate::solver_labels::{list_set_labels, list_solver_labels};
use crate::tactics::format_summary_file;

/// Solvers and sets are named by their labels in the table, which are unique.
pub(super) fn create_summary(run: &Run<SuiteSpec>) -> Value {
    let spec = &run.spec;
    let solver_labels = list_solver_labels(&spec.solvers);
    let set_labels = list_set_labels(&spec.sets);
    let get_solver_label = |cell_index| &solver_labels[spec.get_solver_index(cell_index)];
    let get_set_label = |cell_index| &set_labels[spec.get_set_index(cell_index)];
    let mut results = Vec::new();
    let mut baselines = Vec::new();
    let mut empty_cells = Vec::new();
    for (cell_index, cell) in spec.cells.iter().enumerate() {
        let mut entry = match cell {
            SuiteCell::Run(_) => serde_json::from_str(&format_summary_file(&run.part(cell_index))).expect("it is JSON"),
            SuiteCell::Empty(reason) => json!({ "reason": describe_empty_reason(reason) }),
        };
        entry["model"] = json!(get_solver_label(cell_index));
        entry["puzzles"] = json!(get_set_label(cell_index));
        entry["part_index"] = json!(cell_index);
        match cell.get_run() {
            Some(cell) if spec.has_added_baseline && cell.solver == Some(SolverSpec::Random) => baselines.push(entry),
            Some(_) => results.push(entry),
            None => empty_cells.push(entry),
        }
    }
    let mut comparisons = Vec::new();
    for &metric in &spec.metrics {
        let to_entry = |comparison: CellComparison| {
            json!({
                "metric": metric,
                "tested_metric": comparison.tested_metric,
                "puzzles": get_set_label(comparison.cell_indices[0]),
                "models": comparison.cell_indices.map(get_solver_label),
                "common_puzzles": comparison.puzzle_count,
                "difference": comparison.difference.value,
                "interval": [comparison.difference.low, comparison.difference.high],
                "p_value": comparison.p_value,
                "adjusted_p_value": comparison.adjusted_p_value,
                "significant": comparison.is_significant(),
            })
        };
        comparisons.extend(run.compute_table(metric).1.into_iter().map(to_entry));
    }
    json!({
        "release": spec.header.release,
        "complete": spec.shard == Shard::WHOLE && run.remaining().is_empty(),
        "metrics": spec.metrics,
        "results": results,
        "baselines": baselines,
        "empty_cells": empty_cells,
        "comparisons": comparisons,
    })
}
