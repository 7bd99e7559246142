//! Routes all allocation through the server, so that `used_memory` and `maxmemory` see it.
//!
//! Filters take their bits from `alloc_zeroed`, which gives null where the server's own `Calloc`
//! would abort. Outside a server, as in unit tests, the system's allocator stands in.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;

use super::huge_pages::{self, HUGE_PAGE};

/// The server's allocator aligns at least this well, and no type of ours needs more.
const SERVER_ALIGNMENT: usize = 8;
/// A smaller block is refused only when the server is about to run out of memory by itself.
const LARGE: usize = 64 << 10;

struct ServerAllocator;

#[global_allocator]
static ALLOCATOR: ServerAllocator = ServerAllocator;

/// jemalloc puts a layer's lines on cache-line boundaries, so its stand-in does too.
fn stand_in(layout: Layout) -> Layout {
    layout.align_to(64).unwrap_or(layout)
}

// SAFETY: blocks come from the server's allocator, or from the system's if there is no server, and
// go back to the same one: the module allocates nothing before the API table is filled. Alignments
// that the server does not promise are refused.
unsafe impl GlobalAlloc for ServerAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the server's functions take any size, and the caller vouches for the layout.
        unsafe {
            match optional_api!(RedisModule_TryAlloc).or(optional_api!(RedisModule_Alloc)) {
                None => System.alloc(stand_in(layout)),
                Some(_) if !can_serve(layout, optional_api!(RedisModule_TryAlloc).is_some()) => {
                    null_mut()
                }
                Some(alloc) => alloc(layout.size()).cast(),
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let fallible = optional_api!(RedisModule_TryCalloc);
        // SAFETY: as in `alloc`.
        let block = unsafe {
            match fallible.or(optional_api!(RedisModule_Calloc)) {
                None => System.alloc_zeroed(stand_in(layout)),
                Some(_) if !can_serve(layout, fallible.is_some()) => null_mut(),
                Some(calloc) => calloc(1, layout.size()).cast(),
            }
        };
        if !block.is_null() {
            huge_pages::want(block, layout.size());
        }
        block
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller vouches that the block is ours and that the new layout is valid.
        unsafe {
            match optional_api!(RedisModule_Realloc) {
                Some(realloc) if size < LARGE => realloc(block.cast(), size).cast(),
                _ => {
                    let new = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !new.is_null() {
                        new.copy_from_nonoverlapping(block, size.min(layout.size()));
                        self.dealloc(block, layout);
                    }
                    new
                }
            }
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        huge_pages::release(block, layout.size());
        // SAFETY: the caller vouches that the block is ours.
        unsafe {
            match optional_api!(RedisModule_Free) {
                None => System.dealloc(block, stand_in(layout)),
                Some(free) => free(block.cast()),
            }
        }
    }
}

/// Whether to ask the server. Unless its function is `fallible`, asking in vain would abort it.
fn can_serve(layout: Layout, fallible: bool) -> bool {
    layout.align() <= SERVER_ALIGNMENT
        && (fallible || layout.size() < LARGE || can_map(layout.size()))
}

/// Whether the kernel would give this much, with room for the allocator's rounding and records.
fn can_map(size: usize) -> bool {
    let size = size.saturating_add(size / 64).saturating_add(8 * HUGE_PAGE);
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: the mapping is new, is never touched, and is removed whole.
    unsafe {
        let probe = libc::mmap(null_mut(), size, access, flags, -1, 0);
        probe != libc::MAP_FAILED && libc::munmap(probe, size) == 0
    }
}
