//! The application's buffers, sub-buffers, images and allocations, by handle.

use std::sync::{Arc, Mutex};

use cl_sys as cl;
use rustc_hash::FxHashMap;

use super::accesses::History;
use super::guards::{
    GUARD_BYTES, Guards, HOST_ACCESS_FLAGS, HOST_POINTER_FLAGS, KERNEL_ACCESS_FLAGS,
};
use super::staging::Staging;
use super::{is_checking, lock, queues};
use crate::api::{OwnedAllocation, OwnedObject, RawArgument, Status, read_sizes};
use crate::call::{Call, Next};
use crate::sys::{self, ProcessLocal};
use crate::tracker;

/// The memory of a buffer, an image or an allocation, which other objects may share.
#[derive(Default)]
pub struct Memory {
    /// The application's handle of the buffer, or its pointer to the allocation.
    pub handle: RawArgument,
    pub context: RawArgument,
    /// The application's flags.
    pub flags: u64,
    /// The `host_ptr` of a `CL_MEM_USE_HOST_PTR` buffer.
    pub host_address: Option<u64>,
    pub guards: Option<Guards>,
    pub allocation: Option<Arc<OwnedAllocation>>,
    pub history: Arc<Mutex<History>>,
    pub staging: Mutex<Option<Arc<Staging>>>,
}

struct Object {
    /// The application's references, and one for each sub-buffer and image.
    reference_count: u32,
    parent: Option<RawArgument>,
    memory: Arc<Memory>,
    /// Keeps the application's buffer alive, if this is its sibling in the driver's view.
    _parent_reference: Option<OwnedObject<'static>>,
}

static OBJECTS: ProcessLocal<FxHashMap<RawArgument, Object>> = ProcessLocal::new();

pub fn find_memory(handle: RawArgument) -> Option<Arc<Memory>> {
    OBJECTS.lock().get(&handle).map(|object| object.memory.clone())
}

pub fn list_memory() -> Vec<Arc<Memory>> {
    let objects = OBJECTS.lock();
    sys::collect_or_end(
        objects.values().filter(|it| it.parent.is_none()).map(|it| it.memory.clone()),
    )
}

/// Precedes the creation of guards, so that a lack of memory cannot leave them visible. The further
/// entries are for the sub-buffers that are created after checking has ended.
pub fn reserve_entries() {
    sys::require_capacity(OBJECTS.lock().try_reserve(256));
}

pub fn insert_memory(memory: Memory) {
    insert_object(memory.handle, None, Arc::new(memory), None);
}

fn insert_object(
    handle: RawArgument,
    parent: Option<RawArgument>,
    memory: Arc<Memory>,
    parent_reference: Option<OwnedObject<'static>>,
) {
    let object = Object { reference_count: 1, parent, memory, _parent_reference: parent_reference };
    parent.into_iter().for_each(increment_count);
    sys::require_capacity(OBJECTS.lock().try_reserve(1));
    let _replaced = OBJECTS.lock().insert(handle, object);
}

fn increment_count(handle: RawArgument) {
    OBJECTS.lock().get_mut(&handle).into_iter().for_each(|object| object.reference_count += 1);
}

/// Removes one reference. Returns what must stay alive until the driver has seen the release.
pub fn decrement_count(handle: RawArgument) -> impl Sized {
    let (mut objects, mut removed, mut next) = (OBJECTS.lock(), Vec::new(), Some(handle));
    while let Some(handle) = next.take()
        && let Some(object) = objects.get_mut(&handle)
    {
        object.reference_count -= 1;
        if object.reference_count == 0 {
            next = object.parent;
            removed.extend(objects.remove(&handle));
        }
    }
    removed
}

pub fn retain_object(call: &mut Call, next: Next) {
    next.run(call);
    if call.has_succeeded() {
        increment_count(call.arguments()[0]);
    }
}

/// Counts the release first: afterwards, another thread may get the same handle.
pub fn release_object(call: &mut Call, next: Next) {
    let _removed = decrement_count(call.arguments()[0]);
    next.run(call);
}

pub fn create_buffer(call: &mut Call, next: Next) {
    let (flags, size) = (call.flags().unwrap_or(0), call.size().unwrap_or(0));
    reserve_entries();
    let guarded = is_plain(call).then(|| create_guarded_buffer(call, flags, size)).flatten();
    let guards = guarded.map(|(buffer, guards)| {
        call.return_object(buffer);
        guards
    });
    if guards.is_none() {
        next.run(call);
    }
    insert_created(call, guards);
}

/// Returns false if properties or vendors' flags may share the new memory with other APIs.
fn is_plain(call: &Call) -> bool {
    let known_flags = KERNEL_ACCESS_FLAGS | HOST_ACCESS_FLAGS | HOST_POINTER_FLAGS;
    call.flags().is_some_and(|flags| flags & !known_flags == 0)
        && call.properties_pointer().is_none_or(|list| list.is_null())
}

/// Records a new buffer or image that has its own memory. One from another API has no `host_ptr`.
fn insert_created(call: &Call, guards: Option<Guards>) -> Option<()> {
    let (handle, context) = (call.get_created_object()?.handle(), call.context()?.raw);
    let (flags, host_pointer) = (call.flags()?, call.host_ptr()?.address);
    let host_address = (flags & cl::CL_MEM_USE_HOST_PTR != 0).then_some(host_pointer);
    if let Some(allocation) = host_address.and_then(tracker::find_allocation_containing) {
        // Writes through the new object are not tracked.
        lock(&find_memory(allocation.identity().handle)?.history).mark_written(0..u64::MAX);
    } else if is_plain(call) {
        let memory = Memory { handle, context, flags, host_address, guards, ..Memory::default() };
        if host_pointer != 0 {
            lock(&memory.history).mark_written(0..u64::MAX);
        }
        insert_memory(memory);
    }
    Some(())
}

/// Returns `None` for an invalid call too, which then gets the driver's own error.
fn create_guarded_buffer(
    call: &Call,
    flags: u64,
    size: u64,
) -> Option<(OwnedObject<'static>, Guards)> {
    let has_one = |group: u64| (flags & group).count_ones() <= 1;
    let copies = flags & cl::CL_MEM_COPY_HOST_PTR != 0;
    let is_valid = has_one(KERNEL_ACCESS_FLAGS)
        && has_one(HOST_ACCESS_FLAGS)
        && flags & cl::CL_MEM_USE_HOST_PTR == 0
        && copies != call.host_ptr()?.is_null();
    let object = call.context().filter(|_| is_valid)?.to_object()?;
    let context = queues::find_context(call.chain, object);
    context.find_guard_method(size)?;
    let content = if copies { Some(call.read_initial_content()?) } else { None };
    Guards::create_buffer(&context, object, flags, size, content)
}

pub fn create_sub_buffer(call: &mut Call, next: Next) {
    let parent = call.arguments()[0];
    let Some(memory) = find_memory(parent) else { return next.run(call) };
    let mut parent_reference = None;
    match memory.guards.as_ref().filter(|it| it.get_parent().is_some() && memory.handle == parent) {
        Some(guards) => match create_sibling(call, &memory, guards) {
            Ok(sub_buffer) => {
                let parent = call.buffer().and_then(|parent| parent.to_object());
                parent_reference =
                    parent.and_then(|parent| OwnedObject::retain(call.chain.dispatcher, parent));
                call.return_object(sub_buffer);
            }
            Err(status) => call.fail_with_status(status),
        },
        None => next.run(call),
    }
    if call.get_created_object().is_some() {
        insert_object(call.result(), Some(parent), memory, parent_reference);
    }
}

/// Creates the application's sub-buffer from the hidden parent, since sub-buffers do not nest. The
/// bounds and the flags are validated and inherited against the application's buffer.
fn create_sibling(
    call: &Call,
    memory: &Memory,
    guards: &Guards,
) -> Result<OwnedObject<'static>, Status> {
    let is_region = call.buffer_create_type() == Some(cl::CL_BUFFER_CREATE_TYPE_REGION.into());
    let region = call.buffer_create_info().filter(|_| is_region).and_then(|it| it.read_sizes());
    let (Some(&[origin, size]), Some(parent)) = (region.as_deref(), guards.get_parent()) else {
        return Err(cl::CL_INVALID_VALUE);
    };
    if origin.checked_add(size).is_none_or(|end| end > guards.size) {
        return Err(cl::CL_INVALID_VALUE);
    }
    let mut flags = call.flags().unwrap_or(0);
    for group in [KERNEL_ACCESS_FLAGS, HOST_ACCESS_FLAGS] {
        match (flags & group, memory.flags & group) {
            (0, inherited) => flags |= inherited,
            (cl::CL_MEM_HOST_NO_ACCESS, _) | (_, 0 | cl::CL_MEM_READ_WRITE) => {}
            (own, inherited) if own == inherited => {}
            _ => return Err(cl::CL_INVALID_VALUE),
        }
    }
    call.chain.dispatcher.create_sub_buffer(parent, flags, GUARD_BYTES + origin, size)
}

pub fn create_image(call: &mut Call, next: Next) {
    next.run(call);
    // The last field of `cl_image_desc` is `mem_object`.
    let description = call.get_created_object().and_then(|_| call.image_desc()?.read_bytes());
    match description.and_then(|bytes| read_sizes(bytes).last()).filter(|&parent| parent != 0) {
        Some(parent) => {
            let insert = |memory| insert_object(call.result(), Some(parent), memory, None);
            find_memory(parent).map(insert)
        }
        None if is_checking(call.chain.needs) => insert_created(call, None),
        None => None,
    };
}
