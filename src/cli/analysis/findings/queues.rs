//! Detects a thread that waits for each queue before it uses another, so that none overlap.

use rustc_hash::FxHashMap;

use super::{Occurrences, Rule};
use crate::analysis::summarize::{DeviceTimeTotal, Summarize, SummaryContext};
use crate::events::*;
use crate::summary::{FindingKind, Summary, saturating_sum};

const RULE: Rule = Rule {
    kind: FindingKind::SerializedQueues,
    min_count: 8,
    min_saving_ns: 100_000,
    format_evidence: |it| {
        format!("The thread waited for one queue before it used another, {} times.", it.count)
    },
    fix: "Enqueue on all queues before waiting, and express dependencies with events.",
};
/// A thread's further queues are ignored.
const MAX_QUEUE_COUNT: usize = 64;
/// Queues overlap if more than one switch in this many has no wait, and are not worth overlapping if
/// that saves less than one part in this many of their time.
const TOLERANCE_DIVISOR: u64 = 10;

/// The key is a process and a thread.
#[derive(Default)]
pub struct SerializedQueueDetector(FxHashMap<(usize, u32), ThreadQueues>);

#[derive(Default)]
struct ThreadQueues {
    device_times: FxHashMap<u64, DeviceTimeTotal>,
    /// The queue and the event of the last command.
    last_command: Option<(u64, u64)>,
    /// The stack and the start time of the call that has waited for that command.
    last_wait: Option<(Option<StackId>, u64)>,
    /// The returns to a queue that was used before: all, and those after a wait, by its stack.
    switch_count: u64,
    waits: FxHashMap<Option<StackId>, Occurrences>,
}

impl Analyzer for SerializedQueueDetector {
    fn on_call(&mut self, call: &Call, _: &Catalog) {
        if call.is_wait()
            && let Some(thread) = self.0.get_mut(&(call.process, call.thread))
            && let Some((queue, event)) = thread.last_command
            && call.names_command(queue, event)
        {
            thread.last_wait.get_or_insert((call.stack, call.start_time));
        }
    }

    fn on_enqueue(&mut self, Enqueue { command, call }: &Enqueue, catalog: &Catalog) {
        let thread = self.0.entry((call.process, call.thread)).or_default();
        let is_known = thread.device_times.contains_key(&command.queue);
        if is_known && thread.last_command.is_some_and(|(queue, _)| queue != command.queue) {
            thread.switch_count += 1;
            if let Some((stack, time)) = thread.last_wait {
                thread.waits.entry(stack).or_default().add(time, 0, 0);
            }
        }
        let is_work = catalog.operations[command.operation].category != Category::Synchronization;
        if is_work && (is_known || thread.device_times.len() < MAX_QUEUE_COUNT) {
            thread.device_times.entry(command.queue).or_default().add_estimate(command.stratum);
        }
        thread.last_command = Some((command.queue, command.event));
        thread.last_wait = command.is_blocking.then_some((call.stack, call.start_time));
    }

    fn on_process_end(&mut self, end: &ProcessEnd, _: &Catalog) {
        self.0.retain(|&(process, _), thread| process != end.process || !thread.waits.is_empty());
    }
}

impl ThreadQueues {
    /// Returns the most frequent wait, with the totals of all. Perfect overlap would leave only the
    /// time of the busiest queue.
    fn estimate_saving(self, context: &SummaryContext) -> Option<(Option<StackId>, Occurrences)> {
        let times: Vec<_> =
            self.device_times.values().map(|time| time.estimate_total(context).0).collect();
        let total_ns = saturating_sum(times.iter().copied());
        let mut all =
            Occurrences { saving_ns: total_ns - times.iter().max()?, ..Occurrences::default() };
        self.waits.values().for_each(|&wait| all.merge(wait));
        let (&stack, _) = self.waits.iter().max_by_key(|&(&stack, wait)| (wait.count, stack))?;
        let is_serialized = self.switch_count - all.count <= self.switch_count / TOLERANCE_DIVISOR;
        (is_serialized && all.saving_ns >= total_ns / TOLERANCE_DIVISOR).then_some((stack, all))
    }
}

impl Summarize for SerializedQueueDetector {
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        let by_stack = self.0.into_values().filter_map(|thread| thread.estimate_saving(context));
        RULE.report_findings(by_stack.collect(), summary, context);
    }
}
