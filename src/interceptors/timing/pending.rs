//! The timed commands that have not been seen to finish, each with a reference to its event.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use cl_sys::{
    CL_COMPLETE, CL_EVENT_COMMAND_EXECUTION_STATUS, CL_PROFILING_COMMAND_END,
    CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_START, CL_SUCCESS,
};

use super::sampling::Sample;
use crate::api::{ObjectRef, OwnedObject, Status};
use crate::call::{Chain, Command, Event, IS_IN_CALLBACK, Timestamps};
use crate::sys::{CancellationGuard, ProcessLocal};
use crate::tracker::{Entry, EntryRef, Flag};

/// A queue's id selects its list, so 32 consecutive queues share no lock.
const LIST_COUNT: u64 = u32::BITS as u64;
/// If the application does not wait, the oldest commands are polled after this many more, or after
/// this idle time. Not sooner: asking NVIDIA's driver about an unfinished command takes as long as
/// a launch.
const POLL_INTERVAL_COMMANDS: usize = 1024;
const IDLE_POLL_INTERVAL_NS: u64 = 500_000;
/// A list this long is polled whole, in case an old command blocks the others.
const MIN_FULL_POLL_LENGTH: usize = 2048;
/// Beyond this, commands lose their timestamps, so that memory stays bounded.
const MAX_LIST_LENGTH: usize = 1 << 18;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PollScope {
    /// Up to the first command that has not finished.
    Oldest,
    All,
    /// All, after a wait for the whole queue, whose commands then need no status query.
    Awaited,
    /// All; the driver's callbacks take over the unfinished ones, so that no event outlives its
    /// command.
    Final,
}

struct PendingCommand {
    command: Command,
    sample: Sample,
    event: OwnedObject<'static>,
    /// The event's entry, if the application has the event too.
    shared_event: Option<EntryRef>,
}

#[derive(Default)]
struct PendingList {
    commands: VecDeque<PendingCommand>,
    added_since_poll: usize,
    additions_until_full_poll: usize,
    last_addition_time: u64,
}

static LISTS: [ProcessLocal<PendingList>; LIST_COUNT as usize] = [const { ProcessLocal::new() }; _];
/// One bit for each list that has had a command.
static USED_LISTS: AtomicU32 = AtomicU32::new(0);

/// Adds a command, and returns the poll that its queue is due for.
pub fn add(
    chain: &Chain,
    command: Command,
    sample: Sample,
    event: OwnedObject<'static>,
    shared_event: Option<&'static Entry>,
    now: u64,
) -> Option<PollScope> {
    let index = command.queue.id.id % LIST_COUNT;
    if USED_LISTS.load(Relaxed) >> index & 1 == 0 {
        USED_LISTS.fetch_or(1 << index, Relaxed);
    }
    let pending =
        PendingCommand { command, sample, event, shared_event: shared_event.map(Entry::downgrade) };
    let mut list = LISTS[index as usize].lock();
    list.added_since_poll += 1;
    list.additions_until_full_poll = list.additions_until_full_poll.saturating_sub(1);
    let idle_time = now.saturating_sub(std::mem::replace(&mut list.last_addition_time, now));
    let scope = match list.additions_until_full_poll {
        0 if list.commands.len() >= MIN_FULL_POLL_LENGTH => Some(PollScope::All),
        _ if list.added_since_poll > POLL_INTERVAL_COMMANDS => Some(PollScope::Oldest),
        _ => (idle_time > IDLE_POLL_INTERVAL_NS && !list.commands.is_empty())
            .then_some(PollScope::Oldest),
    };
    if list.commands.len() < MAX_LIST_LENGTH {
        list.commands.push_back(pending);
    } else {
        drop(list);
        pending.complete(chain, Err(CL_SUCCESS));
    }
    scope
}

/// Emits the finished commands of a queue, and of the queues that share its list.
pub fn poll_queue(chain: &'static Chain, queue_id: u64, scope: PollScope) {
    // Inside a callback, subscribers would not receive them.
    if IS_IN_CALLBACK.get() {
        return;
    }
    let list = &LISTS[(queue_id % LIST_COUNT) as usize];
    let mut commands = std::mem::take(&mut list.lock().commands);
    // Makes the guards of the many queries below cheap.
    let _cancellation_guard = (!commands.is_empty()).then(CancellationGuard::new);
    for _ in 0..commands.len() {
        let is_awaited = scope == PollScope::Awaited && commands[0].command.queue.id.id == queue_id;
        let outcome = query_outcome(commands[0].event.as_ref(), is_awaited);
        if outcome.is_none() && scope == PollScope::Oldest {
            break;
        }
        let Some(pending) = commands.pop_front() else { break };
        match outcome {
            Some(outcome) => pending.complete(chain, outcome),
            None if scope == PollScope::Final => pending.complete_in_callback(chain),
            None => commands.push_back(pending),
        }
    }
    let mut list = list.lock();
    list.added_since_poll = 0;
    if scope != PollScope::Oldest {
        // The next full poll follows as many new commands, so that the cost per command is constant.
        list.additions_until_full_poll = commands.len();
    }
    commands.append(&mut list.commands);
    list.commands = commands;
}

pub fn poll_all_queues(chain: &'static Chain, scope: PollScope) {
    let used_lists = (0..LIST_COUNT).filter(|index| USED_LISTS.load(Relaxed) >> index & 1 != 0);
    used_lists.for_each(|index| poll_queue(chain, index, scope));
}

/// Returns `None` while the command of `event` has not ended.
fn query_outcome(event: ObjectRef, is_awaited: bool) -> Option<Result<Timestamps, Status>> {
    let query_timestamps = || {
        let query = |name| event.as_profiling().query_value(name).map_err(|_| CL_SUCCESS);
        Ok(Timestamps {
            end: query(CL_PROFILING_COMMAND_END)?,
            start: query(CL_PROFILING_COMMAND_START)?,
            queued: query(CL_PROFILING_COMMAND_QUEUED)?,
        })
    };
    if is_awaited && let Ok(timestamps) = query_timestamps() {
        return Some(Ok(timestamps));
    }
    match event.query_value(CL_EVENT_COMMAND_EXECUTION_STATUS) {
        Ok(CL_COMPLETE) => Some(query_timestamps()),
        Ok(1..) => None,
        status => Some(Err(status.unwrap_or(CL_SUCCESS))),
    }
}

impl PendingCommand {
    /// Emits the command's end, and releases its event.
    fn complete(self, chain: &Chain, outcome: Result<Timestamps, Status>) {
        self.sample
            .report_duration(outcome.map_or(0, |times| times.end.saturating_sub(times.start)));
        chain.emit(&Event::Finished { command: &self.command, outcome });
        self.shared_event
            .and_then(EntryRef::upgrade)
            .inspect(|entry| entry.set_flag(Flag::Timed, false));
    }

    fn complete_in_callback(self, chain: &'static Chain) {
        let PendingCommand { command, sample, event, shared_event } = self;
        let complete = move |event: OwnedObject<'static>| {
            let outcome = query_outcome(event.as_ref(), true).unwrap_or(Err(CL_SUCCESS));
            PendingCommand { command, sample, event, shared_event }.complete(chain, outcome);
        };
        // OpenCL 1.0 has no callbacks: the command then ends here, without timestamps.
        event.on_completion(complete.clone()).unwrap_or_else(complete);
    }
}
