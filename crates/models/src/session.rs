//! Forward passes on one model, and the KV cache that they share.

use std::sync::Arc;

use plyglass_kernels::{AttentionSpan, Matrix};

use crate::architecture::ModelInfo;
use crate::{Device, InferenceError, Model, Pass};

/// The token that a new token follows. A session indexes its tokens in the order in which they were given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenParent {
    /// The token begins a sequence.
    Start,
    /// The token follows the previous one, which was a `Start` or a `Next`.
    Next,
    /// The token follows the one with this index. Tokens on other branches do not attend to it.
    Branch(u32),
}

/// A tree of tokens with their keys and values. Branches share the cache entries of their common ancestors.
pub struct Session<D: Device> {
    model: Arc<Model<D>>,
    spans: Vec<AttentionSpan>,
    kv_caches: Vec<D::KvCache>,
}

impl<D: Device> Session<D> {
    pub fn new(model: Arc<Model<D>>) -> Self {
        Self { model, spans: Vec::new(), kv_caches: Vec::new() }
    }

    pub fn model(&self) -> &Model<D> {
        &self.model
    }

    /// Keeps only the first `count` tokens.
    pub fn truncate(&mut self, count: usize) {
        self.spans.truncate(count);
        if count == 0 {
            self.kv_caches.clear();
        }
    }

    /// Appends `tokens` to a causal model's tree, and returns the logits after `tokens[logit_indices]`.
    ///
    /// The result is `[logit_indices, vocabulary]`, or `[logit_indices, label_count]` for a sequence classifier. Input
    /// that is refused leaves the session unchanged.
    pub async fn forward_causal(
        &mut self,
        tokens: &[u32],
        parents: &[TokenParent],
        logit_indices: &[u32],
    ) -> Result<Matrix, InferenceError> {
        let first_token = self.spans.len();
        self.append_tokens(tokens, parents)?;
        self.run_pass(tokens, first_token, logit_indices, None).await
    }

    /// Adds the spans of `tokens`, unless they are refused.
    pub(crate) fn append_tokens(&mut self, tokens: &[u32], parents: &[TokenParent]) -> Result<(), InferenceError> {
        let first_token = self.spans.len();
        self.append_spans(parents);
        let lengths = self.spans[first_token..].iter().map(|span| span.position as usize + 1);
        if let Err(error) = self.validate_input(tokens, lengths) {
            self.spans.truncate(first_token);
            return Err(error);
        }
        Ok(())
    }

    fn append_spans(&mut self, parents: &[TokenParent]) {
        let first_token = self.spans.len();
        for (index, token_parent) in (first_token as u32..).zip(parents) {
            let create_child = |parent: u32| {
                let span = self.spans[parent as usize];
                AttentionSpan { parent, position: span.position + 1, ..span }
            };
            self.spans.push(match *token_parent {
                TokenParent::Start => AttentionSpan { start: index, end: index + 1, parent: index, position: 0 },
                TokenParent::Next => AttentionSpan { end: index + 1, ..create_child(index - 1) },
                TokenParent::Branch(parent) => create_child(parent),
            });
        }
        if self.model.model_info.is_prefix_lm {
            let sequences = self.spans[first_token..].chunk_by_mut(|a, b| a.start == b.start);
            for prompt in sequences.filter(|spans| spans[0].position == 0) {
                let end = prompt.iter().fold(0, |end, span| end.max(span.end));
                for span in prompt {
                    span.end = end;
                }
            }
        }
    }

    /// Runs a bidirectional model on whole inputs, and returns the logits of each input's last `slots` tokens.
    ///
    /// The result is `[inputs · slots, vocabulary]`, or `[inputs, pointer.logit_count()]` with a pointer head.
    pub async fn forward_bidirectional(
        &mut self,
        inputs: &[Vec<u32>],
        slots: usize,
        segments: Option<usize>,
    ) -> Result<Matrix, InferenceError> {
        let (tokens, logit_indices) = self.set_inputs(inputs, slots)?;
        let outputs = self.run_pass(&tokens, 0, &logit_indices, segments).await?;
        Ok(self.model.model_info.convert_outputs(outputs))
    }

    /// Replaces the spans with those of bidirectional `inputs`, and returns the pass's tokens and logit indices.
    pub(crate) fn set_inputs(
        &mut self,
        inputs: &[Vec<u32>],
        slots: usize,
    ) -> Result<(Vec<u32>, Vec<u32>), InferenceError> {
        self.truncate(0);
        let ModelInfo { pointer, vocabulary, prefix_token_count, .. } = self.model.model_info;
        self.validate_input(&inputs.concat(), inputs.iter().map(Vec::len))?;
        let mut tokens = Vec::new();
        let mut logit_indices = Vec::new();
        for input in inputs {
            let start = tokens.len() as u32;
            tokens.extend((vocabulary as u32..).take(prefix_token_count).chain(input.iter().copied()));
            let end = tokens.len() as u32;
            self.spans.extend((0..end - start).map(|position| AttentionSpan { start, end, parent: start, position }));
            logit_indices.extend(if pointer.is_some() { start..end } else { end - slots as u32..end });
        }
        Ok((tokens, logit_indices))
    }

    fn validate_input(&self, tokens: &[u32], lengths: impl Iterator<Item = usize>) -> Result<(), InferenceError> {
        let ModelInfo { vocabulary, context, .. } = self.model.model_info;
        if let Some(length) = lengths.max().filter(|&length| length > context) {
            return Err(InferenceError::TooLong { length, context });
        }
        if let Some(&token) = tokens.iter().find(|&&token| token as usize >= vocabulary) {
            return Err(InferenceError::UnknownToken { token, vocabulary });
        }
        let capacity = self.model.max_cached_tokens;
        if self.spans.len() > capacity {
            return Err(InferenceError::CacheFull { token_count: self.spans.len(), capacity });
        }
        Ok(())
    }

    async fn run_pass(
        &mut self,
        tokens: &[u32],
        first_token: usize,
        logit_indices: &[u32],
        segments: Option<usize>,
    ) -> Result<Matrix, InferenceError> {
        let pass = self.create_pass(tokens, first_token, logit_indices);
        let Model { device, network, .. } = &*self.model;
        device.read_matrix(network.forward(device, &pass, &mut self.kv_caches, segments)).await
    }

    pub(crate) fn create_pass(&self, tokens: &[u32], first_token: usize, logit_indices: &[u32]) -> Pass<D> {
        let device = &self.model.device;
        let positions: Vec<u32> = self.spans[first_token..].iter().map(|span| span.position).collect();
        let is_every_row = logit_indices.iter().copied().eq(0..tokens.len() as u32);
        let mut layout = device.create_layout(&self.spans, first_token, logit_indices);
        if self.model.is_quantized {
            device.quantize_attention(&mut layout);
        }
        Pass {
            tokens: device.create_indices(tokens),
            positions: device.create_indices(&positions),
            logit_indices: (!is_every_row).then(|| device.create_indices(logit_indices)),
            layout,
        }
    }
}
