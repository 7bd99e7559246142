//! Replies, in the form that the client's protocol and the server allow.

use std::ffi::{CStr, CString, c_long};

use redis_module::raw;

use super::call::{Call, Failure};

#[derive(Clone, Copy)]
pub struct Reply<'a>(&'a Call<'a>);

/// Sends one reply element.
macro_rules! send {
    ($reply:ident, $name:ident($($argument:expr),*)) => {{
        // SAFETY: the context is the running command's, and the server copies what it is given.
        unsafe { api!($name($reply.0.context $(, $argument)*)) };
    }};
}

impl<'a> Reply<'a> {
    pub(super) fn new(call: &'a Call<'a>) -> Self {
        Self(call)
    }

    pub fn ok(self) {
        self.label(c"OK");
    }

    pub fn label(self, label: &CStr) {
        send!(self, RedisModule_ReplyWithSimpleString(label.as_ptr()));
    }

    pub fn bytes(self, bytes: &[u8]) {
        send!(self, RedisModule_ReplyWithStringBuffer(bytes.as_ptr().cast(), bytes.len()));
    }

    pub fn integer(self, value: u64) {
        send!(self, RedisModule_ReplyWithLongLong(i64::try_from(value).unwrap_or(i64::MAX)));
    }

    pub fn double(self, value: f64) {
        send!(self, RedisModule_ReplyWithDouble(value));
    }

    pub fn null(self) {
        send!(self, RedisModule_ReplyWithNull());
    }

    pub fn array(self, length: usize) {
        send!(self, RedisModule_ReplyWithArray(length as c_long));
    }

    /// A map in RESP3, and an array of its keys and values in RESP2.
    pub fn map(self, pairs: usize) {
        match optional_api!(RedisModule_ReplyWithMap) {
            Some(_) => send!(self, RedisModule_ReplyWithMap(pairs as c_long)),
            None => self.array(2 * pairs),
        }
    }

    /// Booleans in RESP3, and 1 or 0 in RESP2.
    #[inline]
    pub fn booleans(self, values: impl Iterator<Item = bool>) {
        match optional_api!(RedisModule_ReplyWithBool) {
            Some(_) => {
                values.for_each(|value| send!(self, RedisModule_ReplyWithBool(value.into())))
            }
            None => values.for_each(|value| self.integer(value.into())),
        }
    }

    pub fn is_resp3(self) -> bool {
        // SAFETY: the context is the running command's.
        let flags = unsafe { api!(RedisModule_GetContextFlags(self.0.context)) };
        flags as u32 & raw::REDISMODULE_CTX_FLAGS_RESP3 != 0
    }

    pub fn error(self, failure: Failure) {
        match failure {
            Failure::WrongArity => send!(self, RedisModule_WrongArity()),
            Failure::Text(text) => {
                let text = CString::new(text.into_owned()).unwrap_or_default();
                send!(self, RedisModule_ReplyWithError(text.as_ptr()));
            }
        }
    }
}
