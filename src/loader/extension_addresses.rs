//! The results of `clGetExtensionFunctionAddress` and `clGetExtensionFunctionAddressForPlatform`.

use std::ffi::CStr;

use cl_sys::{CL_INVALID_VALUE, CL_SUCCESS};
use once_cell::race::OnceBox;

use super::{get_platforms, layers, owners, table};
use crate::api::{Address, Function, Owner, RawArgument, Status, write_param_value};
use crate::discovery::Platform;

static EXPORT_LOOKUP: OnceBox<fn(Function) -> Address> = OnceBox::new();

/// Sets the function that returns the address of each export. Must precede the first call.
pub fn set_export_lookup(lookup: fn(Function) -> Address) {
    EXPORT_LOOKUP.get_or_init(|| Box::new(lookup));
}

pub fn get_export(function: Function) -> Address {
    EXPORT_LOOKUP.get().map_or(0, |lookup| lookup(function))
}

pub fn is_address_query(function: Function) -> bool {
    use Function::{clGetExtensionFunctionAddress, clGetExtensionFunctionAddressForPlatform};
    matches!(function, clGetExtensionFunctionAddress | clGetExtensionFunctionAddressForPlatform)
}

/// Returns the address of `name` for `platform` or, without one, for the first platform whose
/// suffix ends `name`. This is the result that the innermost layer receives.
pub fn find_address(platform: Option<&Platform>, name: &CStr) -> Option<Address> {
    if name == c"clGetICDLoaderInfoOCLICD" {
        return Some(get_loader_info as *const () as Address);
    }
    let has_suffix = |platform: &&Platform| {
        let suffix = platform.icd_suffix.as_bytes();
        // Without clshim, the application would have queried a vendor library directly.
        platform.table().is_none() || (!suffix.is_empty() && name.to_bytes().ends_with(suffix))
    };
    let owner = platform.or_else(|| get_platforms().iter().find(has_suffix));
    if let Some(function) = Function::from_name(name.to_bytes()) {
        let signature = function.signature();
        // Some drivers return core functions too, and theirs would list the hidden devices.
        let is_filtered = owner.is_some_and(|platform| platform.filtered_devices.is_some());
        if (signature.extension.is_some() && signature.slot.is_some())
            || (is_filtered && signature.owner == Owner::Loader)
        {
            return Some(get_export(function));
        }
    }
    // The functions of `cl_khr_icd` are for the loader only.
    match owner.filter(|_| !name.to_bytes().starts_with(b"clIcd"))? {
        owner if platform.is_none() && owner.table().is_some() => {
            owner.driver().find_extension(name)
        }
        owner => owner.find_extension(name),
    }
}

/// Returns the `result` of a call for the application. If the call is an address query, and has
/// returned the driver's function, our export replaces that if it is intercepted or tracks owners.
///
/// # Safety
/// A call of `query` with `arguments` has just returned `result`.
pub unsafe fn substitute_address(
    query: Function,
    arguments: &[RawArgument],
    result: RawArgument,
) -> RawArgument {
    let (true, 1.., Some(&name @ 1..)) = (is_address_query(query), result, arguments.last()) else {
        return result;
    };
    // SAFETY: the last argument of both queries is a C string.
    let name = unsafe { CStr::from_ptr(name as _) };
    let is_extension =
        |it: &Function| it.signature().extension.is_some() && it.signature().slot.is_none();
    let Some(function) = Function::from_name(name.to_bytes()).filter(is_extension) else {
        return result;
    };
    let (address, export) = (result as Address, get_export(function));
    if address == export {
        // A layer has taken its own function's address by symbol, and our export interposed it.
        return layers::find_symbol(name).unwrap_or(export) as RawArgument;
    }
    let is_reachable = || {
        let providers =
            get_platforms().iter().filter(|it| it.find_function(function) == Some(address));
        providers.map(|it| owners::is_resolvable(it, function)).reduce(|all, it| all && it)
            == Some(true)
    };
    let is_needed = table::get_entry(function).is_intercepted() || owners::must_track(function);
    if is_needed && is_reachable() { export as RawArgument } else { result }
}

/// `clGetICDLoaderInfoOCLICD`.
unsafe extern "C" fn get_loader_info(
    name: u32,
    size: usize,
    value: *mut u8,
    size_ret: *mut usize,
) -> Status {
    let text = match name {
        1 => "OpenCL 3.1\0",
        2 => concat!(env!("CARGO_PKG_VERSION"), "\0"),
        3 | 4 => "clshim\0",
        _ => return CL_INVALID_VALUE,
    };
    // SAFETY: the application provides valid outputs.
    let result =
        unsafe { write_param_value(text.as_bytes(), size as _, value as _, size_ret as _) };
    result.err().unwrap_or(CL_SUCCESS)
}
