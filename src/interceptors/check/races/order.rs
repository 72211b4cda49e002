//! The order of commands, as queues, events and the host's waits establish it.

use rustc_hash::FxHashMap;

use super::clock::{Clock, PendingCommands, Stamp};
use super::commands::{Extent, MemoryUse, Origin};
use super::conflicts::{describe_race, rate_conflict};
use super::history::{Access, History};
use crate::format::Object;
use crate::interceptors::check::Finding;
use crate::interceptors::check::object_map::ObjectMap;
use crate::interceptors::check::source::Usage;
use crate::sys;
use crate::tracker::Entry;

#[derive(Default)]
pub struct Order {
    pub pending: PendingCommands,
    pub queues: ObjectMap<Queue>,
    /// For each event, its command and all that precede it.
    pub events: ObjectMap<Clock>,
    /// The user events without a status, and whether anything waits for each.
    pub user_events: FxHashMap<Object, bool>,
    /// Commands that wait for user events. What the host sees complete before it sets those precedes
    /// them too, so they are checked then.
    deferred: Vec<Command>,
    histories: ObjectMap<History<Origin>>,
}

#[derive(Default)]
pub struct Queue {
    pub is_out_of_order: bool,
    /// What precedes every later command of an out-of-order queue.
    barrier: Clock,
    pub all_commands: Clock,
}

/// What a command waits for, and what waits for it.
pub struct Dependencies {
    pub queue: &'static Entry,
    /// `None` stands for an event whose command is unknown, and which may follow any command.
    pub events: Vec<Option<Object>>,
    pub follows_all: bool,
    pub is_barrier: bool,
}

struct Command {
    stamp: Stamp,
    clock: Clock,
    uses: Vec<MemoryUse>,
}

impl Order {
    /// Returns the commands of `events`, and all that precede them.
    pub fn join_events(&self, events: &[Option<Object>]) -> Clock {
        let mut clock = Clock::default();
        for event in events {
            match event.and_then(|event| self.events.get(event)) {
                Some(known) => clock.join(known),
                None => clock.join(&self.pending.to_clock()),
            }
        }
        clock
    }

    pub fn get_predecessors(&self, dependencies: &Dependencies) -> Clock {
        let mut clock = self.join_events(&dependencies.events);
        if let Some(queue) = self.queues.get(dependencies.queue.id()) {
            let follows_all = dependencies.follows_all || !queue.is_out_of_order;
            clock.join(if follows_all { &queue.all_commands } else { &queue.barrier });
        }
        self.pending.prune(&mut clock);
        clock.user_events.retain(|event| self.user_events.contains_key(event));
        clock
    }

    /// Adds a command, and returns its races.
    pub fn add_command(
        &mut self,
        dependencies: &Dependencies,
        uses: Vec<MemoryUse>,
        event: Option<&'static Entry>,
        is_complete: bool,
    ) -> Vec<Finding> {
        let mut clock = self.get_predecessors(dependencies);
        self.mark_awaited(&clock);
        let stamp = self.pending.add(dependencies.queue.id().id, &clock);
        clock.insert(stamp);
        let queue = self.queues.get_or_default(dependencies.queue);
        queue.all_commands.join(&clock);
        self.pending.prune(&mut queue.all_commands);
        queue.all_commands.user_events.retain(|event| self.user_events.contains_key(event));
        if dependencies.is_barrier {
            queue.barrier.clone_from(&clock);
        }
        if let Some(event) = event {
            self.events.get_or_default(event).clone_from(&clock);
        }
        let command = Command { stamp, clock, uses };
        if !command.clock.user_events.is_empty() && !is_complete {
            sys::require_capacity(self.deferred.try_reserve(1));
            self.deferred.push(command);
            return Vec::new();
        }
        let races = self.check_command(&command);
        if is_complete {
            self.pending.complete(&command.clock);
        }
        races
    }

    pub fn mark_awaited(&mut self, clock: &Clock) {
        for event in &clock.user_events {
            self.user_events.entry(*event).and_modify(|is_awaited| *is_awaited = true);
        }
    }

    /// Records the status of a user event, and returns the races of the commands that can now run.
    pub fn set_user_event(&mut self, event: Object, is_failure: bool) -> Vec<Finding> {
        self.user_events.remove(&event);
        if is_failure {
            self.deferred.retain(|command| !command.clock.user_events.contains(&event));
        }
        for command in &mut self.deferred {
            command.clock.user_events.retain(|it| self.user_events.contains_key(it));
        }
        let mut deferred = std::mem::take(&mut self.deferred);
        let ready = deferred.extract_if(.., |command| command.clock.user_events.is_empty());
        let races = ready.flat_map(|command| self.check_command(&command)).collect();
        self.deferred = deferred;
        races
    }

    fn check_command(&mut self, Command { stamp, clock, uses }: &Command) -> Vec<Finding> {
        let mut races = Vec::new();
        for &MemoryUse { root, region, origin } in uses {
            let Some(root) = root.upgrade() else { continue };
            let is_exclusive = (origin.usage, origin.extent) == (Usage::Write, Extent::Exact);
            let access = Access {
                stamp: *stamp,
                is_write: origin.usage != Usage::Read,
                is_exclusive,
                origin,
            };
            let is_ordered = |earlier| clock.contains(earlier) || !self.pending.contains(earlier);
            let (history, mut race, mut max_certainty) =
                (self.histories.get_or_default(root), None, None);
            for bytes in region.list_ranges() {
                history.record(bytes, &access, is_ordered, |earlier, bytes| {
                    let certainty = rate_conflict(earlier, &origin, &bytes);
                    if certainty > max_certainty {
                        (race, max_certainty) = (Some((*earlier, bytes)), certainty);
                    }
                });
            }
            if let Some(((earlier, bytes), certainty)) = race.zip(max_certainty) {
                races.push(describe_race([&earlier, &origin], certainty, root.id(), bytes));
            }
            history.sweep(|stamp| self.pending.contains(stamp));
        }
        races
    }
}
