//! Registers commands, with as much description as the server can take, and enters them.

use std::ffi::{CStr, c_int};
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use redis_module::raw::{
    self, RedisModuleCommandArg, RedisModuleCommandInfo, RedisModuleCommandKeySpec, RedisModuleCtx,
    RedisModuleString,
};

use super::call::{Arg, Call, Failure};
use super::guard;
use super::module::{Module, succeeded};

pub struct Command {
    pub name: &'static CStr,
    pub handler: fn(&Call) -> Result<(), Failure>,
    /// The number of words with the name, or minus the least number.
    pub arity: c_int,
    pub access: Access,
    pub keys: Keys,
    pub summary: &'static CStr,
    pub complexity: &'static CStr,
    pub syntax: &'static [Syntax],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// A write that may take more memory.
    Grow,
    /// A write that only frees memory, and so runs above `maxmemory` too.
    Shrink,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keys {
    First,
    /// Every argument is a key, and those after the first are only read.
    All,
}

/// An argument, for COMMAND DOCS and the hints of redis-cli.
pub enum Syntax {
    /// A key, and the number of its key specification.
    Key(&'static CStr, c_int),
    Text(&'static CStr),
    Integer(&'static CStr),
    Double(&'static CStr),
    Word(&'static CStr),
    /// A word, and what follows it.
    After(&'static CStr, &'static Syntax),
    Optional(&'static Syntax),
    Repeated(&'static Syntax),
    OneOf(&'static CStr, &'static [Syntax]),
    Block(&'static CStr, &'static [Syntax]),
}

type Entry = unsafe extern "C" fn(*mut RedisModuleCtx, *mut *mut RedisModuleString, c_int) -> c_int;

/// The server passes a handler nothing that tells commands apart, so each has its own entry point.
macro_rules! entries {
    ($($index:literal)*) => { &[$(enter::<$index>),*] };
}
const ENTRIES: &[Entry] = entries!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19);

static COMMANDS: OnceLock<&[Command]> = OnceLock::new();

unsafe extern "C" fn enter<const INDEX: usize>(
    context: *mut RedisModuleCtx,
    words: *mut *mut RedisModuleString,
    count: c_int,
) -> c_int {
    if let Some(command) = COMMANDS.get().and_then(|commands| commands.get(INDEX)) {
        // SAFETY: the server lends the words for the length of the command.
        let words = unsafe { Arg::all(words, count) };
        run(command, context, words);
    }
    raw::REDISMODULE_OK as c_int
}

#[inline(never)]
fn run(command: &Command, context: *mut RedisModuleCtx, words: &[Arg]) {
    let call = Call { context, keys: Default::default(), args: words.get(1..).unwrap_or_default() };
    let least = command.arity.unsigned_abs() as usize;
    // Servers from 7.0 have checked this already.
    let outcome = if words.len() < least || (command.arity > 0 && words.len() > least) {
        Err(Failure::WrongArity)
    } else {
        let failed =
            || Err("ERR internal error in Ironbloom; see the server's standard error".into());
        guard(|| (command.handler)(&call)).unwrap_or_else(failed)
    };
    if let Err(failure) = outcome {
        call.reply().error(failure);
    }
}

pub(super) fn register(module: &Module, commands: &'static [Command]) -> Result<(), String> {
    assert!(commands.len() <= ENTRIES.len(), "more commands than entry points");
    let _ = COMMANDS.set(commands);
    let context = module.context;
    // SAFETY: here and below, the context is the load's, and the server copies what it is given.
    let has_bloom = optional_api!(RedisModule_AddACLCategory)
        .is_some_and(|add| succeeded(unsafe { add(context, c"bloom".as_ptr()) }));
    for (command, &entry) in commands.iter().zip(ENTRIES) {
        let (flags, categories, with_bloom) = match command.access {
            Access::Read => (c"readonly fast", c"read fast", c"read fast bloom"),
            Access::Grow => (c"write deny-oom", c"write", c"write bloom"),
            Access::Shrink => (c"write", c"write", c"write bloom"),
        };
        let (name, last_key) =
            (command.name.as_ptr(), if command.keys == Keys::All { -1 } else { 1 });
        // SAFETY: as above.
        let registered = unsafe {
            succeeded(api!(RedisModule_CreateCommand(
                context,
                name,
                Some(entry),
                flags.as_ptr(),
                1,
                last_key,
                1
            ))) && optional_api!(RedisModule_GetCommand).map(|get| get(context, name)).is_none_or(
                |handle| {
                    let categories = if has_bloom { with_bloom } else { categories };
                    describe(handle, command)
                        && optional_api!(RedisModule_SetCommandACLCategories)
                            .is_none_or(|set| succeeded(set(handle, categories.as_ptr())))
                },
            )
        };
        if !registered {
            let name = command.name;
            return Err(format!(
                "the server refused the command {name:?}; unload any module that has it"
            ));
        }
    }
    Ok(())
}

/// # Safety
///
/// `handle` must be that of a command that this load made.
unsafe fn describe(handle: *mut raw::RedisModuleCommand, command: &Command) -> bool {
    let Some(set_info) = optional_api!(RedisModule_SetCommandInfo) else { return true };
    let read = raw::REDISMODULE_CMD_KEY_RO | raw::REDISMODULE_CMD_KEY_ACCESS;
    let grow = raw::REDISMODULE_CMD_KEY_RW | raw::REDISMODULE_CMD_KEY_INSERT;
    let first = match command.access {
        Access::Read => read,
        Access::Grow if command.keys == Keys::All => grow | raw::REDISMODULE_CMD_KEY_ACCESS,
        Access::Grow => grow,
        Access::Shrink => raw::REDISMODULE_CMD_KEY_RW | raw::REDISMODULE_CMD_KEY_DELETE,
    };
    let mut specs = vec![key_spec(first, 1, 0)];
    specs.extend((command.keys == Keys::All).then(|| key_spec(read, 2, -1)));
    // SAFETY: a zeroed specification is valid, and ends the list.
    specs.push(unsafe { zeroed() });
    let version = raw::RedisModuleCommandInfoVersion {
        version: 1,
        sizeof_historyentry: size_of::<raw::RedisModuleCommandHistoryEntry>(),
        sizeof_keyspec: size_of::<RedisModuleCommandKeySpec>(),
        sizeof_arg: size_of::<RedisModuleCommandArg>(),
    };
    let mut lists = Vec::new();
    let info = RedisModuleCommandInfo {
        version: &version,
        summary: command.summary.as_ptr(),
        complexity: command.complexity.as_ptr(),
        since: c"1.0.0".as_ptr(),
        history: null_mut(),
        tips: null(),
        arity: command.arity,
        key_specs: specs.as_mut_ptr(),
        args: arguments(command.syntax, &mut lists),
    };
    // SAFETY: all that `info` points to lives until the server has copied it.
    succeeded(unsafe { set_info(handle, &info) })
}

fn key_spec(flags: u32, position: c_int, last: c_int) -> RedisModuleCommandKeySpec {
    // SAFETY: zero is valid for every field.
    let mut spec: RedisModuleCommandKeySpec = unsafe { zeroed() };
    spec.flags = flags.into();
    spec.begin_search_type = raw::RedisModuleKeySpecBeginSearchType_REDISMODULE_KSPEC_BS_INDEX;
    spec.bs.index.pos = position;
    spec.find_keys_type = raw::RedisModuleKeySpecFindKeysType_REDISMODULE_KSPEC_FK_RANGE;
    spec.fk.range.lastkey = last;
    spec.fk.range.keystep = 1;
    spec
}

/// A list that ends with a zeroed argument. `lists` keeps it alive, and those nested in it.
fn arguments(
    syntax: &[Syntax],
    lists: &mut Vec<Vec<RedisModuleCommandArg>>,
) -> *mut RedisModuleCommandArg {
    let mut list: Vec<_> = syntax.iter().map(|syntax| argument(syntax, lists)).collect();
    // SAFETY: zero is valid for every field.
    list.push(unsafe { zeroed() });
    let start = list.as_mut_ptr();
    lists.push(list);
    start
}

fn argument(syntax: &Syntax, lists: &mut Vec<Vec<RedisModuleCommandArg>>) -> RedisModuleCommandArg {
    use raw::{
        RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_BLOCK as BLOCK,
        RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_DOUBLE as DOUBLE,
        RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_INTEGER as INTEGER,
        RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_KEY as KEY,
        RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_ONEOF as ONE_OF,
        RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_PURE_TOKEN as WORD,
        RedisModuleCommandArgType_REDISMODULE_ARG_TYPE_STRING as TEXT,
    };
    type Out = RedisModuleCommandArg;
    // SAFETY: zero is valid for every field.
    let plain = |name: &CStr, type_| Out {
        name: name.as_ptr(),
        type_,
        key_spec_index: -1,
        ..unsafe { zeroed() }
    };
    let flagged = |inner: Out, flag: u32| Out { flags: inner.flags | flag as c_int, ..inner };
    match *syntax {
        Syntax::Key(name, key_spec_index) => Out { key_spec_index, ..plain(name, KEY) },
        Syntax::Text(name) => plain(name, TEXT),
        Syntax::Integer(name) => plain(name, INTEGER),
        Syntax::Double(name) => plain(name, DOUBLE),
        Syntax::Word(word) => Out { token: word.as_ptr(), ..plain(word, WORD) },
        Syntax::After(word, inner) => Out { token: word.as_ptr(), ..argument(inner, lists) },
        Syntax::Optional(inner) => {
            flagged(argument(inner, lists), raw::REDISMODULE_CMD_ARG_OPTIONAL)
        }
        Syntax::Repeated(inner) => {
            flagged(argument(inner, lists), raw::REDISMODULE_CMD_ARG_MULTIPLE)
        }
        Syntax::OneOf(name, parts) => {
            Out { subargs: arguments(parts, lists), ..plain(name, ONE_OF) }
        }
        Syntax::Block(name, parts) => {
            Out { subargs: arguments(parts, lists), ..plain(name, BLOCK) }
        }
    }
}
