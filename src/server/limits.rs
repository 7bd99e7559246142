//! The server's clock, and its limits on what a filter may allocate.

use std::ffi::CStr;
use std::ptr::null_mut;

use redis_module::raw;

use crate::filter::{Demand, Error, Millis, Result};
use crate::settings;

/// A smaller allocation is left to the server's own `maxmemory` handling, as any small write is.
const SIZEABLE: u64 = 64 << 10;

pub fn now() -> Millis {
    // SAFETY: the function takes nothing.
    Millis(u64::try_from(unsafe { api!(RedisModule_Milliseconds()) }).unwrap_or(0))
}

pub(super) fn server_has(flags: u32) -> bool {
    // SAFETY: without a context, the function gives the server's own flags.
    unsafe { api!(RedisModule_GetContextFlags(null_mut())) as u32 & flags != 0 }
}

/// Refuses a demand that passes a limit, unless the caller is `exempt`.
#[inline]
pub(super) fn check(demand: Demand, exempt: impl Fn() -> bool) -> Result<()> {
    if demand.total > settings::max_filter_bytes() && !exempt() {
        return Err(Error::OverFilterLimit);
    }
    if demand.extra >= SIZEABLE
        && server_has(raw::REDISMODULE_CTX_FLAGS_MAXMEMORY)
        && !exempt()
        && demand.extra > free_memory()
    {
        return Err(Error::OverMaxMemory);
    }
    Ok(())
}

/// The room below `maxmemory`, counted as eviction counts it.
fn free_memory() -> u64 {
    // SAFETY: the report is made, read and freed here. A missing field reads as 0.
    unsafe {
        let report = api!(RedisModule_GetServerInfo(null_mut(), c"memory".as_ptr()));
        let field = |name: &CStr| {
            api!(RedisModule_ServerInfoGetFieldUnsigned(report, name.as_ptr(), null_mut()))
        };
        let used = field(c"used_memory").saturating_sub(field(c"mem_not_counted_for_evict"));
        let free = field(c"maxmemory").saturating_sub(used);
        api!(RedisModule_FreeServerInfo(null_mut(), report));
        free
    }
}
