//! Finds the differences between two reports, and classifies each.

use std::collections::BTreeMap;

use serde::Serialize;

use super::report::{Errors, Leak, Report, sum_by};
use super::thresholds::{Measure, Thresholds};

/// The minimum noise margins of totals, which have one sample per run. A cold cache or disk can
/// add this much.
const MIN_KERNEL_TIME_NOISE_NS: u64 = 100_000_000;
const MIN_RUN_TIME_NOISE_NS: u64 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Neutral,
    Better,
    Worse,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    Count,
    Bytes,
    #[serde(rename = "ns")]
    Time,
}

#[derive(Serialize)]
pub struct Change {
    pub subject: String,
    /// `None` if the row is only informative.
    measure: Option<Measure>,
    pub old: u64,
    pub new: u64,
    pub unit: Unit,
    #[serde(rename = "estimated")]
    pub is_estimated: bool,
    pub verdict: Verdict,
}

impl Change {
    pub fn new(subject: impl Into<String>, unit: Unit, [old, new]: [u64; 2]) -> Change {
        let (subject, verdict) = (subject.into(), Verdict::Neutral);
        Change { subject, measure: None, old, new, unit, is_estimated: false, verdict }
    }

    /// Sets the verdict: a difference is better or worse if `is_significant`.
    pub fn classify(self, measure: Measure, is_significant: bool) -> Change {
        let verdict = match self.new > self.old {
            _ if !is_significant => Verdict::Neutral,
            true => Verdict::Worse,
            false => Verdict::Better,
        };
        Change { measure: Some(measure), verdict, ..self }
    }

    /// Sets the verdict by the threshold of `measure` plus `noise_margin`.
    fn evaluate(self, measure: Measure, thresholds: &Thresholds, noise_margin: u64) -> Change {
        let allowance = thresholds.get_allowance(measure, self.old.min(self.new));
        let excess = self.new.abs_diff(self.old).saturating_sub(noise_margin);
        self.classify(measure, allowance.is_some_and(|allowance| excess > allowance))
    }
}

pub fn compare_totals(reports @ [old, new]: [&Report; 2], thresholds: &Thresholds) -> Vec<Change> {
    let compare = |subject, unit, get_value: fn(&Report) -> u64| {
        Change::new(subject, unit, reports.map(get_value))
    };
    let compare_count = |subject, measure, get_value: fn(&Report) -> u64| {
        compare(subject, Unit::Count, get_value).evaluate(measure, thresholds, 0)
    };
    let compare_bytes = |subject, measure, get_value: fn(&Report) -> u64| {
        compare(subject, Unit::Bytes, get_value).evaluate(measure, thresholds, 0)
    };
    let compare_time = |subject, measure, min_noise_margin: u64, get_value: fn(&Report) -> u64| {
        let change = compare(subject, Unit::Time, get_value);
        let noise_margin = change.old.min(change.new).max(min_noise_margin);
        change.evaluate(measure, thresholds, noise_margin)
    };
    let blocking_transfers =
        old.count_blocking_transfers().zip(new.count_blocking_transfers()).map(|counts| {
            Change::new("blocking transfers", Unit::Count, counts.into()).evaluate(
                Measure::BlockingTransfers,
                thresholds,
                0,
            )
        });
    let mut kernel_time =
        compare_time("kernel time", Measure::KernelTime, MIN_KERNEL_TIME_NOISE_NS, |run| {
            sum_by(&run.kernels, |row| row.total_ns.unwrap_or(0))
        });
    kernel_time.is_estimated = old.kernels.iter().chain(&new.kernels).any(|row| row.estimated);
    // With a cold cache, a driver may compile as long again at the first launches.
    let run_time_noise =
        MIN_RUN_TIME_NOISE_NS.saturating_add(old.builds.total_ns.abs_diff(new.builds.total_ns));
    // An application that crashes early has lower values for every other measure.
    let abrupt_count = compare_count("abrupt terminations", Measure::AbruptTerminations, |run| {
        sum_by(&run.processes, |process| (process.ending == "abrupt").into())
    });

    let mut totals = vec![
        compare_launches(reports, thresholds),
        compare_bytes("bytes transferred", Measure::BytesTransferred, |run| {
            sum_by(&run.transfers, |row| row.bytes)
        }),
    ];
    totals.extend(blocking_transfers);
    totals.extend([
        compare_count("waits", Measure::Waits, count_waits),
        compare_count("builds", Measure::Builds, |run| run.builds.count),
        compare_count("errors", Measure::Errors, |run| sum_by(&run.errors, |row| row.count)),
        compare_peak_memory(reports, thresholds),
        compare_count("leaked objects", Measure::LeakedObjects, |run| {
            sum_by(&run.leaks, |row| row.count)
        }),
        compare_bytes("leaked bytes", Measure::LeakedBytes, |run| {
            sum_by(&run.leaks, |row| row.bytes)
        }),
        kernel_time,
        compare_time("run time without builds", Measure::RunTime, run_time_noise, |run| {
            run.duration_ns.saturating_sub(run.builds.total_ns)
        }),
        compare("build time", Unit::Time, |run| run.builds.total_ns),
        compare("calls", Unit::Count, |run| run.calls),
    ]);
    totals.extend((abrupt_count.old != abrupt_count.new).then_some(abrupt_count));
    totals
}

fn count_waits(report: &Report) -> u64 {
    let waits =
        report.functions.iter().filter(|row| matches!(&*row.name, "clFinish" | "clWaitForEvents"));
    sum_by(waits, |row| row.count)
}

/// Fewer launches are better, but none at all means that the application did not do its work.
fn compare_launches(reports @ [_, new]: [&Report; 2], thresholds: &Thresholds) -> Change {
    let counts = reports.map(|run| sum_by(&run.kernels, |row| row.times.count));
    let mut change =
        Change::new("launches", Unit::Count, counts).evaluate(Measure::Launches, thresholds, 0);
    let is_enabled = thresholds.get_allowance(Measure::Launches, 0).is_some();
    if is_enabled && change.old > 0 && change.new == 0 && new.is_complete() {
        change.verdict = Verdict::Worse;
    }
    change
}

/// The overlap of processes and of threads varies between runs. So the peaks of processes are
/// summed, and with several threads a peak counts only if the allocated bytes changed with it.
fn compare_peak_memory(reports: [&Report; 2], thresholds: &Thresholds) -> Change {
    let peaks = reports.map(|run| sum_by(&run.processes, |process| process.peak_bytes));
    let allocated = reports.map(|run| run.memory.allocated_bytes);
    let has_threads =
        reports.iter().all(|run| run.processes.iter().any(|process| process.threads > 1));
    let may_be_scheduling =
        has_threads && peaks[0].cmp(&peaks[1]) != allocated[0].cmp(&allocated[1]);
    let is_ignored = may_be_scheduling && !thresholds.is_explicit(Measure::PeakMemory);
    let noise_margin = if is_ignored { u64::MAX } else { 0 };
    Change::new("peak memory", Unit::Bytes, peaks).evaluate(
        Measure::PeakMemory,
        thresholds,
        noise_margin,
    )
}

/// Returns the counts that changed. Those of commands are evaluated only in the totals, so that
/// kernels may be renamed.
pub fn compare_counts([old, new]: [&Report; 2], thresholds: &Thresholds) -> Vec<Change> {
    let mut changes = Vec::new();
    for pair in pair_by_name([&old.errors, &new.errors], describe_error) {
        let change = pair.compare("errors", Unit::Count, |row| row.count);
        changes.push(change.evaluate(Measure::Errors, thresholds, 0));
    }
    for lists in [[&old.kernels, &new.kernels], [&old.transfers, &new.transfers]] {
        for pair in pair_by_name(lists, |row| row.name.clone()) {
            changes.push(pair.compare("count", Unit::Count, |row| row.times.count));
            changes.push(pair.compare("bytes", Unit::Bytes, |row| row.bytes));
        }
    }
    for pair in pair_by_name([&old.leaks, &new.leaks], |leak| leak.kind.clone()) {
        let change = pair.compare("leaks", Unit::Count, |leak| leak.count);
        changes.push(change.evaluate(Measure::LeakedObjects, thresholds, 0));
    }
    for pair in pair_by_name([&old.leaks, &new.leaks], describe_leak_origin) {
        changes.push(pair.compare("leaks", Unit::Count, |leak| leak.count));
    }
    for pair in pair_by_name([&old.functions, &new.functions], |row| row.name.clone()) {
        changes.push(pair.compare("calls", Unit::Count, |row| row.count));
    }
    changes.retain(|change| change.old != change.new);
    changes
}

/// Identifies an error by its call and status, since line numbers change between versions.
fn describe_error(errors: &Errors) -> String {
    let status = errors.status_name.clone().unwrap_or_else(|| format!("status {}", errors.status));
    format!("{} {status}", errors.name)
}

/// Identifies a leak by its function, for the same reason.
fn describe_leak_origin(leak: &Leak) -> String {
    let function = leak.site.as_ref().and_then(|site| site.function.as_deref());
    format!("{} in {}", leak.kind, function.unwrap_or("?"))
}

/// The old and the new rows that have one name.
pub struct RowPair<'a, T> {
    name: String,
    pub rows: [Vec<&'a T>; 2],
}

impl<T> RowPair<'_, T> {
    fn compare(&self, quantity: &str, unit: Unit, get_value: fn(&T) -> u64) -> Change {
        let sums = self.rows.each_ref().map(|rows| sum_by(rows.iter().copied(), get_value));
        Change::new(format!("{}: {quantity}", self.name), unit, sums)
    }
}

pub fn pair_by_name<T>(lists: [&Vec<T>; 2], get_name: fn(&T) -> String) -> Vec<RowPair<'_, T>> {
    let mut pairs = BTreeMap::<_, [Vec<_>; 2]>::new();
    for (side, list) in lists.into_iter().enumerate() {
        list.iter().for_each(|row| pairs.entry(get_name(row)).or_default()[side].push(row));
    }
    pairs.into_iter().map(|(name, rows)| RowPair { name, rows }).collect()
}
