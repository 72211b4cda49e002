//! The step after the pass, in which each analyzer adds its results to the summary.

use rustc_hash::FxHashMap;

use super::saved_symbols::load_symbols;
use super::stacks::StackResolver;
use crate::events::{Catalog, Category, CommandResult, Outcome, StratumId};
use crate::reader::Recording;
use crate::summary::Summary;

pub trait Summarize {
    /// Adds the results to `summary`, which has those of the earlier analyzers in the chain.
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext);
}

impl<First: Summarize, Second: Summarize> Summarize for (First, Second) {
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        self.0.summarize(summary, context);
        self.1.summarize(summary, context);
    }
}

pub struct SummaryContext<'a> {
    pub catalog: &'a Catalog,
    pub stacks: StackResolver<'a>,
    /// The estimated device time of an untimed command of each stratum, in nanoseconds.
    pub mean_durations: FxHashMap<StratumId, f64>,
}

impl<'a> SummaryContext<'a> {
    pub fn new(recording: &Recording, catalog: &'a Catalog) -> Self {
        let stacks = StackResolver::new(catalog, load_symbols(&recording.directory));
        SummaryContext { catalog, stacks, mean_durations: FxHashMap::default() }
    }

    pub fn build_summary(&mut self, analyzers: impl Summarize) -> Summary {
        let mut summary = Summary::default();
        analyzers.summarize(&mut summary, self);
        summary.changed_files = self.stacks.list_changed_files();
        summary
    }
}

/// The device time of a set of commands, without markers and barriers.
#[derive(Default)]
pub struct DeviceTimeTotal {
    pub measured_ns: u64,
    untimed_counts: FxHashMap<StratumId, u64>,
    /// The latest untimed commands of one stratum, which `untimed_counts` does not include yet.
    current_run: (StratumId, u64),
}

impl DeviceTimeTotal {
    pub fn add_result(&mut self, result: &CommandResult, catalog: &Catalog) {
        let operation = result.command.operation;
        match result.outcome {
            _ if catalog.operations[operation].category == Category::Synchronization => {}
            Outcome::Timed(times) => accumulate(&mut self.measured_ns, times.duration),
            Outcome::Failed(_) => {}
            Outcome::Untimed | Outcome::Unobserved => self.add_estimate(result.command.stratum),
        }
    }

    /// Adds a command at the mean duration of its `stratum`.
    #[inline]
    pub fn add_estimate(&mut self, stratum: StratumId) {
        if self.current_run.0 != stratum
            && let (previous, count @ 1..) = std::mem::replace(&mut self.current_run, (stratum, 0))
        {
            *self.untimed_counts.entry(previous).or_default() += count;
        }
        self.current_run.1 += 1;
    }

    /// Returns the total, and true if it includes an estimate.
    pub fn estimate_total(&self, context: &SummaryContext) -> (u64, bool) {
        let untimed_ns = self.estimate_untimed(context);
        (self.measured_ns.saturating_add(untimed_ns.unwrap_or(0)), untimed_ns.is_some())
    }

    /// Estimates the time of the untimed commands, if any, from the mean of each one's stratum.
    pub fn estimate_untimed(&self, context: &SummaryContext) -> Option<u64> {
        let counts = self.untimed_counts.iter().map(|(&stratum, &count)| (stratum, count));
        let counts = counts.chain([self.current_run]).filter(|&(_, count)| count > 0);
        let estimates = counts.map(|(stratum, count)| {
            context.mean_durations.get(&stratum).unwrap_or(&0.0) * count as f64
        });
        estimates.reduce(|sum, estimate| sum + estimate).map(|sum| sum as u64)
    }
}

/// Adds `amount` to `total`, saturating, since a corrupt recording may contain any value.
pub fn accumulate(total: &mut u64, amount: u64) {
    *total = total.saturating_add(amount);
}
