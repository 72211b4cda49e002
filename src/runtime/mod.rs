//! Builds each function's chain from the observers' needs, runs calls through it, and orders the
//! work at exit.

mod chains;
mod hooks;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub use chains::{add_hook, find_chain, has_started, remove_hook};
use cl_sys::CL_OUT_OF_HOST_MEMORY;
pub use hooks::Hook;

use crate::api::{Function, ObjectRef, ObjectType, Returns};
use crate::call::{self, Call, Chain, Interceptor, Needs, Observer, Sink};
use crate::interceptors::capture::{ArgumentCapture, Capture, ProgramCapture};
use crate::interceptors::check::{ApiCheck, HostCheck, LeakCheck, MemoryCheck, RaceCheck};
use crate::interceptors::{
    build_cache::BuildCache, context_callbacks::ContextCallbacks, explain::Explain,
    overrides::Overrides, timing::Timing, tracking::Tracking,
};
use crate::sinks::{call_log::CallLog, recorder::Recorder, subscribers::Subscribers};
use crate::sys::{self, ReentrantOnce};
use crate::{callsite, diagnostics, tracker};

/// The outermost first. Those before `Tracking` see the tracker as it was before the call; those
/// after it can change the call without the tracker seeing that.
static INTERCEPTORS: &[&dyn Interceptor] = &[
    // A call that it rejects reaches no other interceptor.
    &ApiCheck,
    // The others see the source and the options that are built.
    &Overrides,
    // Sees the status that the application gets.
    &Explain,
    &RaceCheck,
    &LeakCheck,
    &Timing,
    &Capture,
    &ArgumentCapture,
    &Tracking,
    &ProgramCapture,
    &ContextCallbacks,
    // Their objects and commands stay hidden from the tracker.
    &MemoryCheck,
    &HostCheck,
    // To all others, a cached build is a real one.
    &BuildCache,
];

/// Subscribers come last, so that the calls which they make as they start are logged and recorded.
static SINKS: &[&dyn Sink] = &[&CallLog, &Recorder, &Subscribers];

fn list_observers() -> impl Iterator<Item = &'static dyn Observer> {
    let interceptors = INTERCEPTORS.iter().map(|&it| it as &dyn Observer);
    interceptors.chain(SINKS.iter().map(|&it| it as &dyn Observer))
}

/// Reads the settings, unless that is done, and returns the chain of `function`.
#[cold]
pub fn start(function: Function) -> &'static Chain {
    static STARTED: ReentrantOnce<()> = ReentrantOnce::new();
    let start_observers = || {
        diagnostics::start();
        callsite::detect_python();
        call::set_needs_listener(chains::rebuild_all);
        list_observers().for_each(|observer| observer.start());
        chains::publish_chains();
        sys::at_exit(finish_observers);
    };
    STARTED.get_or_start(start_observers, || false);
    // There is none for the calls that an observer makes as it starts.
    find_chain(function).unwrap_or_else(|| chains::build_chain(function))
}

/// Takes `call` through its chain. After a panic, it still reaches the driver exactly once.
#[inline]
pub fn run_chain(call: &mut Call) {
    let chain = call.chain;
    if sys::catch_panic_cancellable(|| chain.run(call)).is_none() {
        recover_from_panic(call);
    }
    if sys::is_memory_exhausted() {
        sys::catch_panic(stop_observing);
    }
    if call.signature.returns == Returns::Handle(ObjectType::Context) && call.has_succeeded() {
        finish_before_drivers();
    }
}

#[cold]
fn recover_from_panic(call: &mut Call) {
    sys::catch_panic(stop_observing);
    if sys::catch_panic_cancellable(|| call.forward()).is_none() {
        call.fail_with_status(CL_OUT_OF_HOST_MEMORY);
    }
}

/// Runs `work` for a function of the C API. A panic ends the observation, and returns `None`.
pub fn contain_panic<R>(work: impl FnOnce() -> R) -> Option<R> {
    let result = sys::catch_panic(work);
    if result.is_none() {
        sys::catch_panic(stop_observing);
    }
    result
}

fn stop_observing() {
    if chains::stop_observers() {
        let cause =
            if sys::is_memory_exhausted() { "a lack of memory" } else { "an internal error" };
        log::error!("{cause} has ended tracing, recording and checking; the application continues");
    }
}

/// Has the observers emit what they have buffered, such as the commands that have finished.
pub fn flush_observers() {
    if let Some(chain) = find_chain(Function::clFinish) {
        list_observers().for_each(|observer| observer.flush(chain));
    }
}

/// Assigns an id to a platform or a device that the application gets without an OpenCL call.
pub fn register_external_object(chain: &Chain, object: ObjectRef) {
    if chain.needs.contains(Needs::OBJECTS) {
        tracker::find_or_register(chain, object);
    }
}

/// Exit handlers run last to first. One that is registered after a driver has created a context
/// precedes the driver's own, and so runs while OpenCL still works.
fn finish_before_drivers() {
    extern "C" fn flush_and_finish() {
        contain_panic(flush_observers);
        finish_observers();
    }
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if !IS_REGISTERED.swap(true, Relaxed) {
        sys::at_exit(flush_and_finish);
    }
}

extern "C" fn finish_observers() {
    for observer in list_observers() {
        contain_panic(|| observer.finish());
    }
}
