//! The functions that the loader implements itself, or dispatches by a rule of their own.

use std::ffi::CStr;
use std::sync::atomic::{AtomicBool, Ordering};

use cl_sys::{
    CL_CONTEXT_PLATFORM, CL_INVALID_DEVICE, CL_INVALID_PLATFORM, CL_INVALID_VALUE,
    CL_PLATFORM_NOT_FOUND_KHR,
};
use once_cell::race::OnceBox;

use super::resolve::{call_owner, call_platform, require_driver};
use super::{device_filter, extension_addresses, get_platforms, layers, start};
use crate::api::{Function, ObjectType, RawArgument, Returns, Status};
use crate::config::Setting;
use crate::diagnostics;
use crate::discovery::Platform;
use crate::sys::CancellationGuard;

/// Returns the platform that has `id`, or the default platform for 0.
pub fn find_platform(id: RawArgument) -> Result<&'static Platform, Status> {
    static DEFAULT_INDEX: OnceBox<Option<usize>> = OnceBox::new();
    let read_index = || Setting::DefaultPlatform.get_text().map_or(Some(0), |it| it.parse().ok());
    let platform = match (get_platforms(), id) {
        ([], _) => return Err(CL_PLATFORM_NOT_FOUND_KHR),
        (all, 0) => DEFAULT_INDEX.get_or_init(|| read_index().into()).and_then(|it| all.get(it)),
        (all, _) => all.iter().find(|platform| platform.id() == id),
    };
    platform.ok_or(CL_INVALID_PLATFORM)
}

/// Runs a function whose owner is `Owner::Loader`.
///
/// # Safety
/// `arguments` are valid arguments for `function`.
pub unsafe fn call(function: Function, arguments: &[RawArgument]) -> Result<RawArgument, Status> {
    // SAFETY: guaranteed by the caller.
    unsafe {
        let find_address = |platform, name: RawArgument| match name {
            0 => Ok(0),
            _ => Ok(extension_addresses::find_address(platform, CStr::from_ptr(name as _))
                .unwrap_or(0) as _),
        };
        let handle = get_loader_handle(function, arguments);
        match function {
            Function::clGetPlatformIDs => {
                let ids: Vec<_> = get_platforms().iter().map(|it| it.id() as usize).collect();
                write_handles(&ids, arguments, CL_PLATFORM_NOT_FOUND_KHR)
            }
            // It is a hint, and names no platform.
            Function::clUnloadCompiler => Ok(0),
            Function::clGetExtensionFunctionAddress => find_address(None, arguments[0]),
            Function::clCreateContext => match require_driver().map(|()| handle)? {
                0 if arguments[1] == 0 || arguments[2] == 0 => Err(CL_INVALID_VALUE),
                0 => Err(CL_INVALID_DEVICE),
                device => call_owner(function, ObjectType::Device, device, arguments),
            },
            _ => match find_platform(handle) {
                // A layer may provide platforms, with dispatch tables of their own.
                Err(_) if handle != 0 && layers::are_loaded() => {
                    call_owner(function, ObjectType::Platform, handle, arguments)
                }
                platform if extension_addresses::is_address_query(function) => {
                    find_address(Some(platform?), arguments[1])
                }
                platform => query_devices(function, arguments, platform?, handle == 0),
            },
        }
    }
}

/// Runs `clGetDeviceIDs`, `clCreateContextFromType` or `clGetGLContextInfoKHR`.
unsafe fn query_devices(
    function: Function,
    arguments: &[RawArgument],
    platform: &'static Platform,
    is_default_platform: bool,
) -> Result<RawArgument, Status> {
    // Without `CL_CONTEXT_PLATFORM`, the driver would use its first platform.
    let needs_device_list = function == Function::clCreateContextFromType
        && is_default_platform
        && !platform.is_first_of_driver;
    // SAFETY: guaranteed by the caller, and the devices are the platform's.
    let result = unsafe {
        if platform.filtered_devices.is_some() || needs_device_list {
            let _cancellation_guard = CancellationGuard::new();
            let devices = platform.filtered_devices.clone().unwrap_or_else(|| {
                let mut devices = Vec::new();
                platform.append_devices(&mut devices);
                devices
            });
            device_filter::call(function, arguments, platform, &devices)
        } else {
            platform.driver().run_device_query(|| match function {
                Function::clGetDeviceIDs => call_platform(function, platform, arguments),
                _ => call_owner(function, ObjectType::Platform, platform.id(), arguments),
            })
        }
    };
    static IS_TRACED: AtomicBool = AtomicBool::new(false);
    // A driver may reject a call before it starts its devices.
    let has_succeeded =
        result.is_ok_and(|raw| (raw == 0) == (function.signature().returns == Returns::Status));
    if has_succeeded
        && platform.driver().has_initialized_devices()
        && !IS_TRACED.swap(true, Ordering::Relaxed)
        && diagnostics::start().basic
    {
        let _cancellation_guard = CancellationGuard::new();
        let devices = start::get_discovery().into_iter().flat_map(|it| it.query_devices());
        devices.for_each(|(_, device)| diagnostics::basic(format_args!("  device {device}")));
    }
    result
}

/// Writes `handles` through the last three `arguments`: a capacity, a list and a count.
pub unsafe fn write_handles(
    handles: &[usize],
    arguments: &[RawArgument],
    status_if_empty: Status,
) -> Result<RawArgument, Status> {
    // SAFETY: the list has that capacity, and the count is writable.
    unsafe {
        match *arguments {
            [.., 0, 0] | [.., 0, (1..), _] => return Err(CL_INVALID_VALUE),
            [.., capacity, list @ (1..), _] => (list as *mut usize)
                .copy_from(handles.as_ptr(), handles.len().min(capacity as usize)),
            _ => {}
        }
        if let Some(&count @ 1..) = arguments.last() {
            (count as *mut u32).write(handles.len() as u32);
        }
    }
    if handles.is_empty() { Err(status_if_empty) } else { Ok(0) }
}

/// Returns the platform or the first device that `arguments` name, or 0.
pub unsafe fn get_loader_handle(function: Function, arguments: &[RawArgument]) -> RawArgument {
    use Function::*;
    // SAFETY: a device list has an element, and a property list has pairs up to a name of 0.
    unsafe {
        match (function, arguments) {
            (clGetDeviceIDs | clGetExtensionFunctionAddressForPlatform, _) => arguments[0],
            (clCreateContext, &[_, (1..), devices @ (1..), ..]) => {
                (devices as *const usize).read() as _
            }
            (clCreateContextFromType | clGetGLContextInfoKHR, &[properties @ (1..), ..]) => {
                let names = (0..).map(|index| (properties as *const usize).add(2 * index));
                let mut names = names.take_while(|name| name.read() != 0);
                let name = names.find(|name| name.read() == CL_CONTEXT_PLATFORM as usize);
                name.map_or(0, |name| name.add(1).read() as _)
            }
            _ => 0,
        }
    }
}
