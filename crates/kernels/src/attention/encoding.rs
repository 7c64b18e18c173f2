//! The two number formats of attention. Both store 32-bit words: one f32, or two 16-bit integers.

use std::f32::consts::{LN_2, LOG2_E};

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x8, f32x16, i16x16, i16x32, i32x8, i32x16, prelude::*};

use crate::lanes::{LANES, ROUNDING_BIAS, approximate_exp2, exp, maximum, reduce_maximum};
use crate::rowwise::compute_sum_of_squares;
use crate::unrolling::prevent_reassociation;

/// Eight words of one row: 8 floats or 16 integers.
pub type Chunk = [i32; 8];

/// One word for each of 16 columns.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Words(pub [i32; LANES]);

impl Words {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> i32x16<S> {
        i32x16::load_array_ref(simd, &self.0)
    }
}

/// The factor that a token's stored values lack.
///
/// Its logarithm is added to the token's score, so that the softmax's weights include it.
#[derive(Clone, Copy)]
pub struct ValueScale {
    pub logarithm: f32,
    pub inverse: f32,
}

/// This many panels of weights times values can be summed before [`Encoding::convert_sums`].
pub const MAX_SUMMED_PANELS: usize = 4;

pub trait Encoding {
    /// The number of chunks that 16 numbers take.
    const CHUNKS: usize;

    /// The factor for one token's queries or keys, with which no dot product of two of them overflows.
    fn find_key_factor<S: Simd>(simd: S, values: &[f32]) -> f32;
    fn find_value_scale<S: Simd>(simd: S, values: &[f32]) -> ValueScale;
    /// Chunk `index` of the encoding of 16 numbers.
    fn encode<S: Simd>(values: f32x16<S>, index: usize) -> i32x8<S>;
    /// The 16 numbers in the first `CHUNKS` chunks.
    fn decode<S: Simd>(simd: S, chunks: &[Chunk]) -> f32x16<S>;
    /// Stores the `values` of `token` among those of its panel, in the order that [`Self::encode`] gives to weights.
    fn store_values<S: Simd>(simd: S, values: f32x16<S>, token: usize, panel: &mut [Words]);
    /// For each lane, `sums` plus the dot product of its word with `word`.
    fn multiply_add<S: Simd>(simd: S, sums: i32x16<S>, words: i32x16<S>, word: i32) -> i32x16<S>;
    fn convert_sums<S: Simd>(sums: i32x16<S>) -> f32x16<S>;
    fn compute_dot<'a, S: Simd>(simd: S, pairs: impl Iterator<Item = (&'a Chunk, &'a Chunk)>) -> f32;
    /// A constant times `exp(scores − max_score)`. It encodes as zero for a score of −∞.
    fn exponentiate<S: Simd>(simd: S, scores: f32x16<S>, max_score: f32) -> f32x16<S>;
}

pub struct Float;

impl Encoding for Float {
    const CHUNKS: usize = 2;

    #[inline(always)]
    fn find_key_factor<S: Simd>(_: S, _: &[f32]) -> f32 {
        1.0
    }

    #[inline(always)]
    fn find_value_scale<S: Simd>(_: S, _: &[f32]) -> ValueScale {
        ValueScale { logarithm: 0.0, inverse: 1.0 }
    }

    #[inline(always)]
    fn encode<S: Simd>(values: f32x16<S>, index: usize) -> i32x8<S> {
        let (low, high) = values.split();
        if index == 0 { low.bitcast() } else { high.bitcast() }
    }

    #[inline(always)]
    fn decode<S: Simd>(simd: S, chunks: &[Chunk]) -> f32x16<S> {
        i32x16::from_slice(simd, chunks[..2].as_flattened()).bitcast()
    }

    #[inline(always)]
    fn store_values<S: Simd>(_: S, values: f32x16<S>, token: usize, panel: &mut [Words]) {
        values.bitcast::<i32x16<S>>().store_array(&mut panel[token % LANES].0);
    }

    #[inline(always)]
    fn multiply_add<S: Simd>(simd: S, sums: i32x16<S>, words: i32x16<S>, word: i32) -> i32x16<S> {
        let factor: f32x16<S> = i32x16::splat(simd, word).bitcast();
        words.bitcast::<f32x16<S>>().mul_add(factor, sums.bitcast::<f32x16<S>>()).bitcast()
    }

    #[inline(always)]
    fn convert_sums<S: Simd>(sums: i32x16<S>) -> f32x16<S> {
        sums.bitcast()
    }

    #[inline(always)]
    fn compute_dot<'a, S: Simd>(simd: S, pairs: impl Iterator<Item = (&'a Chunk, &'a Chunk)>) -> f32 {
        let mut sums = f32x8::splat(simd, 0.0);
        for (a, b) in pairs {
            let a: f32x8<S> = i32x8::load_array_ref(simd, a).bitcast();
            sums += a * i32x8::load_array_ref(simd, b).bitcast::<f32x8<S>>();
        }
        sums.reduce_sum()
    }

    #[inline(always)]
    fn exponentiate<S: Simd>(simd: S, scores: f32x16<S>, max_score: f32) -> f32x16<S> {
        exp(simd, scores - max_score)
    }
}

/// Queries and keys have a norm of 2¹⁵, weights are below 2¹⁵, and values are at most 2¹⁰, so that 64 products of a
/// weight and a value fit 32 bits. Word `i` of a chunk has number `i` in its low half and `i + 8` in its high half.
pub struct Integer;

impl Encoding for Integer {
    const CHUNKS: usize = 1;

    #[inline(always)]
    fn find_key_factor<S: Simd>(simd: S, values: &[f32]) -> f32 {
        32_700.0 / (compute_sum_of_squares(simd, values).sqrt() + 1e-12)
    }

    #[inline(always)]
    fn find_value_scale<S: Simd>(simd: S, values: &[f32]) -> ValueScale {
        let mut magnitudes = f32x8::splat(simd, 1e-9);
        let mut sums = f32x8::splat(simd, 0.0);
        for vector in values.as_chunks().0 {
            let vector = f32x8::load_array_ref(simd, vector);
            magnitudes = maximum(magnitudes, vector.abs());
            sums += vector;
        }
        // The scale is a power of two, whose logarithm is free.
        let exponent = (reduce_maximum(magnitudes).to_bits() >> 23) as i32 - 127 - 9;
        // A NaN must reach the result instead of becoming a plausible integer.
        let inverse = f32::from_bits(((127 - exponent) as u32) << 23) + 0.0 * sums.reduce_sum();
        ValueScale { logarithm: exponent as f32 * LN_2, inverse }
    }

    #[inline(always)]
    fn encode<S: Simd>(values: f32x16<S>, _: usize) -> i32x8<S> {
        let (low, high) = (values + ROUNDING_BIAS).bitcast::<i32x16<S>>().split();
        (low & 0xffff) | (high << 16)
    }

    #[inline(always)]
    fn decode<S: Simd>(simd: S, chunks: &[Chunk]) -> f32x16<S> {
        let words = i32x8::load_array_ref(simd, &chunks[0]);
        ((words << 16) >> 16).combine(words >> 16).to_float()
    }

    #[inline(always)]
    fn store_values<S: Simd>(simd: S, values: f32x16<S>, token: usize, panel: &mut [Words]) {
        let integers: i32x16<S> = (values + ROUNDING_BIAS).bitcast();
        let words = &mut panel[token % 8];
        // Tokens are written in order, so the high half belongs to none while the low half is written.
        let merged = if token % LANES < 8 { integers & 0xffff } else { (words.load(simd) & 0xffff) | (integers << 16) };
        merged.store_array(&mut words.0);
    }

    #[inline(always)]
    fn multiply_add<S: Simd>(simd: S, sums: i32x16<S>, words: i32x16<S>, word: i32) -> i32x16<S> {
        let factor: i16x32<S> = i32x16::splat(simd, word).bitcast();
        prevent_reassociation(
            simd,
            sums + prevent_reassociation(simd, words.bitcast::<i16x32<S>>().pairwise_dot_product(factor)),
        )
    }

    #[inline(always)]
    fn convert_sums<S: Simd>(sums: i32x16<S>) -> f32x16<S> {
        sums.to_float()
    }

    #[inline(always)]
    fn compute_dot<'a, S: Simd>(simd: S, pairs: impl Iterator<Item = (&'a Chunk, &'a Chunk)>) -> f32 {
        let mut sums = i32x8::splat(simd, 0);
        for (a, b) in pairs {
            let a: i16x16<S> = i32x8::load_array_ref(simd, a).bitcast();
            sums += a.pairwise_dot_product(i32x8::load_array_ref(simd, b).bitcast::<i16x16<S>>());
        }
        sums.reduce_sum() as f32
    }

    #[inline(always)]
    fn exponentiate<S: Simd>(simd: S, scores: f32x16<S>, max_score: f32) -> f32x16<S> {
        let exponents = (scores - max_score).mul_add(LOG2_E, 14.99);
        approximate_exp2(simd, maximum(exponents, f32x16::splat(simd, -100.0)))
    }
}
