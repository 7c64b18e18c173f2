//! An output head for square grids, whose answer is a pair of cells.

use plyglass_kernels::{FloatWeights, Matrix};
use serde::Deserialize;

use crate::LoadError;
use crate::error::require;

/// Each cell gives a query, a key and a score for each variant.
///
/// Logit `from · cells + to` is query(from) · key(to) / √size. After those come, for each variant, the `side × side`
/// pairs that step from the last row but one to the last: the pair's logit plus that variant's score at `to`.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Pointer {
    pub side: usize,
    pub size: usize,
    pub variants: usize,
}

impl Pointer {
    pub(super) fn validate(&self, length: usize) -> Result<(), LoadError> {
        require((2..=32).contains(&self.side), "pointer.side", self.side, "2 to 32")?;
        require((1..=1024).contains(&self.size), "pointer.size", self.size, "1 to 1024")?;
        require(self.variants <= 16, "pointer.variants", self.variants, "up to 16")?;
        require(length == self.cell_count(), "seq_len", length, "pointer.side squared")
    }

    pub fn cell_count(&self) -> usize {
        self.side * self.side
    }

    /// The output layer's width.
    pub fn output_width(&self) -> usize {
        2 * self.size + self.variants
    }

    pub fn logit_count(&self) -> usize {
        self.cell_count() * (self.cell_count() + self.variants)
    }

    pub(super) fn offset_count(&self) -> usize {
        (2 * self.side - 1).pow(2)
    }

    /// For each pair of cells, the index of their relative offset.
    pub(super) fn list_offsets(&self) -> Vec<u32> {
        let side = self.side;
        let offset = |from: usize, to: usize| {
            let rows = to / side + side - 1 - from / side;
            let columns = to % side + side - 1 - from % side;
            (rows * (2 * side - 1) + columns) as u32
        };
        (0..self.cell_count()).flat_map(|from| (0..self.cell_count()).map(move |to| offset(from, to))).collect()
    }

    /// The logits of one grid, from `outputs`, which is `[cell_count, output_width]`.
    pub fn compute_logits(&self, outputs: &[f32]) -> Vec<f32> {
        let side = self.side;
        let size = self.size;
        let cells = self.cell_count();
        let slice_columns = |start: usize| {
            let rows: Vec<_> = outputs.chunks(self.output_width()).map(|row| &row[start..][..size]).collect();
            Matrix::new(size, rows.concat())
        };
        let mut logits = FloatWeights::pack(&slice_columns(size)).multiply(&slice_columns(0)).values;
        logits.iter_mut().for_each(|logit| *logit /= (size as f32).sqrt());
        for variant in 0..self.variants {
            for from in cells - 2 * side..cells - side {
                for to in cells - side..cells {
                    logits.push(logits[from * cells + to] + outputs[to * self.output_width() + 2 * size + variant]);
                }
            }
        }
        logits
    }
}
