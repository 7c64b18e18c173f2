//! One layer's keys and values: those of prompts in panels of 16 tokens, and those of branches by token.

use bytemuck::{cast_mut, cast_ref};
use fearless_simd::{f32x16, prelude::*};

use super::AttentionInput;
use super::encoding::{Chunk, Encoding, ValueScale, Words};
use crate::lanes::{LANES, Lanes};

/// A panel begins with its tokens' key scales, value logarithms and value inverses.
const SCALE_WORDS: usize = 3;

/// The scales of one token's keys and values.
#[derive(Clone, Copy)]
pub(super) struct TokenScales {
    pub key: f32,
    pub value: ValueScale,
}

/// The keys and values of a layer's earlier passes. A pass overwrites every token from its first one.
#[derive(Default)]
pub struct KvCache {
    /// By panel: the scales, then `chunk_count` × 8 words of keys, then as many of values.
    panels: Vec<Words>,
    /// The number of chunks in one token's keys.
    chunk_count: usize,
    /// The token that the three lists below begin with. They have an unused entry for each later token of a prompt.
    first_branch_token: usize,
    branch_scales: Vec<TokenScales>,
    branch_keys: Vec<Chunk>,
    branch_values: Vec<Chunk>,
}

/// 16 consecutive tokens of prompts.
#[derive(Clone, Copy)]
pub(super) struct Panel<'a> {
    scales: &'a [Words; SCALE_WORDS],
    /// A lane for each token, and a word for each one or two dimensions.
    pub keys: &'a [[Words; 8]],
    /// For each 16 dimensions: a lane for each dimension, and a word for each one or two tokens.
    pub values: &'a [[Words; 8]],
}

impl Panel<'_> {
    #[inline(always)]
    pub fn get_key_scales(&self) -> &Lanes {
        cast_ref(&self.scales[0])
    }

    #[inline(always)]
    pub fn get_value_logarithms(&self) -> &Lanes {
        cast_ref(&self.scales[1])
    }

    #[inline(always)]
    pub fn get_value_inverses(&self) -> &Lanes {
        cast_ref(&self.scales[2])
    }
}

impl KvCache {
    #[inline(always)]
    fn get_panel_length(&self) -> usize {
        SCALE_WORDS + 16 * self.chunk_count
    }

    #[inline(always)]
    pub(super) fn list_panels(&self) -> Vec<Panel<'_>> {
        let panels = self.panels.chunks_exact(self.get_panel_length()).map(|words| {
            let (scales, rest) = words.split_first_chunk().expect("a panel has scales");
            let (keys, values) = rest.as_chunks().0.split_at(self.chunk_count);
            Panel { scales, keys, values }
        });
        panels.collect()
    }

    #[inline(always)]
    pub(super) fn get_branch_scales(&self, token: u32) -> TokenScales {
        self.branch_scales[token as usize - self.first_branch_token]
    }

    #[inline(always)]
    pub(super) fn get_branch_keys(&self, token: u32) -> &[Chunk] {
        &self.branch_keys[(token as usize - self.first_branch_token) * self.chunk_count..][..self.chunk_count]
    }

    #[inline(always)]
    pub(super) fn get_branch_values(&self, token: u32) -> &[Chunk] {
        &self.branch_values[(token as usize - self.first_branch_token) * self.chunk_count..][..self.chunk_count]
    }

    /// Stores the keys and values of the new tokens.
    #[inline(always)]
    pub(super) fn write<S: Simd, E: Encoding>(&mut self, simd: S, input: &AttentionInput) {
        let heads = input.heads;
        self.chunk_count = heads.key_width() / LANES * E::CHUNKS;
        self.resize(input);
        simd.vectorize(
            #[inline(always)]
            || {
                let split = |row| <[f32]>::split_at(row, heads.query_width()).1.split_at(heads.key_width());
                // The scales have a loop of their own, so that the latencies of their reductions overlap.
                let mut factors = Vec::with_capacity(input.projections.row_count());
                for (keys, values) in input.projections.rows().map(split) {
                    factors.push((E::find_key_factor(simd, keys), E::find_value_scale(simd, values)));
                }
                let rows = input.projections.rows().map(split).zip(factors);
                for (token, ((keys, values), (key_factor, mut value))) in (input.get_first_token()..).zip(rows) {
                    // A key that is not finite makes the softmax's total NaN.
                    let key = key_factor.recip();
                    value.inverse += 0.0 * key;
                    let row = TokenRow { keys, values, key_factor, scales: TokenScales { key, value } };
                    match token < input.spans[token].end as usize {
                        true => self.write_prompt_token::<S, E>(simd, token, row),
                        false => self.write_branch_token::<S, E>(simd, token, row),
                    }
                }
            },
        );
    }

    fn resize(&mut self, input: &AttentionInput) {
        let first_token = input.get_first_token();
        let new_spans = &input.spans[first_token..];
        let prompt_end = new_spans.iter().fold(0, |end, span| end.max(span.end as usize));
        let length = self.panels.len().max(prompt_end.div_ceil(LANES) * self.get_panel_length());
        self.panels.resize(length, Words::default());

        let Some(first_new_branch) =
            (first_token..input.spans.len()).find(|&token| token >= input.spans[token].end as usize)
        else {
            self.resize_branches(self.branch_scales.len().min(first_token.saturating_sub(self.first_branch_token)));
            return;
        };
        if self.branch_scales.is_empty() || first_token <= self.first_branch_token {
            self.first_branch_token = first_new_branch;
        }
        self.resize_branches(input.spans.len() - self.first_branch_token);
    }

    fn resize_branches(&mut self, count: usize) {
        self.branch_scales.resize(count, TokenScales { key: 0.0, value: ValueScale { logarithm: 0.0, inverse: 0.0 } });
        self.branch_keys.resize(count * self.chunk_count, Chunk::default());
        self.branch_values.resize(count * self.chunk_count, Chunk::default());
    }

    #[inline(always)]
    fn write_prompt_token<S: Simd, E: Encoding>(&mut self, simd: S, token: usize, row: TokenRow) {
        let lane = token % LANES;
        let length = self.get_panel_length();
        let (scales, rest) = self.panels[token / LANES * length..][..length].split_at_mut(SCALE_WORDS);
        let TokenScales { key, value } = row.scales;
        for (words, scale) in scales.iter_mut().zip([key, value.logarithm, value.inverse]) {
            cast_mut::<_, Lanes>(words).0[lane] = scale;
        }
        let (keys, values) = rest.split_at_mut(8 * self.chunk_count);
        for (vector, panel) in row.keys.as_chunks().0.iter().zip(keys.chunks_exact_mut(8 * E::CHUNKS)) {
            let vector = f32x16::load_array_ref(simd, vector) * row.key_factor;
            for (index, words) in panel.as_chunks_mut::<8>().0.iter_mut().enumerate() {
                for (words, word) in words.iter_mut().zip(E::encode(vector, index).to_array()) {
                    words.0[lane] = word;
                }
            }
        }
        for (vector, panel) in row.values.as_chunks().0.iter().zip(values.chunks_exact_mut(8 * E::CHUNKS)) {
            E::store_values(simd, f32x16::load_array_ref(simd, vector) * value.inverse, token, panel);
        }
    }

    #[inline(always)]
    fn write_branch_token<S: Simd, E: Encoding>(&mut self, simd: S, token: usize, row: TokenRow) {
        let index = token - self.first_branch_token;
        self.branch_scales[index] = row.scales;
        let first_chunk = index * self.chunk_count;
        encode_row::<S, E>(simd, row.keys, row.key_factor, self.branch_keys[first_chunk..].iter_mut());
        encode_row::<S, E>(simd, row.values, row.scales.value.inverse, self.branch_values[first_chunk..].iter_mut());
    }
}

/// One token's keys and values before they are encoded.
struct TokenRow<'a> {
    keys: &'a [f32],
    values: &'a [f32],
    key_factor: f32,
    scales: TokenScales,
}

/// Encodes `values · factor` in the first of `chunks`.
#[inline(always)]
pub(super) fn encode_row<'a, S: Simd, E: Encoding>(
    simd: S,
    values: &[f32],
    factor: f32,
    mut chunks: impl Iterator<Item = &'a mut Chunk>,
) {
    for vector in values.as_chunks().0 {
        let vector = f32x16::load_array_ref(simd, vector) * factor;
        for (index, chunk) in (0..E::CHUNKS).zip(&mut chunks) {
            E::encode(vector, index).store_array(chunk);
        }
    }
}
