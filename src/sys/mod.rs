//! The system interface for running inside another application's process: locks that survive
//! `fork`, state that survives `exit`, and writes that raise no signal.

#[cfg(feature = "memory-reserve")]
mod allocator;
pub mod android;
mod atomic_ref;
mod cancel;
pub mod clock;
pub mod demangle;
pub mod descriptor;
pub mod dynamic_linker;
pub mod errno;
pub mod exit_hook;
pub mod file_access;
mod final_handler;
pub mod mapped;
pub mod memory;
mod memory_limit;
pub mod modules;
mod mutex;
mod once;
pub mod pipe;
pub mod process;
mod process_local;
pub mod sanitizer;
pub mod signals;
pub mod stack;
pub mod standard_error;
pub mod subprocess;
mod thread_local;
mod unwind;

use std::ffi::OsString;

pub use atomic_ref::AtomicRef;
pub use cancel::{CancelState, CancellationGuard};
pub use final_handler::set_final_handler;
pub use memory_limit::{
    collect_or_end, end_for_lack_of_memory, end_if_memory_exhausted, is_memory_exhausted,
    require_capacity, require_memory, treat_any_failed_allocation_as_exhaustion,
};
pub use mutex::{ForkSafeMutex, Guard, assert_no_lock_held, get_fork_generation};
pub use once::ReentrantOnce;
pub use process_local::ProcessLocal;
pub use thread_local::ThreadLocal;
pub use unwind::{call_foreign, catch_panic, catch_panic_cancellable};

/// Returns true if the application has more privileges than its user, as with set-user-ID.
pub fn is_privileged() -> bool {
    // SAFETY: `getauxval` only reads what the kernel gave the process.
    let is_secure = unsafe { libc::getauxval(libc::AT_SECURE) != 0 };
    is_secure && !android::is_app()
}

/// Returns an environment variable. A privileged application ignores them all.
pub fn get_variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|_| !is_privileged())
}

/// Runs `handler` when the process exits normally. Calls may still arrive afterwards.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded, so the handler stays.
    unsafe { libc::atexit(handler) };
}

/// Returns the kernel's id of this thread.
pub fn get_thread_id() -> u32 {
    // SAFETY: no arguments, and it cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// The text of `dlerror`, which `libloading` keeps as the error's source.
pub fn describe_dl_error(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}
