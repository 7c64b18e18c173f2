//! Weight quantization, shared by the CPU and the GPU.

use fearless_simd::{i8x16, i16x16, i32x8, prelude::*};

use crate::lanes::{LANES, ROUNDING_BIAS, round_to_nearest};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bits {
    Eight,
    Four,
}

/// One output's weights, as `scale · code`.
///
/// With four bits, each group of 16 codes is also multiplied by its step. A step times a code still fits a byte, so
/// both precisions share one integer product.
pub struct QuantizedRow {
    pub scale: f32,
    pub codes: Vec<i8>,
    /// Empty with eight bits.
    pub steps: Vec<i8>,
}

const MAX_STEP: i8 = 15;

/// Positive floats are ordered as their bits are, and a maximum of integers is vectorized.
#[inline(always)]
fn find_max_magnitude(values: &[f32]) -> f32 {
    f32::from_bits(values.iter().fold(1e-30f32.to_bits(), |maximum, value| maximum.max(value.abs().to_bits())))
}

impl QuantizedRow {
    pub fn new(weights: &[f32], bits: Bits) -> Self {
        Self::with_range(weights, bits, find_max_magnitude(weights))
    }

    /// As [`Self::new`], with a larger scale if the norm of a group of 16 integers would exceed `max_norm`.
    #[inline(always)]
    pub(crate) fn with_max_group_norm<S: Simd>(simd: S, weights: &[f32], bits: Bits, max_norm: u16) -> Self {
        let mut range = find_max_magnitude(weights);
        loop {
            let row = Self::with_range(weights, bits, range);
            let mut square_norm = 0;
            for index in 0..weights.len() / LANES {
                let group = row.load_group(simd, index);
                square_norm = square_norm.max(group.pairwise_dot_product(group).reduce_sum());
            }
            if square_norm <= i32::from(max_norm).pow(2) {
                return row;
            }
            range *= (square_norm as f32).sqrt() / f32::from(max_norm - 1);
        }
    }

    /// Quantizes `weights`, whose magnitudes are at most `range`.
    #[inline(always)]
    fn with_range(weights: &[f32], bits: Bits, range: f32) -> Self {
        match bits {
            Bits::Eight => {
                let scale = range / 127.0;
                let codes = weights.iter().map(|x| (x / scale + ROUNDING_BIAS).to_bits() as i8).collect();
                Self { scale, codes, steps: Vec::new() }
            }
            Bits::Four => {
                let scale = range / (8.0 * f32::from(MAX_STEP));
                let mut row = Self { scale, codes: Vec::with_capacity(weights.len()), steps: Vec::new() };
                weights.chunks(LANES).for_each(|group| row.push_group(group));
                row
            }
        }
    }

    /// The integers of one group of 16 weights.
    #[inline(always)]
    fn load_group<S: Simd>(&self, simd: S, index: usize) -> i16x16<S> {
        let (low, high) = i8x16::from_slice(simd, &self.codes[index * LANES..][..LANES]).widen();
        low.combine(high) * i16::from(self.steps.get(index).copied().unwrap_or(1))
    }

    #[inline(always)]
    pub(crate) fn sum_integers<S: Simd>(&self, simd: S) -> i32 {
        let mut sums = i32x8::splat(simd, 0);
        for index in 0..self.codes.len() / LANES {
            sums += self.load_group(simd, index).pairwise_widening_add();
        }
        sums.reduce_sum()
    }

    /// Subtracts the values that this row stands for from `weights`, which have whole groups.
    #[inline(always)]
    pub(crate) fn subtract_from<S: Simd>(&self, simd: S, weights: &mut [f32]) {
        for (index, group) in weights.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            for (weight, integer) in group.iter_mut().zip(self.load_group(simd, index).to_array()) {
                *weight -= self.scale * f32::from(integer);
            }
        }
    }

    /// Tries the steps around the one that maps the group's extreme to −8, and keeps the one with least error.
    fn push_group(&mut self, group: &[f32]) {
        let scale = self.scale;
        let code = |x: f32, step: i8| round_to_nearest(x / (scale * f32::from(step))).clamp(-8.0, 7.0);
        let error =
            |step: i8| -> f32 { group.iter().map(|&x| (x - code(x, step) * scale * f32::from(step)).powi(2)).sum() };
        let extreme = group.iter().fold(0.0f32, |extreme, &x| if x.abs() > extreme.abs() { x } else { extreme });
        let size = round_to_nearest(extreme.abs() / (8.0 * scale)) as i8;
        let sign = if extreme > 0.0 { -1 } else { 1 };
        let steps = [size - 1, size, size + 1].map(|size| sign * size.clamp(1, MAX_STEP));
        let errors = steps.map(error);
        let step = steps[(1..3).fold(0, |best, next| if errors[next] < errors[best] { next } else { best })];
        self.steps.push(step);
        self.codes.extend(group.iter().map(|&x| code(x, step) as i8));
    }

    /// The integer that `scale` multiplies.
    pub fn get_integer(&self, index: usize) -> i8 {
        self.codes[index] * self.steps.get(index / LANES).unwrap_or(&1)
    }
}
