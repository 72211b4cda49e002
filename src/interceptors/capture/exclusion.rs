//! Keeps other threads' commands from changing a launch's memory while it is being captured.
//!
//! Each call that enqueues a command holds a ticket, or is counted in `fast_launches`. A capture waits
//! for those that began before it, and a later call that conflicts with it waits for its end. No lock
//! is held meanwhile. A call from an event callback must not wait, and invalidates the capture instead.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::{Refusal, fast_launches, get_settings, user_events};
use crate::api::{Access, Effect, Function, ObjectType, RawArgument};
use crate::call::{Call, Handle, Next};
use crate::format::Object;
use crate::sys::{CancellationGuard, ProcessLocal};
use crate::tracker::Entry;

/// What other threads' commands must leave unchanged.
pub struct Protected {
    pub queue: RawArgument,
    /// The objects that own the memory.
    pub roots: Vec<Object>,
    /// With allocations, the memory that a command can reach is not known.
    pub is_everything: bool,
    pub is_invalidated: AtomicBool,
}

#[derive(Default)]
struct State {
    last_ticket: u64,
    /// The calls in progress, each with its queue.
    tickets: Vec<(u64, RawArgument)>,
    capture: Option<Arc<Protected>>,
    /// For each [`WriteMonitor`], the queues that it has recorded.
    monitors: Vec<(Arc<Protected>, Vec<RawArgument>)>,
}

static STATE: ProcessLocal<State> = ProcessLocal::new();

thread_local! {
    /// Counts the callbacks, commands and captures that this thread is in. A driver may be unable to
    /// make progress until they return.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

struct DepthGuard(());

impl DepthGuard {
    #[inline]
    fn new() -> DepthGuard {
        DEPTH.set(DEPTH.get() + 1);
        DepthGuard(())
    }
}

impl Drop for DepthGuard {
    #[inline]
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
    }
}

pub fn set_event_callback(call: &mut Call, next: Next) {
    next.run_with_callback_prologue(call, DepthGuard::new);
}

/// Polls `condition`. Returns false if it does not hold within `timeout`.
pub fn wait_until(timeout: Duration, condition: &mut dyn FnMut() -> bool) -> bool {
    let (_cancellation_guard, start_time) = (CancellationGuard::new(), Instant::now());
    while !condition() {
        match start_time.elapsed() {
            elapsed if elapsed > timeout => return false,
            elapsed if elapsed < Duration::from_micros(500) => std::thread::yield_now(),
            elapsed => std::thread::sleep((elapsed / 8).min(Duration::from_millis(10))),
        }
    }
    true
}

pub struct Ticket(u64, #[allow(dead_code, reason = "held until the call ends")] DepthGuard);

impl Drop for Ticket {
    fn drop(&mut self) {
        STATE.lock().tickets.retain(|&(ticket, _)| ticket != self.0);
    }
}

pub fn run_command(call: &mut Call, next: Next) {
    let _ticket = enter_call(call);
    next.run(call);
    user_events::record_command(call);
}

/// Waits until `call` conflicts with no capture.
pub fn enter_call(call: &Call) -> Ticket {
    let queue = call.command_queue().map_or(0, |queue| queue.raw);
    loop {
        let mut state = STATE.lock();
        state.last_ticket += 1;
        let (number, capture) = (state.last_ticket, state.capture.clone());
        let has_monitors = !state.monitors.is_empty();
        state.tickets.push((number, queue));
        drop(state);
        let ticket = Ticket(number, DepthGuard::new());
        if has_monitors {
            record_writes(call, queue);
        }
        let Some(capture) = capture.filter(|it| it.queue == queue || it.may_be_written(call))
        else {
            return ticket;
        };
        if DEPTH.get() > 1 {
            capture.is_invalidated.store(true, Relaxed);
            return ticket;
        }
        drop(ticket);
        // Each step of the capture has a timeout of its own.
        let is_current = |current: &Arc<_>| Arc::ptr_eq(current, &capture);
        wait_until(Duration::MAX, &mut || !STATE.lock().capture.as_ref().is_some_and(is_current));
    }
}

impl Protected {
    #[cold]
    fn may_be_written(&self, call: &Call) -> bool {
        use Function::{clEnqueueCommandBufferKHR, clEnqueueNativeKernel, clReleaseCommandQueue};
        let is_protected = |entry: &Entry| {
            entry.id().object_type.is_mem() && self.roots.contains(&entry.get_layout().root.id)
        };
        let mut params = call.signature.params.iter().enumerate();
        let kernel = call.kernel().and_then(Handle::find_entry);
        let mut slots = kernel.into_iter().flat_map(|kernel| kernel.arguments.iter());
        self.is_everything
            || call.signature.effect == Effect::Frees
            || matches!(
                call.function,
                clEnqueueCommandBufferKHR | clEnqueueNativeKernel | clReleaseCommandQueue
            )
            || slots.any(|(_, slot)| {
                slot.get_object().and_then(|it| it.upgrade()).is_some_and(is_protected)
            })
            || params.any(|(index, param)| {
                let handle =
                    call.get_handle(index).filter(|it| it.object_type == ObjectType::Buffer);
                param.access != Some(Access::Read)
                    && handle.and_then(Handle::find_entry).is_some_and(is_protected)
            })
    }
}

/// Records the queues that get a command which may write the memory of a postponed launch.
pub struct WriteMonitor(Arc<Protected>);

impl WriteMonitor {
    pub fn new(exclusion: &Exclusion, queues: Vec<RawArgument>) -> WriteMonitor {
        STATE.lock().monitors.push((exclusion.protected.clone(), queues));
        WriteMonitor(exclusion.protected.clone())
    }

    pub fn list_queues(&self) -> Vec<RawArgument> {
        let state = STATE.lock();
        let monitor = state.monitors.iter().find(|(other, _)| Arc::ptr_eq(other, &self.0));
        monitor.map_or(Vec::new(), |(_, queues)| queues.clone())
    }
}

impl Drop for WriteMonitor {
    fn drop(&mut self) {
        STATE.lock().monitors.retain(|(protected, _)| !Arc::ptr_eq(protected, &self.0));
    }
}

/// Shows the command of `call` to each [`WriteMonitor`].
#[cold]
pub fn record_writes(call: &Call, queue: RawArgument) {
    let mut monitors = STATE.lock().monitors.clone();
    monitors
        .retain(|(protected, queues)| !queues.contains(&queue) && protected.may_be_written(call));
    for (protected, queues) in &mut STATE.lock().monitors {
        queues.extend(monitors.iter().any(|(it, _)| Arc::ptr_eq(it, protected)).then_some(queue));
    }
}

/// The one capture in progress.
pub struct Exclusion {
    protected: Arc<Protected>,
    last_earlier_ticket: u64,
    _depth_guard: DepthGuard,
}

impl Exclusion {
    /// Waits for the end of another thread's capture.
    pub fn begin(protected: Protected) -> Result<Exclusion, Refusal> {
        if DEPTH.get() > 0 {
            return Err("it is started from an event callback, which must not wait".into());
        }
        let (protected, mut last_earlier_ticket) = (Arc::new(protected), 0);
        let has_begun = wait_until(get_settings().timeout, &mut || {
            let mut state = STATE.lock();
            last_earlier_ticket = state.last_ticket;
            Arc::ptr_eq(state.capture.get_or_insert_with(|| protected.clone()), &protected)
        });
        match has_begun {
            true => {
                fast_launches::set_suspended(true);
                Ok(Exclusion { protected, last_earlier_ticket, _depth_guard: DepthGuard::new() })
            }
            false => Err("another thread's capture did not end in time".into()),
        }
    }

    /// Returns true if the calls that began before the capture have returned, apart from those on
    /// `ignored_queue`.
    pub fn have_earlier_calls_returned(&self, ignored_queue: Option<RawArgument>) -> bool {
        let is_earlier = |&(ticket, queue): &(u64, RawArgument)| {
            ticket <= self.last_earlier_ticket && Some(queue) != ignored_queue
        };
        fast_launches::have_returned() && !STATE.lock().tickets.iter().any(is_earlier)
    }

    pub fn check_validity(&self) -> Result<(), Refusal> {
        match self.protected.is_invalidated.load(Relaxed) {
            true => Err("an event callback enqueued a command on its memory meanwhile".into()),
            false => Ok(()),
        }
    }
}

impl Drop for Exclusion {
    fn drop(&mut self) {
        fast_launches::set_suspended(false);
        STATE.lock().capture = None;
    }
}
