//! Attention from a tile of queries to the keys of their prompts, and the softmax.

use std::ops::Range;

use fearless_simd::{f32x8, f32x16, i32x16, prelude::*};

use super::branches::BranchWeights;
use super::encoding::{Chunk, Encoding, MAX_SUMMED_PANELS, Words};
use super::kv_cache::Panel;
use super::queries::{Queries, Query};
use super::{AttentionInput, KvCache};
use crate::Matrix;
use crate::lanes::{LANES, Lanes, maximum, reduce_maximum};
use crate::unrolling::{EightSteps, keep_in_memory};

/// Sets `out` to the prompts' part of the result, and replaces the scores of `branches` with their weights.
#[inline(always)]
pub fn attend<S: Simd, E: Encoding, const ROWS: usize>(
    simd: S,
    input: &AttentionInput,
    queries: &Queries<ROWS>,
    kv_cache: &KvCache,
    branches: &mut BranchWeights,
    out: &mut Matrix,
) {
    let heads = input.heads;
    let panels = kv_cache.list_panels();
    let mut scores = vec![[Lanes::default(); ROWS]; panels.len()];
    let mut weights = vec![[Chunk::default(); ROWS]; panels.len() * E::CHUNKS];
    let steps = EightSteps::new();
    let head_chunks = queries.head_chunks;
    simd.vectorize(
        #[inline(always)]
        || {
            for head in 0..heads.query {
                let first_chunk = head / (heads.query / heads.key_value) * head_chunks;
                let tiles = queries.tiles.iter().zip(out.values.chunks_mut(ROWS * out.columns));
                for (index, (rows, out)) in tiles.enumerate() {
                    let range = find_visible_panels(rows);
                    let tile =
                        Tile { rows, head, first_chunk, first_panel: range.start, panels: &panels[range], steps };
                    let scores = &mut scores[..tile.panels.len()];
                    let chunks = &queries.get_chunks(index)[head * head_chunks..][..head_chunks];
                    tile.compute_scores::<S, E>(simd, chunks, scores);
                    if let Some(bias) = input.bias {
                        tile.add_bias(simd, bias, scores);
                    }
                    tile.mask_scores(simd, scores);
                    let query_range = index * ROWS..input.query_rows.len().min((index + 1) * ROWS);
                    let factors = tile.compute_weights::<S, E>(simd, scores, branches, query_range, &mut weights);
                    for part in 0..heads.size / LANES {
                        let sums = tile.sum_values::<S, E>(simd, &weights, part);
                        for row in 0..ROWS {
                            let start = row * heads.query_width() + head * heads.size + part * LANES;
                            if let Some(out) = out.get_mut(start..start + LANES) {
                                (sums[row] * factors[row]).store_slice(out);
                            }
                        }
                    }
                }
            }
        },
    );
}

#[inline(always)]
fn find_visible_panels(rows: &[Query]) -> Range<usize> {
    let start = rows.iter().fold(usize::MAX, |start, query| start.min(query.keys.start));
    let end = rows.iter().fold(0, |end, query| end.max(query.keys.end));
    start / LANES..end.div_ceil(LANES)
}

/// One head of `ROWS` queries, and the panels that any of them attends to.
struct Tile<'a, const ROWS: usize> {
    rows: &'a [Query; ROWS],
    head: usize,
    /// The first chunk of the head's keys and of its values.
    first_chunk: usize,
    first_panel: usize,
    panels: &'a [Panel<'a>],
    steps: EightSteps,
}

impl<const ROWS: usize> Tile<'_, ROWS> {
    /// Adds to each row's `sums` the product of its chunk with eight words of each column.
    #[inline(always)]
    fn multiply_chunks<S: Simd, E: Encoding>(
        &self,
        simd: S,
        sums: &mut [i32x16<S>; ROWS],
        chunks: &[Chunk; ROWS],
        columns: &[Words; 8],
    ) {
        self.steps.run(
            simd,
            #[inline(always)]
            |word| {
                let words = columns[word].load(simd);
                for (sum, chunk) in sums.iter_mut().zip(chunks) {
                    *sum = E::multiply_add(simd, *sum, words, chunk[word]);
                }
            },
        );
    }

    #[inline(always)]
    fn compute_scores<S: Simd, E: Encoding>(&self, simd: S, queries: &[[Chunk; ROWS]], scores: &mut [[Lanes; ROWS]]) {
        for (panel, scores) in self.panels.iter().zip(scores) {
            let mut sums = [i32x16::splat(simd, 0); ROWS];
            for (chunks, keys) in queries.iter().zip(&panel.keys[self.first_chunk..]) {
                self.multiply_chunks::<S, E>(simd, &mut sums, chunks, keys);
            }
            let key_scales = panel.get_key_scales().load(simd);
            let logarithms = panel.get_value_logarithms().load(simd);
            for row in 0..ROWS {
                let products = E::convert_sums(sums[row]) * key_scales;
                products.mul_add(self.rows[row].scale, logarithms).store_array(&mut scores[row].0);
            }
        }
    }

    #[inline(always)]
    fn add_bias<S: Simd>(&self, simd: S, bias: &Matrix, scores: &mut [[Lanes; ROWS]]) {
        for (row, query) in self.rows.iter().enumerate() {
            let bias = bias.row(self.head * bias.columns + query.position);
            for (panel, scores) in (self.first_panel..).zip(&mut *scores) {
                // An index before the prompt wraps around, past the end of the bias.
                let first = (panel * LANES).wrapping_sub(query.prompt_start);
                let scores = &mut scores[row];
                match bias.get(first..).and_then(<[f32]>::first_chunk) {
                    Some(bias) => (scores.load(simd) + f32x16::load_array_ref(simd, bias)).store_array(&mut scores.0),
                    None => add_partial_bias(bias, first, scores),
                }
            }
        }
    }

    /// Sets the score of each key outside its query's range to −∞.
    #[inline(always)]
    fn mask_scores<S: Simd>(&self, simd: S, scores: &mut [[Lanes; ROWS]]) {
        let lanes = i32x16::from_fn(simd, |lane| lane as i32);
        let masked = f32x16::splat(simd, f32::NEG_INFINITY);
        for (row, query) in self.rows.iter().enumerate() {
            let start = query.keys.start - self.first_panel * LANES;
            let end = query.keys.end - self.first_panel * LANES;
            for (panel, scores) in scores.iter_mut().enumerate().take(start.div_ceil(LANES)) {
                let is_before = lanes.simd_lt((start - panel * LANES) as i32);
                is_before.select(masked, scores[row].load(simd)).store_array(&mut scores[row].0);
            }
            for panel in end / LANES..scores.len() {
                let scores = &mut scores[panel][row];
                let is_visible = lanes.simd_lt(end as i32 - (panel * LANES) as i32);
                is_visible.select(scores.load(simd), masked).store_array(&mut scores.0);
            }
        }
    }

    /// Encodes the softmax's numerators in `weights`, and returns the inverse of each row's denominator.
    ///
    /// The scores that `queries` have in `branches` are replaced with their whole weights.
    #[inline(always)]
    fn compute_weights<S: Simd, E: Encoding>(
        &self,
        simd: S,
        scores: &[[Lanes; ROWS]],
        branches: &mut BranchWeights,
        queries: Range<usize>,
        weights: &mut [[Chunk; ROWS]],
    ) -> [f32; ROWS] {
        let branch_queries = if branches.has_scores(queries.clone()) { queries } else { 0..0 };
        let mut maxima = [f32x8::splat(simd, f32::MIN); ROWS];
        for scores in scores {
            for row in 0..ROWS {
                maxima[row] = include_in_maxima(maxima[row], scores[row].load(simd));
            }
        }
        let mut max_scores = [0.0; ROWS];
        for row in 0..ROWS {
            max_scores[row] = reduce_maximum(maxima[row]);
        }
        for (max_score, query) in max_scores.iter_mut().zip(branch_queries.clone()) {
            let mut maxima = f32x8::splat(simd, *max_score);
            for scores in branches.get_scores(query, self.head).0 {
                maxima = include_in_maxima(maxima, scores.load(simd));
            }
            *max_score = reduce_maximum(maxima);
        }

        let mut totals = [0.0; ROWS];
        for row in 0..ROWS {
            let mut sums = f32x16::splat(simd, 0.0);
            for ((panel, scores), weights) in self.panels.iter().zip(scores).zip(weights.chunks_exact_mut(E::CHUNKS)) {
                let numerators = E::exponentiate(simd, scores[row].load(simd), max_scores[row]);
                sums = numerators.mul_add(panel.get_value_inverses().load(simd), sums);
                for (index, chunks) in weights.iter_mut().enumerate() {
                    E::encode(numerators, index).store_array(&mut chunks[row]);
                }
            }
            // A query that is not finite has such a scale, and must make the result NaN.
            totals[row] = sums.reduce_sum() + 0.0 * self.rows[row].scale;
        }
        for (row, query) in branch_queries.enumerate() {
            let (scores, value_inverses) = branches.get_scores(query, self.head);
            totals[row] = normalize_branch::<S, E>(simd, scores, value_inverses, max_scores[row], totals[row]);
        }
        totals.map(f32::recip)
    }

    /// For each row, its weights times the dimensions `16 · part..` of the head's values.
    #[inline(always)]
    fn sum_values<S: Simd, E: Encoding>(&self, simd: S, weights: &[[Chunk; ROWS]], part: usize) -> [f32x16<S>; ROWS] {
        let mut totals = [f32x16::splat(simd, 0.0); ROWS];
        let mut first = 0;
        while first < self.panels.len() {
            // The groups are aligned in the cache, so that a row's rounding does not depend on its tile.
            let aligned_end = (self.first_panel + first + 1).next_multiple_of(MAX_SUMMED_PANELS);
            let end = self.panels.len().min(aligned_end - self.first_panel);
            let mut sums = [i32x16::splat(simd, 0); ROWS];
            for (panel, weights) in
                self.panels[first..end].iter().zip(weights[first * E::CHUNKS..].chunks_exact(E::CHUNKS))
            {
                let values = &panel.values[self.first_chunk + part * E::CHUNKS..][..E::CHUNKS];
                for (chunks, values) in weights.iter().zip(values) {
                    self.multiply_chunks::<S, E>(simd, &mut sums, chunks, values);
                }
            }
            for row in 0..ROWS {
                totals[row] += E::convert_sums(sums[row]);
            }
            keep_in_memory(&mut totals);
            first = end;
        }
        totals
    }
}

#[cold]
fn add_partial_bias(bias: &[f32], first: usize, scores: &mut Lanes) {
    for (lane, score) in scores.0.iter_mut().enumerate() {
        *score += bias.get(first.wrapping_add(lane)).unwrap_or(&0.0);
    }
}

#[inline(always)]
fn include_in_maxima<S: Simd>(maxima: f32x8<S>, scores: f32x16<S>) -> f32x8<S> {
    let (low, high) = scores.split();
    maximum(maxima, maximum(low, high))
}

/// Replaces one query's branch `scores` with weights, and returns the softmax's denominator.
#[inline(always)]
fn normalize_branch<S: Simd, E: Encoding>(
    simd: S,
    scores: &mut [Lanes],
    value_inverses: &[Lanes],
    max_score: f32,
    prompt_total: f32,
) -> f32 {
    let mut sums = f32x16::splat(simd, 0.0);
    for (scores, inverses) in scores.iter_mut().zip(value_inverses) {
        let numerators = E::exponentiate(simd, scores.load(simd), max_score);
        sums = numerators.mul_add(inverses.load(simd), sums);
        numerators.store_array(&mut scores.0);
    }
    let total = prompt_total + sums.reduce_sum();
    for numerators in scores {
        (numerators.load(simd) * total.recip()).store_array(&mut numerators.0);
    }
    total
}
