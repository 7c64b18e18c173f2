//! The steps of the integer product that differ between instruction sets. All give the same integers.
//!
//! The product advances in runs of 32 inputs, which are two groups of 16. Input `i` of a run is byte `i / 8` of word
//! `i % 8`, so an instruction that adds adjacent products keeps each group in a 16-bit lane of its own.
//!
//! On x86 without VNNI, widening a product to 32 bits costs as much as the product. Quantization therefore limits the
//! norm of every group: by the Cauchy–Schwarz inequality its sum then fits 16 bits, and is widened only once.

use fearless_simd::{Level, i8x64, i16x32, i32x16, prelude::*};

use crate::lanes::Block;

const RELAXED: bool = cfg!(all(target_arch = "wasm32", feature = "relaxed-simd"));

pub const GROUP_LENGTH: usize = 16;
pub const RUN_LENGTH: usize = 2 * GROUP_LENGTH;
pub const RUN_WORDS: usize = RUN_LENGTH / 4;

/// The code of an activation at the middle of its row's range.
pub const ZERO_POINT: u8 = 64;
/// The largest norm of a group of activation codes, less [`ZERO_POINT`].
pub const MAX_ACTIVATION_NORM: u16 = 150;
/// The largest norm of a group of weights.
pub const MAX_WEIGHT_NORM: u16 = i16::MAX as u16 / MAX_ACTIVATION_NORM;

/// One row's activation codes for a run.
pub type CodeRun = [u32; RUN_WORDS];
/// The weights of 16 outputs for a run.
pub type WeightRun = [Block; RUN_WORDS];

/// The name of the vector instructions in use.
pub fn instruction_set() -> &'static str {
    match Level::new() {
        _ if RELAXED => "relaxed SIMD",
        #[cfg(target_arch = "x86_64")]
        level if level.as_avx512().is_some() => "AVX-512",
        #[cfg(target_arch = "x86_64")]
        level if level.as_avx2().is_some() => "AVX2",
        _ if cfg!(target_arch = "aarch64") => "NEON",
        _ => "SIMD",
    }
}

/// Whether [`add_quad_dots`] is one instruction on this processor. If not, [`add_pair_dots`] is faster.
pub fn has_quad_dot<S: Simd>(_simd: S) -> bool {
    cfg_select! {
        target_arch = "x86_64" => _simd.level().as_avx512().is_some(),
        all(target_arch = "wasm32", feature = "relaxed-simd") => !relaxed::is_dot_saturating(),
        _ => false,
    }
}

/// Adds to each of 16 sums the dot product of its four weights with the four 7-bit activations in `codes`.
#[inline(always)]
pub fn add_quad_dots<S: Simd>(simd: S, sums: i32x16<S>, weights: i8x64<S>, codes: u32) -> i32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        let convert = |vector: i32x16<S>| i32x16::load_array(avx512, vector.to_array()).into();
        let sums: i32x16<_> =
            x86::add_quad_dots(avx512, convert(sums), convert(weights.bitcast()), codes).simd_into(avx512);
        return i32x16::load_array(simd, sums.to_array());
    }
    cfg_select! {
        all(target_arch = "wasm32", feature = "relaxed-simd") => {
            use bytemuck::cast;
            i32x16::load_array(simd, cast(relaxed::add_quad_dots(cast(sums.to_array()), cast(weights.to_array()), codes)))
        }
        _ => sums + add_pair_dots(simd, i16x32::splat(simd, 0), weights, codes).pairwise_widening_add(),
    }
}

/// Adds to each output's two sums the dot products of its first two and of its last two weights with `codes`.
#[inline(always)]
pub fn add_pair_dots<S: Simd>(simd: S, sums: i16x32<S>, weights: i8x64<S>, codes: u32) -> i16x32<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = simd.level().as_avx2() {
        use bytemuck::cast;
        return i16x32::load_array(
            simd,
            cast(x86::add_pair_dots(avx2, cast(sums.to_array()), cast(weights.to_array()), codes)),
        );
    }
    cfg_select! {
        all(target_arch = "wasm32", feature = "relaxed-simd") => {
            use bytemuck::cast;
            sums + i16x32::load_array(simd, cast(relaxed::compute_pair_dots(cast(weights.to_array()), codes)))
        }
        _ => {
            let weights: i16x32<S> = weights.bitcast();
            let codes: i16x32<S> = i32x16::splat(simd, codes as i32).bitcast();
            sums + ((weights << 8) >> 8) * (codes & 255) + (weights >> 8) * (codes >> 8)
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    fearless_simd::kernel!(
        #[inline]
        pub fn add_quad_dots(avx512: Avx512, sums: __m512i, weights: __m512i, codes: u32) -> __m512i {
            _mm512_dpbusd_epi32(sums, _mm512_set1_epi32(codes as i32), weights)
        }
    );

    fearless_simd::kernel!(
        #[inline]
        pub fn add_pair_dots(avx2: Avx2, sums: [__m256i; 2], weights: [__m256i; 2], codes: u32) -> [__m256i; 2] {
            let codes = _mm256_set1_epi32(codes as i32);
            let low = _mm256_maddubs_epi16(codes, weights[0]);
            let high = _mm256_maddubs_epi16(codes, weights[1]);
            [_mm256_add_epi16(sums[0], low), _mm256_add_epi16(sums[1], high)]
        }
    );
}

/// These functions are inlined only into one that enables `relaxed-simd`.
#[cfg(all(target_arch = "wasm32", feature = "relaxed-simd"))]
mod relaxed {
    use std::arch::wasm32::*;
    use std::hint::black_box;

    /// Past seven bits, the dot product shows its instruction: only x86's without VNNI saturates.
    #[target_feature(enable = "relaxed-simd")]
    pub fn is_dot_saturating() -> bool {
        let dots = i32x4_relaxed_dot_i8x16_i7x16_add(i8x16_splat(127), black_box(u8x16_splat(255)), i32x4_splat(0));
        i32x4_extract_lane::<0>(dots) == 2 * i32::from(i16::MAX)
    }

    #[inline(always)]
    pub fn add_quad_dots(mut sums: [v128; 4], weights: [v128; 4], codes: u32) -> [v128; 4] {
        for (sum, weights) in sums.iter_mut().zip(weights) {
            *sum = i32x4_relaxed_dot_i8x16_i7x16_add(weights, u32x4_splat(codes), *sum);
        }
        sums
    }

    #[inline(always)]
    pub fn compute_pair_dots(mut weights: [v128; 4], codes: u32) -> [v128; 4] {
        for vector in &mut weights {
            *vector = i16x8_relaxed_dot_i8x16_i7x16(*vector, u32x4_splat(codes));
        }
        weights
    }
}
