//! The C API for explanations.

use std::ffi::c_char;
use std::ptr::null;

use crate::interceptors::explain;
use crate::runtime::contain_panic;

/// Has failed calls explained from now on, for `clshim_last_explanation`, without printing them.
///
/// Call it before creating OpenCL objects: an explanation can only use the properties of objects
/// whose creation clshim has intercepted.
#[unsafe(no_mangle)]
pub extern "C" fn clshim_keep_explanations() {
    contain_panic(explain::keep_explanations);
}

/// The explanation of the last OpenCL call that failed on this thread, in one or more lines.
///
/// Returns NULL if none has failed since explanations were turned on, by `clshim_keep_explanations`
/// or by `CLSHIM_TRACE=errors`. The text belongs to clshim, and lasts until another call fails on
/// this thread, or the thread ends.
#[unsafe(no_mangle)]
pub extern "C" fn clshim_last_explanation() -> *const c_char {
    contain_panic(explain::get_last_explanation).flatten().unwrap_or(null())
}
