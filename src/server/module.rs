//! The module's load: who the server is, and what is registered with it.

use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::OnceLock;

use redis_module::raw::{self, RedisModuleCtx, RedisModuleString};

use super::call::Arg;
use super::registry::{self, Command};
use super::{config, data_type, guard, imports, info};

/// Clients take this for RedisBloom's version and choose features by it, so it is that of the
/// RedisBloom whose interface we have. INFO gives our own.
const INTERFACE_VERSION: c_int = 80800;
const OLDEST_SERVER: c_int = 0x06_02_00;
/// Valkey's `HANDLE_ATOMIC_SLOT_MIGRATION`, which the bindings lack.
const VALKEY_ATOMIC_SLOT_MIGRATION: u32 = 1 << 5;

type MustObey = unsafe extern "C" fn(*mut RedisModuleCtx) -> c_int;
static VALKEY_MUST_OBEY: OnceLock<MustObey> = OnceLock::new();

/// Valkey's own test for a replayed command, which also knows slot imports.
pub(super) fn valkey_must_obey() -> Option<&'static MustObey> {
    VALKEY_MUST_OBEY.get()
}

/// Writes a line to the server's log. The context may be null.
pub(super) fn warn(context: *mut RedisModuleCtx, message: &str) {
    let message = CString::new(message).unwrap_or_default();
    // SAFETY: the message is the format's one argument, so nothing in it is interpreted.
    unsafe {
        api!(RedisModule_Log(context, c"warning".as_ptr(), c"%s".as_ptr(), message.as_ptr()))
    };
}

/// A load in progress. Each step gives the cause and the cure if it fails.
pub struct Module<'a> {
    pub(super) context: *mut RedisModuleCtx,
    args: &'a [Arg<'a>],
}

impl Module<'_> {
    /// Runs `steps` as the module's entry point.
    ///
    /// # Safety
    ///
    /// The first three arguments must be those that the server gave to `RedisModule_OnLoad`.
    pub unsafe fn load(
        context: *mut RedisModuleCtx,
        args: *mut *mut RedisModuleString,
        count: c_int,
        steps: impl FnOnce(&Module) -> Result<(), String>,
    ) -> c_int {
        // SAFETY: the caller vouches for the arguments. Filling the API table comes first, because
        // the allocator needs it.
        let (named, args) = unsafe {
            let api = raw::REDISMODULE_APIVER_1 as c_int;
            let status =
                raw::Export_RedisModule_Init(context, c"bf".as_ptr(), INTERFACE_VERSION, api);
            (succeeded(status), Arg::all(args, count))
        };
        let module = Module { context, args };
        let loaded = guard(|| {
            let outcome = module.begin(named).and_then(|()| steps(&module));
            outcome.map_err(|why| warn(context, &format!("Ironbloom cannot load: {why}"))).is_ok()
        });
        (if loaded == Some(true) { raw::REDISMODULE_OK } else { raw::REDISMODULE_ERR }) as c_int
    }

    fn begin(&self, named: bool) -> Result<(), String> {
        if !named {
            return Err(
                "a module named 'bf' is loaded already, probably RedisBloom, which Redis 8 \
                 packages bundle; remove its loadmodule line from the configuration"
                    .into(),
            );
        }
        if self.server_version() < OLDEST_SERVER {
            return Err("the server is too old; use Redis 6.2 or later, or Valkey".into());
        }
        let mut options = raw::REDISMODULE_OPTIONS_HANDLE_IO_ERRORS
            | raw::REDISMODULE_OPTION_NO_IMPLICIT_SIGNAL_MODIFIED
            | raw::REDISMODULE_OPTIONS_HANDLE_REPL_ASYNC_LOAD;
        if self.is_valkey() {
            options |= VALKEY_ATOMIC_SLOT_MIGRATION;
        }
        if let Some(function) = find_api(c"ValkeyModule_MustObeyClient") {
            // SAFETY: Valkey's function of that name has this signature.
            let _ = VALKEY_MUST_OBEY
                .set(unsafe { std::mem::transmute::<*mut c_void, MustObey>(function) });
        }
        // SAFETY: the context is the load's.
        unsafe { api!(RedisModule_SetModuleOptions(self.context, options as c_int)) };
        imports::watch(self);
        Ok(())
    }

    pub(super) fn server_version(&self) -> c_int {
        // SAFETY: the function takes nothing.
        optional_api!(RedisModule_GetServerVersion).map_or(0, |version| unsafe { version() })
    }

    pub(super) fn is_valkey(&self) -> bool {
        find_api(c"ValkeyModule_Alloc").is_some()
    }

    /// The words after the path in `loadmodule`.
    pub fn args(&self) -> impl Iterator<Item = &[u8]> {
        self.args.iter().map(|arg| arg.bytes())
    }

    /// Offers the settings to CONFIG, where the server can, and applies those in its configuration.
    pub fn register_settings(&self) -> Result<(), String> {
        config::register(self)
    }

    pub fn register_types(&self) -> Result<(), String> {
        // SAFETY: the context is the load's.
        if unsafe { data_type::register(self.context) } {
            return Ok(());
        }
        Err("another module has the data type MBbloom--; remove its loadmodule line".into())
    }

    pub fn register_commands(&self, commands: &'static [Command]) -> Result<(), String> {
        registry::register(self, commands)
    }

    pub fn register_info(&self) {
        // SAFETY: the context is the load's.
        unsafe { api!(RedisModule_RegisterInfoFunc(self.context, Some(info::report))) };
    }
}

pub(super) fn succeeded(status: c_int) -> bool {
    status as isize == raw::REDISMODULE_OK
}

/// A function that the bindings do not name.
fn find_api(name: &CStr) -> Option<*mut c_void> {
    let mut function: *mut c_void = std::ptr::null_mut();
    // SAFETY: the server writes one function pointer, if it knows the name.
    succeeded(unsafe { api!(RedisModule_GetApi(name.as_ptr(), (&raw mut function).cast())) })
        .then_some(function)
}
