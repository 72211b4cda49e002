//! The specification's conditions, as functions of a call and the tracker.
//!
//! A rule is tried only for the error codes that its cause can produce, and returns a text only if the
//! arguments and the driver's own values prove it. Its first line is the cause and the fix.

mod arguments;
mod binaries;
mod build_log;
mod error_descriptions;
mod failure;
mod features;
mod handles;
mod images;
mod info_queries;
mod kernel_faults;
mod launches;
mod memory;
mod memory_usage;
mod preconditions;
mod program_origin;
mod programs;
mod released;
mod text;
mod transfers;
mod work_groups;

pub use binaries::find_truncated_binary;
pub use error_descriptions::format_status;
pub use failure::{Failure, format_call_name};
pub use kernel_faults::is_fault_status;
pub use preconditions::{RuleScope, find_rejected_mistake, find_violation};
pub use released::find_released_handle;

use crate::api::constants::*;
use crate::api::{Effect, Function, Status};
use crate::call::Call;
use crate::format::Values;
use crate::format::text::Line;
use crate::tracker::{EntryRef, argument_encoder};

pub enum Diagnosis {
    Cause(String),
    /// A failure that correct applications cause, to learn what a machine has.
    Routine(String),
    /// No rule applies: what the error code means, and the call's values.
    Unknown(String),
}

impl Diagnosis {
    pub fn text(&self) -> &str {
        let (Diagnosis::Cause(text) | Diagnosis::Routine(text) | Diagnosis::Unknown(text)) = self;
        text
    }
}

/// A mistake that is found before the driver sees the call.
pub struct Violation {
    /// The error that the specification gives for it.
    pub status: Status,
    pub cause: String,
    /// The released object that the call uses, if that is the mistake.
    pub released: Option<EntryRef>,
}

impl Violation {
    pub fn new(status: Status, cause: String) -> Self {
        Violation { status, cause, released: None }
    }
}

type Rule = fn(&Failure) -> Option<String>;

const ANY: &[Status] = &[];
const VALUE: &[Status] = &[CL_INVALID_VALUE];
/// Drivers differ in which of these they return for a local size.
const LOCAL_SIZE: &[Status] =
    &[CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, CL_OUT_OF_RESOURCES, CL_INVALID_VALUE];
/// `CL_SUCCESS` stands for an allocation that returns NULL.
const ALLOCATION: &[Status] = &[
    CL_SUCCESS,
    CL_INVALID_BUFFER_SIZE,
    CL_MEM_OBJECT_ALLOCATION_FAILURE,
    CL_OUT_OF_RESOURCES,
    CL_OUT_OF_HOST_MEMORY,
];
const EXHAUSTION: &[Status] =
    &[CL_SUCCESS, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES, CL_OUT_OF_HOST_MEMORY];
const RELEASED_ARGUMENT: &[Status] =
    &[CL_INVALID_KERNEL_ARGS, CL_INVALID_MEM_OBJECT, CL_INVALID_SAMPLER, CL_OUT_OF_RESOURCES];
const BUILD: &[Status] = &[
    CL_BUILD_PROGRAM_FAILURE,
    CL_COMPILE_PROGRAM_FAILURE,
    CL_LINK_PROGRAM_FAILURE,
    CL_INVALID_BUILD_OPTIONS,
    CL_INVALID_COMPILER_OPTIONS,
    CL_INVALID_LINKER_OPTIONS,
];

/// The first rule that returns a cause wins.
const RULES: &[(&[Status], Rule)] = &[
    (&[CL_PLATFORM_NOT_FOUND_KHR], features::diagnose_no_driver),
    (&[CL_INVALID_OPERATION, CL_SUCCESS], features::diagnose_missing_function),
    (&[CL_INVALID_OPERATION, CL_SUCCESS], features::diagnose_missing_feature),
    (&[CL_INVALID_EVENT_WAIT_LIST, CL_INVALID_VALUE], handles::diagnose_list_length),
    (ANY, handles::diagnose_invalid_handle),
    (RELEASED_ARGUMENT, released::diagnose_released_argument),
    (&[CL_INVALID_CONTEXT, CL_INVALID_EVENT_WAIT_LIST], handles::diagnose_mixed_contexts),
    (&[CL_INVALID_DEVICE], handles::diagnose_device_outside_context),
    (&[CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST], handles::diagnose_failed_event),
    (&[CL_PROFILING_INFO_NOT_AVAILABLE], handles::diagnose_missing_timestamps),
    (&[CL_INVALID_WORK_DIMENSION], launches::diagnose_dimensions),
    (&[CL_INVALID_GLOBAL_WORK_SIZE, CL_INVALID_VALUE], launches::diagnose_global_size),
    (&[CL_INVALID_GLOBAL_OFFSET], launches::diagnose_global_offset),
    (LOCAL_SIZE, work_groups::diagnose_limits),
    (&[CL_INVALID_WORK_GROUP_SIZE], work_groups::diagnose_non_uniform),
    (&[CL_INVALID_WORK_GROUP_SIZE], work_groups::diagnose_sub_group_count),
    (&[CL_INVALID_WORK_GROUP_SIZE], work_groups::diagnose_omitted_size),
    (
        &[CL_OUT_OF_RESOURCES, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_INVALID_WORK_GROUP_SIZE],
        launches::diagnose_local_memory,
    ),
    (&[CL_INVALID_KERNEL_ARGS], arguments::diagnose_unset),
    (&[CL_INVALID_ARG_INDEX], arguments::diagnose_index),
    (&[CL_INVALID_ARG_SIZE], arguments::diagnose_size),
    (
        &[CL_INVALID_ARG_VALUE, CL_INVALID_MEM_OBJECT, CL_INVALID_SAMPLER, CL_INVALID_CONTEXT],
        arguments::diagnose_value,
    ),
    (BUILD, programs::diagnose_failed_build),
    (&[CL_INVALID_PROGRAM_EXECUTABLE], programs::diagnose_missing_executable),
    (&[CL_INVALID_KERNEL_NAME], programs::diagnose_kernel_name),
    (&[CL_INVALID_BINARY, CL_INVALID_VALUE], binaries::diagnose_truncation),
    (&[CL_INVALID_BINARY, CL_INVALID_VALUE], binaries::diagnose_rejected_binary),
    (&[CL_INVALID_VALUE, CL_INVALID_BINARY], binaries::diagnose_il),
    (ALLOCATION, memory::diagnose_size),
    (&[CL_SUCCESS, CL_INVALID_VALUE], memory::diagnose_alignment),
    (&[CL_INVALID_HOST_PTR], memory::diagnose_host_pointer),
    (&[CL_SUCCESS, CL_INVALID_VALUE], memory::diagnose_flags),
    (EXHAUSTION, memory_usage::diagnose_exhaustion),
    (ANY, memory::diagnose_sub_buffer),
    (&[CL_MISALIGNED_SUB_BUFFER_OFFSET], memory::diagnose_misalignment),
    // PoCL returns `CL_INVALID_OPERATION` for any image that no device supports.
    (
        &[CL_IMAGE_FORMAT_NOT_SUPPORTED, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, CL_INVALID_OPERATION],
        images::diagnose_format,
    ),
    (
        &[CL_INVALID_IMAGE_SIZE, CL_INVALID_IMAGE_DESCRIPTOR, CL_INVALID_OPERATION],
        images::diagnose_size,
    ),
    (&[CL_IMAGE_FORMAT_MISMATCH], images::diagnose_format_mismatch),
    (VALUE, transfers::diagnose_bounds),
    (VALUE, transfers::diagnose_empty_transfer),
    (VALUE, transfers::diagnose_pattern),
    (&[CL_MEM_COPY_OVERLAP], transfers::diagnose_overlap),
    (&[CL_INVALID_OPERATION], transfers::diagnose_host_access),
    (VALUE, info_queries::diagnose_short_output),
];

/// Returns the failure of a call that has returned. It may have failed without an error code:
/// `clSVMAlloc` has none, and a build with a callback reports to that.
#[inline]
pub fn detect_failure<'a>(call: &'a Call) -> Option<Failure<'a>> {
    let failure = Failure { call, status: call.status() };
    if failure.status != CL_SUCCESS
        || call.signature.effect == Effect::Allocates && call.result() == 0
    {
        return Some(failure);
    }
    if !call.function.is_build() && call.function != Function::clCreateProgramWithBinary {
        return None;
    }
    program_origin::record_origin(call);
    Some(Failure { call, status: programs::query_callback_status(&failure)? })
}

#[cold]
pub fn diagnose_failure(failure: &Failure) -> Diagnosis {
    let mut rules =
        RULES.iter().filter(|(codes, _)| codes.is_empty() || codes.contains(&failure.status));
    let cause = rules.find_map(|(_, rule)| rule(failure)).map(Diagnosis::Cause);
    let routine = || info_queries::diagnose_routine_failure(failure).map(Diagnosis::Routine);
    cause.or_else(routine).unwrap_or_else(|| Diagnosis::Unknown(describe_unknown_failure(failure)))
}

/// Returns the error's description, the kernels or the memory that may have caused it, the call as
/// the log shows it, the device, and a launch's limits.
fn describe_unknown_failure(failure: &Failure) -> String {
    let (mut values, mut line) = (Vec::new(), Vec::new());
    argument_encoder::encode_inputs(failure, &mut values);
    Line::new(&mut line, &|_, _| {}).write_call(failure.function, Values(&values));
    let device = failure
        .find_device()
        .map(|device| format!("\n  The device is {}.", text::format_object(device)));
    format!(
        "{}. clshim has no rule that finds the cause.{}{}\n  The call was {}{}{}",
        error_descriptions::describe_status(failure.status),
        kernel_faults::describe_pending_kernels(failure).unwrap_or_default(),
        memory_usage::describe_usage(failure).unwrap_or_default(),
        String::from_utf8_lossy(&line),
        device.unwrap_or_default(),
        work_groups::describe_limits(failure).unwrap_or_default()
    )
}
