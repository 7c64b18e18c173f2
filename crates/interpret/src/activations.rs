//! The hidden states and the attention for one position's prompt.

use plyglass_eval::model::{ModelError, Sampling, fit_prompt};
use plyglass_games::notation::Token;
use plyglass_games::{Game, fen};
use plyglass_models::{Capture, CaptureInput, CaptureOptions, Matrix, Stage, TokenParent};
use safetensors::Dtype;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::interpreter::{Interpreter, convert_inference_error};
use crate::tensor_file::write_tensors;
use crate::tokens::{InputToken, describe_prompt};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AttentionQuery {
    /// One attention call, counted over the stages' blocks. Without a `head`, the mean of its heads.
    Call { call_index: usize, head: Option<usize> },
    /// Attention rollout (Abnar and Zuidema, 2020): the product over all calls of half the identity and half the mean head.
    Rollout,
}

pub struct Activations {
    /// One for each row of the pass: an HRM's learned prefix, the prompt, and an HRM's slots.
    pub tokens: Vec<InputToken>,
    /// The row whose logits give the first token of the move. A pointer head reads every row, and has none.
    pub answer_row: Option<usize>,
    token_ids: Vec<Token>,
    fen: String,
    capture: Capture,
}

impl Interpreter {
    pub fn capture_activations(&self, game: &Game, sampling: Sampling) -> Result<Activations, ModelError> {
        let prompt = fit_prompt(&*self.notation, game, self.shape.context, sampling.new_tokens)?;
        let create_token = |text: &str| InputToken { text: text.into(), ..InputToken::default() };
        let mut tokens = vec![create_token("<prefix>"); self.model.model_info.prefix_token_count];
        tokens.extend(describe_prompt(&*self.notation, game, &prompt));
        let mut token_ids = prompt.tokens;
        let mut answer_row = self.shape.causal.then(|| tokens.len() - 1);
        if let Some(slot_token) = self.notation.get_slot_token().filter(|_| !self.shape.causal) {
            answer_row = Some(tokens.len());
            tokens.extend(vec![create_token("<slot>"); sampling.new_tokens]);
            token_ids.extend(vec![slot_token; sampling.new_tokens]);
        }
        let mut parents = vec![TokenParent::Next; token_ids.len()];
        parents[0] = TokenParent::Start;
        let inputs = std::slice::from_ref(&token_ids);
        let input = match self.shape.causal {
            true => CaptureInput::Causal { tokens: &token_ids, parents: &parents, logit_indices: &[] },
            false => CaptureInput::Bidirectional { inputs, slots: 0, segments: sampling.segments },
        };
        let options = CaptureOptions { keeps_everything: true, ablated_head: None };
        let capture = self.model.capture(input, options).map_err(convert_inference_error)?;
        Ok(Activations { tokens, answer_row, token_ids, fen: fen(game.position()), capture })
    }
}

/// `weights · attention`, averaged over the heads of `attention` `[heads · tokens, tokens]`.
fn propagate(weights: &[f32], attention: &Matrix) -> Vec<f32> {
    let head_count = attention.row_count() / attention.columns;
    let mut sums = vec![0.0; attention.columns];
    for (row, weight) in attention.rows().zip(weights.iter().cycle()) {
        for (sum, value) in sums.iter_mut().zip(row) {
            *sum += weight * value / head_count as f32;
        }
    }
    sums
}

impl Activations {
    pub fn get_stages(&self) -> &[Stage] {
        &self.capture.stages
    }

    /// How much the token at `row` attends to each token. Returns `None` if an index is out of range.
    pub fn compute_attention(&self, query: AttentionQuery, row: usize) -> Option<Vec<f32>> {
        let mut weights = vec![0.0; self.tokens.len()];
        *weights.get_mut(row)? = 1.0;
        let AttentionQuery::Call { call_index, head } = query else {
            for attention in self.capture.attention.iter().rev() {
                let attended = propagate(&weights, attention);
                for (weight, attended) in weights.iter_mut().zip(attended) {
                    *weight = weight.midpoint(attended);
                }
            }
            return Some(weights);
        };
        let attention = self.capture.attention.get(call_index)?;
        match head {
            Some(head) => Some(attention.rows().nth(head * attention.columns + row)?.to_vec()),
            None => Some(propagate(&weights, attention)),
        }
    }

    /// `input_ids`, then `hidden_states.N` `[tokens, hidden_size]` and `attentions.N` `[heads, tokens, tokens]`.
    pub fn to_safetensors(&self) -> Vec<u8> {
        let token_count = self.tokens.len();
        let token_ids: Vec<i64> = self.token_ids.iter().copied().map(i64::from).collect();
        let mut tensors =
            vec![("input_ids".into(), Dtype::I64, vec![token_ids.len()], bytemuck::cast_slice(&token_ids))];
        for (index, state) in self.capture.states.iter().enumerate() {
            let shape = vec![token_count, state.columns];
            tensors.push((format!("hidden_states.{index}"), Dtype::F32, shape, bytemuck::cast_slice(&state.values)));
        }
        for (index, weights) in self.capture.attention.iter().enumerate() {
            let shape = vec![weights.row_count() / token_count, token_count, token_count];
            tensors.push((format!("attentions.{index}"), Dtype::F32, shape, bytemuck::cast_slice(&weights.values)));
        }
        write_tensors::<&[u8]>(
            &tensors,
            &json!({"fen": self.fen, "tokens": self.tokens, "stages": self.capture.stages}),
        )
    }
}
