//! The functions that list devices, for a platform whose devices `CLSHIM_DEVICES` has hidden or
//! reordered. The callers defer cancellation.

use cl_sys::{
    CL_DEVICE_NOT_FOUND, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_DEFAULT, CL_INVALID_DEVICE_TYPE,
};

use super::platform_functions::write_handles;
use super::resolve::call_owner;
use crate::api::{Function, ObjectType, RawArgument, Status, write_param_value};
use crate::discovery::{Device, Platform};

const CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR: RawArgument = 0x2006;
const CL_DEVICES_FOR_GL_CONTEXT_KHR: RawArgument = 0x2007;
/// `CL_DEVICE_TYPE_DEFAULT` to `CL_DEVICE_TYPE_CUSTOM`.
const KNOWN_TYPES: u64 = 0x1F;

/// Runs `clGetDeviceIDs`, `clCreateContextFromType` or `clGetGLContextInfoKHR` as if `platform` had
/// only `devices`.
///
/// # Safety
/// `arguments` are valid arguments for `function`, and `platform` has listed `devices`.
pub unsafe fn call(
    function: Function,
    arguments: &[RawArgument],
    platform: &Platform,
    devices: &[Device],
) -> Result<RawArgument, Status> {
    // SAFETY: guaranteed by the caller.
    unsafe {
        match (function, arguments) {
            (Function::clGetDeviceIDs, &[_, types, ..]) => {
                write_handles(&filter_by_type(devices, types)?, arguments, CL_DEVICE_NOT_FOUND)
            }
            (
                Function::clCreateContextFromType,
                &[properties, types, notify, user_data, errcode],
            ) => {
                let ids = filter_by_type(devices, types)?;
                let first = *ids.first().ok_or(CL_DEVICE_NOT_FOUND)? as RawArgument;
                let arguments =
                    [properties, ids.len() as _, ids.as_ptr() as _, notify, user_data, errcode];
                call_owner(Function::clCreateContext, ObjectType::Device, first, &arguments)
            }
            _ => query_gl_devices(arguments, platform, devices),
        }
    }
}

/// Returns the ids of the `devices` that have one of `types`. The first device is the default.
fn filter_by_type(devices: &[Device], types: u64) -> Result<Vec<usize>, Status> {
    if types != CL_DEVICE_TYPE_ALL && (types == 0 || types & !KNOWN_TYPES != 0) {
        return Err(CL_INVALID_DEVICE_TYPE);
    }
    let matches = |(index, device): &(usize, &Device)| {
        let default_bit = if *index == 0 { CL_DEVICE_TYPE_DEFAULT } else { 0 };
        (device.device_type & !CL_DEVICE_TYPE_DEFAULT | default_bit) & types != 0
    };
    Ok(devices.iter().enumerate().filter(matches).map(|(_, device)| device.id as usize).collect())
}

unsafe fn query_gl_devices(
    arguments: &[RawArgument],
    platform: &Platform,
    devices: &[Device],
) -> Result<RawArgument, Status> {
    // SAFETY: the caller's query, with the caller's outputs or ours.
    let query = |[capacity, buffer, size_ret]: [RawArgument; 3]| unsafe {
        let arguments = [arguments[0], arguments[1], capacity, buffer, size_ret];
        call_owner(Function::clGetGLContextInfoKHR, ObjectType::Platform, platform.id(), &arguments)
    };
    if !matches!(arguments[1], CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR | CL_DEVICES_FOR_GL_CONTEXT_KHR)
    {
        return query([arguments[2], arguments[3], arguments[4]]);
    }
    let mut size = 0usize;
    if let failure @ 1.. = query([0, 0, &raw mut size as RawArgument])? {
        return Ok(failure);
    }
    let mut gl_ids = vec![0usize; size / size_of::<usize>()];
    if !gl_ids.is_empty() {
        query([size_of_val(&*gl_ids) as RawArgument, gl_ids.as_mut_ptr() as RawArgument, 0])?;
    }
    let ids: Vec<_> =
        devices.iter().map(|it| it.id as usize).filter(|id| gl_ids.contains(id)).collect();
    // SAFETY: guaranteed by the caller.
    unsafe {
        write_param_value(bytemuck::cast_slice(&ids), arguments[2], arguments[3], arguments[4])
    }
}
