//! Whether a solver is right as often as its probabilities say.

use std::f64::consts::FRAC_2_PI;

use serde::Serialize;

use super::{Estimate, Mean};

const BIN_COUNT: usize = 10;

#[derive(Clone, Copy, Debug)]
pub struct Forecast {
    /// The probability given to the chosen move.
    pub confidence: f64,
    pub is_correct: bool,
}

impl Forecast {
    fn get_bin_index(&self) -> usize {
        ((self.confidence * BIN_COUNT as f64) as usize).min(BIN_COUNT - 1)
    }

    fn get_gap(&self) -> f64 {
        f64::from(self.is_correct) - self.confidence
    }
}

/// A point of a reliability diagram.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ReliabilityBin {
    pub count: usize,
    /// The mean confidence in the bin.
    pub confidence: f64,
    pub accuracy: Estimate,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Calibration {
    /// The expected calibration error: the mean of |accuracy − confidence| over the bins, weighted by their counts.
    pub error: Estimate,
    /// Those of ten equal-width bins of confidence that hold a forecast.
    pub bins: Vec<ReliabilityBin>,
}

#[derive(Clone, Copy, Default)]
struct BinTotals {
    count: usize,
    confidence_sum: f64,
    accuracy: Mean,
    gap_sum: f64,
    /// The sum over clusters of the square of their gap in this bin.
    gap_squares: f64,
}

impl BinTotals {
    fn add_cluster<'a>(&mut self, forecasts: impl Iterator<Item = &'a Forecast>) {
        let mut count = 0;
        let mut correct_count = 0.0;
        let mut gap = 0.0;
        for forecast in forecasts {
            count += 1;
            correct_count += f64::from(forecast.is_correct);
            gap += forecast.get_gap();
            self.confidence_sum += forecast.confidence;
        }
        self.count += count;
        self.accuracy.add_cluster(count as f64, correct_count);
        self.gap_sum += gap;
        self.gap_squares += gap * gap;
    }
}

impl Calibration {
    /// Takes independent clusters of forecasts. Returns `None` if there is no forecast.
    pub fn measure(clusters: &[impl AsRef<[Forecast]>]) -> Option<Self> {
        let mut totals = [BinTotals::default(); BIN_COUNT];
        for cluster in clusters.iter().map(AsRef::as_ref) {
            for (index, bin) in totals.iter_mut().enumerate() {
                bin.add_cluster(cluster.iter().filter(|forecast| forecast.get_bin_index() == index));
            }
        }
        // With each bin's sign fixed, the error is a mean of signed gaps.
        let get_signed_gap =
            |forecast: &Forecast| forecast.get_gap() * totals[forecast.get_bin_index()].gap_sum.signum();
        let mut mean = Mean::default();
        for cluster in clusters.iter().map(AsRef::as_ref) {
            mean.add_cluster(cluster.len() as f64, cluster.iter().map(get_signed_gap).sum());
        }
        if mean.count == 0 {
            return None;
        }
        // Noise biases |gap| upwards, by at most √(2/π) standard errors in each bin, so the lower bound allows for it.
        let forecast_count: usize = totals.iter().map(|bin| bin.count).sum();
        let max_bias =
            totals.iter().map(|bin| (FRAC_2_PI * bin.gap_squares).sqrt()).sum::<f64>() / forecast_count as f64;
        let error = mean.difference();
        let to_bin = |bin: &BinTotals| ReliabilityBin {
            count: bin.count,
            confidence: bin.confidence_sum / bin.count as f64,
            accuracy: bin.accuracy.estimate_proportion(),
        };
        Some(Self {
            error: Estimate { low: (error.low - max_bias).max(0.0), ..error },
            bins: totals.iter().filter(|bin| bin.count > 0).map(to_bin).collect(),
        })
    }
}

#[test]
fn overconfidence_and_underconfidence_do_not_cancel() {
    let forecasts = [(0.25, true), (0.25, false), (0.95, false), (1.0, true)];
    let calibration =
        Calibration::measure(&forecasts.map(|(confidence, is_correct)| [Forecast { confidence, is_correct }]));
    let Calibration { error, bins } = calibration.unwrap();
    assert!((error.value - (0.25 + 0.475) / 2.0).abs() < 1e-12, "{error:?}");
    assert_eq!(bins.iter().map(|bin| (bin.count, bin.confidence)).collect::<Vec<_>>(), [(2, 0.25), (2, 0.975)]);
}
