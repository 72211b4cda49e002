//! SVM and USM allocations. The driver frees one only after the commands that use it have ended.

use std::sync::Arc;

use cl_sys::{CL_MEM_SVM_FINE_GRAIN_BUFFER, CL_SUCCESS};

use super::guards::{GUARD_BYTES, Guards};
use super::objects::{self, Memory};
use super::{batches, lock, queues};
use crate::api::Function;
use crate::call::{Call, Handle, Next};

pub fn allocate(call: &mut Call, next: Next) {
    let (size, flags) = (call.size().unwrap_or(0), call.flags().unwrap_or(0));
    let Some(context) = call.context().and_then(Handle::to_object) else { return next.run(call) };
    objects::reserve_entries();
    let is_guardable = call.alignment().is_some_and(|alignment| alignment <= GUARD_BYTES)
        && queues::find_context(call.chain, context).find_guard_method(size).is_some();
    let padded = is_guardable.then(|| next.run_padded_allocation(call, GUARD_BYTES)).flatten();
    let is_guarded = padded.is_some();
    let Some(allocation) = padded.or_else(|| {
        call.reset();
        next.run_padded_allocation(call, 0)
    }) else {
        return;
    };
    let allocation = Arc::new(allocation);
    let memory = Memory {
        handle: call.result(),
        context: call.arguments()[0],
        flags,
        guards: is_guarded.then(|| Guards::from_allocation(allocation.clone(), size)),
        allocation: Some(allocation),
        ..Memory::default()
    };
    // The host writes these without a command.
    if flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
        || matches!(call.function, Function::clHostMemAllocINTEL | Function::clSharedMemAllocINTEL)
    {
        lock(&memory.history).mark_written(0..size);
    }
    objects::insert_memory(memory);
}

pub fn free(call: &mut Call, next: Next) {
    let memory = call.arguments().last().and_then(|&address| objects::find_memory(address));
    let memory = memory.filter(|memory| memory.context == call.arguments()[0]);
    let Some(memory @ Memory { allocation: Some(allocation), .. }) = memory.as_deref() else {
        return next.run(call);
    };
    let _removed = objects::decrement_count(memory.handle);
    if call.function == Function::clMemBlockingFreeINTEL {
        return call.fail_with_status(allocation.free_blocking());
    }
    allocation.free_when_dropped();
    call.fail_with_status(CL_SUCCESS);
    batches::report_use_at_free(call, memory);
    batches::collect_ended();
}

/// A callback of the application's gets its own pointers, and passes them to [`free`].
pub fn enqueue_free(call: &mut Call, next: Next) {
    let list: Vec<_> =
        call.list_freed_addresses().into_iter().filter_map(objects::find_memory).collect();
    if list.is_empty() || call.function != Function::clEnqueueSVMFree {
        return next.run(call);
    }
    next.run_free_as_drop(call, list.clone());
    for memory in list.iter().filter(|_| call.has_succeeded()) {
        if let Some(allocation) = &memory.allocation {
            allocation.free_when_dropped();
            drop(objects::decrement_count(memory.handle));
        }
    }
}
