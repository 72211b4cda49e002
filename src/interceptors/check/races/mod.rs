//! The `races` check: conflicting accesses by commands that nothing orders, and deadlocks.
//!
//! The application's own synchronization is not visible, so what any thread has seen complete
//! precedes the later commands of all threads.

mod clock;
mod commands;
mod conflicts;
mod deadlocks;
mod history;
mod order;
mod threads;

use deadlocks::PendingCallback;
use order::{Dependencies, Order};

use super::{Checks, Finding, is_enabled, source};
use crate::api::constants::*;
use crate::api::{Function, ObjectType, Status, read_integer};
use crate::call::{Call, Handle, Interceptor, Needs, Next, Observer, Pointer};
use crate::format::Object;
use crate::sys::{self, ProcessLocal};
use crate::tracker::{self, Entry, mappings};

pub struct RaceCheck;

static ORDER: ProcessLocal<Order> = ProcessLocal::new();

impl Observer for RaceCheck {
    fn start(&self) {
        super::load_enabled_checks();
    }

    fn get_needs(&self) -> Needs {
        if is_enabled(Checks::RACES) { Needs::SITES | Needs::MAPPINGS } else { Needs::empty() }
    }
}

impl Interceptor for RaceCheck {
    fn intercepts(&self, function: Function, needs: Needs) -> bool {
        is_enabled(Checks::RACES)
            && needs.contains(Needs::MAPPINGS)
            && find_handler(function).is_some()
    }

    fn intercept(&self, call: &mut Call, next: Next) {
        find_handler(call.function).expect("the function is intercepted")(call, next);
    }
}

fn find_handler(function: Function) -> Option<fn(&mut Call, Next)> {
    use Function::*;
    Some(match function {
        _ if function.signature().event.is_some() => enqueue_command,
        clEnqueueBarrier | clEnqueueWaitForEvents => enqueue_command,
        clFinish | clSetCommandQueueProperty => finish_queue,
        clWaitForEvents => wait_for_events,
        clGetEventInfo | clGetEventProfilingInfo => poll_event,
        clSetEventCallback => set_callback,
        clCreateUserEvent => create_user_event,
        clSetUserEventStatus => set_user_event,
        clCreateKernel | clCreateKernelsInProgram => source::create_kernels,
        clReleaseEvent => |call, next| {
            deadlocks::check_release(call);
            next.run(call);
        },
        _ if threads::may_start_threads(function) => threads::run_and_record_threads,
        _ if deadlocks::has_other_callback(function) => |call, next| {
            deadlocks::record_other_callback(call);
            next.run(call);
        },
        _ => return None,
    })
}

/// Returns the ids of the events in the wait list of `call`; `None` for an unknown one.
fn list_events(call: &Call) -> Vec<Option<Object>> {
    let handles =
        call.event_wait_list().or(call.event_list()).into_iter().flat_map(Pointer::read_elements);
    handles
        .map(|handle| find_event_id(Handle { call, object_type: ObjectType::Event, raw: handle }))
        .collect()
}

fn find_event_id(event: Handle) -> Option<Object> {
    event.find_entry().filter(|entry| entry.is_alive()).map(Entry::id)
}

/// Returns the queue of a command; `None` if it is unknown, or if there are several.
fn find_queue(call: &Call) -> Option<&'static Entry> {
    let handle = match (call.command_queue(), call.queues()) {
        (Some(queue), _) => queue.raw,
        (_, queues) => {
            let query_queues =
                || call.command_buffer()?.to_object()?.query_sizes(CL_COMMAND_BUFFER_QUEUES_KHR);
            let &[queue] = &queues?.read_sizes().or_else(query_queues)?[..] else { return None };
            queue
        }
    };
    let queue = tracker::find(ObjectType::Queue, handle).filter(|queue| queue.is_alive())?;
    if ORDER.lock().queues.get(queue.id()).is_none() {
        let properties =
            queue.to_object(call).and_then(|it| it.query_integer(CL_QUEUE_PROPERTIES as u32));
        ORDER.lock().queues.get_or_default(queue).is_out_of_order =
            properties.is_some_and(|it| it & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0);
    }
    Some(queue)
}

fn enqueue_command(call: &mut Call, next: Next) {
    use Function::*;
    deadlocks::record_other_callback(call);
    let Some(queue) = find_queue(call) else {
        next.run(call);
        if call.has_succeeded() {
            // The command may order any others.
            let mut order = ORDER.lock();
            let all_commands = order.pending.to_clock();
            order.pending.complete(&all_commands);
        }
        return;
    };
    let mut events = list_events(call);
    if call.function == clEnqueueWaitSemaphoresKHR {
        events.push(None);
    }
    let is_barrier = matches!(
        call.function,
        clEnqueueBarrier | clEnqueueBarrierWithWaitList | clEnqueueWaitForEvents
    );
    let is_marker = matches!(call.function, clEnqueueMarker | clEnqueueMarkerWithWaitList);
    let follows_all = (is_barrier || is_marker) && events.is_empty();
    let dependencies = Dependencies { queue, events, follows_all, is_barrier };
    if call.is_blocking() {
        deadlocks::check_wait(call, |order| order.get_predecessors(&dependencies));
    }
    let unmapped = mappings::find_unmapped(call);
    next.run(call);
    if call.has_succeeded() {
        let event =
            call.get_created_event().and_then(|it| tracker::find(ObjectType::Event, it.handle()));
        let uses = commands::list_uses(call, queue.id(), event.map(Entry::id), unmapped);
        let races = ORDER.lock().add_command(&dependencies, uses, event, call.is_blocking());
        races.into_iter().for_each(Finding::report);
    }
}

/// Runs a call that returns when the commands of `get_awaited` have ended, successfully or not.
fn run_wait(call: &mut Call, next: Next, get_awaited: impl Fn(&Order) -> clock::Clock) {
    deadlocks::check_wait(call, &get_awaited);
    let awaited = get_awaited(&ORDER.lock());
    next.run(call);
    if matches!(call.status(), CL_SUCCESS | CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) {
        ORDER.lock().pending.complete(&awaited);
    }
}

/// A change of a queue's properties waits for its commands too.
fn finish_queue(call: &mut Call, next: Next) {
    let Some(queue) = find_queue(call).map(Entry::id) else { return next.run(call) };
    run_wait(call, next, |order| {
        order.queues.get(queue).map_or_default(|it| it.all_commands.clone())
    });
    if call.function == Function::clSetCommandQueueProperty {
        ORDER.lock().queues.remove(queue);
    }
}

fn wait_for_events(call: &mut Call, next: Next) {
    let events = list_events(call);
    run_wait(call, next, |order| order.join_events(&events));
}

/// A command that has a profile is complete.
fn poll_event(call: &mut Call, next: Next) {
    next.run(call);
    let Some(value) = call.param_value().and_then(Pointer::read_bytes) else { return };
    let is_status = call.param_name() == Some(CL_EVENT_COMMAND_EXECUTION_STATUS.into());
    if call.function == Function::clGetEventProfilingInfo
        || is_status && read_integer(value) as Status <= CL_COMPLETE
    {
        let event = call.event().and_then(find_event_id);
        let mut order = ORDER.lock();
        let clock = order.join_events(&[event]);
        order.pending.complete(&clock);
    }
}

fn set_callback(call: &mut Call, next: Next) {
    let event = call.event().and_then(find_event_id);
    let mut clock = ORDER.lock().join_events(&[event]);
    let is_completion = call.command_exec_callback_type() == Some(CL_COMPLETE as u64);
    // A callback for an earlier status need not wait for user events.
    let user_events =
        if is_completion { std::mem::take(&mut clock.user_events) } else { Vec::new() };
    let pending_callback = PendingCallback::register(user_events);
    next.run_with_callback_prologue(call, move || {
        if is_completion {
            ORDER.lock().pending.complete(&clock);
        }
        pending_callback
    });
}

fn create_user_event(call: &mut Call, next: Next) {
    next.run(call);
    if let Some(event) =
        call.get_created_object().and_then(|it| tracker::find(ObjectType::Event, it.handle()))
    {
        let mut order = ORDER.lock();
        order.events.get_or_default(event).user_events.push(event.id());
        sys::require_capacity(order.user_events.try_reserve(1));
        order.user_events.insert(event.id(), false);
    }
}

/// The commands are checked first, since they may complete before the driver returns.
fn set_user_event(call: &mut Call, next: Next) {
    let status = call.execution_status().map(|it| it as Status).filter(|&it| it <= CL_COMPLETE);
    if let (Some(event), Some(status)) = (call.event().and_then(find_event_id), status) {
        let races = ORDER.lock().set_user_event(event, status < CL_COMPLETE);
        races.into_iter().for_each(Finding::report);
    }
    next.run(call);
}
