//! The commands whose checks have not been read, in batches that share a log.
//!
//! A batch is open while it takes commands, submitted once the read of its log is enqueued, and
//! retired when all of that has ended.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cl_sys as cl;

use super::accesses::History;
use super::faults::is_new_fault;
use super::findings::{self, Origin, Restriction, Target};
use super::guards::decode_offset;
use super::objects::Memory;
use super::queues::{self, Queue};
use super::workspace::{EMPTY_SLOT, LOG_SLOT_COUNT, Workspace};
use super::{
    ENQUEUE_CALLS, HAS_TERMINATED_COMMANDS, SYNCHRONIZATION_COUNT, has_pending_user_events, lock,
};
use crate::api::{
    EventCallbackScope, ObjectType, OwnedObject, PendingRead, RawArgument, Status, Submission,
};
use crate::call::Call;
use crate::sys::ProcessLocal;
use crate::tracker;

const MAX_COMMAND_COUNT: usize = 1024;
/// An open batch has at least this many free slots.
pub const MAX_SLOTS_PER_LAUNCH: usize = 1024;
const MAX_IDLE_WORKSPACE_COUNT: usize = 4;
/// How long a poll waits for the checks of commands that have ended.
const POLL_TIMEOUT: Duration = Duration::from_secs(2);
/// How long the exit waits for running commands, and a wait for another thread's report.
const WAIT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Batch {
    pub workspace: Option<Workspace>,
    pub commands: Vec<Command>,
    /// One for each used slot of the log.
    pub checks: Vec<Check>,
    /// The events of our own commands, if they have any.
    pub own_events: Vec<Arc<OwnedObject<'static>>>,
}

/// One of the application's commands.
pub struct Command {
    pub origin: Origin,
    event: OwnedObject<'static>,
    /// The driver frees these only after the batch has retired.
    allocations: Vec<Arc<Memory>>,
    synchronization_count: u64,
    /// A launch's objects that the kernel may write.
    pub targets: Vec<Target>,
}

pub struct Check {
    pub command_index: usize,
    pub target_index: usize,
    /// The offset of the checked bytes in the target's root.
    pub offset: u64,
    pub method: CheckMethod,
}

pub enum CheckMethod {
    /// The guards around `size` bytes.
    Guards { size: u64 },
    /// A snapshot, which is conclusive only while the history has this generation.
    Comparison { restriction: Restriction, history: Arc<Mutex<History>>, generation: u64 },
}

pub struct SubmittedBatch {
    pub queue: Arc<Queue>,
    batch: Mutex<Batch>,
    /// Taken from `batch`, so that their events can be queried without the lock.
    pub commands: Vec<Command>,
    log: Option<PendingRead>,
    /// A thread has begun to retire it.
    is_claimed: AtomicBool,
    /// A call has waited for it, which no later call repeats.
    is_awaited: AtomicBool,
}

/// The oldest first. A batch stays until its findings have been reported.
static SUBMITTED: ProcessLocal<Vec<Arc<SubmittedBatch>>> = ProcessLocal::new();
static HAS_FULL_BATCH: AtomicBool = AtomicBool::new(false);

impl Command {
    pub fn new(origin: Origin, event: OwnedObject<'static>, allocations: Vec<Arc<Memory>>) -> Self {
        let synchronization_count = SYNCHRONIZATION_COUNT.load(SeqCst);
        Command { origin, event, allocations, synchronization_count, targets: Vec::new() }
    }

    pub fn query_end_status(&self) -> Option<Status> {
        self.event.as_ref().query_end_status()
    }
}

/// Takes a batch of `queue` for this thread's use, until [`return_batch`].
pub fn open_batch(queue: &Queue) -> Batch {
    lock(&queue.open_batches).pop().unwrap_or_default()
}

pub fn return_batch(queue: &Arc<Queue>, batch: Batch) {
    if batch.commands.len() < MAX_COMMAND_COUNT
        && batch.checks.len() <= LOG_SLOT_COUNT - MAX_SLOTS_PER_LAUNCH
    {
        lock(&queue.open_batches).push(batch);
    } else {
        submit_batch(queue, batch).flush();
        HAS_FULL_BATCH.store(true, Relaxed);
    }
}

pub fn submit_all(queue: &Arc<Queue>) {
    submit_selected(queue, &|_| true);
}

/// Submits the open batches of `queue` that `is_selected` accepts, and returns them.
fn submit_selected(
    queue: &Arc<Queue>,
    is_selected: &dyn Fn(&Batch) -> bool,
) -> Vec<Arc<SubmittedBatch>> {
    let submitted = submit_without_flush(queue, is_selected);
    submitted.iter().for_each(|submitted| submitted.flush());
    submitted
}

/// As [`submit_selected`], before a call of the application's that flushes the queue.
pub fn submit_without_flush(
    queue: &Arc<Queue>,
    is_selected: &dyn Fn(&Batch) -> bool,
) -> Vec<Arc<SubmittedBatch>> {
    let batches = std::mem::take(&mut *lock(&queue.open_batches));
    let (selected, mut others): (Vec<_>, _) =
        batches.into_iter().partition(|batch| !batch.commands.is_empty() && is_selected(batch));
    lock(&queue.open_batches).append(&mut others);
    selected.into_iter().map(|batch| submit_batch(queue, batch)).collect()
}

fn submit_batch(queue: &Arc<Queue>, mut batch: Batch) -> Arc<SubmittedBatch> {
    let enqueue_read = || {
        // PoCL 3.1 never ends a command that waits for a terminated one.
        let has_results = !batch.checks.is_empty() && !HAS_TERMINATED_COMMANDS.load(SeqCst);
        let workspace = batch.workspace.as_ref().filter(|_| has_results)?;
        let object =
            batch.commands.first()?.event.as_ref().query_object(cl::CL_EVENT_COMMAND_QUEUE)?;
        let wait_list: Vec<_> = batch.own_events.iter().map(|it| OwnedObject::as_ref(it)).collect();
        let dispatcher = queue.context.dispatcher;
        let submission =
            Submission { dispatcher, queue: object, wait_list: &wait_list, needs_event: true };
        let size = batch.checks.len() * size_of::<u32>();
        submission.enqueue_read(workspace.log.as_ref(), size)
    };
    let (log, commands) = (enqueue_read(), std::mem::take(&mut batch.commands));
    let submitted = Arc::new(SubmittedBatch {
        queue: queue.clone(),
        batch: Mutex::new(batch),
        commands,
        log,
        is_claimed: AtomicBool::new(false),
        is_awaited: AtomicBool::new(false),
    });
    SUBMITTED.lock().push(submitted.clone());
    submitted
}

/// Retires batches after one has become full, so that memory stays bounded without any wait.
pub fn retire_if_due() {
    if HAS_FULL_BATCH.load(Relaxed) && HAS_FULL_BATCH.swap(false, Relaxed) {
        retire_ended();
    }
}

/// Submits each batch whose last command has ended, and retires what it can.
pub fn collect_ended() {
    let has_ended =
        |batch: &Batch| batch.commands.last().is_some_and(|it| it.query_end_status().is_some());
    for queue in queues::list_queues() {
        submit_selected(&queue, &has_ended);
    }
    retire_ended();
}

/// Waits for the checks of the submitted commands that have ended, so that a crash after the
/// application's own wait or poll loses no finding. A poll must not block: it may come from a
/// native kernel that precedes the checks.
pub fn await_ended(may_block: bool) {
    if has_pending_user_events() || EventCallbackScope::is_entered() {
        return;
    }
    let mut awaited = list_submitted();
    awaited.retain(|it| {
        it.log.is_some() && it.have_commands_ended() && !it.is_awaited.swap(true, Relaxed)
    });
    awaited.iter().filter(|_| may_block).for_each(|submitted| submitted.wait_for_end());
    if !awaited.is_empty() {
        let timeout = if may_block { WAIT_TIMEOUT } else { POLL_TIMEOUT };
        retire_selected(timeout, &|it| awaited.iter().any(|other| std::ptr::eq(it, &**other)));
    }
}

/// Has the driver's callbacks retire the pending commands, since the application may learn of their
/// end without a further call. The number of submitted batches, each with a workspace, stays small.
pub fn collect_on_completion() {
    for queue in queues::list_queues() {
        if list_submitted_to(&queue).len() < MAX_IDLE_WORKSPACE_COUNT {
            let submitted = submit_selected(&queue, &|_| true);
            submitted.iter().for_each(|submitted| submitted.retire_on_completion());
        }
    }
}

/// Submits the batches of a queue that the application no longer uses. The driver's callbacks retire
/// them, since their events keep the queue and its context alive.
pub fn close_queue(queue: &Arc<Queue>) {
    submit_all(queue);
    retire_ended();
    list_submitted_to(queue).iter().for_each(|submitted| submitted.retire_on_completion());
}

/// Retires all batches, unless commands are blocked or exceed the timeout.
pub fn drain_all() {
    queues::list_queues().iter().for_each(submit_all);
    let can_end = |it: &SubmittedBatch| {
        it.is_claimed.load(SeqCst) || it.log.is_some() && !has_pending_user_events()
    };
    if !retire_selected(WAIT_TIMEOUT, &can_end) {
        log::warn!(
            "commands still run after {} s, so their writes are not checked",
            WAIT_TIMEOUT.as_secs()
        );
    }
}

/// Retires batches until none that `is_selected` accepts remains. Returns false after `timeout`.
fn retire_selected(timeout: Duration, is_selected: &dyn Fn(&SubmittedBatch) -> bool) -> bool {
    let start_time = Instant::now();
    while start_time.elapsed() < timeout {
        retire_ended();
        if !SUBMITTED.lock().iter().any(|submitted| is_selected(submitted)) {
            return true;
        }
        std::thread::sleep(Duration::from_micros(50));
    }
    false
}

pub fn list_submitted() -> Vec<Arc<SubmittedBatch>> {
    SUBMITTED.lock().clone()
}

pub fn list_submitted_to(queue: &Arc<Queue>) -> Vec<Arc<SubmittedBatch>> {
    SUBMITTED.lock().iter().filter(|it| Arc::ptr_eq(&it.queue, queue)).cloned().collect()
}

fn retire_ended() {
    for submitted in list_submitted() {
        let is_read = |log: &PendingRead| log.get_event().query_end_status().is_some();
        if submitted.log.as_ref().is_none_or(is_read) && submitted.have_commands_ended() {
            submitted.retire(SubmittedBatch::report_findings);
        }
    }
}

impl SubmittedBatch {
    pub fn flush(&self) {
        let queue = self
            .log
            .as_ref()
            .and_then(|log| log.get_event().query_object(cl::CL_EVENT_COMMAND_QUEUE));
        queue.inspect(|queue| queue.flush());
    }

    pub fn wait_for_end(&self) {
        self.commands.last().inspect(|command| command.event.as_ref().wait());
        self.log.as_ref().inspect(|log| log.get_event().wait());
    }

    /// Runs `report` and removes the batch, unless another thread has begun to do so.
    pub fn retire(&self, report: impl FnOnce(&Self)) {
        if !self.is_claimed.swap(true, SeqCst) {
            report(self);
            // The caller's reference keeps the driver's objects from being released under the lock.
            SUBMITTED.lock().retain(|other| !std::ptr::eq(self, &**other));
        }
    }

    fn retire_on_completion(&self) {
        let last_command = self.commands.last().map(|command| command.event.as_ref());
        let last_event = self.log.as_ref().map(PendingRead::get_event).or(last_command);
        if let Some(event) =
            last_event.and_then(|it| OwnedObject::retain(self.queue.context.dispatcher, it))
        {
            _ = event.on_completion(|_| retire_ended());
        }
    }

    fn have_commands_ended(&self) -> bool {
        let count = if self.queue.is_in_order { 1 } else { usize::MAX };
        self.commands.iter().rev().take(count).all(|it| it.query_end_status().is_some())
    }

    fn report_findings(&self) {
        let Batch { workspace, checks, .. } = std::mem::take(&mut *lock(&self.batch));
        if HAS_TERMINATED_COMMANDS.load(SeqCst) {
            return;
        }
        let failed = self.commands.iter().find_map(|command| {
            Some((command, command.query_end_status().filter(|&status| status < 0)?))
        });
        if let Some((command, status)) = failed {
            if is_new_fault(&self.queue, status) {
                findings::report_fault(&command.origin, status, 1, None);
            }
            return;
        }
        let log = self.log.as_ref().and_then(PendingRead::query_data).unwrap_or_default();
        let slots = log.as_chunks().0.iter().map(|&slot| u32::from_ne_bytes(slot));
        let mut is_log_empty = log.len() == checks.len() * size_of::<u32>();
        let host_log = workspace.as_ref().and_then(|workspace| workspace.host_log.as_ref());
        let host_slots = host_log.map_or_default(|log| std::mem::take(&mut *lock(log)));
        for (index, offset) in
            slots.enumerate().filter(|&(_, slot)| slot != EMPTY_SLOT).chain(host_slots)
        {
            let check = &checks[index];
            is_log_empty = false;
            check.report_change(&self.commands[check.command_index], offset);
        }
        let mut idle = lock(&self.queue.idle_workspaces);
        if is_log_empty && idle.len() < MAX_IDLE_WORKSPACE_COUNT {
            idle.extend(workspace);
        }
    }
}

impl Check {
    fn report_change(&self, command: &Command, logged_offset: u32) {
        let target = &command.targets[self.target_index];
        match self.method {
            CheckMethod::Guards { size } => {
                let offset = self.offset as i64 + decode_offset(logged_offset, size);
                // Of the arguments that share these guards, the nearest is the likeliest cause.
                let get_distance = |target: &&Target| {
                    let range = target.get_range();
                    offset.abs_diff(range.start as i64).min(offset.abs_diff(range.end as i64))
                };
                let sharing = command.targets.iter().filter(|other| other.root == target.root);
                let nearest = sharing.min_by_key(get_distance).unwrap_or(target);
                findings::report_write(&command.origin, nearest, offset, Restriction::OutOfBounds);
            }
            CheckMethod::Comparison { restriction, ref history, generation } => {
                // A call in progress may have enqueued a write that is not recorded yet.
                let is_conclusive =
                    ENQUEUE_CALLS.is_idle() && lock(history).generation == generation;
                if is_conclusive {
                    let offset = (self.offset + u64::from(logged_offset)) as i64;
                    findings::report_write(&command.origin, target, offset, restriction);
                }
            }
        }
    }
}

/// Passes each pending command to `visit`, which must not call the driver.
fn for_each_command(mut visit: impl FnMut(&Command)) {
    list_submitted().iter().flat_map(|submitted| &submitted.commands).for_each(&mut visit);
    for queue in queues::list_queues() {
        lock(&queue.open_batches).iter().flat_map(|batch| &batch.commands).for_each(&mut visit);
    }
}

/// Returns the number of references to `event` that this check holds.
pub fn count_references(event: RawArgument) -> u64 {
    let mut count = 0;
    for_each_command(|command| count += u64::from(command.event.as_ref().handle() == event));
    count
}

/// Reports a command that uses the allocation that `call` frees, unless the application can know
/// that the command has ended.
pub fn report_use_at_free(call: &Call, memory: &Memory) -> Option<()> {
    let is_user =
        |command: &&Command| command.allocations.iter().any(|it| std::ptr::eq(&**it, memory));
    // Only submitted commands can be queried without a lock.
    for queue in queues::list_queues() {
        submit_selected(&queue, &|batch| batch.commands.iter().any(|command| is_user(&command)));
    }
    let (count, submitted) = (SYNCHRONIZATION_COUNT.load(SeqCst), list_submitted());
    let mut users = submitted.iter().flat_map(|it| &it.commands).filter(is_user);
    let user =
        users.rfind(|it| it.synchronization_count == count || it.query_end_status().is_none())?;
    let target = Target::new(tracker::find(ObjectType::Allocation, memory.handle)?, None);
    findings::report_use_at_free(&user.origin, &target, call.capture_site());
    Some(())
}
