//! What a GPU's timestamp queries measured, for those who do not hold the model.

use serde::{Deserialize, Serialize};

/// The dispatches of one kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelTime {
    pub name: String,
    pub dispatch_count: usize,
    pub seconds: f64,
}

/// The kernel times of one batch of puzzles, and the rate of a plain matmul on the same device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GpuProfile {
    pub puzzle_count: usize,
    pub kernels: Vec<KernelTime>,
    /// The dispatches whose end timestamp was not after their start. Each counts as zero seconds.
    pub unresolved_count: usize,
    /// Whether the batch had more dispatches than a profile holds. Every other field then covers only the first ones.
    pub is_truncated: bool,
    /// The floating-point operations of the linear layers: two for each multiply-add.
    pub flop_count: f64,
    /// The side of the matmul's square matrices.
    pub matmul_size: usize,
    /// `None` if the timer did not resolve the matmul.
    pub matmul_flops_per_second: Option<f64>,
}
