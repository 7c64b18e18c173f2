//! The layers that the architectures share.

use plyglass_kernels::{Activation, Heads, LANES};

use crate::error::require;
use crate::{Backend, Linear, LoadError, Norm, ParameterLoader, Role};

/// The dimensions of a transformer block.
#[derive(Clone, Copy)]
pub struct BlockShape {
    pub hidden_size: usize,
    pub heads: Heads,
    pub intermediate_size: usize,
}

impl BlockShape {
    /// Refuses a size that is not a multiple of the kernels' vector width, or that no real model has.
    pub(super) fn validate(&self) -> Result<(), LoadError> {
        let Heads { query, key_value, size } = self.heads;
        let require_multiple = |field, value: usize, step: usize, maximum: usize| {
            let is_valid = value.is_multiple_of(step) && (step..=maximum).contains(&value);
            require(is_valid, field, value, format!("multiples of {step} up to {maximum}"))
        };
        require_multiple("hidden_size", self.hidden_size, LANES, 16_384)?;
        require_multiple("the feed-forward size", self.intermediate_size, LANES, 65_536)?;
        require_multiple("the head size", size, 8, 256)?;
        require_multiple("the number of heads", query, key_value.max(1), 256)?;
        require(key_value > 0, "num_key_value_heads", key_value, "1 or more")?;
        require_multiple("heads × head size", query * size, LANES, 16_384)
    }
}

/// The gate of the activation function that transformers calls `name`. `field` is the config key that holds the name.
pub fn parse_activation(field: &'static str, name: &str) -> Result<Activation, LoadError> {
    match name {
        "silu" | "swish" => Ok(Activation::Sigmoid),
        "gelu" => Ok(Activation::GaussianCdf),
        "gelu_new" | "gelu_fast" | "gelu_pytorch_tanh" => Ok(Activation::GaussianCdfTanh),
        _ => Err(LoadError::Unsupported {
            field,
            value: name.into(),
            supported: "silu, gelu, gelu_new, gelu_fast and gelu_pytorch_tanh".into(),
        }),
    }
}

/// The rows `indices` of `x` if there are indices, and otherwise `None`, which stands for `x` itself.
pub fn gather_optional<B: Backend>(backend: &B, x: &B::Matrix, indices: Option<&B::Indices>) -> Option<B::Matrix> {
    indices.map(|indices| backend.gather(x, indices))
}

/// The feed-forward network `down_proj(glu(gate_up_proj(x)))`, from `[tokens, hidden_size]` to the same shape.
pub struct GatedMlp<B: Backend> {
    gate_up_proj: Linear<B>,
    down_proj: Linear<B>,
    activation: Activation,
}

impl<B: Backend> GatedMlp<B> {
    /// `gate_up_modules` are the stored layers under `prefix` that make up `gate_up_proj`, with their output counts.
    pub fn load(
        loader: &mut impl ParameterLoader<B>,
        prefix: &str,
        gate_up_modules: &[(&str, usize)],
        shape: BlockShape,
        activation: Activation,
        has_bias: bool,
    ) -> Result<Self, LoadError> {
        let BlockShape { hidden_size, intermediate_size, .. } = shape;
        let down_modules = [("mlp.down_proj", hidden_size)];
        Ok(Self {
            gate_up_proj: Linear::load(loader, prefix, gate_up_modules, hidden_size, Role::Hidden, has_bias)?,
            down_proj: Linear::load(loader, prefix, &down_modules, intermediate_size, Role::Residual, has_bias)?,
            activation,
        })
    }

    /// The network's result on `norm(x)`, plus `residual`.
    pub fn forward(
        &self,
        backend: &B,
        x: &B::Matrix,
        norm: Option<Norm<B>>,
        residual: Option<&B::Matrix>,
    ) -> B::Matrix {
        let hidden = backend.project_glu(x, norm, &self.gate_up_proj, self.activation);
        backend.project(&hidden, None, &self.down_proj, residual)
    }

    /// `rms_norm(x + mlp(x))`, where the norm has no weight.
    pub fn forward_post_norm(&self, backend: &B, x: &B::Matrix, epsilon: f32) -> B::Matrix {
        let hidden = backend.project_glu(x, None, &self.gate_up_proj, self.activation);
        backend.project_and_normalize(&hidden, &self.down_proj, x, epsilon)
    }
}
