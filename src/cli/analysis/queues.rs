//! The commands and the device time of each queue.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::summarize::{DeviceTimeTotal, Summarize, SummaryContext, accumulate};
use crate::events::{Analyzer, Catalog, Category, CommandResult, DeviceId};
use crate::summary::{QueueStats, Summary};

/// An application may create a queue for each command. A device's further queues share one row.
const MAX_QUEUE_COUNT: usize = 4096;

#[derive(Default)]
pub struct QueueAnalyzer(FxHashMap<(DeviceId, Option<u64>), (QueueStats, DeviceTimeTotal)>);

impl Analyzer for QueueAnalyzer {
    fn on_command_result(&mut self, result: &CommandResult, catalog: &Catalog) {
        let (command, mut key) =
            (result.command, (result.command.device, Some(result.command.queue)));
        if self.0.len() >= MAX_QUEUE_COUNT && !self.0.contains_key(&key) {
            key.1 = None;
        }
        let (stats, device_time) = self.0.entry(key).or_default();
        stats.commands += 1;
        stats.launches +=
            u64::from(catalog.operations[command.operation].category == Category::Kernel);
        accumulate(&mut stats.bytes, command.bytes);
        device_time.add_result(result, catalog);
    }
}

impl Summarize for QueueAnalyzer {
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        for ((device, queue), (stats, device_time)) in self.0 {
            let (device_ns, estimated) = device_time.estimate_total(context);
            let device = &context.catalog.devices[device];
            let (pid, device) =
                (context.catalog.processes[device.process].pid, device.name.clone());
            summary.queues.push(QueueStats { pid, queue, device, device_ns, estimated, ..stats });
        }
        summary.queues.sort_by_key(|stats| (Reverse(stats.device_ns), stats.pid, stats.queue));
    }
}
