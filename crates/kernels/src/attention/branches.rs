//! Attention from a token on a branch to itself and its ancestors after the prompt.

use fearless_simd::{f32x16, prelude::*};

use super::encoding::Encoding;
use super::queries::Queries;
use super::{AttentionInput, Heads, KvCache};
use crate::Matrix;
use crate::lanes::{LANES, Lanes, prefetch};

/// Long branches are in main memory, so the row of the pair this far ahead is prefetched.
const PREFETCH_DISTANCE: usize = 3;

/// A query and a key that it attends to.
#[derive(Clone, Copy)]
struct Pair {
    query: u32,
    token: u32,
    /// The index of the key among those of the query.
    index: u32,
}

/// The scores of every pair, which the softmax then replaces with weights.
pub struct BranchWeights {
    /// From the first tokens to the last, so that branches that were generated together read the cache in order.
    pairs: Vec<Pair>,
    /// For each query, the number of vectors that the earlier ones take in one head. The last entry is the total.
    offsets: Vec<usize>,
    /// By head and query. Padding lanes have a score of −∞.
    scores: Vec<Lanes>,
    /// By query, the inverse of each key's value scale.
    value_inverses: Vec<Lanes>,
}

impl BranchWeights {
    fn new(input: &AttentionInput) -> Self {
        let first_token = input.get_first_token() as u32;
        let mut pairs = Vec::new();
        let mut offsets = vec![0];
        for (query, row) in (0..).zip(input.query_rows) {
            let span = input.spans[(first_token + row) as usize];
            let key_count =
                (span.position + 1).saturating_sub(input.get_first_position(span).max(span.end - span.start));
            offsets.push(offsets[query as usize] + (key_count as usize).div_ceil(LANES));
            if key_count > 0 {
                pairs.push(Pair { query, token: first_token + row, index: key_count - 1 });
            }
        }
        pairs.reverse();
        let mut next = 0;
        while let Some(&Pair { query, token, index }) = pairs.get(next) {
            if index > 0 {
                pairs.push(Pair { query, token: input.spans[token as usize].parent, index: index - 1 });
            }
            next += 1;
        }
        pairs.reverse();
        let vector_count = offsets[input.query_rows.len()];
        Self {
            pairs,
            offsets,
            scores: vec![Lanes([f32::NEG_INFINITY; LANES]); input.heads.query * vector_count],
            value_inverses: vec![Lanes::default(); vector_count],
        }
    }

    #[inline(always)]
    pub fn compute_scores<S: Simd, E: Encoding, const ROWS: usize>(
        simd: S,
        input: &AttentionInput,
        queries: &Queries<ROWS>,
        kv_cache: &KvCache,
    ) -> Self {
        let mut weights = Self::new(input);
        let group_size = input.heads.query / input.heads.key_value;
        let head_chunks = queries.head_chunks;
        let vector_count = weights.value_inverses.len();
        simd.vectorize(
            #[inline(always)]
            || {
                for (index, pair) in weights.pairs.iter().enumerate() {
                    if let Some(prefetched_pair) = weights.pairs.get(index + PREFETCH_DISTANCE) {
                        prefetch(kv_cache.get_branch_keys(prefetched_pair.token));
                    }
                    let query = pair.query as usize;
                    let mut vector = weights.offsets[query] + pair.index as usize / LANES;
                    let lane = pair.index as usize % LANES;
                    let scales = kv_cache.get_branch_scales(pair.token);
                    weights.value_inverses[vector].0[lane] = scales.value.inverse;
                    let scale = scales.key * queries.tiles[query / ROWS][query % ROWS].scale;
                    let mut query_chunks = queries.get_chunks(query / ROWS);
                    for key in kv_cache.get_branch_keys(pair.token).chunks(head_chunks) {
                        for _ in 0..group_size {
                            let head = query_chunks.split_off(..key.len()).expect("each key has a group of queries");
                            let dot = E::compute_dot(simd, head.iter().map(|chunks| &chunks[query % ROWS]).zip(key));
                            weights.scores[vector].0[lane] = dot * scale + scales.value.logarithm;
                            vector += vector_count;
                        }
                    }
                }
            },
        );
        weights
    }

    /// The scores of one query and head, and the inverses of their keys' value scales.
    #[inline(always)]
    pub fn get_scores(&mut self, query: usize, head: usize) -> (&mut [Lanes], &[Lanes]) {
        let range = self.offsets[query]..self.offsets[query + 1];
        (&mut self.scores[head * self.value_inverses.len()..][range.clone()], &self.value_inverses[range])
    }

    /// Whether any of `queries` is on a branch.
    #[inline(always)]
    pub fn has_scores(&self, queries: std::ops::Range<usize>) -> bool {
        self.offsets[queries.start] < self.offsets[queries.end]
    }

    /// Adds each weight times its key's value to `out`, which is `[queries, heads.query_width()]`.
    #[inline(always)]
    pub fn add_values<S: Simd, E: Encoding>(&self, simd: S, heads: Heads, kv_cache: &KvCache, out: &mut Matrix) {
        let group_size = heads.query / heads.key_value;
        let head_vectors = heads.size / LANES;
        simd.vectorize(
            #[inline(always)]
            || {
                for (index, pair) in self.pairs.iter().enumerate() {
                    if let Some(prefetched_pair) = self.pairs.get(index + PREFETCH_DISTANCE) {
                        prefetch(kv_cache.get_branch_values(prefetched_pair.token));
                    }
                    let query = pair.query as usize;
                    let mut vector = self.offsets[query] + pair.index as usize / LANES;
                    let mut row = out.values[query * out.columns..].as_chunks_mut().0;
                    for values in kv_cache.get_branch_values(pair.token).chunks(head_vectors * E::CHUNKS) {
                        for _ in 0..group_size {
                            let weight = self.scores[vector].0[pair.index as usize % LANES];
                            let head = row.split_off_mut(..head_vectors).expect("each value has a group of queries");
                            for (sums, chunks) in head.iter_mut().zip(values.chunks_exact(E::CHUNKS)) {
                                E::decode(simd, chunks)
                                    .mul_add(weight, f32x16::load_array_ref(simd, sums))
                                    .store_array(sums);
                            }
                            vector += self.value_inverses.len();
                        }
                    }
                }
            },
        );
    }
}
