//! What is kept of a process until it ends. The keys of its tables are the ids in its records.

use clshim::api::{Effect, Function, ObjectType};
use clshim::format::{Object, PythonFrame, Value};
use rustc_hash::FxHashMap;

use super::catalog::{Catalog, DeviceId, DeviceInfo, ModuleFile, ModuleId, StackId};
use super::live_objects::LiveObjectSet;
use super::thread_state::EnqueuedRecord;
use super::types::{Call, Command, Outcome};
use crate::reader::CorruptRecord;

/// At this count early outcomes are discarded: they are those of commands enqueued during a pause.
const MAX_EARLY_OUTCOME_COUNT: usize = 1 << 18;
/// The encoded global and local size of `clEnqueueTask`: two lists, each of the number 1.
const TASK_WORK_SIZES: &[u8] = &[0x0C, 0x08, 0x0C, 0x08];
const UNNAMED: &str = "(unnamed)";

/// A queue, and the sequence number of a sampled command on it.
pub type CommandKey = (u64, u64);

#[derive(Default)]
pub struct ProcessState {
    pub files: Vec<usize>,
    pub ended_file_count: usize,
    /// The name of a file of this process that ends before its first record.
    pub headerless_file: Option<String>,
    pub pause_start_time: Option<u64>,
    pub live_objects: LiveObjectSet,
    pub live_bytes: u64,
    pub modules: FxHashMap<u32, ModuleId>,
    pub stacks: FxHashMap<u32, StackId>,
    pub queue_devices: FxHashMap<u64, u64>,
    device_names: FxHashMap<u64, String>,
    /// The devices that have had commands.
    devices: FxHashMap<u64, DeviceId>,
    pub pending_commands: FxHashMap<CommandKey, Command>,
    /// Outcomes that another thread recorded before the enqueuing call returned.
    early_outcomes: FxHashMap<CommandKey, Outcome>,
}

impl ProcessState {
    /// Stores the name of a device, or the device of a queue.
    pub fn describe_object(&mut self, object: Object, parent: Option<Object>, label: &[u8]) {
        if object.object_type == ObjectType::Device {
            self.device_names.insert(object.id, String::from_utf8_lossy(label).into());
        } else if let (ObjectType::Queue, Some(device)) = (object.object_type, parent) {
            self.queue_devices.insert(object.id, device.id);
        }
    }

    pub fn add_stack(
        &mut self,
        id: u32,
        frames: &[(u32, u64)],
        catalog: &mut Catalog,
    ) -> Result<(), CorruptRecord> {
        let resolve = |(module, address): &(u32, u64)| Some((*self.modules.get(module)?, *address));
        let frames = frames.iter().map(resolve).collect::<Option<_>>();
        let frames = frames.ok_or(CorruptRecord("a stack refers to an undefined module"))?;
        self.stacks.insert(id, catalog.stacks.insert_full(frames).0);
        Ok(())
    }

    /// Appends `python_frames` to the stack `id`.
    pub fn add_python_frames(
        &mut self,
        id: u32,
        python_frames: &[PythonFrame],
        catalog: &mut Catalog,
    ) -> Result<(), CorruptRecord> {
        let stack = self.stacks.get_mut(&id).ok_or(CorruptRecord("Python frames have no stack"))?;
        let mut frames = catalog.stacks[*stack].clone();
        for PythonFrame { function, file, line } in python_frames {
            let (path, python_function) = (file.into(), Some(function.clone()));
            let module = ModuleFile { path, size: 0, modification_time: 0, python_function };
            frames.push((catalog.modules.insert_full(module).0, u64::from(*line)));
        }
        *stack = catalog.stacks.insert_full(frames).0;
        Ok(())
    }

    /// Builds the command that `call` enqueued, and keeps it if its outcome is still to be read.
    /// Returns the command, and its outcome otherwise.
    pub fn enqueue_command(
        &mut self,
        call: &Call,
        EnqueuedRecord { queue, sequence_number, bytes, weight }: EnqueuedRecord,
        catalog: &mut Catalog,
    ) -> (Command, Option<Outcome>) {
        let (operation, work_sizes) = if call.function.signature().effect == Effect::Launches {
            let kernel = match call.get_input(1) {
                Some(Value::Object(kernel)) => catalog.find_kernel(call.process, kernel.id),
                _ => None,
            };
            let intern_unnamed = || catalog.intern_kernel(UNNAMED.as_bytes(), Default::default());
            (kernel.unwrap_or_else(intern_unnamed), get_encoded_work_sizes(call))
        } else {
            (call.function as usize, &[][..])
        };
        let event = { call.outputs }.find_map(|value| match value {
            Value::Object(Object { object_type: ObjectType::Event, id }) => Some(id),
            _ => None,
        });
        let command = Command {
            process: call.process,
            queue,
            device: self.intern_device(call.process, queue, catalog),
            operation,
            stratum: catalog.intern_stratum(operation, work_sizes, bytes),
            stack: call.stack,
            weight,
            bytes,
            event: event.unwrap_or(0),
            is_blocking: call.is_blocking(),
            is_sampled: sequence_number != 0,
            thread: call.thread,
            region: call.region,
            call_depth: call.depth,
            call_start_time: call.start_time,
            call_end_time: call.end_time,
        };
        let outcome = match sequence_number {
            0 => Some(Outcome::Unobserved),
            _ => self.early_outcomes.remove(&(queue, sequence_number)),
        };
        if outcome.is_none() {
            self.pending_commands.insert((queue, sequence_number), command);
        }
        (command, outcome)
    }

    /// Removes and returns the pending command, or keeps `outcome` until the command is enqueued.
    pub fn complete_command(&mut self, key: CommandKey, outcome: Outcome) -> Option<Command> {
        let command = self.pending_commands.remove(&key);
        if command.is_none() {
            if self.early_outcomes.len() == MAX_EARLY_OUTCOME_COUNT {
                self.early_outcomes.clear();
            }
            self.early_outcomes.insert(key, outcome);
        }
        command
    }

    fn intern_device(&mut self, process: usize, queue: u64, catalog: &mut Catalog) -> DeviceId {
        let id = self.queue_devices.get(&queue).copied().unwrap_or(0);
        *self.devices.entry(id).or_insert_with(|| {
            let name = self.device_names.get(&id).map_or(UNNAMED, String::as_str).into();
            catalog.devices.push(DeviceInfo { process, name });
            catalog.devices.len() - 1
        })
    }
}

/// Returns the bytes that encode the global and local size of `launch`.
fn get_encoded_work_sizes<'a>(launch: &Call<'a>) -> &'a [u8] {
    if launch.function == Function::clEnqueueTask {
        return TASK_WORK_SIZES;
    }
    let mut inputs = launch.inputs;
    let (_queue, _kernel, _dimensions) = (inputs.next(), inputs.next(), inputs.next());
    let (_offset, start) = (inputs.take_nested(), inputs.0);
    let (_global, _local) = (inputs.take_nested(), inputs.take_nested());
    &start[..start.len() - inputs.0.len()]
}
