//! The C API for starting the library, and for querying the result of discovery.

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;

use cl_sys::{
    CL_INVALID_OPERATION, CL_INVALID_VALUE, CL_PLATFORM_NOT_FOUND_KHR, CL_SUCCESS, cl_int,
};

use crate::config::Setting;
use crate::discovery::CandidateResult;
use crate::loader::start;
use crate::runtime;
use crate::sys::{ForkSafeMutex, catch_panic};

/// Returns the version of clshim, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn clshim_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Returns 1 if there is an OpenCL device, else 0. It searches for drivers if no call has yet, and
/// prints no warning.
#[unsafe(no_mangle)]
pub extern "C" fn clshim_is_available() -> c_int {
    catch_panic(start::has_device).unwrap_or(false).into()
}

/// Uses the first library of the `:`-separated `list` that has a device, and no other driver.
/// NULL or "" searches as usual.
///
/// Returns `CL_SUCCESS`; `CL_PLATFORM_NOT_FOUND_KHR` if none works, after which another list may
/// be tried; or `CL_INVALID_OPERATION` if a list is given when a driver is already in use.
///
/// # Safety
/// `list` is NULL or a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clshim_load(list: *const c_char) -> cl_int {
    // SAFETY: guaranteed by the caller.
    let list = unsafe { to_os_str(list) }.filter(|list| !list.is_empty());
    match list.is_none_or(start::load_libraries) {
        false => CL_INVALID_OPERATION,
        true if clshim_is_available() != 0 => CL_SUCCESS,
        true => CL_PLATFORM_NOT_FOUND_KHR,
    }
}

/// Overrides the environment variable `name`, such as "CLSHIM_DEVICES". A
/// `value` of NULL or "" selects the default.
///
/// Returns `CL_SUCCESS`; `CL_INVALID_VALUE` if there is no such setting; or
/// `CL_INVALID_OPERATION` if it is too late, because an earlier call has read the settings.
///
/// # Safety
/// Both arguments are NULL or strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clshim_set(name: *const c_char, value: *const c_char) -> cl_int {
    // SAFETY: guaranteed by the caller.
    let (name, value) = unsafe { (to_os_str(name), to_os_str(value)) };
    match name.and_then(OsStr::to_str).and_then(Setting::from_name) {
        None => CL_INVALID_VALUE,
        Some(_) if start::has_begun() || (cfg!(observers) && runtime::has_started()) => {
            CL_INVALID_OPERATION
        }
        Some(setting) => {
            setting.set(value.unwrap_or_default().to_owned());
            CL_SUCCESS
        }
    }
}

/// Why a library is not in use, or why there is no device. The strings are never NULL, and last
/// as long as the process.
#[repr(C)]
#[allow(non_camel_case_types, reason = "its name in C")]
pub struct clshim_reason {
    /// The library; "" if the reason is about a file or setting that names none.
    pub library: *const c_char,
    /// The `.icd` file, setting or location that names it.
    pub source: *const c_char,
    /// One word, such as "stale" or "crash", as `clshim doctor` prints it.
    pub verdict: *const c_char,
    pub cause: *const c_char,
    pub fix: *const c_char,
}

/// Returns reason `index`, counting from 0, or NULL after the last. It searches for drivers if no
/// call has yet, and prints no warning.
#[unsafe(no_mangle)]
pub extern "C" fn clshim_get_reason(index: usize) -> *const clshim_reason {
    /// The address of a discovery, and that of its leaked reasons with their count.
    static CACHE: ForkSafeMutex<(usize, usize, usize)> = ForkSafeMutex::new((0, 0, 0));
    let Some(discovery) = start::get_discovery() else { return std::ptr::null() };
    let (key, mut cached) = (std::ptr::from_ref(discovery).addr(), *CACHE.lock());
    if cached.0 != key {
        let results = catch_panic(|| discovery.query_results()).unwrap_or_default();
        let reasons = results.iter().filter_map(create_reason).collect::<Vec<_>>().leak();
        cached = (key, reasons.as_ptr() as usize, reasons.len());
        *CACHE.lock() = cached;
    }
    if index < cached.2 {
        (cached.1 as *const clshim_reason).wrapping_add(index)
    } else {
        std::ptr::null()
    }
}

fn create_reason(CandidateResult { candidate, error }: &CandidateResult) -> Option<clshim_reason> {
    let leak_string = |text: &[u8]| [text, b"\0"].concat().leak().as_ptr().cast();
    error.as_ref().map(|error| clshim_reason {
        library: leak_string(candidate.library.as_os_str().as_bytes()),
        source: leak_string(candidate.source.as_bytes()),
        verdict: leak_string(error.verdict.as_str().as_bytes()),
        cause: leak_string(error.cause.as_bytes()),
        fix: leak_string(error.fix.as_bytes()),
    })
}

unsafe fn to_os_str<'a>(string: *const c_char) -> Option<&'a OsStr> {
    // SAFETY: guaranteed by the caller.
    (!string.is_null()).then(|| OsStr::from_bytes(unsafe { CStr::from_ptr(string) }.to_bytes()))
}
