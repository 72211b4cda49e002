//! Writes the API description as the rows that the echo driver and `every_function.c` expand.

use clshim::api::{
    Function, Length, ObjectType, Owner, Param, ParameterKind, Returns, Signature, ValueType,
};

/// The functions that the loader implements without forwarding the call.
pub const IMPLEMENTED_BY_LOADER: [Function; 4] = [
    Function::clGetPlatformIDs,
    Function::clUnloadCompiler,
    Function::clGetExtensionFunctionAddress,
    Function::clGetExtensionFunctionAddressForPlatform,
];

pub fn generate_rows(keep: impl Fn(Function) -> bool) -> String {
    Function::ALL.into_iter().filter(|&function| keep(function)).map(format_row).collect()
}

fn format_row(function: Function) -> String {
    let signature = function.signature();
    let join_parameters = |format_parameter: &dyn Fn(usize, &Param) -> String| {
        let formatted =
            signature.params.iter().enumerate().map(|(at, param)| format_parameter(at, param));
        formatted.collect::<Vec<_>>().join(", ")
    };
    let to_c_index = |at: Option<u8>| at.map_or(-1, i32::from);
    let (result, returns, created_kind) = match signature.returns {
        Returns::Handle(kind) => ("uintptr_t", "Handle", get_kind_name(kind)),
        Returns::Address => ("uintptr_t", "Address", "Core"),
        Returns::Status => ("cl_uint", "Status", "Core"),
        Returns::Nothing => ("uintptr_t", "Nothing", "Core"),
    };
    let (owner, is_list, invalid) = match (signature.owner, function) {
        (Owner::Handle { index: at, object_type: kind }, _) => {
            (Some(at), false, get_invalid_status(kind))
        }
        (Owner::FirstOf { list, object_type: kind, .. }, _) => {
            (Some(list), true, get_invalid_status(kind))
        }
        (_, Function::clCreateContext) => (Some(2), true, get_invalid_status(ObjectType::Device)),
        (_, Function::clGetDeviceIDs) => (Some(0), false, get_invalid_status(ObjectType::Platform)),
        _ => (None, false, "0"),
    };
    format!(
        "ROW({}, {result}, ({}), ({}), ({}), ({}), {}, {returns}, {created_kind}, {}, {}, {invalid}, {}, {}, {})\n",
        function.name(),
        join_parameters(&|at, param| format!("{} a{at}", get_c_type(param))),
        join_parameters(&|at, _| format!("a{at}")),
        join_parameters(&|at, _| format!("w[{at}]")),
        join_parameters(&|at, _| format_argument(function, at)),
        u8::from(signature.is_exported),
        to_c_index(owner),
        u8::from(is_list),
        to_c_index(signature.errcode),
        to_c_index(signature.event),
        to_c_index(signature.counted_output.map(|(_, count)| count)),
    )
}

fn get_c_type(param: &Param) -> &'static str {
    match (param.kind, param.element.size) {
        (ParameterKind::Value, 4) => "cl_uint",
        (ParameterKind::Value, _) => "cl_ulong",
        _ => "uintptr_t",
    }
}

/// A C expression for a valid argument. No two of a call are alike, and numbers use all their bits.
fn format_argument(function: Function, at: usize) -> String {
    let signature = function.signature();
    let Param { name, kind: role, element, .. } = signature.params[at];
    let size = usize::from(element.size);
    match (role, element.value_type) {
        (ParameterKind::Value, _) if is_count(signature, at) => {
            get_count_value(at as u8).to_string()
        }
        (ParameterKind::Value, ValueType::Handle(kind)) => {
            format!("get_object({})", get_kind_name(kind))
        }
        (ParameterKind::Value, _) if name == "device_type" => "CL_DEVICE_TYPE_GPU".into(),
        // A recording adds this bit to a queue that lacks it.
        (ParameterKind::Value, _) if function == Function::clCreateCommandQueue => {
            "0xF000000000000002".into()
        }
        (ParameterKind::Value, _) if size == 4 => format!("{:#x}", 0x8765_4301_usize + (at << 4)),
        (ParameterKind::Value, _) => format!("{:#x}", 0xFEDC_BA98_7654_3201 + ((at as u64) << 4)),
        (ParameterKind::Properties, _) if signature.owner == Owner::Loader => {
            format!("create_properties({size}, CL_CONTEXT_PLATFORM, get_object(Platform))")
        }
        (ParameterKind::Properties, _) => {
            format!("create_properties({size}, CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE)")
        }
        (ParameterKind::Text, _) => "create_text()".into(),
        (ParameterKind::Status, _) => "create_array(1, 4, 1)".into(),
        (ParameterKind::Bytes(at) | ParameterKind::Code(at), _) => {
            format!("allocate_zeros({})", get_count_value(at))
        }
        (ParameterKind::ParamValue { .. }, _) => {
            format!("allocate_zeros({})", get_count_value(at as u8 - 1))
        }
        (
            ParameterKind::Texts(at) | ParameterKind::Sources(at) | ParameterKind::Binaries(at),
            _,
        ) => {
            format!("create_array(create_text(), sizeof(void *), {})", get_count_value(at))
        }
        _ if signature.event == Some(at as u8) => "allocate_zeros(sizeof(cl_event))".into(),
        (ParameterKind::In(length) | ParameterKind::Out(length), value_type) => {
            let count = match length {
                Length::One => 1,
                Length::Fixed(count) => count,
                Length::Given(at) | Length::Dimensions(at) => get_count_value(at),
                Length::Filled { capacity, .. } => get_count_value(capacity),
            };
            match value_type {
                ValueType::Handle(kind) => {
                    format!("create_array(get_object({}), {size}, {count})", get_kind_name(kind))
                }
                ValueType::Struct(_) => format!("allocate_zeros({size} * {count})"),
                _ => format!("create_array(4, {size}, {count})"),
            }
        }
    }
}

/// Returns the value of the length parameter at index `at`.
fn get_count_value(at: u8) -> u8 {
    1 + at % 3
}

fn is_count(signature: &Signature, at: usize) -> bool {
    signature.params.iter().enumerate().any(|(other, param)| match param.kind {
        ParameterKind::In(length) | ParameterKind::Out(length) => matches!(length,
            Length::Given(count) | Length::Dimensions(count) | Length::Filled { capacity: count, .. }
            if usize::from(count) == at),
        ParameterKind::Bytes(count)
        | ParameterKind::Code(count)
        | ParameterKind::Texts(count)
        | ParameterKind::Sources(count)
        | ParameterKind::Binaries(count) => usize::from(count) == at,
        ParameterKind::ParamValue { .. } => other == at + 1,
        _ => false,
    })
}

fn get_kind_name(kind: ObjectType) -> &'static str {
    match kind {
        ObjectType::Platform => "Platform",
        ObjectType::Device => "Device",
        ObjectType::Context => "Context",
        ObjectType::Queue => "Queue",
        ObjectType::CommandBuffer => "CommandBuffer",
        ObjectType::Command => "Command",
        ObjectType::Semaphore => "Semaphore",
        _ => "Core",
    }
}

fn get_invalid_status(kind: ObjectType) -> &'static str {
    match kind {
        ObjectType::Platform => "CL_INVALID_PLATFORM",
        ObjectType::Device => "CL_INVALID_DEVICE",
        ObjectType::Context => "CL_INVALID_CONTEXT",
        ObjectType::Queue => "CL_INVALID_COMMAND_QUEUE",
        ObjectType::Sampler => "CL_INVALID_SAMPLER",
        ObjectType::Program => "CL_INVALID_PROGRAM",
        ObjectType::Kernel => "CL_INVALID_KERNEL",
        ObjectType::Event => "CL_INVALID_EVENT",
        ObjectType::CommandBuffer => "CL_INVALID_COMMAND_BUFFER_KHR",
        ObjectType::Command => "CL_INVALID_MUTABLE_COMMAND_KHR",
        ObjectType::Semaphore => "CL_INVALID_SEMAPHORE_KHR",
        _ => "CL_INVALID_MEM_OBJECT",
    }
}
