//! The attention weights themselves, which the other kernels never store.

use super::{AttentionSpan, Heads};
use crate::{FloatWeights, Matrix};

/// `softmax(q · kᵀ / √size + bias)` for one sequence without branches, as `[heads.query · tokens, tokens]`.
///
/// `projections` is `[tokens, heads.projection_width()]`. The other parameters are those of [`super::AttentionInput`].
pub fn compute_attention_weights(
    projections: &Matrix,
    spans: &[AttentionSpan],
    heads: Heads,
    bias: Option<&Matrix>,
    sliding_window: Option<u32>,
) -> Matrix {
    let token_count = projections.row_count();
    let slice_head = |index: usize| {
        let values = projections.rows().flat_map(|row| &row[index * heads.size..][..heads.size]);
        Matrix::new(heads.size, values.copied().collect())
    };
    let scale = (heads.size as f32).sqrt().recip();
    let mut weights = Matrix::zeros(heads.query * token_count, token_count);
    let mut rows = weights.rows_mut();
    for head in 0..heads.query {
        let keys = slice_head(heads.query + head / (heads.query / heads.key_value));
        let products = FloatWeights::pack(&keys).multiply(&slice_head(head));
        for (query, (span, row)) in spans.iter().zip(&mut rows).enumerate() {
            let first_key = sliding_window.map_or(0, |window| (query + 1).saturating_sub(window as usize));
            let visible = &mut row[first_key..span.end as usize];
            for (key, score) in (first_key..).zip(visible.iter_mut()) {
                let offset = bias.map_or(0.0, |bias| bias.row(head * bias.columns + query)[key]);
                *score = products.row(query)[key] * scale + offset;
            }
            apply_softmax(visible);
        }
    }
    weights
}

fn apply_softmax(scores: &mut [f32]) {
    let max_score = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    for score in &mut *scores {
        *score = (*score - max_score).exp();
    }
    let total: f32 = scores.iter().sum();
    for score in scores {
        *score /= total;
    }
}
