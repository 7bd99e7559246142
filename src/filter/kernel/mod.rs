//! The vector paths that test and set a pattern in a line, and the choice between them.

#[cfg(target_arch = "x86_64")]
pub(super) mod x86;

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use super::line::{LANES, Line, Pattern};

/// A way to work on lines. Holding one proves that the processor can run it.
pub(super) trait Kernel: Copy {
    fn has(self, line: &Line, pattern: Pattern) -> bool;
    fn set(self, line: &mut Line, pattern: Pattern);
}

#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Portable {
    #[inline(always)]
    fn masks(Pattern { lanes, bits }: Pattern) -> [u64; LANES as usize] {
        std::array::from_fn(|lane| u64::from(lanes >> lane & 1) << (bits >> (8 * lane) & 63))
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

/// The paths, narrowest first. They all set the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorPath {
    Portable,
    Avx2,
    Avx512,
}

/// The number of the widest path that is allowed.
static WIDEST: AtomicU8 = AtomicU8::new(VectorPath::Avx512 as u8);

impl VectorPath {
    /// Rules out the paths that are wider than this one.
    pub fn set_widest(self) {
        WIDEST.store(self as u8, Relaxed);
    }

    #[inline(always)]
    pub fn is_allowed(self) -> bool {
        self as u8 <= WIDEST.load(Relaxed)
    }

    /// The name of the widest path that is allowed and that the processor has.
    pub fn in_use() -> &'static str {
        #[cfg(target_arch = "x86_64")]
        if x86::Avx512::usable().is_some() {
            return "avx512";
        } else if x86::Avx2::usable().is_some() {
            return "avx2";
        }
        "portable"
    }
}

/// A stray AVX-512 instruction slows the code around it: a single add took a tenth longer.
#[cfg(target_arch = "x86_64")]
pub(super) const AVX512_ITEMS: usize = 16;

/// Evaluates `$work` with `$kernel` bound to the best path for so many items. It is a macro because
/// a closure cannot be generic.
macro_rules! with_kernel {
    ($items:expr, $kernel:ident => $work:expr) => {
        'done: {
            #[cfg(target_arch = "x86_64")]
            if $items >= $crate::filter::kernel::AVX512_ITEMS
                && let Some($kernel) = $crate::filter::kernel::x86::Avx512::usable()
            {
                break 'done $kernel.run(
                    #[inline(always)]
                    || $work,
                );
            } else if let Some($kernel) = $crate::filter::kernel::x86::Avx2::usable() {
                break 'done $kernel.run(
                    #[inline(always)]
                    || $work,
                );
            }
            let $kernel = $crate::filter::kernel::Portable;
            $crate::filter::kernel::apart(
                #[inline(always)]
                || $work,
            )
        }
    };
}
pub(super) use with_kernel;

/// Keeps the portable path's code and registers out of the callers of the others.
#[inline(never)]
pub(super) fn apart<T>(work: impl FnOnce() -> T) -> T {
    work()
}

#[cfg(test)]
mod tests {
    use bitvec::prelude::*;

    use super::*;
    use crate::filter::batch::BATCH;
    use crate::filter::hash::Hash;
    use crate::filter::line::{Choices, LINE_BYTES};

    /// Holds a kernel against a model that works bit by bit.
    fn matches_the_model(kernel: impl Kernel) {
        let mut random = fastrand::Rng::with_seed(1);
        for lanes in (1..=LANES).cycle().take(400) {
            let mut line = [0; LINE_BYTES];
            let mut model = bitarr![u8, Lsb0; 0; 512];
            for _ in 0..300 {
                let hash = Hash { a: random.u64(..), b: random.u64(..) };
                let pattern = Choices::of(lanes).pattern(hash);
                let bits: Vec<usize> = (hash.b.to_le_bytes().into_iter().enumerate())
                    .filter(|&(lane, _)| pattern.lanes >> lane & 1 == 1)
                    .map(|(lane, byte)| lane * 64 + usize::from(byte % 64))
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
    fn every_path_that_the_processor_has_matches_the_model() {
        for path in [VectorPath::Portable, VectorPath::Avx2, VectorPath::Avx512] {
            path.set_widest();
            with_kernel!(BATCH, kernel => matches_the_model(kernel));
        }
    }
}
