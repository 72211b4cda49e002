//! The headline of a report, and the notes that qualify its numbers.

use clshim::config::AUTO_INITIAL_COUNT;
use clshim::format::text::to_printable;

use crate::summary::{Gap, GapCause, Summary, saturating_sum};
use crate::units::{format_count, format_duration};

/// A recording may have thousands of processes.
const MAX_NOTES_PER_KIND: usize = 3;

/// Returns the application's command line, and a line of totals.
pub fn format_headline(summary: &Summary) -> (String, String) {
    let command = summary.processes.first().map_or_default(|first| first.command.join(" "));
    let threads = format_count(summary.thread_count(), "thread");
    let (calls, processes) = (
        format_count(summary.calls, "call"),
        format_count(summary.processes.len() as u64, "process"),
    );
    (
        to_printable(command.as_bytes()),
        format!("{calls} in {}, {processes}, {threads}", format_duration(summary.duration_ns)),
    )
}

/// Returns the notes on runs, gaps and pauses, which apply to every format.
pub fn list_data_notes(summary: &Summary) -> Vec<String> {
    let mut notes = Vec::new();
    if summary.runs > 1 {
        notes.push(format!(
            "This directory holds {} runs, one after another, and they are added up here. \
             `clshim report --run N` shows one.",
            summary.runs
        ));
    }
    notes.extend(limit_notes(summary.gaps.iter().map(describe_gap)));
    let paused = summary.processes.iter().filter(|process| process.pauses > 0);
    notes.extend(limit_notes(paused.map(|process| {
        let (pid, duration) = (process.pid, format_duration(process.paused_ns));
        format!("Process {pid} paused the recording for {duration}: its calls from that time are omitted.")
    })));
    notes
}

pub fn list_all_notes(summary: &Summary) -> Vec<String> {
    let mut notes = list_data_notes(summary);
    if (summary.from_ns, summary.to_ns) != (0, summary.duration_ns) {
        let [from, to] = [summary.from_ns, summary.to_ns].map(format_duration);
        notes.push(format!(
            "Only the calls from {from} to {to} count, except in the headline, the processes, \
             the memory and the state at the end."
        ));
    }
    notes.extend(limit_notes(summary.list_abrupt_processes().map(|process| {
        let (pid, end) = (process.pid, format_duration(process.end_ns));
        format!(
            "Process {pid} did not exit normally, or is still running. Its last record is at {end}."
        )
    })));
    let tables = [&summary.kernels, &summary.transfers];
    let commands =
        || tables.into_iter().filter(|rows| rows.iter().any(|row| row.estimated)).flatten();
    if commands().next().is_some() {
        let timed = saturating_sum(commands().map(|row| row.timed));
        let all = saturating_sum(commands().map(|row| row.count));
        let sample = match summary.processes.iter().map(|process| process.sample).max() {
            Some(interval @ 2..) => format!(" (one launch in {interval})"),
            Some(0) if timed >= AUTO_INITIAL_COUNT => " (--sample 1 times all)".into(),
            _ => String::new(),
        };
        let exact = if summary.gaps.is_empty() { " Counts are exact." } else { "" };
        notes.push(format!(
            "~ marks an estimate: {timed} of {all} commands were timed{sample}.{exact}"
        ));
    }
    let describe_change = |path: &String| {
        format!("{path} has changed or is missing, so its addresses cannot be resolved to lines.")
    };
    notes.extend(limit_notes(summary.changed_files.iter().map(describe_change)));
    notes
}

fn describe_gap(gap: &Gap) -> String {
    let Some(pid) = gap.pid else {
        return format!(
            "The calls of a process are missing: {} is truncated at its start, as on a full disk.",
            gap.file
        );
    };
    let reason = match gap.cause {
        GapCause::Limit => "the recording reached its size limit, CLSHIM_RECORD_LIMIT".into(),
        GapCause::WriteFailed => "the recording could not be written, as on a full disk".into(),
        GapCause::Truncated => format!("{} is truncated", gap.file),
        GapCause::Damaged => format!("{} is corrupt there", gap.file),
    };
    format!("Data of process {pid} is missing from {} on: {reason}.", format_duration(gap.from_ns))
}

fn limit_notes(mut notes: impl Iterator<Item = String>) -> Vec<String> {
    let mut shown: Vec<_> =
        notes.by_ref().take(MAX_NOTES_PER_KIND).map(|note| to_printable(note.as_bytes())).collect();
    if let hidden_count @ 1.. = notes.count() {
        shown.push(format!("The same applies to {hidden_count} more; `--format json` lists them."));
    }
    shown
}
