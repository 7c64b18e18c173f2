//! Operations that treat each row on its own.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use crate::Matrix;
use crate::lanes::{LANES, approximate_exp2, exp, load_clipped, maximum, minimum, store_clipped};

/// Adds `other` to `sum`, repeating it if it has fewer rows.
pub fn add(sum: &mut Matrix, other: &Matrix) {
    dispatch!(Level::new(), _simd => {
        for rows in sum.values.chunks_mut(other.values.len()) {
            rows.iter_mut().zip(&other.values).for_each(|(sum, value)| *sum += value);
        }
    });
}

/// The parameters of an RMSNorm.
#[derive(Clone, Copy)]
pub struct RmsNorm<'a> {
    /// `[width]`.
    pub weight: Option<&'a [f32]>,
    pub epsilon: f32,
}

/// RMSNorm of each row: x / √(mean(x²) + ε) · weight, where `x` is `[rows, width]` and `weight` is `[width]`.
pub fn rms_norm(x: &Matrix, weight: Option<&[f32]>, epsilon: f32) -> Matrix {
    let mut out = x.clone();
    rms_norm_in_place(&mut out.values, x.columns, weight, epsilon);
    out
}

/// RMSNorm of each run of `width` values.
pub fn rms_norm_in_place(values: &mut [f32], width: usize, weight: Option<&[f32]>, epsilon: f32) {
    dispatch!(Level::new(), simd => {
        for row in values.chunks_exact_mut(width) {
            normalize_row(simd, row, RmsNorm { weight, epsilon });
        }
    });
}

#[inline(always)]
pub fn normalize_row<S: Simd>(simd: S, row: &mut [f32], norm: RmsNorm) {
    let scale = compute_inverse_rms(simd, row, norm.epsilon);
    for (index, values) in row.chunks_mut(LANES).enumerate() {
        let mut vector = load_clipped(simd, values) * scale;
        if let Some(weight) = norm.weight {
            vector *= load_clipped(simd, &weight[index * LANES..]);
        }
        store_clipped(vector, values);
    }
}

/// 1 / √(mean(x²) + ε).
#[inline(always)]
pub fn compute_inverse_rms<S: Simd>(simd: S, row: &[f32], epsilon: f32) -> f32 {
    (compute_sum_of_squares(simd, row) / row.len() as f32 + epsilon).sqrt().recip()
}

#[inline(always)]
pub fn compute_sum_of_squares<S: Simd>(simd: S, row: &[f32]) -> f32 {
    let (vectors, rest) = row.as_chunks::<LANES>();
    let mut sums = f32x16::splat(simd, 0.0);
    for vector in vectors {
        let x = f32x16::load_array_ref(simd, vector);
        sums = x.mul_add(x, sums);
    }
    sums.reduce_sum() + rest.iter().map(|x| x * x).sum::<f32>()
}

/// Subtracts from each row its mean. The width must be a multiple of 16.
pub fn subtract_mean(x: &Matrix) -> Matrix {
    let mut out = x.clone();
    dispatch!(Level::new(), simd => {
        for row in out.rows_mut() {
            let vectors = row.as_chunks::<LANES>().0.iter().map(|vector| f32x16::load_array_ref(simd, vector));
            let mean = vectors.fold(f32x16::splat(simd, 0.0), |sums, vector| sums + vector).reduce_sum() / row.len() as f32;
            row.iter_mut().for_each(|value| *value -= mean);
        }
    });
    out
}

/// A gate function, with values from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// SiLU is x times this gate.
    Sigmoid,
    /// The standard normal CDF, to within 1e-7. GELU is x times this gate.
    GaussianCdf,
    /// The tanh approximation of the standard normal CDF, which GPT-2 and Gemma use.
    GaussianCdfTanh,
}

#[inline(always)]
fn compute_gate<S: Simd>(simd: S, x: f32x16<S>, activation: Activation) -> f32x16<S> {
    let one = f32x16::splat(simd, 1.0);
    let logit = match activation {
        Activation::Sigmoid => x,
        Activation::GaussianCdfTanh => x * (x * x).mul_add(0.071_354_82, 1.595_769),
        // Abramowitz and Stegun, 26.2.17.
        Activation::GaussianCdf => {
            let t = one / x.abs().mul_add(0.231_641_9, 1.0);
            let mut series = f32x16::splat(simd, 0.530_702_7);
            for coefficient in [-0.726_576, 0.710_706_9, -0.142_248_37, 0.127_414_8, 0.0] {
                series = series.mul_add(t, coefficient);
            }
            let tail = series * exp(simd, x * x * -0.5);
            return x.simd_lt(0.0).select(tail, one - tail);
        }
    };
    one / compute_sigmoid_denominator(simd, logit)
}

#[inline(always)]
fn compute_sigmoid_denominator<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    exp(simd, minimum(-x, f32x16::splat(simd, 88.0))) + 1.0
}

/// `activation(x) · factor`, elementwise. Both are `[rows, width]`.
pub fn activate(x: &Matrix, activation: Activation, factor: &Matrix) -> Matrix {
    let mut out = factor.clone();
    dispatch!(Level::new(), simd => {
        for (x, out) in x.values.as_chunks::<LANES>().0.iter().zip(out.values.as_chunks_mut::<LANES>().0) {
            (compute_gate(simd, f32x16::load_array_ref(simd, x), activation) * f32x16::load_array_ref(simd, out)).store_array(out);
        }
    });
    out
}

/// The gated linear unit `gate · activation(gate) · up`, from `[rows, 2 · width]`, gate first, to `[rows, width]`.
pub fn glu(gate_up: &Matrix, activation: Activation) -> Matrix {
    let mut out = Matrix::zeros(gate_up.row_count(), gate_up.columns / 2);
    dispatch!(Level::new(), simd => {
        for (row, out) in gate_up.rows().zip(out.rows_mut()) {
            let (gates, ups) = row.as_chunks::<LANES>().0.split_at(out.len() / LANES);
            for ((gate, up), out) in gates.iter().zip(ups).zip(out.as_chunks_mut().0) {
                let gate = f32x16::load_array_ref(simd, gate);
                compute_glu(simd, gate, f32x16::load_array_ref(simd, up), activation).store_array(out);
            }
        }
    });
    out
}

#[inline(always)]
fn compute_glu<S: Simd>(simd: S, gate: f32x16<S>, up: f32x16<S>, activation: Activation) -> f32x16<S> {
    match activation {
        // One division replaces the sigmoid's reciprocal and a multiplication.
        Activation::Sigmoid => gate * up / compute_sigmoid_denominator(simd, gate),
        _ => gate * up * compute_gate(simd, gate, activation),
    }
}

/// One vector of [`glu`], with a relative error below 1e-4.
#[inline(always)]
pub fn approximate_glu<S: Simd>(simd: S, gate: f32x16<S>, up: f32x16<S>, activation: Activation) -> f32x16<S> {
    if activation != Activation::Sigmoid {
        return compute_glu(simd, gate, up, activation);
    }
    let limit = f32x16::splat(simd, 100.0);
    let exponent = maximum(minimum(gate * -std::f32::consts::LOG2_E, limit), -limit);
    gate * up / (approximate_exp2(simd, exponent) + 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_values_normalize_without_overflow() {
        let out = rms_norm(&Matrix::new(2, vec![300.0, 300.0]), None, 1e-6);
        assert!(out.values.iter().all(|x| (x - 1.0).abs() < 1e-6), "{out:?}");
    }

    #[test]
    fn gelu_has_its_known_values_and_no_overflow() {
        let x = Matrix::new(16, [-12.0, -1.0, 1.0, 12.0].repeat(4));
        for (activation, at_one) in [(Activation::GaussianCdf, 0.841_344_7), (Activation::GaussianCdfTanh, 0.841_192)] {
            let actual = activate(&x, activation, &x).values;
            let expected = [0.0, at_one - 1.0, at_one, 12.0];
            assert!(
                actual.iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() < 1e-6),
                "{actual:?}"
            );
        }
    }

    #[test]
    fn swiglu_is_right_over_the_whole_range() {
        let gates =
            [-1e30, -200.0, -88.0, -20.0, -3.0, -0.4, 0.0, 1e-8, 0.3, 1.0, 5.0, 12.0, 87.5, 100.0, 1e4, 1e30f32];
        let out = glu(&Matrix::new(32, [gates, [1.0; 16]].concat()), Activation::Sigmoid);
        for (&gate, &actual) in gates.iter().zip(&out.values).skip(1) {
            let expected = f64::from(gate) / (1.0 + f64::from(-gate).exp());
            assert!((f64::from(actual) - expected).abs() <= 1e-6 * expected.abs() + 1e-30, "silu({gate}) = {actual}");
        }
        assert!(out.values[0].abs() < 1e-6);
    }
}
