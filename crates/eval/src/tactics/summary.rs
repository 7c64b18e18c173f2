//! The means of a run's metrics, by bracket.

use std::collections::BTreeMap;

use plyglass_games::Bracket;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::{Average, GradingSummary, Metric, Outcome, PuzzleLayout, PuzzleWeights, Record};
use crate::statistics::{Calibration, Estimate, Forecast, Mean, PuzzleElo, RatedResult, ReliabilityBin};

/// Every metric over some puzzles.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MetricSet {
    pub puzzles: usize,
    pub estimates: BTreeMap<Metric, Estimate>,
    /// Also in `estimates`, unless every rated puzzle was solved or none was.
    pub puzzle_elo: Option<PuzzleElo>,
}

impl MetricSet {
    pub fn get(&self, metric: Metric) -> Option<Estimate> {
        self.estimates.get(&metric).copied()
    }

    /// Adds the mean of those of a metric's per-puzzle `values` that `weights` covers.
    pub(super) fn add_mean(&mut self, metric: Metric, values: &[f64], weights: &PuzzleWeights) {
        self.estimates.extend(weights.compute_mean(values).map(|mean| (metric, metric.estimate_mean(&mean))));
    }

    /// Fits Puzzle Elo to the rated ones among the `records` that `weights` covers.
    pub(super) fn add_puzzle_elo(&mut self, records: &[&Record], weights: &PuzzleWeights) {
        let clusters = weights.collect_clusters(|index| {
            Some(RatedResult { rating: records[index].puzzle.rating?, score: Metric::WholeLine.of(records[index])? })
        });
        self.puzzle_elo = PuzzleElo::fit_clusters(&clusters);
        self.estimates.extend(self.puzzle_elo.and_then(PuzzleElo::get_estimate).map(|elo| (Metric::PuzzleElo, elo)));
    }
}

impl Serialize for MetricSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("puzzles", &self.puzzles)?;
        let mut intervals = BTreeMap::new();
        for (metric, estimate) in &self.estimates {
            map.serialize_entry(&metric.to_string(), &estimate.value)?;
            intervals.insert(metric.to_string(), [Some(estimate.low), Some(estimate.high)]);
        }
        if let Some(elo) = self.puzzle_elo.filter(|elo| elo.get_estimate().is_none()) {
            map.serialize_entry(&Metric::PuzzleElo.to_string(), &None::<f64>)?;
            intervals.insert(Metric::PuzzleElo.to_string(), elo.get_bounds());
        }
        map.serialize_entry("intervals", &intervals)?;
        map.end()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Summary {
    /// The mean over puzzles.
    pub micro: MetricSet,
    /// The mean of the means of those of B1–B5 that have puzzles.
    #[serde(rename = "macro")]
    pub macro_average: Option<MetricSet>,
    pub b1_to_b4: Option<MetricSet>,
    pub brackets: BTreeMap<Bracket, MetricSet>,
    /// Puzzles that share a position count as one observation in every interval.
    pub distinct_positions: usize,
    /// For a model that reasons: the mean number of tokens that it generated in a sample.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mean_trace_tokens: Option<f64>,
    /// How many puzzles have a rating, and so count in Puzzle Elo.
    pub rated_puzzles: usize,
    /// How many of those ratings are estimates, and were not earned against people.
    pub estimated_ratings: usize,
    /// The best legal move's accuracy by its probability. Empty if the records have no move probabilities.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reliability: Vec<ReliabilityBin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grading: Option<GradingSummary>,
}

/// Returns `None` unless every record has move probabilities.
fn measure_calibration(records: &[&Record], weights: &PuzzleWeights) -> Option<Calibration> {
    let to_forecast = |record: &&Record| {
        let is_correct = record.probabilities.as_ref()?.best_legal_outcome == Outcome::Correct;
        Some(Forecast { confidence: record.move_probabilities.as_ref()?.compute_confidence(), is_correct })
    };
    let forecasts: Vec<_> = records.iter().map(to_forecast).collect::<Option<_>>()?;
    Calibration::measure(&weights.collect_clusters(|index| Some(forecasts[index])))
}

impl PuzzleLayout {
    pub fn from_records<'a>(records: impl IntoIterator<Item = &'a Record>) -> Self {
        Self::new(records.into_iter().map(|record| (record.puzzle.bracket, record.fen.as_str())))
    }
}

impl<'a> FromIterator<&'a Record> for Summary {
    fn from_iter<I: IntoIterator<Item = &'a Record>>(records: I) -> Self {
        let records: Vec<_> = records.into_iter().collect();
        let layout = PuzzleLayout::from_records(records.iter().copied());
        let overall = [Average::Micro, Average::Macro, Average::B1ToB4];
        let mut groups = Vec::new();
        for average in overall.into_iter().chain(layout.list_brackets().map(Average::Bracket)) {
            let weights = layout.assign_weights(average);
            let figures = MetricSet { puzzles: weights.count_puzzles(), ..MetricSet::default() };
            groups.push((average, weights, figures));
        }
        for metric in records.first().into_iter().flat_map(|record| Metric::all(record.outcomes.len())) {
            let Some(values) = metric.list_values(&records) else { continue };
            for (_, weights, figures) in &mut groups {
                figures.add_mean(metric, &values, weights);
            }
        }
        let (_, micro_weights, micro) = &mut groups[0];
        micro.add_puzzle_elo(&records, micro_weights);
        let calibration = measure_calibration(&records, micro_weights);
        micro.estimates.extend(calibration.as_ref().map(|calibration| (Metric::CalibrationError, calibration.error)));
        let rated = records.iter().filter(|record| record.puzzle.rating.is_some());
        let mut trace_tokens = Mean::default();
        for &count in records.iter().filter_map(|record| record.trace_tokens.as_ref()).flatten() {
            trace_tokens.add(count as f64);
        }
        let mut summary = Self {
            distinct_positions: layout.count_distinct_positions(),
            mean_trace_tokens: (trace_tokens.count > 0).then(|| trace_tokens.value()),
            rated_puzzles: rated.clone().count(),
            estimated_ratings: rated.filter(|record| record.puzzle.rating_is_estimate).count(),
            reliability: calibration.map(|calibration| calibration.bins).unwrap_or_default(),
            grading: GradingSummary::new(&records),
            ..Self::default()
        };
        for (average, _, figures) in groups.into_iter().filter(|(.., figures)| figures.puzzles > 0) {
            match average {
                Average::Micro => summary.micro = figures,
                Average::Macro => summary.macro_average = Some(figures),
                Average::B1ToB4 => summary.b1_to_b4 = Some(figures),
                Average::Bracket(bracket) => _ = summary.brackets.insert(bracket, figures),
            }
        }
        summary
    }
}

impl Summary {
    /// A metric's key parses with [`str::parse`]. Puzzle Elo and the calibration error have only a micro average.
    pub fn get_estimate(&self, average: Average, metric: Metric) -> Option<Estimate> {
        let figures = match average {
            Average::Micro => &self.micro,
            Average::Macro => self.macro_average.as_ref()?,
            Average::B1ToB4 => self.b1_to_b4.as_ref()?,
            Average::Bracket(bracket) => self.brackets.get(&bracket)?,
        };
        figures.get(metric)
    }

    /// The groups that have puzzles, in the order of a table.
    pub fn list_groups(&self) -> Vec<(Average, &MetricSet)> {
        let mut groups = vec![(Average::Micro, &self.micro)];
        groups.extend(self.macro_average.as_ref().map(|figures| (Average::Macro, figures)));
        groups.extend(self.b1_to_b4.as_ref().map(|figures| (Average::B1ToB4, figures)));
        groups.extend(self.brackets.iter().map(|(&bracket, figures)| (Average::Bracket(bracket), figures)));
        groups
    }
}

#[test]
fn macro_weighs_brackets_equally_and_leaves_out_the_rest() {
    use plyglass_games::PuzzleText;
    let record = |(bracket, answer): (Option<Bracket>, &str)| {
        let puzzle = PuzzleText { solution: "e2e4".into(), bracket, ..Default::default() }.try_into().unwrap();
        Record::judge(0, &puzzle, Vec::new(), vec![(answer.parse().ok(), answer.into())])
    };
    let [b0, b1, b5] = [Bracket::B0, Bracket::B1, Bracket::B5].map(Some);
    let records = [(b1, "e2e4"), (b1, "e2e4"), (b1, "e2e4"), (b5, "d2d4"), (b0, "e2e4"), (None, "e2e4")].map(record);
    let summary = records.iter().collect::<Summary>();
    let pass = |figures: &MetricSet| figures.get(Metric::Pass(1)).unwrap();
    let macro_average = pass(&summary.macro_average.unwrap());
    assert_eq!(
        (pass(&summary.micro).value, macro_average.value, summary.b1_to_b4.unwrap().puzzles),
        (5.0 / 6.0, 0.5, 3)
    );
    assert!(macro_average.high - macro_average.low > 0.3, "four puzzles prove little: {macro_average:?}");
}
