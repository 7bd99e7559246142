//! The settings as CONFIG parameters, on servers from 7.0.

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{self, null_mut};
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Relaxed};

use redis_module::raw::{self, RedisModuleString};

use super::call::Arg;
use super::guard;
use super::module::{Module, succeeded};
use crate::settings::{SETTINGS, Setting};

const FIRST_WITH_BARE_NAMES: c_int = 0x08_00_00;

static LOADING: AtomicBool = AtomicBool::new(false);

/// One name of a setting. The server keeps a pointer to it for good.
struct Parameter {
    setting: &'static Setting,
    /// The value that the module's arguments gave, or else the built-in one.
    default: String,
    /// The string last lent to the server, which stays ours to free.
    lent: AtomicPtr<RedisModuleString>,
}

pub(super) fn register(module: &Module) -> Result<(), String> {
    let (Some(register), Some(load)) =
        (optional_api!(RedisModule_RegisterStringConfig), optional_api!(RedisModule_LoadConfigs))
    else {
        return Ok(());
    };
    // Valkey gives the flag another meaning, so trying it would not show whether it works.
    let bare_names = !module.is_valkey() && module.server_version() >= FIRST_WITH_BARE_NAMES;
    for setting in SETTINGS {
        let alias = setting.redisbloom_name.filter(|_| bare_names);
        let alias = alias.map(|name| (name, raw::REDISMODULE_CONFIG_UNPREFIXED));
        for (name, flags) in [(setting.name, 0)].into_iter().chain(alias) {
            let default = (setting.get)();
            let text = CString::new(default.as_str()).unwrap_or_default();
            let parameter =
                Box::into_raw(Box::new(Parameter { setting, default, lent: AtomicPtr::default() }));
            // SAFETY: the context is the load's. The server copies the name and the default, and
            // passes `parameter`, which is never freed, to `get` and `set`.
            let status = unsafe {
                let (name, text) = (name.as_ptr(), text.as_ptr());
                register(
                    module.context,
                    name,
                    text,
                    flags,
                    Some(get),
                    Some(set),
                    None,
                    parameter.cast(),
                )
            };
            if !succeeded(status) {
                return Err(format!("another module has the setting {name:?}; unload that module"));
            }
        }
    }
    LOADING.store(true, Relaxed);
    // SAFETY: the context is the load's.
    let status = unsafe { load(module.context) };
    LOADING.store(false, Relaxed);
    succeeded(status).then_some(()).ok_or("a setting is bad; correct the one logged above".into())
}

unsafe extern "C" fn get(_name: *const c_char, parameter: *mut c_void) -> *mut RedisModuleString {
    // SAFETY: `register` gave the server this pointer. It copies the string before it calls again.
    let lent = guard(|| unsafe {
        let parameter = &*parameter.cast::<Parameter>();
        let string = create_string(&(parameter.setting.get)());
        let old = parameter.lent.swap(string, Relaxed);
        if !old.is_null() {
            api!(RedisModule_FreeString(null_mut(), old));
        }
        string
    });
    lent.unwrap_or(null_mut())
}

unsafe extern "C" fn set(
    _name: *const c_char,
    mut value: *mut RedisModuleString,
    parameter: *mut c_void,
    error: *mut *mut RedisModuleString,
) -> c_int {
    // SAFETY: `register` gave the server `parameter`. It lends `value`, and frees `error`.
    let accepted = guard(|| unsafe {
        let Parameter { setting, default, .. } = &*parameter.cast::<Parameter>();
        let value = Arg::all(&raw mut value, 1)[0].bytes();
        // At the load, the server gives each name that its configuration lacks the default. That
        // must not undo what the setting's other name was given.
        let accepted = (LOADING.load(Relaxed) && value == default.as_bytes())
            || (setting.set)(value).is_some();
        if !accepted {
            ptr::write(error, create_string(&format!("it must be {}", setting.expects)));
        }
        accepted
    });
    (if accepted == Some(true) { raw::REDISMODULE_OK } else { raw::REDISMODULE_ERR }) as c_int
}

fn create_string(text: &str) -> *mut RedisModuleString {
    // SAFETY: the server copies the bytes.
    unsafe { api!(RedisModule_CreateString(null_mut(), text.as_ptr().cast(), text.len())) }
}
