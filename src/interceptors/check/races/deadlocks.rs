//! Waits that can never end. The user event that blocks one is completed, so that it does end.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::order::Order;
use super::{ORDER, threads};
use crate::api::Function;
use crate::call::Call;
use crate::format::Object;
use crate::interceptors::check::{Checks, Finding};
use crate::rules::format_call_name;
use crate::sys::{self, ProcessLocal};
use crate::tracker::{self, Entry};

/// The event callbacks that have not returned, and the user events that each waits for.
#[derive(Default)]
struct Callbacks {
    last_id: u64,
    user_events: FxHashMap<u64, Vec<Object>>,
}

static CALLBACKS: ProcessLocal<Callbacks> = ProcessLocal::new();
/// A driver thread may run the application's code at a time that is not known.
static HAS_OTHER_CALLBACK: AtomicBool = AtomicBool::new(false);

/// Exists until an event callback, which may set any user event, has returned.
pub struct PendingCallback(u64);

impl PendingCallback {
    pub fn register(user_events: Vec<Object>) -> Self {
        let mut callbacks = CALLBACKS.lock();
        callbacks.last_id += 1;
        let id = callbacks.last_id;
        sys::require_capacity(callbacks.user_events.try_reserve(1));
        callbacks.user_events.insert(id, user_events);
        PendingCallback(id)
    }
}

impl Drop for PendingCallback {
    fn drop(&mut self) {
        CALLBACKS.lock().user_events.remove(&self.0);
    }
}

/// Returns true if `function` has a callback that may run later, other than an event's.
pub fn has_other_callback(function: Function) -> bool {
    let has_parameter = |name| function.find_parameter(name).is_some();
    let creates_context = function.name().starts_with("clCreateContext");
    ["pfn_notify", "pfn_free_func", "user_func"].into_iter().any(has_parameter)
        && !creates_context
        && function != Function::clSetEventCallback
}

pub fn record_other_callback(call: &Call) {
    if call.pfn_notify().or(call.pfn_free_func()).or(call.user_func()).is_some_and(|it| it != 0) {
        HAS_OTHER_CALLBACK.store(true, Relaxed);
    }
}

/// Checks the release of an event.
pub fn check_release(call: &Call) -> Option<()> {
    let event = call.event()?.find_entry().filter(|event| event.get_reference_count() == 1)?;
    let is_awaited = *ORDER.lock().user_events.get(&event.id())?;
    if !is_awaited {
        ORDER.lock().user_events.remove(&event.id());
        return None;
    }
    let cause = "is released without a status, so the commands that wait for it can never run";
    resolve_deadlock(call, event, cause, "Call clSetUserEventStatus before the last release.");
    Some(())
}

/// Checks a call that is about to block until the commands of `get_awaited` are complete.
pub fn check_wait(call: &Call, get_awaited: impl FnOnce(&Order) -> Clock) {
    let mut order = ORDER.lock();
    if order.user_events.is_empty() {
        return;
    }
    let awaited = get_awaited(&order);
    order.mark_awaited(&awaited);
    drop(order);
    let is_unset = |event: &Object| ORDER.lock().user_events.contains_key(event);
    if !awaited.user_events.iter().any(is_unset) || HAS_OTHER_CALLBACK.load(Relaxed) {
        return;
    }
    // In this order, a callback that ends meanwhile has shown its effects to the later tests.
    let callbacks = sys::collect_or_end(CALLBACKS.lock().user_events.values().cloned());
    if !callbacks.iter().all(|events| events.iter().any(is_unset))
        || !threads::is_only_application_thread()
    {
        return;
    }
    let blocking = tracker::list_live_objects()
        .filter(|it| awaited.user_events.contains(&it.id()) && is_unset(&it.id()));
    for event in blocking {
        let cause = "has no status, and no other thread or callback can set it, so this call can never return";
        resolve_deadlock(call, event, cause, "Call clSetUserEventStatus before this call.");
    }
}

fn resolve_deadlock(call: &Call, event: &Entry, cause: &str, fix: &str) {
    let id = event.id();
    let finding = Finding {
        check: Checks::RACES,
        kind: "deadlock",
        subject: String::new(),
        message: format!("{}: the user event {id} {cause}", format_call_name(call)),
        site: call.capture_site(),
        related: event
            .creation_site
            .load()
            .map(|site| (format!("{id} was created"), site))
            .into_iter()
            .collect(),
        fix: fix.into(),
    };
    finding.report();
    let races = ORDER.lock().set_user_event(id, false);
    races.into_iter().for_each(Finding::report);
    // Drivers differ in what remains usable after an error status.
    event.to_object(call).inspect(|event| event.complete_user_event());
}
