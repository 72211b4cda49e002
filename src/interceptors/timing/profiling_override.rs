//! Turns profiling on for the application's queues, and hides that and the events that time
//! commands.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cl_sys::{
    CL_CONTEXT_REFERENCE_COUNT, CL_EVENT_COMMAND_QUEUE, CL_EVENT_REFERENCE_COUNT,
    CL_KERNEL_REFERENCE_COUNT, CL_MEM_REFERENCE_COUNT, CL_PROFILING_INFO_NOT_AVAILABLE,
    CL_PROGRAM_REFERENCE_COUNT, CL_QUEUE_ON_DEVICE, CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES,
    CL_QUEUE_REFERENCE_COUNT, CL_SAMPLER_REFERENCE_COUNT,
};

use super::pending::{self, PollScope};
use crate::api::constants::CL_QUEUE_PROPERTIES_ARRAY;
use crate::api::notifications::NotificationGuard;
use crate::api::{Function, ObjectType, OwnedObject, parameter, read_integer};
use crate::call::{Call, Handle, Next};
use crate::tracker::{self, Flag};

const REFERENCE_COUNT_QUERIES: [u32; 7] = [
    CL_CONTEXT_REFERENCE_COUNT,
    CL_QUEUE_REFERENCE_COUNT,
    CL_MEM_REFERENCE_COUNT,
    CL_SAMPLER_REFERENCE_COUNT,
    CL_PROGRAM_REFERENCE_COUNT,
    CL_KERNEL_REFERENCE_COUNT,
    CL_EVENT_REFERENCE_COUNT,
];

/// Whether the application would notice an object that an event of ours keeps alive.
static HAS_DESTRUCTOR_CALLBACKS: AtomicBool = AtomicBool::new(false);

/// Returns what runs in place of `Next::run` for `function`.
pub fn find_handler(function: Function) -> Option<fn(&mut Call, Next)> {
    use Function::*;
    Some(match function {
        clCreateCommandQueue
        | clCreateCommandQueueWithProperties
        | clCreateCommandQueueWithPropertiesKHR => create_queue,
        clSetCommandQueueProperty => set_queue_property,
        clGetEventProfilingInfo => get_profiling_info,
        clGetContextInfo
        | clGetCommandQueueInfo
        | clGetMemObjectInfo
        | clGetSamplerInfo
        | clGetProgramInfo
        | clGetKernelInfo
        | clGetEventInfo => get_object_info,
        clSetContextDestructorCallback | clSetMemObjectDestructorCallback => |call, next| {
            HAS_DESTRUCTOR_CALLBACKS.store(true, Relaxed);
            next.run(call);
        },
        clReleaseCommandQueue | clReleaseContext | clReleaseMemObject => release_object,
        _ => return None,
    })
}

/// Returns true if the object in the first argument has `flag`.
fn has_flag(call: &Call, flag: Flag) -> bool {
    call.get_handle(0).and_then(Handle::find_entry).is_some_and(|entry| entry.has_flag(flag))
}

/// An event keeps its queue, its context and some of its memory alive.
fn release_object(call: &mut Call, next: Next) {
    let entry = call.get_handle(0).and_then(Handle::find_entry);
    let is_last_reference = entry.is_none_or(|entry| entry.get_reference_count() <= 1);
    match entry.map(|entry| entry.id()) {
        _ if is_last_reference && HAS_DESTRUCTOR_CALLBACKS.load(Relaxed) => {
            pending::poll_all_queues(call.chain, PollScope::Final);
        }
        Some(id) if id.object_type == ObjectType::Queue => {
            pending::poll_queue(call.chain, id.id, PollScope::All)
        }
        _ if call.function == Function::clReleaseMemObject => {}
        _ => pending::poll_all_queues(call.chain, PollScope::Oldest),
    }
    next.run(call);
}

fn create_queue(call: &mut Call, next: Next) {
    let is_flags = |pair: &[u64; 2]| pair[0] == u64::from(CL_QUEUE_PROPERTIES);
    let list = call.properties_pointer();
    // A list that cannot be read to its end is the driver's to reject.
    let is_unreadable = list.is_some_and(|list| !list.is_null() && list.read_bytes().is_none());
    let terminator = list.is_some_and(|list| !list.is_null()).then_some(0);
    let list: Option<Vec<u64>> = list.map(|list| list.read_elements().collect());
    let pairs = list.as_deref().unwrap_or_default().as_chunks().0;
    let flags = call
        .properties()
        .or(pairs.iter().find(|pair| is_flags(pair)).map(|pair| pair[1]))
        .unwrap_or(0);

    // A size is invalid on a host queue. Whether PoCL accepts it depends on the other properties.
    let has_size = pairs.iter().any(|pair| pair[0] == u64::from(cl_sys::CL_QUEUE_SIZE));
    let is_overridden = !is_unreadable
        && !has_size
        && flags & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE) == 0;
    if is_overridden {
        let (flags, mut pairs) = (flags | CL_QUEUE_PROFILING_ENABLE, pairs.to_vec());
        match pairs.iter_mut().find(|pair| is_flags(pair)) {
            Some(pair) => pair[1] = flags,
            None => pairs.push([CL_QUEUE_PROPERTIES.into(), flags]),
        }
        let _notification_guard = NotificationGuard::new();
        match list {
            Some(_) => next.run_with_properties(call, &pairs),
            None => next.run_with_flags(call, parameter::properties, flags),
        }
        // The application's own properties decide whether the call fails, and with which error.
        if call.result() == 0 {
            call.reset();
        }
    }
    if !call.has_returned() {
        next.run(call);
    }
    let Some(queue) = call.get_created_object() else { return };
    let entry = super::query_profiling(call.chain, queue);
    if is_overridden && entry.has_flag(Flag::Profiled) {
        entry.set_flag(Flag::HidesProfiling, true);
        let list = list.map(|list| list.into_iter().chain(terminator).collect());
        entry.with_metadata(|metadata| metadata.queue_properties = list);
    }
}

/// OpenCL 1.0 can switch profiling. It stays on, and only its hiding follows the application.
fn set_queue_property(call: &mut Call, next: Next) {
    let queue = call.command_queue().and_then(Handle::find_entry);
    let (Some(queue), Some(flags)) =
        (queue.filter(|it| it.has_flag(Flag::Profiled)), call.properties())
    else {
        queue.inspect(|queue| queue.set_flag(Flag::ProfilingKnown, false));
        return next.run(call);
    };
    next.run_with_flags(call, parameter::properties, flags & !CL_QUEUE_PROFILING_ENABLE);
    if queue.has_flag(Flag::HidesProfiling) {
        call.clear_output_flags(parameter::old_properties, CL_QUEUE_PROFILING_ENABLE);
    }
    if call.has_succeeded() && flags & CL_QUEUE_PROFILING_ENABLE != 0 {
        queue.set_flag(Flag::HidesProfiling, call.enable() == Some(0));
    }
}

fn get_profiling_info(call: &mut Call, next: Next) {
    let known_event = call.event().and_then(Handle::find_entry).filter(|event| event.is_alive());
    // An untraced extension may have created the event. Once the driver accepts it, its queue decides.
    let entry = known_event.or_else(|| {
        next.run_without_param_value(call);
        let queue = call
            .get_accepted_object(0)
            .and_then(|event| event.query_integer(CL_EVENT_COMMAND_QUEUE));
        call.reset();
        tracker::find(ObjectType::Queue, queue?)
    });
    match entry.is_some_and(|entry| entry.has_flag(Flag::HidesProfiling)) {
        true => call.fail_with_status(CL_PROFILING_INFO_NOT_AVAILABLE),
        false => next.run(call),
    }
}

fn get_object_info(call: &mut Call, next: Next) {
    let name = call.param_name().unwrap_or(0) as u32;
    // An event of ours holds references that a finished command would not.
    if REFERENCE_COUNT_QUERIES.contains(&name) {
        pending::poll_all_queues(call.chain, PollScope::All);
    }
    if let Some(properties) = query_own_properties(call, name) {
        return call.write_param_value(bytemuck::cast_slice(&properties));
    }
    next.run(call);
    match (call.function, name) {
        (Function::clGetCommandQueueInfo, CL_QUEUE_PROPERTIES)
            if has_flag(call, Flag::HidesProfiling) =>
        {
            call.clear_output_flags(parameter::param_value, CL_QUEUE_PROFILING_ENABLE);
        }
        (Function::clGetEventInfo, CL_EVENT_REFERENCE_COUNT) if has_flag(call, Flag::Timed) => {
            if let Some(count) =
                call.param_value().and_then(|value| value.read_bytes()).map(read_integer)
            {
                call.write_param_value(&(count as u32).saturating_sub(1).to_ne_bytes());
            }
        }
        _ => {}
    }
}

/// Drivers differ in how they repeat a property list, so this queries a reference queue that is
/// created with the application's own.
fn query_own_properties(call: &Call, name: u32) -> Option<Vec<u64>> {
    let queue = call.command_queue().filter(|_| name == CL_QUEUE_PROPERTIES_ARRAY)?;
    let own_list =
        queue.find_entry()?.read_metadata(|metadata| metadata.queue_properties.clone())??;
    let reference_queue = OwnedObject::create_sibling_queue(queue.to_object()?, &own_list)?;
    reference_queue.as_ref().query_list(CL_QUEUE_PROPERTIES_ARRAY).ok()
}
