//! The Hierarchical Reasoning Model: two stacks of bidirectional post-norm blocks, run in nested cycles.
//!
//! In each cycle, `low = L(low + high + input)` runs `L_cycles` times, and then `high = H(high + low)` once.

use plyglass_kernels::{Activation, Heads, Matrix};
use serde::Deserialize;

use super::blocks::{BlockShape, GatedMlp, gather_optional};
use super::model_info::{MAX_CONTEXT, ModelInfo};
use super::pointer::Pointer;
use super::rotary::RopeConfig;
use super::stage::{Cycles, Stage};
use crate::error::require;
use crate::{Attention, Backend, Linear, LoadError, ParameterLoader, Pass, Role};

pub const EMBEDDING: &str = "inner.embed_tokens.embedding_weight";

#[derive(Clone, Debug, Deserialize)]
pub struct HrmConfig {
    vocab_size: usize,
    hidden_size: usize,
    num_heads: usize,
    expansion: Option<f64>,
    intermediate_size: Option<usize>,
    #[serde(rename = "H_layers")]
    high_layers: usize,
    #[serde(rename = "L_layers")]
    low_layers: usize,
    #[serde(rename = "H_cycles")]
    high_cycles: usize,
    #[serde(rename = "L_cycles")]
    low_cycles: usize,
    halt_max_steps: usize,
    pos_encodings: String,
    seq_len: usize,
    // The original trainer leaves these two out of its config, and uses these values.
    #[serde(default = "get_default_theta")]
    rope_theta: f32,
    #[serde(default = "get_default_epsilon")]
    rms_norm_eps: f32,
    #[serde(default)]
    puzzle_emb_ndim: usize,
    #[serde(default)]
    num_puzzle_identifiers: usize,
    /// Present in a model that reads a grid.
    pointer: Option<Pointer>,
    /// The number of base-`vocab_size` digits in a token id. The token's embedding is the sum of its digits' embeddings.
    token_digits: Option<u32>,
}

fn get_default_theta() -> f32 {
    10_000.0
}

fn get_default_epsilon() -> f32 {
    1e-5
}

impl HrmConfig {
    pub(super) fn validate(&self) -> Result<(), LoadError> {
        for (field, count) in [
            ("num_heads", self.num_heads),
            ("H_layers", self.high_layers),
            ("L_layers", self.low_layers),
            ("H_cycles", self.high_cycles),
            ("L_cycles", self.low_cycles),
            ("halt_max_steps", self.halt_max_steps),
        ] {
            require((1..=64).contains(&count), field, count, "1 to 64")?;
        }

        require(
            self.hidden_size.is_multiple_of(self.num_heads),
            "hidden_size",
            self.hidden_size,
            "multiples of num_heads",
        )?;
        self.get_block_shape().validate()?;
        require(
            ["rope", "learned"].contains(&&*self.pos_encodings),
            "pos_encodings",
            &self.pos_encodings,
            "rope and learned",
        )?;
        require(
            self.get_prefix_token_count() <= 64 * usize::from(self.pointer.is_none()),
            "puzzle_emb_ndim",
            self.puzzle_emb_ndim,
            "64 tokens' worth, and none with a pointer",
        )?;
        // With several, a result would depend on a puzzle's index in the training set.
        require(
            self.get_prefix_token_count() == 0 || self.num_puzzle_identifiers == 1,
            "num_puzzle_identifiers",
            self.num_puzzle_identifiers,
            1,
        )?;
        if let Some(digits) = self.token_digits {
            require(digits == 3 && self.vocab_size == 16, "token_digits", digits, "3, with a vocab_size of 16")?;
            require(self.pointer.is_some(), "token_digits", digits, "only with a pointer")?;
        }
        if let Some(pointer) = self.pointer {
            pointer.validate(self.seq_len)?;
        }
        Ok(())
    }

    pub(super) fn get_block_shape(&self) -> BlockShape {
        let width = self.hidden_size;
        let count = self.num_heads;
        let expanded = self
            .expansion
            .map(|expansion| ((expansion * width as f64 * 2.0 / 3.0).round().min(1e6) as usize).next_multiple_of(256));
        let heads = Heads { query: count, key_value: count, size: width / count };
        BlockShape { hidden_size: width, heads, intermediate_size: self.intermediate_size.or(expanded).unwrap_or(0) }
    }

    pub(super) fn list_stages(&self, segments: Option<usize>) -> Vec<Stage> {
        let cycles = Cycles { high_cycles: self.high_cycles, low_cycles: self.low_cycles };
        cycles.list_stages(segments.unwrap_or(self.halt_max_steps), self.low_layers, self.high_layers)
    }

    /// The number of tokens that the puzzle embedding is split into. They precede the input.
    fn get_prefix_token_count(&self) -> usize {
        self.puzzle_emb_ndim.div_ceil(self.hidden_size)
    }

    pub(super) fn get_model_info(&self) -> ModelInfo {
        ModelInfo {
            vocabulary: self.vocab_size.saturating_pow(self.token_digits.unwrap_or(1)),
            token_digits: self.token_digits,
            context: self.seq_len.min(MAX_CONTEXT),
            segments: Some(self.halt_max_steps),
            pointer: self.pointer,
            prefix_token_count: self.get_prefix_token_count(),
            ..ModelInfo::default()
        }
    }
}

/// The multi-hot encoding `[base^digit_count, base · digit_count]` of each token id's digits, lowest digit first.
fn encode_digits(base: usize, digit_count: u32, hot_value: f32) -> Matrix {
    let mut encoding = Matrix::zeros(base.pow(digit_count), base * digit_count as usize);
    for (token, row) in encoding.rows_mut().enumerate() {
        for (one_hot, exponent) in row.chunks_mut(base).zip(0..) {
            one_hot[token / base.pow(exponent) % base] = hot_value;
        }
    }
    encoding
}

/// One block: `norm(x + attention(x))`, and then `norm(x + mlp(x))`.
struct Layer<B: Backend> {
    qkv_proj: Linear<B>,
    o_proj: Linear<B>,
    mlp: GatedMlp<B>,
    /// The attention bias between the cells of a grid, `[heads · cells, cells]`.
    grid_bias: Option<B::Matrix>,
}

impl<B: Backend> Layer<B> {
    fn load(loader: &mut impl ParameterLoader<B>, config: &HrmConfig, prefix: &str) -> Result<Self, LoadError> {
        let shape = config.get_block_shape();
        let modules = [("self_attn.qkv_proj", shape.heads.projection_width())];
        let qkv_proj = Linear::load(loader, prefix, &modules, shape.hidden_size, Role::Hidden, false)?;
        let modules = [("self_attn.o_proj", shape.hidden_size)];
        let o_proj = Linear::load(loader, prefix, &modules, shape.hidden_size, Role::Residual, false)?;
        let modules = [("mlp.gate_up_proj", 2 * shape.intermediate_size)];
        let mlp = GatedMlp::load(loader, prefix, &modules, shape, Activation::Sigmoid, false)?;
        let grid_bias = config.pointer.map(|grid| {
            let name = format!("{prefix}.self_attn.grid_bias");
            let stored_shape = [config.num_heads, grid.offset_count()];
            loader.load_relative_bias(&name, stored_shape, &grid.list_offsets(), grid.cell_count())
        });
        Ok(Self { qkv_proj, o_proj, mlp, grid_bias: grid_bias.transpose()? })
    }
}

enum Positions<B: Backend> {
    /// `[positions, head_size]`.
    Rotary(B::Matrix),
    /// `[positions, hidden_size]`.
    Learned(B::Matrix),
}

pub struct Hrm<B: Backend> {
    config: HrmConfig,
    /// `[tokens, hidden_size]`, or the result of [`encode_digits`] if there are `digit_embeddings`.
    embedding: B::Matrix,
    digit_embeddings: Option<B::Weights>,
    positions: Positions<B>,
    /// The initial states, each `[1, hidden_size]`.
    high_init: B::Matrix,
    low_init: B::Matrix,
    high_layers: Vec<Layer<B>>,
    low_layers: Vec<Layer<B>>,
    head: B::Weights,
}

impl<B: Backend> Hrm<B> {
    pub(super) fn load(
        backend: &B,
        config: &HrmConfig,
        loader: &mut impl ParameterLoader<B>,
    ) -> Result<Self, LoadError> {
        let &HrmConfig { hidden_size, vocab_size, .. } = config;
        let prefix_length = config.get_prefix_token_count();
        let has_learned_positions = config.pos_encodings == "learned";
        // The original halves the variance of each embedding when there are two.
        let scale = (hidden_size as f32 / if has_learned_positions { 2.0 } else { 1.0 }).sqrt();
        let embedding = match (config.token_digits, prefix_length) {
            (Some(digit_count), _) => backend.constant(encode_digits(vocab_size, digit_count, scale)),
            (None, 0) => loader.load_tensor(EMBEDDING, &[vocab_size, hidden_size], Role::Embedding, scale)?,
            (None, _) => {
                let parts = [
                    (EMBEDDING.into(), vec![vocab_size, hidden_size]),
                    ("inner.puzzle_emb.weights".into(), vec![1, config.puzzle_emb_ndim]),
                ];
                loader.load_concatenated(&parts, hidden_size, Role::Embedding, scale)?
            }
        };
        let digit_embeddings = config.token_digits.map(|digit_count| {
            let part = ("inner.embed_digits.weight".into(), hidden_size);
            loader.load_linear(&[part], vocab_size * digit_count as usize, Role::Output)
        });
        let digit_embeddings = digit_embeddings.transpose()?;
        let positions = if has_learned_positions {
            let shape = [config.seq_len.saturating_add(prefix_length), hidden_size];
            Positions::Learned(loader.load_tensor(
                "inner.embed_pos.embedding_weight",
                &shape,
                Role::Embedding,
                scale,
            )?)
        } else {
            let head_size = config.get_block_shape().heads.size;
            let context = config.get_model_info().context;
            let rope = RopeConfig::unscaled(config.rope_theta);
            Positions::Rotary(backend.constant(rope.compute_cos_sin(head_size, prefix_length + context, context)))
        };
        let head = match config.pointer {
            Some(pointer) => ("inner.pointer_head.weight".into(), pointer.output_width()),
            None => ("inner.lm_head.weight".into(), vocab_size),
        };
        Ok(Self {
            config: config.clone(),
            embedding,
            digit_embeddings,
            positions,
            high_init: loader.load_tensor("inner.H_init", &[hidden_size], Role::Embedding, 1.0)?,
            low_init: loader.load_tensor("inner.L_init", &[hidden_size], Role::Embedding, 1.0)?,
            high_layers: Self::load_stack(loader, config, "H", config.high_layers)?,
            low_layers: Self::load_stack(loader, config, "L", config.low_layers)?,
            head: loader.load_linear(&[head], hidden_size, Role::Output)?,
        })
    }

    fn load_stack(
        loader: &mut impl ParameterLoader<B>,
        config: &HrmConfig,
        level: &str,
        layer_count: usize,
    ) -> Result<Vec<Layer<B>>, LoadError> {
        (0..layer_count)
            .map(|index| Layer::load(loader, config, &format!("inner.{level}_level.layers.{index}")))
            .collect()
    }

    pub(super) fn compute_states(&self, backend: &B, pass: &Pass<B>, segments: Option<usize>) -> B::Matrix {
        let mut input = backend.gather(&self.embedding, &pass.tokens);
        if let Some(weights) = &self.digit_embeddings {
            input = backend.linear(&input, weights, None);
        }
        if let Positions::Learned(table) = &self.positions {
            input = backend.add(&input, &backend.gather(table, &pass.positions));
        }
        backend.observe_state(&input, &pass.layout);
        let cycle_count = segments.unwrap_or(self.config.halt_max_steps) * self.config.high_cycles;
        let mut high = None;
        let mut low = None;
        for cycle in 1..=cycle_count {
            let previous_high = high.as_ref().unwrap_or(&self.high_init);
            let injection = backend.add(&input, previous_high);
            for _ in 0..self.config.low_cycles {
                let x = backend.add(&injection, low.as_ref().unwrap_or(&self.low_init));
                low = Some(self.run_stack(backend, &self.low_layers, x, pass, None));
            }
            let x = backend.add(low.as_ref().expect("L_cycles is at least 1"), previous_high);
            let logit_indices = pass.logit_indices.as_ref().filter(|_| cycle == cycle_count);
            high = Some(self.run_stack(backend, &self.high_layers, x, pass, logit_indices));
        }
        high.expect("there is at least one cycle")
    }

    pub(super) fn compute_logits(&self, backend: &B, states: &B::Matrix) -> B::Matrix {
        backend.linear(states, &self.head, None)
    }

    /// Runs `layers` on `x` `[tokens, hidden_size]`. Given `logit_indices`, the last layer computes only those rows.
    fn run_stack(
        &self,
        backend: &B,
        layers: &[Layer<B>],
        mut x: B::Matrix,
        pass: &Pass<B>,
        logit_indices: Option<&B::Indices>,
    ) -> B::Matrix {
        let epsilon = self.config.rms_norm_eps;
        let mut kv_cache = B::KvCache::default();
        for (index, layer) in layers.iter().enumerate() {
            let logit_indices = logit_indices.filter(|_| index + 1 == layers.len());
            let attention = Attention {
                cos_sin: if let Positions::Rotary(table) = &self.positions { Some(table) } else { None },
                bias: layer.grid_bias.as_ref(),
                ..Attention::new(self.config.get_block_shape().heads, logit_indices)
            };
            let attended =
                backend.project_and_attend(&x, None, &layer.qkv_proj, &attention, &pass.layout, &mut kv_cache);
            let residual = gather_optional(backend, &x, logit_indices).unwrap_or(x);
            x = backend.project_and_normalize(&attended, &layer.o_proj, &residual, epsilon);
            x = layer.mlp.forward_post_norm(backend, &x, epsilon);
        }
        backend.observe_state(&x, &pass.layout);
        x
    }
}
