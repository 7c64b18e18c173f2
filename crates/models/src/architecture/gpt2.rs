//! GPT-2, as transformers and nanoGPT save it: learned positions, LayerNorm, GELU and biases.

use plyglass_kernels::Heads;
use serde::Deserialize;

use super::blocks::{BlockShape, parse_activation};
use super::gpt::{ModuleNames, Stack, StackConfig};
use super::head::HeadConfig;
use super::model_info::{MAX_CONTEXT, ModelInfo};
use crate::error::require;
use crate::{Backend, LoadError, ParameterLoader, Pass, Role};

pub const EMBEDDING: &str = "wte.weight";

const MODULE_NAMES: ModuleNames = ModuleNames {
    layers: "h",
    attention_norm: "ln_1",
    mlp_norm: "ln_2",
    qkv_proj: "attn.c_attn",
    o_proj: "attn.c_proj",
    up_proj: "mlp.c_fc",
    down_proj: "mlp.c_proj",
    final_norm: "ln_f",
};

#[derive(Clone, Debug, Deserialize)]
pub struct Gpt2Config {
    model_type: String,
    #[serde(flatten)]
    head: HeadConfig,
    vocab_size: usize,
    n_embd: usize,
    pub(super) n_layer: usize,
    n_head: usize,
    n_inner: Option<usize>,
    n_positions: usize,
    layer_norm_epsilon: Option<f32>,
    activation_function: Option<String>,
    bias: Option<bool>,
    tie_word_embeddings: Option<bool>,
    scale_attn_weights: Option<bool>,
    #[serde(default)]
    scale_attn_by_inverse_layer_idx: bool,
}

impl Gpt2Config {
    pub(super) fn validate(&self) -> Result<(), LoadError> {
        self.head.validate()?;
        require(self.n_embd.is_multiple_of(self.n_head), "n_embd", self.n_embd, "multiples of n_head")?;
        self.get_stack_config()?.shape.validate()?;
        require((1..=256).contains(&self.n_layer), "n_layer", self.n_layer, "1 to 256")?;
        require(self.scale_attn_weights != Some(false), "scale_attn_weights", false, true)?;
        require(!self.scale_attn_by_inverse_layer_idx, "scale_attn_by_inverse_layer_idx", true, false)
    }

    fn is_nanogpt(&self) -> bool {
        self.model_type == "nanogpt"
    }

    /// Whether the tensor `name` is a `Conv1D` weight, which transformers stores as `[inputs, outputs]`.
    pub(super) fn is_transposed(&self, name: &str) -> bool {
        !self.is_nanogpt() && name.contains(".c_") && name.ends_with(".weight")
    }

    pub(super) fn get_block_shape(&self) -> BlockShape {
        let heads = Heads { query: self.n_head, key_value: self.n_head, size: self.n_embd / self.n_head.max(1) };
        let intermediate_size = self.n_inner.unwrap_or(self.n_embd.saturating_mul(4));
        BlockShape { hidden_size: self.n_embd, heads, intermediate_size }
    }

    fn get_stack_config(&self) -> Result<StackConfig, LoadError> {
        let default_activation = if self.is_nanogpt() { "gelu" } else { "gelu_new" };
        let activation = self.activation_function.as_deref().unwrap_or(default_activation);
        let has_bias = self.bias != Some(false);
        Ok(StackConfig {
            shape: self.get_block_shape(),
            layer_count: self.n_layer,
            epsilon: self.layer_norm_epsilon.unwrap_or(1e-5),
            activation: parse_activation("activation_function", activation)?,
            has_attention_bias: has_bias,
            has_bias,
            use_parallel_residual: false,
        })
    }

    pub(super) fn get_model_info(&self) -> ModelInfo {
        ModelInfo {
            vocabulary: self.vocab_size,
            label_count: self.head.get_label_count(),
            context: self.n_positions.min(MAX_CONTEXT),
            tie_word_embeddings: self.tie_word_embeddings != Some(false),
            ..ModelInfo::default()
        }
    }
}

pub struct Gpt2<B: Backend> {
    /// `[vocab_size, n_embd]`.
    token_embedding: B::Matrix,
    /// `[n_positions, n_embd]`.
    position_embedding: B::Matrix,
    stack: Stack<B>,
    head: B::Weights,
}

impl<B: Backend> Gpt2<B> {
    pub(super) fn load(config: &Gpt2Config, loader: &mut impl ParameterLoader<B>) -> Result<Self, LoadError> {
        let embedding_shape = [config.vocab_size, config.n_embd];
        let tied_embedding = config.get_model_info().tie_word_embeddings.then_some(EMBEDDING);
        Ok(Self {
            token_embedding: loader.load_tensor(EMBEDDING, &embedding_shape, Role::Embedding, 1.0)?,
            position_embedding: loader.load_tensor(
                "wpe.weight",
                &[config.n_positions, config.n_embd],
                Role::Embedding,
                1.0,
            )?,
            stack: Stack::load(loader, config.get_stack_config()?, &MODULE_NAMES)?,
            head: config.head.load(loader, tied_embedding, embedding_shape)?,
        })
    }

    pub(super) fn compute_states(&self, backend: &B, pass: &Pass<B>, kv_caches: &mut Vec<B::KvCache>) -> B::Matrix {
        let tokens = backend.gather(&self.token_embedding, &pass.tokens);
        let positions = backend.gather(&self.position_embedding, &pass.positions);
        self.stack.forward(backend, backend.add(&tokens, &positions), None, pass, kv_caches)
    }

    pub(super) fn compute_logits(&self, backend: &B, states: &B::Matrix) -> B::Matrix {
        self.stack.compute_logits(backend, states, &self.head)
    }
}
