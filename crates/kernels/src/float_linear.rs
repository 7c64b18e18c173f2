//! The f32 matrix product, for unquantized layers.

use std::array::from_fn;
use std::ops::Range;

use bytemuck::Pod;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};

use crate::lanes::{LANES, Lanes, is_wide, store_clipped};
use crate::{Bits, Matrix, QuantizedRow};

/// The right side of a product, in panels of 16 columns.
#[derive(Clone, Copy)]
struct Panels<'a> {
    lanes: &'a [Lanes],
    /// The distance between the starts of two panels.
    stride: usize,
    count: usize,
}

/// `ROWS` rows times every panel. Each 16 results go to `emit(row, panel, sums)`.
#[inline(always)]
fn multiply_rows<S: Simd, const ROWS: usize>(
    simd: S,
    rows: [&[f32]; ROWS],
    panels: Panels,
    mut emit: impl FnMut(usize, usize, f32x16<S>),
) {
    let mut first = 0;
    if is_wide::<S>() {
        while first + 4 <= panels.count {
            multiply_tile::<S, ROWS, 4>(simd, rows, panels, first, &mut emit);
            first += 4;
        }
        if first + 2 <= panels.count {
            multiply_tile::<S, ROWS, 2>(simd, rows, panels, first, &mut emit);
            first += 2;
        }
    }
    for first in first..panels.count {
        multiply_tile::<S, ROWS, 1>(simd, rows, panels, first, &mut emit);
    }
}

#[inline(always)]
fn multiply_tile<S: Simd, const ROWS: usize, const PANELS: usize>(
    simd: S,
    rows: [&[f32]; ROWS],
    panels: Panels,
    first: usize,
    emit: &mut impl FnMut(usize, usize, f32x16<S>),
) {
    let mut sums = [[f32x16::splat(simd, 0.0); PANELS]; ROWS];
    // Slices of one known length spare the inner loop its bounds checks.
    let depth = rows[0].len();
    let mut rows = rows;
    for row in &mut rows {
        *row = &row[..depth];
    }
    let mut columns = [panels.lanes; PANELS];
    for (panel, column) in columns.iter_mut().enumerate() {
        *column = &column[(first + panel) * panels.stride..][..depth];
    }
    for k in 0..depth {
        for (sums, row) in sums.iter_mut().zip(&rows) {
            for (sum, column) in sums.iter_mut().zip(&columns) {
                *sum = column[k].load(simd).mul_add(row[k], *sum);
            }
        }
    }
    for (row, sums) in sums.into_iter().enumerate() {
        for (panel, sum) in sums.into_iter().enumerate() {
            emit(row, first + panel, sum);
        }
    }
}

/// A smaller layer stays in the cache, where decoding it would only cost time.
const MIN_BF16_WEIGHTS: usize = 1 << 17;

/// Panels of 16 outputs, in the narrowest type that holds their f32 values exactly.
enum Storage {
    F32(Vec<Lanes>),
    /// The high half of each value, whose low half is zero.
    Bf16(Vec<[u16; LANES]>),
    /// Each value is its integer times its output's scale.
    Scaled {
        integers: Vec<[i8; LANES]>,
        scales: Vec<Lanes>,
    },
}

impl Storage {
    /// The `panels`, each of `inputs` vectors, in f32. They are written to `buffer` if they are stored in another type.
    #[inline(always)]
    fn decode_panels<'a>(&'a self, panels: Range<usize>, inputs: usize, buffer: &'a mut Vec<Lanes>) -> &'a [Lanes] {
        let range = panels.start * inputs..panels.end * inputs;
        match self {
            Self::F32(lanes) => return &lanes[range],
            Self::Bf16(halves) => {
                buffer.resize(range.len(), Lanes::default());
                let values: &mut [u32] = bytemuck::cast_slice_mut(buffer);
                for (value, &half) in values.iter_mut().zip(halves[range].as_flattened()) {
                    *value = u32::from(half) << 16;
                }
            }
            Self::Scaled { integers, scales } => {
                buffer.resize(range.len(), Lanes::default());
                let sources = integers[range].chunks(inputs).zip(&scales[panels]);
                for (panel, (integers, scales)) in buffer.chunks_mut(inputs).zip(sources) {
                    for (values, integers) in panel.iter_mut().zip(integers) {
                        for ((value, &integer), scale) in values.0.iter_mut().zip(integers).zip(&scales.0) {
                            *value = f32::from(integer) * scale;
                        }
                    }
                }
            }
        }
        buffer
    }
}

/// Transposes each 16 `rows` of `[outputs, inputs]` into a panel of `inputs` vectors. Zeros pad the last panel.
fn create_panels<Vector: Pod, Value: Pod>(
    rows: impl ExactSizeIterator<Item = impl Iterator<Item = Value>>,
    inputs: usize,
) -> Vec<Vector> {
    let mut panels = vec![Vector::zeroed(); rows.len().div_ceil(LANES) * inputs];
    let vectors: &mut [[Value; LANES]] = bytemuck::cast_slice_mut(&mut panels);
    for (output, row) in rows.enumerate() {
        for (vector, value) in vectors[output / LANES * inputs..].iter_mut().zip(row) {
            vector[output % LANES] = value;
        }
    }
    panels
}

/// A linear layer that is computed in f32.
pub struct FloatWeights {
    storage: Storage,
    outputs: usize,
}

impl FloatWeights {
    /// Packs `weights`, of shape `[outputs, inputs]`. Large weights that were saved in bf16 stay that size.
    pub fn pack(weights: &Matrix) -> Self {
        let is_bf16 = |row: &[f32]| row.iter().fold(0, |bits, weight| bits | weight.to_bits()) as u16 == 0;
        let storage = if weights.values.len() >= MIN_BF16_WEIGHTS && weights.rows().all(is_bf16) {
            let rows = weights.rows().map(|row| row.iter().map(|weight| (weight.to_bits() >> 16) as u16));
            Storage::Bf16(create_panels(rows, weights.columns))
        } else {
            Storage::F32(create_panels(weights.rows().map(|row| row.iter().copied()), weights.columns))
        };
        Self { storage, outputs: weights.row_count() }
    }

    /// Packs the values that `weights` have after per-row quantization to `bits`, in a byte each.
    pub fn pack_rounded(weights: &Matrix, bits: Bits) -> Self {
        let inputs = weights.columns;
        let rows: Vec<_> = weights.rows().map(|row| QuantizedRow::new(row, bits)).collect();
        let integers = create_panels(rows.iter().map(|row| (0..inputs).map(|index| row.get_integer(index))), inputs);
        let scales = create_panels(rows.iter().map(|row| std::iter::once(row.scale)), 1);
        Self { storage: Storage::Scaled { integers, scales }, outputs: rows.len() }
    }

    /// `x · Wᵀ`, from `[rows, inputs]` to `[rows, outputs]`.
    pub fn multiply(&self, x: &Matrix) -> Matrix {
        let mut out = Matrix::zeros(x.row_count(), self.outputs);
        dispatch!(Level::new(), simd => self.fill_with(simd, x, &mut out));
        out
    }

    #[inline(always)]
    fn fill_with<S: Simd>(&self, simd: S, x: &Matrix, out: &mut Matrix) {
        match S::f32s::LEN {
            4 => self.fill::<S, 2>(simd, x, out),
            _ => self.fill::<S, 4>(simd, x, out),
        }
    }

    #[inline(always)]
    fn fill<S: Simd, const ROWS: usize>(&self, simd: S, x: &Matrix, out: &mut Matrix) {
        let count = x.row_count();
        let stride = x.columns;
        // A few panels at a time stay in cache while every row passes them.
        let group_size = if is_wide::<S>() { 4 } else { 1 };
        let panel_count = self.outputs.div_ceil(LANES);
        let mut buffer = Vec::new();
        for (group, first) in (0..panel_count).step_by(group_size).enumerate() {
            let lanes = self.storage.decode_panels(first..panel_count.min(first + group_size), stride, &mut buffer);
            let panels = Panels { lanes, stride, count: lanes.len() / stride };
            for top in (0..count).step_by(ROWS) {
                let index = |row: usize| (top + row).min(count - 1);
                let rows: [_; ROWS] = from_fn(|row| x.row(index(row)));
                multiply_rows(
                    simd,
                    rows,
                    panels,
                    #[inline(always)]
                    |row, panel, sums| {
                        let row = &mut out.values[index(row) * self.outputs..][..self.outputs];
                        store_clipped(sums, &mut row[(group * group_size + panel) * LANES..]);
                    },
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INPUTS: usize = 272;
    /// The last panel is incomplete.
    const OUTPUTS: usize = 490;

    fn create_matrix(rows: usize, convert: impl Fn(f32) -> f32) -> Matrix {
        Matrix::new(INPUTS, (0..rows * INPUTS).map(|index| convert((index as f32).sin())).collect())
    }

    fn assert_same_product(actual: &FloatWeights, expected: &Matrix) {
        let storage = Storage::F32(create_panels(expected.rows().map(|row| row.iter().copied()), INPUTS));
        let x = create_matrix(5, f32::cos);
        assert_eq!(actual.multiply(&x), FloatWeights { storage, outputs: OUTPUTS }.multiply(&x));
    }

    #[test]
    fn weights_are_held_in_bf16_only_if_that_is_exact() {
        let mut weights = create_matrix(OUTPUTS, |value| f32::from_bits(value.to_bits() >> 16 << 16));
        let packed = FloatWeights::pack(&weights);
        assert!(matches!(packed.storage, Storage::Bf16(_)));
        assert_same_product(&packed, &weights);
        weights.values[OUTPUTS * INPUTS - 1] = 0.1;
        assert_same_product(&FloatWeights::pack(&weights), &weights);
    }

    #[test]
    fn rounded_weights_give_the_product_of_their_dequantized_values() {
        let weights = create_matrix(OUTPUTS, |value| value);
        for bits in [Bits::Eight, Bits::Four] {
            let rows = weights.rows().map(|row| QuantizedRow::new(row, bits));
            let values = rows.flat_map(|row| (0..INPUTS).map(move |k| f32::from(row.get_integer(k)) * row.scale));
            assert_same_product(&FloatWeights::pack_rounded(&weights, bits), &Matrix::new(INPUTS, values.collect()));
        }
    }
}
