//! The two data types, and the callbacks through which the server saves, copies and frees them.
//!
//! Both hold a boxed `Value`. Tools read anything named `MBbloom--` as RedisBloom's layout, so that
//! name is only for whole filters in that layout. One that is still loading has the native type.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::{self, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use redis_module::raw::{
    self, RedisModuleCtx, RedisModuleDefragCtx, RedisModuleDigest, RedisModuleIO,
    RedisModuleString, RedisModuleType, RedisModuleTypeMethods,
};

use super::value::{State, Value};
use super::{guard, huge_pages, imports, info, limits};
use crate::filter::{
    Allowance, Error, FORMAT_VERSION, Field, FieldSource, Filter, Layout, Loader, Mover,
    REDISBLOOM_RDB_VERSION, Result,
};

/// UNLINK frees a larger value in the background.
const LAZY_FREE_BYTES: u64 = 256 << 10;

static NATIVE: AtomicPtr<RedisModuleType> = AtomicPtr::new(null_mut());
static REDISBLOOM: AtomicPtr<RedisModuleType> = AtomicPtr::new(null_mut());

/// Gives whether both types could be registered.
///
/// # Safety
///
/// `context` must be that of the module's load.
pub(super) unsafe fn register(context: *mut RedisModuleCtx) -> bool {
    let create = |slot: &AtomicPtr<_>, name: &CStr, version, rdb_load| {
        let mut methods = RedisModuleTypeMethods {
            // The newest that 6.2 knows.
            version: 3,
            rdb_load,
            rdb_save: Some(rdb_save),
            aof_rewrite: Some(aof_rewrite),
            mem_usage: Some(mem_usage),
            digest: Some(digest),
            free: Some(free),
            free_effort: Some(free_effort),
            copy: Some(copy),
            defrag: Some(defrag),
            // SAFETY: the rest are integers and optional functions, for which zero means none.
            ..unsafe { std::mem::zeroed() }
        };
        // SAFETY: the server copies the name and the methods.
        let kind = unsafe {
            api!(RedisModule_CreateDataType(context, name.as_ptr(), version, &mut methods))
        };
        slot.store(kind, Relaxed);
        !kind.is_null()
    };
    create(&NATIVE, c"ironbloom", FORMAT_VERSION.into(), Some(load_native as _))
        && create(&REDISBLOOM, c"MBbloom--", REDISBLOOM_RDB_VERSION, Some(load_redisbloom as _))
}

#[inline]
pub(super) fn is_ours(kind: *mut RedisModuleType) -> bool {
    kind == NATIVE.load(Relaxed) || kind == REDISBLOOM.load(Relaxed)
}

pub(super) fn of(value: &Value) -> *mut RedisModuleType {
    match &value.state {
        State::Ready(filter) if filter.layout() == Layout::RedisBloom => REDISBLOOM.load(Relaxed),
        _ => NATIVE.load(Relaxed),
    }
}

/// Hands a value to the server, which gives it back to `free`.
pub(super) fn into_raw(value: Value) -> *mut c_void {
    info::count_new_value(value.bytes());
    Box::into_raw(Box::new(value)).cast()
}

/// Makes a value within the limits, or logs why not and gives null. The callbacks are not told who
/// asks, so the limits hold unless the server is loading, replicating or importing slots.
fn make(make: impl FnOnce(&mut Allowance) -> Result<Value>) -> *mut c_void {
    let replaying = raw::REDISMODULE_CTX_FLAGS_LOADING
        | raw::REDISMODULE_CTX_FLAGS_ASYNC_LOADING
        | raw::REDISMODULE_CTX_FLAGS_SLAVE;
    let limits =
        |demand| limits::check(demand, || limits::server_has(replaying) || imports::are_running());
    let made = guard(|| {
        make(&mut Allowance::new(0, &limits)).map(into_raw).unwrap_or_else(|error| {
            info::count_refusal(error);
            super::module::warn(
                null_mut(),
                &format!("Ironbloom cannot load or copy a filter: {error}"),
            );
            null_mut()
        })
    });
    made.unwrap_or(null_mut())
}

/// A value being read. Each read checks for the end, since RESTORE takes truncated payloads.
struct Rdb(*mut RedisModuleIO);

impl Rdb {
    fn checked<T>(&self, value: T) -> Result<T> {
        // SAFETY: the stream is lent for the callback that made `self`.
        match unsafe { api!(RedisModule_IsIOError(self.0)) } {
            0 => Ok(value),
            _ => Err(Error::BadData("it ends early or has a field of the wrong type")),
        }
    }
}

impl FieldSource for Rdb {
    fn unsigned(&mut self) -> Result<u64> {
        // SAFETY: as in `checked`.
        self.checked(unsafe { api!(RedisModule_LoadUnsigned(self.0)) })
    }

    fn double(&mut self) -> Result<f64> {
        // SAFETY: as in `checked`.
        self.checked(unsafe { api!(RedisModule_LoadDouble(self.0)) })
    }

    fn bytes(&mut self) -> Result<Box<[u8]>> {
        let mut length = 0;
        // SAFETY: as in `checked`. The buffer is ours, holds `length` bytes, and comes from the
        // allocator that frees boxes. An empty box frees nothing, so an empty buffer is freed here.
        unsafe {
            let start = api!(RedisModule_LoadStringBuffer(self.0, &mut length));
            if start.is_null() || length == 0 {
                api!(RedisModule_Free(start.cast()));
                return self.checked(Box::default());
            }
            huge_pages::want(start.cast(), length);
            Ok(Box::from_raw(ptr::slice_from_raw_parts_mut(start.cast(), length)))
        }
    }
}

unsafe extern "C" fn load_native(rdb: *mut RedisModuleIO, version: c_int) -> *mut c_void {
    make(|allowance| {
        if version != c_int::from(FORMAT_VERSION) {
            return Err(Error::TooNew);
        }
        let value = Loader::read_rdb(&mut Rdb(rdb), allowance)?.into();
        let belongs = of(&value) == NATIVE.load(Relaxed);
        if belongs { Ok(value) } else { Err(Error::BadData("it is saved under the wrong type")) }
    })
}

unsafe extern "C" fn load_redisbloom(rdb: *mut RedisModuleIO, version: c_int) -> *mut c_void {
    make(|allowance| {
        Filter::read_redisbloom_rdb(&mut Rdb(rdb), version, allowance).map(Value::from)
    })
}

unsafe extern "C" fn copy(
    _from: *mut RedisModuleString,
    _to: *mut RedisModuleString,
    value: *const c_void,
) -> *mut c_void {
    // SAFETY: the server lends a value that `into_raw` made.
    make(|allowance| unsafe { &*value.cast::<Value>() }.try_clone(allowance))
}

unsafe extern "C" fn rdb_save(rdb: *mut RedisModuleIO, value: *mut c_void) {
    // SAFETY: the server lends the stream and a value that `into_raw` made.
    guard(|| unsafe {
        let value = &*value.cast::<Value>();
        let save = |field: Field| match field {
            Field::Unsigned(number) => api!(RedisModule_SaveUnsigned(rdb, number)),
            Field::Double(number) => api!(RedisModule_SaveDouble(rdb, number)),
            Field::Bytes(bytes) => {
                api!(RedisModule_SaveStringBuffer(rdb, bytes.as_ptr().cast(), bytes.len()))
            }
        };
        if let State::Ready(filter) = &value.state
            && let Some(fields) = filter.redisbloom_rdb()
        {
            return fields.for_each(save);
        }
        for chunk in value.chunks() {
            save(Field::Unsigned(chunk.cursor));
            save(Field::Bytes(&chunk.data));
        }
        save(Field::Unsigned(0));
    });
}

unsafe extern "C" fn aof_rewrite(
    aof: *mut RedisModuleIO,
    key: *mut RedisModuleString,
    value: *mut c_void,
) {
    // SAFETY: as in `rdb_save`. `s` takes a string, `l` a long long, and `b` a pointer and a length.
    guard(|| unsafe {
        for chunk in (*value.cast::<Value>()).chunks() {
            let (cursor, data) = (chunk.cursor as i64, &chunk.data);
            let (command, format) = (c"BF.LOADCHUNK".as_ptr(), c"slb".as_ptr());
            api!(RedisModule_EmitAOF(aof, command, format, key, cursor, data.as_ptr(), data.len()));
        }
    });
}

unsafe extern "C" fn digest(digest: *mut RedisModuleDigest, value: *mut c_void) {
    // SAFETY: the server lends the digest and a value that `into_raw` made.
    guard(|| unsafe {
        for chunk in (*value.cast::<Value>()).chunks() {
            api!(RedisModule_DigestAddStringBuffer(
                digest,
                chunk.data.as_ptr().cast(),
                chunk.data.len()
            ));
        }
        api!(RedisModule_DigestEndSequence(digest));
    });
}

unsafe extern "C" fn mem_usage(value: *const c_void) -> usize {
    // SAFETY: the server lends, on its main thread, a value that `into_raw` made and that nothing
    // else borrows. The visitor returns each block as it was.
    let measured = guard(|| unsafe {
        let mut total = api!(RedisModule_MallocSize(value.cast_mut()));
        let mut measure = |block: *mut u8| {
            total += api!(RedisModule_MallocSize(block.cast()));
            block
        };
        (*value.cast_mut().cast::<Value>()).relocate(&mut Mover::new(&mut measure));
        total
    });
    measured.unwrap_or(0)
}

unsafe extern "C" fn defrag(
    context: *mut RedisModuleDefragCtx,
    _key: *mut RedisModuleString,
    slot: *mut *mut c_void,
) -> c_int {
    // SAFETY: `slot` holds a box that `into_raw` made, and a box has the layout of a pointer.
    // `DefragAlloc` gives null, or a copy of the block after freeing it.
    guard(|| unsafe {
        let mut relocate = |block: *mut u8| {
            let moved = api!(RedisModule_DefragAlloc(context, block.cast()));
            if moved.is_null() { block } else { moved.cast() }
        };
        let (mover, value) = (&mut Mover::new(&mut relocate), &mut *slot.cast::<Box<Value>>());
        mover.boxed(value);
        value.relocate(mover);
    });
    0
}

unsafe extern "C" fn free_effort(_key: *mut RedisModuleString, value: *const c_void) -> usize {
    // SAFETY: the server lends a value that `into_raw` made.
    let bytes = guard(|| unsafe { &*value.cast::<Value>() }.bytes()).unwrap_or(0);
    // The server frees in the background when the effort is above 64.
    if bytes > LAZY_FREE_BYTES { 65 } else { 1 }
}

unsafe extern "C" fn free(value: *mut c_void) {
    // SAFETY: the server gives back, once and on any thread, a value that `into_raw` made.
    guard(|| info::count_freed_value(unsafe { Box::from_raw(value.cast::<Value>()) }.bytes()));
}
