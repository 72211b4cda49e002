//! The C API that puts the application's functions in front of the exports.

use std::ffi::{CStr, c_char};
use std::sync::atomic::AtomicUsize;

use cl_sys::{CL_INVALID_VALUE, CL_SUCCESS, cl_int};

use super::entries::get_entry;
use crate::api::{Address, Function, FunctionPointer};
use crate::runtime::{self, Hook};

/// Any OpenCL function, cast to one type.
#[allow(non_camel_case_types)]
pub type clshim_function = Option<unsafe extern "C" fn()>;

/// # Safety
/// `name` is NULL or a string, and `hook` has the signature of the function that it names.
unsafe fn to_function_pointer(
    name: *const c_char,
    hook: clshim_function,
) -> Option<FunctionPointer> {
    // SAFETY: guaranteed by the caller.
    unsafe {
        let function =
            Function::from_name((!name.is_null()).then(|| CStr::from_ptr(name))?.to_bytes())?;
        Some(FunctionPointer::new(function, hook? as Address))
    }
}

/// Sends all calls of the OpenCL function `name` to `hook`, also while other threads call it.
///
/// Before any thread can enter the hook, `*original` is set to the function that it replaces: the
/// hook before it, or else clshim's own. The hook calls through that variable, which clshim keeps
/// up to date as earlier hooks are removed. A hook that never calls the original may pass NULL.
///
/// Returns `CL_INVALID_VALUE` for an unknown name or a NULL hook, and `CL_INVALID_OPERATION` if
/// the function has this hook already.
///
/// # Safety
/// `hook` has the function's signature, and `original` stays valid until `clshim_unhook`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clshim_hook(
    name: *const c_char,
    hook: clshim_function,
    original: *mut clshim_function,
) -> cl_int {
    // SAFETY: guaranteed by the caller, and a function pointer has the layout of an `AtomicUsize`.
    let (target, original) =
        unsafe { (to_function_pointer(name, hook), original.cast::<AtomicUsize>().as_ref()) };
    let Some(target) = target else { return CL_INVALID_VALUE };
    runtime::add_hook(Hook { target, original, entry: get_entry(target.function()) })
        .err()
        .unwrap_or(CL_SUCCESS)
}

/// Removes a hook, wherever it is among the function's hooks. Calls that have already found it
/// may still run it, and its original stays valid for them.
///
/// Returns `CL_INVALID_VALUE` if the function does not have this hook.
///
/// # Safety
/// `name` is a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clshim_unhook(name: *const c_char, hook: clshim_function) -> cl_int {
    // SAFETY: guaranteed by the caller, and the pointer is only compared.
    let Some(target) = (unsafe { to_function_pointer(name, hook) }) else {
        return CL_INVALID_VALUE;
    };
    runtime::remove_hook(target).err().unwrap_or(CL_SUCCESS)
}
