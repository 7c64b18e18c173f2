//! Intervals for a mean over clusters that each have many partly correlated observations, such as a game's plies.

use super::{Estimate, Mean, Z_95};

/// With fewer effective clusters than this, their variance cannot be estimated, and each counts as one observation.
const MIN_CLUSTER_COUNT: f64 = 2.0;

/// The 97.5th percentile of Student's distribution, by the Cornish-Fisher expansion to fourth order.
fn compute_student_quantile(degrees_of_freedom: f64) -> f64 {
    let terms = [2.372_271, 2.822_499, 2.555_850, 1.589_534];
    Z_95 + terms.into_iter().rev().fold(0.0, |sum, term| (sum + term) / degrees_of_freedom)
}

/// A running mean over the observations of independent clusters. Its variance is the cluster-robust one.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClusteredMean {
    clusters: Mean,
    observations: Mean,
}

impl ClusteredMean {
    /// A cluster without `values` is ignored.
    pub fn add_cluster(&mut self, values: impl Iterator<Item = f64>) {
        let mut cluster = Mean::default();
        for value in values {
            cluster.add(value);
            self.observations.add(value);
        }
        self.clusters.add_cluster(cluster.weight, cluster.sum);
    }

    pub fn count_clusters(&self) -> usize {
        self.clusters.count
    }

    pub fn count_observations(&self) -> usize {
        self.observations.count
    }

    /// The variance of the mean, scaled so that its normal interval is Student's. `None` with too few clusters.
    ///
    /// It is at least the variance of independent observations, with 1 added to their sum of squares.
    fn compute_variance(&self) -> Option<f64> {
        let cluster_count = Some(self.clusters.get_effective_count()).filter(|&count| count >= MIN_CLUSTER_COUNT)?;
        let clustered = self.clusters.get_sum_of_squares() / (cluster_count * (cluster_count - 1.0));
        let count = self.observations.weight;
        let independent = (self.observations.get_sum_of_squares() + 1.0) / (count * count);
        let scale = compute_student_quantile(cluster_count - 1.0) / Z_95;
        Some(clustered.max(independent) * scale * scale)
    }

    /// For values from 0 to 1: Wilson's interval at Korn and Graubard's effective sample size. `None` without values.
    pub fn estimate_proportion(&self) -> Option<Estimate> {
        let Some(variance) = self.compute_variance() else {
            return (self.clusters.count > 0).then(|| self.clusters.estimate_proportion());
        };
        let value = self.clusters.value();
        Some(Estimate::wilson(value, (value * (1.0 - value) + 1.0 / self.observations.weight) / variance))
    }

    /// Student's interval for values that are never negative, such as losses. `None` without values.
    pub fn estimate_number(&self) -> Option<Estimate> {
        let Some(variance) = self.compute_variance() else {
            return (self.clusters.count > 0).then(|| self.clusters.estimate_number(0.0));
        };
        let value = self.clusters.value();
        let half_width = Z_95 * variance.sqrt();
        Some(Estimate { value, low: (value - half_width).max(0.0), high: value + half_width })
    }
}

#[test]
fn student_quantiles_are_near_scipys() {
    for (degrees_of_freedom, expected) in [(2.0, 4.302_653), (5.0, 2.570_582), (30.0, 2.042_272)] {
        assert!((compute_student_quantile(degrees_of_freedom) / expected - 1.0).abs() < 0.01, "{degrees_of_freedom}");
    }
}
