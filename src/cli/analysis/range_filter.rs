//! Restricts an analyzer to the calls that begin in a time range, and to their commands.

use std::ops::RangeInclusive;

use super::summarize::{Summarize, SummaryContext};
use crate::events::*;
use crate::summary::Summary;

pub struct RangeFilter<A> {
    pub range: RangeInclusive<u64>,
    pub inner: A,
}

impl<A: Analyzer> Analyzer for RangeFilter<A> {
    fn on_call(&mut self, call: &Call, catalog: &Catalog) {
        if self.range.contains(&call.start_time) {
            self.inner.on_call(call, catalog);
        }
    }

    fn on_enqueue(&mut self, enqueue: &Enqueue, catalog: &Catalog) {
        if self.range.contains(&enqueue.command.call_start_time) {
            self.inner.on_enqueue(enqueue, catalog);
        }
    }

    fn on_command_result(&mut self, result: &CommandResult, catalog: &Catalog) {
        if self.range.contains(&result.command.call_start_time) {
            self.inner.on_command_result(result, catalog);
        }
    }

    fn on_object_change(&mut self, change: &ObjectChange, catalog: &Catalog) {
        if self.range.contains(&change.memory.time) {
            self.inner.on_object_change(change, catalog);
        }
    }

    fn on_region_end(&mut self, span: &RegionSpan, catalog: &Catalog) {
        let start_time = span.start_time.max(*self.range.start());
        let end_time = span.end_time.min(*self.range.end());
        if start_time <= end_time {
            self.inner.on_region_end(&RegionSpan { start_time, end_time, ..*span }, catalog);
        }
    }

    fn on_mark(&mut self, mark: &ThreadMark, catalog: &Catalog) {
        self.inner.on_mark(mark, catalog);
    }

    fn on_process_end(&mut self, end: &ProcessEnd, catalog: &Catalog) {
        self.inner.on_process_end(end, catalog);
    }
}

impl<A: Summarize> Summarize for RangeFilter<A> {
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        self.inner.summarize(summary, context);
        (summary.from_ns, summary.to_ns) =
            (*self.range.start(), summary.duration_ns.min(*self.range.end()));
    }
}
