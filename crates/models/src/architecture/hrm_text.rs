//! transformers' `hrm_text`: two stacks of causal blocks in nested cycles.
//!
//! `high` starts as the input. In each cycle, `low = L(low + high)` runs `L_cycles` times, and then `high = H(high + low)`.

use serde::Deserialize;

use super::decoder::{EMBEDDING, Layer, RopeTables, load_head};
use super::decoder_config::DecoderConfig;
use super::model_info::ModelInfo;
use super::stage::{Cycles, Stage};
use crate::error::require;
use crate::{Backend, LoadError, ParameterLoader, Pass, Role};

#[derive(Clone, Debug, Deserialize)]
pub struct HrmTextConfig {
    #[serde(flatten)]
    pub(super) decoder: DecoderConfig,
    #[serde(rename = "H_cycles")]
    high_cycles: usize,
    #[serde(rename = "L_cycles")]
    low_cycles: usize,
    num_layers_per_stack: Option<usize>,
    embedding_scale: f32,
    prefix_lm: bool,
}

impl HrmTextConfig {
    pub(super) fn validate(&self) -> Result<(), LoadError> {
        for (field, count) in [
            ("H_cycles", self.high_cycles),
            ("L_cycles", self.low_cycles),
            ("num_layers_per_stack", self.get_layer_count()),
        ] {
            require((1..=64).contains(&count), field, count, "1 to 64")?;
        }
        self.decoder.validate()
    }

    fn get_layer_count(&self) -> usize {
        self.num_layers_per_stack.unwrap_or(self.decoder.num_hidden_layers)
    }

    pub(super) fn list_stages(&self) -> Vec<Stage> {
        let cycles = Cycles { high_cycles: self.high_cycles, low_cycles: self.low_cycles };
        cycles.list_stages(1, self.get_layer_count(), self.get_layer_count())
    }

    pub(super) fn get_model_info(&self) -> ModelInfo {
        ModelInfo { is_prefix_lm: self.prefix_lm, ..self.decoder.get_model_info() }
    }
}

pub struct HrmText<B: Backend> {
    config: HrmTextConfig,
    /// `[vocab_size, hidden_size]`.
    embedding: B::Matrix,
    /// The initial low state, `[1, hidden_size]`.
    low_init: B::Matrix,
    high_layers: Vec<Layer<B>>,
    low_layers: Vec<Layer<B>>,
    head: B::Weights,
    rope: RopeTables<B>,
}

impl<B: Backend> HrmText<B> {
    pub(super) fn load(
        backend: &B,
        config: &HrmTextConfig,
        loader: &mut impl ParameterLoader<B>,
    ) -> Result<Self, LoadError> {
        let decoder = &config.decoder;
        let embedding_shape = [decoder.vocab_size, decoder.hidden_size];
        let mut load_stack = |stack| -> Result<Vec<_>, _> {
            (0..config.get_layer_count()).map(|index| Layer::load(backend, loader, decoder, stack, index)).collect()
        };
        Ok(Self {
            config: config.clone(),
            high_layers: load_stack("model.H_module")?,
            low_layers: load_stack("model.L_module")?,
            embedding: loader.load_tensor(EMBEDDING, &embedding_shape, Role::Embedding, config.embedding_scale)?,
            low_init: loader.load_tensor("model.z_L_init", &[decoder.hidden_size], Role::Bias, 1.0)?,
            head: load_head(loader, decoder)?,
            rope: RopeTables::new(backend, decoder)?,
        })
    }

    /// Each call of each layer has its own KV cache.
    pub(super) fn compute_states(&self, backend: &B, pass: &Pass<B>, kv_caches: &mut Vec<B::KvCache>) -> B::Matrix {
        let HrmTextConfig { high_cycles, low_cycles, .. } = self.config;
        kv_caches.resize_with(high_cycles * (low_cycles + 1) * self.low_layers.len(), Default::default);
        let mut kv_caches = kv_caches.iter_mut();
        let mut run_stack = |layers: &[Layer<B>], mut x: B::Matrix| {
            for layer in layers {
                let kv_cache = kv_caches.next().expect("there is a cache for each call");
                x = layer.forward(backend, &x, None, &self.rope, pass, kv_caches.len() == 0, kv_cache);
            }
            let state = backend.rms_norm(&x, None, self.config.decoder.rms_norm_eps);
            backend.observe_state(&state, &pass.layout);
            state
        };
        let mut high = backend.gather(&self.embedding, &pass.tokens);
        backend.observe_state(&high, &pass.layout);
        let mut low = None;
        for _ in 0..high_cycles {
            for _ in 0..low_cycles {
                low = Some(run_stack(&self.low_layers, backend.add(&high, low.as_ref().unwrap_or(&self.low_init))));
            }
            high = run_stack(&self.high_layers, backend.add(&high, low.as_ref().expect("L_cycles is at least 1")));
        }
        high
    }

    pub(super) fn compute_logits(&self, backend: &B, states: &B::Matrix) -> B::Matrix {
        backend.linear(states, &self.head, None)
    }
}
