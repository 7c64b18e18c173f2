//! The backend made of WGSL kernels, on burn's WebGPU tensors.
//!
//! Every kernel computes a row the same way whatever else is in the pass, so batching never changes a result.

mod adapter;
mod attention;
mod counts;
mod launch;
mod norm;
mod product;
mod profile;
mod weights;

use std::sync::{Arc, Mutex};

pub use adapter::Adapter;
pub use counts::CommandCounts;
use cubecl::client::Client;
use launch::{Buffer, Kernel, compute_flat_grid};
use norm::encode_epsilon;
use plyglass_kernels::{AttentionSpan, Bits, Heads, Matrix};
use product::Product;
pub use profile::{KernelTotal, MatmulRate, Profile};
use weights::{TILE, Weights};

use crate::{Activation, Attention, Backend, Device, InferenceError, Linear, Norm};

/// Runs a model on a WebGPU adapter. Clones share the device.
#[derive(Clone)]
pub struct Gpu {
    client: Client,
    device: cubecl::Device,
    max_binding_bytes: u64,
    counts: Arc<Mutex<CommandCounts>>,
    pub adapter: Adapter,
    profiler: profile::Profiler,
}

/// The number of rows, and the number of `vec4`s that each row is padded to.
fn get_vec4_shape(Buffer { tensor, .. }: &Buffer) -> (usize, usize) {
    (tensor.meta.shape()[0], tensor.meta.shape()[1].div_ceil(4))
}

fn get_column_count(Buffer { tensor, .. }: &Buffer) -> usize {
    tensor.meta.shape()[1]
}

impl Gpu {
    /// The most rows of `columns` f32s in one binding, in whole tiles.
    ///
    /// A binding takes half of the limit, which leaves the allocator room to round up.
    fn get_rows_per_binding(&self, columns: usize) -> usize {
        (self.max_binding_bytes / 2).min(1 << 30) as usize / (4 * columns) / TILE * TILE
    }
}

impl Backend for Gpu {
    type Matrix = Buffer;
    type Weights = Weights;
    type Indices = Buffer;
    type Layout = attention::Layout;
    type KvCache = Option<Buffer>;

    fn constant(&self, values: Matrix) -> Buffer {
        let parts = values.values.chunks(self.get_rows_per_binding(values.columns) * values.columns);
        let mut parts = parts.map(|part| self.upload(part.to_vec(), values.columns));
        let first_part = parts.next().expect("no table is empty");
        Buffer { overflow_chunks: parts.collect(), ..first_part }
    }

    fn gather(&self, table: &Buffer, rows: &Buffer) -> Buffer {
        let count = get_vec4_shape(rows).0;
        let width = get_vec4_shape(table).1;
        let out = self.allocate(count, get_column_count(table));
        for (index, part) in std::iter::once(table).chain(&table.overflow_chunks).enumerate() {
            let parameters = [count * width, width, index * get_vec4_shape(table).0, get_vec4_shape(part).0];
            self.launch(Kernel::gather(), compute_flat_grid(count * width), &[part, rows, &out], &parameters);
        }
        Buffer { deferred_norm: table.deferred_norm, ..out }
    }

    fn add(&self, a: &Buffer, b: &Buffer) -> Buffer {
        let (rows, width) = get_vec4_shape(a);
        let out = self.allocate(rows, get_column_count(a));
        let parameters = [
            &[rows, get_vec4_shape(b).0, width][..],
            &encode_epsilon(a.deferred_norm),
            &encode_epsilon(b.deferred_norm),
        ];
        self.launch(Kernel::add(), compute_flat_grid(rows * 16), &[a, b, &out], &parameters.concat());
        out
    }

    fn rms_norm(&self, x: &Buffer, weight: Option<&Buffer>, epsilon: f32) -> Buffer {
        let x = self.resolve_norm(x);
        match weight {
            Some(_) => self.launch_norm(Kernel::rms_norm().with("SUBTRACT_MEAN", false), &x, weight, epsilon),
            None => Buffer { deferred_norm: Some(epsilon), ..x },
        }
    }

    fn subtract_mean(&self, x: &Buffer) -> Buffer {
        self.launch_norm(Kernel::rms_norm().with("SUBTRACT_MEAN", true), &self.resolve_norm(x), None, 0.0)
    }

    fn activate(&self, x: &Buffer, activation: Activation, factor: &Buffer) -> Buffer {
        let (rows, width) = get_vec4_shape(x);
        let kernel = Kernel::activate().with_gate(activation);
        let out = self.allocate(rows, get_column_count(x));
        let tensors = [&self.resolve_norm(x), &self.resolve_norm(factor), &out];
        self.launch(kernel, compute_flat_grid(rows * width), &tensors, &[rows * width]);
        out
    }

    fn linear(&self, x: &Buffer, weights: &Weights, residual: Option<&Buffer>) -> Buffer {
        self.compute_linear(Product::new(x, weights), residual)
    }

    fn glu(&self, x: &Buffer, activation: Activation) -> Buffer {
        let out = self.allocate(get_vec4_shape(x).0, get_column_count(x) / 2);
        let (rows, width) = get_vec4_shape(&out);
        self.launch(
            Kernel::glu().with_gate(activation),
            compute_flat_grid(rows * width),
            &[&self.resolve_norm(x), &out],
            &[rows * width, width],
        );
        out
    }

    fn attend(
        &self,
        qkv: Buffer,
        attention: &Attention<Self>,
        layout: &Self::Layout,
        kv_cache: &mut Self::KvCache,
    ) -> Buffer {
        let qkv = self.resolve_norm(&qkv);
        let kv_cache = self.reserve_kv_cache(kv_cache, layout, attention.heads);
        self.prepare_qkv(&qkv, attention, layout, kv_cache);
        self.compute_attention(&qkv, attention, layout, kv_cache)
    }

    fn project(&self, x: &Buffer, norm: Option<Norm<Self>>, layer: &Linear<Self>, residual: Option<&Buffer>) -> Buffer {
        self.compute_linear(Product::from_layer(self, x, norm, layer), residual)
    }

    fn project_glu(
        &self,
        x: &Buffer,
        norm: Option<Norm<Self>>,
        gate_up: &Linear<Self>,
        activation: Activation,
    ) -> Buffer {
        let product = Product::from_layer(self, x, norm, gate_up);
        if gate_up.weights.is_split() {
            return self.glu(&self.compute_linear(product, None), activation);
        }
        let out = self.allocate(product.get_row_count(), gate_up.weights.outputs / 2);
        self.launch_product(Kernel::linear_glu().with_gate(activation), &product, &[&out], 0);
        out
    }

    fn project_and_attend(
        &self,
        x: &Buffer,
        norm: Option<Norm<Self>>,
        qkv_proj: &Linear<Self>,
        attention: &Attention<Self>,
        layout: &Self::Layout,
        kv_cache: &mut Self::KvCache,
    ) -> Buffer {
        let product = Product::from_layer(self, x, norm, qkv_proj);
        if attention.head_norms.is_some() || qkv_proj.weights.is_split() {
            return self.attend(self.compute_linear(product, None), attention, layout, kv_cache);
        }
        let kv_cache = self.reserve_kv_cache(kv_cache, layout, attention.heads);
        let queries = self.project_qkv(&product, attention, layout, kv_cache);
        self.compute_attention(&queries, attention, layout, kv_cache)
    }
}

impl Device for Gpu {
    fn get_batch_tokens(&self, max_width: usize) -> usize {
        // A browser does not reveal a GPU's type or memory, but its binding limit grows with the memory: from 128 MiB on
        // a phone to 2 GiB or more. The result is the size of the widest matrix, and several batches are in flight.
        let bytes = (self.max_binding_bytes / 16).clamp(64 << 20, 128 << 20);
        let tokens = (bytes.min(self.max_binding_bytes / 2) / (4 * max_width as u64)).min(32_768) as usize;
        // A software adapter takes seconds for a prompt, and progress should show.
        if self.adapter.software { tokens.min(256) } else { tokens }
    }

    /// A layer's keys and values are one binding.
    fn get_max_cached_tokens(&self, heads: Heads) -> usize {
        (self.max_binding_bytes / (2 * heads.key_width() * size_of::<f32>()) as u64).min(u32::MAX.into()) as usize
    }

    fn pack_weights(&self, weights: &Matrix, bits: Option<Bits>) -> Weights {
        Weights::pack(self, weights, bits)
    }

    fn create_indices(&self, indices: &[u32]) -> Buffer {
        self.upload(indices.to_vec(), 1)
    }

    fn create_layout(&self, spans: &[AttentionSpan], first_token: usize, logit_indices: &[u32]) -> Self::Layout {
        attention::Layout::new(self, spans, first_token, logit_indices)
    }

    async fn read_matrix(&self, matrix: Buffer) -> Result<Matrix, InferenceError> {
        let matrix = self.resolve_norm(&matrix);
        let (rows, width) = get_vec4_shape(&matrix);
        let columns = get_column_count(&matrix);
        let bytes = self
            .client
            .read_async(vec![matrix.tensor.handle])
            .await
            .map_err(|error| InferenceError::Gpu(error.to_string()))?;
        self.update_counts(|counts| {
            counts.readbacks += 1;
            counts.readback_bytes += bytes[0].len() as u64;
        });
        let stored = bytes[0].chunks_exact(16 * width).take(rows);
        let values = stored.flat_map(|row| &row.as_chunks().0[..columns]).map(|&bytes| f32::from_le_bytes(bytes));
        Ok(Matrix::new(columns, values.collect()))
    }
}
