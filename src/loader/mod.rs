//! Sends each call to the driver that owns its handle.
//!
//! The first call of a function is resolved with every check, and fills the dispatch cache in the
//! [`table`]. Later calls cost a few comparisons and a jump.
//!
//! No frame between an export and a driver owns a value that has a destructor, unless it defers
//! cancellation, so that foreign unwinding passes through.

mod device_filter;
mod extension_addresses;
mod host;
pub(crate) mod layers;
mod owners;
mod platform_functions;
mod resolve;
pub mod start;
mod startup_calls;
pub(crate) mod table;
mod visible_devices;

pub use extension_addresses::{get_export, set_export_lookup};
pub use host::attach_to_loader;
pub use owners::find_platform_without;
pub use start::get_platforms;
pub use visible_devices::{VisibleDevice, list_visible_devices};

use crate::api::notifications::NotificationGuard;
use crate::api::{Dispatcher, Function, Owner, RawArgument, Status};
use crate::sys::CancellationGuard;
use crate::sys::memory::MIN_PAGE_SIZE;

/// Calls `function` through the layers, if there are any, in the driver.
///
/// # Safety
/// `arguments` are valid arguments for `function`.
pub unsafe fn forward(function: Function, arguments: &[RawArgument]) -> RawArgument {
    crate::sys::assert_no_lock_held();
    // SAFETY: guaranteed by the caller, and each target has the signature of `function`.
    unsafe {
        if let Some(target) = table::find_cached_target(function, arguments) {
            return function.invoke(target, arguments);
        }
        let result = match layers::find_target(function) {
            Ok(Some(target)) => function.invoke(target, arguments),
            Ok(None) => resolve::resolve_and_call(function, arguments),
            Err(status) => function.fail_with_status(arguments, status),
        };
        extension_addresses::substitute_address(function, arguments, result)
    }
}

/// Calls `function` in the driver, bypassing the layers.
unsafe fn call_driver(function: Function, arguments: &[RawArgument]) -> RawArgument {
    // SAFETY: guaranteed by the caller, and the target has the signature of `function`.
    unsafe {
        if let Err(status) = reject_sentinel(function, arguments) {
            return function.fail_with_status(arguments, status);
        }
        let handle = table::get_dispatch_handle(function, arguments);
        match table::get_entry(function).find_driver_target(handle as _) {
            Some(target) => function.invoke(target, arguments),
            None => resolve::resolve_and_call(function, arguments),
        }
    }
}

/// Fails if the handle in `arguments` is not NULL, and cannot be the address of an ICD's object.
fn reject_sentinel(function: Function, arguments: &[RawArgument]) -> Result<(), Status> {
    if let Owner::Handle { index, object_type } = function.signature().owner
        && let handle @ 1.. = arguments[usize::from(index)] as usize
        && (handle < MIN_PAGE_SIZE || !handle.is_multiple_of(align_of::<usize>()))
        && object_type.has_dispatch_table()
        && get_platforms().iter().any(|platform| platform.table().is_some())
    {
        return Err(object_type.get_invalid_status());
    }
    Ok(())
}

/// Returns true if the call would pass the host, which does not test a slot before it jumps, to a
/// driver that lacks `function`.
///
/// # Safety
/// `arguments` are valid arguments for `function`.
#[cold]
unsafe fn is_missing_behind_host(function: Function, arguments: &[RawArgument]) -> bool {
    let signature = function.signature();
    let Owner::Handle { index, object_type } = signature.owner else { return false };
    let handle = arguments[usize::from(index)];
    signature.slot.is_some_and(|slot| usize::from(slot) >= crate::discovery::MIN_SLOT_COUNT)
        && handle != 0
        && matches!(layers::find_target(function), Ok(Some(_)))
        // SAFETY: guaranteed by the caller.
        && unsafe { owners::HandleOwner::find(function, object_type, handle) }
            .is_ok_and(|owner| owner.platform.is_some() && owner.find_target(function).is_none())
}

/// The dispatcher that goes through the layers to the driver.
pub struct Downstream;

impl Dispatcher for Downstream {
    unsafe fn forward(&self, function: Function, arguments: &[RawArgument]) -> RawArgument {
        // SAFETY: guaranteed by the caller.
        unsafe { forward(function, arguments) }
    }

    /// Makes a call of clshim's own. A driver may have returned a sentinel, such as -1, for a new
    /// object: the application need never use it, so it must not be dereferenced.
    unsafe fn call(&self, function: Function, arguments: &[RawArgument]) -> RawArgument {
        let _guards = (CancellationGuard::new(), NotificationGuard::new());
        // SAFETY: guaranteed by the caller.
        unsafe {
            let is_hosted = host::get_host().is_some();
            if let Err(status) = reject_sentinel(function, arguments)
                && (is_hosted || layers::find_target(function) == Ok(None))
            {
                return function.fail_with_status(arguments, status);
            }
            if is_hosted && is_missing_behind_host(function, arguments) {
                return function.fail_with_status(arguments, cl_sys::CL_INVALID_OPERATION);
            }
            forward(function, arguments)
        }
    }
}

/// The C functions that the innermost layer calls.
#[allow(non_snake_case, clippy::all, clippy::undocumented_unsafe_blocks, reason = "generated")]
mod terminators {
    use super::call_driver;
    use crate::api::{Address, Function, Scalar};

    include!(concat!(env!("OUT_DIR"), "/terminators.rs"));
}
