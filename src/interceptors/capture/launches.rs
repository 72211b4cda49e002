//! Runs a selected launch: waits until the context is idle, saves the inputs, lets the launch run, and
//! saves the outputs.

use super::postponed::{self, Postponed};
use super::report::{Report, select_launch};
use super::session::{Session, describe_rejection};
use super::{FastLaunch, Refusal, exclusion, kernels, user_events};
use crate::call::{Call, Next};
use crate::sys::CancellationGuard;
use crate::tracker::Entry;

pub fn run_launch(call: &mut Call, next: Next) {
    // A launch with an event has no fast path, but needs no more than that does.
    let [queue, kernel] = [call.command_queue(), call.kernel()].map(|it| it?.find_entry());
    if let Some(launch) =
        queue.zip(kernel).and_then(|(queue, kernel)| FastLaunch::begin(queue, kernel))
    {
        next.run(call);
        return launch.end();
    }
    match kernels::find_candidate(call).and_then(|entry| Some((entry, select_launch(call, entry)?)))
    {
        Some((entry, report)) => capture_launch(call, next, entry, report),
        None => exclusion::run_command(call, next),
    }
}

/// Reports the launches that are recorded into a command buffer.
pub fn refuse_recorded_launch(call: &mut Call, next: Next) {
    next.run(call);
    let _cancellation_guard = CancellationGuard::new();
    let entry = kernels::find_candidate(call).filter(|_| call.has_succeeded());
    if let Some(mut report) = entry.and_then(|entry| select_launch(call, entry)) {
        report.refuse("it is part of a command buffer".into());
    }
}

#[cold]
fn capture_launch(call: &mut Call, next: Next, entry: &Entry, mut report: Report) {
    let cancellation_guard = CancellationGuard::new();
    match try_capture(call, next, entry, &mut report) {
        Ok(None) => {}
        Ok(Some(launch)) => postponed::add_launch(launch, report),
        Err(refusal) => report.refuse(refusal),
    }
    postponed::resume_launches(call);
    drop(cancellation_guard);
    if !call.has_returned() {
        exclusion::run_command(call, next);
    }
}

/// Returns the launch if it cannot start yet.
fn try_capture(
    call: &mut Call,
    next: Next,
    entry: &Entry,
    report: &mut Report,
) -> Result<Option<Postponed>, Refusal> {
    let mut session = Session::create(call, entry)?;
    let exclusion = session.begin_exclusion()?;
    exclusion::record_writes(call, session.queue.as_ref().handle());
    let blockers = user_events::list_blockers(call);
    if !blockers.is_empty() {
        return Postponed::enqueue(call, next, session, &exclusion, blockers, report).map(Some);
    }
    session.wait_until_idle(call, &exclusion, None)?;
    session.save_inputs(call, report, &exclusion)?;
    let launch_event = next.run_with_event(call).ok_or_else(|| describe_rejection(call))?;
    session.save_outputs(call, &launch_event, report, &exclusion)?;
    Ok(None)
}
