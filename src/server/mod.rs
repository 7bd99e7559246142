//! Every raw call to the server, behind safe handles.

/// A function of the server's API, if this server has it.
macro_rules! optional_api {
    ($name:ident) => {{
        // SAFETY: the API table is written only while the module loads, before any other use.
        #[allow(unused_unsafe)]
        let function = unsafe { redis_module::raw::$name };
        function
    }};
}

/// Calls a function that every supported server has. Use it inside `unsafe`.
macro_rules! api {
    ($name:ident($($argument:expr),* $(,)?)) => {
        // `Module::begin` refuses servers older than 6.2, which has all that are called this way.
        (redis_module::raw::$name.unwrap_unchecked())($($argument),*)
    };
}

mod allocator;
mod call;
mod config;
mod data_type;
mod huge_pages;
mod imports;
mod info;
mod key;
mod limits;
mod module;
mod registry;
mod reply;
mod value;

pub use call::{Arg, Call, Event, Failure, Replay};
pub use info::{count_growths, count_refusal};
pub use key::Key;
pub use limits::now;
pub use module::Module;
pub use registry::{Access, Command, Keys, Syntax};
pub use reply::Reply;
pub use value::{State, Value};

/// Runs the body of an entry point. A panic that reached the server would abort it.
fn guard<T>(body: impl FnOnce() -> T) -> Option<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(body)).ok()
}
