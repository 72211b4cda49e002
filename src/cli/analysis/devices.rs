//! The busy time of each device: the union of its commands' intervals, in bounded memory.

use super::summarize::{DeviceTimeTotal, Summarize, SummaryContext, accumulate};
use crate::events::*;
use crate::summary::{DeviceStats, Summary};

/// At this count, the older half of the intervals is reduced to a sum.
const MAX_INTERVAL_COUNT: usize = 1 << 16;

#[derive(Default)]
pub struct DeviceAnalyzer {
    /// Indexed by `DeviceId`.
    devices: Vec<DeviceActivity>,
}

#[derive(Default)]
struct DeviceActivity {
    command_count: u64,
    device_time: DeviceTimeTotal,
    /// The process's total pause duration at the first and at the last command.
    paused_ns_range: Option<(u64, u64)>,
    clock_offset: Option<i128>,
    intervals: Vec<(u64, u64)>,
    reduced: Option<ReducedIntervals>,
}

struct ReducedIntervals {
    start: u64,
    end: u64,
    busy_ns: u64,
}

impl Analyzer for DeviceAnalyzer {
    fn on_enqueue(&mut self, Enqueue { command, .. }: &Enqueue, catalog: &Catalog) {
        let device = get_or_extend(&mut self.devices, command.device);
        device.command_count += 1;
        let paused_ns = catalog.processes[command.process].paused_ns;
        device.paused_ns_range.get_or_insert((paused_ns, paused_ns)).1 = paused_ns;
    }

    fn on_command_result(&mut self, result: &CommandResult, catalog: &Catalog) {
        let (command, device) = (result.command, &mut self.devices[result.command.device]);
        device.device_time.add_result(result, catalog);
        let Outcome::Timed(times) = result.outcome else { return };
        let (min_offset, _) = command.get_clock_offset_bounds(times);
        device.clock_offset = device.clock_offset.max(Some(min_offset));
        if catalog.operations[command.operation].category != Category::Synchronization {
            device.add_interval(times.start, times.start.saturating_add(times.duration));
        }
    }

    fn on_process_end(&mut self, end: &ProcessEnd, catalog: &Catalog) {
        for (device, info) in self.devices.iter_mut().zip(&catalog.devices) {
            if info.process == end.process {
                device.reduce_intervals(0);
                device.intervals = Vec::new();
            }
        }
    }
}

impl Summarize for DeviceAnalyzer {
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        for (device, info) in self.devices.into_iter().zip(&context.catalog.devices) {
            let (span_ns, measured_ns) =
                device.reduced.map_or((0, 0), |all| (all.end - all.start, all.busy_ns));
            let paused_ns = device.paused_ns_range.map_or(0, |(first, last)| last - first);
            let span_ns = span_ns.saturating_sub(paused_ns).max(measured_ns.min(span_ns));
            let untimed_ns = device.device_time.estimate_untimed(context);
            let busy_ns = measured_ns.saturating_add(untimed_ns.unwrap_or(0)).min(span_ns);
            summary.devices.push(DeviceStats {
                pid: context.catalog.processes[info.process].pid,
                name: info.name.clone(),
                commands: device.command_count,
                span_ns,
                busy_ns,
                idle_share: (span_ns > 0).then(|| (span_ns - busy_ns) as f64 / span_ns as f64),
                estimated: untimed_ns.is_some(),
                clock_offset: device.clock_offset.unwrap_or(0),
            });
        }
    }
}

impl DeviceActivity {
    fn add_interval(&mut self, start: u64, end: u64) {
        match self.intervals.last_mut() {
            Some(last) if (last.0..=last.1).contains(&start) => last.1 = last.1.max(end),
            _ => self.intervals.push((start, end)),
        }
        if self.intervals.len() == MAX_INTERVAL_COUNT {
            self.reduce_intervals(MAX_INTERVAL_COUNT / 2);
        }
    }

    /// Merges overlapping intervals, and moves all but the latest `kept_count` to `reduced`.
    fn reduce_intervals(&mut self, kept_count: usize) {
        self.intervals.sort_unstable();
        self.intervals.dedup_by(|next, previous| {
            let overlaps = next.0 <= previous.1;
            if overlaps {
                previous.1 = previous.1.max(next.1);
            }
            overlaps
        });
        for (start, end) in self.intervals.drain(..self.intervals.len().saturating_sub(kept_count))
        {
            let empty = ReducedIntervals { start, end: start, busy_ns: 0 };
            self.reduced.get_or_insert(empty).add_interval(start, end);
        }
    }
}

impl ReducedIntervals {
    fn add_interval(&mut self, start: u64, end: u64) {
        let overlap = end.min(self.end).saturating_sub(start.max(self.start));
        if overlap > 0 {
            // A command that is reported very late is assumed to fill idle time in proportion.
            let idle_share = 1.0 - self.busy_ns as f64 / (self.end - self.start).max(1) as f64;
            accumulate(&mut self.busy_ns, (overlap as f64 * idle_share) as u64);
        }
        accumulate(&mut self.busy_ns, end - start - overlap);
        (self.start, self.end) = (self.start.min(start), self.end.max(end));
    }
}
