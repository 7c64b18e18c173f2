//! Spot checks, and the differences that rounding on another device can explain.

use plyglass_eval::model::SeededRng;

use crate::Precision;

const SPOT_CHECK_SIZE: usize = 20;
/// Rounding can flip this many results even in a run too small for its rate to predict one.
pub(super) const MIN_ALLOWED_FLIPS: f64 = 2.0;

impl Precision {
    /// The fraction of short answers that may differ between two kinds of device.
    pub(super) fn get_flip_rate(self) -> f64 {
        match self {
            Self::F32 => 0.001,
            Self::Int8 => 0.08,
            Self::Int4 => 0.3,
        }
    }
}

/// Draws 20 of `indices` without replacement.
pub(super) fn sample_spot_check_indices(mut indices: Vec<usize>, seed: u64) -> Vec<usize> {
    let mut rng = SeededRng::new(seed, "spot check", 0);
    (0..indices.len().min(SPOT_CHECK_SIZE)).map(|_| indices.swap_remove(rng.sample_index(indices.len()))).collect()
}

/// Whether rounding explains the differences between claimed and rerun counts, if it flips up to `max_flip_count`.
pub(super) fn are_rounding_gaps(count_gaps: &[f64], max_flip_count: f64) -> bool {
    let net_gap: f64 = count_gaps.iter().sum();
    let flipped_count: f64 = count_gaps.iter().map(|gap| gap.abs()).sum();
    // Rounding flips results in both directions, while a false claim is biased.
    let is_unbiased = net_gap.abs() <= 3.5 * count_gaps.iter().map(|gap| gap * gap).sum::<f64>().sqrt();
    is_unbiased && flipped_count <= MIN_ALLOWED_FLIPS + max_flip_count
}
