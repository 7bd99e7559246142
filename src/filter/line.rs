//! One cache line, and the vector paths that test and set an item's bits in it.
//!
//! A line is eight little-endian lanes of 64 bits. An item picks `k` of the lanes, every choice of
//! `k` being equally likely, and one bit in each. All of these come straight from hash bits.

use std::sync::atomic::{AtomicBool, Ordering};

use super::hash::Hash;

pub(super) const LINE_BYTES: usize = 64;
pub(super) const LANES: u8 = 8;

pub(super) type Line = [u8; LINE_BYTES];

/// An item's bits in a line. Byte `i` is a bit number in lane `i`, or 64 and up for none.
#[derive(Clone, Copy)]
pub(super) struct Pattern(u64);

/// Every choice of `k` lanes, in rising order of their bit masks, as 64 in each byte not chosen.
pub(super) struct Choices {
    unchosen: [u64; 128],
    count: u64,
}

static CHOICES: [Choices; LANES as usize + 1] = {
    let mut all = [const { Choices { unchosen: [0; 128], count: 0 } }; LANES as usize + 1];
    let mut mask = 0u32;
    while mask < 256 {
        let choices = &mut all[mask.count_ones() as usize];
        let mut lane = 0;
        while lane < LANES {
            choices.unchosen[choices.count as usize] |=
                ((!mask >> lane & 1) as u64) << (8 * lane + 6);
            lane += 1;
        }
        choices.count += 1;
        mask += 1;
    }
    all
};

impl Choices {
    pub fn of(lanes: u8) -> &'static Self {
        &CHOICES[usize::from(lanes)]
    }

    #[inline(always)]
    pub fn pattern(&self, hash: Hash) -> Pattern {
        let choice = ((hash.a & 0xffff) * self.count) >> 16;
        Pattern(hash.b & 0x3f3f_3f3f_3f3f_3f3f | self.unchosen[choice as usize % 128])
    }
}

/// A way to work on lines. Holding one proves that the processor can run it.
pub(super) trait Kernel: Copy {
    fn has(self, line: &Line, pattern: Pattern) -> bool;
    fn set(self, line: &mut Line, pattern: Pattern);
}

#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Portable {
    #[inline(always)]
    fn masks(pattern: Pattern) -> [u64; LANES as usize] {
        pattern.0.to_le_bytes().map(|bit| u64::from(bit < 64) << (bit % 64))
    }
}

impl Kernel for Portable {
    #[inline(always)]
    fn has(self, line: &Line, pattern: Pattern) -> bool {
        let lanes = line.as_chunks().0.iter().map(|&lane| u64::from_le_bytes(lane));
        lanes.zip(Self::masks(pattern)).fold(0, |missing, (lane, mask)| missing | mask & !lane) == 0
    }

    #[inline(always)]
    fn set(self, line: &mut Line, pattern: Pattern) {
        for (lane, mask) in line.as_chunks_mut().0.iter_mut().zip(Self::masks(pattern)) {
            *lane = (u64::from_le_bytes(*lane) | mask).to_le_bytes();
        }
    }
}

#[cfg(target_arch = "x86_64")]
pub(super) use avx2::Avx2;

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::sync::LazyLock;

    use super::{Kernel, Line, Pattern};

    #[derive(Clone, Copy)]
    pub struct Avx2(());

    impl Avx2 {
        #[inline]
        pub fn detect() -> Option<Self> {
            static PRESENT: LazyLock<bool> = LazyLock::new(|| {
                is_x86_feature_detected!("avx2")
                    && is_x86_feature_detected!("bmi1")
                    && is_x86_feature_detected!("bmi2")
                    && is_x86_feature_detected!("lzcnt")
                    && is_x86_feature_detected!("popcnt")
            });
            PRESENT.then_some(Self(()))
        }

        /// Calls `work`, compiled for these instructions if it is inlined.
        #[inline(always)]
        pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
            #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
            fn enabled<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: `detect` found these features.
            unsafe { enabled(work) }
        }

        /// The pattern as two halves of a line. A shift by 64 or more leaves a lane empty.
        #[inline(always)]
        fn masks(self, pattern: Pattern) -> [__m256i; 2] {
            // SAFETY: `detect` found AVX2.
            unsafe {
                let bytes = _mm_cvtsi64_si128(pattern.0 as i64);
                let ones = _mm256_set1_epi64x(1);
                let low = _mm256_cvtepu8_epi64(bytes);
                let high = _mm256_cvtepu8_epi64(_mm_srli_epi64::<32>(bytes));
                [_mm256_sllv_epi64(ones, low), _mm256_sllv_epi64(ones, high)]
            }
        }
    }

    impl Kernel for Avx2 {
        #[inline(always)]
        fn has(self, line: &Line, pattern: Pattern) -> bool {
            let [low, high] = self.masks(pattern);
            let halves = line.as_ptr().cast::<__m256i>();
            // SAFETY: `detect` found AVX2, and the two unaligned loads cover exactly the line.
            unsafe {
                let missing = _mm256_or_si256(
                    _mm256_andnot_si256(_mm256_loadu_si256(halves), low),
                    _mm256_andnot_si256(_mm256_loadu_si256(halves.add(1)), high),
                );
                _mm256_testz_si256(missing, missing) != 0
            }
        }

        #[inline(always)]
        fn set(self, line: &mut Line, pattern: Pattern) {
            let halves = line.as_mut_ptr().cast::<__m256i>();
            for (index, mask) in self.masks(pattern).into_iter().enumerate() {
                // SAFETY: `detect` found AVX2, and each unaligned access is one half of the line.
                unsafe {
                    let half = halves.add(index);
                    _mm256_storeu_si256(half, _mm256_or_si256(_mm256_loadu_si256(half), mask));
                }
            }
        }
    }
}

static PORTABLE_ONLY: AtomicBool = AtomicBool::new(false);

/// Chooses between the portable path and the best one that the processor has.
pub fn force_portable(portable: bool) {
    PORTABLE_ONLY.store(portable, Ordering::Relaxed);
}

#[cfg(target_arch = "x86_64")]
#[inline]
pub(super) fn avx2_in_use() -> Option<Avx2> {
    Avx2::detect().filter(|_| !PORTABLE_ONLY.load(Ordering::Relaxed))
}

/// The name of the path in use.
pub fn vector_path() -> &'static str {
    #[cfg(target_arch = "x86_64")]
    if avx2_in_use().is_some() {
        return "avx2";
    }
    "portable"
}

/// Evaluates `$work` with `$kernel` bound to the path in use. A closure cannot be generic.
macro_rules! with_kernel {
    ($kernel:ident => $work:expr) => {
        'done: {
            #[cfg(target_arch = "x86_64")]
            if let Some($kernel) = $crate::filter::line::avx2_in_use() {
                break 'done $kernel.run(
                    #[inline(always)]
                    || $work,
                );
            }
            let $kernel = $crate::filter::line::Portable;
            $work
        }
    };
}
pub(super) use with_kernel;

/// Starts to bring the memory at `target` into the cache.
#[inline(always)]
pub(super) fn prefetch<T>(target: &T) {
    let address = std::ptr::from_ref(target).cast::<i8>();
    // SAFETY: a prefetch is a hint that reads and writes nothing, and x86-64 always has it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address);
    }
    // SAFETY: a prefetch is a hint that reads and writes nothing.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly));
    }
    let _ = address;
}

#[cfg(test)]
mod tests {
    use bitvec::prelude::*;

    use super::*;

    /// Holds a kernel against a model that works bit by bit.
    fn matches_the_model(kernel: impl Kernel) {
        let mut random = fastrand::Rng::with_seed(1);
        for lanes in (1..=LANES).cycle().take(400) {
            let mut line = [0; LINE_BYTES];
            let mut model = bitarr![u8, Lsb0; 0; 512];
            for _ in 0..300 {
                let hash = Hash { a: random.u64(..), b: random.u64(..) };
                let pattern = Choices::of(lanes).pattern(hash);
                let bits: Vec<usize> = (pattern.0.to_le_bytes().into_iter().enumerate())
                    .filter(|&(_, bit)| bit < 64)
                    .map(|(lane, bit)| lane * 64 + usize::from(bit))
                    .collect();
                assert_eq!(bits.len(), usize::from(lanes));
                assert_eq!(kernel.has(&line, pattern), bits.iter().all(|&bit| model[bit]));
                kernel.set(&mut line, pattern);
                bits.iter().for_each(|&bit| model.set(bit, true));
                assert_eq!(line, model.into_inner());
            }
        }
    }

    #[test]
    fn the_portable_path_matches_the_model() {
        matches_the_model(Portable);
    }

    #[test]
    fn the_best_path_matches_the_model() {
        with_kernel!(kernel => matches_the_model(kernel));
    }
}
