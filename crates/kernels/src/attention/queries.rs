//! The queries of a pass, encoded in tiles.

use std::ops::Range;

use fearless_simd::prelude::*;

use super::AttentionInput;
use super::encoding::{Chunk, Encoding};
use super::kv_cache::encode_row;
use crate::LANES;

/// What one query attends to in its prompt.
#[derive(Clone, Default)]
pub struct Query {
    /// The factor that turns its products with keys into scores.
    pub scale: f32,
    pub keys: Range<usize>,
    /// The index of its prompt's first token.
    pub prompt_start: usize,
    pub position: usize,
}

/// Tiles of `ROWS` queries. The last tile repeats the last query.
pub struct Queries<const ROWS: usize> {
    pub tiles: Vec<[Query; ROWS]>,
    /// By tile and head, `head_chunks` chunks of each query.
    chunks: Vec<[Chunk; ROWS]>,
    pub head_chunks: usize,
    row_chunks: usize,
}

impl<const ROWS: usize> Queries<ROWS> {
    /// `scale` multiplies `q · k`.
    #[inline(always)]
    pub fn encode<S: Simd, E: Encoding>(simd: S, input: &AttentionInput, scale: f32) -> Self {
        let head_chunks = input.heads.size / LANES * E::CHUNKS;
        let row_chunks = input.heads.query * head_chunks;
        let tile_count = input.query_rows.len().div_ceil(ROWS);
        let mut tiles = vec![std::array::from_fn(|_| Query::default()); tile_count];
        let mut chunks = vec![[Chunk::default(); ROWS]; tile_count * row_chunks];
        let spans = &input.spans[input.get_first_token()..];
        for ((rows, tile), chunks) in input.query_rows.chunks(ROWS).zip(&mut tiles).zip(chunks.chunks_mut(row_chunks)) {
            for (index, query) in tile.iter_mut().enumerate() {
                let row = rows[index.min(rows.len() - 1)] as usize;
                let values = &input.projections.row(row)[..input.heads.query_width()];
                let factor = E::find_key_factor(simd, values);
                encode_row::<S, E>(simd, values, factor, chunks.iter_mut().map(|chunks| &mut chunks[index]));
                let span = spans[row];
                let first_key = span.end.min(span.start + input.get_first_position(span));
                *query = Query {
                    scale: scale / factor,
                    keys: first_key as usize..span.end as usize,
                    prompt_start: span.start as usize,
                    position: span.position as usize,
                };
            }
        }
        Self { tiles, chunks, head_chunks, row_chunks }
    }

    /// The chunks of every head of `tile`.
    #[inline(always)]
    pub fn get_chunks(&self, tile: usize) -> &[[Chunk; ROWS]] {
        &self.chunks[tile * self.row_chunks..][..self.row_chunks]
    }
}
