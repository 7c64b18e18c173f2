//! Loads checkpoints, and computes logits from token ids. This crate knows nothing about chess.
//!
//! Each architecture is written once, against [`Backend`]. Inference runs on SIMD kernels ([`Cpu`]) or on WGSL kernels
//! over burn's WebGPU tensors (`Gpu`). `BurnBackend` uses burn's own operations: it trains on a GPU, and it is the
//! reference in the tests of the other two.
//!
//! ```
//! use plyglass_models::{Checkpoint, Cpu, Model, Session, TokenParent};
//!
//! let config = std::fs::read("tests/fixtures/llama/config.json")?;
//! let weights = std::fs::read("tests/fixtures/llama/model.safetensors")?;
//! let checkpoint = Checkpoint::open(Some(&config), &[("model.safetensors", &weights)])?;
//! let mut session = Session::new(Model::load(Cpu, &checkpoint, None)?.into());
//! let logits = pollster::block_on(session.forward_causal(&[0, 8], &[TokenParent::Start, TokenParent::Next], &[1]))?;
//! assert_eq!((logits.row_count(), logits.columns), (1, 12));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod architecture;
mod backend;
#[cfg(feature = "burn")]
pub mod burn_backend;
mod capture;
mod checkpoint;
pub mod compact;
mod config_fields;
mod cpu;
mod error;
mod file_slice;
#[cfg(feature = "gpu")]
mod gpu;
mod linear;
mod lora;
mod lora_config;
mod model;
mod recorder;
mod session;
mod stored;
mod tensor_names;
mod tensor_source;

pub use architecture::{Block, Stack, Stage, StageKind};
pub use backend::{Attention, Backend, Device, ParameterLoader, Pass, Role};
pub use capture::{Capture, CaptureInput, CaptureOptions, HeadIndex};
pub use checkpoint::Checkpoint;
pub use cpu::Cpu;
pub use error::{AdapterError, InferenceError, LoadError};
pub use file_slice::FileSlice;
#[cfg(feature = "gpu")]
pub use gpu::{Adapter, CommandCounts, Gpu, KernelTotal, MatmulRate, Profile};
pub use linear::{Linear, Norm};
pub use lora::{MergedCheckpoint, merge_adapter};
pub use model::Model;
pub use plyglass_kernels::{Activation, Bits, Matrix, instruction_set};
pub use session::{Session, TokenParent};
