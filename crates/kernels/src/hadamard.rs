//! The Hadamard transform that precedes quantization.
//!
//! Applied to both weights and activations, it only multiplies their product by [`HADAMARD_SIZE`]. It spreads an outlier
//! over four neighbours in each eighth of its row, which lowers both the row's range and the norm of any one group.

use std::borrow::Cow;

use fearless_simd::{f32x4, f32x8, prelude::*};

use crate::Matrix;
use crate::byte_dot::RUN_LENGTH;

/// The number of inputs in each output.
pub const HADAMARD_SIZE: f32 = 32.0;

/// `x`, with zeros after each row if its width is not a multiple of [`RUN_LENGTH`].
pub fn pad_to_run_multiple(x: &Matrix) -> Cow<'_, Matrix> {
    match x.columns.is_multiple_of(RUN_LENGTH) {
        true => Cow::Borrowed(x),
        false => Cow::Owned(x.resize_groups(x.columns, x.columns.next_multiple_of(RUN_LENGTH))),
    }
}

/// Sets `out` to the transform of `row · weight`, which have whole runs.
#[inline(always)]
pub fn apply_hadamard<S: Simd>(simd: S, row: &[f32], weight: Option<&[f32]>, out: &mut [f32]) {
    let eighth = row.len() / 8;
    let row = split_eighths(row, eighth);
    let weight = weight.map(|weight| split_eighths(weight, eighth));
    let mut out = out.chunks_exact_mut(eighth);
    let mut out = std::array::from_fn(|_| &mut out.next().expect("out is as long as row")[..eighth]);
    let mut start = 0;
    while S::f32s::LEN >= 8 && start + 8 <= eighth {
        transform_columns::<S, f32x8<S>>(simd, row, weight, &mut out, start);
        start += 8;
    }
    while start + 4 <= eighth {
        transform_columns::<S, f32x4<S>>(simd, row, weight, &mut out, start);
        start += 4;
    }
}

/// Slices of one known length need no bounds checks of their own.
#[inline(always)]
fn split_eighths(values: &[f32], eighth: usize) -> [&[f32]; 8] {
    let mut parts = [values; 8];
    for (index, part) in parts.iter_mut().enumerate() {
        *part = &values[index * eighth..][..eighth];
    }
    parts
}

/// Transforms one vector of each eighth, from its index `start`.
#[inline(always)]
fn transform_columns<S: Simd, V: Quads<S>>(
    simd: S,
    row: [&[f32]; 8],
    weight: Option<[&[f32]; 8]>,
    out: &mut [&mut [f32]; 8],
    start: usize,
) {
    let mut parts = [V::splat(simd, 0.0); 8];
    for (part, row) in parts.iter_mut().zip(row) {
        *part = V::from_slice(simd, &row[start..start + V::LEN]);
    }
    if let Some(weight) = weight {
        for (part, weight) in parts.iter_mut().zip(weight) {
            *part *= V::from_slice(simd, &weight[start..start + V::LEN]);
        }
    }
    for _ in 0..3 {
        let [a, b, c, d, e, f, g, h] = parts;
        parts = [a + b, c + d, e + f, g + h, a - b, c - d, e - f, g - h];
    }
    for (index, pair) in parts.as_chunks::<2>().0.iter().enumerate() {
        let [mut a, mut b] = *pair;
        for _ in 0..2 {
            let (even, odd) = a.unzip_quads(b);
            a = even + odd;
            b = even - odd;
        }
        a.store_slice(&mut out[2 * index][start..start + V::LEN]);
        b.store_slice(&mut out[2 * index + 1][start..start + V::LEN]);
    }
}

/// A vector made of quads of four lanes.
trait Quads<S: Simd>: SimdFloat<S, Element = f32> {
    /// For each pair of quads, their even lanes and their odd lanes.
    fn unzip_quads(self, other: Self) -> (Self, Self);
}

impl<S: Simd> Quads<S> for f32x4<S> {
    #[inline(always)]
    fn unzip_quads(self, other: Self) -> (Self, Self) {
        self.deinterleave(other)
    }
}

impl<S: Simd> Quads<S> for f32x8<S> {
    #[inline(always)]
    fn unzip_quads(self, other: Self) -> (Self, Self) {
        let [a, b] = [self.to_array(), other.to_array()];
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = self.simd.level().as_avx2() {
            let [even, odd] = bytemuck::cast(x86::unzip_quads(avx2, bytemuck::cast(a), bytemuck::cast(b)));
            return (Self::load_array(self.simd, even), Self::load_array(self.simd, odd));
        }
        let even = [a[0], a[2], b[0], b[2], a[4], a[6], b[4], b[6]];
        let odd = [a[1], a[3], b[1], b[3], a[5], a[7], b[5], b[7]];
        (Self::load_array(self.simd, even), Self::load_array(self.simd, odd))
    }
}

/// The compiler would assemble these shuffles from single lanes.
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::{__m256, _mm256_shuffle_ps};

    fearless_simd::kernel!(
        #[inline]
        pub fn unzip_quads(avx2: Avx2, a: __m256, b: __m256) -> [__m256; 2] {
            [_mm256_shuffle_ps::<0b10_00_10_00>(a, b), _mm256_shuffle_ps::<0b11_01_11_01>(a, b)]
        }
    );
}
