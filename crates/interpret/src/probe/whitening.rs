//! The affine map that gives features a mean of 0 and the identity as their covariance.

use plyglass_kernels::{FloatWeights, Matrix};

/// The fraction of its own variance that is added to each feature's. It bounds the gain on directions that never vary.
const SHRINKAGE: f64 = 0.1;
const MIN_VARIANCE: f64 = 1e-12;

/// `[width + 1, width + 1]`, which maps a row of `features` and a constant 1 to the whitened row and a constant 1.
pub fn fit_whitening(features: &Matrix) -> Matrix {
    let width = features.columns;
    let count = features.row_count() as f32;
    let mut centred = features.transpose();
    let means: Vec<f32> = centred.rows().map(|values| values.iter().sum::<f32>() / count).collect();
    for (values, mean) in centred.rows_mut().zip(&means) {
        values.iter_mut().for_each(|value| *value = (*value - mean) / count.sqrt());
    }
    let covariance = FloatWeights::pack(&centred).multiply(&centred);

    let mut transform = Matrix::zeros(width + 1, width + 1);
    for (row, inverse_row) in transform.rows_mut().zip(invert_cholesky_factor(&covariance)) {
        for (index, weight) in inverse_row.into_iter().enumerate() {
            row[index] = weight as f32;
            row[width] -= weight as f32 * means[index];
        }
    }
    *transform.values.last_mut().expect("there is a row for the constant") = 1.0;
    transform
}

/// The rows of the lower-triangular L⁻¹, where L · Lᵀ is `covariance` with its diagonal enlarged by [`SHRINKAGE`].
fn invert_cholesky_factor(covariance: &Matrix) -> Vec<Vec<f64>> {
    let mut inverse: Vec<Vec<f64>> = Vec::new();
    for (index, covariances) in covariance.rows().enumerate() {
        let mut residual_variance = f64::from(covariances[index]) * (1.0 + SHRINKAGE) + MIN_VARIANCE;
        let mut row = vec![0.0; index + 1];
        row[index] = 1.0;
        for earlier in &inverse {
            let factor: f64 = earlier.iter().zip(covariances).map(|(a, b)| a * f64::from(*b)).sum();
            residual_variance -= factor * factor;
            row.iter_mut().zip(earlier).for_each(|(value, earlier)| *value -= factor * earlier);
        }
        let deviation = residual_variance.max(MIN_VARIANCE).sqrt();
        inverse.push(row.into_iter().map(|value| value / deviation).collect());
    }
    inverse
}
