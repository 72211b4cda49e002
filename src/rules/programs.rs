//! Builds, and the kernels that they produce.

use super::failure::Failure;
use super::text::{format_list, format_object, quote_text};
use super::{binaries, build_log};
use super::{error_descriptions, program_origin};
use crate::api::constants::*;
use crate::api::{Function, ObjectRef, ObjectType, Status};
use crate::call::{Handle, Pointer};
use crate::tracker::ProgramOrigin;

fn find_program<'a>(failure: &Failure<'a>) -> Option<ObjectRef<'a>> {
    match failure.function {
        Function::clLinkProgram => failure.find_object(ObjectType::Program, failure.result()),
        _ => failure
            .call
            .program()
            .and_then(Handle::to_object)
            .or_else(|| failure.call.kernel()?.to_object()?.query_object(CL_KERNEL_PROGRAM)),
    }
}

fn query_build_status(program: ObjectRef, device: ObjectRef) -> Option<Status> {
    program.for_device(device).query_integer(CL_PROGRAM_BUILD_STATUS).map(|status| status as Status)
}

/// The error of a build that has been reported only to its callback.
pub fn query_callback_status(call: &Failure) -> Option<Status> {
    let program =
        call.pfn_notify().filter(|&callback| callback != 0).and_then(|_| find_program(call))?;
    let has_failed =
        |device: &ObjectRef| query_build_status(program, *device) == Some(CL_BUILD_ERROR);
    list_target_devices(call, program).iter().any(has_failed).then_some(match call.function {
        Function::clBuildProgram => CL_BUILD_PROGRAM_FAILURE,
        Function::clCompileProgram => CL_COMPILE_PROGRAM_FAILURE,
        _ => CL_LINK_PROGRAM_FAILURE,
    })
}

/// The devices that a call builds for.
fn list_target_devices<'a>(call: &Failure, program: ObjectRef<'a>) -> Vec<ObjectRef<'a>> {
    let (mut devices, chosen) = (
        program.query_objects(CL_PROGRAM_DEVICES),
        call.device_list().and_then(Pointer::read_sizes),
    );
    devices.retain(|device| chosen.as_ref().is_none_or(|chosen| chosen.contains(&device.handle())));
    devices
}

pub fn diagnose_failed_build(failure: &Failure) -> Option<String> {
    let (description, options) = (
        error_descriptions::describe_status(failure.status),
        failure.options().and_then(Pointer::read_bytes).map(quote_text),
    );
    let is_about_options = failure.status <= CL_INVALID_BUILD_OPTIONS;
    let logs = find_program(failure)
        .map(|program| format_logs(program, &list_target_devices(failure, program)));
    let logs = logs.unwrap_or_default();
    let fix = match find_program(failure).and_then(program_origin::get_origin) {
        _ if is_about_options => {
            return Some(format!(
                "{description} {}. Correct or remove the wrong one.{logs}",
                options?
            ));
        }
        Some(ProgramOrigin::Binary(format)) => binaries::format_advice(format, &[]),
        _ if !logs.is_empty() => "Fix the errors in the log.".into(),
        _ if failure.function == Function::clLinkProgram => "The driver gave no log. Check that \
            each function is defined in exactly one of them."
            .into(),
        _ => "The driver gave no log.".into(),
    };
    let options = options.map(|options| format!(" with options {options}")).unwrap_or_default();
    Some(format!("{description}{options}. {fix}{logs}"))
}

/// The logs of the devices for which the build has not succeeded; one of several that are alike.
#[cold]
fn format_logs(program: ObjectRef, devices: &[ObjectRef]) -> String {
    let source = program.query_text(CL_PROGRAM_SOURCE).unwrap_or_default();
    let (mut text, mut last) = (String::new(), String::new());
    for &device in devices {
        let log = program.for_device(device).query_text(CL_PROGRAM_BUILD_LOG).unwrap_or_default();
        let has_failed = query_build_status(program, device) != Some(CL_BUILD_SUCCESS);
        if has_failed && !log.trim().is_empty() && log != last {
            text += &format!(
                "\n  The log for {}:{}",
                format_object(device),
                build_log::annotate_log(&log, &source)
            );
            last = log;
        }
    }
    text
}

#[cold]
pub fn diagnose_missing_executable(failure: &Failure) -> Option<String> {
    let program = find_program(failure)?;
    let (name, own) = (format_object(program), program.query_objects(CL_PROGRAM_DEVICES));
    let devices = match failure.find_device() {
        Some(device) if own.iter().any(|one| one.handle() == device.handle()) => vec![device],
        Some(device) if !own.is_empty() => {
            return Some(format!(
                "{name} is not for device {}. Build it for that too.",
                format_object(device)
            ));
        }
        _ => own,
    };
    let has = |status| {
        devices.iter().find(|device| query_build_status(program, **device) == Some(status))
    };
    if has(CL_BUILD_IN_PROGRESS).is_some() {
        return Some(format!("{name} is still being built. Wait for the build's callback."));
    }
    if has(CL_BUILD_ERROR).is_some() {
        let logs = format_logs(program, &devices);
        return Some(format!(
            "the build of {name} has failed. Fix that, and check its result.{logs}"
        ));
    }
    if let Some(device) = has(CL_BUILD_NONE) {
        let device = format_object(*device);
        return Some(format!(
            "{name} has not been built for device {device}. Call clBuildProgram first."
        ));
    }
    let binary =
        program.for_device(*devices.first()?).query_integer(CL_PROGRAM_BINARY_TYPE)? as u32;
    matches!(binary, CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT | CL_PROGRAM_BINARY_TYPE_LIBRARY).then(
        || {
            format!(
                "{name} is compiled, but not linked. Use the program that clLinkProgram returns."
            )
        },
    )
}

#[cold]
pub fn diagnose_kernel_name(failure: &Failure) -> Option<String> {
    let (expected, program) =
        (failure.kernel_name()?.read_bytes()?, failure.call.program()?.to_object()?);
    let names = program.query_text(CL_PROGRAM_KERNEL_NAMES).ok()?;
    let names = names.split(';').map(str::as_bytes).filter(|name| !name.is_empty());
    if names.clone().any(|name| name == expected) {
        return None;
    }
    let (all, expected): (Vec<_>, _) = (names.map(quote_text).collect(), quote_text(expected));
    Some(match all.is_empty() {
        true => diagnose_missing_executable(failure).unwrap_or_else(|| {
            format!(
                "the program has no kernel {expected}, nor any other. Declare it with __kernel."
            )
        }),
        false => {
            format!(
                "the program has no kernel {expected}. Use one that it has: {}.",
                format_list(&all)
            )
        }
    })
}
