//! Launches behind a user event. Each is enqueued behind a user event of clshim's own, and is captured
//! when the application sets the status of its last one.

use super::exclusion::{Exclusion, WriteMonitor, wait_until};
use super::plan::Region;
use super::report::Report;
use super::session::{SHORT_TIMEOUT, Session, describe_failure, describe_rejection, to_event};
use super::{Refusal, user_events};
use crate::api::{OwnedObject, RawArgument, Status};
use crate::call::{Call, Next};
use crate::sys::{CancellationGuard, ProcessLocal};

/// A user event of clshim's own. Dropping it lets the commands that wait for it run.
struct Gate(OwnedObject<'static>);

impl Gate {
    fn create(session: &Session) -> Result<Gate, Refusal> {
        let context = session.query_queue_object(cl_sys::CL_QUEUE_CONTEXT)?;
        let event = session.dispatcher.create_user_event(context);
        event.map(Gate).map_err(|status| describe_failure("a user event", status))
    }

    fn register(&self, session: &Session, blocked_queues: Vec<RawArgument>) {
        user_events::insert_event(self.0.as_ref().handle(), session.context, blocked_queues);
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.0.as_ref().complete_user_event();
        remove_blocker(user_events::remove_event(self.0.as_ref().handle()));
    }
}

pub struct Postponed {
    /// The ids of the user events that the launch waits for.
    blockers: Vec<u64>,
    launch_gate: Gate,
    launch_event: OwnedObject<'static>,
    /// Holds back the later commands of an in-order queue, through the barrier.
    queue_gate: Gate,
    barrier_event: Option<OwnedObject<'static>>,
    monitor: WriteMonitor,
    session: Session,
}

#[derive(Default)]
struct PostponedList {
    /// In the order of their calls.
    launches: Vec<(Postponed, Report)>,
    /// A thread is in [`resume_launches`], and checks the list again before it returns.
    is_resuming: bool,
}

static POSTPONED: ProcessLocal<PostponedList> = ProcessLocal::new();

impl Postponed {
    pub fn enqueue(
        call: &mut Call,
        next: Next,
        mut session: Session,
        exclusion: &Exclusion,
        blockers: Vec<u64>,
        report: &Report,
    ) -> Result<Postponed, Refusal> {
        let has_event =
            call.signature.event.is_some_and(|it| call.arguments()[usize::from(it)] != 0);
        let is_end_visible = has_event || !session.is_in_order;
        let refuse = |cause| Err(format!("it is behind an incomplete user event, and {cause}"));
        if is_end_visible && session.plan.regions.iter().any(Region::is_host_coherent) {
            return refuse("the host may change its memory as soon as it has ended");
        }
        if report.manifest.device.platform == "Oclgrind" {
            return refuse("Oclgrind's clFlush would wait");
        }
        if !wait_until(SHORT_TIMEOUT, &mut || exclusion.have_earlier_calls_returned(None)) {
            return refuse("another thread is in a call");
        }
        let (launch_gate, queue_gate) = (Gate::create(&session)?, Gate::create(&session)?);
        let monitor = session.monitor_context(call, exclusion, &blockers)?;
        let launch_event = next.run_after_events(call, &[launch_gate.0.as_ref()]);
        user_events::record_command(call);
        let launch_event = launch_event.ok_or_else(|| describe_rejection(call))?;
        // The monitor sees other launches only while a user event is incomplete.
        launch_gate.register(&session, Vec::new());
        let mut barrier_event = None;
        if session.is_in_order {
            let barrier =
                session.submit(&session.queue, &[queue_gate.0.as_ref()]).enqueue_marker(true);
            queue_gate.register(&session, vec![session.queue.as_ref().handle()]);
            barrier_event = Some(to_event(barrier, "a barrier")?);
        }
        exclusion.check_validity()?;
        Ok(Postponed {
            blockers,
            launch_gate,
            launch_event,
            queue_gate,
            barrier_event,
            monitor,
            session,
        })
    }

    fn resume(mut self, call: &Call, report: &mut Report) {
        let session = &mut self.session;
        let result = session.begin_exclusion().and_then(|exclusion| {
            session.wait_until_idle(call, &exclusion, Some(&self.monitor))?;
            session.save_inputs(call, report, &exclusion).map(|()| exclusion)
        });
        drop(self.launch_gate);
        let save = |exclusion| session.save_outputs(call, &self.launch_event, report, &exclusion);
        if let Err(refusal) = result.and_then(save) {
            report.refuse(refusal);
        }
        drop(self.queue_gate);
    }
}

pub fn add_launch(launch: Postponed, mut report: Report) {
    // Stays if the application never sets the event.
    report.manifest.refusal = Some("it waits for a user event that was never set".into());
    report.write_or_warn();
    let blockers = launch.blockers.clone();
    POSTPONED.lock().launches.push((launch, report));
    // Another thread may have set them meanwhile.
    for id in blockers.into_iter().filter(|&id| !user_events::is_pending(id)) {
        remove_blocker(Some(id));
    }
}

pub fn set_user_event_status(call: &mut Call, next: Next) {
    let _cancellation_guard = CancellationGuard::new();
    // PoCL 3.1 aborts if it terminates a command whose event is released.
    let mut held_objects = Vec::new();
    // Commands that are terminated no longer wait for their other user events.
    if call.execution_status().is_some_and(|status| (status as Status) < 0) {
        user_events::clear_blocked_commands();
        let launches = std::mem::take(&mut POSTPONED.lock().launches);
        for (launch, mut report) in launches {
            report.refuse("the application set a user event to an error".into());
            held_objects.push((launch.launch_event, launch.barrier_event, launch.session));
        }
    }
    next.run(call);
    if let (true, Some(event)) = (call.has_succeeded(), call.event()) {
        remove_blocker(user_events::remove_event(event.raw));
        resume_launches(call);
    }
}

fn remove_blocker(id: Option<u64>) {
    for (launch, _) in &mut POSTPONED.lock().launches {
        launch.blockers.retain(|&blocker| Some(blocker) != id);
    }
}

/// Captures the postponed launches that can start now. One thread does so at a time, in their order.
pub fn resume_launches(call: &Call) {
    if std::mem::replace(&mut POSTPONED.lock().is_resuming, true) {
        return;
    }
    let take_ready = || {
        let mut list = POSTPONED.lock();
        let index = list.launches.iter().position(|(launch, _)| launch.blockers.is_empty());
        list.is_resuming = index.is_some();
        index.map(|index| list.launches.remove(index))
    };
    while let Some((launch, mut report)) = take_ready() {
        // The other launches' gates must open even after a panic.
        crate::sys::catch_panic(|| launch.resume(call, &mut report));
    }
}
