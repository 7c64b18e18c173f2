//! What a link claims about a run on whole games, and whether a rerun confirms it.

use std::collections::BTreeMap;

use plyglass_eval::whole_games::{GameFigures, GameSummary, PlyBand, RatingBand, SkipReason, WholeGameRecord};
use serde::{Deserialize, Serialize};

use super::rounding::{are_rounding_gaps, sample_spot_check_indices};
use super::{
    Agreement, Attribute, InvalidClaim, LinkError, Origin, ResultLink, RoundedEstimate, Unit, Unverified, Verdict,
    check_spec,
};
use crate::{Compute, Run, Shard, SolverSpec, WholeGameSpec, sha256};

/// A link gives the number of matched moves for at most this many games.
const MAX_COUNTS: usize = 100;
/// One unit of the thousandths that figures are rounded to, and room for floating-point error.
const ROUNDING_STEP: f64 = 0.001 + 1e-9;

/// In a link: the numbers of games and of positions, and the estimates of [`GameFigures::list_estimates`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct RoundedFigures(usize, usize, [Option<RoundedEstimate>; 3]);

impl RoundedFigures {
    fn round(figures: GameFigures) -> Self {
        let estimates = figures.list_estimates().map(|estimate| estimate.map(RoundedEstimate::round));
        Self(figures.games, figures.positions, estimates)
    }

    fn to_figures(self) -> GameFigures {
        let Self(games, positions, estimates) = self;
        let [move_match, loss, legal_probability] = estimates.map(|estimate| estimate.map(|rounded| rounded.0));
        GameFigures { games, positions, move_match, loss, legal_probability }
    }

    fn is_valid(self) -> bool {
        let [move_match, loss, legal_probability] = self.2;
        move_match.into_iter().chain(legal_probability).all(RoundedEstimate::is_valid)
            && loss.is_none_or(|RoundedEstimate(loss)| [0.0, loss.low, loss.value, loss.high].is_sorted())
    }

    /// The largest difference of a value or a bound, relative to the value where that is over 1.
    ///
    /// It is infinite unless both have the same positions and the same kinds of figure.
    fn compute_gap(self, actual: Self) -> f64 {
        let compute_estimate_gap = |pair| match pair {
            (Some(RoundedEstimate(claimed)), Some(RoundedEstimate(actual))) => {
                let gaps = claimed.to_array().into_iter().zip(actual.to_array()).map(|(a, b)| (a - b).abs());
                gaps.fold(0.0, f64::max) / actual.value.max(1.0)
            }
            (None, None) => 0.0,
            _ => f64::INFINITY,
        };
        let count_gap = if (self.0, self.1) == (actual.0, actual.1) { 0.0 } else { f64::INFINITY };
        self.2.into_iter().zip(actual.2).map(compute_estimate_gap).fold(count_gap, f64::max)
    }
}

/// A [`GameSummary`] in a link.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct RoundedSummary {
    overall: RoundedFigures,
    by_rating: Vec<(RatingBand, RoundedFigures)>,
    by_ply: Vec<(PlyBand, RoundedFigures)>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    partial_games: BTreeMap<SkipReason, usize>,
    skipped_positions: usize,
}

fn convert_bands<Band: Copy, T: Copy, U>(bands: &[(Band, T)], convert: fn(T) -> U) -> Vec<(Band, U)> {
    bands.iter().map(|&(band, figures)| (band, convert(figures))).collect()
}

impl RoundedSummary {
    fn round(summary: GameSummary) -> Self {
        Self {
            overall: RoundedFigures::round(summary.overall),
            by_rating: convert_bands(&summary.by_rating, RoundedFigures::round),
            by_ply: convert_bands(&summary.by_ply, RoundedFigures::round),
            partial_games: summary.partial_games,
            skipped_positions: summary.skipped_positions,
        }
    }

    fn iter_figures(&self) -> impl Iterator<Item = RoundedFigures> {
        let by_band = self.by_rating.iter().map(|band| band.1).chain(self.by_ply.iter().map(|band| band.1));
        [self.overall].into_iter().chain(by_band)
    }

    /// Whether both have the same bands and skipped plies, which no rounding changes.
    fn has_same_layout(&self, other: &Self) -> bool {
        convert_bands(&self.by_rating, drop) == convert_bands(&other.by_rating, drop)
            && convert_bands(&self.by_ply, drop) == convert_bands(&other.by_ply, drop)
            && self.partial_games == other.partial_games
            && self.skipped_positions == other.skipped_positions
    }

    /// Whether `bands` partition the positions, and the overall figures are their weighted means.
    fn is_mean_of<Band>(&self, bands: &[(Band, RoundedFigures)]) -> bool {
        let RoundedFigures(_, position_count, estimates) = self.overall;
        let is_mean = |(figure_index, estimate): (usize, Option<RoundedEstimate>)| {
            let weigh = |(_, RoundedFigures(_, count, estimates)): &(Band, RoundedFigures)| {
                Some(estimates[figure_index]?.0.value * *count as f64 / position_count as f64)
            };
            let mean: Option<f64> = bands.iter().map(weigh).sum();
            estimate.is_none_or(|estimate| mean.is_some_and(|mean| (mean - estimate.0.value).abs() <= ROUNDING_STEP))
        };
        bands.iter().try_fold(0, |sum: usize, (_, figures)| sum.checked_add(figures.1)) == Some(position_count)
            && estimates.into_iter().enumerate().all(is_mean)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WholeGameClaim {
    pub spec: WholeGameSpec,
    summary: RoundedSummary,
    /// A hash of every predicted move.
    digest: String,
    /// Whether some records came from another device than the spec's, which no rerun can match exactly.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mixed_devices: bool,
    /// The number of matched moves in each game of [`Self::iter_counted_indices`].
    counts: Vec<usize>,
    #[serde(skip)]
    pub(super) origin: Origin,
}

fn compute_digest(run: &Run<WholeGameSpec>) -> String {
    let hash_record = |record: &WholeGameRecord| {
        let moves: Vec<_> = record.scores.plies.iter().map(|score| score.predicted_uci).collect();
        sha256(serde_json::to_string(&moves).expect("a list has no keys"))
    };
    sha256(run.records().map(hash_record).collect::<String>())[..32].into()
}

impl Run<WholeGameSpec> {
    pub fn to_link(&self) -> Result<ResultLink, LinkError> {
        Ok(ResultLink::WholeGames(WholeGameClaim::new(self)?.into()))
    }
}

impl WholeGameClaim {
    pub fn new(run: &Run<WholeGameSpec>) -> Result<Self, LinkError> {
        if run.spec.shard != Shard::WHOLE {
            return Err(LinkError::Shard(run.spec.shard));
        }
        if !run.remaining().is_empty() {
            return Err(LinkError::Unfinished);
        }
        let mut spec = run.spec.clone();
        // A rerun is given the precision, so it does not measure the drift that chose it.
        if let Some(compute) = run.spec.get_compute() {
            spec.replace_compute(Compute { int8_drift: None, ..compute.clone() });
        }
        let counted = Self::iter_counted_indices(&spec).filter_map(|index| run.record(index));
        Ok(Self {
            summary: RoundedSummary::round(run.summary()),
            digest: compute_digest(run),
            mixed_devices: run.has_mixed_devices(),
            counts: counted.map(|record| record.scores.count_matches()).collect(),
            origin: Origin::default(),
            spec,
        })
    }

    /// The indices of the evenly spaced games that a link gives counts for.
    fn iter_counted_indices(spec: &WholeGameSpec) -> impl ExactSizeIterator<Item = usize> + use<> {
        (0..spec.game_count).step_by(spec.game_count.div_ceil(MAX_COUNTS))
    }

    /// The claimed figures, rounded to thousandths.
    pub fn get_summary(&self) -> GameSummary {
        GameSummary {
            overall: self.summary.overall.to_figures(),
            by_rating: convert_bands(&self.summary.by_rating, RoundedFigures::to_figures),
            by_ply: convert_bands(&self.summary.by_ply, RoundedFigures::to_figures),
            partial_games: self.summary.partial_games.clone(),
            skipped_positions: self.summary.skipped_positions,
        }
    }

    pub(super) fn check(&self) -> Result<(), LinkError> {
        check_spec(&self.spec, &self.spec.header)?;
        let expected = Self::iter_counted_indices(&self.spec).len();
        if self.spec.shard != Shard::WHOLE {
            return Err(InvalidClaim::Shard(self.spec.shard).into());
        }
        if self.counts.len() != expected {
            return Err(InvalidClaim::ResultCount { unit: "counts", expected, actual: self.counts.len() }.into());
        }
        Ok(())
    }

    /// Whether the link contradicts itself.
    pub fn is_edited(&self) -> bool {
        let summary = &self.summary;
        let is_consistent = summary.iter_figures().all(RoundedFigures::is_valid)
            && summary.is_mean_of(&summary.by_rating)
            && summary.is_mean_of(&summary.by_ply);
        self.origin.is_edited || !is_consistent
    }

    /// Draws the indices of 20 games that the link gives counts for.
    pub fn sample_spot_check(&self, seed: u64) -> Vec<usize> {
        sample_spot_check_indices(Self::iter_counted_indices(&self.spec).collect(), seed)
    }

    /// The verdict if the link contradicts itself, or names other inputs than `planned` does.
    pub fn reject_before_rerun(&self, planned: &WholeGameSpec) -> Option<Verdict> {
        let agreement = if self.is_edited() {
            Agreement::Edited
        } else if self.spec.hash_solver() != planned.hash_solver() {
            Agreement::OtherModel
        } else if !self.spec.has_same_games(planned) {
            Agreement::OtherPuzzles
        } else {
            return None;
        };
        Some(Verdict::without_rerun(agreement, Unit::WholeGames, self.spec.game_count))
    }

    /// Verifies the claim by a rerun of all of its games, or of some of those that it gives counts for.
    pub fn verify(&self, rerun: &Run<WholeGameSpec>) -> Verdict {
        if let Some(verdict) = self.reject_before_rerun(&rerun.spec) {
            return verdict;
        }
        let mut verdict = Verdict::without_rerun(Agreement::Differs, Unit::WholeGames, self.spec.game_count);
        verdict.rerun_count = rerun.records().len();
        let flip_rate = self.get_flip_rate(rerun);
        let are_counts_near = self.compare_counts(rerun, flip_rate, &mut verdict);
        let (are_figures_equal, are_figures_near) = self.compare_figures(rerun, flip_rate, &mut verdict);
        if !are_figures_equal {
            // A tolerance cannot tell rounding from a small edit, so only equal figures count as verified.
            verdict.unverified.push(Unverified::GameFigures);
        }
        let is_whole = verdict.rerun_count == verdict.total_count;
        if verdict.changed_count == 0 && !is_whole {
            verdict.agreement = Agreement::SpotCheckPassed;
        } else if verdict.changed_count == 0 && are_figures_equal && compute_digest(rerun) == self.digest {
            verdict.agreement = Agreement::Identical;
        } else if are_counts_near && (are_figures_near || !is_whole) {
            verdict.agreement = Agreement::WithinRounding;
        }
        self.compare_attributes(rerun, &mut verdict);
        verdict
    }

    /// Returns whether rounding explains the differences between the claimed and the rerun's counts.
    fn compare_counts(&self, rerun: &Run<WholeGameSpec>, flip_rate: Option<f64>, verdict: &mut Verdict) -> bool {
        let mut position_count = 0;
        let mut gaps = Vec::new();
        for (index, &count) in Self::iter_counted_indices(&self.spec).zip(&self.counts) {
            if let Some(record) = rerun.record(index) {
                position_count += record.scores.plies.len();
                gaps.push(count as f64 - record.scores.count_matches() as f64);
            }
        }
        verdict.changed_count = gaps.iter().filter(|&&gap| gap != 0.0).count();
        flip_rate.is_some_and(|rate| are_rounding_gaps(&gaps, rate * position_count as f64))
    }

    /// Returns whether the rerun has every claimed figure exactly, and whether it has each within rounding.
    fn compare_figures(
        &self,
        rerun: &Run<WholeGameSpec>,
        flip_rate: Option<f64>,
        verdict: &mut Verdict,
    ) -> (bool, bool) {
        if verdict.rerun_count < verdict.total_count {
            return (false, false);
        }
        let actual = RoundedSummary::round(rerun.summary());
        verdict.max_figure_gap = Some(self.summary.overall.compute_gap(actual.overall)).filter(|gap| gap.is_finite());
        let are_near = |flip_rate: f64| {
            self.summary.iter_figures().zip(actual.iter_figures()).all(|(claimed, actual)| {
                // Flipping a fraction r of n positions moves a mean by about √(r / n), and rounding also has a bias.
                let position_count = actual.1.max(1) as f64;
                let spread = 3.0 * (flip_rate / position_count).sqrt() + 2.0 / position_count;
                claimed.compute_gap(actual) <= spread + flip_rate / 10.0 + ROUNDING_STEP
            })
        };
        (self.summary == actual, self.summary.has_same_layout(&actual) && flip_rate.is_some_and(are_near))
    }

    fn has_same_device_as(&self, rerun: &Run<WholeGameSpec>) -> bool {
        let computes = self.spec.get_compute().zip(rerun.spec.get_compute());
        computes.is_some_and(|(claimed, actual)| claimed.is_same_kind(actual))
            && !self.mixed_devices
            && !rerun.has_mixed_devices()
    }

    /// The fraction of moves that may differ between the claim and the rerun, or `None` if they must be identical.
    fn get_flip_rate(&self, rerun: &Run<WholeGameSpec>) -> Option<f64> {
        let is_same_computation = self.has_same_device_as(rerun) && self.spec.header == rerun.spec.header;
        Some(self.spec.get_compute().filter(|_| !is_same_computation)?.precision.get_flip_rate())
    }

    fn compare_attributes(&self, rerun: &Run<WholeGameSpec>, verdict: &mut Verdict) {
        if let Some(((claimed_model, claimed), (actual_model, actual))) =
            self.spec.solver.model().zip(rerun.spec.solver.model())
        {
            verdict.compare_names(claimed_model, actual_model);
            if !self.has_same_device_as(rerun) || claimed.device != actual.device || claimed.int8_drift.is_some() {
                verdict.mark_unconfirmed(Attribute::Device);
            }
        } else if matches!(self.spec.solver, SolverSpec::Server { .. }) {
            verdict.mark_unconfirmed(Attribute::EngineName);
        }
        if self.spec.detected_notation != rerun.spec.detected_notation {
            verdict.mark_unconfirmed(Attribute::Notation);
        }
        verdict.compare_names(&self.spec.games, &rerun.spec.games);
        verdict.compare_releases(&self.spec.header, &rerun.spec.header);
    }
}
