//! The peak of device memory, the objects that were live at the peak, and the leaks.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use clshim::api::{Function, ObjectType};
use clshim::format::Mark;

use super::references::{Creator, OpenReferences};
use super::summarize::{Summarize, SummaryContext, accumulate};
use crate::events::*;
use crate::summary::{MemoryStats, ObjectStats, Summary, Termination};

#[derive(Default)]
pub struct MemoryAnalyzer {
    stats: MemoryStats,
    /// How often the peak has risen.
    peak_generation: u64,
    /// Indexed by `OriginId`.
    origins: Vec<OriginUsage>,
    /// Indexed by process.
    references: Vec<OpenReferences>,
    leaked_references: Vec<(Creator, Usage)>,
}

#[derive(Default)]
struct OriginUsage {
    live: Usage,
    leaked: Usage,
    /// The value of `live` at peak `peak_generation`. It is saved before the first change after a
    /// peak, so that a new peak takes constant time.
    live_at_peak: Usage,
    peak_generation: u64,
}

#[derive(Clone, Copy, Default)]
struct Usage {
    count: u64,
    bytes: u64,
    unconfirmed_count: u64,
}

impl MemoryAnalyzer {
    fn get_live_usage(&mut self, origin: OriginId) -> &mut Usage {
        let usage = get_or_extend(&mut self.origins, origin);
        if usage.peak_generation != self.peak_generation {
            (usage.live_at_peak, usage.peak_generation) = (usage.live, self.peak_generation);
        }
        &mut usage.live
    }

    fn remove_objects(&mut self, origin: OriginId, count: u64, bytes: u64) {
        let live = self.get_live_usage(origin);
        live.count = live.count.saturating_sub(count);
        live.bytes = live.bytes.saturating_sub(bytes);
    }
}

impl Analyzer for MemoryAnalyzer {
    fn on_call(&mut self, call: &Call, _: &Catalog) {
        if call.has_succeeded() {
            get_or_extend(&mut self.references, call.process).apply_call(call);
        }
    }

    /// The calls that close references during a pause are not recorded.
    fn on_mark(&mut self, event: &ThreadMark, _: &Catalog) {
        if event.mark == Mark::Pause {
            *get_or_extend(&mut self.references, event.process) = OpenReferences::default();
        }
    }

    fn on_object_change(&mut self, change: &ObjectChange, _: &Catalog) {
        if !change.is_creation {
            return self.remove_objects(change.origin, 1, change.bytes);
        }
        let MemorySample { time, total_bytes, .. } = change.memory;
        let live = self.get_live_usage(change.origin);
        live.count += 1;
        accumulate(&mut live.bytes, change.bytes);
        accumulate(&mut self.stats.allocated_bytes, change.bytes);
        self.stats.allocations += u64::from(change.bytes > 0);
        if total_bytes > self.stats.peak_bytes {
            (self.stats.peak_bytes, self.stats.peak_ns) = (total_bytes, time);
            self.peak_generation += 1;
        }
    }

    fn on_process_end(&mut self, end: &ProcessEnd, catalog: &Catalog) {
        let has_exited = catalog.processes[end.process].termination == Termination::Exited;
        for (creator, count) in
            std::mem::take(get_or_extend(&mut self.references, end.process)).into_leaks()
        {
            let unconfirmed_count = if has_exited { 0 } else { count };
            self.leaked_references.push((creator, Usage { count, bytes: 0, unconfirmed_count }));
        }
        for group in end.live_objects {
            self.remove_objects(group.origin, group.count, group.bytes);
            let leaked = &mut self.origins[group.origin].leaked;
            leaked.count += group.count;
            accumulate(&mut leaked.bytes, group.bytes);
            if !has_exited {
                leaked.unconfirmed_count += group.count;
            }
        }
    }
}

impl Summarize for MemoryAnalyzer {
    /// All processes have ended, so each origin has changed since the peak or was empty then.
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        let to_creator = |&Origin { object_type, function, stack }| Creator {
            object_type: Some(object_type),
            function,
            stack,
        };
        let origins = || context.catalog.origins.iter().map(to_creator).zip(&self.origins);
        let at_peak = origins()
            .filter(|(_, usage)| usage.peak_generation == self.peak_generation)
            .map(|(origin, usage)| (origin, usage.live_at_peak))
            .filter(|(_, usage)| usage.bytes > 0);
        let leaked = origins()
            .map(|(origin, usage)| (origin, usage.leaked))
            .filter(|(_, usage)| usage.count > 0)
            .chain(self.leaked_references);
        summary.memory = MemoryStats { at_peak: group_by_site(at_peak, context), ..self.stats };
        summary.leaks = group_by_site(leaked, context);
    }
}

/// Merges the creators whose stacks have the same call site, and sorts them by size.
fn group_by_site(
    creators: impl Iterator<Item = (Creator, Usage)>,
    SummaryContext { stacks, .. }: &mut SummaryContext,
) -> Vec<ObjectStats> {
    let mut groups = BTreeMap::new();
    for (Creator { object_type, function, stack }, usage) in creators {
        let (site, created_by) = (stacks.find_call_site(stack), function.map(Function::name));
        let group = groups.entry((object_type, site.clone(), created_by)).or_insert_with(|| {
            let (kind, stack) = (
                object_type.map_or("mapping", ObjectType::name),
                stacks.resolve_stack(stack).collect(),
            );
            ObjectStats { kind, count: 0, bytes: 0, unconfirmed: 0, created_by, site, stack }
        });
        group.count += usage.count;
        group.unconfirmed += usage.unconfirmed_count;
        accumulate(&mut group.bytes, usage.bytes);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| Reverse((group.bytes, group.count)));
    groups
}
