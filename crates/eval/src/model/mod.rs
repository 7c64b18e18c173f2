//! Move prediction with a language model: prompts, tree decoding and sampling.

mod distribution;
mod inspection;
mod move_probabilities;
mod move_query;
mod prediction;
mod prompt;
mod rng;
#[cfg(test)]
mod tests;
mod tree_decoder;

use std::sync::Arc;

pub use distribution::{Distribution, Sampling};
pub use inspection::{Branch, Inspection, Sample};
pub use move_probabilities::{MoveProbabilities, compute_log_loss};
pub use move_query::{MoveDistribution, MoveQuery, PartialSequence};
use plyglass_games::notation::Token;
pub use prediction::{Diagnostics, MovePrediction};
pub use prompt::{Prompt, PromptError, compute_min_context, fit_prompt};
pub use rng::SeededRng;
use serde::{Deserialize, Serialize};
use thiserror::Error;
pub use tree_decoder::{Cursor, TreeDecoder};

/// Why a model gave no prediction.
#[derive(Clone, Debug, Error)]
pub enum ModelError {
    #[error(transparent)]
    Prompt(#[from] PromptError),
    /// The predictor's forward pass failed.
    #[error(transparent)]
    Inference(Arc<dyn std::error::Error + Send + Sync>),
    #[error("the model's logits are NaN or infinite: its activations overflow, so use another checkpoint")]
    NonFiniteLogits,
    #[error("a board model takes {expected} tokens; found {actual}")]
    BoardLength { expected: usize, actual: usize },
    #[error("the game is over")]
    GameOver,
}

/// What evaluations need to know of a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// Whether the model generates token by token, or predicts all its slots in one pass.
    pub causal: bool,
    /// Whether a prompt's KV cache stays valid when tokens are appended to the prompt.
    pub extends_prompts: bool,
    /// The most tokens in a prompt and its answer.
    pub context: usize,
}

/// Where a token goes in a causal model's tree. Tokens are numbered in the order that they are given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenParent {
    PromptStart,
    InPrompt,
    After(u32),
}

/// Token ids in, rows of logits out.
#[expect(async_fn_in_trait, reason = "a browser's futures cannot be Send")]
pub trait Predictor {
    fn shape(&self) -> Shape;

    /// Truncates the KV cache to the first `count` tokens.
    fn truncate(&mut self, count: usize);

    /// For a causal model: the logits after each of the new tokens that `logit_indices` indexes.
    async fn forward_causal(
        &mut self,
        tokens: &[Token],
        parents: &[TokenParent],
        logit_indices: &[u32],
    ) -> Result<Vec<Vec<f32>>, ModelError>;

    /// For a bidirectional model: the logits of each input's last `slots` positions.
    async fn forward_bidirectional(
        &mut self,
        inputs: &[Vec<Token>],
        slots: usize,
        segments: Option<usize>,
    ) -> Result<Vec<Vec<f32>>, ModelError>;
}
