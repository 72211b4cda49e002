//! The current chain of each function, and where its export jumps.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::hooks::{Hook, Hooks};
use super::{INTERCEPTORS, SINKS};
use crate::api::{Function, FunctionPointer, Status};
use crate::call::{Chain, FastPath, Needs};
use crate::loader::Downstream;
use crate::loader::table::{self, Route};
use crate::sys::{AtomicRef, ForkSafeMutex};
use crate::tracker;

/// Empty until the observers have started.
static CHAINS: [AtomicRef<Chain>; Function::COUNT] = [const { AtomicRef::new() }; _];
static IS_TRACKING: AtomicBool = AtomicBool::new(false);

/// What decides a chain: one bit for each interceptor, all needs, and each sink's needs.
type ChainKey = (u32, Needs, Vec<Needs>);

struct State {
    /// Calls in progress may use any earlier chain, so each is built once and never freed.
    built_chains: Vec<(ChainKey, &'static Chain)>,
    hooks: Hooks,
    is_published: bool,
    is_stopped: bool,
    needs: Needs,
    sink_needs: Vec<Needs>,
}

static STATE: ForkSafeMutex<State> = ForkSafeMutex::new(State {
    built_chains: Vec::new(),
    hooks: Hooks::new(),
    is_published: false,
    is_stopped: false,
    needs: Needs::empty(),
    sink_needs: Vec::new(),
});

/// Returns `None` until the observers have started.
#[inline]
pub fn find_chain(function: Function) -> Option<&'static Chain> {
    CHAINS[function as usize].load()
}

/// Returns true once the settings have been read, so that changing them has no effect.
pub fn has_started() -> bool {
    STATE.lock().is_published
}

pub(super) fn publish_chains() {
    update_state(|state| state.is_published = true);
}

pub(super) fn rebuild_all() {
    update_state(|_| {});
}

/// Drops the observers' needs permanently. Returns true the first time.
pub(super) fn stop_observers() -> bool {
    update_state(|state| !std::mem::replace(&mut state.is_stopped, true))
}

/// Returns the chain that `function` would have now.
pub(super) fn build_chain(function: Function) -> &'static Chain {
    rebuild_all();
    STATE.lock().build_chain(function)
}

pub fn add_hook(hook: Hook) -> Result<(), Status> {
    let (mut state, function) = (STATE.lock(), hook.target.function());
    state.hooks.add(hook).inspect(|()| state.route_export(function))
}

pub fn remove_hook(target: FunctionPointer) -> Result<(), Status> {
    let mut state = STATE.lock();
    state.hooks.remove(target).inspect(|()| state.route_export(target.function()))
}

/// Runs `edit`, and then rebuilds every function's chain.
fn update_state<R>(edit: impl FnOnce(&mut State) -> R) -> R {
    // No release was seen while nothing needed the tracker.
    if !IS_TRACKING.load(Relaxed) {
        tracker::forget_all();
    }
    let mut state = STATE.lock();
    let result = edit(&mut state);
    state.collect_needs();
    IS_TRACKING.store(state.needs.contains(Needs::OBJECTS), Relaxed);
    if state.is_published {
        for function in Function::ALL {
            CHAINS[function as usize].store(Some(state.build_chain(function)));
            state.route_export(function);
        }
    }
    result
}

impl State {
    fn collect_needs(&mut self) {
        let filter = |needs| if self.is_stopped { Needs::empty() } else { needs };
        let interceptor_needs =
            INTERCEPTORS.iter().map(|interceptor| filter(interceptor.get_needs()));
        let sink_needs: Vec<_> = SINKS.iter().map(|sink| filter(sink.get_needs())).collect();
        self.needs = interceptor_needs
            .chain(sink_needs.iter().copied())
            .chain([self.needs & Needs::PROFILING])
            .collect();
        self.sink_needs = sink_needs;
        // All other work depends on the tracker.
        if !(Needs::CALLS | Needs::CLOCK).contains(self.needs) {
            self.needs |= Needs::OBJECTS;
        }
    }

    fn build_chain(&mut self, function: Function) -> &'static Chain {
        let needs = self.needs;
        let members = (0..)
            .zip(INTERCEPTORS)
            .filter(|(_, interceptor)| interceptor.intercepts(function, needs));
        let mask = members.clone().map(|(bit, _)| 1 << bit).sum();
        let is_same =
            |(key, _): &&(ChainKey, _)| key.0 == mask && key.1 == needs && key.2 == self.sink_needs;
        if let Some(&(_, chain)) = self.built_chains.iter().find(is_same) {
            return chain;
        }
        let interceptors: Vec<_> = members.map(|(_, &interceptor)| interceptor).collect();
        let sinks = SINKS.iter().copied().zip(self.sink_needs.iter().copied());
        let sinks: Vec<_> = sinks.filter(|(_, needs)| !needs.is_empty()).collect();
        let mut restricting =
            interceptors.iter().filter(|it| !it.allows_fast_path(needs)).peekable();
        let is_restricted = restricting.peek().is_some();
        let fast_path = match (needs.contains(Needs::CALLS), &sinks[..]) {
            (false, _) if interceptors.is_empty() => FastPath::Unobserved,
            (false, _) if !is_restricted => FastPath::Tracked,
            (false, _) if restricting.all(|it| it.allows_counted_launch()) => FastPath::Counted,
            (true, [(sink, _)]) if !is_restricted && sink.allows_fast_path() => FastPath::Recorded,
            _ => FastPath::None,
        };
        let chain = Box::leak(Box::new(Chain {
            defers_cancellation: !interceptors.iter().all(|it| it.handles_cancellation())
                || !sinks.iter().all(|(it, _)| it.handles_cancellation()),
            fast_path,
            dispatcher: INTERCEPTORS
                .iter()
                .rfold(&Downstream, |inner, it| it.wrap_dispatcher(inner)),
            interceptors,
            sinks,
            needs,
        }));
        self.built_chains.push(((mask, needs, self.sink_needs.clone()), chain));
        chain
    }

    fn route_export(&self, function: Function) {
        let route = match (self.hooks.find_outermost(function), find_chain(function)) {
            (Some(hook), _) => Route::Hook(hook),
            (None, Some(chain)) if chain.is_empty() => Route::Driver,
            (None, _) => Route::Entry,
        };
        table::set_route(function, route);
    }
}
