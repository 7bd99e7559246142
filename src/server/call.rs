//! One command in progress: its arguments, and its one commit.

use std::borrow::Cow;
use std::ffi::{CStr, c_int};
use std::marker::PhantomData;
use std::ptr::null_mut;

use redis_module::raw::{self, RedisModuleCtx, RedisModuleString};

use super::key::{Key, KeyCount};
use super::reply::Reply;
use super::{limits, module};
use crate::filter::{self, Demand, Millis};

/// An argument of the running command.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Arg<'a>(pub(super) *mut RedisModuleString, PhantomData<&'a [u8]>);

impl<'a> Arg<'a> {
    /// # Safety
    ///
    /// `strings` must point to `count` strings that live, unchanged, for `'a`.
    pub(super) unsafe fn all(strings: *mut *mut RedisModuleString, count: c_int) -> &'a [Self] {
        match usize::try_from(count) {
            // SAFETY: `Arg` has the layout of a string pointer, and the caller vouches for the rest.
            Ok(count @ 1..) => unsafe { std::slice::from_raw_parts(strings.cast(), count) },
            _ => &[],
        }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        let mut length = 0;
        // SAFETY: the string lives for `'a`, and the server gives the start and length of its bytes.
        unsafe {
            let start = api!(RedisModule_StringPtrLen(self.0, &mut length));
            std::slice::from_raw_parts(start.cast(), length)
        }
    }
}

/// An error reply. Its text never includes anything that a client sent.
#[derive(Debug, PartialEq, Eq)]
pub enum Failure {
    WrongArity,
    Text(Cow<'static, str>),
}

impl From<&'static str> for Failure {
    fn from(text: &'static str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Failure {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<filter::Error> for Failure {
    fn from(error: filter::Error) -> Self {
        super::info::count_refusal(error);
        format!("ERR {error}").into()
    }
}

/// A keyspace event.
#[derive(Clone, Copy)]
pub enum Event {
    Reserve,
    Add,
    Grow,
    Merge,
    Clear,
}

impl Event {
    fn name(self) -> &'static CStr {
        match self {
            Self::Reserve => c"bloom.reserve",
            Self::Add => c"bloom.add",
            Self::Grow => c"bloom.grow",
            Self::Merge => c"bloom.merge",
            Self::Clear => c"bloom.clear",
        }
    }
}

/// A command that repeats a change on replicas and in the AOF.
pub struct Replay<'a> {
    pub command: &'static CStr,
    /// What follows the key.
    pub words: Vec<Cow<'a, [u8]>>,
    /// What follows the words.
    pub args: Vec<Arg<'a>>,
}

impl<'a> Replay<'a> {
    pub fn new(command: &'static CStr, words: impl IntoIterator<Item = Vec<u8>>) -> Self {
        Self { command, words: words.into_iter().map(Cow::Owned).collect(), args: Vec::new() }
    }
}

pub struct Call<'a> {
    pub(super) context: *mut RedisModuleCtx,
    pub(super) keys: KeyCount,
    /// Without the command's name. There are at least as many as its arity asks.
    pub args: &'a [Arg<'a>],
}

impl<'a> Call<'a> {
    pub fn reply(&self) -> Reply<'_> {
        Reply::new(self)
    }

    /// Opens a key to read it. Several may be open at once.
    pub fn read(&self, name: Arg<'a>) -> Result<Key<'_>, Failure> {
        Key::open(self, name, raw::REDISMODULE_READ)
    }

    /// Opens a key to change it. Nothing is signalled until `commit`.
    pub fn write(&self, name: Arg<'a>) -> Result<Key<'_>, Failure> {
        Key::open(self, name, raw::REDISMODULE_READ | raw::REDISMODULE_WRITE)
    }

    /// Whether the command repeats a decision: it comes from the primary, a slot import or the AOF.
    pub fn is_replay(&self) -> bool {
        // SAFETY: the context is the running command's.
        unsafe {
            api!(RedisModule_GetContextFlags(self.context)) as u32
                & raw::REDISMODULE_CTX_FLAGS_REPLICATED
                != 0
                || api!(RedisModule_GetClientId(self.context)) == u64::MAX
                || module::valkey_must_obey().is_some_and(|must_obey| must_obey(self.context) != 0)
        }
    }

    /// The server's limits on allocation, which a replay does not have.
    pub fn limits(&self) -> impl Fn(Demand) -> filter::Result<()> {
        |demand| limits::check(demand, || self.is_replay())
    }

    /// The time, if the filter needs it.
    pub fn time_for(&self, filter: &filter::Filter) -> Millis {
        if filter.has_window() { limits::now() } else { Millis::default() }
    }

    /// Ends every write that changed something: signals the key, replicates, and emits the events.
    /// With no `replays`, the command is replicated as it came.
    pub fn commit(&self, key: Key, events: impl IntoIterator<Item = Event>, replays: &[Replay]) {
        let name = key.close();
        // SAFETY: the context and the name are the running command's.
        unsafe {
            api!(RedisModule_SignalModifiedKey(self.context, name.0));
            if replays.is_empty() {
                api!(RedisModule_ReplicateVerbatim(self.context));
            }
            replays.iter().for_each(|replay| self.replicate(name, replay));
            for event in events {
                let class = raw::REDISMODULE_NOTIFY_MODULE;
                api!(RedisModule_NotifyKeyspaceEvent(
                    self.context,
                    class,
                    event.name().as_ptr(),
                    name.0
                ));
            }
        }
    }

    fn replicate(&self, key: Arg, Replay { command, words, args }: &Replay) {
        // SAFETY: `s` takes a string, and `v` an array of them and its length. The server keeps its
        // own references, so the strings made here are freed at once.
        unsafe {
            let create = |word: &[u8]| {
                api!(RedisModule_CreateString(null_mut(), word.as_ptr().cast(), word.len()))
            };
            let words: Vec<_> = words.iter().map(|word| create(word)).collect();
            api!(RedisModule_Replicate(
                self.context,
                command.as_ptr(),
                c"svv".as_ptr(),
                key.0,
                words.as_ptr(),
                words.len(),
                args.as_ptr(),
                args.len(),
            ));
            words.into_iter().for_each(|word| api!(RedisModule_FreeString(null_mut(), word)));
        }
    }
}
