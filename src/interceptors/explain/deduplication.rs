//! Counts repeated errors instead of printing them.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use rustc_hash::FxHashMap;

use crate::diagnostics;
use crate::sys::{self, ProcessLocal};

/// An error whose values keep changing is printed this often for one location, and then counted.
const MAX_CAUSE_COUNT: usize = 10;
/// Errors at further locations are counted together.
const MAX_COUNTER_COUNT: usize = 1000;

/// Counts one error at one location.
#[derive(Default)]
struct ErrorCounter {
    title: String,
    location: String,
    /// Hashes of the causes that were printed.
    causes: Vec<u64>,
    count: u64,
    /// Whether part of the count is in no line yet.
    is_unreported: bool,
}

#[derive(Default)]
struct ErrorCounters {
    /// In the order of first occurrence.
    counters: Vec<ErrorCounter>,
    indices: FxHashMap<u64, usize>,
    has_exit_handler: bool,
}

static COUNTERS: ProcessLocal<ErrorCounters> = ProcessLocal::new();

/// Counts an error, and returns true if it is to be printed.
///
/// The key is the `location` as text and not the call site, of which an unrolled loop has several.
/// Routine failures have no location, and so fold wherever they come from.
pub fn count_error(title: &str, location: &str, cause: &str) -> bool {
    let mut state = COUNTERS.lock();
    let index = state.find_or_insert(title, location);
    let (counter, cause) = (&mut state.counters[index], FxBuildHasher.hash_one(cause));
    counter.count += 1;
    if index < MAX_COUNTER_COUNT
        && counter.causes.len() < MAX_CAUSE_COUNT
        && !counter.causes.contains(&cause)
    {
        counter.causes.push(cause);
        return true;
    }
    counter.is_unreported = true;
    // An application that is killed never prints its final counts.
    let is_power_of_100 =
        counter.count >= 100 && counter.count == 100u64.pow(counter.count.ilog(100));
    let progress = is_power_of_100.then(|| counter.format_line("so far"));
    let has_exit_handler = std::mem::replace(&mut state.has_exit_handler, true);
    drop(state);
    if !has_exit_handler {
        sys::at_exit(print_final_counts);
    }
    progress.inspect(|line| diagnostics::trace(line));
    false
}

/// An error in a later exit handler registers this again.
extern "C" fn print_final_counts() {
    sys::catch_panic(|| {
        let mut state = COUNTERS.lock();
        state.has_exit_handler = false;
        let take_line = |counter: &mut ErrorCounter| {
            std::mem::take(&mut counter.is_unreported).then(|| counter.format_line("in all"))
        };
        let lines: Vec<_> = state.counters.iter_mut().filter_map(take_line).collect();
        drop(state);
        lines.iter().for_each(|line| diagnostics::trace(line));
    });
}

impl ErrorCounters {
    fn find_or_insert(&mut self, title: &str, location: &str) -> usize {
        let key = FxBuildHasher.hash_one((title, location));
        let index =
            self.indices.get(&key).copied().unwrap_or(self.counters.len().min(MAX_COUNTER_COUNT));
        if index == self.counters.len() {
            let (title, location) = match index {
                MAX_COUNTER_COUNT => ("further errors, too many to show", ""),
                _ => (title, location.lines().nth(1).unwrap_or_default().trim()),
            };
            self.counters.push(ErrorCounter {
                title: title.into(),
                location: location.into(),
                ..Default::default()
            });
            self.indices.insert(key, index);
        }
        index
    }
}

impl ErrorCounter {
    fn format_line(&self, qualifier: &str) -> String {
        let separator = if self.location.is_empty() { "" } else { ", " };
        format!("{}: {} times {qualifier}{separator}{}", self.title, self.count, self.location)
    }
}
