//! Queries and searches, which correct applications make without knowing whether they will succeed.

use super::failure::Failure;
use super::text::{format_constant, format_object};
use crate::api::constants::*;
use crate::api::{Function, Group, ObjectRef, ValueType, parameter};
use crate::call::Handle;

pub fn diagnose_routine_failure(failure: &Failure) -> Option<String> {
    match failure.status {
        CL_DEVICE_NOT_FOUND => {
            let expected = format_constant(Group::cl_device_type, failure.device_type()?);
            let name = failure.call.platform().and_then(Handle::to_object).map(format_object);
            Some(format!(
                "{} offers no {expected} device.",
                name.as_deref().unwrap_or("the platform")
            ))
        }
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE => {
            Some("the driver keeps this only for source built with -cl-kernel-arg-info.".into())
        }
        CL_INVALID_VALUE => {
            let (object, query, name) = rebuild_query(failure)?;
            object
                .query_list::<u8>(query)
                .is_err()
                .then(|| format!("the driver does not answer {name}."))
        }
        _ => None,
    }
}

pub fn diagnose_short_output(failure: &Failure) -> Option<String> {
    let (object, query, name) = rebuild_query(failure)?;
    let capacity = failure
        .param_value_size()
        .filter(|_| failure.param_value().is_some_and(|value| !value.is_null()))?;
    let size = object.query_list::<u8>(query).ok()?.len() as u64;
    (size > capacity).then(|| {
        format!(
            "the value of {name} has {size} bytes, but param_value_size is {capacity}. \
             Query the size first, or use the query's own type."
        )
    })
}

/// Returns the object of a failed query, ready to repeat it, with `param_name` and its name.
fn rebuild_query<'a>(failure: &Failure<'a>) -> Option<(ObjectRef<'a>, u32, String)> {
    use Function::*;
    let (params, index) = (failure.signature.params, parameter::param_name(failure.function)?);
    let (object, query) = (failure.call.get_handle(0)?.to_object()?, failure.arguments()[index]);
    let object = match failure.function {
        clGetProgramInfo if query == u64::from(CL_PROGRAM_BINARIES) => return None,
        clGetPlatformInfo
        | clGetDeviceInfo
        | clGetContextInfo
        | clGetCommandQueueInfo
        | clGetMemObjectInfo
        | clGetSamplerInfo
        | clGetProgramInfo
        | clGetKernelInfo
        | clGetEventInfo => object,
        clGetImageInfo => object.as_image(),
        clGetEventProfilingInfo => object.as_profiling(),
        clGetKernelArgInfo => object.for_argument(failure.arg_index()? as u32),
        clGetKernelWorkGroupInfo | clGetProgramBuildInfo => {
            object.for_device(failure.find_device()?)
        }
        _ => return None,
    };
    let ValueType::Named(names) = params[index].element.value_type else { return None };
    Some((object, query as u32, format_constant(names, query)))
}
