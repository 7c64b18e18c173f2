//! One metric for every cell of a suite, and which of the differences within each set are significant.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use plyglass_eval::statistics::{
    Estimate, FAMILY_ERROR_RATE, Mean, PuzzleElo, adjust_p_values, group_indistinguishable,
};
use plyglass_eval::tactics::{Average, Metric, PuzzleLayout, Record, Summary};
use serde::{Deserialize, Serialize};

use crate::{Run, SuiteSpec};

/// A cell's value with its 95% interval. Puzzle Elo has only one bound when every puzzle is solved, or none.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CellFigure {
    Estimate(Estimate),
    AtLeast(f64),
    AtMost(f64),
}

impl CellFigure {
    /// Returns `None` if there are no `records`, or if they lack `metric`.
    fn measure(metric: Metric, records: &[&Record]) -> Option<Self> {
        if let Some(values) = metric.list_values(records) {
            let weights = PuzzleLayout::from_records(records.iter().copied()).assign_weights(Average::Micro);
            return Some(Self::Estimate(metric.estimate_mean(&weights.compute_mean(&values)?)));
        }
        let figures = records.iter().copied().collect::<Summary>().micro;
        match figures.puzzle_elo.filter(|_| metric == Metric::PuzzleElo) {
            Some(PuzzleElo::AtLeast(bound)) => Some(Self::AtLeast(bound)),
            Some(PuzzleElo::AtMost(bound)) => Some(Self::AtMost(bound)),
            _ => figures.get(metric).map(Self::Estimate),
        }
    }

    pub(crate) fn get_bounds(self) -> RangeInclusive<f64> {
        match self {
            Self::Estimate(estimate) => estimate.low..=estimate.high,
            Self::AtLeast(bound) => bound..=f64::INFINITY,
            Self::AtMost(bound) => f64::NEG_INFINITY..=bound,
        }
    }

    /// Lower for a better figure.
    pub fn get_rank_key(self, metric: Metric) -> f64 {
        let value = match self {
            Self::Estimate(estimate) => estimate.value,
            Self::AtLeast(_) => f64::INFINITY,
            Self::AtMost(_) => f64::NEG_INFINITY,
        };
        if metric.is_lower_better() { value } else { -value }
    }

    /// Keeps three decimals, which is the most that any metric displays.
    fn round(self) -> Self {
        let round = |value: f64| (value * 1000.0).round_ties_even() / 1000.0;
        match self {
            Self::Estimate(estimate) => Self::Estimate(estimate.map(round)),
            Self::AtLeast(bound) => Self::AtLeast(round(bound)),
            Self::AtMost(bound) => Self::AtMost(round(bound)),
        }
    }
}

/// A paired test between two solvers on one set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellComparison {
    pub cell_indices: [usize; 2],
    /// How many puzzles both were given.
    pub puzzle_count: usize,
    /// The metric that `difference` is in. For Puzzle Elo, that is the whole line on the rated puzzles.
    pub tested_metric: Metric,
    /// The first cell's mean less the second's, with an interval that is not corrected.
    pub difference: Estimate,
    pub p_value: f64,
    /// By Holm's method, over every comparison in the table.
    pub adjusted_p_value: f64,
}

impl CellComparison {
    pub fn is_significant(&self) -> bool {
        self.adjusted_p_value < FAMILY_ERROR_RATE
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MetricTable {
    pub metric: Metric,
    /// One for each cell of the suite.
    pub figures: Vec<Option<CellFigure>>,
    /// For each cell, its groups within its set, numbered from the best. Two cells differ significantly if they share
    /// no group. A cell has none if no comparison was made on its set.
    pub groups: Vec<Vec<u16>>,
    pub comparison_count: usize,
}

impl MetricTable {
    /// As a link holds it.
    pub(crate) fn round(mut self) -> Self {
        for figure in self.figures.iter_mut().flatten() {
            *figure = figure.round();
        }
        self
    }

    /// Sets the groups of the cells in one set's `comparisons`.
    fn assign_groups(&mut self, comparisons: &[CellComparison]) {
        let mut cell_indices: Vec<_> = comparisons.iter().flat_map(|comparison| comparison.cell_indices).collect();
        let get_rank_key =
            |index: usize| self.figures[index].map_or(f64::MAX, |figure| figure.get_rank_key(self.metric));
        cell_indices.sort_by(|&a, &b| get_rank_key(a).total_cmp(&get_rank_key(b)).then(a.cmp(&b)));
        cell_indices.dedup();
        let significant = comparisons.iter().filter(|comparison| comparison.is_significant());
        let different_pairs: HashSet<_> = significant.map(|comparison| comparison.cell_indices).collect();
        let groups = group_indistinguishable(&cell_indices, |a, b| different_pairs.contains(&[a.min(b), a.max(b)]));
        for (group_number, members) in (0..).zip(groups) {
            for cell_index in members {
                self.groups[cell_index].push(group_number);
            }
        }
    }
}

/// One cell's values, at the indices that a set's puzzles have among all of its cells.
struct CellValues {
    cell_index: usize,
    sample_count: usize,
    values: HashMap<usize, f64>,
}

/// `clusters` has the indices of the puzzles that share each position. Returns `None` if no puzzle is in both cells.
fn compare_cells(metric: Metric, clusters: &[Vec<usize>], [first, second]: [&CellValues; 2]) -> Option<CellComparison> {
    let mut mean = Mean::default();
    let mut puzzle_count = 0;
    for cluster in clusters {
        let differences = cluster.iter().filter_map(|index| Some(first.values.get(index)? - second.values.get(index)?));
        let (count, sum) = differences.fold((0, 0.0), |(count, sum), difference| (count + 1, sum + difference));
        puzzle_count += count;
        mean.add_cluster(count as f64, sum);
    }
    let resolution = metric.get_resolution(first.sample_count.min(second.sample_count));
    (puzzle_count > 0).then(|| CellComparison {
        cell_indices: [first.cell_index, second.cell_index],
        puzzle_count,
        tested_metric: metric,
        difference: metric.estimate_difference(&mean, resolution),
        p_value: mean.compute_p_value(resolution),
        adjusted_p_value: 1.0,
    })
}

impl Run<SuiteSpec> {
    /// Tests each two solvers on the puzzles of one set that both were given. The p-values are not yet adjusted.
    fn compare_column(&self, metric: Metric, set_index: usize) -> Vec<CellComparison> {
        // On given puzzles, Puzzle Elo is an increasing function of the number of rated ones that are solved.
        let tested_metric = if metric == Metric::PuzzleElo { Metric::WholeLine } else { metric };
        let is_tested = |record: &&Record| metric != Metric::PuzzleElo || record.puzzle.rating.is_some();
        let mut index_by_puzzle = HashMap::new();
        let mut distinct_records = Vec::new();
        let mut cells = Vec::new();
        for (cell_index, spec) in self.spec.iter_column(set_index) {
            let mut values = HashMap::new();
            for record in self.get_records_of(cell_index).filter(is_tested) {
                let key = (&record.puzzle.id, &record.fen, record.target_uci);
                let index = *index_by_puzzle.entry(key).or_insert(distinct_records.len());
                if index == distinct_records.len() {
                    distinct_records.push(record);
                }
                values.extend(tested_metric.of(record).map(|value| (index, value)));
            }
            cells.push(CellValues { cell_index, sample_count: spec.settings.samples, values });
        }
        let clusters =
            PuzzleLayout::from_records(distinct_records).assign_weights(Average::Micro).collect_clusters(Some);
        let mut comparisons = Vec::new();
        for (position, first) in cells.iter().enumerate() {
            for second in &cells[position + 1..] {
                comparisons.extend(compare_cells(tested_metric, &clusters, [first, second]));
            }
        }
        comparisons
    }

    /// The table of `metric`, and the comparisons that its groups follow from.
    pub fn compute_table(&self, metric: Metric) -> (MetricTable, Vec<CellComparison>) {
        let mut columns: Vec<_> = (0..self.spec.sets.len()).map(|index| self.compare_column(metric, index)).collect();
        let p_values: Vec<_> = columns.iter().flatten().map(|comparison| comparison.p_value).collect();
        for (comparison, adjusted) in columns.iter_mut().flatten().zip(adjust_p_values(&p_values)) {
            comparison.adjusted_p_value = adjusted;
        }
        let cell_count = self.spec.cells.len();
        let measure_cell = |index| CellFigure::measure(metric, &self.get_records_of(index).collect::<Vec<_>>());
        let mut table = MetricTable {
            metric,
            figures: (0..cell_count).map(measure_cell).collect(),
            groups: vec![Vec::new(); cell_count],
            comparison_count: p_values.len(),
        };
        for column in &columns {
            table.assign_groups(column);
        }
        (table, columns.concat())
    }
}
