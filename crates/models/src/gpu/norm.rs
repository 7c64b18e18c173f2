//! Norms. One without a weight only scales each row, so it is deferred to the kernel that reads its result.

use super::launch::{Buffer, Kernel, compute_flat_grid};
use super::{Gpu, get_column_count, get_vec4_shape};

/// The two parameters that describe an optional norm to a kernel: whether there is one, and its epsilon.
pub fn encode_epsilon(epsilon: Option<f32>) -> [usize; 2] {
    [epsilon.is_some().into(), epsilon.unwrap_or(0.0).to_bits() as usize]
}

impl Gpu {
    /// The values of `x` with its deferred norm applied, for a kernel that cannot apply it.
    pub(super) fn resolve_norm(&self, x: &Buffer) -> Buffer {
        match x.deferred_norm {
            Some(epsilon) => self.launch_norm(Kernel::rms_norm().with("SUBTRACT_MEAN", false), x, None, epsilon),
            None => x.clone(),
        }
    }

    /// Reads the stored values of `x`, without its deferred norm.
    pub(super) fn launch_norm(&self, kernel: Kernel, x: &Buffer, weight: Option<&Buffer>, epsilon: f32) -> Buffer {
        let (rows, width) = get_vec4_shape(x);
        let out = self.allocate(rows, get_column_count(x));
        let parameters = [rows, width, epsilon.to_bits() as usize];
        self.launch(
            kernel.with("HAS_WEIGHT", weight.is_some()),
            compute_flat_grid(rows * 16),
            &[x, weight.unwrap_or(x), &out],
            &parameters,
        );
        out
    }
}
