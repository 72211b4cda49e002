//! Times commands on the device with the driver's events, and never waits for one.

mod pending;
mod profiling_override;
mod sampling;

use std::sync::atomic::Ordering::Relaxed;

use cl_sys::{CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES};
use pending::PollScope;
pub use sampling::skip_launch;

use crate::api::{Effect, Function, ObjectRef, ObjectType};
use crate::call::{
    Call, Chain, Command, Event, Handle, IS_IN_CALLBACK, Interceptor, Needs, Next, Observer,
    Pointer,
};
use crate::sys::clock;
use crate::tracker::{self, Entry, Flag, accesses};

pub struct Timing;

impl Observer for Timing {
    fn handles_cancellation(&self) -> bool {
        true
    }

    fn flush(&self, chain: &'static Chain) {
        pending::poll_all_queues(chain, PollScope::All);
    }
}

impl Interceptor for Timing {
    fn intercepts(&self, function: Function, needs: Needs) -> bool {
        let signature = function.signature();
        let is_relevant = signature.event.is_some()
            || signature.effect == Effect::Waits
            || profiling_override::find_handler(function).is_some();
        needs.contains(Needs::PROFILING) && is_relevant
    }

    /// While recording, the fast path asks [`skip_launch`].
    fn allows_fast_path(&self, needs: Needs) -> bool {
        needs.contains(Needs::CALLS)
    }

    fn intercept(&self, call: &mut Call, next: Next) {
        if call.signature.event.is_some() {
            return time_command(call, next);
        }
        match profiling_override::find_handler(call.function) {
            Some(handler) => handler(call, next),
            None => next.run(call),
        }
        // The application may now assume that commands have finished.
        if call.function == Function::clFinish {
            let scope = if call.has_succeeded() { PollScope::Awaited } else { PollScope::All };
            find_queue(call).inspect(|queue| pending::poll_queue(call.chain, queue.id().id, scope));
        }
        let events = call.event_list().into_iter().flat_map(Pointer::read_elements);
        poll_events(call, events.chain(call.event().map(|event| event.raw)));
    }
}

fn find_queue(call: &Call) -> Option<&'static Entry> {
    let handle = call
        .command_queue()
        .map(|queue| queue.raw)
        .or_else(|| call.queues()?.read_elements().next());
    let queue = match handle {
        Some(handle) => tracker::find(ObjectType::Queue, handle),
        // A command buffer's default queue is the one that it was created with.
        None => call.command_buffer()?.find_entry()?.get_owner(),
    };
    queue.filter(|queue| queue.is_alive())
}

/// Polls the queues of those `events` that time a command.
fn poll_events(call: &Call, events: impl Iterator<Item = u64>) {
    let entries = events.filter_map(|event| tracker::find(ObjectType::Event, event));
    for event in entries.filter(|event| event.has_flag(Flag::Timed)) {
        pending::poll_queue(call.chain, event.queue_id.load(Relaxed), PollScope::Oldest);
    }
}

fn time_command(call: &mut Call, next: Next) {
    let known_queue = find_queue(call).filter(|queue| queue.has_flag(Flag::ProfilingKnown));
    let kernel = call.kernel().and_then(Handle::find_entry);
    // The sampler has already counted a call that returned on the fast path.
    let can_be_timed = call.chain.needs.contains(Needs::COMMANDS)
        && !call.has_returned()
        && known_queue.is_none_or(|queue| queue.has_flag(Flag::Profiled))
        && !IS_IN_CALLBACK.get();
    let sample = if can_be_timed { sampling::select_command(call, kernel) } else { None };
    let event = if sample.is_some() {
        next.run_with_event(call)
    } else {
        next.run(call);
        None
    };
    // A queue that is older than the timing is timed if the application made it profile.
    let older_queue = || Some(query_profiling(call.chain, call.get_accepted_object(0)?));
    let Some(queue) = known_queue.filter(|_| call.has_succeeded()).or_else(older_queue) else {
        return;
    };
    let (identity, event) = (queue.identity(), event.filter(|_| queue.has_flag(Flag::Profiled)));
    let shared_event =
        call.get_created_event().and_then(|it| tracker::find(ObjectType::Event, it.handle()));
    if let Some(entry) = shared_event {
        entry.queue_id.store(identity.id.id, Relaxed);
        entry.set_flag(Flag::HidesProfiling, queue.has_flag(Flag::HidesProfiling));
        entry.set_flag(Flag::Timed, event.is_some());
    }
    let is_launch = call.signature.effect == Effect::Launches;
    let command = Command {
        function: call.function,
        queue: identity,
        kernel_name: kernel.or_else(|| call.kernel()?.find_entry()).and_then(Entry::label),
        sequence_number: if event.is_some() {
            queue.use_count.fetch_add(1, Relaxed) + 1
        } else {
            0
        },
        weight: sample.as_ref().filter(|_| event.is_some()).map_or(0, |sample| sample.weight),
        byte_count: if is_launch { 0 } else { accesses::count_transferred_bytes(call) },
    };
    call.emit(&Event::Enqueued(&command));
    let now = || if call.end_time != 0 { call.end_time } else { clock::now() };
    let mut scope = event.zip(sample).and_then(|(event, sample)| {
        pending::add(call.chain, command, sample, event, shared_event, now())
    });
    if call.is_blocking() {
        // Its wait list may name the commands of other queues.
        poll_events(call, call.event_wait_list().into_iter().flat_map(Pointer::read_elements));
        scope = scope.or(Some(PollScope::Oldest));
    }
    if let Some(scope) = scope {
        pending::poll_queue(call.chain, identity.id.id, scope);
    }
}

/// Records whether `queue` profiles its commands, and returns its entry.
fn query_profiling(chain: &Chain, queue: ObjectRef) -> &'static Entry {
    let properties = queue.query_value(CL_QUEUE_PROPERTIES).unwrap_or(0u64);
    let entry = tracker::find_or_register(chain, queue);
    entry.set_flag(Flag::Profiled, properties & CL_QUEUE_PROFILING_ENABLE != 0);
    entry.set_flag(Flag::ProfilingKnown, true);
    entry
}
