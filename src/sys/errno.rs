//! This thread's `errno`, which the application must find as the driver left it.

use std::cell::Cell;
use std::ffi::c_int;

#[cfg(target_os = "android")]
use libc::__errno as errno_location;
#[cfg(not(target_os = "android"))]
use libc::__errno_location as errno_location;

/// The variable itself. The reference cannot leave the thread, since `Cell` is not `Sync`.
#[inline]
pub fn get_cell() -> &'static Cell<c_int> {
    // SAFETY: the C library keeps the variable for as long as the thread runs.
    unsafe { &*errno_location().cast() }
}

#[inline]
pub fn get() -> c_int {
    get_cell().get()
}
