//! The norms and rotary positions of queries and keys.

use fearless_simd::{Level, dispatch, f32x4, f32x8, prelude::*};

use super::{AttentionSpan, Heads};
use crate::rowwise::normalize_row;
use crate::{Matrix, RmsNorm};

/// Rotary positions for one token's heads. `cos_sin` holds half a head of cosines, then as many sines.
pub fn apply_rope(heads: &mut [f32], cos_sin: &[f32]) {
    dispatch!(Level::new(), simd => rotate_heads(simd, heads, cos_sin));
}

/// Applies `norms` to each query head and to each key head of `projections`, and then the rotary table `cos_sin`.
///
/// `projections` has a row for each of `spans`. `cos_sin` is `[positions, heads.size]`.
pub fn normalize_and_rotate(
    projections: &mut Matrix,
    spans: &[AttentionSpan],
    heads: Heads,
    norms: Option<[RmsNorm; 2]>,
    cos_sin: Option<&Matrix>,
) {
    dispatch!(Level::new(), simd => {
        for (row, span) in projections.rows_mut().zip(spans) {
            let queries_and_keys = &mut row[..heads.query_width() + heads.key_width()];
            if let Some(norms) = norms {
                for (index, head) in queries_and_keys.chunks_exact_mut(heads.size).enumerate() {
                    normalize_row(simd, head, norms[usize::from(index >= heads.query)]);
                }
            }
            if let Some(cos_sin) = cos_sin {
                rotate_heads(simd, queries_and_keys, cos_sin.row(span.position as usize));
            }
        }
    });
}

#[inline(always)]
fn rotate_heads<S: Simd>(simd: S, heads: &mut [f32], cos_sin: &[f32]) {
    match cos_sin.len().is_multiple_of(16) {
        true => rotate_with::<S, f32x8<S>, 8>(simd, heads, cos_sin),
        false => rotate_with::<S, f32x4<S>, 4>(simd, heads, cos_sin),
    }
}

#[inline(always)]
fn rotate_with<S: Simd, V: SimdFloat<S, Element = f32>, const N: usize>(simd: S, heads: &mut [f32], cos_sin: &[f32]) {
    let half = cos_sin.len() / N / 2;
    let (cosines, sines) = cos_sin.as_chunks::<N>().0.split_at(half);
    for head in heads.as_chunks_mut::<N>().0.chunks_exact_mut(2 * half) {
        let (first, second) = head.split_at_mut(half);
        for index in 0..half {
            let cos = V::from_slice(simd, &cosines[index]);
            let sin = V::from_slice(simd, &sines[index]);
            let a = V::from_slice(simd, &first[index]);
            let b = V::from_slice(simd, &second[index]);
            (a * cos - b * sin).store_slice(&mut first[index]);
            (b * cos + a * sin).store_slice(&mut second[index]);
        }
    }
}
