//! Inputs and comparisons for the tests of the quantized products.

use crate::Matrix;

pub fn create_matrix(rows: usize, columns: usize, frequency: f32) -> Matrix {
    Matrix::new(columns, (0..rows * columns).map(|i| ((i * i % 1009) as f32 * frequency).sin()).collect())
}

pub fn compute_relative_error(actual: &Matrix, expected: &Matrix) -> f32 {
    let error: f32 = actual.values.iter().zip(&expected.values).map(|(a, b)| (a - b).powi(2)).sum();
    (error / expected.values.iter().map(|x| x * x).sum::<f32>()).sqrt()
}
