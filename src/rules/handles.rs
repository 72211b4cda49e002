//! Handles that are invalid or belong to different contexts, and events.

use super::error_descriptions;
use super::failure::{Failure, HandleArgument, query_context};
use super::kernel_faults::describe_pending_kernels;
use super::released::describe_released;
use super::text::{format_id, format_object};
use crate::api::constants::*;
use crate::api::{
    Function, Length, ObjectRef, ObjectType, ParameterKind, RawArgument, Status, ValueType,
};
use crate::tracker;

pub fn diagnose_list_length(failure: &Failure) -> Option<String> {
    let (params, arguments) = (failure.signature.params, failure.arguments());
    params.iter().zip(arguments).find_map(|(param, &list)| {
        let (ParameterKind::In(Length::Given(index)), ValueType::Handle(_)) =
            (param.kind, param.element.value_type)
        else {
            return None;
        };
        let (counter, count) = (params[usize::from(index)].name, arguments[usize::from(index)]);
        let is_wait_list = param.name == "event_wait_list";
        let matches_status = is_wait_list == (failure.status == CL_INVALID_EVENT_WAIT_LIST);
        let (name, may_be_empty) = (param.name, may_be_empty(failure.function, param.name));
        Some(match (count, list) {
            _ if !matches_status => return None,
            (1.., 0) => format!("{counter} is {count}, but {name} is NULL. Pass the list."),
            (0, 1..) if may_be_empty => format!(
                "{counter} is 0, but {name} is not NULL. Pass its length, or NULL for an empty list."
            ),
            (0, _) if !may_be_empty => format!(
                "{counter} is 0, but {name} must have at least one element. \
                 Pass its length, or skip the call if the list is empty."
            ),
            _ => return None,
        })
    })
}

/// Returns true if the specification allows NULL and a length of 0 for this list of handles.
fn may_be_empty(function: Function, list_name: &str) -> bool {
    let name = function.name();
    match list_name {
        "event_wait_list" | "input_headers" | "mem_list" | "handles" => true,
        "device_list" => function.is_build(),
        "queues" => function == Function::clEnqueueCommandBufferKHR,
        "mem_objects" => name.contains("Acquire") || name.contains("Release"),
        _ => false,
    }
}

pub fn diagnose_invalid_handle(failure: &Failure) -> Option<String> {
    failure.diagnose_handles(&mut |argument| {
        let matches_status = match argument.parameter_name {
            "event_wait_list" => {
                matches!(failure.status, CL_INVALID_EVENT_WAIT_LIST | CL_INVALID_EVENT)
            }
            // A command buffer supplies the queue.
            "command_queue" if failure.command_buffer().is_some() && argument.handle.raw == 0 => {
                false
            }
            _ => {
                failure.status == argument.handle.object_type.get_invalid_status()
                    || failure.status == CL_SUCCESS
            }
        };
        let cause = matches_status.then(|| {
            describe_invalid_handle(argument.handle.object_type, argument.handle.raw)
                .or(diagnose_memory_type(argument))
        });
        Some(format!("{} {}", argument.format_name(), cause??))
    })
}

/// What is wrong with a handle, and the fix, to follow the handle's name in a sentence.
pub fn describe_invalid_handle(kind: ObjectType, handle: RawArgument) -> Option<String> {
    let noun = if kind.is_mem() { "memory object" } else { kind.name() };
    let other = || {
        ObjectType::list_all()
            .find_map(|other| tracker::find(other, handle).filter(|entry| entry.is_alive()))
    };
    Some(match (tracker::find(kind, handle), handle) {
        (_, 0) => format!("is NULL. Check the call that should have given this {noun}."),
        (Some(entry), _) if entry.is_alive() => return None,
        (Some(entry), _) => format!("is {}", describe_released(entry.downgrade())),
        (None, _) => match other() {
            Some(other) => {
                format!("is {}, which is no {noun}. Pass the right handle.", other.id())
            }
            None => format!(
                "is {handle:#x}, which is no {noun} that clshim has seen or remembers. \
                 Check that the variable is set, and the object not released."
            ),
        },
    })
}

/// An image where a buffer belongs, or the reverse: both are a `cl_mem`.
fn diagnose_memory_type(argument: HandleArgument) -> Option<String> {
    let memory = argument.handle.to_object().filter(|_| argument.handle.object_type.is_mem())?;
    let is_buffer = memory.query_integer(CL_MEM_TYPE)? == u64::from(CL_MEM_OBJECT_BUFFER);
    let expected = if is_buffer { "image" } else { "buffer" };
    (argument.parameter_name.ends_with(expected)).then(|| {
        format!(
            "is {}, which is no {expected}. Use the function for its kind.",
            format_object(memory)
        )
    })
}

pub fn diagnose_mixed_contexts(failure: &Failure) -> Option<String> {
    let mut first = None;
    failure.diagnose_handles(&mut |argument| {
        let object = argument.handle.to_object()?;
        compare_contexts(first.or_else(|| first.replace(object))?, object)
    })
}

pub fn compare_contexts(first: ObjectRef, second: ObjectRef) -> Option<String> {
    let (first_context, second_context) = (query_context(first)?, query_context(second)?);
    let describe = |object: ObjectRef, context: ObjectRef| match object.object_type() {
        ObjectType::Context => format!("the call is for {}", format_object(context)),
        _ => format!("{} belongs to {}", format_object(object), format_object(context)),
    };
    (first_context.handle() != second_context.handle()).then(|| {
        format!(
            "{}, but {}. Create the objects of one call in one context.",
            describe(first, first_context),
            describe(second, second_context)
        )
    })
}

pub fn diagnose_device_outside_context(failure: &Failure) -> Option<String> {
    let context = failure.find_context()?;
    let members = context.query_objects(CL_CONTEXT_DEVICES);
    failure.diagnose_handles(&mut |argument| {
        let device = argument
            .handle
            .to_object()
            .filter(|_| argument.handle.object_type == ObjectType::Device)?;
        let is_outside =
            !members.is_empty() && members.iter().all(|one| one.handle() != argument.handle.raw);
        is_outside.then(|| {
            format!(
                "{} is {} {}, which is not in {}. Create the context with it.",
                argument.format_name(),
                format_id(ObjectType::Device, argument.handle.raw),
                format_object(device),
                format_object(context)
            )
        })
    })
}

pub fn diagnose_failed_event(failure: &Failure) -> Option<String> {
    failure.diagnose_handles(&mut |argument| {
        let event = argument
            .handle
            .to_object()
            .filter(|_| argument.handle.object_type == ObjectType::Event)?;
        let status = event.query_integer(CL_EVENT_COMMAND_EXECUTION_STATUS)? as Status;
        (status < 0).then(|| {
            format!(
                "{} is {}, which ended with {}. Fix what made that fail.{}",
                argument.format_name(),
                format_object(event),
                // PoCL reports -1 for every failed command, and does not mean CL_DEVICE_NOT_FOUND.
                if status == -1 {
                    "an error (-1)".into()
                } else {
                    error_descriptions::format_status(status)
                },
                describe_pending_kernels(failure).unwrap_or_default()
            )
        })
    })
}

pub fn diagnose_missing_timestamps(failure: &Failure) -> Option<String> {
    let event = failure.call.event()?.to_object()?;
    if event.query_integer(CL_EVENT_COMMAND_TYPE)? == u64::from(CL_COMMAND_USER) {
        return Some(format!(
            "{} is a user event. Query the event of a command.",
            format_object(event)
        ));
    }
    let queue =
        failure.find_object(ObjectType::Queue, event.query_integer(CL_EVENT_COMMAND_QUEUE)?)?;
    let is_hidden =
        tracker::find(ObjectType::Queue, queue.handle())?.has_flag(tracker::Flag::HidesProfiling);
    if is_hidden
        || queue.query_integer(CL_QUEUE_PROPERTIES as u32)? & CL_QUEUE_PROFILING_ENABLE == 0
    {
        return Some(format!(
            "{} does not profile its commands. Create it with CL_QUEUE_PROFILING_ENABLE.",
            format_object(queue)
        ));
    }
    (event.query_integer(CL_EVENT_COMMAND_EXECUTION_STATUS)? as Status > CL_COMPLETE)
        .then(|| "the event's command has not finished. Wait for it first.".into())
}
