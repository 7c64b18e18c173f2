//! GPT-NeoX and Pythia: GPT-2's block with partial rotary positions, and optionally a parallel residual.

use plyglass_kernels::Heads;
use serde::Deserialize;
use serde_json::Value;

use super::blocks::{BlockShape, parse_activation};
use super::gpt::{ModuleNames, Stack, StackConfig};
use super::head::HeadConfig;
use super::model_info::{MAX_CONTEXT, ModelInfo};
use super::rotary::RopeConfig;
use crate::error::require;
use crate::{Backend, LoadError, ParameterLoader, Pass, Role};

pub const EMBEDDING: &str = "embed_in.weight";
pub const QKV: &str = "attention.query_key_value";

const MODULE_NAMES: ModuleNames = ModuleNames {
    layers: "layers",
    attention_norm: "input_layernorm",
    mlp_norm: "post_attention_layernorm",
    qkv_proj: QKV,
    o_proj: "attention.dense",
    up_proj: "mlp.dense_h_to_4h",
    down_proj: "mlp.dense_4h_to_h",
    final_norm: "final_layer_norm",
};

#[derive(Clone, Debug, Deserialize)]
pub struct GptNeoxConfig {
    #[serde(flatten)]
    head: HeadConfig,
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    pub(super) num_hidden_layers: usize,
    num_attention_heads: usize,
    max_position_embeddings: usize,
    layer_norm_eps: f32,
    hidden_act: String,
    use_parallel_residual: bool,
    attention_bias: bool,
    #[serde(default)]
    tie_word_embeddings: bool,
    rotary_emb_base: f32,
    rotary_pct: f64,
    #[serde(default)]
    rope_parameters: Value,
    #[serde(default)]
    rope_scaling: Value,
}

impl GptNeoxConfig {
    pub(super) fn validate(&self) -> Result<(), LoadError> {
        self.head.validate()?;
        let is_divisible = self.hidden_size.is_multiple_of(self.num_attention_heads);
        require(is_divisible, "hidden_size", self.hidden_size, "multiples of num_attention_heads")?;
        self.get_stack_config()?.shape.validate()?;
        require(
            (1..=1024).contains(&self.num_hidden_layers),
            "num_hidden_layers",
            self.num_hidden_layers,
            "1 to 1024",
        )?;
        let head_size = self.get_block_shape().heads.size;
        let rotary_size = self.get_rope()?.get_rotary_size(head_size);
        let is_valid = rotary_size.is_multiple_of(2) && rotary_size <= head_size;
        require(is_valid, "the head size times rotary_pct", rotary_size, "even numbers up to the head size")
    }

    fn get_rope(&self) -> Result<RopeConfig, LoadError> {
        let mut rope = RopeConfig::parse(&self.rope_parameters, &self.rope_scaling, Some(self.rotary_emb_base))?;
        rope.partial_rotary_factor.get_or_insert(self.rotary_pct);
        Ok(rope)
    }

    pub(super) fn get_block_shape(&self) -> BlockShape {
        let count = self.num_attention_heads;
        let heads = Heads { query: count, key_value: count, size: self.hidden_size / count.max(1) };
        BlockShape { hidden_size: self.hidden_size, heads, intermediate_size: self.intermediate_size }
    }

    fn get_stack_config(&self) -> Result<StackConfig, LoadError> {
        Ok(StackConfig {
            shape: self.get_block_shape(),
            layer_count: self.num_hidden_layers,
            epsilon: self.layer_norm_eps,
            activation: parse_activation("hidden_act", &self.hidden_act)?,
            has_attention_bias: self.attention_bias,
            has_bias: true,
            use_parallel_residual: self.use_parallel_residual,
        })
    }

    pub(super) fn get_model_info(&self) -> ModelInfo {
        ModelInfo {
            vocabulary: self.vocab_size,
            label_count: self.head.get_label_count(),
            context: self.max_position_embeddings.min(MAX_CONTEXT),
            tie_word_embeddings: self.tie_word_embeddings,
            ..ModelInfo::default()
        }
    }

    /// The rows of [`QKV`], which are stored as `[heads, 3, head_size]`, in the order `[3, heads, head_size]`.
    ///
    /// The dimensions of each query and key head are also reordered, as [`RopeConfig::list_head_dimensions`] requires.
    pub(super) fn list_qkv_rows(&self) -> Vec<u32> {
        let Heads { query: head_count, size, .. } = self.get_block_shape().heads;
        let rotary_order = self.get_rope().expect("the config is validated").list_head_dimensions(size);
        let value_order: Vec<_> = (0..size).collect();
        let mut rows = Vec::new();
        for (part, dimensions) in [&rotary_order, &rotary_order, &value_order].into_iter().enumerate() {
            for head in 0..head_count {
                rows.extend(dimensions.iter().map(|dimension| ((3 * head + part) * size + dimension) as u32));
            }
        }
        rows
    }
}

pub struct GptNeox<B: Backend> {
    /// `[vocab_size, hidden_size]`.
    embedding: B::Matrix,
    /// `[context, head_size]`.
    cos_sin: B::Matrix,
    stack: Stack<B>,
    head: B::Weights,
}

impl<B: Backend> GptNeox<B> {
    pub(super) fn load(
        backend: &B,
        config: &GptNeoxConfig,
        loader: &mut impl ParameterLoader<B>,
    ) -> Result<Self, LoadError> {
        let embedding_shape = [config.vocab_size, config.hidden_size];
        let head_size = config.get_block_shape().heads.size;
        let context = config.get_model_info().context;
        let cos_sin = config.get_rope()?.compute_cos_sin(head_size, context, config.max_position_embeddings);
        Ok(Self {
            embedding: loader.load_tensor(EMBEDDING, &embedding_shape, Role::Embedding, 1.0)?,
            cos_sin: backend.constant(cos_sin),
            stack: Stack::load(loader, config.get_stack_config()?, &MODULE_NAMES)?,
            head: config.head.load(loader, config.tie_word_embeddings.then_some(EMBEDDING), embedding_shape)?,
        })
    }

    pub(super) fn compute_states(&self, backend: &B, pass: &Pass<B>, kv_caches: &mut Vec<B::KvCache>) -> B::Matrix {
        let x = backend.gather(&self.embedding, &pass.tokens);
        self.stack.forward(backend, x, Some(&self.cos_sin), pass, kv_caches)
    }

    pub(super) fn compute_logits(&self, backend: &B, states: &B::Matrix) -> B::Matrix {
        self.stack.compute_logits(backend, states, &self.head)
    }
}
