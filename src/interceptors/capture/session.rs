//! The driver calls of one launch's capture: waiting for the context, and reading the memory.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cl_sys as cl;

use super::exclusion::{Exclusion, Protected, WriteMonitor, wait_until};
use super::plan::{Plan, Region};
use super::report::Report;
use super::store::Store;
use super::{Refusal, get_settings, kernels, user_events};
use crate::api::{Dispatcher, Enqueued, Group, LinearMemory, ObjectRef, ObjectType, OwnedObject};
use crate::api::{RawArgument, Status, Submission};
use crate::call::Call;
use crate::config::Setting;
use crate::format::capture::{Argument, Blob, CHUNK_BYTES, Launch, Memory, Storage};
use crate::tracker::{self, Entry};

/// The timeout of a wait that may depend on a later call of the application's.
pub const SHORT_TIMEOUT: Duration = Duration::from_secs(1);
const BLOCKED_QUEUE: &str = "another command waits for a user event or for this launch";

pub struct Session {
    pub dispatcher: &'static dyn Dispatcher,
    pub queue: OwnedObject<'static>,
    /// In-order, and free of the application's commands.
    transfer_queue: OwnedObject<'static>,
    pub context: RawArgument,
    pub is_in_order: bool,
    /// The events that must end before the launch can start.
    dependencies: Vec<OwnedObject<'static>>,
    pub plan: Plan,
    store: Store,
}

impl Session {
    pub fn create(call: &Call, entry: &Entry) -> Result<Session, Refusal> {
        const BAD_QUEUE: &str = "its queue is released, or its creation was not seen";
        let dispatcher = call.chain.dispatcher;
        let queue = call.command_queue().and_then(|queue| queue.to_object()).ok_or(BAD_QUEUE)?;
        let kernel =
            kernels::edit_kernel(entry, |it| it.clone()).ok_or("its kernel is released")?;
        let plan = Plan::create(call, entry, kernel, queue)?;
        let context = queue.query_object(cl::CL_QUEUE_CONTEXT).ok_or(BAD_QUEUE)?;
        let device = queue.query_object(cl::CL_QUEUE_DEVICE).ok_or(BAD_QUEUE)?;
        let retain_event = |handle| {
            OwnedObject::retain(
                dispatcher,
                tracker::find(ObjectType::Event, handle)?.to_object(call)?,
            )
        };
        let dependencies: Option<_> =
            user_events::read_wait_list(call).into_iter().map(retain_event).collect();
        let transfer_queue = dispatcher.create_queue(context, device, false);
        Ok(Session {
            dispatcher,
            queue: OwnedObject::retain(dispatcher, queue).ok_or(BAD_QUEUE)?,
            transfer_queue: transfer_queue.map_err(|status| describe_failure("a queue", status))?,
            context: context.handle(),
            is_in_order: user_events::is_in_order(queue),
            dependencies: dependencies
                .ok_or("its wait list has an event that is released or unknown")?,
            plan,
            store: Store::default(),
        })
    }

    pub fn begin_exclusion(&self) -> Result<Exclusion, Refusal> {
        Exclusion::begin(Protected {
            queue: self.queue.as_ref().handle(),
            roots: self.plan.roots.clone(),
            is_everything: !self.plan.ranges.0.is_empty(),
            is_invalidated: false.into(),
        })
    }

    pub fn submit<'a>(
        &self,
        queue: &'a OwnedObject,
        wait_list: &'a [ObjectRef<'a>],
    ) -> Submission<'a> {
        Submission {
            dispatcher: self.dispatcher,
            queue: queue.as_ref(),
            wait_list,
            needs_event: true,
        }
    }

    pub fn query_queue_object(&self, name: u32) -> Result<ObjectRef<'_>, Refusal> {
        Ok(self.queue.as_ref().query_object(name).ok_or("its queue cannot be queried")?)
    }

    /// Enqueues a marker on each selected queue of the context.
    fn enqueue_markers(
        &self,
        call: &Call,
        is_selected: &dyn Fn(RawArgument) -> bool,
    ) -> Result<Vec<OwnedObject<'static>>, Refusal> {
        let is_relevant = |entry: &&Entry| {
            entry.id().object_type == ObjectType::Queue
                && entry.get_owner().is_some_and(|it| it.identity().handle == self.context)
                && is_selected(entry.identity().handle)
        };
        let mut markers = Vec::new();
        // A release by another thread waits for the capture's end.
        for queue in
            tracker::list_live_objects().filter(is_relevant).filter_map(|it| it.to_object(call))
        {
            if queue.query_integer(cl::CL_QUEUE_PROPERTIES).unwrap_or(0) & cl::CL_QUEUE_ON_DEVICE
                == 0
            {
                let submission = Submission { queue, ..self.submit(&self.queue, &[]) };
                markers.push(to_event(submission.enqueue_marker(false), "a marker")?);
                queue.flush();
            } else if self.plan.program.may_use_version_2() {
                return Err("it may enqueue kernels on a device queue".into());
            }
        }
        Ok(markers)
    }

    /// Makes the commands so far dependencies of a launch that is postponed behind `blockers`. A
    /// queue that waits for another user event is left to the monitor.
    pub fn monitor_context(
        &mut self,
        call: &Call,
        exclusion: &Exclusion,
        blockers: &[u64],
    ) -> Result<WriteMonitor, Refusal> {
        let blocked_queues = user_events::list_blocked_queues(blockers);
        if blocked_queues.contains(&self.queue.as_ref().handle()) {
            return Err(BLOCKED_QUEUE.into());
        }
        let markers = self.enqueue_markers(call, &|queue| !blocked_queues.contains(&queue))?;
        self.dependencies.extend(markers);
        Ok(WriteMonitor::new(exclusion, blocked_queues))
    }

    /// Waits for the commands of the context's queues. For a postponed launch, those are its
    /// dependencies and the queues of its `monitor`; a barrier holds back its own, if in-order.
    pub fn wait_until_idle(
        &self,
        call: &Call,
        exclusion: &Exclusion,
        monitor: Option<&WriteMonitor>,
    ) -> Result<(), Refusal> {
        /// The user event that has last caused a refusal, which is not waited for again.
        static LAST_BLOCKER: AtomicU64 = AtomicU64::new(0);
        let (own_queue, is_postponed) = (self.queue.as_ref().handle(), monitor.is_some());
        let held_queue = (is_postponed && self.is_in_order).then_some(own_queue);
        let is_short = is_postponed || user_events::has_pending_events();
        let timeout = if is_short { SHORT_TIMEOUT } else { get_settings().timeout };
        if !wait_until(timeout, &mut || exclusion.have_earlier_calls_returned(held_queue)) {
            return Err(match is_short {
                true => "another thread's call may be waiting for a user event".into(),
                false => describe_timeout("another thread's call"),
            });
        }
        let queues = monitor.map(WriteMonitor::list_queues);
        let is_selected = |queue| {
            Some(queue) != held_queue && queues.as_ref().is_none_or(|it| it.contains(&queue))
        };
        if is_postponed && is_selected(own_queue) {
            return Err(
                "it is behind a user event, and another command of its out-of-order queue \
                        may write its memory"
                    .into(),
            );
        }
        let mut blocker = None;
        wait_until(SHORT_TIMEOUT, &mut || {
            blocker = user_events::find_blocker(self.context, &is_selected);
            blocker.is_none_or(|id| id == LAST_BLOCKER.load(Relaxed))
        });
        if let Some(id) = blocker {
            LAST_BLOCKER.store(id, Relaxed);
            return Err(BLOCKED_QUEUE.into());
        }
        let markers = self.enqueue_markers(call, &is_selected)?;
        self.dependencies.iter().try_for_each(|event| self.wait_for_command(event, false))?;
        markers.iter().try_for_each(|marker| self.wait_for_command(marker, is_postponed))
    }

    /// `may_follow_launch` is true if the command may depend on the launch, which is held back.
    fn wait_for_command(
        &self,
        event: &OwnedObject,
        may_follow_launch: bool,
    ) -> Result<(), Refusal> {
        let (start_time, own_queue) = (Instant::now(), self.queue.as_ref().handle());
        let is_blocked =
            || user_events::find_blocker(self.context, &|queue| queue != own_queue).is_some();
        let is_hopeless =
            || start_time.elapsed() > SHORT_TIMEOUT && (may_follow_launch || is_blocked());
        match wait_for_event(event.as_ref(), &is_hopeless) {
            Some(cl::CL_COMPLETE) => Ok(()),
            Some(status) => Err(describe_failure("an earlier command", status)),
            None if is_hopeless() => Err(BLOCKED_QUEUE.into()),
            None => Err(describe_timeout("the earlier commands")),
        }
    }

    pub fn save_inputs(
        &mut self,
        call: &Call,
        report: &mut Report,
        exclusion: &Exclusion,
    ) -> Result<(), Refusal> {
        let device = self.query_queue_object(cl::CL_QUEUE_DEVICE)?.handle();
        let build = self.plan.program.get_build(device);
        let program = build.save(device, &mut self.store)?;
        let origin = build.find_origin(device).and_then(|it| it.save(device, &mut self.store).ok());
        for index in 0..self.plan.arguments.len() {
            if let Argument::Value { bytes } = &self.plan.arguments[index] {
                self.plan.add_referenced_allocations(&mut bytes.clone())?;
            }
        }
        // Reading a region adds those that it points to.
        let mut memories = Vec::new();
        while let Some(storage) = self.plan.regions.get(memories.len()).map(|it| it.storage) {
            let before = self.save_region(call, memories.len(), true)?;
            memories.push(Memory { storage, before, after: None });
        }
        self.plan.check_aliasing()?;
        exclusion.check_validity()?;
        let [global_offset, global_size, local_size] = self.plan.sizes.clone();
        let (global_size, arguments) =
            (global_size.unwrap_or_default(), self.plan.arguments.clone());
        report.manifest.refusal = None;
        report.manifest.launch = Some(Launch {
            program,
            origin,
            global_offset,
            global_size,
            local_size,
            arguments,
            memories,
        });
        report.write()
    }

    /// The manifest keeps only the inputs if the launch fails or does not end.
    pub fn save_outputs(
        &mut self,
        call: &Call,
        launch_event: &OwnedObject,
        report: &mut Report,
        exclusion: &Exclusion,
    ) -> Result<(), Refusal> {
        self.queue.as_ref().flush();
        let failure = match wait_for_event(launch_event.as_ref(), &|| false) {
            Some(cl::CL_COMPLETE) => None,
            Some(status) => Some(describe_failure("the launch", status)),
            None => Some(describe_timeout("the launch")),
        };
        let save = |index| self.save_region(call, index, false);
        let count = report.manifest.launch.as_ref().map_or(0, |launch| launch.memories.len());
        let blobs: Result<Vec<_>, _> = failure.map_or_else(|| (0..count).map(save).collect(), Err);
        exclusion.check_validity()?;
        report.attempt.is_final = true;
        let memories = report.manifest.launch.iter_mut().flat_map(|it| &mut it.memories);
        match blobs {
            Ok(blobs) => memories.zip(blobs).for_each(|(memory, blob)| memory.after = Some(blob)),
            Err(reason) => {
                log::warn!("{} is captured without its outputs: {reason}", report.describe())
            }
        }
        report.write_or_warn();
        Ok(())
    }

    fn save_region(&mut self, call: &Call, index: usize, is_input: bool) -> Result<Blob, Refusal> {
        let (mut blob, mut chunk, mut staging) = (Blob::default(), Vec::new(), None);
        let Region { storage, size, is_host_readable, .. } = self.plan.regions[index];
        if !is_host_readable {
            let context = self.query_queue_object(cl::CL_QUEUE_CONTEXT)?;
            let buffer =
                self.dispatcher.create_buffer(context, 0, size.min(CHUNK_BYTES as u64), None);
            staging = Some(buffer.ok_or("a buffer for reading its memory cannot be created")?);
        }
        for (offset, length) in Blob::list_ranges(size) {
            chunk.resize(length, 0);
            self.read_chunk(call, &self.plan.regions[index], offset, staging.as_ref(), &mut chunk)
                .map_err(|status| describe_failure("reading its memory", status))?;
            self.store.append_chunk(&mut blob, &chunk)?;
            if is_input && !matches!(storage, Storage::Image { .. }) {
                self.plan.add_referenced_allocations(&mut chunk)?;
            }
        }
        Ok(blob)
    }

    fn read_chunk(
        &self,
        call: &Call,
        region: &Region,
        offset: u64,
        staging: Option<&OwnedObject>,
        chunk: &mut Vec<u8>,
    ) -> Result<(), Status> {
        let mut memory = match (region.storage, &region.object) {
            (Storage::Allocation { allocation_kind, address, .. }, _) => {
                let entry = tracker::find_allocation(address).filter(|it| it.size() == region.size);
                let object = entry.and_then(|it| it.to_object(call)).ok_or(cl::CL_INVALID_VALUE)?;
                LinearMemory::Allocation(object, allocation_kind, region.size)
            }
            (Storage::Image { layout, .. }, Some(image)) => {
                LinearMemory::Image(image.as_ref(), layout)
            }
            (_, Some(buffer)) => LinearMemory::Buffer(buffer.as_ref()),
            (_, None) => return Err(cl::CL_INVALID_MEM_OBJECT),
        };
        let (submission, mut offset) =
            (self.submit(&self.transfer_queue, &[]), region.offset + offset);
        if let Some(staging) = staging {
            submission.enqueue_staging(memory, offset, chunk.len(), staging.as_ref())?;
            (memory, offset) = (LinearMemory::Buffer(staging.as_ref()), 0);
        }
        submission.read_memory(memory, offset, chunk, &|event| {
            submission.queue.flush();
            wait_for_event(event, &|| false);
        })
    }
}

/// Returns how the command of `event` has ended; `None` after the timeout, or once `is_hopeless`.
fn wait_for_event(event: ObjectRef, is_hopeless: &dyn Fn() -> bool) -> Option<Status> {
    wait_until(get_settings().timeout, &mut || event.query_end_status().is_some() || is_hopeless());
    // Only a wait guarantees that the command's writes are visible.
    event.query_end_status().inspect(|_| event.wait())
}

pub fn to_event(result: Enqueued, subject: &str) -> Result<OwnedObject<'static>, Refusal> {
    let event = result.and_then(|event| event.ok_or(cl::CL_INVALID_EVENT));
    event.map_err(|status| describe_failure(subject, status))
}

pub fn describe_failure(subject: &str, status: Status) -> Refusal {
    format!("{subject} failed with {}", Group::describe_status(status))
}

pub fn describe_rejection(call: &Call) -> Refusal {
    describe_failure(call.function.name(), call.status())
}

fn describe_timeout(subject: &str) -> Refusal {
    let (name, milliseconds) =
        (Setting::CaptureTimeout.name(), get_settings().timeout.as_millis() as u64);
    format!("{subject} did not end within {name}={milliseconds} (ms)")
}
