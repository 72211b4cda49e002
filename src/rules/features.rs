//! Functions and features that a driver does not have.

use super::failure::Failure;
use super::text::{format_constant, format_object, quote_text};
use crate::api::constants::*;
use crate::api::{Function, Group, Owner};
use crate::loader;

pub fn diagnose_no_driver(_: &Failure) -> Option<String> {
    Some(
        "no platform is available: there is no working driver, or the settings select none. \
        Run `clshim doctor` to see why."
            .into(),
    )
}

pub fn diagnose_missing_function(failure: &Failure) -> Option<String> {
    let owner = match failure.signature.owner {
        Owner::Handle { index, .. } => failure.get_handle(index.into())?.to_object()?,
        Owner::FirstOf { list, object_type: kind, .. } => {
            failure.find_object(kind, failure.get_pointer(list.into())?.read_elements().next()?)?
        }
        Owner::Loader => return None,
    };
    let platform = loader::find_platform_without(failure.function, owner)?;
    let version = platform.query_text(CL_PLATFORM_VERSION).unwrap_or_default();
    let source = failure.signature.extension.or(failure.signature.slot.map(get_first_version))?;
    Some(format!(
        "the driver of platform {} ({}) does not have this function, which belongs to {source}. \
         Check for that before calling it, or use another driver.",
        format_object(platform),
        quote_text(version.as_bytes()),
    ))
}

/// Each version of OpenCL added its functions to the end of the dispatch table.
fn get_first_version(slot: u8) -> &'static str {
    match slot {
        ..81 => "OpenCL 1.0",
        81..93 => "OpenCL 1.1",
        93..123 => "OpenCL 1.2",
        123..137 => "OpenCL 2.0",
        137..144 => "OpenCL 2.1",
        144..146 => "OpenCL 2.2",
        146..149 => "OpenCL 3.0",
        149.. => "OpenCL 3.1",
    }
}

/// A driver has the functions of an optional feature even if no device has the feature.
pub fn diagnose_missing_feature(failure: &Failure) -> Option<String> {
    use Function::*;
    let mentions = |part: &str| failure.function.name().contains(part);
    let (feature, query) = match failure.function {
        clCreatePipe => ("pipes", CL_DEVICE_PIPE_SUPPORT),
        clCreateProgramWithIL | clCreateProgramWithILKHR => ("SPIR-V", CL_DEVICE_IL_VERSION),
        clGetKernelSubGroupInfo => ("sub-groups", CL_DEVICE_MAX_NUM_SUB_GROUPS),
        _ if mentions("Image") || mentions("Sampler") => ("images", CL_DEVICE_IMAGE_SUPPORT),
        _ if mentions("SVM") && failure.signature.extension.is_none() => {
            ("shared virtual memory", CL_DEVICE_SVM_CAPABILITIES)
        }
        _ => return None,
    };
    let devices = failure.list_devices();
    let is_zero = |value: Vec<u8>| value.iter().all(|&byte| byte == 0);
    let is_lacking = devices.iter().all(|device| device.query_list(query).is_ok_and(is_zero));
    let (device, query) = (devices.first()?, format_constant(Group::cl_device_info, query.into()));
    is_lacking.then(|| {
        format!(
            "device {} does not support {feature}. Check {query} first.",
            format_object(*device)
        )
    })
}
