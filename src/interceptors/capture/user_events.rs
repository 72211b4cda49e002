//! The user events without a status, and the commands that wait for them.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use crate::api::{ObjectRef, ObjectType, RawArgument};
use crate::call::{Call, Next, Pointer};
use crate::sys::ProcessLocal;
use crate::tracker;

struct UserEvent {
    /// Unlike the handle, it is never reused.
    id: u64,
    handle: RawArgument,
    context: RawArgument,
    /// The queues and the tracker's event ids of the commands that wait for it, also indirectly.
    /// The ids are sorted.
    blocked_queues: Vec<RawArgument>,
    blocked_event_ids: Vec<u64>,
}

static PENDING: ProcessLocal<Vec<UserEvent>> = ProcessLocal::new();
static PENDING_COUNT: AtomicUsize = AtomicUsize::new(0);
static LAST_ID: AtomicU64 = AtomicU64::new(0);

/// What the command of a call waits for.
struct Dependencies {
    /// Its queue, if that is in-order.
    queue: Option<RawArgument>,
    /// The handle and the tracker's id of each event in its wait list.
    events: Vec<(RawArgument, Option<u64>)>,
}

impl Dependencies {
    fn from_call(call: &Call) -> Dependencies {
        let queue = call.command_queue().and_then(|queue| queue.to_object());
        Dependencies {
            queue: queue.filter(|&queue| is_in_order(queue)).map(|queue| queue.handle()),
            events: read_wait_list(call).into_iter().map(|it| (it, find_event_id(it))).collect(),
        }
    }

    fn contains(&self, event: &UserEvent) -> bool {
        let is_blocked = |&(handle, id): &(RawArgument, Option<u64>)| {
            handle == event.handle
                || id.is_some_and(|id| event.blocked_event_ids.binary_search(&id).is_ok())
        };
        self.queue.is_some_and(|queue| event.blocked_queues.contains(&queue))
            || self.events.iter().any(is_blocked)
    }
}

/// Returns the ids of the user events that the command of `call` is known to wait for.
pub fn list_blockers(call: &Call) -> Vec<u64> {
    let dependencies = Dependencies::from_call(call);
    PENDING.lock().iter().filter(|it| dependencies.contains(it)).map(|event| event.id).collect()
}

pub fn is_in_order(queue: ObjectRef) -> bool {
    let properties = queue.query_integer(cl_sys::CL_QUEUE_PROPERTIES);
    properties.is_some_and(|it| it & cl_sys::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0)
}

fn find_event_id(handle: RawArgument) -> Option<u64> {
    tracker::find(ObjectType::Event, handle).map(|entry| entry.id().id)
}

fn edit_events<R>(edit: impl FnOnce(&mut Vec<UserEvent>) -> R) -> R {
    let mut pending = PENDING.lock();
    let result = edit(&mut pending);
    PENDING_COUNT.store(pending.len(), Relaxed);
    result
}

pub fn create_event(call: &mut Call, next: Next) {
    next.run(call);
    if let (true, Some(context)) = (call.has_succeeded(), call.context()) {
        insert_event(call.result(), context.raw, Vec::new());
    }
}

/// Forgets an event that the application can no longer set, whose handle another event may get.
pub fn release_event(call: &mut Call, next: Next) {
    if has_pending_events()
        && let Some(event) = call.event()
        && event.find_entry().is_some_and(|entry| entry.get_reference_count() == 1)
    {
        edit_events(|it| it.retain(|it| it.handle != event.raw || !it.blocked_queues.is_empty()));
    }
    next.run(call);
}

pub fn insert_event(handle: RawArgument, context: RawArgument, blocked_queues: Vec<RawArgument>) {
    let (id, blocked_event_ids) = (LAST_ID.fetch_add(1, Relaxed) + 1, Vec::new());
    edit_events(|it| it.push(UserEvent { id, handle, context, blocked_queues, blocked_event_ids }));
}

/// Returns the event's id.
pub fn remove_event(handle: RawArgument) -> Option<u64> {
    edit_events(|pending| {
        let index = pending.iter().position(|event| event.handle == handle)?;
        Some(pending.remove(index).id)
    })
}

pub fn clear_blocked_commands() {
    for event in PENDING.lock().iter_mut() {
        (event.blocked_queues, event.blocked_event_ids) = Default::default();
    }
}

/// Returns the handles in the wait list of `call`.
pub fn read_wait_list(call: &Call) -> Vec<RawArgument> {
    call.event_wait_list().or(call.event_list()).and_then(Pointer::read_sizes).unwrap_or_default()
}

/// Records which user events the command of `call` waits for.
pub fn record_command(call: &Call) {
    let is_enqueued = has_pending_events() && call.has_succeeded() && !call.is_blocking();
    let Some(queue) = call.command_queue().filter(|_| is_enqueued) else { return };
    let dependencies = Dependencies::from_call(call);
    let event_id = call.get_created_event().and_then(|event| find_event_id(event.handle()));
    for event in PENDING.lock().iter_mut().filter(|event| dependencies.contains(event)) {
        if !event.blocked_queues.contains(&queue.raw) {
            event.blocked_queues.push(queue.raw);
        }
        if let Some(id) = event_id {
            let index = event.blocked_event_ids.partition_point(|&other| other < id);
            event.blocked_event_ids.insert(index, id);
        }
    }
}

pub fn is_pending(id: u64) -> bool {
    PENDING.lock().iter().any(|event| event.id == id)
}

#[inline]
pub fn has_pending_events() -> bool {
    PENDING_COUNT.load(Relaxed) > 0
}

/// Returns a user event that a command in `context` waits for, on a queue that is selected.
pub fn find_blocker(
    context: RawArgument,
    is_selected: &dyn Fn(RawArgument) -> bool,
) -> Option<u64> {
    let is_blocker = |event: &&UserEvent| {
        event.context == context && event.blocked_queues.iter().any(|&queue| is_selected(queue))
    };
    PENDING.lock().iter().find(is_blocker).map(|event| event.id)
}

/// Returns the queues with a command that waits for a user event other than `ignored_ids`.
pub fn list_blocked_queues(ignored_ids: &[u64]) -> Vec<RawArgument> {
    let mut queues = Vec::new();
    for event in PENDING.lock().iter().filter(|event| !ignored_ids.contains(&event.id)) {
        queues.extend_from_slice(&event.blocked_queues);
    }
    queues
}
