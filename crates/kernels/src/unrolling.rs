//! Hints that keep a tile's integer sums in registers. None changes a result.
//!
//! When the compiler unrolls a loop of integer additions, it reorders them into one long chain for each sum. Every
//! operand is then live at once, and the registers spill. With AVX2, [`prevent_reassociation`] prevents the reordering. Elsewhere
//! [`EightSteps`] prevents the unrolling.

use std::hint::black_box;

use fearless_simd::{i32x16, prelude::*};

/// A loop over `0..8` that is unrolled only where [`prevent_reassociation`] has an effect.
#[derive(Clone, Copy)]
pub struct EightSteps {
    /// 8, which the compiler does not know.
    count: usize,
}

impl EightSteps {
    #[inline(always)]
    pub fn new() -> Self {
        Self { count: black_box(8).clamp(1, 8) }
    }

    #[inline(always)]
    pub fn run<S: Simd>(self, _simd: S, mut step: impl FnMut(usize)) {
        if cfg!(target_arch = "x86_64") && S::f32s::LEN == 8 {
            step(0);
            step(1);
            step(2);
            step(3);
            step(4);
            step(5);
            step(6);
            step(7);
        } else {
            for index in 0..self.count {
                step(index);
            }
        }
    }
}

/// Returns `sums`, whose two halves are computed before any later use of either.
#[inline(always)]
pub fn prevent_reassociation<S: Simd>(_simd: S, sums: i32x16<S>) -> i32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = _simd.level().as_avx2().filter(|_| S::f32s::LEN == 8) {
        return i32x16::load_array(
            _simd,
            bytemuck::cast(x86::prevent_reassociation(avx2, bytemuck::cast(sums.to_array()))),
        );
    }
    sums
}

/// Leaves the registers to a loop's inner sums, by keeping its `outer_sums` in memory. The compiler of wasm needs no hint.
#[inline(always)]
pub fn keep_in_memory<T>(outer_sums: &mut T) {
    if cfg!(target_arch = "x86_64") {
        black_box(outer_sums);
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::asm;
    use std::arch::x86_64::__m256i;

    fearless_simd::kernel!(
        #[inline]
        pub fn prevent_reassociation(avx2: Avx2, sums: [__m256i; 2]) -> [__m256i; 2] {
            let [mut low, mut high] = sums;
            // SAFETY: the template is a comment, so it executes no instruction.
            unsafe {
                asm!("/* {0} {1} */", inout(ymm_reg) low, inout(ymm_reg) high, options(nomem, nostack, preserves_flags))
            };
            [low, high]
        }
    );
}
