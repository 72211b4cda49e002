//! The events. `process` is an index into the recording's processes, `thread` is the 1 of `T1`, and
//! a time is in nanoseconds since the recording began, unless it is on a device's clock.

use std::io::Write;

use clshim::api::{Function, ObjectType, Status};
use clshim::format::text::Line;
use clshim::format::{Annotation, Content, Mark, Object, Value, Values};

use super::catalog::{Catalog, DeviceId, OperationId, OriginId, RegionId, StackId, StratumId};
use super::parameter_types::TypedValue;

pub struct Call<'a> {
    pub process: usize,
    pub thread: u32,
    /// The number of calls that enclose it.
    pub depth: usize,
    /// The innermost region that the thread is in.
    pub region: Option<RegionId>,
    pub function: Function,
    pub start_time: u64,
    pub end_time: u64,
    pub inputs: Values<'a>,
    pub outputs: Values<'a>,
    /// `None` if it has not returned.
    pub status: Option<Status>,
    /// Set if it failed, also without an error status, as `clSVMAlloc` does.
    pub explanation: Option<&'a Explanation>,
    /// The size of the memory object that it created.
    pub allocated_bytes: u64,
    /// Set for a command, a wait, a build, a creation and an `UnownedRetain`.
    pub stack: Option<StackId>,
    pub annotation: Option<Annotation>,
}

pub struct Explanation {
    pub stack: Option<StackId>,
    pub text: String,
}

impl<'a> Call<'a> {
    pub fn duration(&self) -> u64 {
        self.end_time - self.start_time
    }

    pub fn has_failed(&self) -> bool {
        self.status.is_some_and(|status| status != 0 || self.explanation.is_some())
    }

    pub fn has_succeeded(&self) -> bool {
        self.status == Some(0) && self.explanation.is_none()
    }

    /// Returns true if it is a transfer that waits for its end.
    #[inline]
    pub fn is_blocking(&self) -> bool {
        let index = self.function.signature().blocking;
        matches!(index.and_then(|index| self.get_input(index.into())), Some(Value::Number(1..)))
    }

    pub fn is_wait(&self) -> bool {
        matches!(self.function, Function::clFinish | Function::clWaitForEvents)
    }

    /// Returns true if the inputs include the `queue` or the `event` of a command.
    pub fn names_command(&self, queue: u64, event: u64) -> bool {
        self.list_input_ids(ObjectType::Queue).any(|id| id == queue)
            || self.list_input_ids(ObjectType::Event).any(|id| id == event)
    }

    /// Returns the ids of the objects of `object_type` among the inputs, including those in lists.
    pub fn list_input_ids(&self, object_type: ObjectType) -> impl Iterator<Item = u64> {
        self.inputs.filter_map(move |value| match value {
            Value::Object(object) if object.object_type == object_type => Some(object.id),
            _ => None,
        })
    }

    /// Returns the id of the program of a build, a compilation or a link.
    pub fn get_built_program(&self) -> Option<u64> {
        match self.find_input("program").or(self.outputs.last())? {
            Value::Object(program) => Some(program.id),
            _ => None,
        }
    }

    pub fn explanation_text(&self) -> &'a str {
        self.explanation.map_or("", |explanation| &explanation.text)
    }

    /// Returns the argument of the input parameter at `parameter_index`.
    #[inline]
    pub fn get_input(&self, parameter_index: usize) -> Option<Value<'a>> {
        let mut inputs = self.inputs;
        for parameter in &self.function.signature().params[..parameter_index] {
            if parameter.is_value() {
                inputs.next()?;
            } else if parameter.kind.is_input() {
                inputs.take_nested()?;
            }
        }
        inputs.find(|value| !matches!(value, Value::Truncated(_)))
    }

    /// Returns the argument of the input parameter `name`.
    pub fn find_input(&self, name: &str) -> Option<Value<'a>> {
        self.get_input(self.function.find_parameter(name)?)
    }

    /// Returns the bytes that it copied for `CL_MEM_COPY_HOST_PTR`: a transfer without a command.
    pub fn get_copied_bytes(&self) -> Option<u64> {
        let copies = |flags| matches!(flags, Value::Number(bits) if bits & cl_sys::CL_MEM_COPY_HOST_PTR != 0);
        let has_allocated = self.allocated_bytes > 0 && self.status.is_some();
        (has_allocated && self.find_input("flags").is_some_and(copies))
            .then_some(self.allocated_bytes)
    }

    /// Returns the value of a `clSetKernelArg`, if its type is known.
    pub fn get_typed_argument(&self, catalog: &Catalog) -> Option<TypedValue<'a>> {
        let mut inputs = (self.function == Function::clSetKernelArg).then_some(self.inputs)?;
        let [Some(Value::Object(kernel)), Some(Value::Number(index)), _, Some(Value::Bytes(bytes))] =
            std::array::from_fn(|_| inputs.next())
        else {
            return None;
        };
        let kernel = &catalog.operations[catalog.find_kernel(self.process, kernel.id)?];
        kernel.parameter_types.get(usize::try_from(index).ok()?)?.as_ref()?.apply_to(bytes)
    }

    /// Appends the call's log line to `text`, without a newline.
    pub fn write_line(&self, catalog: &Catalog, text: &mut Vec<u8>) {
        self.write_begin(catalog, text);
        self.write_end(catalog, text);
    }

    /// Appends the line up to the end of the inputs.
    pub fn write_begin(&self, catalog: &Catalog, text: &mut Vec<u8>) {
        self.with_line(catalog, text, |line| {
            line.write_begin(self.thread, self.function, self.inputs)
        });
        if let Some(argument) = self.get_typed_argument(catalog) {
            text.pop();
            _ = write!(text, " ({argument}))");
        }
    }

    /// Appends the rest of the line.
    pub fn write_end(&self, catalog: &Catalog, text: &mut Vec<u8>) {
        if let Some(status) = self.status {
            self.with_line(catalog, text, |line| {
                line.write_end(self.function, self.inputs, self.outputs, status, self.duration())
            });
            text.pop();
        }
    }

    fn with_line(&self, catalog: &Catalog, text: &mut Vec<u8>, write: impl FnOnce(&mut Line)) {
        write(&mut Line::new(text, &|kernel: Object, write_label: &mut dyn FnMut(&[u8])| {
            if let Some(operation) = catalog.find_kernel(self.process, kernel.id) {
                write_label(catalog.operations[operation].name.as_bytes());
            }
        }));
    }
}

/// A command on a queue, and what is kept of the call that enqueued it.
#[derive(Clone, Copy)]
pub struct Command {
    pub process: usize,
    pub queue: u64,
    pub device: DeviceId,
    pub operation: OperationId,
    pub stratum: StratumId,
    pub stack: Option<StackId>,
    /// The number of commands that it represents if it is timed; at least 1.
    pub weight: u64,
    pub bytes: u64,
    /// The id of the application's event for it, or 0.
    pub event: u64,
    pub is_blocking: bool,
    /// False if the recorder did not request its device times.
    pub is_sampled: bool,
    pub thread: u32,
    pub region: Option<RegionId>,
    pub call_depth: usize,
    pub call_start_time: u64,
    pub call_end_time: u64,
}

impl Command {
    /// Returns the minimum and maximum of host time minus device time, given that the command was
    /// queued during its call.
    pub fn get_clock_offset_bounds(&self, times: DeviceTimes) -> (i128, i128) {
        let queued_time = i128::from(times.start - times.queue_delay.unwrap_or(0));
        let max = times.queue_delay.map_or(i128::MAX, |_| self.call_end_time as i128 - queued_time);
        (self.call_start_time as i128 - queued_time, max)
    }
}

pub struct Enqueue<'a> {
    pub command: &'a Command,
    pub call: &'a Call<'a>,
}

pub struct CommandResult<'a> {
    pub command: &'a Command,
    pub outcome: Outcome,
}

#[derive(Clone, Copy)]
pub enum Outcome {
    Timed(DeviceTimes),
    Failed(Status),
    /// It completed, and the driver has no times for it.
    Untimed,
    /// It was not sampled, or its process ended first: it may not have completed.
    Unobserved,
}

/// Nanoseconds on the device's clock.
#[derive(Clone, Copy)]
pub struct DeviceTimes {
    pub start: u64,
    /// The time from being queued to `start`, if the driver reports it.
    pub queue_delay: Option<u64>,
    pub duration: u64,
}

/// The creation or destruction of an object.
pub struct ObjectChange {
    pub is_creation: bool,
    pub object: Object,
    pub origin: OriginId,
    /// 0 for an object that has no memory, or shares that of another.
    pub bytes: u64,
    pub memory: MemorySample,
}

/// The memory in use from `time` on: by the process, and by all processes.
#[derive(Clone, Copy)]
pub struct MemorySample {
    pub process: usize,
    pub time: u64,
    pub process_bytes: u64,
    pub total_bytes: u64,
}

/// One execution of a region, from its begin mark to its end mark.
pub struct RegionSpan {
    pub process: usize,
    pub thread: u32,
    pub depth: usize,
    pub region: RegionId,
    pub start_time: u64,
    pub end_time: u64,
}

pub struct ThreadMark<'a> {
    pub process: usize,
    pub thread: u32,
    pub time: u64,
    pub mark: Mark,
    pub region_name: &'a [u8],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AttachmentKey {
    pub process: usize,
    pub program: u64,
    pub content: Content,
    pub device_index: u32,
}

/// Part of a program's source, binary, options or build log. Offset 0 starts a new attachment.
pub struct AttachmentChunk<'a> {
    pub key: AttachmentKey,
    pub offset: u64,
    pub bytes: &'a [u8],
}

pub struct ProcessEnd<'a> {
    pub process: usize,
    /// The sampled commands that were not seen to complete.
    pub pending_commands: &'a [Command],
    /// The objects that were not destroyed. An origin may occur several times.
    pub live_objects: &'a [ObjectGroup],
    pub memory: MemorySample,
}

pub struct ObjectGroup {
    pub origin: OriginId,
    pub count: u64,
    pub bytes: u64,
}
