//! Surrounds each launch with the commands that check it. None of them is waited for.

use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use rustc_hash::FxHashMap;

use super::batches::{self, Batch, Check, CheckMethod, Command};
use super::findings::{self, Origin};
use super::guards::{Guards, Initialization, PaddedMemory};
use super::plan::{self, Argument, Window};
use super::queues::{self, Queue};
use super::staging::{self, Staging, StagingScope};
use super::workspace::{ChangeAction, GUARDS_PER_KERNEL, Workspace};
use super::{HAS_TERMINATED_COMMANDS, has_pending_user_events, lock};
use crate::api::{Function, KernelArgument, ObjectRef, ObjectType, OwnedObject, Submission};
use crate::call::{Call, Handle, Next};
use crate::sys::ProcessLocal;
use crate::tracker;

/// By the address of the kernel's interned name.
static LAUNCH_COUNTS: ProcessLocal<FxHashMap<usize, u64>> = ProcessLocal::new();

/// An argument whose guards are checked.
struct Guarded {
    argument_index: usize,
    padded: PaddedMemory,
    /// The copy that replaces the argument, and the offset of its snapshot.
    staging: Option<(Arc<Staging>, u64)>,
}

struct Launch<'a> {
    queue: &'a Queue,
    arguments: &'a [Argument],
    batch: &'a mut Batch,
    guarded: Vec<Guarded>,
    /// Each with the offset of its snapshot.
    windows: Vec<(Window, u64)>,
    /// The initializations of guards that the launch must wait for, in an out-of-order queue.
    predecessors: Vec<Arc<OwnedObject<'static>>>,
    staging_scope: Option<StagingScope>,
    /// Barriers give the launch and its snapshots the order of an in-order queue.
    is_serialized: bool,
}

pub fn run_launch(call: &mut Call, next: Next) {
    let (Some(queue), Some(arguments)) = (queues::find_queue(call), plan::list_arguments(call))
    else {
        return next.run(call);
    };
    let mut batch = batches::open_batch(&queue);
    let mut launch = Launch {
        queue: &queue,
        arguments: &arguments,
        batch: &mut batch,
        guarded: Vec::new(),
        windows: Vec::new(),
        predecessors: Vec::new(),
        staging_scope: None,
        is_serialized: false,
    };
    if launch.enqueue_preparations(call).is_none() {
        launch.set_staged_arguments(call, false);
        (launch.guarded, launch.windows) = (Vec::new(), Vec::new());
    }
    let predecessors: Vec<_> =
        launch.predecessors.iter().map(|it| OwnedObject::as_ref(it)).collect();
    let event = next.run_after_events(call, &predecessors);
    launch.set_staged_arguments(call, false);
    if let Some(event) = &event
        && let Some(last_event) = launch.enqueue_checks(call, event.as_ref())
    {
        call.replace_created_event(last_event);
    }
    launch.enqueue_barrier(call);
    drop(launch);
    if let Some(event) = event {
        let origin = Origin {
            function: call.function,
            site: call.capture_site(),
            launch: count_launch(call),
        };
        record_accesses(&origin, &queue, &arguments);
        let allocations =
            arguments.iter().map(|it| &it.memory).filter(|it| it.allocation.is_some());
        let mut command = Command::new(origin, event, allocations.cloned().collect());
        command.targets = arguments.iter().map(|it| it.target).collect();
        batch.commands.push(command);
    }
    batches::return_batch(&queue, batch);
}

fn count_launch(call: &Call) -> Option<(&'static CString, u64)> {
    let (name, mut counts) = (call.kernel()?.find_entry()?.label()?, LAUNCH_COUNTS.lock());
    let count = counts.entry(name.as_ptr().addr()).or_default();
    *count += 1;
    Some((name, *count))
}

/// Records the launch's writes, and reports the mistakes that need no command.
fn record_accesses(origin: &Origin, queue: &Queue, arguments: &[Argument]) {
    for argument in arguments.iter().filter(|argument| argument.is_writable()) {
        let mut history = lock(&argument.memory.history);
        history.mark_written(argument.target.get_range());
        history.record_writer(queue, false);
    }
    for argument @ Argument { target, memory, .. } in arguments {
        let is_input = !argument.is_writable() && target.argument_index.is_some();
        let is_unwritten = is_input && lock(&memory.history).is_unwritten(&target.get_range());
        if is_unwritten {
            findings::report_unwritten(origin, target, target.get_range());
        }
        if let Some(mapping) = argument.list_mappings(true).next() {
            findings::report_mapped(origin, target, mapping);
        }
    }
}

/// PoCL 3.1 crashes if a user event terminates a command whose event nothing holds.
fn create_submission<'a>(call: &'a Call, needs_event: bool) -> Option<Submission<'a>> {
    let needs_event = needs_event || has_pending_user_events();
    let queue = call.command_queue()?.to_object()?;
    Some(Submission { dispatcher: call.chain.dispatcher, queue, wait_list: &[], needs_event })
}

impl Guarded {
    fn get_guards<'a>(&'a self, arguments: &'a [Argument]) -> &'a Guards {
        let own = arguments[self.argument_index].memory.guards.as_ref();
        let staged = self.staging.as_ref().map(|(staging, _)| &staging.guards);
        staged.or(own).expect("a guarded argument has guards")
    }
}

impl Launch<'_> {
    /// Orders the next command after all earlier ones, if the launch is serialized.
    fn enqueue_barrier(&self, call: &Call) -> Option<()> {
        match self.is_serialized {
            true => create_submission(call, false)?.enqueue_marker(true).ok().map(drop),
            false => Some(()),
        }
    }

    /// Returns true if snapshots are possible. In an out-of-order queue they need barriers, which
    /// could wait forever for a command behind a user event, or for one that another thread enqueues.
    fn can_take_snapshots(&mut self) -> bool {
        self.queue.is_in_order || {
            self.staging_scope = StagingScope::enter().filter(|_| !has_pending_user_events());
            self.staging_scope.is_some()
        }
    }

    /// Initializes guards, takes snapshots, and sets the staged arguments.
    fn enqueue_preparations(&mut self, call: &Call) -> Option<()> {
        if HAS_TERMINATED_COMMANDS.load(SeqCst) {
            return None;
        }
        let submission = create_submission(call, !self.queue.is_in_order)?;
        let snapshot_size = self.plan_checks(call, submission.queue);
        if self.guarded.is_empty() && self.windows.is_empty() {
            return Some(());
        }
        if self.batch.workspace.is_none() {
            let idle = lock(&self.queue.idle_workspaces).pop();
            self.batch.workspace = idle.or_else(|| Workspace::new(self.queue, submission.queue));
        }
        let workspace = self.batch.workspace.as_mut()?;
        if snapshot_size > 0 {
            workspace.reserve_snapshots(submission, snapshot_size)?;
            self.is_serialized = !self.queue.is_in_order;
            self.enqueue_snapshots(call, submission)?;
        }
        self.initialize_guards(submission)?;
        self.set_staged_arguments(call, true)
    }

    /// Fills `guarded` and `windows`, and returns the size of their snapshots.
    fn plan_checks(&mut self, call: &Call, object: ObjectRef) -> u64 {
        let (queue, arguments, mut snapshot_size) = (self.queue, self.arguments, 0);
        let mut allocate_snapshot = |size: u64| {
            let offset = snapshot_size;
            snapshot_size += size.next_multiple_of(64);
            offset
        };
        // The application then gets the event of our last kernel, which differs only in its times.
        let has_event = call.event_pointer().is_some_and(|event| !event.is_null());
        let can_take_snapshots = self.can_take_snapshots();
        let can_use_host_memory = can_take_snapshots
            && (!has_event || !queue.is_profiling && call.function != Function::clEnqueueTask);
        for (argument_index, argument) in plan::list_checked(arguments) {
            let is_duplicate = |other: &Guarded| {
                Arc::ptr_eq(&arguments[other.argument_index].memory, &argument.memory)
            };
            let (mut staging, size) = (None, argument.target.size);
            if can_use_host_memory && plan::needs_staging(argument, arguments) {
                self.staging_scope = self.staging_scope.take().or_else(StagingScope::enter);
                let find = |_| staging::find_staging(&argument.memory, queue, object, size);
                staging = self.staging_scope.as_ref().and_then(find);
            }
            let guards = staging.as_ref().map(|it| &it.guards).or(argument.memory.guards.as_ref());
            if !self.guarded.iter().any(is_duplicate)
                && let Some(padded) = guards.and_then(|it| it.get_padded_memory(queue, object))
            {
                let staging = staging.map(|staging| (staging, allocate_snapshot(size)));
                self.guarded.push(Guarded { argument_index, padded, staging });
            }
        }
        if can_take_snapshots {
            for window in plan::list_windows(arguments, queue, can_use_host_memory) {
                let offset = allocate_snapshot(window.range.end - window.range.start);
                self.windows.push((window, offset));
            }
        }
        self.staging_scope.take_if(|_| snapshot_size == 0);
        snapshot_size
    }

    fn enqueue_snapshots(&mut self, call: &Call, submission: Submission) -> Option<()> {
        let snapshots = self.batch.workspace.as_ref()?.get_snapshots();
        // The snapshots must show what the launch finds.
        let find_event = |event| tracker::find(ObjectType::Event, event)?.to_object(call);
        let events = call.event_wait_list()?.read_elements().map(find_event);
        let wait_list = events.collect::<Option<Vec<_>>>()?;
        let submission = Submission { wait_list: &wait_list, ..submission };
        let mut copies = Vec::new();
        self.enqueue_barrier(call)?;
        for (window, offset) in &self.windows {
            let (source, size) =
                (self.locate_window(call, window)?, window.range.end - window.range.start);
            copies.extend(submission.enqueue_copy(source, (snapshots, *offset), size).ok()?);
        }
        for (argument, staging, offset) in self.list_staged() {
            let (buffer, size) = (argument.entry.to_object(call)?, argument.target.size);
            copies.extend(submission.enqueue_copy((buffer, 0), (snapshots, offset), size).ok()?);
            self.enqueue_barrier(call)?;
            let copy = (staging.buffer.as_ref(), 0);
            copies.extend(submission.enqueue_copy((snapshots, offset), copy, size).ok()?);
        }
        self.batch.own_events.extend(copies.into_iter().map(Arc::new));
        self.enqueue_barrier(call)
    }

    /// Returns a buffer that contains `window`, and the window's offset in it.
    fn locate_window<'a>(&self, call: &'a Call, window: &Window) -> Option<(ObjectRef<'a>, u64)> {
        let Argument { entry, memory, target, .. } = &self.arguments[window.argument_index];
        Some(match target.get_range().contains(&window.range.start) {
            true => (entry.to_object(call)?, window.range.start - target.offset),
            false => (
                tracker::find(ObjectType::Buffer, memory.handle)?.to_object(call)?,
                window.range.start,
            ),
        })
    }

    fn list_staged(&self) -> impl Iterator<Item = (&Argument, &Staging, u64)> {
        self.guarded.iter().filter_map(|guarded| {
            let (staging, offset) = guarded.staging.as_ref()?;
            Some((&self.arguments[guarded.argument_index], &**staging, *offset))
        })
    }

    /// Sets the staged arguments to their copies, or back to the application's buffers.
    fn set_staged_arguments(&self, call: &Call, uses_copy: bool) -> Option<()> {
        for (argument, staging, _) in self.list_staged() {
            let buffer =
                if uses_copy { staging.buffer.as_ref() } else { argument.entry.to_object(call)? };
            let kernel = call.kernel().and_then(Handle::to_object)?;
            kernel
                .set_argument(argument.target.argument_index?, KernelArgument::Buffer(buffer))
                .ok()?;
        }
        Some(())
    }

    fn initialize_guards(&mut self, submission: Submission) -> Option<()> {
        let mut tasks = Vec::new();
        for guarded in &self.guarded {
            let guards = guarded.get_guards(self.arguments);
            match guards.get_initialization(self.queue) {
                Initialization::Missing => tasks.push((guards, &guarded.padded, None)),
                Initialization::Pending(event) => self.predecessors.push(event),
                Initialization::Done => {}
            }
        }
        for tasks in tasks.chunks(GUARDS_PER_KERNEL) {
            let event = self.batch.workspace.as_ref()?.enqueue_guards(submission, tasks).ok()?;
            let event = event.map(Arc::new);
            tasks.iter().for_each(|task| task.0.record_initialization(self.queue, event.as_ref()));
            self.predecessors.extend(event.clone());
            self.batch.own_events.extend(event);
        }
        Some(())
    }

    /// Enqueues the commands that follow the launch, whose event is `event`. Returns the event that
    /// must replace the application's, if those commands use its host memory.
    fn enqueue_checks(&mut self, call: &Call, event: ObjectRef) -> Option<OwnedObject<'static>> {
        let uses_host_memory = self.list_staged().next().is_some()
            || self.windows.iter().any(|(window, _)| {
                self.arguments[window.argument_index].memory.host_address.is_some()
            });
        let (is_in_order, command_index) =
            (self.queue.is_in_order || self.is_serialized, self.batch.commands.len());
        let submission = create_submission(call, uses_host_memory || !is_in_order)?;
        let wait_list = (!is_in_order).then_some(event);
        let submission = Submission { wait_list: wait_list.as_slice(), ..submission };
        let (workspace, mut checks, mut events) =
            (self.batch.workspace.as_ref()?, Vec::new(), Vec::new());
        let first_slot = self.batch.checks.len();

        for (argument, staging, offset) in self.list_staged() {
            let (copy, size) = ((staging.buffer.as_ref(), 0), argument.target.size);
            let action = ChangeAction::CopyTo(argument.entry.to_object(call)?);
            self.enqueue_barrier(call);
            let result = workspace.enqueue_comparison(submission, copy, offset, size, action);
            if let Err(status) = result {
                log::error!(
                    "the memory check lost a launch's writes to {} ({status})",
                    argument.target.object
                );
            }
            events.push(result);
        }
        for group in self.guarded.chunks(GUARDS_PER_KERNEL) {
            let mut tasks = Vec::with_capacity(group.len());
            for guarded @ Guarded { argument_index, padded, staging } in group {
                let guards = guarded.get_guards(self.arguments);
                tasks.push((guards, padded, Some(first_slot + checks.len())));
                let offset =
                    staging.as_ref().map_or(0, |_| self.arguments[*argument_index].target.offset);
                let method = CheckMethod::Guards { size: guards.size };
                checks.push(Check { command_index, target_index: *argument_index, offset, method });
            }
            self.enqueue_barrier(call);
            // An event that replaces the application's must be that of a launch.
            let native =
                (!uses_host_memory).then(|| workspace.enqueue_host_guards(submission, &tasks));
            events.push(
                native.flatten().unwrap_or_else(|| workspace.enqueue_guards(submission, &tasks)),
            );
        }
        for (window, snapshot_offset) in &self.windows {
            let Some(current) = self.locate_window(call, window) else { continue };
            let Window { argument_index: target_index, ref range, restriction, generation } =
                *window;
            let (size, action) =
                (range.end - range.start, ChangeAction::LogInSlot(first_slot + checks.len()));
            self.enqueue_barrier(call);
            events.push(workspace.enqueue_comparison(
                submission,
                current,
                *snapshot_offset,
                size,
                action,
            ));
            let history = self.arguments[target_index].memory.history.clone();
            let method = CheckMethod::Comparison { restriction, history, generation };
            checks.push(Check { command_index, target_index, offset: range.start, method });
        }

        self.batch.checks.append(&mut checks);
        let mut events = events.into_iter().flatten().flatten();
        let is_replaced = uses_host_memory && call.get_created_event().is_some();
        let last_event = is_replaced.then(|| events.next_back()).flatten();
        self.batch.own_events.extend(events.map(Arc::new));
        last_event
    }
}
