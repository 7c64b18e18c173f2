//! The pre-norm causal block of Llama and its relatives.

use plyglass_kernels::{Activation, Heads, Matrix};

use super::blocks::{GatedMlp, gather_optional};
use super::decoder_config::{DecoderConfig, Family};
use super::rotary::RopeConfig;
use crate::{Attention, Backend, Linear, LoadError, Norm, ParameterLoader, Pass, Role};

pub const EMBEDDING: &str = "model.embed_tokens.weight";

/// Loads the output layer.
pub fn load_head<B: Backend>(
    loader: &mut impl ParameterLoader<B>,
    config: &DecoderConfig,
) -> Result<B::Weights, LoadError> {
    let tied_embedding = config.tie_word_embeddings.then_some(EMBEDDING);
    config.head.load(loader, tied_embedding, [config.vocab_size, config.hidden_size])
}

/// Loads the weight `[1, size]` of the RMSNorm module `name`, times `scale`.
pub fn load_norm_weight<B: Backend>(
    backend: &B,
    loader: &mut impl ParameterLoader<B>,
    family: Family,
    name: &str,
    size: usize,
    scale: f32,
) -> Result<B::Matrix, LoadError> {
    let weight = loader.load_tensor(&format!("{name}.weight"), &[size], Role::NormWeight, scale)?;
    Ok(match family {
        // Gemma multiplies by `1 + weight`.
        Family::Gemma3Text => backend.add(&weight, &backend.constant(Matrix::new(size, vec![scale; size]))),
        _ => weight,
    })
}

/// The rotary tables `[context, head_dim]` that all layers share.
pub struct RopeTables<B: Backend> {
    cos_sin: B::Matrix,
    /// The table of the sliding layers, if they have their own.
    sliding_cos_sin: Option<B::Matrix>,
}

impl<B: Backend> RopeTables<B> {
    pub fn new(backend: &B, config: &DecoderConfig) -> Result<Self, LoadError> {
        let head_size = config.get_block_shape().heads.size;
        let context = config.get_model_info().context;
        let create_table = |rope: RopeConfig| {
            backend.constant(rope.compute_cos_sin(head_size, context, config.max_position_embeddings))
        };
        Ok(Self {
            cos_sin: create_table(config.get_rope()?),
            sliding_cos_sin: config.get_sliding_rope()?.map(create_table),
        })
    }
}

/// One block: `x + attention(norm(x))`, and then `x + mlp(norm(x))`.
pub struct Layer<B: Backend> {
    heads: Heads,
    epsilon: f32,
    is_sliding: bool,
    sliding_window: Option<u32>,
    qkv_proj: Linear<B>,
    o_proj: Linear<B>,
    mlp: GatedMlp<B>,
    gate_proj: Option<Linear<B>>,
    /// The RMSNorm weights before the attention and before the MLP.
    pre_norms: Option<[B::Matrix; 2]>,
    /// The RMSNorm weights after the attention and after the MLP.
    post_norms: Option<[B::Matrix; 2]>,
    /// The RMSNorm weights of the queries and of the keys.
    head_norms: Option<[B::Matrix; 2]>,
}

impl<B: Backend> Layer<B> {
    /// Loads the module `{stack}.layers.{index}`.
    pub fn load(
        backend: &B,
        loader: &mut impl ParameterLoader<B>,
        config: &DecoderConfig,
        stack: &str,
        index: usize,
    ) -> Result<Self, LoadError> {
        let prefix = &format!("{stack}.layers.{index}");
        let family = config.family;
        let biases = config.get_biases();
        let shape = config.get_block_shape();
        let heads = shape.heads;
        let hidden_size = shape.hidden_size;

        let modules = [
            ("self_attn.q_proj", heads.query_width()),
            ("self_attn.k_proj", heads.key_width()),
            ("self_attn.v_proj", heads.key_width()),
        ];
        let qkv_proj = Linear::load(loader, prefix, &modules, hidden_size, Role::Hidden, biases.qkv_proj)?;
        let modules = [("self_attn.o_proj", hidden_size)];
        let o_proj = Linear::load(loader, prefix, &modules, heads.query_width(), Role::Residual, biases.o_proj)?;
        let modules = [("mlp.gate_proj", shape.intermediate_size), ("mlp.up_proj", shape.intermediate_size)];
        let mlp = GatedMlp::load(loader, prefix, &modules, shape, config.get_activation()?, biases.mlp)?;
        let modules = [("self_attn.gate_proj", heads.query_width())];
        let gate_proj = match family {
            Family::HrmText => {
                Some(Linear::load(loader, prefix, &modules, hidden_size, Role::Hidden, biases.qkv_proj)?)
            }
            _ => None,
        };

        let mut load_norms = |names: [&str; 2], size, first_scale| -> Result<_, LoadError> {
            let first =
                load_norm_weight(backend, loader, family, &format!("{prefix}.{}", names[0]), size, first_scale)?;
            let second = load_norm_weight(backend, loader, family, &format!("{prefix}.{}", names[1]), size, 1.0)?;
            Ok(Some([first, second]))
        };
        let pre_norms = match family {
            Family::HrmText => None,
            Family::Gemma3Text => load_norms(["input_layernorm", "pre_feedforward_layernorm"], hidden_size, 1.0)?,
            _ => load_norms(["input_layernorm", "post_attention_layernorm"], hidden_size, 1.0)?,
        };
        let post_norms = match family {
            Family::Gemma3Text => {
                load_norms(["post_attention_layernorm", "post_feedforward_layernorm"], hidden_size, 1.0)?
            }
            _ => None,
        };
        let head_norms = match family {
            Family::Qwen3 | Family::Gemma3Text => {
                load_norms(["self_attn.q_norm", "self_attn.k_norm"], heads.size, config.get_query_scale())?
            }
            _ => None,
        };
        Ok(Self {
            heads,
            epsilon: config.rms_norm_eps,
            is_sliding: config.is_sliding_layer(index),
            sliding_window: config.get_sliding_window(index),
            qkv_proj,
            o_proj,
            mlp,
            gate_proj,
            pre_norms,
            post_norms,
            head_norms,
        })
    }

    /// The norm before the attention (`index` 0) or before the MLP (`index` 1).
    fn get_pre_norm(&self, index: usize) -> Norm<'_, B> {
        Norm { weight: self.pre_norms.as_ref().map(|weights| &weights[index]), epsilon: self.epsilon }
    }

    /// The queries, keys and values of `x` `[tokens, hidden_size]`. No row depends on its position.
    pub fn project_qkv(&self, backend: &B, x: &B::Matrix) -> B::Matrix {
        backend.project(x, Some(self.get_pre_norm(0)), &self.qkv_proj, None)
    }

    /// Runs the block. `qkv` is the result of [`Self::project_qkv`] on `x`, if it is precomputed, and is unused in a
    /// block with an output gate. The last block computes only `pass.logit_indices`.
    #[expect(clippy::too_many_arguments, reason = "each is a separate input of the block")]
    pub fn forward(
        &self,
        backend: &B,
        x: &B::Matrix,
        qkv: Option<B::Matrix>,
        rope: &RopeTables<B>,
        pass: &Pass<B>,
        is_last: bool,
        kv_cache: &mut B::KvCache,
    ) -> B::Matrix {
        let logit_indices = pass.logit_indices.as_ref().filter(|_| is_last);
        let attention = Attention {
            head_norms: self.head_norms.as_ref().map(|[query, key]| (query, key, self.epsilon)),
            cos_sin: Some(rope.sliding_cos_sin.as_ref().filter(|_| self.is_sliding).unwrap_or(&rope.cos_sin)),
            sliding_window: self.sliding_window,
            ..Attention::new(self.heads, logit_indices)
        };
        let norm = self.get_pre_norm(0);
        let attended = match (&self.gate_proj, qkv) {
            (None, Some(qkv)) => backend.attend(qkv, &attention, &pass.layout, kv_cache),
            (None, None) => {
                backend.project_and_attend(x, Some(norm), &self.qkv_proj, &attention, &pass.layout, kv_cache)
            }
            (Some(gate_proj), _) => {
                let normalized = backend.rms_norm(x, norm.weight, norm.epsilon);
                let attended =
                    backend.project_and_attend(&normalized, None, &self.qkv_proj, &attention, &pass.layout, kv_cache);
                let gate = backend.project(&normalized, None, gate_proj, None);
                let gate = gather_optional(backend, &gate, logit_indices).unwrap_or(gate);
                backend.activate(&gate, Activation::Sigmoid, &attended)
            }
        };

        let gathered = gather_optional(backend, x, logit_indices);
        let residual = gathered.as_ref().unwrap_or(x);
        let add_normalized = |output: B::Matrix, weight, residual: &B::Matrix| {
            backend.add(&backend.rms_norm(&output, Some(weight), self.epsilon), residual)
        };
        let x = match &self.post_norms {
            Some([weight, _]) => add_normalized(backend.project(&attended, None, &self.o_proj, None), weight, residual),
            None => backend.project(&attended, None, &self.o_proj, Some(residual)),
        };
        let norm = Some(self.get_pre_norm(1));
        match &self.post_norms {
            Some([_, weight]) => add_normalized(self.mlp.forward(backend, &x, norm, None), weight, &x),
            None => self.mlp.forward(backend, &x, norm, Some(&x)),
        }
    }
}
