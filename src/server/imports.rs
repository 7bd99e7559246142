//! Whether a Cluster node is importing slots by atomic migration.
//!
//! An import replays another node's RESTORE and COPY, and refusing one could lose a filter.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use redis_module::raw::{RedisModuleCtx, RedisModuleEvent};

use super::module::Module;

/// The numbers of the event, which the bindings lack, and of an import's start, failure and end.
const REDIS: (u64, [u64; 3]) = (18, [0, 1, 2]);
const VALKEY: (u64, [u64; 3]) = (19, [0, 2, 4]);

static ON_VALKEY: AtomicBool = AtomicBool::new(false);
static RUNNING: AtomicUsize = AtomicUsize::new(0);

pub(super) fn are_running() -> bool {
    RUNNING.load(Relaxed) > 0
}

/// A server without atomic migration does not know the event, and refuses.
pub(super) fn watch(module: &Module) {
    ON_VALKEY.store(module.is_valkey(), Relaxed);
    let event = RedisModuleEvent { id: numbers().0, dataver: 1 };
    // SAFETY: the context is the load's.
    unsafe { api!(RedisModule_SubscribeToServerEvent(module.context, event, Some(count))) };
}

fn numbers() -> (u64, [u64; 3]) {
    if ON_VALKEY.load(Relaxed) { VALKEY } else { REDIS }
}

extern "C" fn count(_: *mut RedisModuleCtx, _: RedisModuleEvent, step: u64, _: *mut c_void) {
    let ([start, ends @ ..], running) = (numbers().1, RUNNING.load(Relaxed));
    let now = (running + usize::from(step == start)).saturating_sub(ends.contains(&step).into());
    RUNNING.store(now, Relaxed);
}
