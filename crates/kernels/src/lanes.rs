//! The 16-lane vector that all kernels share, so that sums run in one order on every instruction set.

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x8, f32x16, i32x16, prelude::*};

/// Inputs to a linear layer must be a multiple of this wide.
pub const LANES: usize = 16;

/// One vector in memory, on a cache line of its own.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f32; LANES]);

impl Lanes {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }
}

/// The int8 weights of four inputs, for each of 16 outputs.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block(pub [i8; 64]);

/// Whether there are 32 registers of 16 lanes, which allows large tiles.
#[inline(always)]
pub fn is_wide<S: Simd>() -> bool {
    S::f32s::LEN == LANES
}

/// Asks the processor to load `values` into its L2 cache.
#[inline(always)]
pub fn prefetch<T: Pod>(_values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in bytemuck::cast_slice::<T, i8>(_values).chunks(64) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 processor has SSE.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr()) };
    }
}

/// Writes as many lanes as `out` has room for.
#[inline(always)]
pub fn store_clipped<S: Simd>(vector: f32x16<S>, out: &mut [f32]) {
    match out.first_chunk_mut() {
        Some(whole) => vector.store_array(whole),
        None => out.copy_from_slice(&vector.to_array()[..out.len()]),
    }
}

/// Reads up to 16 `values`. The remaining lanes are zero.
#[inline(always)]
pub fn load_clipped<S: Simd>(simd: S, values: &[f32]) -> f32x16<S> {
    if let Some(whole) = values.first_chunk() {
        return f32x16::load_array_ref(simd, whole);
    }
    let mut padded = [0.0; LANES];
    padded[..values.len()].copy_from_slice(values);
    f32x16::load_array(simd, padded)
}

/// The greater of each pair. With a NaN it may be either. This is one instruction in wasm, where `max` is several.
#[inline(always)]
pub fn maximum<S: Simd, V: SimdFloat<S, Element = f32>>(a: V, b: V) -> V {
    cfg_select! {
        target_arch = "wasm32" => combine_quads(a, b, |a, b| std::arch::wasm32::f32x4_pmax(a, b)),
        _ => a.max(b),
    }
}

/// As [`maximum`], for the lesser of each pair.
#[inline(always)]
pub fn minimum<S: Simd, V: SimdFloat<S, Element = f32>>(a: V, b: V) -> V {
    cfg_select! {
        target_arch = "wasm32" => combine_quads(a, b, |a, b| std::arch::wasm32::f32x4_pmin(a, b)),
        _ => a.min(b),
    }
}

#[cfg(target_arch = "wasm32")]
#[inline(always)]
fn combine_quads<S: Simd, V: SimdFloat<S, Element = f32>, Quad: Pod>(
    mut a: V,
    b: V,
    combine: impl Fn(Quad, Quad) -> Quad,
) -> V {
    for (a, b) in a.as_mut_slice().as_chunks_mut::<4>().0.iter_mut().zip(b.as_slice().as_chunks::<4>().0) {
        *a = bytemuck::cast(combine(bytemuck::cast(*a), bytemuck::cast(*b)));
    }
    a
}

/// The greatest of eight values that are not NaN.
#[inline(always)]
pub fn reduce_maximum<S: Simd>(values: f32x8<S>) -> f32 {
    let (low, high) = values.split();
    let four = maximum(low, high);
    let two = maximum(four, four.rotate_elements_left::<2>());
    maximum(two, two.rotate_elements_left::<1>())[0]
}

/// Adding 1.5 · 2²³ leaves a small number's nearest integer in the low bits.
pub const ROUNDING_BIAS: f32 = 12_582_912.0;

#[inline(always)]
pub fn round_to_nearest(x: f32) -> f32 {
    x + ROUNDING_BIAS - ROUNDING_BIAS
}

/// eˣ with a relative error below 3e-7, for x up to 88. Below −87 it is exactly zero, so masked keys add nothing.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    let shifted = x.mul_add(std::f32::consts::LOG2_E, ROUNDING_BIAS);
    let exponent = shifted - ROUNDING_BIAS;
    let remainder = exponent.mul_add(2.121_944_4e-4, exponent.mul_add(-0.693_359_4, x));
    let mut series = f32x16::splat(simd, 1.0 / 720.0);
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(remainder, coefficient);
    }
    let power: f32x16<S> = ((shifted.bitcast::<i32x16<S>>() + 127) << 23).bitcast();
    x.simd_lt(-87.0).select(f32x16::splat(simd, 0.0), series * power)
}

/// 2ˣ with a relative error below 1e-4, for x from −126 to 127. This is enough beside quantized products.
#[inline(always)]
pub fn approximate_exp2<S: Simd>(simd: S, x: f32x16<S>) -> f32x16<S> {
    const BIAS: f32 = ROUNDING_BIAS + 127.0;
    let shifted = x + BIAS;
    let remainder = x - (shifted - BIAS);
    let mut series = f32x16::splat(simd, 0.055_171_67);
    for coefficient in [0.242_611_12, 0.693_261, 0.999_928_1] {
        series = series.mul_add(remainder, coefficient);
    }
    series * (shifted.bitcast::<i32x16<S>>() << 23).bitcast::<f32x16<S>>()
}
