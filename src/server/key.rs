//! An open key that is empty or holds one of our values.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr::NonNull;

use redis_module::raw::{self, RedisModuleKey};

use super::call::{Arg, Call, Failure};
use super::value::{State, Value};
use super::{data_type, info, limits};
use crate::filter::{Filter, Millis};

const WRONG_TYPE: &str = "WRONGTYPE Operation against a key holding the wrong kind of value";
const STILL_LOADING: &str =
    "ERR filter is still loading; send the rest of its chunks with BF.LOADCHUNK, or DEL the key";

/// A command may hold several keys, even the same one twice, but only a call's sole open key gives
/// a mutable reference, and none can be opened after that.
pub struct Key<'a> {
    call: &'a Call<'a>,
    name: Arg<'a>,
    /// Null for a missing key that was opened for reading.
    handle: *mut RedisModuleKey,
    value: Option<NonNull<Value>>,
    /// The value's bytes when it was first lent for changing.
    bytes_before: Option<u64>,
}

impl<'a> Key<'a> {
    #[inline]
    pub(super) fn open(call: &'a Call<'a>, name: Arg<'a>, mode: u32) -> Result<Self, Failure> {
        call.keys.open();
        // SAFETY: the context and the name are the running command's.
        let handle = unsafe { api!(RedisModule_OpenKey(call.context, name.0, mode as c_int)) };
        let mut key = Self { call, name, handle, value: None, bytes_before: None };
        // SAFETY: these take any handle, null included. The type is compared as a bare integer,
        // because newer servers have types that the bindings do not know.
        unsafe {
            if data_type::is_ours(api!(RedisModule_ModuleTypeGetType(handle))) {
                key.value = NonNull::new(api!(RedisModule_ModuleTypeGetValue(handle)).cast());
            } else if api!(RedisModule_KeyType(handle)) as isize != raw::REDISMODULE_KEYTYPE_EMPTY {
                return Err(WRONG_TYPE.into());
            }
        }
        Ok(key)
    }

    #[inline]
    pub fn value(&self) -> Option<&Value> {
        // SAFETY: the value has our type and lives while the key is open. `KeyCount` ensures that
        // no other `Key` lends it mutably.
        self.value.map(|value| unsafe { value.as_ref() })
    }

    #[inline]
    pub fn value_mut(&mut self) -> Option<&mut Value> {
        self.call.keys.claim();
        // SAFETY: as in `value`, and `claim` ensures that no other `Key` lends it at all.
        let value = unsafe { self.value?.as_mut() };
        self.bytes_before.get_or_insert_with(|| value.bytes());
        Some(value)
    }

    /// The filter, or `None` for a missing key.
    #[inline]
    pub fn filter(&self) -> Result<Option<&Filter>, Failure> {
        match self.value().map(|value| &value.state) {
            None => Ok(None),
            Some(State::Ready(filter)) => Ok(Some(filter)),
            Some(State::Loading(_)) => Err(STILL_LOADING.into()),
        }
    }

    #[inline]
    pub fn filter_mut(&mut self) -> Result<Option<&mut Filter>, Failure> {
        match self.value_mut().map(|value| &mut value.state) {
            None => Ok(None),
            Some(State::Ready(filter)) => Ok(Some(filter)),
            Some(State::Loading(_)) => Err(STILL_LOADING.into()),
        }
    }

    /// Stores a value in a key opened for writing. A value that it replaces passes on its TTL.
    pub fn set(&mut self, value: Value) {
        self.call.keys.claim();
        self.settle();
        let kind = data_type::of(&value);
        // SAFETY: the handle is open for writing, and the server takes over the box. It frees the
        // old value, which nothing borrows: `claim` ensures that, and so does `&mut self`.
        unsafe {
            if let Some(old) =
                self.value.filter(|_| api!(RedisModule_ModuleTypeGetType(self.handle)) == kind)
            {
                info::count_bytes(old.as_ref().bytes(), value.bytes());
                *old.as_ptr() = value;
                return;
            }
            let deadline = self.value.and_then(|_| self.deadline());
            let stored = data_type::into_raw(value);
            api!(RedisModule_ModuleTypeSetValue(self.handle, kind, stored));
            self.value = NonNull::new(stored.cast());
            if let Some(deadline) = deadline {
                self.expire_at(deadline);
            }
        }
    }

    fn deadline(&self) -> Option<Millis> {
        // SAFETY: the handle is open. Both functions give -1 for a key without a TTL.
        unsafe {
            match optional_api!(RedisModule_GetAbsExpire) {
                Some(deadline) => u64::try_from(deadline(self.handle)).ok().map(Millis),
                None => {
                    let left = u64::try_from(api!(RedisModule_GetExpire(self.handle))).ok()?;
                    Some(Millis(limits::now().0 + left))
                }
            }
        }
    }

    pub fn expire_at(&mut self, deadline: Millis) {
        // SAFETY: the handle is open. Both functions fail harmlessly unless it is for writing.
        unsafe {
            match optional_api!(RedisModule_SetAbsExpire) {
                Some(expire_at) => expire_at(self.handle, deadline.0 as i64),
                None => {
                    let left = deadline.0.saturating_sub(limits::now().0);
                    api!(RedisModule_SetExpire(self.handle, left as i64))
                }
            }
        };
    }

    /// Brings the module's byte count up to date.
    #[inline]
    fn settle(&mut self) {
        if let (Some(before), Some(value)) = (self.bytes_before.take(), self.value()) {
            info::count_bytes(before, value.bytes());
        }
    }

    pub(super) fn close(self) -> Arg<'a> {
        self.name
    }
}

impl Drop for Key<'_> {
    #[inline]
    fn drop(&mut self) {
        self.settle();
        self.call.keys.close();
        // SAFETY: the handle is null or open, and is not used again.
        unsafe { api!(RedisModule_CloseKey(self.handle)) };
    }
}

/// The keys that a call has open, checked at run time as a `RefCell` checks its borrows.
#[derive(Default)]
pub(super) struct KeyCount {
    open: Cell<usize>,
    claimed: Cell<bool>,
}

impl KeyCount {
    #[inline]
    fn open(&self) {
        assert!(!self.claimed.get(), "a key was opened while another was being changed");
        self.open.set(self.open.get() + 1);
    }

    #[inline]
    fn claim(&self) {
        assert!(self.open.get() == 1, "a key was changed while another was open");
        self.claimed.set(true);
    }

    #[inline]
    fn close(&self) {
        self.open.set(self.open.get() - 1);
        self.claimed.set(false);
    }
}
