//! Detects allocations that could have reused one that the same stack made and then released.

use rustc_hash::FxHashMap;

use super::{Occurrences, Rule};
use crate::analysis::summarize::{Summarize, SummaryContext, accumulate};
use crate::events::*;
use crate::summary::{FindingKind, Summary};
use crate::units::format_bytes;

const RULE: Rule = Rule {
    kind: FindingKind::AllocationInLoop,
    min_count: 8,
    min_saving_ns: 10_000,
    format_evidence: |it| {
        format!(
            "{} allocations, {}, each followed the release of one from this line.",
            it.count,
            format_bytes(it.bytes)
        )
    },
    fix: "Allocate once before the loop, and reuse the memory.",
};

/// A process and an origin.
type Key = (usize, OriginId);

#[derive(Default)]
pub struct AllocationLoopDetector {
    origins: FxHashMap<Key, OriginActivity>,
    /// The origin of an avoidable allocation or of a release, whose call is reported next, and
    /// whether it is an allocation.
    current_change: Option<(Key, bool)>,
}

#[derive(Default)]
struct OriginActivity {
    avoidable: Occurrences,
    release_count: u64,
    release_ns: u64,
}

impl Analyzer for AllocationLoopDetector {
    fn on_object_change(&mut self, change: &ObjectChange, _: &Catalog) {
        if change.bytes == 0 {
            return;
        }
        let key = (change.memory.process, change.origin);
        let origin = self.origins.entry(key).or_default();
        if !change.is_creation {
            origin.release_count += 1;
        } else if origin.release_count > origin.avoidable.count {
            origin.avoidable.add(change.memory.time, change.bytes, 0);
        } else {
            return;
        }
        self.current_change = Some((key, change.is_creation));
    }

    fn on_call(&mut self, call: &Call, _: &Catalog) {
        let Some((key, is_creation)) = self.current_change.take() else { return };
        let origin = self.origins.entry(key).or_default();
        if !is_creation {
            accumulate(&mut origin.release_ns, call.duration());
        } else if call.get_copied_bytes().is_none() {
            // The time for `CL_MEM_COPY_HOST_PTR` would only move to an upload.
            accumulate(&mut origin.avoidable.saving_ns, call.duration());
        }
    }

    /// The calls of changes during a pause are not recorded.
    fn on_mark(&mut self, _: &ThreadMark, _: &Catalog) {
        self.current_change = None;
    }
}

impl Summarize for AllocationLoopDetector {
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        let origins = &context.catalog.origins;
        let recorded =
            self.origins.into_iter().filter(|&((_, id), _)| origins[id].function.is_some());
        let by_stack = recorded.map(|((_, id), mut origin)| {
            let mean_release_ns = origin.release_ns / origin.release_count.max(1);
            let release_ns = mean_release_ns * origin.avoidable.count;
            accumulate(&mut origin.avoidable.saving_ns, release_ns);
            (origins[id].stack, origin.avoidable)
        });
        RULE.report_findings(by_stack.collect(), summary, context);
    }
}
