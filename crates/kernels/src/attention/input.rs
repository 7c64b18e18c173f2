//! The inputs of attention: head sizes and the tree of tokens.

use bytemuck::{Pod, Zeroable};

use crate::Matrix;

/// The number of attention heads, and their size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Heads {
    pub query: usize,
    /// Divides `query`: neighbouring query heads share a key and value.
    pub key_value: usize,
    pub size: usize,
}

impl Heads {
    pub fn query_width(&self) -> usize {
        self.query * self.size
    }

    pub fn key_width(&self) -> usize {
        self.key_value * self.size
    }

    /// The width of queries, keys and values side by side.
    pub fn projection_width(&self) -> usize {
        self.query_width() + 2 * self.key_width()
    }
}

/// The tokens that one token attends to: the range `start..end` of its prompt, then itself and its ancestors
/// after that range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct AttentionSpan {
    pub start: u32,
    pub end: u32,
    /// The index of the previous token. It is read only for a token on a branch.
    pub parent: u32,
    /// The distance from the first token of the sequence.
    pub position: u32,
}

/// The arguments of [`super::attend`].
#[derive(Clone, Copy)]
pub struct AttentionInput<'a> {
    /// The queries, keys and values of the new tokens, `[tokens, heads.projection_width()]`.
    pub projections: &'a Matrix,
    /// The spans of every token so far. The new tokens are the last.
    pub spans: &'a [AttentionSpan],
    /// The rows of `projections` to compute the result for.
    pub query_rows: &'a [u32],
    pub heads: Heads,
    /// Added to the scores. It has a row for each head and query position, and a column for each key.
    pub bias: Option<&'a Matrix>,
    /// A token attends only to this many most recent positions, including its own.
    pub sliding_window: Option<u32>,
    /// Whether the products are in 16-bit integers instead of f32. It is the same in every pass on one cache.
    pub is_quantized: bool,
}

impl AttentionInput<'_> {
    /// The index in `spans` of the first new token.
    #[inline(always)]
    pub(super) fn get_first_token(&self) -> usize {
        self.spans.len() - self.projections.row_count()
    }

    /// The first position inside the sliding window of the token with `span`.
    #[inline(always)]
    pub(super) fn get_first_position(&self, span: AttentionSpan) -> u32 {
        self.sliding_window.map_or(0, |window| (span.position + 1).saturating_sub(window))
    }
}
