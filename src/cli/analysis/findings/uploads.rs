//! Detects uploads of the data that the previous upload to the same range had.

use std::hash::{BuildHasher, Hash};

use clshim::api::Function;
use clshim::format::Annotation;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::{Occurrences, Rule};
use crate::analysis::summarize::{DeviceTimeTotal, Summarize, SummaryContext, accumulate};
use crate::events::*;
use crate::summary::{FindingKind, Summary};
use crate::units::format_bytes;

const RULE: Rule = Rule {
    kind: FindingKind::UnchangedUpload,
    min_count: 3,
    min_saving_ns: 10_000,
    format_evidence: |it| {
        format!(
            "About {} uploads, {}, had the same data as the previous one.",
            it.count,
            format_bytes(it.bytes)
        )
    },
    fix: "Upload it once. If a kernel overwrites it, restore it with a fill or a copy on the device.",
};
/// At this count the ranges are forgotten until their next comparison.
const MAX_RANGE_COUNT: usize = 1 << 16;

#[derive(Default)]
pub struct UnchangedUploadDetector {
    /// The hashes of the ranges whose last comparison found no change.
    /// The recorder compares only some uploads, and each result stands for those up to the next.
    unchanged_ranges: FxHashSet<u64>,
    /// The process and thread of each thread that has waited since its last command.
    idle_threads: FxHashSet<(usize, u32)>,
    uploads: FxHashMap<Option<StackId>, (Occurrences, DeviceTimeTotal)>,
}

impl UnchangedUploadDetector {
    /// Applies any comparison of `upload`, and returns the result of the last one for `destination`.
    fn is_unchanged(&mut self, upload: &Call, destination: impl Hash) -> bool {
        let range = FxBuildHasher.hash_one((upload.process, destination));
        if self.unchanged_ranges.len() == MAX_RANGE_COUNT {
            self.unchanged_ranges.clear();
        }
        match upload.annotation {
            Some(Annotation::UnchangedUpload) => _ = self.unchanged_ranges.insert(range),
            Some(Annotation::ChangedUpload) => _ = self.unchanged_ranges.remove(&range),
            _ => {}
        }
        self.unchanged_ranges.contains(&range)
    }
}

impl Analyzer for UnchangedUploadDetector {
    fn on_call(&mut self, call: &Call, _: &Catalog) {
        if call.is_wait() {
            self.idle_threads.insert((call.process, call.thread));
        } else if let Some(bytes) = call.get_copied_bytes()
            && self.is_unchanged(call, (call.stack, bytes))
        {
            self.uploads.entry(call.stack).or_default().0.add(
                call.start_time,
                bytes,
                call.duration(),
            );
        }
    }

    fn on_enqueue(&mut self, Enqueue { command, call }: &Enqueue, _: &Catalog) {
        let thread = (call.process, call.thread);
        let was_idle = self.idle_threads.remove(&thread);
        if command.is_blocking {
            self.idle_threads.insert(thread);
        }
        if !matches!(call.function, Function::clEnqueueWriteBuffer | Function::clEnqueueWriteImage)
        {
            return;
        }
        let mut inputs = call.inputs;
        let [_queue, object, _blocking, position] =
            std::array::from_fn(|_| inputs.take_nested().map(|it| it.0));
        if self.is_unchanged(call, (object, position, command.bytes)) {
            let (occurrences, device_time) = self.uploads.entry(call.stack).or_default();
            // A call that waits for no earlier command is avoidable as a whole, with its latency.
            if was_idle && command.is_blocking {
                occurrences.add(call.start_time, command.bytes, call.duration());
            } else {
                occurrences.add(call.start_time, command.bytes, 0);
                device_time.add_estimate(command.stratum);
            }
        }
    }
}

impl Summarize for UnchangedUploadDetector {
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        let uploads = self.uploads.into_iter().map(|(stack, (mut occurrences, device_time))| {
            accumulate(&mut occurrences.saving_ns, device_time.estimate_total(context).0);
            (stack, occurrences)
        });
        RULE.report_findings(uploads.collect(), summary, context);
    }
}
