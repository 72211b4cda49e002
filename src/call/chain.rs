//! Interceptors, sinks, and the chain that joins them for one function.

use once_cell::race::OnceBox;

use super::{Call, Event};
use crate::api::{Dispatcher, Function};
use crate::sys::{CancellationGuard, clock};

bitflags::bitflags! {
    /// The work that an observer asks the interceptors for. A sink receives only these events.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Needs: u32 {
        /// `Begin` and `End`.
        const CALLS = 1;
        /// Each call's `start_time` and `end_time`.
        const CLOCK = 1 << 1;
        /// An up-to-date tracker, and the events of objects' lifecycles.
        const OBJECTS = 1 << 2;
        /// `Accessed`.
        const ACCESSES = 1 << 3;
        /// Timed commands, and `Enqueued`.
        const COMMANDS = 1 << 4;
        /// Profiling on new queues, and `Finished`. That stays on, since it must stay hidden.
        const PROFILING = 1 << 5;
        /// `Explained`.
        const EXPLANATIONS = 1 << 6;
        /// Each object's `creation_site`, and the `release_site` of events too.
        const SITES = 1 << 16;
        /// `tracker::mappings`.
        const MAPPINGS = 1 << 17;
        /// No automatic sampling of commands.
        const EVERY_COMMAND = 1 << 24;
    }
}

/// What interceptors and sinks have in common.
pub trait Observer: Sync {
    /// Reads the settings, before the first call is forwarded.
    fn start(&self) {}

    /// Returns what the observer needs now. Must take no lock. Call [`notify_needs_changed`] after
    /// the result changes.
    fn get_needs(&self) -> Needs {
        Needs::empty()
    }

    /// Returns true if the observer itself defers cancellation wherever it does I/O. Otherwise its
    /// chains defer cancellation for everything but the driver's call, at some cost.
    fn handles_cancellation(&self) -> bool {
        false
    }

    /// Emits what the observer has buffered. Drivers still work.
    fn flush(&self, _chain: &'static Chain) {}

    /// Runs when the process exits normally, possibly twice. Calls may still arrive afterwards.
    fn finish(&self) {}
}

/// One step between an export and the driver.
pub trait Interceptor: Observer {
    /// Returns true if this belongs in the chain of `function`, given all observers' `needs`.
    fn intercepts(&self, function: Function, needs: Needs) -> bool;

    /// May check, rewrite or skip `next`. The call must have returned afterwards.
    fn intercept(&self, call: &mut Call, next: Next);

    /// Returns true if a call that creates and releases nothing may bypass this while it succeeds.
    /// If it fails, it is intercepted after the driver has returned.
    fn allows_fast_path(&self, _needs: Needs) -> bool {
        false
    }

    /// Returns true if a launch may bypass this through [`FastPath::Counted`].
    fn allows_counted_launch(&self) -> bool {
        false
    }

    /// Returns the dispatcher for the own calls of the outer observers. An interceptor that
    /// substitutes objects wraps `inner`, so that they see the same objects as the application.
    fn wrap_dispatcher(&self, inner: &'static dyn Dispatcher) -> &'static dyn Dispatcher {
        inner
    }
}

/// Receives events, and cannot change a call.
pub trait Sink: Observer {
    fn receive(&self, event: &Event);

    /// Returns true if [`FastPath::Recorded`] reports calls to this sink itself.
    fn allows_fast_path(&self) -> bool {
        false
    }
}

/// How a frequent call that succeeds can bypass its chain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FastPath {
    None,
    /// The chain is empty: the call comes from a hook, or has missed the dispatch cache.
    Unobserved,
    /// Only the tracker needs the call.
    Tracked,
    /// The tracker needs a launch, and a capture that begins meanwhile must wait for its return.
    Counted,
    /// The tracker and the recorder need it.
    Recorded,
}

/// The observers of one function, under one set of needs.
pub struct Chain {
    /// The outermost first.
    pub interceptors: Vec<&'static dyn Interceptor>,
    pub sinks: Vec<(&'static dyn Sink, Needs)>,
    pub needs: Needs,
    pub dispatcher: &'static dyn Dispatcher,
    pub defers_cancellation: bool,
    pub fast_path: FastPath,
}

/// The rest of a chain, down to the driver.
#[derive(Clone, Copy)]
pub struct Next(&'static [&'static dyn Interceptor]);

impl Next {
    #[inline]
    pub fn run(self, call: &mut Call) {
        match self.0.split_first() {
            Some((interceptor, rest)) => interceptor.intercept(call, Next(rest)),
            None => call.forward(),
        }
    }
}

impl Chain {
    /// Returns true if calls need not enter this chain.
    pub fn is_empty(&self) -> bool {
        self.fast_path == FastPath::Unobserved
    }

    /// Takes `call` through the interceptors, between its `Begin` and its `End`.
    #[inline]
    pub fn run(&'static self, call: &mut Call) {
        let cancellation_guard = self.defers_cancellation.then(CancellationGuard::new);
        call.cancel_state = cancellation_guard.as_ref().map(CancellationGuard::outer_state);
        // The fast path has begun a call that has already returned.
        if !call.has_returned() {
            call.start_time = self.read_clock();
            self.emit(&Event::Begin(call));
        }
        Next(&self.interceptors).run(call);
        self.emit(&Event::End(call));
    }

    /// Sends `event` to each sink that needs it.
    #[inline]
    pub fn emit(&self, event: &Event) {
        let need = event.get_need();
        for (sink, _) in self.sinks.iter().filter(|(_, needs)| needs.contains(need)) {
            sink.receive(event);
        }
    }

    #[inline]
    pub(super) fn read_clock(&self) -> u64 {
        if self.needs.contains(Needs::CLOCK) { clock::now() } else { 0 }
    }
}

static NEEDS_LISTENER: OnceBox<fn()> = OnceBox::new();

/// Sets the function that rebuilds the chains.
pub fn set_needs_listener(listener: fn()) {
    NEEDS_LISTENER.get_or_init(|| Box::new(listener));
}

/// Rebuilds the chains after an observer's needs have changed. The caller must hold no lock.
pub fn notify_needs_changed() {
    NEEDS_LISTENER.get().inspect(|listener| listener());
}
