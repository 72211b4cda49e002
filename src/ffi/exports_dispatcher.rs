//! Lets the CLI call OpenCL as an application does, so that the settings' observers see its calls.

use crate::api::{Dispatcher, Function, RawArgument};

/// The dispatcher that goes through the exports.
pub struct Exports;

impl Dispatcher for Exports {
    unsafe fn forward(&self, function: Function, arguments: &[RawArgument]) -> RawArgument {
        // SAFETY: guaranteed by the caller, and each export has the signature of its function.
        unsafe { function.invoke(super::opencl::address(function), arguments) }
    }
}
