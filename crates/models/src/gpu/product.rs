//! Launching the kernels that are built on `product.wgsl`.

use super::launch::{Buffer, Kernel};
use super::norm::encode_epsilon;
use super::weights::{TILE, Weights};
use super::{Gpu, get_vec4_shape};
use crate::{Linear, Norm};

/// The operands of `norm(x) · Wᵀ + bias + residual`.
pub struct Product<'a> {
    x: Buffer,
    /// `None` if `x` is not normalized.
    epsilon: Option<f32>,
    norm_weight: Option<&'a Buffer>,
    weights: &'a Weights,
    bias: Option<&'a Buffer>,
    residual: Option<&'a Buffer>,
}

impl<'a> Product<'a> {
    pub fn new(x: &Buffer, weights: &'a Weights) -> Self {
        Self { x: x.clone(), epsilon: x.deferred_norm, norm_weight: None, weights, bias: None, residual: None }
    }

    pub fn from_layer(gpu: &Gpu, x: &Buffer, norm: Option<Norm<'a, Gpu>>, layer: &'a Linear<Gpu>) -> Self {
        let product = Self { bias: layer.bias.as_ref(), ..Self::new(x, &layer.weights) };
        let Some(norm) = norm else { return product };
        Self { x: gpu.resolve_norm(x), epsilon: Some(norm.epsilon), norm_weight: norm.weight, ..product }
    }

    pub fn get_row_count(&self) -> usize {
        get_vec4_shape(&self.x).0
    }
}

impl Gpu {
    pub(super) fn compute_linear(&self, product: Product, residual: Option<&Buffer>) -> Buffer {
        let product = Product { residual, ..product };
        let out = self.allocate(product.get_row_count(), product.weights.outputs);
        self.launch_product(Kernel::linear(), &product, &[&out, residual.unwrap_or(&product.x)], 0);
        out
    }

    /// Launches `kernel` on each part of the weights. `own_tensors` are its output and the bindings that it adds.
    pub(super) fn launch_product(
        &self,
        kernel: Kernel,
        product: &Product,
        own_tensors: &[&Buffer],
        first_token: usize,
    ) {
        let Product { x, epsilon, norm_weight, weights, bias, residual } = product;
        let kernel = kernel.with_library(include_str!("wgsl/product.wgsl"));
        let (rows, depth) = get_vec4_shape(x);
        self.profiler.count_matmul(rows, super::get_column_count(x), weights.outputs);
        for part in &weights.parts {
            let tensors = [&[x, &part.tiles, norm_weight.unwrap_or(x), bias.unwrap_or(x)], own_tensors].concat();
            let parameters = [
                &[rows, depth, weights.outputs.div_ceil(4), part.outputs.start / 4][..],
                &[weights.bits as usize, part.scale_offset],
                &encode_epsilon(*epsilon),
                &[norm_weight.is_some(), bias.is_some(), residual.is_some()].map(usize::from),
                &encode_epsilon(residual.and_then(|residual| residual.deferred_norm)),
                &[first_token],
            ];
            let grid = [part.outputs.len().div_ceil(TILE), rows.div_ceil(TILE)];
            self.launch(kernel.clone(), grid, &tensors, &parameters.concat());
        }
    }
}
