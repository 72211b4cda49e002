//! Detects a wait after every launch, and many small blocking transfers.
//!
//! A *cycle* is one launch, the wait for it, and the host's work up to the next launch. Without the
//! waits, cycles would take the longer of their time on the device and their time on the host.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Occurrences, Rule};
use crate::analysis::summarize::{DeviceTimeTotal, Summarize, SummaryContext, accumulate};
use crate::events::*;
use crate::summary::{FindingKind, Summary};
use crate::units::format_bytes;

const WAIT_RULE: Rule = Rule {
    kind: FindingKind::WaitAfterLaunch,
    min_count: 16,
    min_saving_ns: 100_000,
    format_evidence: |it| {
        format!(
            "{} waits each followed a single launch, and the next command was a launch.",
            it.count
        )
    },
    fix: "Wait only where the host needs a result: an in-order queue already orders its commands.",
};
const TRANSFER_RULE: Rule = Rule {
    kind: FindingKind::SmallBlockingTransfers,
    min_count: 32,
    min_saving_ns: 100_000,
    format_evidence: |it| {
        format!(
            "{} blocking transfers moved {} each on average.",
            it.count,
            format_bytes(it.bytes / it.count)
        )
    },
    fix: "Merge them into one transfer, or make them non-blocking and wait once.",
};
/// A transfer of up to this size takes less time than its latency.
const MAX_SMALL_TRANSFER_BYTES: u64 = 16 << 10;
/// Waits that cost less than one part in this many of their cycles are not reported.
const MIN_SAVING_DIVISOR: u64 = 100;

#[derive(Default)]
pub struct WaitDetector {
    threads: FxHashMap<(usize, u32), ThreadActivity>,
    /// A driver may compile a kernel during its first launch with each work size.
    launched_strata: FxHashSet<StratumId>,
    waits: FxHashMap<Option<StackId>, CycleTotals>,
    transfers: FxHashMap<Option<StackId>, CycleTotals>,
}

#[derive(Default)]
struct ThreadActivity {
    /// Whether it has waited since its last command.
    is_idle: bool,
    /// The queue and the event of its last command.
    last_command: Option<(u64, u64)>,
    /// Whether it has launched since its last wait.
    has_launched: bool,
    /// Its last command, if that is the only launch since its last wait.
    single_launch: Option<Command>,
    /// The cycle that counts if the next command is a launch.
    open_cycle: Option<Cycle>,
}

struct Cycle {
    launch: Command,
    wait_stack: Option<StackId>,
    wait_start_time: u64,
    wait_end_time: u64,
}

#[derive(Default)]
struct CycleTotals {
    occurrences: Occurrences,
    elapsed_ns: u64,
    host_ns: u64,
    device_time: DeviceTimeTotal,
}

impl ThreadActivity {
    /// Applies a wait or a blocking transfer, and returns the cycle that it is the wait of.
    fn apply_wait(&mut self, wait: &Call) -> Option<Cycle> {
        (self.is_idle, self.has_launched) = (true, false);
        let (wait_start_time, wait_end_time) = (wait.start_time, wait.end_time);
        Some(Cycle {
            launch: self.single_launch.take()?,
            wait_stack: wait.stack,
            wait_start_time,
            wait_end_time,
        })
    }
}

impl CycleTotals {
    fn add_cycle(&mut self, cycle: Cycle, bytes: u64, next_start_time: u64) {
        let Cycle { launch, wait_start_time, wait_end_time, .. } = cycle;
        let until_wait_end = wait_end_time.saturating_sub(launch.call_start_time);
        // The host's work can hide at most one launch.
        let after_wait = next_start_time.saturating_sub(wait_end_time).min(until_wait_end);
        self.occurrences.add(wait_start_time, bytes, 0);
        accumulate(&mut self.elapsed_ns, until_wait_end + after_wait);
        accumulate(
            &mut self.host_ns,
            wait_start_time.saturating_sub(launch.call_start_time) + after_wait,
        );
        self.device_time.add_estimate(launch.stratum);
    }

    fn estimate_saving(mut self, context: &SummaryContext) -> Option<Occurrences> {
        let necessary_ns = self.device_time.estimate_total(context).0.max(self.host_ns);
        accumulate(&mut self.occurrences.saving_ns, self.elapsed_ns.saturating_sub(necessary_ns));
        (self.occurrences.saving_ns >= self.elapsed_ns / MIN_SAVING_DIVISOR)
            .then_some(self.occurrences)
    }
}

impl Analyzer for WaitDetector {
    fn on_call(&mut self, call: &Call, _: &Catalog) {
        // A wait for an earlier command leaves the device busy.
        if call.is_wait()
            && call.has_succeeded()
            && let Some(thread) = self.threads.get_mut(&(call.process, call.thread))
            && thread.last_command.is_some_and(|(queue, event)| call.names_command(queue, event))
        {
            thread.open_cycle = thread.apply_wait(call).or(thread.open_cycle.take());
        }
    }

    fn on_enqueue(&mut self, &Enqueue { command, call }: &Enqueue, catalog: &Catalog) {
        let category = catalog.operations[command.operation].category;
        let thread = self.threads.entry((call.process, call.thread)).or_default();
        let (open_cycle, was_idle) =
            (thread.open_cycle.take(), std::mem::take(&mut thread.is_idle));
        thread.last_command = Some((command.queue, command.event));
        if category == Category::Kernel {
            if let Some(cycle) = open_cycle {
                self.waits.entry(cycle.wait_stack).or_default().add_cycle(
                    cycle,
                    0,
                    call.start_time,
                );
            }
            let is_single = !std::mem::replace(&mut thread.has_launched, true);
            let is_compiled = !self.launched_strata.insert(command.stratum);
            thread.single_launch = (is_single && is_compiled).then_some(*command);
        } else if command.is_blocking {
            let cycle = thread.apply_wait(call);
            if (1..=MAX_SMALL_TRANSFER_BYTES).contains(&command.bytes) {
                let totals = self.transfers.entry(call.stack).or_default();
                match cycle {
                    Some(cycle) => totals.add_cycle(cycle, command.bytes, call.end_time),
                    None if was_idle => {
                        totals.occurrences.add(call.start_time, command.bytes, call.duration())
                    }
                    None => {}
                }
            }
        } else {
            thread.single_launch = None;
        }
    }

    fn on_process_end(&mut self, end: &ProcessEnd, _: &Catalog) {
        self.threads.retain(|&(process, _), _| process != end.process);
    }
}

impl Summarize for WaitDetector {
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        for (rule, totals) in [(WAIT_RULE, self.waits), (TRANSFER_RULE, self.transfers)] {
            let by_stack = totals
                .into_iter()
                .filter_map(|(stack, totals)| Some((stack, totals.estimate_saving(context)?)));
            rule.report_findings(by_stack.collect(), summary, context);
        }
    }
}
