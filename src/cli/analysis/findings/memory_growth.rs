//! Detects a stack whose live memory keeps growing while kernels run, even if it is freed at exit.

use rustc_hash::FxHashMap;

use super::{Occurrences, Rule};
use crate::analysis::summarize::{Summarize, SummaryContext, accumulate};
use crate::events::*;
use crate::summary::{FindingKind, Summary};
use crate::units::format_bytes;

const RULE: Rule = Rule {
    kind: FindingKind::MemoryGrowth,
    min_count: 10,
    min_saving_ns: 0,
    format_evidence: |it| {
        format!(
            "Its live memory grew by {} in {} steps between launches.",
            format_bytes(it.bytes),
            it.count
        )
    },
    fix: "Release each allocation after its last use, or reuse one.",
};

#[derive(Default)]
pub struct MemoryGrowthDetector {
    /// Indexed by process.
    processes: Vec<ProcessGrowth>,
    growths: Vec<(Option<StackId>, Occurrences)>,
}

#[derive(Default)]
struct ProcessGrowth {
    launch_count: u64,
    origins: FxHashMap<OriginId, OriginGrowth>,
}

#[derive(Default)]
struct OriginGrowth {
    live_bytes: u64,
    peak_bytes: u64,
    /// The process's launch counts at the first and at the last rise of `peak_bytes`.
    launch_counts: Option<(u64, u64)>,
    /// A step is the rises between two launches, except the first.
    steps: Occurrences,
}

impl Analyzer for MemoryGrowthDetector {
    fn on_enqueue(&mut self, Enqueue { command, .. }: &Enqueue, catalog: &Catalog) {
        let is_launch = catalog.operations[command.operation].category == Category::Kernel;
        get_or_extend(&mut self.processes, command.process).launch_count += u64::from(is_launch);
    }

    fn on_object_change(&mut self, change: &ObjectChange, _: &Catalog) {
        if change.bytes == 0 {
            return;
        }
        let process = get_or_extend(&mut self.processes, change.memory.process);
        let (launch_count, origin) =
            (process.launch_count, process.origins.entry(change.origin).or_default());
        if !change.is_creation {
            origin.live_bytes = origin.live_bytes.saturating_sub(change.bytes);
            return;
        }
        accumulate(&mut origin.live_bytes, change.bytes);
        let rise @ 1.. = origin.live_bytes.saturating_sub(origin.peak_bytes) else { return };
        origin.peak_bytes = origin.live_bytes;
        let (_, last) = origin.launch_counts.get_or_insert((launch_count, launch_count));
        if std::mem::replace(last, launch_count) != launch_count {
            origin.steps.add(change.memory.time, rise, 0);
        } else if origin.steps.count > 0 {
            accumulate(&mut origin.steps.bytes, rise);
        }
    }

    /// Growth during less than half of the launches is initialization, or a pool that fills.
    fn on_process_end(&mut self, end: &ProcessEnd, catalog: &Catalog) {
        let process = std::mem::take(get_or_extend(&mut self.processes, end.process));
        for (id, OriginGrowth { launch_counts, steps, .. }) in process.origins {
            let is_steady = |(first, last): (u64, u64)| 2 * (last - first) >= process.launch_count;
            if steps.count >= RULE.min_count && launch_counts.is_some_and(is_steady) {
                self.growths.push((catalog.origins[id].stack, steps));
            }
        }
    }
}

impl Summarize for MemoryGrowthDetector {
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        RULE.report_findings(self.growths, summary, context);
    }
}
