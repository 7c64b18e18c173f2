//! Where a model's tensors come from.

use std::collections::BTreeSet;

use plyglass_kernels::Matrix;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::tensor_names::normalize_name;
use crate::{Checkpoint, LoadError, Role};

/// Uniform values up to this magnitude have a standard deviation of 0.02, as in transformers' initialization.
const RANDOM_BOUND: f32 = 0.0346;

pub(crate) enum TensorSource<'a> {
    Checkpoint { checkpoint: &'a Checkpoint<'a>, used_names: &'a mut BTreeSet<String> },
    Random(Box<ChaCha8Rng>),
}

impl TensorSource<'_> {
    pub fn create_random() -> Self {
        Self::Random(Box::new(ChaCha8Rng::seed_from_u64(0)))
    }

    /// A vector `[width]` becomes `[1, width]`.
    pub fn read_tensor(&mut self, name: &str, shape: &[usize], role: Role) -> Result<Matrix, LoadError> {
        match self {
            Self::Checkpoint { checkpoint, used_names } => {
                used_names.insert(normalize_name(name).into());
                checkpoint.read_tensor(name, shape)
            }
            Self::Random(rng) => {
                let create_value = |_| match role {
                    Role::NormWeight => 1.0,
                    Role::Bias => 0.0,
                    _ => rng.random_range(-RANDOM_BOUND..RANDOM_BOUND),
                };
                Ok(Matrix::new(shape[shape.len() - 1], (0..shape.iter().product()).map(create_value).collect()))
            }
        }
    }
}
