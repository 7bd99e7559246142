//! The AVX2 and AVX-512 paths.

use std::arch::x86_64::*;
use std::sync::LazyLock;

use super::{Kernel, VectorPath};
use crate::filter::line::{Line, Pattern};

#[derive(Clone, Copy)]
pub struct Avx2(());

#[derive(Clone, Copy)]
pub struct Avx512(());

static HAS_AVX2: LazyLock<bool> = LazyLock::new(|| {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("lzcnt")
        && is_x86_feature_detected!("popcnt")
});

static HAS_AVX512: LazyLock<bool> = LazyLock::new(|| {
    *HAS_AVX2
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
});

impl Avx2 {
    #[inline]
    pub fn usable() -> Option<Self> {
        (VectorPath::Avx2.is_allowed() && *HAS_AVX2).then_some(Self(()))
    }

    /// Calls `work`, compiled for these instructions if it is inlined.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn enabled<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `usable` found these features.
        unsafe { enabled(work) }
    }

    /// The low six bits of four bytes, each in a lane of its own.
    #[inline(always)]
    fn spread(self, bytes: u32) -> __m256i {
        // SAFETY: `usable` found AVX2.
        unsafe {
            let lanes = _mm256_cvtepu8_epi64(_mm_cvtsi32_si128(bytes as i32));
            _mm256_and_si256(lanes, _mm256_set1_epi64x(63))
        }
    }
}

impl Kernel for Avx2 {
    #[inline(always)]
    fn has(self, line: &Line, Pattern { lanes, bits }: Pattern) -> bool {
        let mut found = 0;
        for half in 0..2 {
            // A shift by 63 less a bit's number makes that bit the lane's sign.
            let shifts = self.spread((!bits >> (32 * half)) as u32);
            // SAFETY: `usable` found AVX2, and the unaligned load is one half of the line.
            unsafe {
                let held = _mm256_loadu_si256(line.as_ptr().cast::<__m256i>().add(half));
                let signs = _mm256_castsi256_pd(_mm256_sllv_epi64(held, shifts));
                found |= _mm256_movemask_pd(signs) << (4 * half);
            }
        }
        lanes & !(found as u8) == 0
    }

    #[inline(always)]
    fn set(self, line: &mut Line, Pattern { lanes, bits }: Pattern) {
        for half in 0..2 {
            let shifts = self.spread((bits >> (32 * half)) as u32);
            // SAFETY: `usable` found AVX2, and each unaligned access is one half of the line.
            unsafe {
                let lanes = _mm256_set1_epi64x((lanes >> (4 * half)).into());
                let chosen = _mm256_srlv_epi64(lanes, _mm256_setr_epi64x(0, 1, 2, 3));
                let ones = _mm256_and_si256(chosen, _mm256_set1_epi64x(1));
                let place = line.as_mut_ptr().cast::<__m256i>().add(half);
                let masks = _mm256_sllv_epi64(ones, shifts);
                _mm256_storeu_si256(place, _mm256_or_si256(_mm256_loadu_si256(place), masks));
            }
        }
    }
}

impl Avx512 {
    #[inline]
    pub fn usable() -> Option<Self> {
        (VectorPath::Avx512.is_allowed() && *HAS_AVX512).then_some(Self(()))
    }

    /// Calls `work`, compiled for these instructions if it is inlined.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512f,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
        fn enabled<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `usable` found these features.
        unsafe { enabled(work) }
    }

    /// One bit in every lane, chosen or not. A rotation uses only the low six bits of its count.
    #[inline(always)]
    fn masks(self, bits: u64) -> __m512i {
        // SAFETY: `usable` found AVX-512.
        unsafe {
            let counts = _mm512_cvtepu8_epi64(_mm_cvtsi64_si128(bits as i64));
            _mm512_rolv_epi64(_mm512_set1_epi64(1), counts)
        }
    }
}

impl Kernel for Avx512 {
    #[inline(always)]
    fn has(self, line: &Line, Pattern { lanes, bits }: Pattern) -> bool {
        // SAFETY: `usable` found AVX-512, and the unaligned load is exactly the line.
        unsafe {
            let held = _mm512_loadu_si512(line.as_ptr().cast());
            _mm512_mask_testn_epi64_mask(lanes, held, self.masks(bits)) == 0
        }
    }

    #[inline(always)]
    fn set(self, line: &mut Line, Pattern { lanes, bits }: Pattern) {
        let place = line.as_mut_ptr().cast();
        // SAFETY: `usable` found AVX-512, and each unaligned access is exactly the line.
        unsafe {
            let held = _mm512_loadu_si512(place);
            _mm512_storeu_si512(place, _mm512_mask_or_epi64(held, lanes, held, self.masks(bits)));
        }
    }
}
