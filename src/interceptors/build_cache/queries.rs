//! Answers queries as after a real build.

use cl_sys as cl;

use super::entry::{
    ARGUMENT_QUERIES, BUILD_QUERIES, CODE_QUERIES, PROGRAM_QUERIES, WORK_GROUP_QUERIES,
};
use super::shadow::Shadow;
use super::{get_dispatcher, objects, pending};
use crate::api::{Function, ObjectRef, Status, read_integer};
use crate::call::{Call, Next, Pointer};

/// A build does not change the results of these.
const CREATION_QUERIES: [u32; 3] =
    [cl::CL_PROGRAM_CONTEXT, cl::CL_PROGRAM_NUM_DEVICES, cl::CL_PROGRAM_DEVICES];

fn get_param_name(call: &Call) -> u32 {
    call.param_name().unwrap_or(0) as u32
}

fn write_result(call: &mut Call, result: Result<&[u8], Status>) {
    match result {
        Ok(value) => call.write_param_value(value),
        Err(status) => call.fail_with_status(status),
    }
}

fn run_on_shadow(call: &mut Call, next: Next, shadow: &Shadow) {
    match &shadow.program {
        Some(program) => next.run_with_program(call, program.as_ref()),
        None => next.run(call),
    }
}

pub fn forward_to_shadow(call: &mut Call, next: Next) {
    match call.program().and_then(|program| objects::find_program(program.raw)?.build.shadow) {
        Some(shadow) => run_on_shadow(call, next, &shadow),
        None => next.run(call),
    }
}

pub fn get_context_info(call: &mut Call, next: Next) {
    next.run(call);
    let is_count = get_param_name(call) == cl::CL_CONTEXT_REFERENCE_COUNT;
    let Some(context) = call.get_accepted_object(0).filter(|_| is_count) else { return };
    let hidden_count = objects::count_shadow_programs(context.handle())
        + pending::count_released_programs(context.handle());
    if hidden_count > 0 && counts_programs(call, context) {
        call.subtract_from_param_value(hidden_count as u64);
    }
}

/// Only some drivers count a program as a reference to its context, which a temporary one reveals.
fn counts_programs(call: &Call, context: ObjectRef) -> bool {
    let count = context.query_integer(cl::CL_CONTEXT_REFERENCE_COUNT);
    let _program = get_dispatcher(call).create_source_program(context, b"\n");
    context.query_integer(cl::CL_CONTEXT_REFERENCE_COUNT) > count
}

pub fn get_program_info(call: &mut Call, next: Next) {
    let Some(record) = objects::find_program(call.arguments()[0]) else { return next.run(call) };
    let (name, shadow) = (get_param_name(call), record.build.shadow.as_deref());
    if name == cl::CL_PROGRAM_REFERENCE_COUNT {
        next.run(call);
        // The cache holds one reference to each program. The shadow's others are its kernels'.
        let shadow_program = shadow.and_then(|shadow| shadow.program.as_ref());
        let shadow_count =
            shadow_program.and_then(|it| it.as_ref().query_integer(name)).unwrap_or(1);
        if let Some(count) = call.param_value().and_then(Pointer::read_bytes).map(read_integer) {
            call.write_param_value(
                &((count + shadow_count).saturating_sub(2) as u32).to_ne_bytes(),
            );
        }
        return;
    }
    let Some(shadow) = shadow else { return next.run(call) };
    let is_recorded = PROGRAM_QUERIES.contains(&name) || CODE_QUERIES.contains(&name);
    match shadow.entry.program.find(name, 0).filter(|_| is_recorded) {
        Some(result) => write_result(call, result),
        None if name == cl::CL_PROGRAM_BINARIES => call.write_binaries(&shadow.entry.binaries),
        None if is_recorded || CREATION_QUERIES.contains(&name) => next.run(call),
        None => run_on_shadow(call, next, shadow),
    }
}

pub fn get_build_info(call: &mut Call, next: Next) {
    let Some(record) = objects::find_program(call.arguments()[0]) else { return next.run(call) };
    let Some(shadow) = &record.build.shadow else { return next.run(call) };
    let (name, device) = (get_param_name(call), call.arguments()[1]);
    let devices =
        record.program.get_object().query_sizes(cl::CL_PROGRAM_DEVICES).unwrap_or_default();
    let index =
        devices.iter().position(|&it| it == device).filter(|_| BUILD_QUERIES.contains(&name));
    match index.and_then(|index| shadow.entry.program.find(name, index as u32)) {
        Some(result) => write_result(call, result),
        // The driver decides whether a sub-device or NULL is valid.
        None => run_on_shadow(call, next, shadow),
    }
}

pub fn get_kernel_info(call: &mut Call, next: Next) {
    let Some(record) = objects::find_kernel(call.arguments()[0]) else { return next.run(call) };
    let Some(shadow) = &record.shadow else { return next.run(call) };
    let name = get_param_name(call);
    let index = match call.function {
        Function::clGetKernelArgInfo => {
            call.arg_index().filter(|_| ARGUMENT_QUERIES.contains(&name))
        }
        Function::clGetKernelWorkGroupInfo => {
            let (devices, device) = (&shadow.request.devices, call.arguments()[1]);
            // The driver decides whether a sub-device or NULL is valid.
            let index = devices.iter().position(|&it| it == device).or_else(|| {
                next.run_without_param_value(call);
                call.has_succeeded().then_some(0).filter(|_| devices.len() == 1)
            });
            call.reset();
            index.filter(|_| WORK_GROUP_QUERIES.contains(&name)).map(|index| index as u64)
        }
        _ if name == cl::CL_KERNEL_PROGRAM => {
            return call.write_param_value(&(record.program as usize).to_ne_bytes());
        }
        _ => (name == cl::CL_KERNEL_ATTRIBUTES).then_some(0),
    };
    let results = record.entry_index.map(|it| &shadow.entry.kernels[it]);
    match results.and_then(|results| results.find(name, index? as u32)) {
        Some(result) => write_result(call, result),
        None => next.run(call),
    }
}
