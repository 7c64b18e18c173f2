//! What a link claims about two tactics runs: each run's own claim, and their paired figures.

use plyglass_eval::tactics::Average;
use serde::{Deserialize, Serialize};

use super::{Agreement, FigureKey, LinkError, ResultLink, TacticsClaim, Verdict};
use crate::{Comparison, PairedDifference, PairedFigures, Run, TacticsSpec};

/// A link has six decimals, so that rounding them again for display rarely changes a digit.
const SCALE: f64 = 1e6;
/// Two rounding errors of [`SCALE`].
const TOLERANCE: f64 = 2.0 / SCALE;
/// A run's own figures are rounded to a tenth of a percent.
const FIGURE_TOLERANCE: f64 = 0.0005 + TOLERANCE;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ComparisonClaim {
    pub runs: [TacticsClaim; 2],
    pub figures: PairedFigures,
}

impl PairedFigures {
    /// Every value and bound, in a fixed order.
    fn iter_numbers_mut(&mut self) -> impl Iterator<Item = &mut f64> {
        let mut numbers = Vec::new();
        let mut estimates = Vec::new();
        for PairedDifference { means, difference, .. } in &mut self.differences {
            numbers.extend(means);
            estimates.push(difference);
        }
        estimates.extend(self.agreement.iter_mut().chain(self.kl_divergences.iter_mut().flatten()));
        let parts =
            estimates.into_iter().flat_map(|estimate| [&mut estimate.value, &mut estimate.low, &mut estimate.high]);
        numbers.into_iter().chain(parts)
    }

    /// Without the figures that `claimed` lacks, as a later release may add some.
    fn restrict_to(mut self, claimed: &Self) -> Self {
        self.differences.retain(|row| claimed.differences.iter().any(|other| other.metric == row.metric));
        self.agreement = claimed.agreement.and(self.agreement);
        self.kl_divergences = claimed.kl_divergences.and(self.kl_divergences);
        self
    }

    fn has_same_shape(&self, other: &Self) -> bool {
        let get_shape = |figures: &Self| {
            let metrics: Vec<_> = figures.differences.iter().map(|row| row.metric).collect();
            (figures.pair_count, metrics, figures.agreement.is_some(), figures.kl_divergences.is_some())
        };
        get_shape(self) == get_shape(other)
    }
}

impl Comparison<'_> {
    pub fn to_link(&self) -> Result<ResultLink, LinkError> {
        let [first, second] = self.runs.map(TacticsClaim::for_part);
        let mut figures = self.compute_figures();
        figures.iter_numbers_mut().for_each(|number| *number = (*number * SCALE).round() / SCALE);
        Ok(ResultLink::Comparison(ComparisonClaim { runs: [first?, second?], figures }.into()))
    }
}

impl ComparisonClaim {
    /// Whether `row` contradicts itself, or a run whose every puzzle is paired.
    fn is_contradictory(&self, row: &PairedDifference) -> bool {
        let PairedDifference { metric, means, difference } = *row;
        let contradicts_run = |(claim, mean): (&TacticsClaim, f64)| {
            let figure = claim.find_figure(FigureKey(Average::Micro, metric));
            claim.spec.puzzle_count == self.figures.pair_count
                && figure.is_some_and(|figure| (figure.estimate().value - mean).abs() > FIGURE_TOLERANCE)
        };
        (means[1] - means[0] - difference.value).abs() > TOLERANCE
            || ![difference.low, difference.value, difference.high].is_sorted()
            || self.runs.iter().zip(means).any(contradicts_run)
    }

    pub fn is_edited(&self) -> bool {
        let PairedFigures { pair_count, flipped_count, ref differences, .. } = self.figures;
        self.runs.iter().any(|claim| claim.is_edited() || claim.spec.puzzle_count < pair_count)
            || flipped_count > pair_count
            || differences.iter().any(|row| self.is_contradictory(row))
    }

    /// Checks the paired figures against the `reruns` that gave `verdicts`.
    ///
    /// Returns [`Agreement::SpotCheckPassed`] if some puzzles were not rerun, which leaves those figures unchecked.
    pub fn verify_figures(&self, reruns: [&Run<TacticsSpec>; 2], verdicts: [&Verdict; 2]) -> Agreement {
        if reruns.iter().any(|rerun| !rerun.remaining().is_empty()) {
            return Agreement::SpotCheckPassed;
        }
        let mut claimed = self.figures.clone();
        let mut actual = Comparison::new(reruns[0], reruns[1]).compute_figures().restrict_to(&claimed);
        if !claimed.has_same_shape(&actual) {
            return Agreement::Differs;
        }
        let is_equal = |(claimed, actual): (&mut f64, &mut f64)| (*claimed - *actual).abs() <= TOLERANCE;
        if claimed.flipped_count == actual.flipped_count
            && claimed.iter_numbers_mut().zip(actual.iter_numbers_mut()).all(is_equal)
        {
            return Agreement::Identical;
        }
        // Both measure one difference, so the rounding of another device leaves their intervals overlapping.
        let overlaps = |(claimed, actual): (&PairedDifference, &PairedDifference)| {
            claimed.difference.low <= actual.difference.high + TOLERANCE
                && actual.difference.low <= claimed.difference.high + TOLERANCE
        };
        match verdicts.iter().any(|verdict| verdict.may_be_rounded())
            && claimed.differences.iter().zip(&actual.differences).all(overlaps)
        {
            true => Agreement::WithinRounding,
            false => Agreement::Differs,
        }
    }
}
