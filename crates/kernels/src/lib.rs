//! The CPU kernels, each written once and compiled for AVX-512, AVX2, NEON and wasm SIMD.
//!
//! ```
//! use plyglass_kernels::{FloatWeights, Matrix};
//!
//! let ones = FloatWeights::pack(&Matrix::new(16, vec![1.0; 32]));
//! let sums = ones.multiply(&Matrix::new(16, vec![0.5; 16]));
//! assert_eq!(sums.values, [8.0, 8.0]);
//! ```

mod activations;
mod attention;
mod byte_dot;
mod centered_linear;
mod float_linear;
mod hadamard;
mod lanes;
mod matrix;
mod panel_product;
mod quantize;
mod quantized_linear;
mod quantized_weights;
mod rowwise;
mod softmax;
#[cfg(test)]
mod test_matrices;
pub mod training;
mod unrolling;

pub use attention::{
    AttentionInput, AttentionSpan, Heads, KvCache, apply_rope, attend, compute_attention_weights, normalize_and_rotate,
};
pub use byte_dot::instruction_set;
pub use centered_linear::CenteredWeights;
pub use float_linear::FloatWeights;
pub use lanes::LANES;
pub use matrix::Matrix;
pub use quantize::{Bits, QuantizedRow};
pub use quantized_linear::Fusion;
pub use quantized_weights::QuantizedWeights;
pub use rowwise::{Activation, RmsNorm, activate, add, glu, rms_norm, rms_norm_in_place, subtract_mean};
pub use softmax::{apply_softmax_to_columns, compute_softmax_numerators};
