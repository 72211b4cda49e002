//! Finds the command that has faulted.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use cl_sys as cl;

use super::batches::{list_submitted, submit_all};
use super::queues::{self, Queue};
use super::{HAS_TERMINATED_COMMANDS, findings, has_pending_user_events};
use crate::api::{Function, Status};
use crate::call::Call;
use crate::rules;

/// Returns true for a queue's first fault, after which the driver terminates the later commands.
pub fn is_new_fault(queue: &Queue, status: Status) -> bool {
    // The `races` check terminates the commands behind a user event that is never set.
    let is_terminated = HAS_TERMINATED_COMMANDS.load(SeqCst)
        || has_pending_user_events()
        || status == cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    !is_terminated && !queue.has_faulted.swap(true, Relaxed)
}

/// Names the command that has made `call` fail, if the error is one that a fault causes.
pub fn report_fault(call: &Call) {
    let status = call.status();
    if !rules::is_fault_status(status) {
        return;
    }
    queues::list_queues().iter().for_each(submit_all);
    let failure = Some((call.function, call.capture_site()));
    let finished_queue = queues::find_queue(call).filter(|_| call.function == Function::clFinish);
    let mut candidates = Vec::new();
    for submitted in list_submitted() {
        // After a failed `clFinish`, a command that has not ended never will.
        let is_dead = finished_queue.as_ref().is_some_and(|it| Arc::ptr_eq(it, &submitted.queue));
        let failed =
            submitted.commands.iter().find_map(|command| match command.query_end_status() {
                Some(cl::CL_COMPLETE) => None,
                None => is_dead.then_some((command, status)),
                Some(error) => Some((command, error)),
            });
        if let Some((command, status)) = failed {
            if is_new_fault(&submitted.queue, status) {
                findings::report_fault(&command.origin, status, 1, failure);
            }
            submitted.retire(|_| {});
        } else if is_dead {
            candidates.extend(submitted.commands.iter().map(|command| command.origin));
        }
    }
    // Some drivers fail the wait, but no event.
    if let (Some(queue), Some(last)) = (finished_queue, candidates.last())
        && is_new_fault(&queue, status)
    {
        findings::report_fault(last, status, candidates.len(), failure);
    }
}
