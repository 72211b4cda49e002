//! The one unwinding policy.
//!
//! - A panic of ours stops at [`catch_panic`], and never reaches the application.
//! - Foreign unwinding, which is a thread's cancellation or a C++ exception, passes through as it
//!   would on any loader. Rust frames that own values must not see it, so [`call_foreign`] stops
//!   it and raises a panic in its place, and [`catch_panic_cancellable`] resumes it.
//! - During our own work, a [`CancellationGuard`] defers cancellation.
//!
//! These are also the edges of our code, where it gets enough stack and hides from ThreadSanitizer.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::CancellationGuard;
use super::sanitizer::IgnoreGuard;
use super::stack::with_free_stack;

/// The panic payload that carries the address of a foreign `_Unwind_Exception`.
struct ForeignUnwind(usize);

unsafe extern "C-unwind" {
    fn _Unwind_Resume_or_Rethrow(exception: *mut c_void) -> i32;
}

/// Runs `work` with cancellation deferred. Returns `None` if it panics.
pub fn catch_panic<R>(work: impl FnOnce() -> R) -> Option<R> {
    catch_panic_cancellable(|| {
        let _cancellation_guard = CancellationGuard::new();
        work()
    })
}

/// Returns `None` if `work` panics, and resumes foreign unwinding that [`call_foreign`] stopped.
///
/// Outside `call_foreign`, `work` must defer cancellation wherever it reaches a cancellation point.
/// The callers' frames, up to the export, must own no value that has a destructor.
#[inline(always)]
pub fn catch_panic_cancellable<R>(work: impl FnOnce() -> R) -> Option<R> {
    let work = || {
        let _ignore_guard = IgnoreGuard::new(true);
        with_free_stack(work)
    };
    let exception = match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => return Some(result),
        Err(payload) => payload.downcast_ref::<ForeignUnwind>()?.0,
    };
    // SAFETY: `call_foreign` stopped this exception on this thread, and nothing has deleted it.
    unsafe { _Unwind_Resume_or_Rethrow(exception as *mut c_void) };
    // The application has no handler for it, which C++ answers with `std::terminate`.
    std::process::abort()
}

/// Runs `work`, which calls a driver, a layer or a callback. `work` must own no value that has a
/// destructor, and must run inside [`catch_panic_cancellable`].
#[inline]
pub fn call_foreign<R: Copy>(work: impl FnOnce() -> R + Copy) -> R {
    let _ignore_guard = IgnoreGuard::new(false);
    arch::call_foreign(work)
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod arch {
    use std::ffi::c_void;

    use super::ForeignUnwind;

    // From the Itanium C++ ABI, level I.
    const UA_SEARCH_PHASE: i32 = 1;
    const URC_HANDLER_FOUND: i32 = 6;
    const URC_INSTALL_CONTEXT: i32 = 7;
    const URC_CONTINUE_UNWIND: i32 = 8;
    const RUST_EXCEPTION_CLASS: u64 = u64::from_ne_bytes(*b"MOZ\0RUST");

    type Callback = unsafe extern "C-unwind" fn(*mut c_void) -> usize;

    unsafe extern "C" {
        fn _Unwind_SetGR(context: *mut c_void, register: i32, value: usize);
    }

    #[inline]
    pub fn call_foreign<R: Copy, F: FnOnce() -> R + Copy>(work: F) -> R {
        unsafe extern "C-unwind" fn run<R: Copy, F: FnOnce() -> R + Copy>(
            state: *mut c_void,
        ) -> usize {
            // SAFETY: `state` is the pair below.
            let (work, result) = unsafe { &mut *state.cast::<(F, Option<R>)>() };
            *result = Some(work());
            0
        }
        let mut state: (F, Option<R>) = (work, None);
        // SAFETY: `run` expects this state.
        let exception = unsafe { call_and_catch((&raw mut state).cast(), run::<R, F>) };
        state.1.unwrap_or_else(|| std::panic::resume_unwind(Box::new(ForeignUnwind(exception))))
    }

    /// Returns `callback(state)`, or the foreign exception that unwinds out of it.
    #[unsafe(naked)]
    unsafe extern "C-unwind" fn call_and_catch(state: *mut c_void, callback: Callback) -> usize {
        std::arch::naked_asm!(
            ".cfi_startproc",
            // DW_EH_PE_indirect | DW_EH_PE_pcrel | DW_EH_PE_sdata4
            ".cfi_personality 0x9b, {personality}",
            #[cfg(target_arch = "x86_64")]
            "push rax
            .cfi_adjust_cfa_offset 8
            call rsi
            pop rcx
            .cfi_adjust_cfa_offset -8",
            #[cfg(target_arch = "aarch64")]
            "stp x29, x30, [sp, #-16]!
            .cfi_def_cfa_offset 16
            .cfi_offset x29, -16
            .cfi_offset x30, -8
            blr x1
            ldp x29, x30, [sp], #16
            .cfi_def_cfa_offset 0
            .cfi_restore x29
            .cfi_restore x30",
            "ret",
            ".cfi_endproc",
            ".hidden {personality}",
            personality = sym PERSONALITY,
        )
    }

    static PERSONALITY: unsafe extern "C" fn(i32, i32, u64, usize, *mut c_void) -> i32 =
        stop_foreign_unwind;

    /// Makes the callback of `call_and_catch` return `exception`: on both architectures, DWARF
    /// register 0 holds a function's result.
    unsafe extern "C" fn stop_foreign_unwind(
        _version: i32,
        actions: i32,
        class: u64,
        exception: usize,
        context: *mut c_void,
    ) -> i32 {
        if class == RUST_EXCEPTION_CLASS {
            return URC_CONTINUE_UNWIND;
        }
        if actions & UA_SEARCH_PHASE != 0 {
            return URC_HANDLER_FOUND;
        }
        // SAFETY: the unwinder passed `context` for this purpose.
        unsafe { _Unwind_SetGR(context, 0, exception) };
        URC_INSTALL_CONTEXT
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod arch {
    /// Runs `work`, which calls foreign code. This architecture defers cancellation meanwhile.
    pub fn call_foreign<R: Copy, F: FnOnce() -> R + Copy>(work: F) -> R {
        let _cancellation_guard = crate::sys::CancellationGuard::new();
        work()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_passes_call_foreign_and_stops_at_catch_panic() {
        let raise = || -> u32 { std::panic::resume_unwind(Box::new("deliberate")) };
        assert_eq!(catch_panic(|| call_foreign(raise)), None);
        assert_eq!(catch_panic(|| call_foreign(|| 7)), Some(7));
    }
}
