//! Which commands have written each buffer and allocation, and the checks of transfers.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use super::batches::{self, Command};
use super::findings::{self, Origin, Target};
use super::objects::{self, Memory};
use super::queues::{self, Queue};
use super::{HAS_UNKNOWN_WRITES, has_pending_user_events, lock};
use crate::api::{Access, Function, ObjectType, ValueType};
use crate::call::{AccessMode, ByteRegion, Call, MemoryAccess, Next, get_thread_number};
use crate::interceptors::check::overlaps;
use crate::tracker;
use crate::tracker::mappings::{Mapping, find_mappings};

/// Numbers the commands that may write.
pub static WRITE_COUNT: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub struct History {
    /// From the first byte that may have been written to the last.
    written: Range<u64>,
    /// Those whose last write may not have ended, the most recent last.
    writers: Vec<Writer>,
    /// Changes when a write is not ordered after the previous writer's commands, which invalidates
    /// that writer's pending comparisons.
    pub generation: u64,
}

/// One thread's commands in one queue.
struct Writer {
    queue_id: u64,
    thread: u32,
    last_write: u64,
    awaited_write_count: Arc<AtomicU64>,
}

impl Writer {
    fn is_current(&self, queue: &Queue) -> bool {
        self.queue_id == queue.id && self.thread == get_thread_number()
    }

    fn has_ended(&self) -> bool {
        self.last_write <= self.awaited_write_count.load(SeqCst)
    }
}

impl History {
    pub fn mark_written(&mut self, range: Range<u64>) {
        self.written = match self.written.is_empty() {
            true => range,
            false => self.written.start.min(range.start)..self.written.end.max(range.end),
        };
    }

    /// Returns true if it is certain that nothing has written any byte of `range`.
    pub fn is_unwritten(&self, range: &Range<u64>) -> bool {
        !overlaps(&self.written, range)
            && !has_pending_user_events()
            && !HAS_UNKNOWN_WRITES.load(SeqCst)
    }

    /// Records a command that this thread has enqueued in `queue`, and that may write.
    pub fn record_writer(&mut self, queue: &Queue, has_ended: bool) {
        /// With this many, the oldest stays for good, and so prevents all comparisons.
        const MAX_WRITER_COUNT: usize = 16;
        if !self.writers.last().is_some_and(|last| last.is_current(queue)) {
            self.generation += 1;
        }
        let previous = self.writers.iter().find(|writer| writer.is_current(queue));
        let last_write = match has_ended {
            true => previous.map_or(0, |writer| writer.last_write),
            false => WRITE_COUNT.fetch_add(1, SeqCst) + 1,
        };
        self.writers.retain(|writer| !writer.is_current(queue) && !writer.has_ended());
        if self.writers.len() == MAX_WRITER_COUNT {
            self.writers.truncate(1);
            self.writers[0].last_write = u64::MAX;
            self.writers[0].queue_id = 0;
        }
        let (thread, awaited_write_count) =
            (get_thread_number(), queue.awaited_write_count.clone());
        self.writers.push(Writer { queue_id: queue.id, thread, last_write, awaited_write_count });
    }

    /// Returns the generation in which only this thread's commands in `queue` write; `None` if
    /// others may be writing.
    pub fn claim_exclusive_writes(&mut self, queue: &Queue) -> Option<u64> {
        let is_exclusive = self.writers.iter().all(|it| it.is_current(queue) || it.has_ended());
        (is_exclusive && !HAS_UNKNOWN_WRITES.load(SeqCst)).then(|| {
            self.record_writer(queue, true);
            self.generation
        })
    }
}

/// Runs a command that is not a launch.
pub fn run_transfer(call: &mut Call, next: Next) {
    let mut parameters = call.signature.params.iter().zip(call.arguments());
    let uses_allocation = parameters.any(|(param, &address)| {
        param.access.is_some()
            && matches!(param.element.value_type, ValueType::Address)
            && tracker::find_allocation_containing(address).is_some()
    });
    let event = if uses_allocation && !call.is_blocking() {
        next.run_with_event(call)
    } else {
        next.run(call);
        None
    };
    let Some(queue) = call.has_succeeded().then(|| queues::find_queue(call)).flatten() else {
        return;
    };
    let (mut allocations, mut writes) = (Vec::new(), Vec::new());
    tracker::accesses::for_each_access(call, &mut |access| {
        let Some(memory) = objects::find_memory(access.info.identity.handle) else { return };
        check_transfer(call, access, &memory);
        if memory.allocation.is_some() {
            allocations.push(memory.clone());
        }
        if access.mode != Some(AccessMode::Read) {
            writes.push((memory, access.mode.map(|_| access.region.get_bounds())));
        }
    });
    for (memory, range) in writes {
        let mut history = lock(&memory.history);
        history.record_writer(&queue, call.is_blocking());
        range.into_iter().for_each(|range| history.mark_written(range));
    }
    if let Some(event) = event {
        let mut batch = batches::open_batch(&queue);
        let origin = Origin { function: call.function, site: call.capture_site(), launch: None };
        batch.commands.push(Command::new(origin, event, allocations));
        batches::return_batch(&queue, batch);
    }
}

fn check_transfer(call: &Call, access: &MemoryAccess, memory: &Memory) -> Option<()> {
    let bounds = access.region.get_bounds();
    let is_overrun = access.root.id.object_type == ObjectType::Allocation
        && access.mode.is_some()
        && bounds.end > access.info.size;
    // A migration may discard the content, with that of the guards.
    let is_migration = matches!(
        call.function,
        Function::clEnqueueMigrateMemObjects
            | Function::clEnqueueMigrateMemObjectEXT
            | Function::clEnqueueSVMMigrateMem
            | Function::clEnqueueMigrateMemINTEL
    );
    if is_overrun || is_migration {
        memory.guards.as_ref().inspect(|guards| guards.invalidate());
    }
    let is_transfer = call.signature.params.iter().all(|param| param.access != Some(Access::Map));
    let mode = access.mode.filter(|_| is_transfer && !bounds.is_empty());
    let is_unwritten =
        mode == Some(AccessMode::Read) && lock(&memory.history).is_unwritten(&bounds);
    let mapping = mode.and_then(|mode| find_conflicting_mapping(call, access, mode));
    if is_overrun || is_unwritten || mapping.is_some() {
        let entry = tracker::find(access.object.object_type(), access.object.handle())?;
        let target = Target::new(entry, None);
        let origin = Origin { function: call.function, site: call.capture_site(), launch: None };
        match mapping {
            Some(mapping) => findings::report_mapped(&origin, &target, &mapping),
            None if is_overrun => findings::report_transfer_overrun(&origin, &target, bounds),
            None => findings::report_unwritten(&origin, &target, bounds),
        }
    }
    Some(())
}

/// Returns a mapping that forbids a transfer's `access`. A mapped allocation is host memory, and so
/// a valid source and destination.
fn find_conflicting_mapping(
    call: &Call,
    access: &MemoryAccess,
    mode: AccessMode,
) -> Option<Mapping> {
    let is_restricted = access.root.id.object_type != ObjectType::Allocation
        && call.function != Function::clEnqueueNativeKernel
        && !has_pending_user_events();
    find_mappings(access.root.id).into_iter().find(|mapping| {
        is_restricted
            && (mapping.is_for_writing() || mode != AccessMode::Read)
            && have_common_byte(mapping.region, access.region)
    })
}

fn have_common_byte(first: ByteRegion, second: ByteRegion) -> bool {
    let mut rows = second.list_ranges().peekable();
    first.list_ranges().any(|row| {
        while rows.next_if(|other| other.end <= row.start).is_some() {}
        rows.peek().is_some_and(|other| overlaps(other, &row))
    })
}
