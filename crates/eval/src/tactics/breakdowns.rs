//! A run's main figures by theme, by solution length and by input file.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Metric, MetricSet, PuzzleLayout, Record};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Breakdowns {
    /// A puzzle counts under each of its themes.
    pub themes: BTreeMap<String, MetricSet>,
    /// Keyed by the number of the solver's moves in the solution.
    pub solution_lengths: BTreeMap<usize, MetricSet>,
    /// Empty unless the puzzles came from several files.
    pub files: BTreeMap<String, MetricSet>,
}

/// The metrics that every record has, each with its per-puzzle values.
struct MetricColumns<'a> {
    records: &'a [&'a Record],
    layout: PuzzleLayout,
    columns: Vec<(Metric, Vec<f64>)>,
}

impl MetricColumns<'_> {
    /// Groups the records under each key that `list_keys` gives for them.
    fn summarize_by<Key: Ord, Keys: IntoIterator<Item = Key>>(
        &self,
        list_keys: impl Fn(&Record) -> Keys,
    ) -> BTreeMap<Key, MetricSet> {
        let mut groups = BTreeMap::<Key, Vec<usize>>::new();
        for (index, record) in self.records.iter().enumerate() {
            for key in list_keys(record) {
                let indices = groups.entry(key).or_default();
                if indices.last() != Some(&index) {
                    indices.push(index);
                }
            }
        }
        groups.into_iter().map(|(key, indices)| (key, self.summarize_group(indices))).collect()
    }

    fn summarize_group(&self, indices: Vec<usize>) -> MetricSet {
        let weights = self.layout.select_puzzles(indices);
        let mut figures = MetricSet { puzzles: weights.count_puzzles(), ..MetricSet::default() };
        for (metric, values) in &self.columns {
            figures.add_mean(*metric, values, &weights);
        }
        figures.add_puzzle_elo(self.records, &weights);
        figures
    }
}

impl Breakdowns {
    /// The means that a group has, where the records have them. It also has Puzzle Elo.
    pub fn list_metrics(sample_count: usize) -> impl Iterator<Item = Metric> {
        let passes = [1, sample_count].into_iter().take(sample_count).map(Metric::Pass);
        passes.chain([Metric::BestLegalMove, Metric::Top5, Metric::WholeLine, Metric::LogLoss])
    }

    /// `find_file` gives the name of the file that a record's puzzle came from.
    pub fn new(records: &[&Record], find_file: impl Fn(&Record) -> Option<String>) -> Self {
        let metrics = Self::list_metrics(records.first().map_or(0, |record| record.outcomes.len()));
        let columns = MetricColumns {
            records,
            layout: PuzzleLayout::from_records(records.iter().copied()),
            columns: metrics.filter_map(|metric| Some((metric, metric.list_values(records)?))).collect(),
        };
        Self {
            themes: columns.summarize_by(|record| record.puzzle.themes.clone()),
            solution_lengths: columns
                .summarize_by(|record| [record.puzzle.solution.split_whitespace().count().div_ceil(2)]),
            files: columns.summarize_by(find_file),
        }
    }
}

#[test]
fn a_puzzle_counts_once_under_each_of_its_themes() {
    use plyglass_games::PuzzleText;
    let create_record = |(solution, themes, answer): (&str, &[&str], &str)| {
        let themes = themes.iter().map(|&theme| theme.into()).collect();
        let puzzle = PuzzleText { solution: solution.into(), themes, ..Default::default() }.try_into().unwrap();
        Record::judge(0, &puzzle, Vec::new(), vec![(answer.parse().ok(), answer.into())])
    };
    let records =
        [("e2e4", &["fork", "pin", "fork"][..], "e2e4"), ("e2e4 e7e5 g1f3", &["fork"], "d2d4")].map(create_record);
    let breakdowns = Breakdowns::new(&records.each_ref(), |_| None);
    let describe = |figures: &MetricSet| (figures.puzzles, figures.get(Metric::Pass(1)).unwrap().value);
    assert_eq!(breakdowns.themes.values().map(describe).collect::<Vec<_>>(), [(2, 0.5), (1, 1.0)]);
    assert_eq!([1, 2].map(|length| describe(&breakdowns.solution_lengths[&length])), [(1, 1.0), (1, 0.0)]);
    assert!(breakdowns.files.is_empty());
}
