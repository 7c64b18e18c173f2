//! The properties that every architecture has.

use plyglass_kernels::Matrix;

use super::pointer::Pointer;

/// A longer context is limited to this many tokens. The longest recorded game needs about 1,900.
pub const MAX_CONTEXT: usize = 4096;

/// What callers need to know about a model of any architecture.
#[derive(Clone, Copy, Debug, Default)]
pub struct ModelInfo {
    /// The number of token ids.
    pub vocabulary: usize,
    /// The number of labels of a sequence classifier. Its rows of logits have this width instead of `vocabulary`.
    pub label_count: Option<usize>,
    /// The number of digits in a token id, if each digit has its own embedding.
    pub token_digits: Option<u32>,
    /// The most tokens in one sequence.
    pub context: usize,
    /// The default number of segments that an HRM runs. `None` for a causal model.
    pub segments: Option<usize>,
    pub pointer: Option<Pointer>,
    /// Whether a causal model attends bidirectionally within the prompt.
    pub is_prefix_lm: bool,
    /// The number of learned tokens, with ids from `vocabulary`, that precede every input.
    pub prefix_token_count: usize,
    /// Whether the embedding is also the output layer.
    pub(crate) tie_word_embeddings: bool,
}

impl ModelInfo {
    /// The logits that the output layer's `outputs` stand for. A pointer head gives one row for each grid.
    pub(crate) fn convert_outputs(&self, outputs: Matrix) -> Matrix {
        let Some(pointer) = self.pointer else { return outputs };
        let grids = outputs.values.chunks(pointer.cell_count() * pointer.output_width());
        let logits: Vec<_> = grids.map(|grid| pointer.compute_logits(grid)).collect();
        Matrix::new(pointer.logit_count(), logits.concat())
    }
}
