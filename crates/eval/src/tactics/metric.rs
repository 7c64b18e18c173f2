//! The figures that a run reports.

use std::fmt;

use serde::{Deserialize, Serialize};
use thiserror::Error;

use super::{Decoding, Outcome, Probabilities, Record, Settings};
use crate::model::compute_log_loss;
use crate::statistics::{Estimate, Mean, exact_pass_at_k, pass_at_k};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Metric {
    Pass(usize),
    /// pass@k when another mate counts as correct, as on Lichess.
    AnyMatePass(usize),
    /// pass@k from the target's probability, with no sampling noise.
    ExactPass(usize),
    LegalSamples,
    Samples(Outcome),
    LegalProbability,
    BestLegalMove,
    /// From the best legal moves where there are probabilities, and otherwise the fraction of samples.
    WholeLine,
    /// pass@k when a sample is correct only if it solves the whole line.
    WholeLinePass(usize),
    /// The fraction of a reasoning model's samples that follow its format.
    FormatHeld,
    /// Whether the target is among the five likeliest legal moves.
    Top5,
    /// The target's rank among the legal moves, from 1.
    TargetRank,
    /// −ln of the target's probability, so that mass on illegal moves costs too.
    LogLoss,
    /// −ln of the target's probability, renormalized over the legal moves.
    LegalLogLoss,
    /// The entropy of the distribution over legal moves.
    Entropy,
    /// The expected calibration error of the best legal move. It is not a mean over puzzles.
    CalibrationError,
    /// The rating that best explains [`Self::WholeLine`] on the rated puzzles. It is not a mean over puzzles.
    PuzzleElo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetricUnit {
    /// From 0 to 1, and displayed in percent.
    Proportion,
    /// Displayed as it is.
    Number { decimals: usize },
}

impl Metric {
    pub const EXACT_KS: [usize; 8] = [1, 2, 4, 8, 16, 64, 256, 1024];

    /// What is shown beside the protocol's figures, where a run has it.
    pub const SECONDARY: [Self; 7] = [
        Self::ExactPass(1),
        Self::ExactPass(1024),
        Self::AnyMatePass(1),
        Self::LegalSamples,
        Self::LegalProbability,
        Self::BestLegalMove,
        Self::WholeLine,
    ];

    /// The metrics that follow from the distribution over legal moves.
    pub const DISTRIBUTION: [Self; 6] =
        [Self::Top5, Self::TargetRank, Self::LogLoss, Self::LegalLogLoss, Self::Entropy, Self::CalibrationError];

    /// The metrics that tables and menus offer. A run has some of them.
    pub fn list_displayed(samples: usize) -> impl Iterator<Item = Self> {
        let whole_line_pass = (samples > 1).then_some(Self::WholeLinePass(samples));
        let for_traces = whole_line_pass.into_iter().chain([Self::FormatHeld]);
        let passes = Settings::list_reported_ks(samples).map(Self::Pass);
        passes.chain(Self::SECONDARY).chain(for_traces).chain([Self::PuzzleElo]).chain(Self::DISTRIBUTION)
    }

    /// Every metric of a run with `samples` samples for each puzzle.
    pub fn all(samples: usize) -> impl Iterator<Item = Self> {
        Settings::list_reported_ks(samples)
            .flat_map(|k| [Self::Pass(k), Self::AnyMatePass(k), Self::ExactPass(k), Self::WholeLinePass(k)])
            .chain(Self::EXACT_KS.into_iter().filter(move |&k| k > samples).map(Self::ExactPass))
            .chain(Outcome::ALL.map(Self::Samples))
            .chain([Self::LegalSamples, Self::LegalProbability, Self::BestLegalMove, Self::WholeLine, Self::FormatHeld])
            .chain(Self::DISTRIBUTION)
            .chain([Self::PuzzleElo])
    }

    /// Its value on one puzzle. Returns `None` if `record` lacks it, or if it is not a mean over puzzles.
    pub fn of(self, record: &Record) -> Option<f64> {
        let samples = record.outcomes.len();
        let exact = record.probabilities.as_ref();
        let count_true = |flags: &Option<Vec<bool>>| Some(flags.as_ref()?.iter().filter(|&&flag| flag).count());
        match self {
            Self::Pass(k) => pass_at_k(samples, record.count(Outcome::Correct), k),
            Self::AnyMatePass(k) => {
                pass_at_k(samples, record.count(Outcome::Correct) + record.count(Outcome::AnotherMate), k)
            }
            Self::ExactPass(k) => {
                let Probabilities { decoding, target_probability, legal_probability, .. } = *exact?;
                Some(exact_pass_at_k(decoding.compute_success_probability(target_probability, legal_probability), k))
            }
            Self::LegalSamples => Some(record.num_legal as f64 / samples as f64),
            Self::Samples(outcome) => Some(record.count(outcome) as f64 / samples as f64),
            Self::LegalProbability => Some(exact?.legal_probability),
            Self::BestLegalMove => Some(f64::from(exact?.best_legal_outcome == Outcome::Correct)),
            Self::WholeLine => exact.map(|exact| f64::from(exact.whole_line)).or(Self::WholeLinePass(1).of(record)),
            Self::WholeLinePass(k) => pass_at_k(samples, count_true(&record.whole_line_samples)?, k),
            Self::FormatHeld => Some(count_true(&record.format_held)? as f64 / samples as f64),
            Self::Top5 => Some(f64::from(record.find_target_rank()? <= 5)),
            Self::TargetRank => Some(record.find_target_rank()? as f64),
            Self::LogLoss => Some(compute_log_loss(exact?.target_probability)),
            Self::LegalLogLoss => {
                let Probabilities { target_probability, legal_probability, .. } = *exact?;
                Some(compute_log_loss(
                    Decoding::Legal.compute_success_probability(target_probability, legal_probability),
                ))
            }
            Self::Entropy => Some(record.move_probabilities.as_ref()?.compute_entropy()),
            Self::CalibrationError | Self::PuzzleElo => None,
        }
    }

    /// Its value on each of `records`. Returns `None` if one of them lacks it.
    pub fn list_values(self, records: &[&Record]) -> Option<Vec<f64>> {
        records.iter().map(|record| self.of(record)).collect()
    }

    pub fn get_unit(self) -> MetricUnit {
        match self {
            Self::PuzzleElo => MetricUnit::Number { decimals: 0 },
            Self::TargetRank => MetricUnit::Number { decimals: 2 },
            Self::LogLoss | Self::LegalLogLoss | Self::Entropy => MetricUnit::Number { decimals: 3 },
            _ => MetricUnit::Proportion,
        }
    }

    /// Whether the lower of two values ranks first.
    pub fn is_lower_better(self) -> bool {
        matches!(
            self,
            Self::TargetRank
                | Self::LogLoss
                | Self::LegalLogLoss
                | Self::Entropy
                | Self::CalibrationError
                | Self::Samples(Outcome::Wrong | Outcome::Illegal | Outcome::NoMove)
        )
    }

    /// The interval for a `mean` of its per-puzzle values.
    pub fn estimate_mean(self, mean: &Mean) -> Estimate {
        match self.get_unit() {
            MetricUnit::Proportion => mean.estimate_proportion(),
            MetricUnit::Number { .. } => mean.estimate_number(if self == Self::TargetRank { 1.0 } else { 0.0 }),
        }
    }

    /// The interval for a `mean` of paired differences of its values. See [`Self::get_resolution`].
    pub fn estimate_difference(self, mean: &Mean, resolution: f64) -> Estimate {
        match self.get_unit() {
            MetricUnit::Proportion => mean.estimate_difference(resolution),
            MetricUnit::Number { .. } => mean.estimate_number(f64::NEG_INFINITY),
        }
    }

    /// The smallest step between two of its per-puzzle values that a single sample or decision causes.
    pub fn get_resolution(self, sample_count: usize) -> f64 {
        match self {
            Self::Pass(k) | Self::AnyMatePass(k) | Self::WholeLinePass(k) => k as f64 / sample_count as f64,
            Self::LegalSamples | Self::Samples(_) | Self::FormatHeld => 1.0 / sample_count as f64,
            Self::BestLegalMove | Self::WholeLine | Self::Top5 | Self::TargetRank => 1.0,
            Self::ExactPass(_)
            | Self::LegalProbability
            | Self::LogLoss
            | Self::LegalLogLoss
            | Self::Entropy
            | Self::CalibrationError
            | Self::PuzzleElo => 0.0,
        }
    }

    /// Its name for people.
    pub fn label(self) -> String {
        match self {
            Self::Pass(k) => format!("pass@{k}"),
            Self::AnyMatePass(k) => format!("pass@{k}, any mate"),
            Self::ExactPass(k) => format!("pass@{k}, noise-free"),
            Self::LegalSamples => "Legal samples".into(),
            Self::Samples(outcome) => format!("Samples: {}", outcome.label()),
            Self::LegalProbability => "Probability on legal moves".into(),
            Self::BestLegalMove => "Best legal move right".into(),
            Self::WholeLine => "Whole line right".into(),
            Self::WholeLinePass(k) => format!("pass@{k}, whole line"),
            Self::FormatHeld => "Format held".into(),
            Self::Top5 => "Top-5 accuracy".into(),
            Self::TargetRank => "Mean rank".into(),
            Self::LogLoss => "Log-loss".into(),
            Self::LegalLogLoss => "Log-loss among legal moves".into(),
            Self::Entropy => "Entropy".into(),
            Self::CalibrationError => "Calibration error".into(),
            Self::PuzzleElo => "Puzzle Elo".into(),
        }
    }
}

/// Its key in `summary.json`.
impl fmt::Display for Metric {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pass(k) => write!(formatter, "pass@{k}"),
            Self::AnyMatePass(k) => write!(formatter, "any_mate_pass@{k}"),
            Self::ExactPass(k) => write!(formatter, "noise_free_pass@{k}"),
            Self::LegalSamples => formatter.write_str("legal_samples"),
            Self::Samples(outcome) => formatter.write_str(match outcome {
                Outcome::Correct => "correct_samples",
                Outcome::AnotherMate => "another_mate_samples",
                Outcome::Wrong => "wrong_samples",
                Outcome::Illegal => "illegal_samples",
                Outcome::NoMove => "no_move_samples",
            }),
            Self::LegalProbability => formatter.write_str("legal_probability"),
            Self::BestLegalMove => formatter.write_str("best_legal_move"),
            Self::WholeLine => formatter.write_str("whole_line"),
            Self::WholeLinePass(k) => write!(formatter, "whole_line_pass@{k}"),
            Self::FormatHeld => formatter.write_str("format_held"),
            Self::Top5 => formatter.write_str("top_5"),
            Self::TargetRank => formatter.write_str("mean_rank"),
            Self::LogLoss => formatter.write_str("log_loss"),
            Self::LegalLogLoss => formatter.write_str("legal_log_loss"),
            Self::Entropy => formatter.write_str("entropy"),
            Self::CalibrationError => formatter.write_str("calibration_error"),
            Self::PuzzleElo => formatter.write_str("puzzle_elo"),
        }
    }
}

impl From<Metric> for String {
    fn from(metric: Metric) -> Self {
        metric.to_string()
    }
}

#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("unknown metric key {0:?}")]
pub struct ParseMetricError(String);

impl TryFrom<String> for Metric {
    type Error = ParseMetricError;

    fn try_from(key: String) -> Result<Self, ParseMetricError> {
        let k = key.rsplit_once('@').and_then(|(_, k)| k.parse().ok()).unwrap_or(1);
        let with_k = [Self::Pass(k), Self::AnyMatePass(k), Self::ExactPass(k), Self::WholeLinePass(k)];
        with_k.into_iter().chain(Self::all(1)).find(|metric| metric.to_string() == key).ok_or(ParseMetricError(key))
    }
}

impl std::str::FromStr for Metric {
    type Err = ParseMetricError;

    fn from_str(key: &str) -> Result<Self, ParseMetricError> {
        key.to_owned().try_into()
    }
}

#[test]
fn every_key_parses_back() {
    for metric in Metric::all(24) {
        assert_eq!(Metric::try_from(metric.to_string()), Ok(metric));
    }
}
