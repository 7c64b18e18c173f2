//! The model families, and the dispatch from `model_type` to one of them.
//!
//! ```
//! use plyglass_models::architecture::Config;
//!
//! let fields = r#"{"model_type": "gpt2", "vocab_size": 81, "n_embd": 32, "n_layer": 1, "n_head": 2, "n_positions": 64}"#;
//! assert_eq!(Config::parse(serde_json::from_str(fields)?)?.model_info().context, 64);
//! # Ok::<(), plyglass_models::LoadError>(())
//! ```

mod blocks;
mod decoder;
mod decoder_config;
mod gpt;
mod gpt2;
mod gpt_neox;
mod head;
mod hrm;
mod hrm_text;
mod llama;
mod model_info;
mod pointer;
mod rotary;
mod stage;

pub use blocks::BlockShape;
use decoder_config::DecoderConfig;
use gpt_neox::{GptNeox, GptNeoxConfig};
use gpt2::{Gpt2, Gpt2Config};
use hrm::{Hrm, HrmConfig};
use hrm_text::{HrmText, HrmTextConfig};
use llama::Llama;
pub use model_info::{MAX_CONTEXT, ModelInfo};
pub use pointer::Pointer;
use serde_json::{Value, from_value};
pub use stage::{Block, Stack, Stage, StageKind};

use crate::error::require;
use crate::tensor_names::{LM_HEAD, normalize_name};
use crate::{Backend, LoadError, ParameterLoader, Pass};

/// A validated `config.json`.
#[derive(Clone, Debug)]
pub enum Config {
    /// Llama, Mistral, Qwen2, Qwen3 and Gemma 3.
    Llama(DecoderConfig),
    Gpt2(Gpt2Config),
    GptNeox(GptNeoxConfig),
    Hrm(HrmConfig),
    HrmText(HrmTextConfig),
}

/// How a stored tensor differs from the one that its architecture computes with.
#[derive(PartialEq, Eq)]
pub(crate) enum TensorLayout {
    Standard,
    /// A linear layer that is stored as `[inputs, outputs]`.
    Transposed,
    /// Output `i` is the stored output at the `i`th of these indices.
    PermutedRows(Vec<u32>),
}

impl Config {
    /// Parses the keys of a `config.json`, and refuses a setting that is not implemented.
    pub fn parse(fields: Value) -> Result<Self, LoadError> {
        let config = match fields["model_type"].as_str().unwrap_or_default() {
            "llama" | "mistral" | "qwen2" | "qwen3" | "gemma3_text" => Self::Llama(from_value(fields)?),
            "gpt2" | "nanogpt" => Self::Gpt2(from_value(fields)?),
            "gpt_neox" => Self::GptNeox(from_value(fields)?),
            "hrm_text" => Self::HrmText(from_value(fields)?),
            model_type if model_type == "hrm" || fields.get("H_cycles").is_some() => Self::Hrm(from_value(fields)?),
            "" => return Err(LoadError::MissingModelType),
            model_type => {
                let class = fields["architectures"][0].as_str().map(Into::into);
                return Err(LoadError::UnknownArchitecture { model_type: model_type.into(), class });
            }
        };
        match &config {
            Self::Llama(config) => config.validate()?,
            Self::Gpt2(config) => config.validate()?,
            Self::GptNeox(config) => config.validate()?,
            Self::Hrm(config) => config.validate()?,
            Self::HrmText(config) => config.validate()?,
        }
        let ModelInfo { vocabulary, context, .. } = config.model_info();
        require((1..=1_000_000).contains(&vocabulary), "vocab_size", vocabulary, "1 to 1,000,000")?;
        require(context > 1, "the context", context, "2 or more")?;
        Ok(config)
    }

    pub fn model_info(&self) -> ModelInfo {
        match self {
            Self::Llama(config) => config.get_model_info(),
            Self::Gpt2(config) => config.get_model_info(),
            Self::GptNeox(config) => config.get_model_info(),
            Self::Hrm(config) => config.get_model_info(),
            Self::HrmText(config) => config.get_model_info(),
        }
    }

    pub fn get_block_shape(&self) -> BlockShape {
        match self {
            Self::Llama(config) => config.get_block_shape(),
            Self::Gpt2(config) => config.get_block_shape(),
            Self::GptNeox(config) => config.get_block_shape(),
            Self::Hrm(config) => config.get_block_shape(),
            Self::HrmText(config) => config.decoder.get_block_shape(),
        }
    }

    /// The stages of a forward pass, in order. `segments` overrides an HRM's `halt_max_steps`.
    pub fn list_stages(&self, segments: Option<usize>) -> Vec<Stage> {
        match self {
            Self::Llama(config) => stage::list_layer_stages(config.num_hidden_layers),
            Self::Gpt2(config) => stage::list_layer_stages(config.n_layer),
            Self::GptNeox(config) => stage::list_layer_stages(config.num_hidden_layers),
            Self::Hrm(config) => config.list_stages(segments),
            Self::HrmText(config) => config.list_stages(),
        }
    }

    /// Whether `plyglass train` can train this model, and save it in the layout that it is loaded from.
    pub fn is_trainable(&self) -> bool {
        let is_supported = match self {
            Self::Llama(config) => config.has_llama_blocks(),
            Self::GptNeox(_) => false,
            Self::Gpt2(_) | Self::Hrm(_) | Self::HrmText(_) => true,
        };
        let model_info = self.model_info();
        is_supported && model_info.label_count.is_none() && model_info.prefix_token_count == 0
    }

    /// The normalized name of the token embedding `[vocab_size, hidden_size]`.
    pub(crate) fn get_embedding_name(&self) -> &'static str {
        normalize_name(match self {
            Self::Llama(_) | Self::HrmText(_) => decoder::EMBEDDING,
            Self::Gpt2(_) => gpt2::EMBEDDING,
            Self::GptNeox(_) => gpt_neox::EMBEDDING,
            Self::Hrm(_) => hrm::EMBEDDING,
        })
    }

    /// The stored layout of the tensor with the normalized name `name`.
    pub(crate) fn get_tensor_layout(&self, name: &str) -> TensorLayout {
        match self {
            Self::Gpt2(config) if config.is_transposed(name) => TensorLayout::Transposed,
            Self::GptNeox(config) if name.contains(gpt_neox::QKV) => TensorLayout::PermutedRows(config.list_qkv_rows()),
            _ => TensorLayout::Standard,
        }
    }

    /// Whether the stored tensor with the normalized name `name` has no effect on the logits of text.
    pub(crate) fn is_ignored(&self, name: &str) -> bool {
        const MASK_SUFFIXES: [&str; 4] =
            [".attn.bias", ".attn.masked_bias", ".attention.bias", ".attention.masked_bias"];
        const UNUSED_MODULES: [&str; 3] = ["inner.q_head.", "vision_tower.", "multi_modal_projector."];
        name.contains("rotary_emb.")
            || MASK_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
            || UNUSED_MODULES.iter().any(|prefix| name.starts_with(prefix))
            || name == LM_HEAD && self.model_info().tie_word_embeddings
    }
}

/// An architecture with its parameters.
#[allow(clippy::large_enum_variant, reason = "a model has one network, and never moves it")]
pub enum Network<B: Backend> {
    Llama(Llama<B>),
    Gpt2(Gpt2<B>),
    GptNeox(GptNeox<B>),
    Hrm(Hrm<B>),
    HrmText(HrmText<B>),
}

impl<B: Backend> Network<B> {
    pub fn load(backend: &B, config: &Config, loader: &mut impl ParameterLoader<B>) -> Result<Self, LoadError> {
        Ok(match config {
            Config::Llama(config) => Self::Llama(Llama::load(backend, config, loader)?),
            Config::Gpt2(config) => Self::Gpt2(Gpt2::load(config, loader)?),
            Config::GptNeox(config) => Self::GptNeox(GptNeox::load(backend, config, loader)?),
            Config::Hrm(config) => Self::Hrm(Hrm::load(backend, config, loader)?),
            Config::HrmText(config) => Self::HrmText(HrmText::load(backend, config, loader)?),
        })
    }

    /// Returns the output layer's result, `[pass.logit_indices, outputs]`.
    ///
    /// `kv_caches` starts empty and is kept between passes. `segments` overrides an HRM's `halt_max_steps`.
    pub fn forward(
        &self,
        backend: &B,
        pass: &Pass<B>,
        kv_caches: &mut Vec<B::KvCache>,
        segments: Option<usize>,
    ) -> B::Matrix {
        self.compute_logits(backend, &self.compute_states(backend, pass, kv_caches, segments))
    }

    /// Applies the final norm and the output layer to `states` `[rows, hidden_size]`, which may be any stage's.
    pub(crate) fn compute_logits(&self, backend: &B, states: &B::Matrix) -> B::Matrix {
        match self {
            Self::Llama(network) => network.compute_logits(backend, states),
            Self::Gpt2(network) => network.compute_logits(backend, states),
            Self::GptNeox(network) => network.compute_logits(backend, states),
            Self::Hrm(network) => network.compute_logits(backend, states),
            Self::HrmText(network) => network.compute_logits(backend, states),
        }
    }

    /// Returns the last stage's state, `[pass.logit_indices, hidden_size]`.
    pub(crate) fn compute_states(
        &self,
        backend: &B,
        pass: &Pass<B>,
        kv_caches: &mut Vec<B::KvCache>,
        segments: Option<usize>,
    ) -> B::Matrix {
        match self {
            Self::Llama(network) => network.compute_states(backend, pass, kv_caches),
            Self::Gpt2(network) => network.compute_states(backend, pass, kv_caches),
            Self::GptNeox(network) => network.compute_states(backend, pass, kv_caches),
            Self::Hrm(network) => network.compute_states(backend, pass, segments),
            Self::HrmText(network) => network.compute_states(backend, pass, kv_caches),
        }
    }
}
