//! Detects the usage patterns that cost time or memory, and estimates what a fix saves.

mod allocations;
mod builds;
mod memory_growth;
mod queues;
mod uploads;
mod waits;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::summarize::{Summarize, SummaryContext, accumulate};
use crate::events::{Analyzer, StackId};
use crate::summary::{Finding, FindingKind, Summary};

/// Returns all detectors. They must follow the analyzer of commands, whose durations they use.
pub fn create_detectors() -> impl Analyzer + Summarize {
    builds::BuildDetector::default()
        .chain(uploads::UnchangedUploadDetector::default())
        .chain(waits::WaitDetector::default())
        .chain(allocations::AllocationLoopDetector::default())
        .chain(queues::SerializedQueueDetector::default())
        .chain(memory_growth::MemoryGrowthDetector::default())
}

/// The totals of a pattern at one stack or line.
#[derive(Clone, Copy, Default)]
struct Occurrences {
    count: u64,
    bytes: u64,
    saving_ns: u64,
    first_ns: u64,
}

impl Occurrences {
    fn add(&mut self, time: u64, bytes: u64, saving_ns: u64) {
        self.merge(Occurrences { count: 1, bytes, saving_ns, first_ns: time });
    }

    fn merge(&mut self, other: Occurrences) {
        self.first_ns =
            if self.count == 0 { other.first_ns } else { self.first_ns.min(other.first_ns) };
        self.count += other.count;
        accumulate(&mut self.bytes, other.bytes);
        accumulate(&mut self.saving_ns, other.saving_ns);
    }
}

/// The thresholds and the texts of one kind of finding.
struct Rule {
    kind: FindingKind,
    min_count: u64,
    min_saving_ns: u64,
    format_evidence: fn(Occurrences) -> String,
    fix: &'static str,
}

impl Rule {
    /// Merges the stacks that have the same call site, and reports those above the thresholds.
    fn report_findings(
        &self,
        mut by_stack: Vec<(Option<StackId>, Occurrences)>,
        summary: &mut Summary,
        context: &mut SummaryContext,
    ) {
        let mut by_site = BTreeMap::new();
        // A finding shows the stack that has the most occurrences.
        by_stack.sort_by_key(|&(stack, occurrences)| (Reverse(occurrences.count), stack));
        for (stack, occurrences) in by_stack.into_iter().filter(|(_, it)| it.count > 0) {
            let entry = by_site.entry(context.stacks.find_call_site(stack));
            entry.or_insert((stack, Occurrences::default())).1.merge(occurrences);
        }
        by_site
            .retain(|_, (_, it)| it.count >= self.min_count && it.saving_ns >= self.min_saving_ns);
        let saves_memory = self.kind == FindingKind::MemoryGrowth;
        for (site, (stack, occurrences)) in by_site {
            summary.findings.push(Finding {
                kind: self.kind,
                site,
                stack: context.stacks.resolve_stack(stack).collect(),
                count: occurrences.count,
                first_ns: occurrences.first_ns,
                saving_ns: (!saves_memory).then_some(occurrences.saving_ns),
                saving_bytes: saves_memory.then_some(occurrences.bytes),
                evidence: (self.format_evidence)(occurrences),
                fix: self.fix.into(),
            });
        }
        summary.findings.sort_by_key(|finding| Reverse((finding.saving_ns, finding.saving_bytes)));
    }
}
