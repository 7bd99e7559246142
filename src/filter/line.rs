//! One cache line, and where an item's bits lie in it.
//!
//! A line is eight little-endian lanes of 64 bits. An item picks `k` of the lanes, every choice of
//! `k` being equally likely, and one bit in each. All of these come straight from hash bits.

use super::hash::Hash;

pub(super) const LINE_BYTES: usize = 64;
pub(super) const LANES: u8 = 8;

/// A layer of this size is taken to lie mostly outside the caches.
pub(super) const FAR_BYTES: u64 = 8 << 20;

pub(super) type Line = [u8; LINE_BYTES];

/// An item's bits in a line.
#[derive(Clone, Copy)]
pub(super) struct Pattern {
    /// Bit `i` is set if lane `i` is chosen.
    pub lanes: u8,
    /// The low six bits of byte `i` are a bit number in lane `i`.
    pub bits: u64,
}

/// Every choice of `k` lanes, in rising order of their bit masks.
pub(super) struct Choices {
    masks: [u8; 128],
    count: u64,
}

static CHOICES: [Choices; LANES as usize + 1] = {
    let mut all = [const { Choices { masks: [0; 128], count: 0 } }; LANES as usize + 1];
    let mut mask = 0u32;
    while mask < 256 {
        let choices = &mut all[mask.count_ones() as usize];
        choices.masks[choices.count as usize] = mask as u8;
        choices.count += 1;
        mask += 1;
    }
    all
};

impl Choices {
    #[inline(always)]
    pub fn of(lanes: u8) -> &'static Self {
        &CHOICES[usize::from(lanes)]
    }

    #[inline(always)]
    pub fn pattern(&self, hash: Hash) -> Pattern {
        let choice = ((hash.a & 0xffff) * self.count) >> 16;
        Pattern { lanes: self.masks[choice as usize % 128], bits: hash.b }
    }
}

/// Starts to bring the memory at `target` into the cache. What is `far`, in main memory, stops at
/// the second level, which can wait for more lines at once: that is a third faster on Intel.
#[inline(always)]
pub(super) fn prefetch<T>(target: &T, far: bool) {
    let address = std::ptr::from_ref(target).cast::<i8>();
    // SAFETY: a prefetch is a hint that reads and writes nothing, and x86-64 always has it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if far {
            _mm_prefetch::<_MM_HINT_T1>(address)
        } else {
            _mm_prefetch::<_MM_HINT_T0>(address)
        }
    }
    // SAFETY: a prefetch is a hint that reads and writes nothing.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly));
    }
    let _ = (address, far);
}
