//! The C API of the device class. Its queries are clshim's own, and never show in a trace.

use std::ffi::{CStr, CString, c_char, c_void};
use std::{ptr, slice};

use cl_sys::{
    CL_INVALID_DEVICE, CL_INVALID_VALUE, CL_OUT_OF_HOST_MEMORY, CL_SUCCESS, cl_bool,
    cl_command_queue, cl_device_id, cl_device_info, cl_int, cl_uint,
};

use super::device_queue::Attachment;
use super::entries::start_runtime;
use crate::api::device_description::{clshim_device, clshim_names};
use crate::api::{Dispatcher, Function, RawArgument, Status};
use crate::device_class::{self, Device};
use crate::discovery::Selector;
use crate::runtime;
use crate::sys::{ThreadLocal, catch_panic};

/// Calls OpenCL as the application does, through the exports.
struct Exports;

impl Dispatcher for Exports {
    unsafe fn forward(&self, function: Function, arguments: &[RawArgument]) -> RawArgument {
        // SAFETY: the export has the function's signature, and the caller guarantees the rest.
        unsafe { function.invoke(super::opencl::address(function), arguments) }
    }
}

/// Runs `work`, and converts its result, or a panic, to a status.
fn to_status(work: impl FnOnce() -> Result<(), Status>) -> cl_int {
    let outcome = catch_panic(work).unwrap_or(Err(CL_OUT_OF_HOST_MEMORY));
    outcome.err().unwrap_or(CL_SUCCESS)
}

/// Starts the runtime before the device class makes its first call through the layers.
fn list_devices() -> &'static [Device] {
    start_runtime(Function::clGetDeviceIDs);
    device_class::list_all()
}

fn find_device(device: *const clshim_device) -> Result<&'static Device, Status> {
    list_devices().iter().find(|it| ptr::eq(&it.public, device)).ok_or(CL_INVALID_DEVICE)
}

/// # Safety
/// `filter` is NULL or a string.
unsafe fn parse_filter(filter: *const c_char) -> Result<Selector, String> {
    // SAFETY: guaranteed by the caller.
    let filter = if filter.is_null() { c"" } else { unsafe { CStr::from_ptr(filter) } };
    device_class::parse_filter(&filter.to_string_lossy())
}

/// Lists the devices that `filter` accepts, in the order of its terms. The filter is written
/// like `CLSHIM_DEVICES`; NULL or "" accepts all. At most `capacity` devices are written to
/// `devices`, and their number, which may be 0, to `count`. Either pointer may be NULL.
///
/// Returns `CL_INVALID_VALUE` for a malformed filter.
///
/// # Safety
/// `devices` has space for `capacity` pointers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clshim_list_devices(
    filter: *const c_char,
    capacity: cl_uint,
    devices: *mut *const clshim_device,
    count: *mut cl_uint,
) -> cl_int {
    to_status(|| {
        // SAFETY: guaranteed by the caller.
        let filter = unsafe { parse_filter(filter) };
        let chain = start_runtime(Function::clGetDeviceIDs);
        let found = filter.as_ref().map(device_class::list_matching).unwrap_or_default();
        let objects = found.iter().flat_map(|device| device.get_objects());
        objects.for_each(|object| runtime::register_external_object(chain, object));
        let pointers: Vec<_> = found.iter().map(|device| &raw const device.public).collect();
        // SAFETY: guaranteed by the caller.
        unsafe {
            if !devices.is_null() {
                devices.copy_from(pointers.as_ptr(), pointers.len().min(capacity as usize));
            }
            count.as_mut().into_iter().for_each(|count| *count = found.len() as cl_uint);
        }
        filter.map(drop).map_err(|_| CL_INVALID_VALUE)
    })
}

/// Returns the syntax error in `filter`, or NULL if it has none. The text is valid until this
/// thread's next call.
///
/// # Safety
/// `filter` is NULL or a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clshim_filter_error(filter: *const c_char) -> *const c_char {
    static LAST: ThreadLocal<CString> = ThreadLocal::new();
    // SAFETY: guaranteed by the caller.
    let Err(message) = (unsafe { parse_filter(filter) }) else { return ptr::null() };
    let store = |last: &mut CString| {
        *last = CString::new(message).unwrap_or_default();
        last.as_ptr()
    };
    LAST.with(store).unwrap_or(c"".as_ptr())
}

/// Returns the device whose handle is `id`, or NULL for a sub-device or an unknown handle.
#[unsafe(no_mangle)]
pub extern "C" fn clshim_device_of(id: cl_device_id) -> *const clshim_device {
    let find = || list_devices().iter().find(|device| device.id() == id as RawArgument);
    catch_panic(find).flatten().map_or(ptr::null(), |device| &device.public)
}

/// Returns whether the device is available now.
#[unsafe(no_mangle)]
pub extern "C" fn clshim_device_is_available(device: *const clshim_device) -> cl_bool {
    catch_panic(|| find_device(device).is_ok_and(Device::is_available)).unwrap_or(false).into()
}

/// Returns whether `name` equals one of `names`.
///
/// # Safety
/// `names` is from a `clshim_device` or its platform, and `name` is NULL or a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clshim_has(names: clshim_names, name: *const c_char) -> cl_bool {
    // SAFETY: guaranteed by the caller.
    let is_listed = || unsafe {
        let is_equal = |&item: &*const c_char| CStr::from_ptr(item) == CStr::from_ptr(name);
        slice::from_raw_parts(names.items, names.count).iter().any(is_equal)
    };
    (!name.is_null() && names.count > 0 && is_listed()).into()
}

/// Runs any `clGetDeviceInfo` query for an array whose elements have `element_size` bytes: 1
/// for a string. At most `capacity` elements are written to `values`, and their number to
/// `count`. Either pointer may be NULL.
///
/// Returns the driver's error, or `CL_INVALID_ARG_SIZE` if the value has elements of another size.
///
/// # Safety
/// `values` has space for `capacity` elements.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clshim_device_query(
    device: *const clshim_device,
    name: cl_device_info,
    element_size: usize,
    capacity: usize,
    values: *mut c_void,
    count: *mut usize,
) -> cl_int {
    to_status(|| {
        let value = find_device(device)?.query(name, element_size)?;
        // SAFETY: guaranteed by the caller.
        unsafe {
            if !values.is_null() {
                let size = value.len().min(capacity.saturating_mul(element_size));
                values.cast::<u8>().copy_from_nonoverlapping(value.as_ptr(), size);
            }
            count.as_mut().into_iter().for_each(|count| *count = value.len() / element_size);
        }
        Ok(())
    })
}

/// Returns the queue that is attached to the device. If there is none, it attaches a new in-order
/// queue in a context of its own. The queue is valid until another is attached; do not release it.
///
/// # Safety
/// `queue` is NULL or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clshim_device_queue(
    device: *const clshim_device,
    queue: *mut cl_command_queue,
) -> cl_int {
    to_status(|| {
        // SAFETY: guaranteed by the caller.
        let output = unsafe { queue.as_mut() }.ok_or(CL_INVALID_VALUE)?;
        *output = ptr::null_mut();
        *output = Attachment { device: find_device(device)?, dispatcher: &Exports }
            .get_or_create_queue()? as *mut c_void;
        Ok(())
    })
}

/// Attaches and retains a queue, and releases the one that was attached. NULL only detaches.
///
/// Returns `CL_INVALID_DEVICE` if the queue is another device's.
///
/// # Safety
/// `queue` is NULL, or a queue that the application holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clshim_device_attach_queue(
    device: *const clshim_device,
    queue: cl_command_queue,
) -> cl_int {
    to_status(|| {
        let attachment = Attachment { device: find_device(device)?, dispatcher: &Exports };
        // SAFETY: guaranteed by the caller.
        unsafe { attachment.replace(queue as RawArgument) }
    })
}
