//! Allocating tensors and launching WGSL on them.

use std::fmt::{Display, Write};

use burn_std::{Bytes, DType, Shape};
use burn_wgpu::{CubeDim, CubeTensor, KernelSource, SourceKernel, SourceTemplate};
use bytemuck::Pod;
use cubecl::prelude::{CubeCount, KernelId};
use cubecl::server::{Handle, KernelArguments, MetadataBindingInfo};

use super::Gpu;
use crate::Activation;

const WORKGROUP: usize = 64;

/// WebGPU allows 65,535 workgroups along one axis.
const GRID_WIDTH: usize = 32_768;

/// A grid with at least `threads` threads, which kernels number with `flat_index`.
pub fn compute_flat_grid(threads: usize) -> [usize; 2] {
    let groups = threads.div_ceil(WORKGROUP);
    [groups.min(GRID_WIDTH), groups.div_ceil(GRID_WIDTH)]
}

/// A matrix on the GPU.
#[derive(Clone)]
pub struct Buffer {
    pub(super) tensor: CubeTensor,
    /// The rest of a table that is too large for one binding. Only `gather` reads such a table.
    pub(super) overflow_chunks: Vec<Buffer>,
    /// The epsilon of an RMSNorm without a weight that has not been applied to `tensor` yet.
    pub(super) deferred_norm: Option<f32>,
}

/// A WGSL file and the constants that specialize it. Sizes that vary with a pass are parameters, never constants.
#[derive(Clone)]
pub struct Kernel {
    name: &'static str,
    source: &'static str,
    /// The functions that `source` calls, other than those of `shared.wgsl`.
    libraries: Vec<&'static str>,
    constants: String,
}

macro_rules! kernels {
    ($($name:ident),*) => {$(
        pub fn $name() -> Self {
            Self { name: stringify!($name), source: include_str!(concat!("wgsl/", stringify!($name), ".wgsl")), libraries: Vec::new(), constants: String::new() }
        }
    )*};
}

impl Kernel {
    kernels!(activate, add, attend, copy, gather, linear, linear_glu, linear_qkv, rms_norm, prepare_qkv, glu);

    pub fn with(mut self, name: &str, value: impl Display) -> Self {
        writeln!(self.constants, "const {name} = {value};").expect("writing to a String cannot fail");
        self
    }

    pub fn with_library(mut self, source: &'static str) -> Self {
        self.libraries.push(source);
        self
    }

    /// Declares `compute_gate` as the gate function of `activation`.
    pub fn with_gate(self, activation: Activation) -> Self {
        let kernel = self.with_library(include_str!("wgsl/gate.wgsl"));
        match activation {
            Activation::Sigmoid => kernel.with("GATE", "SIGMOID"),
            Activation::GaussianCdf => kernel.with("GATE", "GAUSSIAN_CDF"),
            Activation::GaussianCdfTanh => kernel.with("GATE", "GAUSSIAN_CDF_TANH"),
        }
    }
}

impl KernelSource for Kernel {
    fn source(&self) -> SourceTemplate {
        let shared = include_str!("wgsl/shared.wgsl");
        SourceTemplate::new(format!(
            "const GRID_WIDTH = {GRID_WIDTH}u;\n{}{shared}{}{}",
            self.constants,
            self.libraries.concat(),
            self.source
        ))
    }

    fn id(&self) -> KernelId {
        KernelId::new::<Self>().info((self.name, self.constants.clone()))
    }

    fn lang(&self) -> &'static str {
        "wgsl"
    }
}

impl Gpu {
    fn wrap_handle(&self, handle: Handle, rows: usize, columns: usize) -> Buffer {
        let client = self.client.clone();
        let device = self.device.clone();
        let shape = Shape::new([rows, columns]);
        Buffer {
            tensor: CubeTensor::new_contiguous(client, device, shape, handle, DType::F32),
            overflow_chunks: Vec::new(),
            deferred_norm: None,
        }
    }

    pub(super) fn allocate(&self, rows: usize, columns: usize) -> Buffer {
        self.wrap_handle(self.client.empty(rows * columns.div_ceil(4) * 16), rows, columns)
    }

    /// `values` are 32-bit words, or groups of them.
    pub(super) fn upload<T: Pod + Send + Sync>(&self, values: Vec<T>, columns: usize) -> Buffer {
        let byte_count = size_of_val(&values[..]);
        self.update_counts(|counts| {
            counts.uploads += 1;
            counts.upload_bytes += byte_count as u64;
        });
        self.wrap_handle(self.client.create(Bytes::from_elems(values)), byte_count / 4 / columns, columns)
    }

    /// Binds `tensors` in order, and then `parameters` as a struct of 32-bit fields.
    pub(super) fn launch(
        &self,
        kernel: Kernel,
        [group_count_x, group_count_y]: [usize; 2],
        tensors: &[&Buffer],
        parameters: &[usize],
    ) {
        self.update_counts(|counts| counts.dispatches += 1);
        let pairs = parameters.chunks(2).map(|pair| pair.iter().rfold(0, |word, &field| word << 32 | field as u64));
        let arguments = KernelArguments::new()
            .with_buffers(tensors.iter().map(|buffer| buffer.tensor.handle.clone().binding()).collect())
            .with_info(MetadataBindingInfo::custom(pairs.collect()));
        let kernel_name = kernel.name;
        let kernel = SourceKernel::new(kernel, CubeDim::new_1d(WORKGROUP as u32));
        let grid = CubeCount::Static(group_count_x as u32, group_count_y as u32, 1);
        self.profile_dispatch(kernel_name, || self.client.launch(Box::new(kernel), grid, arguments));
    }
}

#[test]
fn a_dispatch_past_the_limit_of_one_axis_is_split() {
    assert_eq!(
        [compute_flat_grid(65), compute_flat_grid(65_536 * WORKGROUP), compute_flat_grid(65_536 * WORKGROUP + 1)],
        [[2, 1], [32_768, 2], [32_768, 3]]
    );
}
