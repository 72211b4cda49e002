//! The kernels and buffers with which one batch of launches is checked.

use std::cell::Cell;
use std::sync::{Arc, Mutex};

use cl_sys as cl;

use super::guards::{Guards, PaddedMemory, encode_offset};
use super::lock;
use super::queues::Queue;
use crate::api::{Enqueued, KernelArgument, ObjectRef, OwnedObject, Submission};

pub const LOG_SLOT_COUNT: usize = 4096;
/// The value of a slot in which nothing is logged.
pub const EMPTY_SLOT: u32 = u32::MAX;
/// The objects that one launch of `clshim_restore_guards` takes.
pub const GUARDS_PER_KERNEL: usize = 4;
const MAX_GROUP_SIZE: u64 = 64;
/// As in `clshim_compare`.
const BYTES_PER_WORK_ITEM: u64 = 64;

pub struct Workspace {
    pub log: OwnedObject<'static>,
    restore_guards: OwnedObject<'static>,
    compare: OwnedObject<'static>,
    /// The slots that native kernels have filled, if the device runs those.
    pub host_log: Option<Arc<HostLog>>,
    group_size: u64,
    /// The later buffer arguments of `restore_guards` are NULL already.
    guard_argument_count: Cell<usize>,
    /// The snapshots of one launch, and their capacity.
    snapshots: Option<(OwnedObject<'static>, u64)>,
}

/// The index and the value of each slot.
type HostLog = Mutex<Vec<(usize, u32)>>;

/// The guards of one object, and the log slot for a change; `None` initializes them.
pub type GuardTask<'a> = (&'a Guards, &'a PaddedMemory, Option<usize>);

/// What a comparison does with a changed byte.
pub enum ChangeAction<'a> {
    LogInSlot(usize),
    CopyTo(ObjectRef<'a>),
}

impl Workspace {
    /// `object` is the driver's queue.
    pub fn new(queue: &Queue, object: ObjectRef) -> Option<Workspace> {
        let (context, dispatcher) =
            (object.query_object(cl::CL_QUEUE_CONTEXT)?, queue.context.dispatcher);
        let (program, device) =
            (queue.context.get_program(context)?, object.query_object(cl::CL_QUEUE_DEVICE)?);
        let restore_guards = dispatcher.create_kernel(program, c"clshim_restore_guards").ok()?;
        let compare = dispatcher.create_kernel(program, c"clshim_compare").ok()?;
        let [first_limit, second_limit] = [&restore_guards, &compare].map(|kernel| {
            kernel.as_ref().for_device(device).query_integer(cl::CL_KERNEL_WORK_GROUP_SIZE)
        });
        let group_size = first_limit.min(second_limit)?.clamp(1, MAX_GROUP_SIZE);
        let slots = vec![EMPTY_SLOT; LOG_SLOT_COUNT];
        let content: &[u8] = bytemuck::cast_slice(&slots);
        let log = dispatcher.create_buffer(context, 0, content.len() as u64, Some(content))?;
        for kernel in [&restore_guards, &compare] {
            kernel.as_ref().set_argument(0, KernelArgument::Buffer(log.as_ref())).ok()?;
        }
        let capabilities = device.query_integer(cl::CL_DEVICE_EXECUTION_CAPABILITIES).unwrap_or(0);
        let host_log = (capabilities & cl::CL_EXEC_NATIVE_KERNEL != 0).then(Arc::default);
        Some(Workspace {
            host_log,
            log,
            restore_guards,
            compare,
            group_size,
            guard_argument_count: Cell::new(GUARDS_PER_KERNEL),
            snapshots: None,
        })
    }

    /// Provides `size` bytes for snapshots.
    pub fn reserve_snapshots(&mut self, submission: Submission, size: u64) -> Option<()> {
        if self.snapshots.as_ref().is_none_or(|(_, capacity)| *capacity < size) {
            let (context, size) =
                (submission.queue.query_object(cl::CL_QUEUE_CONTEXT)?, size.next_power_of_two());
            self.snapshots =
                Some((submission.dispatcher.create_buffer(context, 0, size, None)?, size));
        }
        Some(())
    }

    pub fn get_snapshots(&self) -> ObjectRef<'_> {
        self.snapshots.as_ref().expect("snapshots have been reserved").0.as_ref()
    }

    /// Restores the guards of at most [`GUARDS_PER_KERNEL`] objects.
    pub fn enqueue_guards(&self, submission: Submission, tasks: &[GuardTask]) -> Enqueued {
        let mut values = [0; 2 * GUARDS_PER_KERNEL];
        let mut memory = [KernelArgument::NullBuffer; GUARDS_PER_KERNEL];
        for (index, (guards, padded, slot)) in tasks.iter().enumerate() {
            memory[index] = padded.to_argument();
            values[index] = guards.encode_layout();
            values[GUARDS_PER_KERNEL + index] = slot.map_or(u64::MAX, |slot| slot as u64);
        }
        let count = self.guard_argument_count.replace(GUARDS_PER_KERNEL).max(tasks.len());
        let result =
            self.enqueue(submission, self.restore_guards.as_ref(), &values, &memory[..count], 1);
        result.inspect(|_| self.guard_argument_count.set(tasks.len()))
    }

    /// As [`Workspace::enqueue_guards`], with a native kernel, which costs a CPU device far less than a
    /// launch. Returns `None` unless all guards are in host memory.
    pub fn enqueue_host_guards(
        &self,
        submission: Submission,
        tasks: &[GuardTask],
    ) -> Option<Enqueued> {
        let (log, mut blocks) = (self.host_log.clone()?, [const { None }; GUARDS_PER_KERNEL]);
        for (block, (guards, _, slot)) in blocks.iter_mut().zip(tasks) {
            *block = Some((guards.get_host_block()?.clone(), guards.size, (*slot)?));
        }
        Some(submission.enqueue_function(move || {
            for (block, size, slot) in blocks.into_iter().flatten() {
                if let Some(offset) = block.restore_padding() {
                    lock(&log).push((slot, encode_offset(offset, size)));
                }
            }
        }))
    }

    /// Compares `size` bytes at an offset in a buffer with those at `snapshot_offset`.
    pub fn enqueue_comparison(
        &self,
        submission: Submission,
        (buffer, offset): (ObjectRef, u64),
        snapshot_offset: u64,
        size: u64,
        action: ChangeAction,
    ) -> Enqueued {
        let (slot, target) = match action {
            ChangeAction::LogInSlot(slot) => (slot as u64, KernelArgument::NullBuffer),
            ChangeAction::CopyTo(target) => (0, KernelArgument::Buffer(target)),
        };
        let memory =
            [KernelArgument::Buffer(buffer), KernelArgument::Buffer(self.get_snapshots()), target];
        let group_count = size.div_ceil(BYTES_PER_WORK_ITEM * self.group_size);
        let values = [offset, snapshot_offset, size, slot];
        let result = self.enqueue(submission, self.compare.as_ref(), &values, &memory, group_count);
        // A driver may retain a kernel's arguments, which would keep the application's buffers alive.
        for index in [2, 4] {
            _ = self.compare.as_ref().set_argument(index, KernelArgument::NullBuffer);
        }
        result
    }

    fn enqueue(
        &self,
        submission: Submission,
        kernel: ObjectRef,
        values: &[u64],
        memory: &[KernelArgument],
        group_count: u64,
    ) -> Enqueued {
        kernel.set_argument(1, KernelArgument::Integers(values))?;
        for (index, &argument) in (2..).zip(memory) {
            kernel.set_argument(index, argument)?;
        }
        submission.enqueue_kernel(kernel, group_count, self.group_size)
    }
}
