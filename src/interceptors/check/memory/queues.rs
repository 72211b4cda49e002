//! What the check keeps for each context and each queue.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use cl_sys as cl;
use once_cell::race::OnceBox;
use rustc_hash::FxHashMap;

use super::accesses::WRITE_COUNT;
use super::batches::{self, Batch, SubmittedBatch};
use super::guards::GUARD_BYTES;
use super::lock;
use super::workspace::Workspace;
use crate::api::{Dispatcher, Function, ObjectRef, OwnedObject, RawArgument};
use crate::call::{Call, Chain, Next};
use crate::sys::ProcessLocal;
use crate::tracker::{self, EntryRef};

/// How a buffer gets its guards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GuardMethod {
    /// It uses the middle of a block of host memory, as CPU devices can at no cost. It stays a
    /// top-level buffer, which PoCL requires for images and native kernels.
    HostBlock,
    /// It is a sub-buffer of a padded parent.
    SubBuffer,
}

pub struct Context {
    pub dispatcher: &'static dyn Dispatcher,
    entry: EntryRef,
    guard_method: Option<GuardMethod>,
    max_allocation_bytes: u64,
    /// `None` inside if the build has failed.
    program: OnceBox<Option<OwnedObject<'static>>>,
}

pub struct Queue {
    pub id: u64,
    pub context: Arc<Context>,
    pub is_in_order: bool,
    pub is_profiling: bool,
    pub has_faulted: AtomicBool,
    /// The queue's writes up to this `WRITE_COUNT` have ended.
    pub awaited_write_count: Arc<AtomicU64>,
    /// The batches that take further commands. A thread removes one while it enqueues.
    pub open_batches: Mutex<Vec<Batch>>,
    pub idle_workspaces: Mutex<Vec<Workspace>>,
}

static CONTEXTS: ProcessLocal<FxHashMap<u64, Arc<Context>>> = ProcessLocal::new();
static QUEUES: ProcessLocal<FxHashMap<u64, Arc<Queue>>> = ProcessLocal::new();

/// Returns the value for `id`. `create` runs without the lock.
fn find_or_insert<T: Send + Sync>(
    map: &'static ProcessLocal<FxHashMap<u64, Arc<T>>>,
    id: u64,
    create: impl FnOnce() -> Option<T>,
) -> Option<Arc<T>> {
    let known = map.lock().get(&id).cloned();
    known.or_else(|| {
        let created = Arc::new(create()?);
        Some(map.lock().entry(id).or_insert_with(|| created.clone()).clone())
    })
}

pub fn find_context(chain: &Chain, object: ObjectRef) -> Arc<Context> {
    let entry = tracker::find_or_register(chain, object);
    let create = || {
        let devices = object.query_objects(cl::CL_CONTEXT_DEVICES);
        let limits = devices.iter().map(|it| it.query_integer(cl::CL_DEVICE_MAX_MEM_ALLOC_SIZE));
        let guard_method = choose_guard_method(&devices);
        if guard_method.is_none() {
            log::warn!(
                "the devices of {} allow no guard bytes; kernels' writes outside its objects are not checked",
                entry.id()
            );
        }
        Some(Context {
            dispatcher: chain.dispatcher,
            entry: entry.downgrade(),
            guard_method,
            max_allocation_bytes: limits.min().flatten().unwrap_or(0).min(isize::MAX as u64),
            program: OnceBox::new(),
        })
    };
    find_or_insert(&CONTEXTS, entry.id().id, create).expect("`create` returns a context")
}

fn choose_guard_method(devices: &[ObjectRef]) -> Option<GuardMethod> {
    let is_supported = |device: &ObjectRef| {
        let alignment_bits = device.query_integer(cl::CL_DEVICE_MEM_BASE_ADDR_ALIGN).unwrap_or(0);
        (8 * GUARD_BYTES).is_multiple_of(alignment_bits)
            && device.query_version(cl::CL_DEVICE_VERSION) >= (1, 1)
            && device.query_integer(cl::CL_DEVICE_COMPILER_AVAILABLE) == Some(1)
    };
    let is_cpu = |device: &ObjectRef| {
        let device_type = device.query_integer(cl::CL_DEVICE_TYPE).unwrap_or(0);
        device_type & !cl::CL_DEVICE_TYPE_DEFAULT == cl::CL_DEVICE_TYPE_CPU
    };
    match devices {
        _ if !devices.iter().all(is_supported) => None,
        [_, ..] if devices.iter().all(is_cpu) => Some(GuardMethod::HostBlock),
        // With several devices, a use of the parent would migrate the application's data.
        [device] if !device.is_pocl_device() => Some(GuardMethod::SubBuffer),
        _ => None,
    }
}

impl Context {
    /// Returns `None` if an object of `size` bytes cannot have guards.
    pub fn find_guard_method(&self, size: u64) -> Option<GuardMethod> {
        let max_size = self.max_allocation_bytes.saturating_sub(2 * GUARD_BYTES);
        self.guard_method.filter(|_| (1..=max_size).contains(&size))
    }

    /// Returns the program of `kernels.cl`, which the first call builds.
    pub fn get_program(&self, context: ObjectRef) -> Option<ObjectRef<'_>> {
        let build = || {
            let source = std::ffi::CString::new(include_str!("kernels.cl")).unwrap_or_default();
            let program = self.dispatcher.build_source(context, &source).inspect_err(|status| {
                log::warn!("the memory check's kernels failed to build ({status}); kernels' writes are not checked");
            });
            Box::new(program.ok())
        };
        self.program.get_or_init(build).as_ref().map(OwnedObject::as_ref)
    }
}

pub fn has_program(context: RawArgument) -> bool {
    CONTEXTS.lock().values().any(|it| {
        it.entry.upgrade().is_some_and(|entry| entry.identity().handle == context)
            && it.program.get().is_some_and(Option::is_some)
    })
}

/// Returns the state of the call's `command_queue`, if that is known to be valid.
pub fn find_queue(call: &Call) -> Option<Arc<Queue>> {
    let entry = call.command_queue()?.find_entry()?;
    let (id, object) = (entry.id().id, entry.to_object(call)?);
    find_or_insert(&QUEUES, id, || {
        let properties = object.query_integer(cl::CL_QUEUE_PROPERTIES)?;
        Some(Queue {
            id,
            context: find_context(call.chain, object.query_object(cl::CL_QUEUE_CONTEXT)?),
            is_in_order: properties & cl::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
            is_profiling: properties & cl::CL_QUEUE_PROFILING_ENABLE != 0,
            has_faulted: AtomicBool::new(false),
            awaited_write_count: Arc::default(),
            open_batches: Mutex::default(),
            idle_workspaces: Mutex::default(),
        })
    })
}

pub fn list_queues() -> Vec<Arc<Queue>> {
    QUEUES.lock().values().cloned().collect()
}

impl Queue {
    pub fn release_workspaces(&self) {
        let _workspaces = std::mem::take(&mut *lock(&self.idle_workspaces));
    }
}

/// A call that returns after all earlier commands of a queue have ended.
pub struct Wait {
    queue: Arc<Queue>,
    write_count: u64,
    /// The batches whose logs the call flushes.
    batches: Vec<Arc<SubmittedBatch>>,
}

/// Has the application's own wait cover the reads of the queue's logs. A flush now would start
/// transfers before the `host` check has sampled their destinations.
pub fn begin_wait(call: &Call) -> Option<Wait> {
    let queue =
        find_queue(call).filter(|it| it.is_in_order || call.function == Function::clFinish)?;
    batches::submit_without_flush(&queue, &|_| true);
    let batches = batches::list_submitted_to(&queue);
    Some(Wait { queue, write_count: WRITE_COUNT.load(SeqCst), batches })
}

impl Wait {
    pub fn end(self, call: &Call) {
        if !call.has_succeeded() {
            return self.batches.iter().for_each(|batch| batch.flush());
        }
        if call.function == Function::clFinish {
            // Rusticl 22.3 returns before the events are complete, and skips flushed commands.
            self.batches.iter().for_each(|batch| batch.wait_for_end());
        }
        self.queue.awaited_write_count.fetch_max(self.write_count, SeqCst);
    }
}

/// Drops the state of a queue that is released or changed, and of each released context, so that
/// none of our objects keeps them alive.
pub fn release(call: &mut Call, next: Next) {
    let is_changed = call.function == Function::clSetCommandQueueProperty;
    let entry = call.command_queue().and_then(|queue| queue.find_entry());
    if let Some(entry) = entry.filter(|entry| is_changed || entry.get_reference_count() == 0) {
        let queue = QUEUES.lock().remove(&entry.id().id);
        queue.inspect(batches::close_queue);
    }
    let is_released = |_: &u64, context: &mut Arc<Context>| {
        context.entry.upgrade().is_none_or(|entry| entry.get_reference_count() == 0)
    };
    let released: Vec<_> = CONTEXTS.lock().extract_if(is_released).collect();
    drop(released);
    next.run(call);
}
