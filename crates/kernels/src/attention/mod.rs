//! Tree attention: a prompt, and branches of tokens that continue it.
//!
//! Many queries share a prompt, so its keys are scored in tiles. A branch's keys are scored one at a time, which keeps
//! the cost of a query independent of the number of branches. One softmax joins the two.

mod branches;
mod encoding;
mod input;
mod kv_cache;
mod positions;
mod prompt;
mod queries;
mod weights;

use branches::BranchWeights;
use encoding::{Encoding, Float, Integer};
use fearless_simd::{Level, dispatch, prelude::*};
pub use input::{AttentionInput, AttentionSpan, Heads};
pub use kv_cache::KvCache;
pub use positions::{apply_rope, normalize_and_rotate};
use queries::Queries;
pub use weights::compute_attention_weights;

use crate::{LANES, Matrix};

/// Appends the new keys and values to `kv_cache`, and computes `softmax(q · kᵀ / √size + bias) · v`.
///
/// The result is `[query_rows, heads.query_width()]`. A row does not depend on how its cache was divided into passes.
pub fn attend(input: &AttentionInput, kv_cache: &mut KvCache) -> Matrix {
    attend_at_level(Level::new(), input, kv_cache)
}

fn attend_at_level(level: Level, input: &AttentionInput, kv_cache: &mut KvCache) -> Matrix {
    let size = input.heads.size;
    let scale = (size as f32).sqrt().recip();
    if size.is_multiple_of(LANES) {
        return attend_padded_heads(level, input, scale, kv_cache);
    }
    let heads = Heads { size: size.next_multiple_of(LANES), ..input.heads };
    let projections = &input.projections.resize_groups(size, heads.size);
    let padded = attend_padded_heads(level, &AttentionInput { projections, heads, ..*input }, scale, kv_cache);
    padded.resize_groups(heads.size, size)
}

/// The size of a head is a multiple of [`LANES`]. `scale` multiplies `q · k`.
fn attend_padded_heads(level: Level, input: &AttentionInput, scale: f32, kv_cache: &mut KvCache) -> Matrix {
    match input.is_quantized {
        true => dispatch!(level, simd => attend_with::<_, Integer>(simd, input, scale, kv_cache)),
        false => dispatch!(level, simd => attend_with::<_, Float>(simd, input, scale, kv_cache)),
    }
}

/// The tiles are the largest whose sums stay in registers.
#[inline(always)]
fn attend_with<S: Simd, E: Encoding>(simd: S, input: &AttentionInput, scale: f32, kv_cache: &mut KvCache) -> Matrix {
    match S::f32s::LEN {
        16 => attend_in_tiles::<S, E, 8>(simd, input, scale, kv_cache),
        8 => attend_in_tiles::<S, E, 4>(simd, input, scale, kv_cache),
        _ => attend_in_tiles::<S, E, 2>(simd, input, scale, kv_cache),
    }
}

#[inline(always)]
fn attend_in_tiles<S: Simd, E: Encoding, const ROWS: usize>(
    simd: S,
    input: &AttentionInput,
    scale: f32,
    kv_cache: &mut KvCache,
) -> Matrix {
    let mut out = Matrix::zeros(input.query_rows.len(), input.heads.query_width());
    kv_cache.write::<S, E>(simd, input);
    let queries = Queries::<ROWS>::encode::<S, E>(simd, input, scale);
    let mut branch_weights = BranchWeights::compute_scores::<S, E, ROWS>(simd, input, &queries, kv_cache);
    prompt::attend::<S, E, ROWS>(simd, input, &queries, kv_cache, &mut branch_weights, &mut out);
    branch_weights.add_values::<S, E>(simd, input.heads, kv_cache, &mut out);
    out
}

#[cfg(test)]
mod tests;
