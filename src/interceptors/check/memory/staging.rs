//! Guarded copies of `CL_MEM_USE_HOST_PTR` buffers, whose neighboring bytes are the application's.
//!
//! A launch runs on the copy, and a kernel then merges the bytes that it changed into the buffer,
//! which stays the driver's own between launches. A command of another thread between those steps
//! would not see the launch's writes, so only a process with one enqueuing thread uses copies.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use super::guards::Guards;
use super::lock;
use super::objects::Memory;
use super::queues::Queue;
use crate::api::{ObjectRef, OwnedObject};
use crate::call::get_thread_number;

const MAX_STAGING_BYTES: u64 = 16 << 20;
const NO_THREAD: u32 = 0;
const SEVERAL_THREADS: u32 = u32::MAX;

static ENQUEUING_THREAD: AtomicU32 = AtomicU32::new(NO_THREAD);
/// The thread that has a [`StagingScope`].
static STAGING_THREAD: AtomicU32 = AtomicU32::new(NO_THREAD);

pub struct Staging {
    /// Only the order of one queue allows its reuse.
    queue_id: u64,
    pub buffer: OwnedObject<'static>,
    pub guards: Guards,
}

/// While it exists, no other thread enqueues a command.
pub struct StagingScope(());

/// Precedes each command. A second thread ends all staging, and lets a staged launch return first.
pub fn register_enqueuing_thread() {
    let thread = get_thread_number();
    if ENQUEUING_THREAD.load(SeqCst) == thread {
        return;
    }
    if ENQUEUING_THREAD.load(SeqCst) != SEVERAL_THREADS
        && ENQUEUING_THREAD.compare_exchange(NO_THREAD, thread, SeqCst, SeqCst).is_err()
    {
        ENQUEUING_THREAD.store(SEVERAL_THREADS, SeqCst);
    }
    while ![NO_THREAD, thread].contains(&STAGING_THREAD.load(SeqCst)) {
        std::thread::yield_now();
    }
}

impl StagingScope {
    /// Returns `None` if another thread has ever enqueued a command.
    pub fn enter() -> Option<StagingScope> {
        let thread = get_thread_number();
        STAGING_THREAD.compare_exchange(NO_THREAD, thread, SeqCst, SeqCst).ok()?;
        let scope = StagingScope(());
        (ENQUEUING_THREAD.load(SeqCst) == thread).then_some(scope)
    }
}

impl Drop for StagingScope {
    fn drop(&mut self) {
        STAGING_THREAD.store(NO_THREAD, SeqCst);
    }
}

/// Returns a guarded buffer of `size` bytes for launches in `queue`, which is `object`.
pub fn find_staging(
    memory: &Memory,
    queue: &Queue,
    object: ObjectRef,
    size: u64,
) -> Option<Arc<Staging>> {
    let cached = lock(&memory.staging).clone();
    cached.filter(|it| it.queue_id == queue.id && it.guards.size == size).or_else(|| {
        let context = object.query_object(cl_sys::CL_QUEUE_CONTEXT);
        let context = context.filter(|_| size <= MAX_STAGING_BYTES)?;
        let (buffer, guards) = Guards::create_buffer(&queue.context, context, 0, size, None)?;
        let staging = Arc::new(Staging { queue_id: queue.id, buffer, guards });
        let _replaced = lock(&memory.staging).replace(staging.clone());
        Some(staging)
    })
}
