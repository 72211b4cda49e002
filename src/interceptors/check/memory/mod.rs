//! The `memory` check: kernels that write outside their memory, and commands that use memory in a
//! state that does not allow it.
//!
//! Buffers and allocations get guard bytes on both sides (`guards`), which the application cannot
//! see (`objects`, `queries`). Each launch is followed by kernels that compare the guards and some
//! snapshots, and that write to a log on the device (`plan`, `launches`). The log is read once
//! per batch of launches, when the application waits anyway (`batches`).

mod accesses;
mod allocations;
mod batches;
mod faults;
mod findings;
mod guards;
mod launches;
mod objects;
mod plan;
mod queries;
mod queues;
mod staging;
mod workspace;

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::synchronization::{
    EnqueueCounter, Synchronization, classify_call, may_synchronize, run_with_callback_scope,
};
use super::{Checks, is_enabled, load_enabled_checks, source};
use crate::api::{Effect, Function, ObjectType, Returns, Scalar, Status};
use crate::call::{Call, Chain, Interceptor, Needs, Next, Observer};
use crate::tracker;

static ENQUEUE_CALLS: EnqueueCounter = EnqueueCounter::new();
/// The user events without a status. While there is one, commands may run in another order than
/// that of their calls, and a wait of ours may never end.
static PENDING_USER_EVENT_COUNT: AtomicU64 = AtomicU64::new(0);
/// The application has terminated commands through a user event, and so possibly some of ours.
static HAS_TERMINATED_COMMANDS: AtomicBool = AtomicBool::new(false);
/// The application uses command buffers, indirect access or ambiguous pointers, whose writes are not known.
static HAS_UNKNOWN_WRITES: AtomicBool = AtomicBool::new(false);
/// Counts the calls after which the application may know that commands have ended.
static SYNCHRONIZATION_COUNT: AtomicU64 = AtomicU64::new(0);

pub struct MemoryCheck;

impl Observer for MemoryCheck {
    fn start(&self) {
        load_enabled_checks();
    }

    fn get_needs(&self) -> Needs {
        if is_enabled(Checks::MEMORY) { Needs::SITES | Needs::MAPPINGS } else { Needs::empty() }
    }

    fn flush(&self, _chain: &'static Chain) {
        if is_enabled(Checks::MEMORY) {
            batches::drain_all();
        }
    }
}

impl Interceptor for MemoryCheck {
    fn intercepts(&self, function: Function, needs: Needs) -> bool {
        let is_checked = function.signature().event.is_some()
            || may_synchronize(function)
            || find_handler(function).is_some();
        is_enabled(Checks::MEMORY)
            && (is_checked && is_checking(needs) || find_hiding_handler(function).is_some())
    }

    fn intercept(&self, call: &mut Call, next: Next) {
        let synchronization = classify_call(call);
        let is_notification = synchronization == Some(Synchronization::Notification);
        if is_notification {
            SYNCHRONIZATION_COUNT.fetch_add(1, SeqCst);
        }
        let is_wait = synchronization == Some(Synchronization::Wait);
        let awaited = is_wait.then(|| queues::begin_wait(call)).flatten();
        {
            let _scope = call.signature.event.map(|_| {
                staging::register_enqueuing_thread();
                ENQUEUE_CALLS.enter()
            });
            match find_handler(call.function) {
                Some(handler) => handler(call, next),
                None if call.signature.event.is_some() => accesses::run_transfer(call, next),
                None => next.run(call),
            }
        }
        awaited.into_iter().for_each(|wait| wait.end(call));
        if !call.has_succeeded() {
            faults::report_fault(call);
        }
        if is_wait || synchronization == Some(Synchronization::Poll) {
            SYNCHRONIZATION_COUNT.fetch_add(1, SeqCst);
            batches::collect_ended();
            if call.has_succeeded() && (is_wait || has_polled_end(call)) {
                batches::await_ended(is_wait);
            }
        } else if call.signature.event.is_some() {
            batches::retire_if_due();
        }
        if is_notification {
            batches::collect_on_completion();
        }
    }
}

/// Returns false once observation has stopped, after which the tracker is stale.
fn is_checking(needs: Needs) -> bool {
    needs.contains(Needs::MAPPINGS)
}

/// Returns true if `call` has queried an event whose command has ended.
fn has_polled_end(call: &Call) -> bool {
    call.event().and(call.get_accepted_object(0)).is_some_and(|it| it.query_end_status().is_some())
}

/// Returns what runs in place of `Next::run` for `function`.
fn find_handler(function: Function) -> Option<fn(&mut Call, Next)> {
    use Function::*;
    Some(match function {
        clEnqueueNDRangeKernel | clEnqueueTask => launches::run_launch,
        clCreateBuffer | clCreateBufferWithProperties => objects::create_buffer,
        clSVMAlloc | clHostMemAllocINTEL | clDeviceMemAllocINTEL | clSharedMemAllocINTEL => {
            allocations::allocate
        }
        clCreateKernel | clCreateKernelsInProgram => source::create_kernels,
        clReleaseCommandQueue | clReleaseContext | clSetCommandQueueProperty => queues::release,
        clCreateUserEvent | clSetUserEventStatus | clEnqueueWaitSemaphoresKHR => count_user_events,
        clSetEventCallback => run_with_callback_scope,
        clCreateCommandBufferKHR | clSetKernelExecInfo => detect_unknown_writes,
        clSetKernelArg => return None,
        _ if function.signature().effect == Effect::SetsArgument => detect_ambiguous_pointer,
        _ => return find_hiding_handler(function),
    })
}

/// Returns the handlers that hide existing guards, even after observation has stopped.
fn find_hiding_handler(function: Function) -> Option<fn(&mut Call, Next)> {
    use Function::*;
    Some(match function {
        clCreateSubBuffer => objects::create_sub_buffer,
        clRetainMemObject => objects::retain_object,
        clReleaseMemObject => objects::release_object,
        _ if function.signature().returns == Returns::Handle(ObjectType::Image) => {
            objects::create_image
        }
        clEnqueueSVMFree | clEnqueueSVMFreeARM => allocations::enqueue_free,
        _ if function.signature().effect == Effect::Frees => allocations::free,
        clGetMemObjectInfo => queries::get_memory_info,
        clGetMemAllocInfoINTEL => queries::get_allocation_info,
        clGetContextInfo | clGetCommandQueueInfo | clGetEventInfo => queries::get_reference_count,
        _ => return None,
    })
}

/// A wait for a semaphore counts as a user event that is never set.
fn count_user_events(call: &mut Call, next: Next) {
    let status = call.execution_status().map(Status::from_raw);
    if status.is_some_and(|status| status < 0) {
        batches::collect_ended();
        HAS_TERMINATED_COMMANDS.store(true, SeqCst);
    }
    next.run(call);
    if call.has_succeeded() {
        let update = |count: u64| count.checked_add_signed(if status.is_some() { -1 } else { 1 });
        _ = PENDING_USER_EVENT_COUNT.try_update(SeqCst, SeqCst, update);
    }
}

fn detect_unknown_writes(call: &mut Call, next: Next) {
    use crate::api::constants::{CL_KERNEL_EXEC_INFO_SVM_PTRS, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL};
    next.run(call);
    let lists = [CL_KERNEL_EXEC_INFO_SVM_PTRS, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL];
    if call.has_succeeded() && call.param_name().is_none_or(|it| !lists.contains(&(it as u32))) {
        HAS_UNKNOWN_WRITES.store(true, SeqCst);
    }
}

/// A pointer outside all allocations, or between two adjacent ones, does not tell which one a kernel
/// writes.
fn detect_ambiguous_pointer(call: &mut Call, next: Next) {
    next.run(call);
    let pointer = call.arg_value().filter(|it| call.has_succeeded() && !it.is_null());
    let Some(address) = pointer.map(|pointer| pointer.address) else { return };
    let is_ambiguous = match [address - 1, address].map(tracker::find_allocation_containing) {
        [Some(preceding), Some(containing)] => preceding.id() != containing.id(),
        [preceding, containing] => preceding.or(containing).is_none(),
    };
    if is_ambiguous {
        HAS_UNKNOWN_WRITES.store(true, SeqCst);
    }
}

fn has_pending_user_events() -> bool {
    PENDING_USER_EVENT_COUNT.load(SeqCst) > 0
}

/// Locks a mutex that only a `ProcessLocal` leads to, and that a forked child therefore never sees.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
