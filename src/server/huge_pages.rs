//! Asks Linux for huge pages under large blocks, which saves most of a probe's TLB misses.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::settings;

pub(super) const HUGE_PAGE: usize = 2 << 20;
/// A smaller block might not cover a whole huge page.
const LEAST_BYTES: usize = 2 * HUGE_PAGE;

/// The addresses of the blocks that have the advice. Each splits a mapping in three, and a process
/// that reaches Linux's limit of 65,530 mappings can allocate no more. So later blocks go without.
static ADVISED: [AtomicUsize; 4096] = [const { AtomicUsize::new(0) }; _];

fn swap(old: usize, new: usize) -> bool {
    let holds = |slot: &&AtomicUsize| slot.load(Relaxed) == old;
    ADVISED
        .iter()
        .filter(holds)
        .any(|slot| slot.compare_exchange(old, new, Relaxed, Relaxed).is_ok())
}

#[inline]
pub(super) fn want(block: *mut u8, size: usize) {
    if size >= LEAST_BYTES && settings::huge_pages() && swap(0, block.addr()) {
        advise(block, size, true);
    }
}

/// Keeps ordinary data that comes to lie in a freed block from inheriting huge pages.
#[inline]
pub(super) fn release(block: *mut u8, size: usize) {
    if size >= LEAST_BYTES && swap(block.addr(), 0) {
        advise(block, size, false);
    }
}

fn advise(block: *mut u8, size: usize, huge: bool) {
    #[cfg(target_os = "linux")]
    {
        let skip = block.addr().next_multiple_of(HUGE_PAGE) - block.addr();
        let length = (size - skip) / HUGE_PAGE * HUGE_PAGE;
        let advice = if huge { libc::MADV_HUGEPAGE } else { libc::MADV_NOHUGEPAGE };
        // SAFETY: this advice changes no contents. A kernel that refuses it only costs speed.
        unsafe { libc::madvise(block.wrapping_add(skip).cast(), length, advice) };
    }
    let _ = (block, size, huge);
}
