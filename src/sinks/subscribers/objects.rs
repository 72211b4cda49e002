//! The events of objects, from their construction to their destruction.

use std::ffi::c_void;
use std::ptr::null;

use cl_sys as cl;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::types::*;
use super::{deliver_with_call, is_subscribed};
use crate::api::{Function, ObjectRef, ObjectType};
use crate::call::{AccessMode, Call, Handle, IS_IN_CALLBACK, MemoryAccess, ObjectInfo, Pointer};
use crate::format::Object;
use crate::sys::{ForkSafeMutex, Guard};
use crate::tracker;

/// An object is associated with a queue again after this many others.
const MAX_QUEUE_COUNT: usize = 64;

struct SubscriberState {
    properties: clshim_object,
    /// Whether its construction was delivered.
    is_announced: bool,
    /// The ids of the queues on which it has been used, the newest first.
    queue_ids: Vec<u64>,
}

type Shard = ForkSafeMutex<FxHashMap<Object, SubscriberState>>;

static STATES: [Shard; 64] =
    [const { ForkSafeMutex::new(FxHashMap::with_hasher(FxBuildHasher)) }; _];

fn get_shard(object: Object) -> &'static Shard {
    &STATES[object.id as usize % STATES.len()]
}

/// Locks the shard of `id`. If that cannot grow, observing ends.
fn lock_for_insertion(id: Object) -> Guard<FxHashMap<Object, SubscriberState>> {
    let mut states = get_shard(id).lock();
    if states.try_reserve(1).is_err() {
        crate::sys::end_for_lack_of_memory();
    }
    states
}

pub fn clear_states() {
    STATES.iter().for_each(|shard| shard.lock().clear());
}

/// Returns 0 for the types that have no stream.
fn get_stream(object: Object) -> clshim_streams {
    match object.object_type {
        ObjectType::Buffer | ObjectType::Pipe => CLSHIM_STREAM_BUFFERS,
        ObjectType::Image => CLSHIM_STREAM_IMAGES,
        ObjectType::Sampler => CLSHIM_STREAM_SAMPLERS,
        ObjectType::Allocation => CLSHIM_STREAM_ALLOCATIONS,
        ObjectType::Program => CLSHIM_STREAM_PROGRAMS,
        _ => 0,
    }
}

fn create_event(
    object: Object,
    event_type: clshim_event_type,
    properties: &clshim_object,
) -> clshim_event {
    clshim_event { object: properties, ..clshim_event::new(get_stream(object), event_type) }
}

pub fn deliver_creation(call: &Call, object: ObjectRef, info: &ObjectInfo) {
    let id = info.identity.id;
    if !is_subscribed(get_stream(id)) {
        return;
    }
    let mut properties = query_properties(object, info, call.function == Function::clCreateBuffer);
    if let Some(code) = call.strings().or(call.binaries()).or(call.il()).map(Pointer::read_blobs) {
        properties.size = code.iter().map(|blob| blob.len() as u64).sum();
    }
    let state =
        SubscriberState { properties, is_announced: !IS_IN_CALLBACK.get(), queue_ids: Vec::new() };
    lock_for_insertion(id).insert(id, state);
    deliver_with_call(call, create_event(id, CLSHIM_EVENT_CONSTRUCTED, &properties));
    if info.parent.is_some() {
        deliver_with_call(call, create_event(id, CLSHIM_EVENT_ASSOCIATED_WITH_PARENT, &properties));
    }
}

pub fn deliver_release(call: &Call, id: Object, references: u32) {
    let find =
        || Some(get_shard(id).lock().get(&id).filter(|state| state.is_announced)?.properties);
    if let Some(properties) = is_subscribed(get_stream(id)).then(find).flatten() {
        deliver_with_call(
            call,
            clshim_event { references, ..create_event(id, CLSHIM_EVENT_RELEASED, &properties) },
        );
    }
}

pub fn deliver_destruction(call: &Call, id: Object) {
    let state = (get_stream(id) != 0).then(|| get_shard(id).lock().remove(&id)).flatten();
    if let Some(state) = state.filter(|state| state.is_announced) {
        deliver_with_call(call, create_event(id, CLSHIM_EVENT_DESTROYED, &state.properties));
    }
}

pub fn deliver_build(call: &Call) {
    let handle @ 1.. = call.get_built_program() else { return };
    let id = tracker::find(ObjectType::Program, handle).map_or(0, |entry| entry.id().id);
    let program = Object { object_type: ObjectType::Program, id };
    let known = get_shard(program).lock().get(&program).map(|state| state.properties);
    let properties =
        known.unwrap_or(clshim_object { handle: handle as *mut c_void, id, ..Default::default() });
    let options = call.options().filter(|options| options.read_bytes().is_some());
    let text = options.map_or(null(), |options| options.address as *const _);
    deliver_with_call(
        call,
        clshim_event { text, ..create_event(program, CLSHIM_EVENT_BUILT, &properties) },
    );
}

pub fn deliver_access(call: &Call, access: &MemoryAccess) {
    let id = access.info.identity.id;
    let is_delivered = is_subscribed(get_stream(id)) && !IS_IN_CALLBACK.get();
    let Some(queue) = call.get_accepted_object(0).filter(|_| is_delivered) else { return };
    let queue_id = tracker::find_or_register(call.chain, queue).id().id;
    let (properties, is_new_queue) = associate_with_queue(id, queue_id).unwrap_or_else(|| {
        // The object is older than its stream's subscription.
        let properties = query_properties(access.object, &access.info, false);
        let state = SubscriberState { properties, is_announced: false, queue_ids: vec![queue_id] };
        lock_for_insertion(id).entry(id).or_insert(state);
        (properties, true)
    });
    let create_event = |event_type| clshim_event {
        queue: queue.handle() as _,
        ..create_event(id, event_type, &properties)
    };
    if is_new_queue {
        deliver_with_call(call, create_event(CLSHIM_EVENT_ASSOCIATED_WITH_QUEUE));
    }
    let Some(mode) = access.mode else { return };
    let kernel_name = call.kernel().and_then(Handle::find_entry).and_then(|kernel| kernel.label());
    let event = clshim_event {
        access: match mode {
            AccessMode::Read => CLSHIM_ACCESS_READ,
            AccessMode::Write => CLSHIM_ACCESS_WRITE,
            AccessMode::ReadWrite => CLSHIM_ACCESS_READ_WRITE,
        },
        argument: access.argument_index.unwrap_or(CLSHIM_NO_ARGUMENT),
        kernel: call.kernel().map_or(0, |kernel| kernel.raw) as _,
        kernel_name: kernel_name.map_or(null(), |name| name.as_ptr()),
        ..create_event(CLSHIM_EVENT_ACCESSED)
    };
    deliver_with_call(call, event);
}

/// Returns the properties of a known object, and true if it has not been used on that queue.
fn associate_with_queue(id: Object, queue_id: u64) -> Option<(clshim_object, bool)> {
    let mut states = get_shard(id).lock();
    let state = states.get_mut(&id)?;
    let is_new = !state.queue_ids.contains(&queue_id);
    if is_new {
        state.queue_ids.insert(0, queue_id);
        state.queue_ids.truncate(MAX_QUEUE_COUNT);
    }
    Some((state.properties, is_new))
}

/// Queries the driver, which knows what an object has inherited or has imported from another API.
fn query_properties(object: ObjectRef, info: &ObjectInfo, is_plain_buffer: bool) -> clshim_object {
    fn query<T: bytemuck::Pod>(object: ObjectRef, name: u32) -> T {
        object.query_value(name).unwrap_or(T::zeroed())
    }
    let (id, parent) = (info.identity.id, info.parent.map_or(0, |parent| parent.handle) as _);
    let handle = object.handle() as _;
    let mut properties = clshim_object {
        handle,
        id: id.id,
        size: info.size,
        flags: info.mem_flags,
        parent,
        ..Default::default()
    };
    if id.object_type.is_mem() {
        properties.flags = Some(query(object, cl::CL_MEM_FLAGS))
            .filter(|&flags| flags != 0)
            .unwrap_or(info.mem_flags);
        (properties.mem_type, properties.offset) = match is_plain_buffer {
            true => (cl::CL_MEM_OBJECT_BUFFER, 0),
            false => (query(object, cl::CL_MEM_TYPE), query(object, cl::CL_MEM_OFFSET)),
        };
    }
    if id.object_type == ObjectType::Image {
        let image = object.as_image();
        [properties.channel_order, properties.channel_type] = query(image, cl::CL_IMAGE_FORMAT);
        properties.width = query(image, cl::CL_IMAGE_WIDTH);
        properties.height = query(image, cl::CL_IMAGE_HEIGHT);
        properties.depth = query(image, cl::CL_IMAGE_DEPTH);
        properties.array_size = query(image, cl::CL_IMAGE_ARRAY_SIZE);
    }
    if id.object_type == ObjectType::Sampler {
        properties.normalized_coords = query(object, cl::CL_SAMPLER_NORMALIZED_COORDS);
        properties.addressing_mode = query(object, cl::CL_SAMPLER_ADDRESSING_MODE);
        properties.filter_mode = query(object, cl::CL_SAMPLER_FILTER_MODE);
    }
    properties
}
