//! Runs a function at the start of `exit`, before any exit handler or global destructor.
//!
//! An exit handler would be too late for a driver's compiler: it creates static objects on first
//! use, and those are destroyed before every handler that was registered earlier. `exit` first runs
//! the destructors of the calling thread's thread-local variables, so the hook is one of those.

use std::cell::Cell;
use std::{mem, ptr};

struct Hook(Cell<Option<fn()>>);

thread_local! {
    static HOOK: Hook = const { Hook(Cell::new(None)) };
    static IS_ARMED: Cell<bool> = const { Cell::new(false) };
}

impl Drop for Hook {
    fn drop(&mut self) {
        let is_main_thread = super::get_thread_id() == std::process::id();
        if IS_ARMED.replace(false) && is_main_thread && !may_be_in_signal_handler() {
            self.0.get().map(super::catch_panic);
        }
    }
}

/// Installs `handler` on this thread, once. It runs only if this is the main thread and calls `exit`.
pub fn install(handler: fn()) {
    let _ =
        HOOK.try_with(|hook| hook.0.replace(Some(handler)).is_none().then(|| IS_ARMED.set(true)));
}

/// Returns true if this thread is known not to be inside `exit` or [`run_disarmed`].
pub fn is_armed() -> bool {
    IS_ARMED.get()
}

/// Runs `work`, which holds a lock that the handler needs. An `exit` inside it skips the handler.
pub fn run_disarmed<R>(work: impl FnOnce() -> R) -> R {
    let was_armed = IS_ARMED.replace(false);
    let result = work();
    IS_ARMED.set(was_armed);
    result
}

/// A signal is blocked while its handler runs, and the interrupted code may hold any lock.
fn may_be_in_signal_handler() -> bool {
    // SAFETY: all zeros is a valid `sigset_t`, which the calls only fill and read.
    unsafe {
        let mut mask = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut mask);
        (1..32).any(|signal| libc::sigismember(&mask, signal) == 1)
    }
}
