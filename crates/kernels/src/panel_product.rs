//! The inner loops of the integer product: many rows of activations times one panel of 16 outputs.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x16, i8x64, i16x32, i32x16, prelude::*};

use crate::QuantizedWeights;
use crate::activations::Activations;
use crate::byte_dot::{CodeRun, RUN_WORDS, WeightRun, ZERO_POINT, add_pair_dots, add_quad_dots, has_quad_dot};
use crate::lanes::{Block, LANES, Lanes, load_clipped, prefetch};
use crate::unrolling::{EightSteps, keep_in_memory, prevent_reassociation};

/// The initial value of a run's 16-bit sums, which cancels the activations' zero point.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct InitialSums([i16; 2 * LANES]);

/// A layer, and the memory that is reused for each of its panels.
pub struct PanelProduct<'a> {
    weights: &'a QuantizedWeights,
    bias: Option<&'a [f32]>,
    unpacked: Vec<WeightRun>,
    initial_sums: Vec<InitialSums>,
    /// The 16 outputs of each row.
    pub results: Vec<Lanes>,
}

impl<'a> PanelProduct<'a> {
    pub fn new(weights: &'a QuantizedWeights, bias: Option<&'a [f32]>) -> Self {
        Self { weights, bias, unpacked: Vec::new(), initial_sums: Vec::new(), results: Vec::new() }
    }

    /// Sets `results` to the outputs of `panel` for the rows in `tiles`.
    #[inline(always)]
    pub fn compute<S: Simd, const ROWS: usize>(
        &mut self,
        simd: S,
        x: &Activations<ROWS>,
        tiles: Range<usize>,
        panel: usize,
    ) {
        #[cfg(all(target_arch = "wasm32", feature = "relaxed-simd"))]
        self.compute_relaxed(simd, x, tiles, panel);
        #[cfg(not(all(target_arch = "wasm32", feature = "relaxed-simd")))]
        simd.vectorize(
            #[inline(always)]
            || self.compute_tiles(simd, x, tiles, panel),
        );
    }

    #[cfg(all(target_arch = "wasm32", feature = "relaxed-simd"))]
    #[target_feature(enable = "relaxed-simd")]
    fn compute_relaxed<S: Simd, const ROWS: usize>(
        &mut self,
        simd: S,
        x: &Activations<ROWS>,
        tiles: Range<usize>,
        panel: usize,
    ) {
        self.compute_tiles(simd, x, tiles, panel);
    }

    #[inline(always)]
    fn compute_tiles<S: Simd, const ROWS: usize>(
        &mut self,
        simd: S,
        x: &Activations<ROWS>,
        tiles: Range<usize>,
        panel: usize,
    ) {
        let runs = self.weights.get_panel(simd, panel, &mut self.unpacked);
        let scales = &self.weights.scales[panel];
        let totals = &self.weights.totals[panel];
        let mut bias = Lanes::default();
        if let Some(values) = self.bias {
            load_clipped(simd, &values[panel * LANES..]).store_array(&mut bias.0);
        }
        let has_quad_dot = has_quad_dot(simd);
        if !has_quad_dot {
            compute_initial_sums(simd, runs, &mut self.initial_sums);
        }
        let steps = EightSteps::new();
        self.results.resize(tiles.len() * ROWS, Lanes::default());
        let next_blocks = self.weights.get_next_panel(panel).as_flattened();
        let mut next_blocks = &next_blocks[..next_blocks.len().min(RUN_WORDS * runs.len())];
        let inputs = x.codes[tiles.start * x.run_count..].chunks_exact(x.run_count).zip(&x.scales[tiles]);
        for ((codes, row_scales), results) in inputs.zip(self.results.as_chunks_mut::<ROWS>().0) {
            // Four tiles fetch the whole next panel, which is in main memory unless the model is small.
            let prefetched = next_blocks.split_off(..2 * runs.len()).map_or(&[][..], |blocks| blocks.as_chunks().0);
            let sums = match has_quad_dot {
                true => sum_quad_dots(simd, codes, runs, totals, prefetched),
                false => sum_pair_dots(simd, codes, runs, &self.initial_sums, steps, prefetched),
            };
            for row in 0..ROWS {
                let scale = row_scales[row];
                let centered = totals.load(simd).mul_add(scale.offset, sums[row].to_float::<f32x16<S>>());
                (centered * scale.step).mul_add(scales.load(simd), bias.load(simd)).store_array(&mut results[row].0);
            }
        }
    }
}

#[inline(always)]
fn compute_initial_sums<S: Simd>(simd: S, runs: &[WeightRun], initial_sums: &mut Vec<InitialSums>) {
    initial_sums.resize(runs.len(), InitialSums::zeroed());
    for (run, initial_sums) in runs.iter().zip(initial_sums) {
        let mut sums = i16x32::splat(simd, 0);
        for block in run {
            sums =
                add_pair_dots(simd, sums, i8x64::load_array_ref(simd, &block.0), u32::from_ne_bytes([ZERO_POINT; 4]));
        }
        (-sums).store_array(&mut initial_sums.0);
    }
}

/// For each row, `Σ (code − ZERO_POINT) · weight`, in 16-bit sums that may wrap until a run ends.
#[inline(always)]
fn sum_pair_dots<S: Simd, const ROWS: usize>(
    simd: S,
    codes: &[[CodeRun; ROWS]],
    runs: &[WeightRun],
    initial_sums: &[InitialSums],
    steps: EightSteps,
    prefetched: &[[Block; 2]],
) -> [i32x16<S>; ROWS] {
    let mut sums = [i32x16::splat(simd, 0); ROWS];
    let mut prefetched = prefetched.iter();
    for ((codes, run), initial_sums) in codes.iter().zip(runs).zip(initial_sums) {
        if let Some(blocks) = prefetched.next() {
            prefetch(blocks);
        }
        let mut narrow_sums = [i16x32::load_array_ref(simd, &initial_sums.0); ROWS];
        steps.run(
            simd,
            #[inline(always)]
            |word| {
                let weights = i8x64::load_array_ref(simd, &run[word].0);
                for (sum, codes) in narrow_sums.iter_mut().zip(codes) {
                    let dots = add_pair_dots(simd, i16x32::splat(simd, 0), weights, codes[word]);
                    *sum += prevent_reassociation(simd, dots.bitcast()).bitcast::<i16x32<S>>();
                    *sum = prevent_reassociation(simd, sum.bitcast()).bitcast();
                }
            },
        );
        for (sum, narrow_sum) in sums.iter_mut().zip(narrow_sums) {
            *sum += narrow_sum.pairwise_widening_add();
        }
        keep_in_memory(&mut sums);
    }
    sums
}

/// For each row, `Σ (code − ZERO_POINT) · weight`, in 32-bit sums.
#[inline(always)]
fn sum_quad_dots<S: Simd, const ROWS: usize>(
    simd: S,
    codes: &[[CodeRun; ROWS]],
    runs: &[WeightRun],
    totals: &Lanes,
    prefetched: &[[Block; 2]],
) -> [i32x16<S>; ROWS] {
    let mut sums = [(totals.load(simd) * -f32::from(ZERO_POINT)).to_int::<i32x16<S>>(); ROWS];
    let mut prefetched = prefetched.iter();
    for (codes, run) in codes.iter().zip(runs) {
        if let Some(blocks) = prefetched.next() {
            prefetch(blocks);
        }
        for word in 0..RUN_WORDS {
            let weights = i8x64::load_array_ref(simd, &run[word].0);
            for (sum, codes) in sums.iter_mut().zip(codes) {
                *sum = add_quad_dots(simd, *sum, weights, codes[word]);
            }
        }
    }
    sums
}
