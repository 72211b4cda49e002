//! `clshim diff`: compares two runs.

mod changes;
mod report;
mod text;
mod thresholds;
mod times;

use std::cmp::Reverse;
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use changes::{Change, Verdict};
use report::Report;
use serde_json::json;
use thresholds::{Threshold, Thresholds, format_measure_names};

/// Increases when a field of the JSON output is removed or changes its meaning.
const SCHEMA_VERSION: u32 = 1;

#[derive(clap::Args)]
#[command(after_help = format!(
    "The measures are {}.\n\nThe exit status is 0 if NEW is no worse, 1 if it is, and 2 if they cannot be compared.",
    format_measure_names()
))]
pub struct Args {
    /// The baseline: the directory of a recording, or its JSON report
    old: PathBuf,
    /// The run to evaluate, in either form
    new: PathBuf,
    /// The allowed increase of a measure: a percentage, an amount, or `off`. Without MEASURE, the
    /// percentage for all times. May be repeated [default: 25% for times, otherwise 0]
    #[arg(long, value_name = "[MEASURE=]LIMIT", value_parser = Threshold::parse)]
    threshold: Vec<Threshold>,
    /// Compare only counts and bytes, as on a machine whose speed varies
    #[arg(long)]
    ignore_time: bool,
    /// Show every change
    #[arg(long)]
    all: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// Tables, and the verdict on the last line
    #[default]
    Text,
    /// The verdict and every change, machine-readable
    Json,
}

struct Comparison<'a> {
    reports: [&'a Report; 2],
    totals: Vec<Change>,
    /// The rows that changed, regressions first.
    details: Vec<Change>,
}

impl Comparison<'_> {
    fn count_regressions(&self) -> u64 {
        let changes = self.totals.iter().chain(&self.details);
        changes.filter(|change| change.verdict == Verdict::Worse).count() as u64
    }

    /// Returns false if nothing is worse but data is missing.
    fn has_verdict(&self) -> bool {
        self.count_regressions() > 0 || self.reports.iter().all(|report| report.is_complete())
    }

    /// Returns true if both runs had commands, and on devices with different names.
    fn has_different_devices(&self) -> bool {
        let [old, new] = self.reports.map(Report::list_devices);
        !old.is_empty() && !new.is_empty() && old != new
    }

    fn to_json(&self) -> serde_json::Value {
        let [old, new] = self
            .reports
            .map(|report| json!({"devices": report.list_devices(), "notes": report.notes}));
        let verdict = match self.count_regressions() {
            0 if self.has_verdict() => "pass",
            0 => "incomplete",
            _ => "fail",
        };
        json!({
            "schema": SCHEMA_VERSION,
            "verdict": verdict,
            "regressions": self.count_regressions(),
            "devices_differ": self.has_different_devices(),
            "old": old,
            "new": new,
            "totals": self.totals,
            "changes": self.details,
        })
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    let thresholds = &Thresholds::new(args.threshold, args.ignore_time)?;
    let (old, new) = std::thread::scope(|scope| {
        let old = scope.spawn(|| Report::read(&args.old, false));
        let new = Report::read(&args.new, true);
        (old.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), new)
    });
    let reports = [&old?, &new?];
    let mut details = times::compare_times(reports, thresholds);
    details.extend(changes::compare_counts(reports, thresholds));
    details.sort_by_key(|change| Reverse(change.verdict));
    let comparison =
        Comparison { reports, totals: changes::compare_totals(reports, thresholds), details };
    let out = &mut io::stdout().lock();
    let result = match args.format {
        Format::Text => text::write_comparison(&comparison, args.all, out),
        Format::Json => writeln!(out, "{:#}", comparison.to_json()),
    };
    // A closed pipe does not change the exit status.
    match result {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => return Err(error.into()),
        _ => ensure!(
            comparison.has_verdict(),
            "data is missing from a recording, so there is no verdict"
        ),
    }
    Ok(ExitCode::from(u8::from(comparison.count_regressions() > 0)))
}
