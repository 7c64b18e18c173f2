//! Llama, Mistral, Qwen2, Qwen3 and Gemma 3, as transformers saves them: one stack of pre-norm causal blocks.

use super::decoder::{EMBEDDING, Layer, RopeTables, load_head, load_norm_weight};
use super::decoder_config::{DecoderConfig, Family};
use crate::{Backend, Linear, LoadError, Norm, ParameterLoader, Pass, Role};

/// Up to this vocabulary size, the first layer's projections are precomputed for every token.
const MAX_PRECOMPUTED_VOCABULARY: usize = 512;

pub struct Llama<B: Backend> {
    /// `[vocab_size, hidden_size]`.
    embedding: B::Matrix,
    /// The first layer's queries, keys and values, `[vocab_size, heads.projection_width()]`.
    first_qkv: Option<B::Matrix>,
    layers: Vec<Layer<B>>,
    final_norm: B::Matrix,
    epsilon: f32,
    head: Linear<B>,
    rope: RopeTables<B>,
}

impl<B: Backend> Llama<B> {
    pub(super) fn load(
        backend: &B,
        config: &DecoderConfig,
        loader: &mut impl ParameterLoader<B>,
    ) -> Result<Self, LoadError> {
        let &DecoderConfig { family, hidden_size, vocab_size, .. } = config;
        let scale = if family == Family::Gemma3Text { (hidden_size as f32).sqrt() } else { 1.0 };
        let embedding = loader.load_tensor(EMBEDDING, &[vocab_size, hidden_size], Role::Embedding, scale)?;
        let layers = (0..config.num_hidden_layers).map(|index| Layer::load(backend, loader, config, "model", index));
        let layers: Vec<_> = layers.collect::<Result<_, _>>()?;
        let is_precomputed = vocab_size <= MAX_PRECOMPUTED_VOCABULARY;
        Ok(Self {
            first_qkv: is_precomputed.then(|| layers[0].project_qkv(backend, &embedding)),
            embedding,
            layers,
            final_norm: load_norm_weight(backend, loader, family, "model.norm", hidden_size, 1.0)?,
            epsilon: config.rms_norm_eps,
            head: Linear { weights: load_head(loader, config)?, bias: None },
            rope: RopeTables::new(backend, config)?,
        })
    }

    pub(super) fn compute_states(&self, backend: &B, pass: &Pass<B>, kv_caches: &mut Vec<B::KvCache>) -> B::Matrix {
        kv_caches.resize_with(self.layers.len(), Default::default);
        let mut x = backend.gather(&self.embedding, &pass.tokens);
        backend.observe_state(&x, &pass.layout);
        for (index, (layer, kv_cache)) in self.layers.iter().zip(kv_caches).enumerate() {
            let qkv = self.first_qkv.as_ref().filter(|_| index == 0).map(|table| backend.gather(table, &pass.tokens));
            x = layer.forward(backend, &x, qkv, &self.rope, pass, index + 1 == self.layers.len(), kv_cache);
            backend.observe_state(&x, &pass.layout);
        }
        x
    }

    pub(super) fn compute_logits(&self, backend: &B, states: &B::Matrix) -> B::Matrix {
        let norm = Norm { weight: Some(&self.final_norm), epsilon: self.epsilon };
        backend.project(states, Some(norm), &self.head, None)
    }
}
