//! The integer product of one whole sequence, which treats the mean of its rows separately.
//!
//! What the rows share gets the same rounding error in each, so attention cannot average that error out. With `m` as
//! the mean row, `x · Wᵀ = (x − m) · Wᵀ + m · Wᵀ`, and the second product is one row, so its weights have twice the bits.

use fearless_simd::Level;

use crate::activations::round_row;
use crate::{Bits, Fusion, Matrix, QuantizedWeights, add, rms_norm};

/// A linear layer whose input is one bidirectional sequence. It is twice the size of [`QuantizedWeights`].
pub struct CenteredWeights {
    rounded: QuantizedWeights,
    rounding_errors: QuantizedWeights,
}

fn compute_mean_row(x: &Matrix) -> Matrix {
    let mut mean = Matrix::zeros(1, x.columns);
    let factor = (x.row_count() as f32).recip();
    for row in x.rows() {
        for (mean, value) in mean.values.iter_mut().zip(row) {
            *mean += factor * value;
        }
    }
    mean
}

impl CenteredWeights {
    /// Quantizes and packs `weights`, of shape `[outputs, inputs]`.
    pub fn pack(weights: &Matrix, bits: Bits) -> Self {
        let [rounded, rounding_errors] = QuantizedWeights::pack_terms(weights, bits);
        Self { rounded, rounding_errors }
    }

    /// As [`QuantizedWeights::multiply_fused`], but the rounding of each row depends on all rows of `x`.
    pub fn multiply_fused(&self, x: &Matrix, fusion: Fusion) -> Matrix {
        let normalized = fusion.norm.map(|norm| rms_norm(x, norm.weight, norm.epsilon));
        let x = normalized.as_ref().unwrap_or(x);
        let mean = compute_mean_row(x);
        let mut bias = self.rounded.multiply_fused(&mean, Fusion { bias: fusion.bias, ..Fusion::default() });
        add(&mut bias, &self.rounding_errors.multiply(&mean));
        // `bias` is the product of the rounded mean, so that is the center, and its rounding adds no error.
        let level = Level::new();
        let center = round_row(level, &mean);
        self.rounded.multiply_at_level(
            level,
            x,
            Fusion { norm: None, bias: Some(bias.row(0)), ..fusion },
            Some(&center),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_matrices::{compute_relative_error, create_matrix};
    use crate::{Activation, FloatWeights, RmsNorm};

    #[test]
    fn the_mean_row_adds_almost_no_error() {
        let mut x = create_matrix(13, 80, 0.7);
        for value in &mut x.values {
            *value *= 0.05;
        }
        add(&mut x, &create_matrix(1, 80, 0.3));
        let weights = create_matrix(37, 80, 1.3);
        let expected = FloatWeights::pack(&weights).multiply(&x);
        for bits in [Bits::Eight, Bits::Four] {
            let plain_error = compute_relative_error(&QuantizedWeights::pack(&weights, bits).multiply(&x), &expected);
            let centered = CenteredWeights::pack(&weights, bits).multiply_fused(&x, Fusion::default());
            let error = compute_relative_error(&centered, &expected);
            assert!(error < plain_error / 5.0, "{bits:?} has an error of {error}, and {plain_error} uncentered");
        }
    }

    #[test]
    fn fused_operations_equal_separate_ones() {
        let x = create_matrix(7, 48, 0.7);
        let weights = create_matrix(64, 48, 1.3);
        let norm_weight = create_matrix(1, 48, 0.2);
        let bias = create_matrix(1, 64, 0.9);
        let residual = create_matrix(7, 32, 0.3);
        let fusion = Fusion {
            norm: Some(RmsNorm { weight: Some(norm_weight.row(0)), epsilon: 0.1 }),
            bias: Some(bias.row(0)),
            glu: Some(Activation::Sigmoid),
            residual: Some(&residual),
        };
        let expected = fusion.apply_separately(&x, |x| FloatWeights::pack(&weights).multiply(x));
        let actual = CenteredWeights::pack(&weights, Bits::Eight).multiply_fused(&x, fusion);
        assert!(compute_relative_error(&actual, &expected) < 0.03);
    }

    #[test]
    fn a_nan_reaches_the_output() {
        let mut x = create_matrix(3, 32, 0.7);
        x.values[3] = f32::NAN;
        let weights = CenteredWeights::pack(&create_matrix(4, 32, 1.3), Bits::Eight);
        assert!(weights.multiply_fused(&x, Fusion::default()).values[0].is_nan());
    }
}
