//! A kernel's arguments.

use super::failure::Failure;
use super::handles::{compare_contexts, describe_invalid_handle};
use super::text::{format_list, format_object};
use crate::api::constants::*;
use crate::api::{ObjectRef, ObjectType, read_integer};
use crate::call::Pointer;
use crate::format::text::to_printable;
use crate::tracker;
use crate::tracker::ArgumentSlot;

const HANDLE_SIZE: u64 = size_of::<usize>() as u64;
/// No device takes this many arguments.
const MAX_ARGUMENT_COUNT: u64 = 1 << 16;

/// One of a kernel's parameters. Drivers may know its name and type only after a build with
/// `-cl-kernel-arg-info`.
struct Parameter<'a> {
    index: u32,
    info: ObjectRef<'a>,
}

#[derive(PartialEq)]
enum ParameterType {
    Object(ObjectType),
    LocalMemory,
    /// With its size, if the type is a built-in one.
    Value(Option<u64>),
}

impl<'a> Parameter<'a> {
    fn new(kernel: ObjectRef<'a>, index: u32) -> Self {
        Parameter { index, info: kernel.for_argument(index) }
    }

    /// The one that a call sets.
    fn from_failure(failure: &Failure<'a>) -> Option<Self> {
        let (kernel, index) = (failure.call.kernel()?.to_object()?, failure.arg_index()?);
        (index < query_argument_count(kernel)?.into()).then(|| Parameter::new(kernel, index as u32))
    }

    /// `2 (float* out)`, or `2`.
    fn describe(&self) -> String {
        let text = |query| self.info.query_text(query).map(|text| to_printable(text.as_bytes()));
        match (text(CL_KERNEL_ARG_TYPE_NAME), text(CL_KERNEL_ARG_NAME)) {
            (Ok(type_name), Ok(name)) => format!("{} ({type_name} {name})", self.index),
            (Ok(known), _) | (_, Ok(known)) => format!("{} ({known})", self.index),
            _ => self.index.to_string(),
        }
    }

    fn get_hint(&self) -> &'static str {
        match self.info.query_text(CL_KERNEL_ARG_NAME) {
            Ok(_) => "",
            Err(_) => "\n  Build with -cl-kernel-arg-info to see the names and types of arguments.",
        }
    }

    fn query_type(&self) -> Option<ParameterType> {
        let type_name = self.info.query_text(CL_KERNEL_ARG_TYPE_NAME).ok()?;
        Some(match self.info.query_integer(CL_KERNEL_ARG_ADDRESS_QUALIFIER)? as u32 {
            _ if type_name == "sampler_t" => ParameterType::Object(ObjectType::Sampler),
            _ if type_name.starts_with("image") && type_name.ends_with("_t") => {
                ParameterType::Object(ObjectType::Image)
            }
            CL_KERNEL_ARG_ADDRESS_LOCAL => ParameterType::LocalMemory,
            CL_KERNEL_ARG_ADDRESS_PRIVATE => ParameterType::Value(get_type_size(&type_name)),
            _ => ParameterType::Object(ObjectType::Buffer),
        })
    }
}

/// Returns the index of a parameter of `kernel`, with its type and name if the driver has them.
pub fn describe_parameter(kernel: ObjectRef, index: u32) -> String {
    Parameter::new(kernel, index).describe()
}

fn get_type_size(name: &str) -> Option<u64> {
    let (scalar, width) =
        name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    let bytes =
        match scalar.strip_prefix("unsigned ").or(scalar.strip_prefix('u')).unwrap_or(scalar) {
            "char" => 1,
            "short" | "half" => 2,
            "int" | "float" => 4,
            "long" | "double" => 8,
            _ => return None,
        };
    // A vector of three is as large as one of four.
    let elements = match width {
        "" => 1,
        "2" => 2,
        "3" | "4" => 4,
        "8" => 8,
        "16" => 16,
        _ => return None,
    };
    Some(bytes * elements)
}

fn query_argument_count(kernel: ObjectRef) -> Option<u32> {
    kernel
        .query_integer(CL_KERNEL_NUM_ARGS)
        .filter(|&count| count <= MAX_ARGUMENT_COUNT)
        .map(|count| count as u32)
}

#[cold]
pub fn diagnose_unset(failure: &Failure) -> Option<String> {
    let kernel = failure.call.kernel()?.to_object()?;
    let entry = tracker::find(ObjectType::Kernel, kernel.handle())?;
    let unset = (0..query_argument_count(kernel)?)
        .filter(|&index| !entry.arguments.get(index.into()).is_some_and(ArgumentSlot::is_set));
    let unset: Vec<_> = unset.map(|index| Parameter::new(kernel, index).describe()).collect();
    let (plural, verb, them) = match unset.len() {
        0 => return None,
        1 => ("", "is", "it"),
        _ => ("s", "are", "each"),
    };
    Some(format!(
        "argument{plural} {} {verb} not set. Set {them} with clSetKernelArg, and check the result.{}",
        format_list(&unset),
        Parameter::new(kernel, 0).get_hint()
    ))
}

pub fn diagnose_index(failure: &Failure) -> Option<String> {
    let (kernel, index) = (failure.call.kernel()?.to_object()?, failure.arg_index()?);
    let count = query_argument_count(kernel).filter(|&count| index >= count.into())?;
    let all: Vec<_> = (0..count).map(|index| Parameter::new(kernel, index).describe()).collect();
    Some(match count {
        0 => format!("there is no argument {index}: the kernel has none. Remove the call."),
        _ => format!(
            "there is no argument {index}: the kernel has {count}. Use one of {}.",
            format_list(&all)
        ),
    })
}

pub fn diagnose_size(failure: &Failure) -> Option<String> {
    let (parameter, size) = (Parameter::from_failure(failure)?, failure.arg_size()?);
    let name = parameter.describe();
    Some(match parameter.query_type() {
        Some(ParameterType::Object(kind)) if size != HANDLE_SIZE => format!(
            "argument {name} takes a handle of {HANDLE_SIZE} bytes, not {size}. \
             Pass sizeof({}) and the handle's address.",
            if kind == ObjectType::Sampler { "cl_sampler" } else { "cl_mem" }
        ),
        Some(ParameterType::LocalMemory) if size == 0 => format!(
            "argument {name} is local memory of 0 bytes, which only OpenCL 3.1 allows. Pass at least 1."
        ),
        Some(ParameterType::LocalMemory) => return super::launches::diagnose_local_memory(failure),
        Some(ParameterType::Value(Some(expected))) if size != expected => format!(
            "argument {name} takes {expected} bytes, not {size}. Pass a value of the matching cl_ type."
        ),
        Some(ParameterType::Value(None)) | None => format!(
            "argument {name} does not take {size} bytes, and the driver does not say how many it takes. \
             Compare its type on the host with that in the kernel.{}",
            parameter.get_hint()
        ),
        _ => return None,
    })
}

pub fn diagnose_value(failure: &Failure) -> Option<String> {
    let (parameter, _) = (Parameter::from_failure(failure)?, failure.arg_size()?);
    let (name, value) = (parameter.describe(), failure.arg_value().and_then(Pointer::read_bytes));
    let takes = match failure.status {
        CL_INVALID_SAMPLER => ParameterType::Object(ObjectType::Sampler),
        CL_INVALID_MEM_OBJECT => {
            parameter.query_type().unwrap_or(ParameterType::Object(ObjectType::Buffer))
        }
        _ => parameter.query_type()?,
    };
    match (takes, value) {
        (ParameterType::LocalMemory, Some(_)) => Some(format!(
            "argument {name} is local memory, which has no value. Pass its size and NULL."
        )),
        (
            ParameterType::Value(_)
            | ParameterType::Object(ObjectType::Image | ObjectType::Sampler),
            None,
        ) => {
            Some(format!("arg_value is NULL, but argument {name} needs a value. Pass its address."))
        }
        (ParameterType::Object(kind), Some(value)) if value.len() == size_of::<usize>() => {
            // A pointer may be NULL.
            let handle = Some(read_integer(value))
                .filter(|&handle| handle != 0 || kind != ObjectType::Buffer)?;
            match describe_invalid_handle(kind, handle) {
                Some(fault) => Some(format!("the value for argument {name} {fault}")),
                None => diagnose_unsuitable_object(
                    failure,
                    &parameter,
                    failure.find_object(kind, handle)?,
                ),
            }
        }
        _ => None,
    }
}

/// A live object that the parameter cannot take.
fn diagnose_unsuitable_object(
    failure: &Failure,
    parameter: &Parameter,
    object: ObjectRef,
) -> Option<String> {
    if let Some(mixed) = compare_contexts(failure.call.kernel()?.to_object()?, object) {
        return Some(mixed);
    }
    let (name, object) =
        (parameter.describe(), Some(object).filter(|one| one.object_type().is_mem())?);
    let is_buffer = object.query_integer(CL_MEM_TYPE)? == u64::from(CL_MEM_OBJECT_BUFFER);
    if is_buffer == (parameter.query_type()? == ParameterType::Object(ObjectType::Image))
        && object.object_type() != ObjectType::Pipe
    {
        let expected = if is_buffer { "an image" } else { "a buffer" };
        return Some(format!(
            "argument {name} cannot take {}. Pass {expected}.",
            format_object(object)
        ));
    }
    let (flag, flag_name, access) =
        match parameter.info.query_integer(CL_KERNEL_ARG_ACCESS_QUALIFIER)? as u32 {
            CL_KERNEL_ARG_ACCESS_READ_ONLY => (CL_MEM_WRITE_ONLY, "CL_MEM_WRITE_ONLY", "read_only"),
            CL_KERNEL_ARG_ACCESS_WRITE_ONLY => (CL_MEM_READ_ONLY, "CL_MEM_READ_ONLY", "write_only"),
            _ => return None,
        };
    (object.query_integer(CL_MEM_FLAGS)? & flag != 0).then(|| {
        format!(
            "argument {name} is {access}, but {} is {flag_name}. Create it without that flag.",
            format_object(object)
        )
    })
}
