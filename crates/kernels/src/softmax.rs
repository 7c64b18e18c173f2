//! Softmax outside attention.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use crate::Matrix;
use crate::lanes::{LANES, exp, load_clipped, store_clipped};

/// The numerators of a softmax, `exp((logit − max_logit) · scale)`. One below e⁻⁸⁷ is zero.
pub fn compute_softmax_numerators(logits: &[f32], max_logit: f32, scale: f32) -> Vec<f32> {
    let mut numerators = vec![0.0; logits.len()];
    dispatch!(Level::new(), simd => {
        for (logits, out) in logits.chunks(LANES).zip(numerators.chunks_mut(LANES)) {
            store_clipped(exp(simd, (load_clipped(simd, logits) - max_logit) * scale), out);
        }
    });
    numerators
}

/// Replaces each column of each group of `class_count` rows with its softmax. `logits.columns` is a multiple of [`LANES`].
pub fn apply_softmax_to_columns(logits: &mut Matrix, class_count: usize) {
    let columns = logits.columns;
    dispatch!(Level::new(), simd => {
        for group in logits.values.chunks_exact_mut(class_count * columns) {
            for first_column in (0..columns).step_by(LANES) {
                let ranges = (0..class_count).map(|class| class * columns + first_column).map(|start| start..start + LANES);
                let mut max_logit = f32x16::splat(simd, f32::NEG_INFINITY);
                for range in ranges.clone() {
                    max_logit = max_logit.max(f32x16::from_slice(simd, &group[range]));
                }
                let mut total = f32x16::splat(simd, 0.0);
                for range in ranges.clone() {
                    let weight = exp(simd, f32x16::from_slice(simd, &group[range.clone()]) - max_logit);
                    weight.store_slice(&mut group[range]);
                    total += weight;
                }
                for range in ranges {
                    (f32x16::from_slice(simd, &group[range.clone()]) / total).store_slice(&mut group[range]);
                }
            }
        }
    });
}

#[test]
fn each_column_of_each_group_is_normalized_alone() {
    let rows = [1.0f32, 3.0, 8.0, 2.0].map(|weight| [weight.ln() + 100.0; LANES]);
    let mut logits = Matrix::new(LANES, rows.concat());
    apply_softmax_to_columns(&mut logits, 2);
    let percentages: Vec<_> = logits.rows().map(|row| (row[LANES - 1] * 100.0).round()).collect();
    assert_eq!(percentages, [25.0, 75.0, 80.0, 20.0]);
}
