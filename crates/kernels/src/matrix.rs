//! The matrix type of the CPU kernels.

use std::slice::{ChunksExact, ChunksExactMut};

/// A row-major matrix of `f32`.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    pub columns: usize,
    pub values: Vec<f32>,
}

impl Matrix {
    pub fn new(columns: usize, values: Vec<f32>) -> Self {
        assert!(values.len().is_multiple_of(columns), "the last row is incomplete");
        Self { columns, values }
    }

    pub fn zeros(rows: usize, columns: usize) -> Self {
        Self::new(columns, vec![0.0; rows * columns])
    }

    pub fn row_count(&self) -> usize {
        self.values.len() / self.columns
    }

    #[inline]
    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.columns..][..self.columns]
    }

    #[inline]
    pub fn rows(&self) -> ChunksExact<'_, f32> {
        self.values.chunks_exact(self.columns)
    }

    #[inline]
    pub fn rows_mut(&mut self) -> ChunksExactMut<'_, f32> {
        self.values.chunks_exact_mut(self.columns)
    }

    /// From `[rows, columns]` to `[columns, rows]`.
    pub fn transpose(&self) -> Self {
        let row_count = self.row_count();
        let mut transposed = Self::zeros(self.columns, row_count);
        for (index, row) in self.rows().enumerate() {
            for (target, &value) in transposed.values[index..].iter_mut().step_by(row_count).zip(row) {
                *target = value;
            }
        }
        transposed
    }

    /// Truncates each group of `size` columns to `new_size`, or pads it with zeros.
    pub(crate) fn resize_groups(&self, size: usize, new_size: usize) -> Self {
        let mut resized = Self::zeros(self.row_count(), self.columns / size * new_size);
        let count = size.min(new_size);
        for (group, out) in self.values.chunks_exact(size).zip(resized.values.chunks_exact_mut(new_size)) {
            out[..count].copy_from_slice(&group[..count]);
        }
        resized
    }

    /// The given rows, in the given order.
    pub fn gather(&self, indices: &[u32]) -> Self {
        let mut values = Vec::with_capacity(indices.len() * self.columns);
        for &index in indices {
            values.extend_from_slice(self.row(index as usize));
        }
        Self::new(self.columns, values)
    }
}
