//! The integer matrix product: int8 or int4 weights times 7-bit activations.

use fearless_simd::{Level, dispatch, prelude::*};

use crate::activations::{Activations, Run};
use crate::lanes::{LANES, load_clipped, store_clipped};
use crate::panel_product::PanelProduct;
use crate::rowwise::approximate_glu;
use crate::{Activation, Matrix, QuantizedWeights, RmsNorm, add, glu, rms_norm};

/// The activations of a block of rows stay in the L2 cache while every panel passes them.
const MAX_BLOCK_BYTES: usize = 256 << 10;

/// The operations around a product, which are computed without storing their intermediate results.
#[derive(Clone, Copy, Default)]
pub struct Fusion<'a> {
    /// Applied to the input.
    pub norm: Option<RmsNorm<'a>>,
    /// `[outputs]`.
    pub bias: Option<&'a [f32]>,
    /// Combines the two halves of the outputs as [`crate::glu`] does.
    pub glu: Option<Activation>,
    /// Added to the result, whose shape it has.
    pub residual: Option<&'a Matrix>,
}

impl Fusion<'_> {
    /// Computes the operations one after another, around any `product`.
    pub fn apply_separately(self, x: &Matrix, product: impl FnOnce(&Matrix) -> Matrix) -> Matrix {
        let normalized = self.norm.map(|norm| rms_norm(x, norm.weight, norm.epsilon));
        let mut out = product(normalized.as_ref().unwrap_or(x));
        if let Some(bias) = self.bias {
            add(&mut out, &Matrix::new(bias.len(), bias.to_vec()));
        }
        if let Some(activation) = self.glu {
            out = glu(&out, activation);
        }
        if let Some(residual) = self.residual {
            add(&mut out, residual);
        }
        out
    }
}

impl QuantizedWeights {
    /// `x · Wᵀ`, from `[rows, inputs]` to `[rows, outputs]`. Each row's result depends on that row alone.
    pub fn multiply(&self, x: &Matrix) -> Matrix {
        self.multiply_fused(x, Fusion::default())
    }

    /// `glu(norm(x) · Wᵀ + bias) + residual`, with those parts that `fusion` has.
    pub fn multiply_fused(&self, x: &Matrix, fusion: Fusion) -> Matrix {
        self.multiply_at_level(Level::new(), x, fusion, None)
    }

    /// `center` is subtracted from the transform of each row.
    pub(crate) fn multiply_at_level(&self, level: Level, x: &Matrix, fusion: Fusion, center: Option<&[Run]>) -> Matrix {
        let mut out = Matrix::zeros(x.row_count(), if fusion.glu.is_some() { self.outputs / 2 } else { self.outputs });
        dispatch!(level, simd => self.fill_with(simd, x, fusion, center, &mut out));
        out
    }

    /// The tiles are the largest whose sums stay in registers.
    #[inline(always)]
    fn fill_with<S: Simd>(&self, simd: S, x: &Matrix, fusion: Fusion, center: Option<&[Run]>, out: &mut Matrix) {
        match S::f32s::LEN {
            16 => self.fill::<S, 8>(simd, x, fusion, center, out),
            8 => self.fill::<S, 4>(simd, x, fusion, center, out),
            _ => self.fill::<S, 2>(simd, x, fusion, center, out),
        }
    }

    #[inline(always)]
    fn fill<S: Simd, const ROWS: usize>(
        &self,
        simd: S,
        x: &Matrix,
        fusion: Fusion,
        center: Option<&[Run]>,
        out: &mut Matrix,
    ) {
        let x = Activations::<ROWS>::quantize(simd, x, fusion.norm, center);
        let width = out.columns;
        let block_count = size_of_val(&x.codes[..]).div_ceil(MAX_BLOCK_BYTES).max(1);
        let block_tiles = x.scales.len().div_ceil(block_count).max(1);
        let mut product = PanelProduct::new(self, fusion.bias);
        let mut up_product = PanelProduct::new(self, fusion.bias);
        for (block, out) in out.values.chunks_mut(block_tiles * ROWS * width).enumerate() {
            let tiles = block * block_tiles..x.scales.len().min((block + 1) * block_tiles);
            let residual = fusion.residual.map(|residual| &residual.values[tiles.start * ROWS * width..]);
            for panel in 0..width.div_ceil(LANES) {
                product.compute(simd, &x, tiles.clone(), panel);
                if let Some(activation) = fusion.glu {
                    up_product.compute(simd, &x, tiles.clone(), panel + width / LANES);
                    for (gate, up) in product.results.iter_mut().zip(&up_product.results) {
                        approximate_glu(simd, gate.load(simd), up.load(simd), activation).store_array(&mut gate.0);
                    }
                }
                if let Some(residual) = residual {
                    for (result, row) in product.results.iter_mut().zip(residual.chunks_exact(width)) {
                        (result.load(simd) + load_clipped(simd, &row[panel * LANES..])).store_array(&mut result.0);
                    }
                }
                for (result, row) in product.results.iter().zip(out.chunks_exact_mut(width)) {
                    store_clipped(result.load(simd), &mut row[panel * LANES..]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_matrices::{compute_relative_error, create_matrix};
    use crate::{Bits, FloatWeights};

    #[test]
    fn each_precision_is_near_the_plain_product_for_ragged_shapes() {
        for (rows, inputs, outputs) in [(1, 16, 5), (7, 96, 81), (13, 128, 64), (5, 48, 130)] {
            let x = create_matrix(rows, inputs, 0.7);
            let weights = create_matrix(outputs, inputs, 1.3);
            let dots = x.rows().flat_map(|x| weights.rows().map(move |w| x.iter().zip(w).map(|(x, w)| x * w).sum()));
            let expected = Matrix::new(outputs, dots.collect());
            assert!(compute_relative_error(&FloatWeights::pack(&weights).multiply(&x), &expected) < 1e-5);
            for (bits, limit) in [(Bits::Eight, 0.025), (Bits::Four, 0.2)] {
                let error = compute_relative_error(&QuantizedWeights::pack(&weights, bits).multiply(&x), &expected);
                assert!(error < limit, "{bits:?} at {rows}×{inputs}×{outputs} has a relative error of {error}");
            }
        }
    }

    #[test]
    fn every_instruction_set_computes_the_same_product() {
        let x = create_matrix(9, 160, 0.7);
        let weights = QuantizedWeights::pack(&create_matrix(70, 160, 1.3), Bits::Eight);
        let mut levels = vec![Level::baseline()];
        #[cfg(target_arch = "x86_64")]
        levels.extend(Level::new().as_avx2().map(Level::Avx2));
        for level in levels {
            let out = weights.multiply_at_level(level, &x, Fusion::default(), None);
            assert!(compute_relative_error(&out, &weights.multiply(&x)) < 1e-3, "{level:?}");
        }
    }

    #[test]
    fn parallel_rows_of_extreme_codes_do_not_overflow() {
        // Rows of 32 with one nonzero value are transformed to 32 equal magnitudes, the worst case of a 16-bit sum.
        let mut x = Matrix::zeros(64, 32);
        for (index, row) in x.rows_mut().enumerate() {
            row[index % 32] = if index < 32 { 1.0 } else { -1.0 };
        }
        let expected = FloatWeights::pack(&x).multiply(&x);
        for bits in [Bits::Eight, Bits::Four] {
            let error = compute_relative_error(&QuantizedWeights::pack(&x, bits).multiply(&x), &expected);
            assert!(error < 0.1, "{bits:?} has a relative error of {error}");
        }
    }

    #[test]
    fn a_row_does_not_depend_on_the_others() {
        // The rows take several blocks.
        let x = create_matrix(300, 1024, 0.7);
        let weights = QuantizedWeights::pack(&create_matrix(20, 1024, 1.3), Bits::Eight);
        let residual = create_matrix(300, 20, 0.3);
        let multiply = |rows: &[u32]| {
            weights
                .multiply_fused(&x.gather(rows), Fusion { residual: Some(&residual.gather(rows)), ..Fusion::default() })
        };
        assert_eq!(multiply(&Vec::from_iter(0..300)).gather(&[299, 2]), multiply(&[299, 2]));
    }

    #[test]
    fn fused_operations_equal_separate_ones() {
        let x = create_matrix(7, 48, 0.7);
        let weights = QuantizedWeights::pack(&create_matrix(64, 48, 1.3), Bits::Eight);
        let norm_weight = create_matrix(1, 48, 0.2);
        let bias = create_matrix(1, 64, 0.9);
        for glu in [None, Some(Activation::Sigmoid), Some(Activation::GaussianCdf)] {
            let residual = create_matrix(7, if glu.is_some() { 32 } else { 64 }, 0.3);
            let norm = Some(RmsNorm { weight: Some(norm_weight.row(0)), epsilon: 0.1 });
            let fusion = Fusion { norm, bias: Some(bias.row(0)), glu, residual: Some(&residual) };
            let expected = fusion.apply_separately(&x, |x| weights.multiply(x));
            assert!(compute_relative_error(&weights.multiply_fused(&x, fusion), &expected) < 2e-3, "{glu:?}");
        }
    }

    #[test]
    fn weights_whose_transform_overflows_give_no_finite_output() {
        let weights = QuantizedWeights::pack(&Matrix::new(32, vec![3e38; 32]), Bits::Eight);
        assert!(!weights.multiply(&create_matrix(1, 32, 0.7)).values[0].is_finite());
    }

    #[test]
    fn a_nan_reaches_the_output() {
        let mut x = create_matrix(1, 32, 0.7);
        x.values[3] = f32::NAN;
        assert!(QuantizedWeights::pack(&create_matrix(4, 32, 1.3), Bits::Eight).multiply(&x).values[0].is_nan());
    }
}
