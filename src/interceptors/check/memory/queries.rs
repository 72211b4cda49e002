//! Answers queries as if there were no guards.

use cl_sys as cl;

use super::guards::{GUARD_BYTES, HOST_POINTER_FLAGS};
use super::objects::{self, Memory};
use super::{batches, lock, queues};
use crate::api::constants::{CL_MEM_ALLOC_BASE_PTR_INTEL, CL_MEM_ALLOC_SIZE_INTEL};
use crate::api::{ObjectRef, ObjectType};
use crate::call::{Call, Next};
use crate::tracker;

pub fn get_memory_info(call: &mut Call, next: Next) {
    next.run(call);
    let (Some(object), Some(name)) = (call.get_accepted_object(0), call.param_name()) else {
        return;
    };
    let name = name as u32;
    if name == cl::CL_MEM_USES_SVM_POINTER && is_in_guarded_allocation(call) {
        return call.write_param_value(&1u32.to_ne_bytes());
    }
    let Some(memory) = objects::find_memory(object.handle()) else { return };
    let Some(guards) = &memory.guards else { return };
    let is_root = object.handle() == memory.handle;
    let has_hidden_parent = || {
        guards.get_parent().is_some_and(|parent| {
            object.query_integer(cl::CL_MEM_ASSOCIATED_MEMOBJECT) == Some(parent.handle())
        })
    };
    match name {
        cl::CL_MEM_HOST_PTR => call.write_param_value(&0usize.to_ne_bytes()),
        cl::CL_MEM_FLAGS => {
            let flags = query_flags(call, object, &memory);
            call.write_param_value(&flags.to_ne_bytes());
        }
        cl::CL_MEM_OFFSET if has_hidden_parent() => call.subtract_from_param_value(GUARD_BYTES),
        cl::CL_MEM_ASSOCIATED_MEMOBJECT if has_hidden_parent() => {
            let parent = if is_root { 0 } else { memory.handle as usize };
            call.write_param_value(&parent.to_ne_bytes());
        }
        _ => {}
    }
}

/// Returns true if the call's buffer uses the start of an allocation, which the driver does not
/// know as the start.
fn is_in_guarded_allocation(call: &Call) -> bool {
    let parent = call.memobj().and_then(|buffer| buffer.find_entry()?.get_info().parent);
    let allocation = parent.filter(|parent| parent.id.object_type == ObjectType::Allocation);
    allocation.and_then(|it| objects::find_memory(it.handle)).is_some_and(|it| it.guards.is_some())
}

/// Drivers differ in the defaults that they add to a buffer's flags, so this queries a small
/// reference buffer. Other objects inherit the flags that describe the host pointer.
fn query_flags(call: &Call, object: ObjectRef, memory: &Memory) -> u64 {
    let query_reference = || {
        let context = object.query_object(cl::CL_MEM_CONTEXT)?;
        let content = (memory.flags & cl::CL_MEM_COPY_HOST_PTR != 0).then_some(&[0u8][..]);
        let reference = call.chain.dispatcher.create_buffer(context, memory.flags, 1, content)?;
        reference.as_ref().query_integer(cl::CL_MEM_FLAGS)
    };
    (object.handle() == memory.handle).then(query_reference).flatten().unwrap_or_else(|| {
        let flags = object.query_integer(cl::CL_MEM_FLAGS).unwrap_or(0);
        flags & !HOST_POINTER_FLAGS | memory.flags & HOST_POINTER_FLAGS
    })
}

pub fn get_allocation_info(call: &mut Call, next: Next) {
    next.run(call);
    let entry = call.ptr().and_then(|pointer| tracker::find_allocation_containing(pointer.address));
    let memory = entry.and_then(|entry| objects::find_memory(entry.identity().handle));
    let Some(memory) = memory.filter(|it| it.guards.is_some() && call.has_succeeded()) else {
        return;
    };
    match call.param_name().unwrap_or(0) as u32 {
        CL_MEM_ALLOC_SIZE_INTEL => call.subtract_from_param_value(2 * GUARD_BYTES),
        CL_MEM_ALLOC_BASE_PTR_INTEL => {
            call.write_param_value(&(memory.handle as usize).to_ne_bytes())
        }
        _ => {}
    }
}

/// Handles the queries of contexts, queues and events.
pub fn get_reference_count(call: &mut Call, next: Next) {
    let name = call.param_name().unwrap_or(0) as u32;
    if matches!(name, cl::CL_CONTEXT_REFERENCE_COUNT | cl::CL_QUEUE_REFERENCE_COUNT) {
        batches::collect_ended();
        queues::list_queues().iter().for_each(|queue| queue.release_workspaces());
        for memory in objects::list_memory() {
            let _staging = lock(&memory.staging).take();
            memory.guards.as_ref().inspect(|guards| guards.release_cached_objects());
        }
    }
    next.run(call);
    let own_count = match (call.get_accepted_object(0), name) {
        (Some(event), cl::CL_EVENT_REFERENCE_COUNT) => batches::count_references(event.handle()),
        (Some(context), cl::CL_CONTEXT_REFERENCE_COUNT) => count_context_references(call, context),
        _ => 0,
    };
    if own_count > 0 {
        call.subtract_from_param_value(own_count);
    }
}

/// Returns the references that our program and the hidden parents hold. Only some drivers count
/// those of objects, which a temporary buffer reveals.
fn count_context_references(call: &Call, context: ObjectRef) -> u64 {
    let has_parent = |memory: &Memory| {
        memory.context == context.handle()
            && memory.guards.as_ref().is_some_and(|guards| guards.get_parent().is_some())
    };
    let object_count = objects::list_memory().iter().filter(|it| has_parent(it)).count() as u64
        + u64::from(queues::has_program(context.handle()));
    if object_count == 0 {
        return 0;
    }
    let before = context.query_integer(cl::CL_CONTEXT_REFERENCE_COUNT);
    let _buffer = call.chain.dispatcher.create_buffer(context, 0, 1, None);
    if context.query_integer(cl::CL_CONTEXT_REFERENCE_COUNT) > before { object_count } else { 0 }
}
