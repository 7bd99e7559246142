//! Ironbloom: Bloom filters for Redis and Valkey.
//!
//! - `filter` is the data structure, and knows nothing of the server.
//! - `settings` holds the operator's defaults and limits.
//! - `server` wraps every raw call to the server in safe handles.
//! - `commands` has a handler for each command, and uses all three.

pub mod commands;
pub mod filter;
mod number;
mod server;
mod settings;

use std::ffi::c_int;

use redis_module::raw::{RedisModuleCtx, RedisModuleString};

use server::Module;

fn load(module: &Module) -> Result<(), String> {
    settings::apply_arguments(module.args())?;
    module.register_settings()?;
    module.register_commands(commands::COMMANDS)?;
    module.register_types()?;
    module.register_info();
    Ok(())
}

/// The module's entry point.
///
/// # Safety
///
/// Only the server may call this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn RedisModule_OnLoad(
    context: *mut RedisModuleCtx,
    args: *mut *mut RedisModuleString,
    count: c_int,
) -> c_int {
    // SAFETY: these are the server's own arguments.
    unsafe { Module::load(context, args, count, load) }
}
