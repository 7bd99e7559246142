//! The module's section of INFO, and the counters behind it.

use std::ffi::{CStr, CString, c_int};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use redis_module::raw::RedisModuleInfoCtx;

use crate::filter::{Error, VectorPath};

// Atomic, because the server frees large values on another thread.
static FILTERS: AtomicU64 = AtomicU64::new(0);
static BYTES: AtomicU64 = AtomicU64::new(0);
static GROWTHS: AtomicU64 = AtomicU64::new(0);
static REFUSALS: AtomicU64 = AtomicU64::new(0);

pub(super) fn count_new_value(bytes: u64) {
    FILTERS.fetch_add(1, Relaxed);
    count_bytes(0, bytes);
}

pub(super) fn count_freed_value(bytes: u64) {
    FILTERS.fetch_sub(1, Relaxed);
    count_bytes(bytes, 0);
}

#[inline]
pub(super) fn count_bytes(before: u64, after: u64) {
    if before != after {
        BYTES.fetch_add(after.wrapping_sub(before), Relaxed);
    }
}

pub fn count_growths(layers: usize) {
    GROWTHS.fetch_add(layers as u64, Relaxed);
}

pub fn count_refusal(error: Error) {
    if let Error::OverFilterLimit | Error::OverMaxMemory | Error::OutOfMemory | Error::TooLarge =
        error
    {
        REFUSALS.fetch_add(1, Relaxed);
    }
}

pub(super) unsafe extern "C" fn report(info: *mut RedisModuleInfoCtx, _for_crash: c_int) {
    let numbers: [(&CStr, _); 4] = [
        (c"filters", &FILTERS),
        (c"bytes", &BYTES),
        (c"growths", &GROWTHS),
        (c"refused_allocations", &REFUSALS),
    ];
    let texts = [(c"vector_path", VectorPath::in_use()), (c"version", env!("CARGO_PKG_VERSION"))];
    // SAFETY: the server lends `info` for this call, and copies the names and values.
    super::guard(|| unsafe {
        api!(RedisModule_InfoAddSection(info, c"".as_ptr()));
        for (name, counter) in numbers {
            api!(RedisModule_InfoAddFieldULongLong(info, name.as_ptr(), counter.load(Relaxed)));
        }
        for (name, text) in texts {
            let text = CString::new(text).unwrap_or_default();
            api!(RedisModule_InfoAddFieldCString(info, name.as_ptr(), text.as_ptr()));
        }
    });
}
