//! Memory with guard bytes on both sides.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Weak};

use cl_sys as cl;

use super::lock;
use super::queues::{Context, GuardMethod, Queue};
use crate::api::{HostBlock, KernelArgument, ObjectRef, OwnedAllocation, OwnedObject};

/// As in `kernels.cl`. It is a multiple of the alignment of every guarded object.
pub const GUARD_BYTES: u64 = 4096;

pub const KERNEL_ACCESS_FLAGS: u64 =
    cl::CL_MEM_READ_WRITE | cl::CL_MEM_WRITE_ONLY | cl::CL_MEM_READ_ONLY;
pub const HOST_ACCESS_FLAGS: u64 =
    cl::CL_MEM_HOST_WRITE_ONLY | cl::CL_MEM_HOST_READ_ONLY | cl::CL_MEM_HOST_NO_ACCESS;
pub const HOST_POINTER_FLAGS: u64 =
    cl::CL_MEM_USE_HOST_PTR | cl::CL_MEM_ALLOC_HOST_PTR | cl::CL_MEM_COPY_HOST_PTR;

type SharedObject = Arc<OwnedObject<'static>>;

pub struct Guards {
    /// The bytes between the guards.
    pub size: u64,
    pattern: u8,
    storage: Storage,
    /// The queues that have initialized the guards, the oldest first, each with the command's event
    /// while that is pending in an out-of-order queue.
    initializations: Mutex<Vec<(u64, Weak<OwnedObject<'static>>)>>,
}

enum Storage {
    /// The application's buffer uses the middle of the block, and `whole` all of it.
    Host {
        block: Arc<HostBlock>,
        whole: Mutex<Option<SharedObject>>,
    },
    /// The application's buffer is a sub-buffer of this one.
    Parent(SharedObject),
    Allocation(Arc<OwnedAllocation>),
}

/// The data and both guards, as a kernel takes them.
pub enum PaddedMemory {
    Buffer(SharedObject),
    Allocation(Arc<OwnedAllocation>),
}

/// Whether commands in a queue can rely on the guards' content.
pub enum Initialization {
    Missing,
    /// They must wait for this event.
    Pending(SharedObject),
    Done,
}

impl Guards {
    fn new(size: u64, pattern: u8, storage: Storage) -> Self {
        Guards { size, pattern, storage, initializations: Mutex::default() }
    }

    pub fn from_allocation(allocation: Arc<OwnedAllocation>, size: u64) -> Self {
        Guards::new(size, choose_pattern(), Storage::Allocation(allocation))
    }

    /// Creates a buffer as `clCreateBuffer` does, and its guards.
    pub fn create_buffer(
        context: &Context,
        object: ObjectRef,
        flags: u64,
        size: u64,
        content: Option<&[u8]>,
    ) -> Option<(OwnedObject<'static>, Guards)> {
        let (method, dispatcher) = (context.find_guard_method(size)?, context.dispatcher);
        let (access_flags, pattern) = (flags & !HOST_POINTER_FLAGS, choose_pattern());
        if method == GuardMethod::HostBlock {
            let block = HostBlock::new(size as usize, GUARD_BYTES as usize, pattern, content)?;
            let (block, data) = (Arc::new(block), GUARD_BYTES..GUARD_BYTES + size);
            let flags = if flags == 0 { cl::CL_MEM_READ_WRITE } else { access_flags };
            let buffer = dispatcher.create_host_buffer(object, flags, &block, data)?;
            let storage = Storage::Host { block, whole: Mutex::default() };
            return Some((buffer, Guards::new(size, pattern, storage)));
        }
        let (padded_size, mut padded) = (size + 2 * GUARD_BYTES, Vec::new());
        if let Some(content) = content {
            padded.try_reserve_exact(padded_size as usize).ok()?;
            padded.resize(GUARD_BYTES as usize, pattern);
            padded.extend_from_slice(content);
            padded.resize(padded_size as usize, pattern);
        }
        let parent_flags = flags & (cl::CL_MEM_READ_WRITE | cl::CL_MEM_ALLOC_HOST_PTR);
        let content = content.map(|_| &padded[..]);
        let parent = dispatcher.create_buffer(object, parent_flags, padded_size, content)?;
        let buffer = dispatcher.create_sub_buffer(parent.as_ref(), access_flags, GUARD_BYTES, size);
        Some((buffer.ok()?, Guards::new(size, pattern, Storage::Parent(Arc::new(parent)))))
    }

    /// Returns the hidden parent, if the application's buffer is a sub-buffer.
    pub fn get_parent(&self) -> Option<ObjectRef<'_>> {
        let Storage::Parent(parent) = &self.storage else { return None };
        Some(OwnedObject::as_ref(parent))
    }

    pub fn get_host_block(&self) -> Option<&Arc<HostBlock>> {
        let Storage::Host { block, .. } = &self.storage else { return None };
        Some(block)
    }

    pub fn get_padded_memory(&self, queue: &Queue, object: ObjectRef) -> Option<PaddedMemory> {
        Some(match &self.storage {
            Storage::Parent(parent) => PaddedMemory::Buffer(parent.clone()),
            Storage::Allocation(allocation) => PaddedMemory::Allocation(allocation.clone()),
            Storage::Host { block, whole } => {
                let cached = lock(whole).clone();
                PaddedMemory::Buffer(cached.or_else(|| {
                    let context = object.query_object(cl::CL_QUEUE_CONTEXT)?;
                    let (dispatcher, all) =
                        (queue.context.dispatcher, 0..self.size + 2 * GUARD_BYTES);
                    let buffer = Arc::new(dispatcher.create_host_buffer(context, 0, block, all)?);
                    let _replaced = lock(whole).replace(buffer.clone());
                    Some(buffer)
                })?)
            }
        })
    }

    /// Releases the driver objects that the next launch can create again.
    pub fn release_cached_objects(&self) {
        if let Storage::Host { whole, .. } = &self.storage {
            let _buffer = lock(whole).take();
        }
    }

    /// Returns the `layout` argument of `restore_guards_of`.
    pub fn encode_layout(&self) -> u64 {
        u64::from(self.pattern) << 56 | self.size
    }

    /// Each queue initializes the guards itself, since a wait for another queue may never end.
    pub fn get_initialization(&self, queue: &Queue) -> Initialization {
        if matches!(self.storage, Storage::Host { .. }) {
            return Initialization::Done;
        }
        match lock(&self.initializations).iter().find(|(id, _)| *id == queue.id) {
            Some((_, event)) => {
                event.upgrade().map_or(Initialization::Done, Initialization::Pending)
            }
            None => Initialization::Missing,
        }
    }

    pub fn record_initialization(&self, queue: &Queue, event: Option<&SharedObject>) {
        const MAX_QUEUE_COUNT: usize = 16;
        let mut initializations = lock(&self.initializations);
        if initializations.len() == MAX_QUEUE_COUNT {
            initializations.remove(0);
        }
        initializations.push((queue.id, event.map(Arc::downgrade).unwrap_or_default()));
    }

    /// Has the next launch initialize the guards again, after a command that may change them.
    pub fn invalidate(&self) {
        lock(&self.initializations).clear();
    }
}

impl PaddedMemory {
    pub fn to_argument(&self) -> KernelArgument<'_> {
        match self {
            PaddedMemory::Buffer(buffer) => KernelArgument::Buffer(OwnedObject::as_ref(buffer)),
            PaddedMemory::Allocation(allocation) => KernelArgument::Allocation(allocation),
        }
    }
}

/// Converts an offset that `restore_guards_of` has logged to one from the start of the data.
pub fn decode_offset(logged_offset: u32, size: u64) -> i64 {
    let offset = i64::from(logged_offset) - GUARD_BYTES as i64;
    if offset < 0 { offset } else { (size & !15) as i64 + offset }
}

/// The inverse of [`decode_offset`].
pub fn encode_offset(offset: i64, size: u64) -> u32 {
    (GUARD_BYTES as i64 + if offset < 0 { offset } else { offset - (size & !15) as i64 }) as u32
}

/// Returns a byte value that differs between consecutive objects, so that a copy from one guard to
/// another is a change. Its repetitions are small finite floats, which arithmetic changes too.
fn choose_pattern() -> u8 {
    static COUNT: AtomicU8 = AtomicU8::new(0);
    0x91 + COUNT.fetch_add(1, Relaxed) % 32
}
