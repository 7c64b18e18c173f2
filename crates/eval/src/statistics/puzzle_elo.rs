//! The rating that best explains which rated puzzles were solved.

use std::collections::BTreeMap;

use super::{Estimate, Z_95};

/// Roots are searched this far beyond the puzzles' ratings, where the odds are 10^15 to 1.
const SEARCH_MARGIN: f64 = 6000.0;
/// Higher ratings are clamped, so that 10^(rating / 400) stays finite.
const MAX_RATING: u32 = 100_000;
const PSEUDO_CLUSTER_COUNT: f64 = 8.0;
const RATING_TOLERANCE: f64 = 1e-4;

/// The maximum-likelihood R in P(solved) = 1 / (1 + 10^((puzzle rating − R) / 400)), with its 95% interval.
///
/// ```
/// use plyglass_eval::statistics::PuzzleElo;
///
/// let elo = PuzzleElo::fit([(1200, true), (1800, false)]).unwrap();
/// assert_eq!(elo.get_estimate().unwrap().value.round(), 1500.0);
/// assert!(matches!(PuzzleElo::fit([(1500, true)]), Some(PuzzleElo::AtLeast(_))));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PuzzleElo {
    Estimated(Estimate),
    /// Every puzzle was solved. The likelihood has no maximum, and the interval has only this lower bound.
    AtLeast(f64),
    /// No puzzle was solved. The likelihood has no maximum, and the interval has only this upper bound.
    AtMost(f64),
}

/// One puzzle's result. `score` is from 0 to 1: the fraction of attempts that solved it.
#[derive(Clone, Copy, Debug)]
pub struct RatedResult {
    pub rating: u32,
    pub score: f64,
}

/// The puzzles that have one rating.
#[derive(Default)]
struct RatingGroup {
    strength: f64,
    puzzle_count: f64,
    /// The sum of their clusters' sizes, which scales the variance as if each cluster were fully correlated.
    variance_weight: f64,
}

fn to_strength(rating: f64) -> f64 {
    libm::exp10(rating / 400.0)
}

/// The expected total score at `rating`, and its variance.
fn compute_moments(groups: &[RatingGroup], rating: f64) -> (f64, f64) {
    let strength = to_strength(rating);
    let mut mean = 0.0;
    let mut variance = 0.0;
    for group in groups {
        let probability = strength / (strength + group.strength);
        mean += group.puzzle_count * probability;
        variance += group.variance_weight * probability * (1.0 - probability);
    }
    (mean, variance)
}

/// Bisects for the rating at which `is_too_low` becomes false.
fn find_root(mut low: f64, mut high: f64, is_too_low: impl Fn(f64) -> bool) -> f64 {
    while high - low > RATING_TOLERANCE {
        let middle = low.midpoint(high);
        if is_too_low(middle) {
            low = middle;
        } else {
            high = middle;
        }
    }
    low.midpoint(high)
}

impl PuzzleElo {
    /// Takes each puzzle's rating and whether it was solved. Returns `None` if there is no puzzle.
    pub fn fit(results: impl IntoIterator<Item = (u32, bool)>) -> Option<Self> {
        let to_cluster = |(rating, is_solved): (u32, bool)| [RatedResult { rating, score: is_solved.into() }];
        Self::fit_clusters(&results.into_iter().map(to_cluster).collect::<Vec<_>>())
    }

    /// As [`fit`](Self::fit), for independent clusters of results.
    ///
    /// The interval is the score interval, which is Wilson's when all ratings are equal. A solver's results seldom
    /// follow the logistic curve, so the variance is scaled by the observed dispersion where that exceeds 1.
    pub fn fit_clusters(clusters: &[impl AsRef<[RatedResult]>]) -> Option<Self> {
        let mut groups_by_rating = BTreeMap::<u32, RatingGroup>::new();
        let mut total_score = 0.0;
        let mut puzzle_count = 0.0;
        for cluster in clusters.iter().map(AsRef::as_ref) {
            for result in cluster {
                let rating = result.rating.min(MAX_RATING);
                let create_group = || RatingGroup { strength: to_strength(rating.into()), ..RatingGroup::default() };
                let group = groups_by_rating.entry(rating).or_insert_with(create_group);
                group.puzzle_count += 1.0;
                group.variance_weight += cluster.len() as f64;
                total_score += result.score;
                puzzle_count += 1.0;
            }
        }
        let min = f64::from(*groups_by_rating.first_key_value()?.0) - SEARCH_MARGIN;
        let max = f64::from(*groups_by_rating.last_key_value()?.0) + SEARCH_MARGIN;
        let groups: Vec<_> = groups_by_rating.into_values().collect();
        let solve_for_z_score = |low, high, z_score: f64| {
            find_root(low, high, |rating| {
                let (mean, variance) = compute_moments(&groups, rating);
                total_score - mean > z_score * variance.sqrt()
            })
        };
        if total_score == 0.0 {
            return Some(Self::AtMost(solve_for_z_score(min, max, -Z_95)));
        }
        if total_score == puzzle_count {
            return Some(Self::AtLeast(solve_for_z_score(min, max, Z_95)));
        }
        let value = solve_for_z_score(min, max, 0.0);
        let strength = to_strength(value);
        let get_residual = |result: &RatedResult| {
            result.score - strength / (strength + to_strength(result.rating.min(MAX_RATING).into()))
        };
        let residuals = clusters.iter().map(|cluster| cluster.as_ref().iter().map(get_residual).sum::<f64>());
        let sum_of_squares: f64 = residuals.map(|residual| residual * residual).sum();
        let variance = compute_moments(&groups, value).1;
        // A small sample often misses the upsets that a flat curve causes. A result that ignored the rating would add
        // twice the variance of the fitted probabilities to the sum of squares, so that of a few such clusters is added.
        let mean_score = total_score / puzzle_count;
        let mean_variance = variance / groups.iter().map(|group| group.variance_weight).sum::<f64>();
        let fitted_variance = mean_score * (1.0 - mean_score) - mean_variance;
        let cluster_size = puzzle_count / clusters.len() as f64;
        let prior_squares = PSEUDO_CLUSTER_COUNT * cluster_size * cluster_size * 2.0 * fitted_variance;
        let dispersion = (sum_of_squares + prior_squares) / variance;
        let z_score = Z_95 * dispersion.max(1.0).sqrt();
        let low = solve_for_z_score(min, value, z_score);
        let high = solve_for_z_score(value, max, -z_score);
        Some(Self::Estimated(Estimate { value, low, high }))
    }

    /// Returns `None` if the interval has only one bound.
    pub fn get_estimate(self) -> Option<Estimate> {
        if let Self::Estimated(estimate) = self { Some(estimate) } else { None }
    }

    /// The interval's lower and upper bounds, where they are finite.
    pub fn get_bounds(self) -> [Option<f64>; 2] {
        match self {
            Self::Estimated(estimate) => [Some(estimate.low), Some(estimate.high)],
            Self::AtLeast(low) => [Some(low), None],
            Self::AtMost(high) => [None, Some(high)],
        }
    }
}

/// `1520 [1480, 1561]`, `≥ 1266` or `≤ 1734`.
impl std::fmt::Display for PuzzleElo {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Estimated(Estimate { value, low, high }) => write!(formatter, "{value:.0} [{low:.0}, {high:.0}]"),
            Self::AtLeast(low) => write!(formatter, "≥ {low:.0}"),
            Self::AtMost(high) => write!(formatter, "≤ {high:.0}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_ratings_give_wilsons_interval_on_the_elo_scale() {
        // Wilson's intervals for 3, 0 and 20 of 20, through 1500 + 400 log10(p / (1 − p)).
        for (solved_count, expected) in [(3, "1199 [997, 1400]"), (0, "≤ 1213"), (20, "≥ 1787")] {
            let elo = PuzzleElo::fit((0..20).map(|index| (1500, index < solved_count))).unwrap();
            assert_eq!(elo.to_string(), expected);
        }
    }

    #[test]
    fn repeating_every_puzzle_leaves_the_interval_unchanged() {
        let results = [(900, 1.0), (1400, 0.0), (1500, 1.0), (2000, 0.0)];
        let clusters = results.map(|(rating, score)| [RatedResult { rating, score }; 5]);
        let single = PuzzleElo::fit(results.map(|(rating, score)| (rating, score == 1.0)));
        assert_eq!(PuzzleElo::fit_clusters(&clusters).unwrap().to_string(), single.unwrap().to_string());
    }

    #[test]
    fn extreme_inputs_give_finite_bounds() {
        assert_eq!(PuzzleElo::fit([]), None);
        let estimate = PuzzleElo::fit([(0, false), (u32::MAX, true)]).unwrap().get_estimate().unwrap();
        assert!(estimate.to_array().iter().all(|part| part.is_finite()), "{estimate:?}");
    }
}
