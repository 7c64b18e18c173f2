//! pass@k, and 95% intervals for means of clustered observations.
//!
//! ```
//! use plyglass_eval::statistics::Mean;
//!
//! let wins: Mean = (0..20).map(|game| f64::from(game < 3)).collect();
//! assert_eq!(wins.estimate_proportion().to_string(), "15.0 [5.2, 36.0]");
//! ```

mod calibration;
mod clustered;
mod puzzle_elo;
mod significance;

pub use calibration::{Calibration, Forecast, ReliabilityBin};
pub use clustered::ClusteredMean;
pub use puzzle_elo::{PuzzleElo, RatedResult};
use serde::{Deserialize, Serialize};
pub use significance::{FAMILY_ERROR_RATE, adjust_p_values, group_indistinguishable};

/// The 97.5th percentile of the standard normal distribution.
pub const Z_95: f64 = 1.959_963_984_540_054;

/// 1 − C(n−c, k) / C(n, k): the probability that k of n samples include one of the c correct ones. Undefined for k > n.
pub fn pass_at_k(n: usize, c: usize, k: usize) -> Option<f64> {
    (k <= n).then(|| 1.0 - (0..k).map(|i| (n - c).saturating_sub(i) as f64 / (n - i) as f64).product::<f64>())
}

/// 1 − (1 − p)^k.
pub fn exact_pass_at_k(probability: f64, k: usize) -> f64 {
    -libm::expm1(k as f64 * libm::log1p(-probability.min(1.0)))
}

/// Rounds to the tenth of a percent that is displayed. Links store this integer, so nothing is rounded twice.
pub fn to_permille(proportion: f64) -> i32 {
    (proportion * 1000.0).round_ties_even() as i32
}

/// Formats a proportion in percent, to one decimal and without the sign `%`.
pub fn format_percent_value(proportion: f64) -> String {
    format!("{:.1}", f64::from(to_permille(proportion)) / 10.0)
}

pub fn percent(proportion: f64) -> String {
    format_percent_value(proportion) + "%"
}

/// A figure with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// Wilson's score interval for a proportion estimated from `count` independent zeros and ones.
    pub fn wilson(value: f64, count: f64) -> Self {
        let z_squared_over_n = Z_95 * Z_95 / count;
        let variance = (value * (1.0 - value)).max(0.0);
        let centre = (value + z_squared_over_n / 2.0) / (1.0 + z_squared_over_n);
        let half_width =
            (z_squared_over_n * variance + z_squared_over_n * z_squared_over_n / 4.0).sqrt() / (1.0 + z_squared_over_n);
        Self {
            value,
            low: (centre - half_width).clamp(0.0, value.max(0.0)),
            high: (centre + half_width).min(1.0).max(value),
        }
    }

    /// The value and the two bounds, in that order.
    pub fn to_array(self) -> [f64; 3] {
        [self.value, self.low, self.high]
    }

    pub fn map(self, transform: impl Fn(f64) -> f64) -> Self {
        let [value, low, high] = self.to_array().map(transform);
        Self { value, low, high }
    }
}

/// In percent: `12.5 [10.0, 15.4]`.
impl std::fmt::Display for Estimate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(
            formatter,
            "{} [{}, {}]",
            format_percent_value(self.value),
            format_percent_value(self.low),
            format_percent_value(self.high)
        )
    }
}

/// A running weighted mean of independent clusters. The observations inside one cluster may be fully correlated.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mean {
    /// The number of clusters.
    pub count: usize,
    /// Σw, where w is a cluster's weight.
    weight: f64,
    /// Σs, where s is the weighted sum of a cluster's observations.
    sum: f64,
    /// Σw², Σws and Σs².
    products: [f64; 3],
    /// The largest |s / w|.
    max_magnitude: f64,
}

impl Mean {
    /// Adds one independent observation.
    pub fn add(&mut self, value: f64) {
        self.add_cluster(1.0, value);
    }

    /// Adds a cluster whose observations' weights total `weight`. A cluster of weight 0 is ignored.
    pub fn add_cluster(&mut self, weight: f64, weighted_sum: f64) {
        if weight == 0.0 {
            return;
        }
        self.count += 1;
        self.weight += weight;
        self.sum += weighted_sum;
        self.products[0] += weight * weight;
        self.products[1] += weight * weighted_sum;
        self.products[2] += weighted_sum * weighted_sum;
        self.max_magnitude = self.max_magnitude.max((weighted_sum / weight).abs());
    }

    pub fn value(&self) -> f64 {
        self.sum / self.weight
    }

    /// Kish's effective number of clusters, which is `count` when their weights are equal.
    fn get_effective_count(&self) -> f64 {
        self.weight * self.weight / self.products[0]
    }

    /// The sum of squared residuals, scaled as if there were [`Self::get_effective_count`] clusters of weight 1.
    fn get_sum_of_squares(&self) -> f64 {
        let [weight_squares, cross_products, sum_squares] = self.products;
        let mean = self.value();
        let residuals = (sum_squares - 2.0 * mean * cross_products + mean * mean * weight_squares).max(0.0);
        residuals * self.get_effective_count() / weight_squares
    }

    /// The interval for a mean of values from 0 to 1: Wilson's, at the count that the observed dispersion gives.
    ///
    /// The dispersion is the variance as a fraction of its maximum, p(1 − p). Adding 1 to both sums of squares shrinks
    /// it towards 1, since a small sample of a skewed population usually misses its rare large values. Zeros and ones
    /// have a dispersion of exactly 1, and so get Wilson's own interval.
    pub fn estimate_proportion(&self) -> Estimate {
        Estimate::wilson(self.value(), self.compute_binomial_count())
    }

    /// The number of independent zeros and ones whose mean would be as precise. See [`Self::estimate_proportion`].
    pub(crate) fn compute_binomial_count(&self) -> f64 {
        let value = self.value();
        let count = self.get_effective_count();
        let dispersion = (self.get_sum_of_squares() + 1.0) / (count * value * (1.0 - value) + 1.0);
        count / dispersion.min(1.0)
    }

    /// The interval for a mean of differences between outcomes that are 0 or 1.
    pub fn difference(&self) -> Estimate {
        self.estimate_difference(1.0)
    }

    /// Student's interval for a mean of paired differences, each a multiple of `resolution` from −1 to 1.
    ///
    /// Two pseudo-observations of ±d join the sum of squares, where d is the largest difference seen and at least
    /// `resolution`. They keep the coverage when few pairs differ, and scale with the differences themselves.
    pub fn estimate_difference(&self, resolution: f64) -> Estimate {
        let estimate = self.compute_student_interval(resolution, 1e-3);
        Estimate { low: estimate.low.max(-1.0), high: estimate.high.min(1.0), ..estimate }
    }

    /// Student's interval for a mean that is not a proportion, such as a loss. No value is under `min`.
    ///
    /// It has the pseudo-observations of [`Self::estimate_difference`], as such values have long tails.
    pub fn estimate_number(&self, min: f64) -> Estimate {
        let estimate = self.compute_student_interval(0.0, 1.0);
        Estimate { low: estimate.low.max(min), ..estimate }
    }

    fn compute_standard_error(&self, min_scale: f64, degrees_of_freedom: f64) -> f64 {
        let scale = self.max_magnitude.max(min_scale);
        ((self.get_sum_of_squares() + 2.0 * scale * scale) / (self.get_effective_count() * degrees_of_freedom)).sqrt()
    }

    fn compute_student_interval(&self, min_scale: f64, min_degrees_of_freedom: f64) -> Estimate {
        let value = self.value();
        let degrees_of_freedom = (self.get_effective_count() - 1.0).max(min_degrees_of_freedom);
        // The Cornish-Fisher expansion of Student's quantile, to first order.
        let quantile = Z_95 + (Z_95 * Z_95 * Z_95 + Z_95) / (4.0 * degrees_of_freedom);
        let half_width = quantile * self.compute_standard_error(min_scale, degrees_of_freedom);
        Estimate { value, low: value - half_width, high: value + half_width }
    }
}

impl FromIterator<f64> for Mean {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut mean = Self::default();
        for value in values {
            mean.add(value);
        }
        mean
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pass_at_k_has_the_published_values() {
        for (k, expected) in [(1, 0.1875), (4, 0.607_143), (8, 0.9), (16, 1.0)] {
            assert!((pass_at_k(16, 3, k).unwrap() - expected).abs() < 1e-6, "k = {k}");
        }
        assert_eq!((pass_at_k(4, 0, 8), pass_at_k(4, 0, 4)), (None, Some(0.0)));
        assert_eq!([2, 0].map(|c| pass_at_k(2, c, 2).unwrap()).into_iter().collect::<Mean>().value(), 0.5);
    }

    #[test]
    fn exact_pass_at_k_keeps_tiny_probabilities() {
        assert!((exact_pass_at_k(0.5, 2) - 0.75).abs() < 1e-15);
        assert!((exact_pass_at_k(1e-20, 10) / 1e-19 - 1.0).abs() < 1e-9);
        assert_eq!(exact_pass_at_k(1.0, 4), 1.0);
    }

    #[test]
    fn zeros_and_ones_get_wilsons_interval() {
        for (wins, low, high) in [(3, 0.052_369, 0.360_419), (0, 0.0, 0.161_125), (20, 0.838_875, 1.0)] {
            let estimate = (0..20).map(|game| f64::from(game < wins)).collect::<Mean>().estimate_proportion();
            assert!((estimate.low - low).abs() < 1e-5 && (estimate.high - high).abs() < 1e-5, "{estimate:?}");
        }
    }

    #[test]
    fn percentages_are_rounded_once() {
        assert_eq!([0.714_479, 0.714_51, 0.3125, -1e-9].map(format_percent_value), ["71.4", "71.5", "31.2", "0.0"]);
    }

    #[test]
    fn small_paired_differences_get_nearly_the_plain_interval() {
        let differences = (0..300).map(|index| match index % 20 {
            0 => 0.0625,
            1 => -0.0625,
            _ => 0.0,
        });
        let plain_half_width = Z_95 * (30.0 * 0.0625 * 0.0625 / (300.0 * 299.0_f64)).sqrt();
        let estimate = differences.collect::<Mean>().estimate_difference(0.0625);
        assert!((1.0..1.05).contains(&(estimate.high / plain_half_width)), "{estimate:?}");
    }
}
