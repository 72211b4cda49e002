//! The processes, the runs that they belong to, and the gaps in their data.

use rustc_hash::{FxHashMap, FxHashSet};

use super::summarize::{Summarize, SummaryContext};
use crate::events::{Analyzer, Call, Catalog, ObjectChange, get_or_extend};
use crate::summary::{Process, SCHEMA_VERSION, Summary, Termination};

/// A process that starts later than this after one with the same id ended is not its `exec`.
const MAX_EXEC_DURATION_NS: u64 = 200_000_000;

#[derive(Default)]
pub struct ProcessAnalyzer {
    /// The call count and the peak memory of each process.
    totals: Vec<(u64, u64)>,
}

impl Analyzer for ProcessAnalyzer {
    const NEEDS_COMMANDS: bool = false;
    const NEEDS_ALL_OBJECTS: bool = false;

    fn on_call(&mut self, call: &Call, _: &Catalog) {
        get_or_extend(&mut self.totals, call.process).0 += 1;
    }

    fn on_object_change(&mut self, ObjectChange { memory, .. }: &ObjectChange, _: &Catalog) {
        let (_, peak_bytes) = get_or_extend(&mut self.totals, memory.process);
        *peak_bytes = memory.process_bytes.max(*peak_bytes);
    }
}

impl Summarize for ProcessAnalyzer {
    fn summarize(self, summary: &mut Summary, context: &mut SummaryContext) {
        let mut processes = context.catalog.processes.clone();
        for (process, totals) in processes.iter_mut().zip(self.totals) {
            (process.calls, process.peak_bytes) = totals;
        }
        summary.schema = SCHEMA_VERSION;
        summary.started_unix_ns = context.catalog.started_unix_ns;
        summary.duration_ns = processes.iter().map(|process| process.end_ns).max().unwrap_or(0);
        summary.to_ns = summary.duration_ns;
        summary.calls = processes.iter().map(|process| process.calls).sum();
        summary.runs = assign_runs(&mut processes);
        summary.processes = processes;
        summary.gaps = context.catalog.gaps.clone();
    }
}

/// Sets each process's run number, and returns the run count. A process belongs to the run of its
/// parent or of the other MPI ranks, or to the run that was in progress when it started.
fn assign_runs(processes: &mut [Process]) -> u32 {
    let (mut run_count, mut latest_end_time) = (0, 0);
    let (mut earlier_processes, mut ranks) = (FxHashMap::default(), FxHashSet::default());
    for process in processes {
        let inherited_run = [process.parent_pid, process.pid].into_iter().find_map(|pid| {
            // A process keeps its id through `exec`; in containers, every run has the same id.
            let &(run, termination, end_time) =
                earlier_processes.get(&(process.host.clone(), pid))?;
            let is_exec = termination == Termination::Abrupt
                && process.start_ns.saturating_sub(end_time) < MAX_EXEC_DURATION_NS;
            (pid != process.pid || is_exec).then_some(run)
        });
        let is_new_rank =
            process.rank.is_some_and(|rank| !ranks.is_empty() && !ranks.contains(&rank));
        let is_related =
            inherited_run.is_some() || is_new_rank || process.start_ns <= latest_end_time;
        if run_count == 0 || !is_related {
            run_count += 1;
            ranks.clear();
        }
        process.run = inherited_run.unwrap_or(run_count);
        latest_end_time = latest_end_time.max(process.end_ns);
        let key = (process.host.clone(), process.pid);
        earlier_processes.insert(key, (process.run, process.termination, process.end_ns));
        ranks.extend(process.rank);
    }
    run_count
}
