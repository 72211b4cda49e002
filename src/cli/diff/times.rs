//! Compares the durations of kernels and transfers, only where they do equal work.

use super::changes::{Change, Unit, Verdict, pair_by_name};
use super::report::{Commands, Report, Times, WorkSize};
use super::thresholds::{Measure, Thresholds};
use crate::summary::saturating_sum;

/// A slower command is a regression only if it adds this much to the run.
const MIN_ADDED_NS: u64 = 1_000_000;
/// With fewer samples the quartiles say nothing about the noise, and the commands must add at
/// least a scheduler time slice.
const MIN_QUARTILE_SAMPLE_COUNT: u64 = 8;
const TIME_SLICE_NS: u64 = 10_000_000;
/// With fewer samples even the fastest may have been delayed, by its own duration up to this limit.
const MIN_UNDELAYED_SAMPLE_COUNT: u64 = 3;
const MAX_DELAY_NS: u64 = 100_000_000;
/// A CPU driver's latency to start its threads differs between runs by up to this much.
const MAX_LATENCY_CHANGE_NS: u64 = 20_000;

/// Returns the durations that changed by more than their threshold.
pub fn compare_times([old, new]: [&Report; 2], thresholds: &Thresholds) -> Vec<Change> {
    let mut changes = Vec::new();
    for pair in pair_by_name([&old.kernels, &new.kernels], |row| row.name.clone()) {
        for kernels in pair_variants(pair.rows) {
            changes.extend(compare_kernel(kernels, thresholds));
        }
    }
    for pair in pair_by_name([&old.transfers, &new.transfers], |row| row.name.clone()) {
        if let [[old], [new]] = pair.rows.each_ref().map(Vec::as_slice)
            && old.bytes.checked_div(old.times.count) == new.bytes.checked_div(new.times.count)
        {
            let group = (old.name.clone(), [&old.times, &new.times]);
            changes.extend(compare_groups([group], Measure::TransferTime, thresholds));
        }
    }
    changes
}

/// Pairs the kernels that have one name: by source and options, by either of them if that is
/// unambiguous, and the rest by their rank in total time if there are equally many.
fn pair_variants([mut old, mut new]: [Vec<&Commands>; 2]) -> Vec<[&Commands; 2]> {
    let criteria: [fn(&Commands, &Commands) -> bool; 3] = [
        |a, b| a.source_hash == b.source_hash && a.options == b.options,
        |a, b| a.options == b.options,
        |a, b| a.source_hash == b.source_hash,
    ];
    let mut pairs = Vec::new();
    for is_match in criteria {
        let candidates = old.clone();
        old.retain(|&kernel| {
            let count_matches =
                |rows: &[&Commands]| rows.iter().filter(|row| is_match(kernel, row)).count();
            let is_unique = count_matches(&candidates) == 1 && count_matches(&new) == 1;
            if is_unique {
                let matches = new.extract_if(.., |row| is_match(kernel, row));
                pairs.extend(matches.map(|row| [kernel, row]));
            }
            !is_unique
        });
    }
    if old.len() == new.len() {
        pairs.extend(old.into_iter().zip(new).map(<[_; 2]>::from));
    }
    pairs
}

/// Compares each common work size. If none is worse, also compares them together: there may be too
/// few launches of each.
fn compare_kernel([old, new]: [&Commands; 2], thresholds: &Thresholds) -> Vec<Change> {
    let common_sizes: Vec<_> = (old.work_sizes.iter())
        .filter_map(|size| Some([size, find_work_size(new, size)?]))
        .collect();
    let is_proportional = |old_count: u64, new_count: u64| {
        u128::from(old_count) * u128::from(new.times.count)
            == u128::from(new_count) * u128::from(old.times.count)
    };
    let has_equal_mix = common_sizes.len() == old.work_sizes.len()
        && is_proportional(old.other_work_sizes, new.other_work_sizes)
        && common_sizes.iter().all(|[old, new]| is_proportional(old.times.count, new.times.count));
    let mut changes = Vec::new();
    if !has_equal_mix || common_sizes.len() > 1 {
        let groups = common_sizes.iter().map(|[size, new_size]| {
            (format!("{} at {}", old.name, format_work_size(size)), [&size.times, &new_size.times])
        });
        changes = compare_groups(groups, Measure::KernelTime, thresholds);
    }
    if changes.iter().any(|change| change.verdict == Verdict::Worse) {
        return changes;
    }
    if has_equal_mix {
        let group = (old.name.clone(), [&old.times, &new.times]);
        changes.extend(compare_groups([group], Measure::KernelTime, thresholds));
    }
    if changes.iter().all(|change| change.verdict != Verdict::Worse) {
        changes.extend(find_common_slowdown(&old.name, &common_sizes, thresholds));
    }
    changes
}

/// Returns the change of the total if the fastest launch is slower at nine tenths of many work sizes.
fn find_common_slowdown(
    name: &str,
    sizes: &[[&WorkSize; 2]],
    thresholds: &Thresholds,
) -> Option<Change> {
    let (mut size_count, mut slower_count, mut totals) = (0, 0, [0u64; 2]);
    for [old, new] in sizes.iter().map(|pair| pair.map(|size| &size.times)) {
        let (Some(old_ns), Some(new_ns)) = (old.min_ns, new.min_ns) else { continue };
        let allowance =
            thresholds.get_allowance(Measure::KernelTime, old_ns)?.max(MAX_LATENCY_CHANGE_NS);
        size_count += 1;
        slower_count += u64::from(new_ns.saturating_sub(old_ns) > allowance);
        for (total, duration) in totals.iter_mut().zip([old_ns, new_ns]) {
            *total = total.saturating_add(duration.saturating_mul(old.count.min(new.count)));
        }
    }
    let is_slower = size_count >= MIN_QUARTILE_SAMPLE_COUNT
        && 10 * slower_count >= 9 * size_count
        && totals[1].saturating_sub(totals[0]) > MIN_ADDED_NS;
    let change = || Change::new(format!("{name}: {size_count} work sizes"), Unit::Time, totals);
    is_slower.then(|| change().classify(Measure::KernelTime, true))
}

/// Returns the work size of `kernel` that equals `size`, or else its only one with that global
/// size: another local size does the same work.
fn find_work_size<'a>(kernel: &'a Commands, size: &WorkSize) -> Option<&'a WorkSize> {
    let candidates: Vec<_> =
        kernel.work_sizes.iter().filter(|other| other.global == size.global).collect();
    match candidates[..] {
        [only] => Some(only),
        _ => candidates.into_iter().find(|other| other.local == size.local),
    }
}

/// Returns the global size, such as `640x480`.
fn format_work_size(size: &WorkSize) -> String {
    size.global.iter().flatten().map(u64::to_string).collect::<Vec<_>>().join("x")
}

/// Compares named groups of the commands of one kernel or function. The slower groups, and the
/// faster ones, are significant only if together they change the run by `MIN_ADDED_NS`.
fn compare_groups<'a>(
    groups: impl IntoIterator<Item = (String, [&'a Times; 2])>,
    measure: Measure,
    thresholds: &Thresholds,
) -> Vec<Change> {
    let compare = |(name, times): (String, [&Times; 2])| {
        Some((compare_distributions(&name, times, measure, thresholds)?, times[1].count))
    };
    let mut changes: Vec<_> = groups.into_iter().filter_map(compare).collect();
    for verdict in [Verdict::Worse, Verdict::Better] {
        let rows: Vec<_> = changes.iter_mut().filter(|(row, _)| row.verdict == verdict).collect();
        let differences =
            rows.iter().map(|(row, count)| row.new.abs_diff(row.old).saturating_mul(*count));
        if saturating_sum(differences) <= MIN_ADDED_NS {
            rows.into_iter().for_each(|(row, _)| row.verdict = Verdict::Neutral);
        }
    }
    changes.into_iter().map(|(change, _)| change).collect()
}

/// Returns the change of the median, or else of the lower quartile, if it exceeds the threshold.
fn compare_distributions(
    name: &str,
    times @ [old, new]: [&Times; 2],
    measure: Measure,
    thresholds: &Thresholds,
) -> Option<Change> {
    let [minimums, quartiles, medians] =
        [[old.min_ns?, new.min_ns?], [old.p25_ns?, new.p25_ns?], [old.median_ns?, new.median_ns?]];
    let sample_count = old.timed?.min(new.timed?).max(1);
    // The part of a difference that exceeds the threshold.
    let get_excess = |[old, new]: [u64; 2]| {
        Some(old.abs_diff(new).saturating_sub(thresholds.get_allowance(measure, old.min(new))?))
    };
    let min_median = medians[0].min(medians[1]);
    let get_spread =
        |times: &&Times| times.p75_ns.unwrap_or(0).saturating_sub(times.p25_ns.unwrap_or(0));
    let (noise_margin, min_shift) = match sample_count {
        MIN_QUARTILE_SAMPLE_COUNT.. => (times.iter().map(get_spread).max()?, MAX_LATENCY_CHANGE_NS),
        count => {
            let max_delay =
                if count < MIN_UNDELAYED_SAMPLE_COUNT { min_median.min(MAX_DELAY_NS) } else { 0 };
            (min_median.max(TIME_SLICE_NS / count), max_delay.max(TIME_SLICE_NS) / count)
        }
    };
    let has_median_changed = get_excess(medians)? > noise_margin;
    // Load on the machine widens the distribution, but it leaves the fastest launches undelayed.
    let has_shifted = |values: [u64; 2]| {
        (values[1] > values[0]) == (quartiles[1] > quartiles[0])
            && get_excess(values) > Some(0)
            && values[0].abs_diff(values[1]) > min_shift
    };
    if !has_median_changed
        && measure == Measure::KernelTime
        && has_shifted(minimums)
        && has_shifted(quartiles)
    {
        return Some(
            Change::new(format!("{name}: lower quartile"), Unit::Time, quartiles)
                .classify(measure, true),
        );
    }
    let change = Change::new(format!("{name}: median"), Unit::Time, medians);
    (get_excess(medians)? > 0).then(|| change.classify(measure, has_median_changed))
}
