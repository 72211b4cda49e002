//! Reduces a recording to its [`Summary`] in one pass, in memory that does not grow with its length.
//!
//! To add an analysis, write a module whose type implements [`Analyzer`] and `Summarize`, and add
//! it to the chain in [`create_analyzers`].

mod builds;
mod commands;
mod devices;
mod durations;
mod errors;
mod findings;
mod functions;
mod in_flight;
mod lines;
mod memory;
mod processes;
mod queues;
mod range_filter;
mod references;
mod regions;
mod saved_symbols;
mod stacks;
mod summarize;
mod user_events;

use std::ops::RangeInclusive;

use anyhow::Result;
use range_filter::RangeFilter;
use summarize::{Summarize, SummaryContext};

use crate::events::{Analyzer, run_analyzer};
use crate::reader::Recording;
use crate::summary::Summary;

/// Returns every analyzer. `range` does not apply to those of the processes and their final state.
fn create_analyzers(range: RangeInclusive<u64>) -> impl Analyzer + Summarize {
    // The analyzers after that of the commands use its mean durations.
    let inner = functions::FunctionAnalyzer::default()
        .chain(builds::BuildAnalyzer::default())
        .chain(errors::ErrorAnalyzer::default())
        .chain(commands::CommandAnalyzer::default())
        .chain(devices::DeviceAnalyzer::default())
        .chain(queues::QueueAnalyzer::default())
        .chain(regions::RegionAnalyzer::default())
        .chain(lines::LineAnalyzer::default())
        .chain(findings::create_detectors());
    processes::ProcessAnalyzer::default()
        .chain(RangeFilter { range, inner })
        .chain(in_flight::InFlightAnalyzer::default())
        .chain(user_events::UserEventAnalyzer::default())
        .chain(memory::MemoryAnalyzer::default())
}

/// Runs every analysis.
pub fn summarize_recording(recording: &Recording) -> Result<Summary> {
    summarize_range(recording, 0..=u64::MAX)
}

/// Runs every analysis on the calls that begin in `range`.
pub fn summarize_range(recording: &Recording, range: RangeInclusive<u64>) -> Result<Summary> {
    let mut analyzers = create_analyzers(range);
    let catalog = run_analyzer(recording, &mut analyzers)?;
    Ok(SummaryContext::new(recording, &catalog).build_summary(analyzers))
}

/// Runs every analysis, and saves the lines of all stacks in the recording, for the time after the
/// application is rebuilt. Returns the summary and the result of saving.
pub fn summarize_and_save_symbols(recording: &Recording) -> Result<(Summary, Result<()>)> {
    let mut analyzers = create_analyzers(0..=u64::MAX);
    let catalog = run_analyzer(recording, &mut analyzers)?;
    let mut context = SummaryContext::new(recording, &catalog);
    let summary = context.build_summary(analyzers);
    Ok((summary, saved_symbols::save_symbols(&context.stacks.resolve_all(), &recording.directory)))
}

/// Runs `analyzer`, and returns it with a summary of only the processes, runs and gaps.
pub fn summarize_processes<A: Analyzer>(
    recording: &Recording,
    analyzer: A,
) -> Result<(Summary, A)> {
    let mut analyzers = processes::ProcessAnalyzer::default().chain(analyzer);
    let catalog = run_analyzer(recording, &mut analyzers)?;
    Ok((SummaryContext::new(recording, &catalog).build_summary(analyzers.0), analyzers.1))
}
