//! The part of the JSON report that is compared. A recording is read through its report, so both
//! give the same verdict. A field that an older report lacks is optional.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clshim::format::text::to_printable;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::analysis::summarize_recording;
use crate::formats::notes::{format_headline, list_all_notes};
use crate::reader::Recording;
use crate::summary::{SCHEMA_VERSION, saturating_sum};

#[derive(Deserialize)]
pub struct Report {
    #[serde(skip)]
    pub headline: String,
    #[serde(skip)]
    pub notes: Vec<String>,
    pub duration_ns: u64,
    pub calls: u64,
    pub processes: Vec<Process>,
    gaps: Vec<IgnoredAny>,
    pub kernels: Vec<Commands>,
    pub transfers: Vec<Commands>,
    devices: Vec<Device>,
    pub functions: Vec<Function>,
    pub builds: Builds,
    pub errors: Vec<Errors>,
    pub memory: Memory,
    pub leaks: Vec<Leak>,
}

#[derive(Deserialize)]
pub struct Process {
    command: Vec<String>,
    pub threads: u64,
    pub ending: String,
    pub peak_bytes: u64,
}

#[derive(Deserialize)]
pub struct Commands {
    pub name: String,
    pub source_hash: Option<String>,
    pub options: Option<String>,
    #[serde(flatten)]
    pub times: Times,
    pub blocking: Option<u64>,
    pub estimated: bool,
    pub total_ns: Option<u64>,
    pub bytes: u64,
    pub work_sizes: Vec<WorkSize>,
    pub other_work_sizes: u64,
}

#[derive(Deserialize)]
pub struct WorkSize {
    pub global: Option<Vec<u64>>,
    pub local: Option<Vec<u64>>,
    #[serde(flatten)]
    pub times: Times,
}

/// The count of some commands, and the distribution of their durations.
#[derive(Deserialize)]
pub struct Times {
    pub count: u64,
    pub timed: Option<u64>,
    pub min_ns: Option<u64>,
    pub p25_ns: Option<u64>,
    pub median_ns: Option<u64>,
    pub p75_ns: Option<u64>,
}

#[derive(Deserialize)]
struct Device {
    name: String,
}

#[derive(Deserialize)]
pub struct Function {
    pub name: String,
    pub count: u64,
}

#[derive(Deserialize)]
pub struct Builds {
    pub count: u64,
    pub total_ns: u64,
}

#[derive(Deserialize)]
pub struct Errors {
    pub name: String,
    pub status: i32,
    pub status_name: Option<String>,
    pub count: u64,
}

#[derive(Deserialize)]
pub struct Memory {
    pub allocated_bytes: u64,
}

#[derive(Deserialize)]
pub struct Leak {
    pub kind: String,
    pub count: u64,
    pub bytes: u64,
    pub site: Option<Site>,
}

#[derive(Deserialize)]
pub struct Site {
    pub function: Option<String>,
}

impl Report {
    /// Reads the JSON report or the recording at `path`.
    pub fn read(path: &Path, shows_progress: bool) -> Result<Report> {
        if let Ok(mut file) = File::open(path).map(BufReader::new)
            && file.fill_buf().is_ok_and(|start| start.trim_ascii_start().starts_with(b"{"))
        {
            return Report::parse_json(file)
                .with_context(|| format!("cannot read {} as a JSON report", path.display()));
        }
        let summary = summarize_recording(&Recording { shows_progress, ..Recording::open(path)? })?;
        let (command, totals) = format_headline(&summary);
        let (headline, notes) = (format!("{command}: {totals}"), list_all_notes(&summary));
        Ok(Report { headline, notes, ..serde_json::from_value(serde_json::to_value(summary)?)? })
    }

    fn parse_json(file: impl BufRead) -> Result<Report> {
        let json: serde_json::Value = serde_json::from_reader(file)?;
        let schema = &json["schema"];
        ensure!(*schema == SCHEMA_VERSION, "its schema is {schema}, not {SCHEMA_VERSION}");
        let mut report: Report = serde_json::from_value(json)?;
        let command = report.processes.first().map_or_default(|first| first.command.join(" "));
        report.headline = format!("{}: a JSON report", to_printable(command.as_bytes()));
        if !report.is_complete() {
            report.notes.push("Data is missing from its recording.".into());
        }
        if report.count_blocking_transfers().is_none() {
            report
                .notes
                .push("It has no counts of blocking transfers, so they are not compared.".into());
        }
        Ok(report)
    }

    pub fn is_complete(&self) -> bool {
        self.gaps.is_empty()
    }

    /// Returns the names of the devices that ran commands.
    pub fn list_devices(&self) -> BTreeSet<&str> {
        self.devices.iter().map(|device| device.name.as_str()).collect()
    }

    /// Returns `None` if the report does not have these counts.
    pub fn count_blocking_transfers(&self) -> Option<u64> {
        self.transfers.iter().try_fold(0u64, |sum, row| Some(sum.saturating_add(row.blocking?)))
    }
}

/// Returns the sum of `get_value` over `rows`.
pub fn sum_by<'a, T: 'a>(
    rows: impl IntoIterator<Item = &'a T>,
    get_value: impl Fn(&T) -> u64,
) -> u64 {
    saturating_sum(rows.into_iter().map(get_value))
}
