//! p-values of paired differences, their correction for multiple tests, and letters that display the result.

use super::Mean;

/// The probability that a table has any false mark.
pub const FAMILY_ERROR_RATE: f64 = 0.05;

const MAX_FRACTION_TERMS: u32 = 10_000;

/// The regularized incomplete beta function Iₓ(a, b), by Lentz's evaluation of its continued fraction.
fn compute_incomplete_beta(x: f64, a: f64, b: f64) -> f64 {
    if x > (a + 1.0) / (a + b + 2.0) {
        return 1.0 - compute_incomplete_beta(1.0 - x, b, a);
    }
    let mut fraction = 1.0;
    let mut numerator_ratio = 1.0;
    let mut denominator_ratio = 0.0;
    for index in 1..=MAX_FRACTION_TERMS {
        let m = f64::from(index / 2);
        let term = match index % 2 {
            0 => m * (b - m) * x / ((a + 2.0 * m - 1.0) * (a + 2.0 * m)),
            _ => -(a + m) * (a + b + m) * x / ((a + 2.0 * m) * (a + 2.0 * m + 1.0)),
        };
        numerator_ratio = 1.0 + term / numerator_ratio;
        denominator_ratio = 1.0 / (1.0 + term * denominator_ratio);
        let factor = numerator_ratio * denominator_ratio;
        fraction *= factor;
        if (factor - 1.0).abs() < 1e-14 {
            break;
        }
    }
    let log_beta = libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(a + b);
    libm::exp(a * libm::log(x) + b * libm::log1p(-x) - log_beta) / (a * fraction)
}

/// P(|T| ≥ |`statistic`|) under Student's distribution.
fn compute_two_sided_tail(statistic: f64, degrees_of_freedom: f64) -> f64 {
    let x = degrees_of_freedom / (degrees_of_freedom + statistic * statistic);
    compute_incomplete_beta(x, degrees_of_freedom / 2.0, 0.5)
}

impl Mean {
    /// The two-sided p-value of a paired t-test, with the standard error of [`Self::estimate_difference`].
    pub fn compute_p_value(&self, resolution: f64) -> f64 {
        let degrees_of_freedom = self.get_effective_count() - 1.0;
        if self.count < 2 || self.sum == 0.0 {
            return 1.0;
        }
        let statistic = self.value() / self.compute_standard_error(resolution, degrees_of_freedom);
        compute_two_sided_tail(statistic, degrees_of_freedom)
    }
}

/// Holm's step-down adjustment. A test is significant if its adjusted p-value is under [`FAMILY_ERROR_RATE`].
pub fn adjust_p_values(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let mut adjusted = vec![0.0; p_values.len()];
    let mut running_max = 0.0_f64;
    for (rank, index) in order.into_iter().enumerate() {
        running_max = running_max.max(p_values[index] * (p_values.len() - rank) as f64);
        adjusted[index] = running_max.min(1.0);
    }
    adjusted
}

/// A compact letter display: groups of `items`, such that two share a group exactly if they do not differ.
///
/// Groups are ordered by their first member, and each is extended greedily in the order of `items`.
pub fn group_indistinguishable(items: &[usize], is_different: impl Fn(usize, usize) -> bool) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (position, &first) in items.iter().enumerate() {
        for &second in &items[position..] {
            let is_covered = |group: &Vec<usize>| group.contains(&first) && group.contains(&second);
            if is_different(first, second) || groups.iter().any(is_covered) {
                continue;
            }
            let mut group = vec![first, second];
            group.dedup();
            for &item in items {
                if group.iter().all(|&member| member != item && !is_different(member, item)) {
                    group.push(item);
                }
            }
            groups.push(group);
        }
    }
    groups.sort_by_key(|group| items.iter().position(|item| group.contains(item)));
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tails_equal_the_closed_forms_and_the_normal_limit() {
        for statistic in [0.01, 0.5, 2.0, 40.0_f64] {
            let cauchy = 1.0 - statistic.atan() / std::f64::consts::FRAC_PI_2;
            let two_degrees = 1.0 - statistic / (2.0 + statistic * statistic).sqrt();
            assert!((compute_two_sided_tail(statistic, 1.0) - cauchy).abs() < 1e-12);
            assert!((compute_two_sided_tail(statistic, 2.0) - two_degrees).abs() < 1e-12);
        }
        assert!((compute_two_sided_tail(crate::statistics::Z_95, 1e6) - 0.05).abs() < 1e-6);
    }

    #[test]
    fn four_discordant_pairs_are_not_significant() {
        let differences: Mean = (0..1000).map(|index| f64::from(index < 4)).collect();
        assert!(differences.compute_p_value(1.0) > 0.1);
        assert_eq!([0.0; 10].into_iter().collect::<Mean>().compute_p_value(0.0), 1.0);
    }

    #[test]
    fn adjusted_p_values_keep_their_order() {
        assert_eq!(adjust_p_values(&[0.25, 0.0625, 0.75, 0.078_125]), [0.5, 0.25, 0.75, 0.25]);
    }

    #[test]
    fn items_share_a_group_exactly_if_they_do_not_differ() {
        let groups = group_indistinguishable(&[0, 1, 2, 9], |a, b| a.abs_diff(b) > 1);
        assert_eq!(groups, [vec![0, 1], vec![1, 2], vec![9]]);
    }
}
