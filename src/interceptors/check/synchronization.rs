//! The calls through which an application learns that commands have ended, and the calls that other
//! threads make meanwhile.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::api::{Effect, Function};
use crate::call::{Call, Next};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Synchronization {
    /// Returns after commands have ended.
    Wait,
    /// May reveal, when it returns, that commands have ended.
    Poll,
    /// The end of earlier commands may become known at any later time, without a call.
    Notification,
}

static HAS_DESTRUCTOR_CALLBACKS: AtomicBool = AtomicBool::new(false);

/// Returns true if [`classify_call`] must see the calls of `function`.
pub fn may_synchronize(function: Function) -> bool {
    let has_blocking_form = function.signature().blocking.is_some();
    has_blocking_form || sets_destructor(function) || classify_function(function, true).is_some()
}

pub fn classify_call(call: &Call) -> Option<Synchronization> {
    if sets_destructor(call.function) {
        HAS_DESTRUCTOR_CALLBACKS.store(true, Relaxed);
    }
    match call.is_blocking() {
        true => Some(Synchronization::Wait),
        false => classify_function(call.function, HAS_DESTRUCTOR_CALLBACKS.load(Relaxed)),
    }
}

/// Runs `clSetEventCallback` so that the checks of the callback's own calls never query its event.
pub fn run_with_callback_scope(call: &mut Call, next: Next) {
    next.run_with_callback_prologue(call, || ());
}

fn sets_destructor(function: Function) -> bool {
    use Function::*;
    matches!(
        function,
        clSetMemObjectDestructorCallback
            | clSetMemObjectDestructorAPPLE
            | clSetContextDestructorCallback
    )
}

fn classify_function(function: Function, has_destructors: bool) -> Option<Synchronization> {
    use Function::*;
    Some(match function {
        _ if function.signature().effect == Effect::Waits => Synchronization::Wait,
        clMemBlockingFreeINTEL => Synchronization::Wait,
        clReleaseMemObject | clReleaseCommandQueue | clReleaseContext if has_destructors => {
            Synchronization::Notification
        }
        clGetEventInfo
        | clGetEventProfilingInfo
        | clReleaseCommandQueue
        | clReleaseContext
        | clSVMFreeWithPropertiesKHR => Synchronization::Poll,
        clSetEventCallback
        | clEnqueueNativeKernel
        | clEnqueueSVMFree
        | clEnqueueSVMFreeARM
        | clEnqueueReleaseGLObjects
        | clEnqueueReleaseEGLObjectsKHR
        | clEnqueueReleaseExternalMemObjectsKHR
        | clEnqueueReleaseVA_APIMediaSurfacesINTEL
        | clEnqueueReleaseGrallocObjectsIMG
        | clEnqueueSignalSemaphoresKHR => Synchronization::Notification,
        _ => return None,
    })
}

/// Counts the calls that enqueue a command: the started ones in the high half, and those in
/// progress in the low half.
pub struct EnqueueCounter(AtomicU64);

/// One call in progress.
pub struct EnqueueScope {
    counter: &'static EnqueueCounter,
    initial_counts: u64,
}

const STARTED_CALL: u64 = 1 << 32 | 1;

impl EnqueueCounter {
    pub const fn new() -> Self {
        EnqueueCounter(AtomicU64::new(0))
    }

    pub fn enter(&'static self) -> EnqueueScope {
        EnqueueScope { counter: self, initial_counts: self.0.fetch_add(STARTED_CALL, SeqCst) }
    }

    /// Returns true if no call is in progress.
    pub fn is_idle(&self) -> bool {
        self.0.load(SeqCst) as u32 == 0
    }
}

impl EnqueueScope {
    /// Returns true if no other call has overlapped this one so far.
    pub fn is_exclusive(&self) -> bool {
        let expected = self.initial_counts.wrapping_add(STARTED_CALL);
        self.initial_counts as u32 == 0 && self.counter.0.load(SeqCst) == expected
    }
}

impl Drop for EnqueueScope {
    fn drop(&mut self) {
        self.counter.0.fetch_sub(1, SeqCst);
    }
}
