//! Activations as 7-bit integers, the widest that wasm's relaxed dot product defines.

use std::borrow::Cow;

use fearless_simd::{Level, dispatch, f32x8, i16x16, i32x8, prelude::*, u32x8};

use crate::byte_dot::{CodeRun, MAX_ACTIVATION_NORM, RUN_LENGTH, RUN_WORDS, ZERO_POINT};
use crate::hadamard::{apply_hadamard, pad_to_run_multiple};
use crate::lanes::{ROUNDING_BIAS, maximum, minimum, reduce_maximum, round_to_nearest};
use crate::rowwise::compute_inverse_rms;
use crate::{Matrix, RmsNorm};

/// Each stage runs on this many rows before the next does, so that the latencies of their reductions overlap.
const BLOCK_ROWS: usize = 8;

pub type Run = [f32; RUN_LENGTH];

/// A row's values are `step · (code − ZERO_POINT + offset)`.
#[derive(Clone, Copy, Default)]
pub struct RowScale {
    pub step: f32,
    pub offset: f32,
}

/// Quantized rows, in tiles of `ROWS`. The last tile is padded.
pub struct Activations<const ROWS: usize> {
    /// By tile, `run_count` runs of each row.
    pub codes: Vec<[CodeRun; ROWS]>,
    /// By tile.
    pub scales: Vec<[RowScale; ROWS]>,
    pub run_count: usize,
}

impl<const ROWS: usize> Activations<ROWS> {
    /// Quantizes the Hadamard transform of each row of `norm(x)`, less `center`.
    #[inline(always)]
    pub fn quantize<S: Simd>(simd: S, x: &Matrix, norm: Option<RmsNorm>, center: Option<&[Run]>) -> Self {
        let run_count = x.columns.div_ceil(RUN_LENGTH);
        let tile_count = x.row_count().div_ceil(ROWS);
        let mut codes = vec![[CodeRun::default(); ROWS]; tile_count * run_count];
        let mut scales = vec![[RowScale::default(); ROWS]; tile_count];
        let mut transformed = vec![[0.0; RUN_LENGTH]; BLOCK_ROWS * run_count];
        let mut ranges = [Range::default(); BLOCK_ROWS];
        let padded = pad_to_run_multiple(x);
        let mut weight = norm.and_then(|norm| norm.weight).map(Cow::Borrowed);
        if let Some(weight) = weight.as_mut().filter(|weight| weight.len() < padded.columns) {
            weight.to_mut().resize(padded.columns, 0.0);
        }
        for (first_row, block) in (0..).step_by(BLOCK_ROWS).zip(padded.values.chunks(BLOCK_ROWS * padded.columns)) {
            let rows = block.chunks_exact(padded.columns);
            for (row, out) in rows.clone().zip(transformed.chunks_exact_mut(run_count)) {
                apply_hadamard(simd, row, weight.as_deref(), &mut out.as_flattened_mut()[..row.len()]);
                for (run, center) in out.iter_mut().zip(center.unwrap_or_default()) {
                    subtract_run(simd, run, center);
                }
            }
            for (runs, range) in transformed.chunks_exact(run_count).zip(&mut ranges).take(rows.len()) {
                *range = find_range(simd, runs);
            }
            let mut block_scales = [RowScale::default(); BLOCK_ROWS];
            for (scale, range) in block_scales.iter_mut().zip(ranges) {
                *scale = range.compute_scale();
            }
            for (index, (row, mut scale)) in rows.zip(block_scales).enumerate() {
                let tile = (first_row + index) / ROWS;
                let runs = &transformed[index * run_count..][..run_count];
                quantize_row(simd, runs, &mut scale, &mut codes[tile * run_count..], index % ROWS);
                if let Some(norm) = norm {
                    scale.step *= compute_inverse_rms(simd, &row[..x.columns], norm.epsilon);
                }
                scales[tile][index % ROWS] = scale;
            }
        }
        Self { codes, scales, run_count }
    }
}

/// The transformed values that a product multiplies in place of the single row of `x`.
pub fn round_row(level: Level, x: &Matrix) -> Vec<Run> {
    let Activations { codes, scales, .. } = dispatch!(level, simd => Activations::<1>::quantize(simd, x, None, None));
    let [RowScale { step, offset }] = scales[0];
    let decode_run = |[words]: [CodeRun; 1]| {
        let get_code = |index: usize| words[index % RUN_WORDS].to_le_bytes()[index / RUN_WORDS];
        std::array::from_fn(|index| step * (f32::from(get_code(index)) - f32::from(ZERO_POINT) + offset))
    };
    codes.into_iter().map(decode_run).collect()
}

#[inline(always)]
fn subtract_run<S: Simd>(simd: S, run: &mut Run, subtrahend: &Run) {
    for (values, subtrahend) in run.as_chunks_mut().0.iter_mut().zip(load_run(simd, subtrahend)) {
        (f32x8::load_array_ref(simd, values) - subtrahend).store_array(values);
    }
}

/// The extremes of a row. `min_value` is NaN if any value is not finite.
#[derive(Clone, Copy, Default)]
struct Range {
    min_value: f32,
    max_value: f32,
}

impl Range {
    /// The scale with which the range fills seven bits.
    #[inline(always)]
    fn compute_scale(self) -> RowScale {
        // The codes are 1 to 127, so that 16 squares fit 16 bits. The second term limits the offset to 10,000.
        let step = (self.max_value - self.min_value) * (1.0 / 125.9) + (self.max_value.abs() * 1e-4 + 1e-30);
        RowScale { step, offset: round_to_nearest(0.5 * (self.min_value + self.max_value) / step) }
    }
}

#[inline(always)]
fn find_range<S: Simd>(simd: S, runs: &[Run]) -> Range {
    let mut minima = f32x8::splat(simd, f32::MAX);
    let mut maxima = f32x8::splat(simd, f32::MIN);
    let mut sums = f32x8::splat(simd, 0.0);
    for run in runs {
        let [a, b, c, d] = load_run(simd, run);
        minima = minimum(minima, minimum(minimum(a, b), minimum(c, d)));
        maxima = maximum(maxima, maximum(maximum(a, b), maximum(c, d)));
        sums += (a + b) + (c + d);
    }
    // A comparison may drop a NaN, which must reach the logits instead of becoming a plausible code.
    Range { min_value: 0.0 * sums.reduce_sum() - reduce_maximum(-minima), max_value: reduce_maximum(maxima) }
}

#[inline(always)]
fn load_run<S: Simd>(simd: S, run: &Run) -> [f32x8<S>; 4] {
    let mut vectors = [f32x8::splat(simd, 0.0); 4];
    for (vector, values) in vectors.iter_mut().zip(run.as_chunks().0) {
        *vector = f32x8::load_array_ref(simd, values);
    }
    vectors
}

/// Writes row `index` of a tile. The step grows until no group's norm exceeds [`MAX_ACTIVATION_NORM`].
#[inline(always)]
fn quantize_row<S: Simd, const ROWS: usize>(
    simd: S,
    runs: &[Run],
    scale: &mut RowScale,
    codes: &mut [[CodeRun; ROWS]],
    index: usize,
) {
    loop {
        let inverse_step = scale.step.recip();
        let mut max_square_norm = 0;
        for (run, codes) in runs.iter().zip(&mut *codes) {
            max_square_norm =
                max_square_norm.max(quantize_run(simd, run, inverse_step, scale.offset, &mut codes[index]));
        }
        if max_square_norm <= MAX_ACTIVATION_NORM.pow(2) || scale.offset.is_nan() {
            return;
        }
        let growth = f32::from(max_square_norm).sqrt() / f32::from(MAX_ACTIVATION_NORM - 3);
        scale.step *= growth;
        scale.offset = round_to_nearest(scale.offset / growth);
    }
}

/// Sets each code to `value · inverse_step − offset + ZERO_POINT`, and returns the larger squared norm of the groups.
#[inline(always)]
fn quantize_run<S: Simd>(simd: S, run: &Run, inverse_step: f32, offset: f32, codes: &mut CodeRun) -> u16 {
    let bias = ROUNDING_BIAS + f32::from(ZERO_POINT) - offset;
    let mut bytes = [i32x8::splat(simd, 0); 4];
    for (byte, vector) in bytes.iter_mut().zip(load_run(simd, run)) {
        *byte = vector.mul_add(inverse_step, bias).bitcast();
    }
    // Each word has a code of the first group in its low half, and one of the second group in its high half.
    let even = bytes[0] + (bytes[2] << 16) - ROUNDING_BIAS.to_bits() as i32;
    let odd = bytes[1] + (bytes[3] << 16) - ROUNDING_BIAS.to_bits() as i32;
    (even + (odd << 8)).bitcast::<u32x8<S>>().store_array(codes);

    let even = even.bitcast::<i16x16<S>>() - i16::from(ZERO_POINT);
    let odd = odd.bitcast::<i16x16<S>>() - i16::from(ZERO_POINT);
    let square_norms = (even * even + odd * odd).bitcast::<u32x8<S>>().reduce_sum();
    (square_norms as u16).max((square_norms >> 16) as u16)
}
