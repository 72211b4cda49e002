//! The counts, sizes and device times of each kernel, and of each other kind of command.

use std::cmp::Reverse;

use clshim::format::{Value, Values};

use super::durations::DurationDistribution;
use super::summarize::{Summarize, SummaryContext, accumulate};
use crate::events::*;
use crate::summary::{CommandStats, Summary, WorkSize};

#[derive(Default)]
pub struct CommandAnalyzer {
    /// Indexed by `OperationId`.
    operations: Vec<OperationTotals>,
    /// Indexed by `StratumId`.
    strata: Vec<StratumTotals>,
}

#[derive(Default)]
struct OperationTotals {
    /// The fields that are plain sums.
    stats: CommandStats,
    durations: DurationDistribution,
    timed_ns: u64,
    untimed_ns: u64,
    /// The sums over the timed commands, each multiplied by its weight.
    weighted_bytes: f64,
    weighted_ns: f64,
}

#[derive(Default)]
struct StratumTotals {
    count: u64,
    timed_count: u64,
    failed_count: u64,
    timed_ns: u64,
    /// The untimed commands that the timed ones represent, and their time at those durations.
    represented_count: f64,
    represented_ns: f64,
    /// Only for a kernel.
    durations: DurationDistribution,
}

impl Analyzer for CommandAnalyzer {
    fn on_call(&mut self, call: &Call, _: &Catalog) {
        if let Some(bytes) = call.get_copied_bytes() {
            let totals = get_or_extend(&mut self.operations, call.function as usize);
            totals.stats.operation = call.function as usize;
            totals.add_call(bytes, call);
            totals.add_execution(bytes, 0, call.duration(), 1);
        }
    }

    fn on_enqueue(&mut self, &Enqueue { command, call }: &Enqueue, _: &Catalog) {
        let totals = get_or_extend(&mut self.operations, command.operation);
        totals.stats.operation = command.operation;
        totals.add_call(command.bytes, call);
        get_or_extend(&mut self.strata, command.stratum).count += 1;
    }

    fn on_command_result(&mut self, result: &CommandResult, catalog: &Catalog) {
        let &CommandResult { command: &Command { operation, stratum, bytes, weight, .. }, outcome } =
            result;
        let (totals, stratum) = (&mut self.operations[operation], &mut self.strata[stratum]);
        match outcome {
            Outcome::Timed(DeviceTimes { queue_delay, duration, .. }) => {
                totals.add_execution(bytes, queue_delay.unwrap_or(0), duration, weight);
                stratum.timed_count += 1;
                accumulate(&mut stratum.timed_ns, duration);
                stratum.represented_count += (weight - 1) as f64;
                stratum.represented_ns += (weight - 1) as f64 * duration as f64;
                if catalog.operations[operation].category == Category::Kernel {
                    stratum.durations.add(duration, weight);
                }
            }
            Outcome::Failed(_) => {
                totals.stats.failed += 1;
                stratum.failed_count += 1;
            }
            Outcome::Untimed | Outcome::Unobserved => {}
        }
    }
}

impl Summarize for CommandAnalyzer {
    fn summarize(mut self, summary: &mut Summary, context: &mut SummaryContext) {
        let catalog = context.catalog;
        let strata = self.strata.into_iter().zip(catalog.strata.values()).enumerate();
        for (id, (stratum, info)) in strata.filter(|(_, (stratum, _))| stratum.count > 0) {
            let totals = &mut self.operations[info.operation];
            let operation_mean = totals.timed_ns as f64 / totals.stats.timed.max(1) as f64;
            let mean = stratum.estimate_mean().unwrap_or(operation_mean);
            context.mean_durations.insert(id, mean);
            totals.add_stratum(stratum, mean, info, &catalog.operations[info.operation]);
        }
        let operations = self.operations.into_iter().zip(&catalog.operations);
        for (totals, operation) in operations.filter(|(totals, _)| totals.stats.count > 0) {
            let list = match operation.category {
                Category::Kernel => &mut summary.kernels,
                Category::Transfer => &mut summary.transfers,
                Category::Synchronization | Category::Other => &mut summary.other_commands,
            };
            list.push(totals.into_stats(operation));
        }
        for list in [&mut summary.kernels, &mut summary.transfers, &mut summary.other_commands] {
            list.sort_by_key(|stats| Reverse((stats.total_ns, stats.count)));
        }
    }
}

impl StratumTotals {
    /// Estimates the duration of an untimed command. The first commands are always timed and may be
    /// atypical, so they count only if there is no random sample.
    fn estimate_mean(&self) -> Option<f64> {
        if self.represented_count > 0.0 {
            return Some(self.represented_ns / self.represented_count);
        }
        (self.timed_count > 0).then(|| self.timed_ns as f64 / self.timed_count as f64)
    }
}

impl OperationTotals {
    fn add_call(&mut self, bytes: u64, call: &Call) {
        self.stats.count += 1;
        self.stats.blocking += u64::from(call.is_blocking());
        accumulate(&mut self.stats.bytes, bytes);
        accumulate(&mut self.stats.host_ns, call.duration());
    }

    fn add_execution(&mut self, bytes: u64, queue_delay: u64, duration: u64, weight: u64) {
        self.stats.timed += 1;
        accumulate(&mut self.timed_ns, duration);
        accumulate(&mut self.stats.wait_ns, queue_delay.saturating_mul(weight));
        self.weighted_bytes += bytes as f64 * weight as f64;
        self.weighted_ns += duration as f64 * weight as f64;
        self.durations.add(duration, weight);
    }

    fn add_stratum(
        &mut self,
        mut stratum: StratumTotals,
        mean: f64,
        info: &Stratum,
        operation: &Operation,
    ) {
        let untimed_count =
            stratum.count.saturating_sub(stratum.timed_count + stratum.failed_count);
        let untimed_ns = (mean * untimed_count as f64) as u64;
        accumulate(&mut self.untimed_ns, untimed_ns);
        self.stats.estimated |= untimed_count > 0;
        match &info.work_sizes {
            _ if operation.category != Category::Kernel => {}
            None => self.stats.other_work_sizes += stratum.count,
            Some(sizes) => {
                let sizes = &mut Values(sizes);
                self.stats.work_sizes.push(WorkSize {
                    global: take_numbers(sizes),
                    local: take_numbers(sizes),
                    count: stratum.count,
                    timed: stratum.timed_count,
                    total_ns: (stratum.timed_count > 0)
                        .then(|| stratum.timed_ns.saturating_add(untimed_ns)),
                    min_ns: stratum.durations.get_percentile(0),
                    p25_ns: stratum.durations.get_percentile(25),
                    median_ns: stratum.durations.get_percentile(50),
                    p75_ns: stratum.durations.get_percentile(75),
                });
            }
        }
    }

    fn into_stats(mut self, operation: &Operation) -> CommandStats {
        self.stats.work_sizes.sort_by_key(|size| Reverse(size.count));
        CommandStats {
            name: operation.name.clone(),
            source_hash: operation.program.source_hash.map(|hash| format!("{hash:016x}")),
            options: operation.program.options.clone(),
            total_ns: (self.stats.timed > 0).then(|| self.timed_ns.saturating_add(self.untimed_ns)),
            min_ns: self.durations.get_percentile(0),
            p25_ns: self.durations.get_percentile(25),
            median_ns: self.durations.get_percentile(50),
            p75_ns: self.durations.get_percentile(75),
            p99_ns: self.durations.get_percentile(99),
            max_ns: self.durations.get_percentile(100),
            bytes_per_second: (self.weighted_bytes > 0.0 && self.weighted_ns > 0.0)
                .then(|| (self.weighted_bytes * 1e9 / self.weighted_ns) as u64),
            ..self.stats
        }
    }
}

/// Takes the next value, and returns its numbers if it is a list.
fn take_numbers(values: &mut Values) -> Option<Vec<u64>> {
    let mut list = values.take_nested()?;
    let as_number = |value| if let Value::Number(number) = value { Some(number) } else { None };
    matches!(list.next()?, Value::List(_)).then(|| list.filter_map(as_number).collect())
}
