//! Attention in two dispatches: the first rotates and caches the heads, and the second attends.

use std::ops::Range;

use bytemuck::cast_slice;
use plyglass_kernels::{AttentionSpan, Heads};

use super::launch::{Buffer, Kernel, compute_flat_grid};
use super::product::Product;
use super::{Gpu, get_column_count, get_vec4_shape};
use crate::{Attention, Device};

/// The most queries in a workgroup.
const TILE: usize = 32;

pub struct Layout {
    /// The span of each token in the session, and then the rows and tiles of both lists of queries.
    buffer: Buffer,
    token_count: usize,
    first_token: usize,
    all: Queries,
    logit_indices: Queries,
}

/// Where a list of queries is in [`Layout::buffer`].
struct Queries {
    /// The 32-bit words that hold each query's row.
    rows: Range<usize>,
    /// The records that hold each workgroup's first query, how many it has, and the keys that any of them sees.
    tiles: Range<usize>,
}

impl Queries {
    fn append(records: &mut Vec<[u32; 4]>, spans: &[AttentionSpan], rows: &[u32]) -> Self {
        let span = |row: &u32| spans[*row as usize];
        let first_tile = records.len();
        let mut first_query = 0;
        for tile in rows.chunk_by(|a, b| span(a).start == span(b).start).flat_map(|sequence| sequence.chunks(TILE)) {
            let end = tile.iter().fold(0, |end, row| end.max(span(row).end));
            records.push([first_query, tile.len() as u32, span(&tile[0]).start, end]);
            first_query += tile.len() as u32;
        }
        let tiles = first_tile..records.len();
        records.resize(tiles.end + rows.len().div_ceil(4), [0; 4]);
        records[tiles.end..].as_flattened_mut()[..rows.len()].copy_from_slice(rows);
        Self { rows: 4 * tiles.end..4 * tiles.end + rows.len(), tiles }
    }
}

impl Layout {
    pub fn new(gpu: &Gpu, spans: &[AttentionSpan], first_token: usize, logit_indices: &[u32]) -> Self {
        let new_spans = &spans[first_token..];
        let all_rows: Vec<u32> = (0..new_spans.len() as u32).collect();
        let mut records = cast_slice(spans).to_vec();
        let all = Queries::append(&mut records, new_spans, &all_rows);
        let logit_indices = Queries::append(&mut records, new_spans, logit_indices);
        Self { buffer: gpu.upload(records, 4), token_count: spans.len(), first_token, all, logit_indices }
    }
}

fn specialize_for_heads(kernel: Kernel, heads: Heads) -> Kernel {
    kernel.with("QUERY_HEADS", heads.query).with("KEY_HEADS", heads.key_value).with("HEAD", heads.size / 4)
}

impl Gpu {
    /// Grows the cache `[capacity, 2 · key_width]` geometrically to hold every token, and keeps those of earlier passes.
    pub(super) fn reserve_kv_cache<'a>(
        &self,
        kv_cache: &'a mut Option<Buffer>,
        layout: &Layout,
        heads: Heads,
    ) -> &'a Buffer {
        let tokens = layout.token_count;
        let too_small = kv_cache.take_if(|kv_cache| get_vec4_shape(kv_cache).0 < tokens);
        kv_cache.get_or_insert_with(|| {
            let grown =
                self.allocate((tokens + tokens / 4).min(self.get_max_cached_tokens(heads)), 2 * heads.key_width());
            if let Some(old) = too_small.filter(|_| layout.first_token > 0) {
                let count = layout.first_token * get_vec4_shape(&old).1;
                self.launch(Kernel::copy(), compute_flat_grid(count), &[&old, &grown], &[count]);
            }
            grown
        })
    }

    pub(super) fn prepare_qkv(&self, qkv: &Buffer, attention: &Attention<Self>, layout: &Layout, kv_cache: &Buffer) {
        let heads = attention.heads;
        let unused = &layout.buffer;
        let (query_weight, key_weight, epsilon) = attention.head_norms.unwrap_or((unused, unused, 0.0));
        let kernel = specialize_for_heads(Kernel::prepare_qkv(), heads)
            .with("NORMALIZE", attention.head_norms.is_some())
            .with("ROTATE", attention.cos_sin.is_some());
        let count = get_vec4_shape(qkv).0 * get_column_count(qkv) / heads.size;
        let tensors = [qkv, kv_cache, &layout.buffer, attention.cos_sin.unwrap_or(unused), query_weight, key_weight];
        self.launch(
            kernel,
            compute_flat_grid(count * 8),
            &tensors,
            &[count, layout.first_token, epsilon.to_bits() as usize],
        );
    }

    /// Computes `product`, writes its keys and values to `kv_cache`, and returns its queries.
    ///
    /// `attention` must have no head norms, as a head can span several workgroups.
    pub(super) fn project_qkv(
        &self,
        product: &Product,
        attention: &Attention<Self>,
        layout: &Layout,
        kv_cache: &Buffer,
    ) -> Buffer {
        let queries = self.allocate(product.get_row_count(), attention.heads.query_width());
        let kernel =
            specialize_for_heads(Kernel::linear_qkv(), attention.heads).with("ROTATE", attention.cos_sin.is_some());
        let tensors = [&queries, kv_cache, &layout.buffer, attention.cos_sin.unwrap_or(&layout.buffer)];
        self.launch_product(kernel, product, &tensors, layout.first_token);
        queries
    }

    /// Each row of `query_matrix` begins with a token's queries.
    pub(super) fn compute_attention(
        &self,
        query_matrix: &Buffer,
        attention: &Attention<Self>,
        layout: &Layout,
        kv_cache: &Buffer,
    ) -> Buffer {
        let queries = if attention.logit_rows_only { &layout.logit_indices } else { &layout.all };
        let out = self.allocate(queries.rows.len(), attention.heads.query_width());
        let kernel = specialize_for_heads(Kernel::attend(), attention.heads)
            .with("BIAS_WIDTH", attention.bias.map_or(0, get_column_count))
            .with("WINDOW", attention.sliding_window.unwrap_or(0));
        let records = &layout.buffer;
        let tensors = [query_matrix, kv_cache, records, records, records, attention.bias.unwrap_or(records), &out];
        let parameters = [layout.first_token, get_vec4_shape(query_matrix).1, queries.rows.start, queries.tiles.start];
        self.launch(kernel, [queries.tiles.len(), attention.heads.query], &tensors, &parameters);
        out
    }
}
