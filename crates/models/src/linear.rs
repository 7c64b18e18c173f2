//! A linear layer with its bias, and the norm that a fused operation applies before it.

use crate::{Backend, LoadError, ParameterLoader, Role};

/// The parameters of [`Backend::rms_norm`].
pub struct Norm<'a, B: Backend> {
    /// `[1, width]`.
    pub weight: Option<&'a B::Matrix>,
    pub epsilon: f32,
}

/// `x · Wᵀ + bias`, from `[tokens, inputs]` to `[tokens, outputs]`.
pub struct Linear<B: Backend> {
    pub weights: B::Weights,
    /// `[1, outputs]`.
    pub bias: Option<B::Matrix>,
}

impl<B: Backend> Linear<B> {
    /// Loads one layer that concatenates the outputs of `modules`, each a name under `prefix` and its output count.
    pub(crate) fn load(
        loader: &mut impl ParameterLoader<B>,
        prefix: &str,
        modules: &[(&str, usize)],
        inputs: usize,
        role: Role,
        has_bias: bool,
    ) -> Result<Self, LoadError> {
        let parts: Vec<_> = modules.iter().map(|(name, size)| (format!("{prefix}.{name}.weight"), *size)).collect();
        let weights = loader.load_linear(&parts, inputs, role)?;
        if !has_bias {
            return Ok(Self { weights, bias: None });
        }
        let parts: Vec<_> = modules.iter().map(|(name, size)| (format!("{prefix}.{name}.bias"), vec![*size])).collect();
        let outputs = modules.iter().map(|(_, size)| size).sum();
        Ok(Self { weights, bias: Some(loader.load_concatenated(&parts, outputs, Role::Bias, 1.0)?) })
    }
}
