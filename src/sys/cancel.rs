//! Defers `pthread_cancel` during our own work.

use std::ffi::c_int;

/// `PTHREAD_CANCEL_ENABLE` or `PTHREAD_CANCEL_DISABLE`.
#[derive(Clone, Copy)]
pub struct CancelState(c_int);

/// Sets this thread's cancel state, and restores the outer one when dropped.
pub struct CancellationGuard(CancelState);

impl CancellationGuard {
    /// Defers cancellation.
    #[allow(clippy::new_without_default, reason = "creating one has an effect")]
    pub fn new() -> Self {
        const PTHREAD_CANCEL_DISABLE: c_int = 1;
        CancellationGuard::with_state(CancelState(PTHREAD_CANCEL_DISABLE))
    }

    pub fn with_state(state: CancelState) -> Self {
        CancellationGuard(swap_state(state))
    }

    pub fn outer_state(&self) -> CancelState {
        self.0
    }
}

impl Drop for CancellationGuard {
    fn drop(&mut self) {
        swap_state(self.0);
    }
}

#[cfg(not(target_os = "android"))]
fn swap_state(state: CancelState) -> CancelState {
    unsafe extern "C" {
        fn pthread_setcancelstate(state: c_int, old: *mut c_int) -> c_int;
    }
    let mut old = 0;
    // SAFETY: `old` is writable.
    unsafe { pthread_setcancelstate(state.0, &mut old) };
    CancelState(old)
}

/// Android cannot cancel threads.
#[cfg(target_os = "android")]
fn swap_state(state: CancelState) -> CancelState {
    CancelState(state.0)
}
