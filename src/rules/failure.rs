//! A failed call, and the objects that it concerns.

use std::ops::Deref;

use super::error_descriptions::format_status;
use super::text::quote_text;
use crate::api::constants::*;
use crate::api::{ObjectRef, ObjectType, ParameterKind, RawArgument, Status, ValueType};
use crate::call::{Call, Handle};
use crate::tracker;

#[derive(Clone, Copy)]
pub struct Failure<'a> {
    pub call: &'a Call<'a>,
    /// `CL_SUCCESS` for a function that fails by returning NULL.
    pub status: Status,
}

/// A handle among the arguments.
#[derive(Clone, Copy)]
pub struct HandleArgument<'a> {
    pub handle: Handle<'a>,
    pub parameter_name: &'static str,
    /// Its index, if the parameter is a list.
    pub element_index: Option<usize>,
}

impl<'a> Deref for Failure<'a> {
    type Target = Call<'a>;

    fn deref(&self) -> &Call<'a> {
        self.call
    }
}

impl<'a> Failure<'a> {
    /// Returns the function, its kernel if it has one, and the error.
    pub fn format_title(&self) -> String {
        format!("{}: {}", format_call_name(self), format_status(self.status))
    }

    /// Returns the object with this handle for queries, if it is known to be alive.
    pub fn find_object(
        &self,
        object_type: ObjectType,
        handle: RawArgument,
    ) -> Option<ObjectRef<'a>> {
        tracker::find(object_type, handle)?.to_object(self.call)
    }

    /// Returns the first cause that `diagnose` finds for a handle among the arguments. A list is
    /// read only up to its first unknown handle, since its length may be what is wrong.
    pub fn diagnose_handles(
        &self,
        diagnose: &mut dyn FnMut(HandleArgument<'a>) -> Option<String>,
    ) -> Option<String> {
        self.signature.params.iter().enumerate().find_map(|(index, param)| {
            let ValueType::Handle(object_type) = param.element.value_type else { return None };
            let describe = |element_index, raw| HandleArgument {
                handle: Handle { call: self.call, object_type, raw },
                parameter_name: param.name,
                element_index,
            };
            if param.is_value() {
                return diagnose(describe(None, self.get_integer(index)?));
            }
            let list =
                self.get_pointer(index).filter(|_| matches!(param.kind, ParameterKind::In(_)))?;
            for (element_index, raw) in list.read_elements().enumerate() {
                let cause = diagnose(describe(Some(element_index), raw));
                if cause.is_some() || tracker::find(object_type, raw).is_none() {
                    return cause;
                }
            }
            None
        })
    }

    /// Returns the context of the first argument that has one.
    pub fn find_context(&self) -> Option<ObjectRef<'a>> {
        let handles =
            (0..self.signature.params.len()).filter_map(|index| self.call.get_handle(index));
        // An event need not keep its context alive.
        handles
            .filter(|it| it.object_type != ObjectType::Event)
            .find_map(|it| query_context(it.to_object()?))
    }

    /// Returns the devices that the call concerns: the one that it names, its queue's, or its
    /// context's.
    pub fn list_devices(&self) -> Vec<ObjectRef<'a>> {
        let call = self.call;
        let recording_queue = || {
            let queues =
                call.command_buffer()?.to_object()?.query_objects(CL_COMMAND_BUFFER_QUEUES_KHR);
            if let [queue] = queues[..] { Some(queue) } else { None }
        };
        let queue = || call.command_queue().and_then(Handle::to_object).or_else(recording_queue);
        let devices = call.device().and_then(Handle::to_object).map(|device| vec![device]);
        let devices = devices.or_else(|| Some(queue()?.query_objects(CL_QUEUE_DEVICE)));
        devices
            .or_else(|| Some(self.find_context()?.query_objects(CL_CONTEXT_DEVICES)))
            .unwrap_or_default()
    }

    /// Returns the device, if the call can concern only one.
    pub fn find_device(&self) -> Option<ObjectRef<'a>> {
        if let [device] = self.list_devices()[..] { Some(device) } else { None }
    }

    /// Returns the greatest value of a query among the devices, if they all answer it.
    pub fn query_device_maximum(&self, name: u32) -> Option<u64> {
        let values: Option<Vec<_>> =
            self.list_devices().iter().map(|it| it.query_integer(name)).collect();
        values?.into_iter().max()
    }
}

impl HandleArgument<'_> {
    /// Returns the error for an invalid handle in this parameter.
    pub fn get_invalid_status(self) -> Status {
        match self.parameter_name {
            "event_wait_list" => CL_INVALID_EVENT_WAIT_LIST,
            _ => self.handle.object_type.get_invalid_status(),
        }
    }

    /// Returns `kernel`, or `event_wait_list[2]`.
    pub fn format_name(self) -> String {
        match self.element_index {
            Some(index) => format!("{}[{index}]", self.parameter_name),
            None => self.parameter_name.into(),
        }
    }
}

/// Returns the function of `call`, and its kernel if it has one.
pub fn format_call_name(call: &Call) -> String {
    let label = call.kernel().and_then(|kernel| kernel.find_entry()?.label());
    let label = label.map(|label| format!(" {}", quote_text(label.as_bytes()))).unwrap_or_default();
    format!("{}{label}", call.function.name())
}

/// Returns the context that `object` is, or belongs to.
pub fn query_context(object: ObjectRef) -> Option<ObjectRef> {
    object.query_object(match object.object_type() {
        ObjectType::Context => return Some(object),
        ObjectType::Queue => CL_QUEUE_CONTEXT,
        ObjectType::Buffer | ObjectType::Image | ObjectType::Pipe => CL_MEM_CONTEXT,
        ObjectType::Sampler => CL_SAMPLER_CONTEXT,
        ObjectType::Program => CL_PROGRAM_CONTEXT,
        ObjectType::Kernel => CL_KERNEL_CONTEXT,
        ObjectType::Event => CL_EVENT_CONTEXT,
        ObjectType::CommandBuffer => {
            return query_context(object.query_object(CL_COMMAND_BUFFER_QUEUES_KHR)?);
        }
        _ => return None,
    })
}
