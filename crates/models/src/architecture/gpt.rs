//! The stack that GPT-2 and GPT-NeoX share: blocks with LayerNorm, biases and an ungated MLP.

use plyglass_kernels::Activation;

use super::blocks::{BlockShape, gather_optional};
use crate::{Attention, Backend, Linear, LoadError, ParameterLoader, Pass, Role};

/// The names that a family gives to the modules of its stack.
pub struct ModuleNames {
    /// The list of blocks, which holds the next six modules.
    pub layers: &'static str,
    pub attention_norm: &'static str,
    pub mlp_norm: &'static str,
    pub qkv_proj: &'static str,
    pub o_proj: &'static str,
    pub up_proj: &'static str,
    pub down_proj: &'static str,
    pub final_norm: &'static str,
}

#[derive(Clone, Copy)]
pub struct StackConfig {
    pub shape: BlockShape,
    pub layer_count: usize,
    pub epsilon: f32,
    pub activation: Activation,
    pub has_attention_bias: bool,
    /// Whether the norms and the MLP have biases.
    pub has_bias: bool,
    /// Whether the MLP reads the block's input instead of the attention's result.
    pub use_parallel_residual: bool,
}

/// `(x − mean(x)) / √(variance(x) + epsilon) · weight + bias` for each row.
struct LayerNorm<B: Backend> {
    weight: B::Matrix,
    bias: Option<B::Matrix>,
    epsilon: f32,
}

impl<B: Backend> LayerNorm<B> {
    fn load(loader: &mut impl ParameterLoader<B>, config: &StackConfig, name: &str) -> Result<Self, LoadError> {
        let shape = [config.shape.hidden_size];
        let weight = loader.load_tensor(&format!("{name}.weight"), &shape, Role::NormWeight, 1.0)?;
        let bias = config.has_bias.then(|| loader.load_tensor(&format!("{name}.bias"), &shape, Role::Bias, 1.0));
        Ok(Self { weight, bias: bias.transpose()?, epsilon: config.epsilon })
    }

    fn forward(&self, backend: &B, x: &B::Matrix) -> B::Matrix {
        let normalized = backend.rms_norm(&backend.subtract_mean(x), Some(&self.weight), self.epsilon);
        match &self.bias {
            Some(bias) => backend.add(&normalized, bias),
            None => normalized,
        }
    }
}

struct Layer<B: Backend> {
    attention_norm: LayerNorm<B>,
    mlp_norm: LayerNorm<B>,
    qkv_proj: Linear<B>,
    o_proj: Linear<B>,
    up_proj: Linear<B>,
    down_proj: Linear<B>,
}

impl<B: Backend> Layer<B> {
    fn load(
        loader: &mut impl ParameterLoader<B>,
        config: &StackConfig,
        names: &ModuleNames,
        index: usize,
    ) -> Result<Self, LoadError> {
        let BlockShape { hidden_size, intermediate_size, .. } = config.shape;
        let prefix = format!("{}.{index}", names.layers);
        let attention_norm = LayerNorm::load(loader, config, &format!("{prefix}.{}", names.attention_norm))?;
        let mlp_norm = LayerNorm::load(loader, config, &format!("{prefix}.{}", names.mlp_norm))?;
        let mut load_linear = |name, inputs, outputs, has_bias| {
            Linear::load(loader, &prefix, &[(name, outputs)], inputs, Role::Hidden, has_bias)
        };
        Ok(Self {
            attention_norm,
            mlp_norm,
            qkv_proj: load_linear(names.qkv_proj, hidden_size, 3 * hidden_size, config.has_attention_bias)?,
            o_proj: load_linear(names.o_proj, hidden_size, hidden_size, config.has_attention_bias)?,
            up_proj: load_linear(names.up_proj, hidden_size, intermediate_size, config.has_bias)?,
            down_proj: load_linear(names.down_proj, intermediate_size, hidden_size, config.has_bias)?,
        })
    }
}

/// The blocks, and the norm after them.
pub struct Stack<B: Backend> {
    config: StackConfig,
    layers: Vec<Layer<B>>,
    final_norm: LayerNorm<B>,
}

impl<B: Backend> Stack<B> {
    pub fn load(
        loader: &mut impl ParameterLoader<B>,
        config: StackConfig,
        names: &ModuleNames,
    ) -> Result<Self, LoadError> {
        let layers = (0..config.layer_count).map(|index| Layer::load(loader, &config, names, index));
        let layers = layers.collect::<Result<_, _>>()?;
        Ok(Self { config, layers, final_norm: LayerNorm::load(loader, &config, names.final_norm)? })
    }

    /// From the embedded tokens `[tokens, hidden_size]` to the last block's states `[pass.logit_indices, hidden_size]`.
    pub fn forward(
        &self,
        backend: &B,
        mut x: B::Matrix,
        cos_sin: Option<&B::Matrix>,
        pass: &Pass<B>,
        kv_caches: &mut Vec<B::KvCache>,
    ) -> B::Matrix {
        kv_caches.resize_with(self.layers.len(), Default::default);
        backend.observe_state(&x, &pass.layout);
        for (index, (layer, kv_cache)) in self.layers.iter().zip(kv_caches).enumerate() {
            let logit_indices = pass.logit_indices.as_ref().filter(|_| index + 1 == self.layers.len());
            let attention = Attention { cos_sin, ..Attention::new(self.config.shape.heads, logit_indices) };
            let normalized = layer.attention_norm.forward(backend, &x);
            let attended =
                backend.project_and_attend(&normalized, None, &layer.qkv_proj, &attention, &pass.layout, kv_cache);
            let input = gather_optional(backend, &x, logit_indices).unwrap_or(x);
            let residual = backend.project(&attended, None, &layer.o_proj, Some(&input));
            let mlp_input = if self.config.use_parallel_residual { &input } else { &residual };
            let hidden = backend.project(&layer.mlp_norm.forward(backend, mlp_input), None, &layer.up_proj, None);
            let activated = backend.activate(&hidden, self.config.activation, &hidden);
            x = backend.project(&activated, None, &layer.down_proj, Some(&residual));
            backend.observe_state(&x, &pass.layout);
        }
        x
    }

    /// Applies the final norm and then `head` to `states`.
    pub fn compute_logits(&self, backend: &B, states: &B::Matrix, head: &B::Weights) -> B::Matrix {
        backend.linear(&self.final_norm.forward(backend, states), head, None)
    }
}
