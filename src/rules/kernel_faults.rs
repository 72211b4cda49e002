//! Errors that a driver returns from a later call, after a kernel has faulted on the device.

use super::failure::Failure;
use super::text::{format_list, quote_text};
use crate::api::constants::*;
use crate::api::{Effect, Function, Group, Status};
use crate::tracker::launches;

/// Returns true if a driver may return `status` for an earlier fault. NVIDIA returns the first two
/// of these or -9999, and Intel `CL_OUT_OF_HOST_MEMORY` too.
pub fn is_fault_status(status: Status) -> bool {
    let statuses = [
        CL_OUT_OF_RESOURCES,
        CL_INVALID_COMMAND_QUEUE,
        CL_OUT_OF_HOST_MEMORY,
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
        CL_MEM_OBJECT_ALLOCATION_FAILURE,
        CL_DEVICE_NOT_AVAILABLE,
        CL_MAP_FAILURE,
        CL_CONTEXT_TERMINATED_KHR,
        CL_COMMAND_TERMINATED_ITSELF_WITH_FAILURE_ARM,
        CL_PAGE_FAULT_IMG,
        CL_SAFETY_FAULT_IMG,
        CL_GENERAL_FAULT_IMG,
        CL_ECC_UNRECOVERED_IMG,
    ];
    statuses.contains(&status) || Group::get_status_name(status).is_none()
}

/// Returns a line with the kernels that may have faulted, if the failure can follow a fault.
#[cold]
pub fn describe_pending_kernels(failure: &Failure) -> Option<String> {
    // These have no other argument than handles, which the rules have checked.
    let is_wait =
        failure.signature.effect == Effect::Waits || failure.function == Function::clFlush;
    if !is_wait && !is_fault_status(failure.status) {
        return None;
    }
    let queues = launches::list_pending_kernels().into_iter().map(|(queue, names)| {
        let names: Vec<_> = names.iter().map(|name| quote_text(name.as_bytes())).collect();
        format!("{} on {queue}", format_list(&names))
    });
    let kernels = Some(queues.collect::<Vec<_>>().join("; ")).filter(|it| !it.is_empty())?;
    Some(format!(
        "\n  A kernel may have faulted, as by an out-of-bounds access. \
         Launched since the last successful wait: {kernels}."
    ))
}
