//! The event callbacks in progress, on any thread.
//!
//! Rusticl 22.3 holds an event's lock during its callbacks, so a query of that event from a callback
//! can deadlock. Of several callbacks that query each other's events, the last to begin finds the
//! others here.

use std::cell::Cell;

use super::{RawArgument, Status};
use crate::sys::ProcessLocal;

static NOTIFYING_EVENTS: ProcessLocal<Vec<(RawArgument, Status)>> = ProcessLocal::new();

thread_local! {
    static CALLBACK_DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// Exists while this thread is in a callback of an event.
pub struct EventCallbackScope((RawArgument, Status));

impl EventCallbackScope {
    pub fn enter(event: RawArgument, status: Status) -> Self {
        NOTIFYING_EVENTS.lock().push((event, status));
        CALLBACK_DEPTH.set(CALLBACK_DEPTH.get() + 1);
        EventCallbackScope((event, status))
    }

    /// Returns true if this thread has a scope.
    pub fn is_entered() -> bool {
        CALLBACK_DEPTH.get() > 0
    }
}

impl Drop for EventCallbackScope {
    fn drop(&mut self) {
        CALLBACK_DEPTH.set(CALLBACK_DEPTH.get() - 1);
        let mut events = NOTIFYING_EVENTS.lock();
        events.iter().position(|&it| it == self.0).map(|index| events.swap_remove(index));
    }
}

/// Returns the most advanced status that a callback in progress has received for `event`.
pub(super) fn find_notified_status(event: RawArgument) -> Option<Status> {
    NOTIFYING_EVENTS.lock().iter().filter(|it| it.0 == event).map(|it| it.1).min()
}
