//! A suite's tables, and the notes that explain their marks.

use std::collections::BTreeSet;

use plyglass_eval::tactics::{Metric, MetricUnit};
use plyglass_runs::{CellComparison, CellFigure, EmptyReason, MetricTable, SuiteCell, SuiteSpec, TacticsSpec};

use crate::solver_labels::{list_set_labels, list_solver_labels};
use crate::tactics::create_metric_cell;
use crate::{Cell, Table};

const LETTER_COUNT: u16 = 26;

pub(super) fn format_heading(metric: Metric) -> String {
    let unit = if metric.get_unit() == MetricUnit::Proportion { ", in percent" } else { "" };
    format!("{}{unit}", metric.label())
}

/// `a` to `z`, and then `a2`.
fn format_group(group_number: u16) -> String {
    let letter = char::from(b'a' + (group_number % LETTER_COUNT) as u8);
    match group_number / LETTER_COUNT {
        0 => letter.into(),
        round => format!("{letter}{}", round + 1),
    }
}

pub(super) fn describe_empty_reason(reason: &EmptyReason) -> &str {
    match reason {
        EmptyReason::NeedsHistory => "it reads the whole game, and the set has only positions",
        EmptyReason::NotRequested => "the solver and the set were never given together",
        EmptyReason::Refused(message) => message,
    }
}

fn format_figure(metric: Metric, figure: CellFigure) -> Cell {
    match figure {
        CellFigure::Estimate(estimate) => create_metric_cell(metric, estimate),
        CellFigure::AtLeast(bound) => format!("≥ {bound:.0}").into(),
        CellFigure::AtMost(bound) => format!("≤ {bound:.0}").into(),
    }
}

/// The number of puzzles in each cell of a set, if they all have the same puzzles.
fn find_common_count(spec: &SuiteSpec, set_index: usize) -> Option<usize> {
    let (_, first) = spec.iter_column(set_index).next()?;
    spec.iter_column(set_index).all(|(_, cell)| cell.has_same_puzzles(first)).then_some(first.puzzle_count)
}

/// A row for each solver and a column for each set. `create_cell` takes a cell's index.
fn create_grid(spec: &SuiteSpec, create_cell: impl Fn(usize) -> Cell) -> Table {
    let format_column = |(set_index, label)| match find_common_count(spec, set_index) {
        Some(count) => format!("{label} (n={count})"),
        None => label,
    };
    let mut table = Table::with_header(["Solver"]);
    table.header.extend(list_set_labels(&spec.sets).into_iter().enumerate().map(format_column));
    for (solver_index, label) in list_solver_labels(&spec.solvers).into_iter().enumerate() {
        let cells = (0..spec.sets.len()).map(|set_index| create_cell(spec.get_cell_index(solver_index, set_index)));
        table.rows.push([label.into()].into_iter().chain(cells).collect());
    }
    table
}

/// Each set's best figure is bold, and each figure has the letters of its groups.
pub(super) fn create_table(spec: &SuiteSpec, MetricTable { metric, figures, groups, .. }: &MetricTable) -> Table {
    create_grid(spec, |cell_index| {
        let Some(figure) = figures[cell_index] else { return Cell::Absent };
        let rivals = spec.iter_column(spec.get_set_index(cell_index)).filter(|&(other, _)| other != cell_index);
        let best_rival = rivals.filter_map(|(other, _)| Some(figures[other]?.get_rank_key(*metric))).reduce(f64::min);
        let cell = format_figure(*metric, figure);
        let Some(best_rival) = best_rival else { return cell };
        let mark = groups[cell_index].iter().copied().map(format_group).collect();
        Cell::Marked { cell: cell.into(), mark, is_bold: figure.get_rank_key(*metric) <= best_rival }
    })
}

/// Returns `None` if the solvers have the same puzzles on each set, whose count is then in the other tables' headers.
pub(super) fn create_count_table(spec: &SuiteSpec) -> Option<Table> {
    let is_uneven = |index| spec.iter_column(index).next().is_some() && find_common_count(spec, index).is_none();
    let get_count =
        |cell_index: usize| spec.cells[cell_index].get_run().map_or(Cell::Absent, |cell| cell.puzzle_count.into());
    (0..spec.sets.len()).any(is_uneven).then(|| create_grid(spec, get_count))
}

/// The legend of the marks, and which solvers lack the metric.
pub(super) fn list_table_notes(spec: &SuiteSpec, table: &MetricTable) -> Vec<String> {
    let MetricTable { metric, ref figures, comparison_count, .. } = *table;
    let mut notes = Vec::new();
    if comparison_count > 0 {
        let correction = if comparison_count > 1 {
            format!(", Holm-corrected for {comparison_count} comparisons")
        } else {
            String::new()
        };
        notes.push(format!(
            "Two solvers differ significantly on a set if they share no letter (paired t-test at 5%{correction})."
        ));
    } else if metric == Metric::CalibrationError {
        notes.push(format!("{} is not a mean over puzzles, so it has no paired test.", metric.label()));
    }
    let samples_lines = |cell: &TacticsSpec| cell.compute.is_none() || cell.reasoning.is_some();
    let rules: BTreeSet<_> = spec.cells.iter().filter_map(SuiteCell::get_run).map(samples_lines).collect();
    if matches!(metric, Metric::WholeLine | Metric::PuzzleElo) && rules.len() > 1 {
        notes.push(
            "A model plays a line with its best legal moves. A baseline, a server or a model that reasons samples it."
                .into(),
        );
    }
    let labels = list_solver_labels(&spec.solvers);
    let lacks_figure = |&solver_index: &usize| {
        let mut cell_indices = (0..spec.sets.len()).map(|set_index| spec.get_cell_index(solver_index, set_index));
        cell_indices.any(|index| spec.cells[index].get_run().is_some() && figures[index].is_none())
    };
    let lacking: Vec<_> = (0..labels.len()).filter(lacks_figure).map(|index| &*labels[index]).collect();
    if !lacking.is_empty() {
        let reason = if metric == Metric::PuzzleElo { ", which needs rated puzzles and whole lines" } else { "" };
        notes.push(format!("Some cells have no result with this metric{reason}: {}.", lacking.join(", ")));
    }
    notes
}

/// A sentence for each set and reason, which names the solvers that it applies to.
pub(super) fn list_empty_cell_notes(spec: &SuiteSpec) -> Vec<String> {
    let solver_labels = list_solver_labels(&spec.solvers);
    let mut notes = Vec::new();
    for (set_index, set_label) in list_set_labels(&spec.sets).iter().enumerate() {
        let mut solvers_by_reason: Vec<(&EmptyReason, Vec<&str>)> = Vec::new();
        for (solver_index, label) in solver_labels.iter().enumerate() {
            let SuiteCell::Empty(reason) = &spec.cells[spec.get_cell_index(solver_index, set_index)] else { continue };
            match solvers_by_reason.iter_mut().find(|(other, _)| *other == reason) {
                Some((_, solvers)) => solvers.push(label),
                None => solvers_by_reason.push((reason, vec![label])),
            }
        }
        for (reason, solvers) in solvers_by_reason {
            notes.push(format!(
                "Not run on {set_label}, as {}: {}.",
                describe_empty_reason(reason),
                solvers.join(", ")
            ));
        }
    }
    notes
}

/// A row for each paired test.
pub(super) fn create_comparison_table(spec: &SuiteSpec, comparisons: &[CellComparison]) -> Table {
    let solver_labels = list_solver_labels(&spec.solvers);
    let set_labels = list_set_labels(&spec.sets);
    let difference_label = comparisons.first().map(|first| format!("A − B, {}", first.tested_metric.label()));
    let mut table = Table::with_header([
        "Set",
        "A",
        "B",
        "Puzzles",
        &difference_label.unwrap_or_default(),
        "Adjusted p",
        "Verdict",
    ]);
    for comparison in comparisons {
        let CellComparison { cell_indices, difference, tested_metric, .. } = *comparison;
        let [first, second] = cell_indices.map(|index| Cell::from(&*solver_labels[spec.get_solver_index(index)]));
        let verdict = match (comparison.is_significant(), difference.value > 0.0) {
            (true, true) => "A is higher",
            (true, false) => "B is higher",
            (false, _) => "within noise",
        };
        table.rows.push(vec![
            set_labels[spec.get_set_index(cell_indices[0])].as_str().into(),
            first,
            second,
            comparison.puzzle_count.into(),
            match tested_metric.get_unit() {
                MetricUnit::Proportion => Cell::Difference(difference),
                MetricUnit::Number { decimals } => Cell::Interval { estimate: difference, decimals },
            },
            Cell::Number { value: comparison.adjusted_p_value, decimals: 4 },
            verdict.into(),
        ]);
    }
    table
}
