//! Calls that a driver makes with its own handles while it starts. One that calls its own exports
//! by symbol makes them unintentionally.

use cl_sys::CL_INVALID_OPERATION;

use super::platform_functions::get_loader_handle;
use super::table::get_dispatch_handle;
use crate::api::{Function, Owner, RawArgument};
use crate::discovery::{DispatchTable, starting};

/// Calls `function` in the starting driver. Returns `None` if there is none, or no handle.
///
/// # Safety
/// `arguments` are valid arguments for `function`.
#[cold]
pub unsafe fn call(function: Function, arguments: &[RawArgument]) -> Option<RawArgument> {
    let (driver, signature) = (starting::get_driver()?, function.signature());
    // SAFETY: guaranteed by the caller, and a driver's table has the slots that the driver calls.
    unsafe {
        let (handle, has_table) = match signature.owner {
            Owner::Loader => (get_loader_handle(function, arguments), true),
            Owner::Handle { object_type, .. } | Owner::FirstOf { object_type, .. } => {
                (get_dispatch_handle(function, arguments), object_type.has_dispatch_table())
            }
        };
        (handle != 0).then_some(())?;
        let table = (driver.is_icd() && has_table).then(|| DispatchTable::from_handle(handle));
        let target = table.flatten().zip(signature.slot).and_then(|(table, slot)| {
            driver.undo_interposition(signature.name, table.get_slot_pointer(slot.into()).read())
        });
        let target = target.or_else(|| driver.find_symbol(signature.name));
        let result = starting::limit_recursion(|_| Some(function.invoke(target?, arguments)));
        Some(result.unwrap_or_else(|| function.fail_with_status(arguments, CL_INVALID_OPERATION)))
    }
}
