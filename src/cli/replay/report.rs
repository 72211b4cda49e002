//! Prints a row for each launch as it ends, and decides the exit status.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clshim::format::capture::DeviceIdentity;
use clshim::format::text::to_printable;

use super::protocol::{Message, Outcome, Verdict};
use super::reader::CapturedLaunch;
use crate::units::{format_count, format_duration};

/// A longer name shifts the other columns of its row.
const MAX_NAME_WIDTH: usize = 40;

/// What the workers have reported about one launch.
#[derive(Default)]
pub struct Row {
    pub outcome: Option<Outcome>,
    pub original: Option<Outcome>,
    pub candidates: Vec<Vec<u64>>,
    legal_count: usize,
    /// One for each of the first candidates.
    pub trials: Vec<Outcome>,
}

impl From<Outcome> for Row {
    fn from(outcome: Outcome) -> Row {
        Row { outcome: Some(outcome), ..Row::default() }
    }
}

impl Row {
    pub fn apply_message(&mut self, message: Message) {
        match message {
            Message::Outcome(outcome) => _ = self.outcome.get_or_insert(outcome),
            Message::Original(outcome) => self.original = Some(outcome),
            Message::Candidates(sizes, count) => {
                (self.candidates, self.legal_count) = (sizes, count)
            }
            Message::Trial(outcome) => self.trials.push(outcome),
            _ => {}
        }
    }

    pub fn count_outcomes(&self) -> usize {
        self.original.iter().chain(&self.outcome).chain(&self.trials).count()
    }

    fn describe_tuning(&self, captured: &CapturedLaunch, time_ns: Option<u64>) -> Vec<String> {
        let trials = self.candidates.iter().zip(&self.trials);
        let accepted = trials.filter(|(_, trial)| trial.verdict.is_accepted());
        let captured_size =
            captured.manifest.launch.as_ref().and_then(|it| it.local_size.as_deref());
        let result = match accepted.min_by_key(|(_, trial)| trial.time_ns) {
            None => "no local size gives matching results".into(),
            Some((size, _)) if Some(&size[..]) == captured_size => {
                format!("fastest matching local size: {}, the captured one", format_size(size))
            }
            Some((size, trial)) => format!(
                "fastest matching local size: {} in {}{} than with {}",
                format_size(size),
                format_time(trial.time_ns),
                format_speedup(trial.time_ns, time_ns),
                captured_size.map_or("the driver's choice".into(), format_size),
            ),
        };
        let counts = count_verdicts(self.trials.iter().map(|trial| trial.verdict));
        let legal = format_count(self.legal_count as u64, "legal local size");
        vec![result, format!("tried {} of {legal}: {counts}", self.trials.len())]
    }
}

fn format_size(size: &[u64]) -> String {
    size.iter().map(u64::to_string).collect::<Vec<_>>().join("x")
}

fn format_time(time_ns: Option<u64>) -> String {
    time_ns.map_or("-".into(), format_duration)
}

/// Returns text such as `, 1.50x faster`.
fn format_speedup(time_ns: Option<u64>, baseline_ns: Option<u64>) -> String {
    match time_ns
        .zip(baseline_ns)
        .map(|(time, baseline)| baseline.max(1) as f64 / time.max(1) as f64)
    {
        Some(ratio) if ratio >= 1.0 => format!(", {ratio:.2}x faster"),
        Some(ratio) => format!(", {:.2}x slower", 1.0 / ratio),
        None => ", rather".into(),
    }
}

/// Returns text such as `3 match, 1 failed`.
fn count_verdicts(verdicts: impl Iterator<Item = Verdict>) -> String {
    let mut counts = BTreeMap::new();
    verdicts.for_each(|verdict| *counts.entry(verdict).or_insert(0) += 1);
    let parts = counts.iter().map(|(verdict, count)| format!("{count} {}", verdict.get_name()));
    parts.collect::<Vec<_>>().join(", ")
}

pub struct Report {
    name_width: usize,
    has_original: bool,
    has_unreadable_manifest: bool,
    verdicts: Vec<Verdict>,
    /// The index in `verdicts` at which the current device's begin.
    device_start: usize,
}

/// Returns the number of a launch's manifest, and the kernel's name.
fn format_label(captured: &CapturedLaunch) -> String {
    let name = captured.get_name();
    let label =
        format!("{} {}", name.split('-').next().unwrap_or_default(), captured.manifest.kernel);
    to_printable(label.as_bytes())
}

/// The exit status stays the verdict if the reader has closed the pipe.
fn print_line(line: &str) -> io::Result<()> {
    match writeln!(io::stdout(), "{}", to_printable(line.trim_end().as_bytes())) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

impl Report {
    pub fn new(
        launches: &[CapturedLaunch],
        has_original: bool,
        has_unreadable_manifest: bool,
    ) -> Report {
        let widths = launches.iter().map(|captured| format_label(captured).chars().count());
        let name_width = widths.max().unwrap_or(0).clamp("LAUNCH".len(), MAX_NAME_WIDTH);
        Report {
            name_width,
            has_original,
            has_unreadable_manifest,
            verdicts: Vec::new(),
            device_start: 0,
        }
    }

    fn print_cells(
        &self,
        label: &str,
        verdict: &str,
        time: &str,
        original: &str,
    ) -> io::Result<()> {
        print_line(&format!(
            "  {label:width$}  {verdict:17}  {time:>7}  {original}",
            width = self.name_width
        ))
    }

    pub fn begin_device(&mut self, device: &DeviceIdentity) -> io::Result<()> {
        self.device_start = self.verdicts.len();
        if self.device_start > 0 {
            print_line("")?;
        }
        print_line(&format!(
            "{} ({}, driver {})",
            device.name.trim(),
            device.platform,
            device.driver_version
        ))?;
        self.print_cells(
            "LAUNCH",
            "RESULT",
            "TIME",
            if self.has_original { "ORIGINAL" } else { "" },
        )
    }

    pub fn add_row(&mut self, captured: &CapturedLaunch, row: &Row) -> io::Result<()> {
        let missing = Outcome::new(Verdict::Failed, "the worker process reported no result");
        let outcome = row.outcome.as_ref().unwrap_or(&missing);
        let original = row.original.as_ref().map_or(String::new(), |original| {
            let text =
                format!("{}, {}", original.verdict.get_name(), format_time(original.time_ns));
            match original.time_ns.and(outcome.time_ns) {
                Some(_) => {
                    format!(
                        "{text} (after the edit{})",
                        format_speedup(outcome.time_ns, original.time_ns)
                    )
                }
                None => text,
            }
        });
        self.verdicts.push(outcome.verdict);
        self.print_cells(
            &format_label(captured),
            outcome.verdict.get_name(),
            &format_time(outcome.time_ns),
            &original,
        )?;
        let tuning =
            (!row.trials.is_empty()).then(|| row.describe_tuning(captured, outcome.time_ns));
        outcome
            .details
            .iter()
            .chain(tuning.iter().flatten())
            .try_for_each(|line| print_line(&format!("      {line}")))
    }

    pub fn end_device(&self) -> io::Result<()> {
        let verdicts = &self.verdicts[self.device_start..];
        let total = format_count(verdicts.len() as u64, "launch");
        print_line(&format!("{total}: {}", count_verdicts(verdicts.iter().copied())))
    }

    pub fn get_exit_code(&self) -> ExitCode {
        use Verdict::*;
        let has_any = |list: &[Verdict]| self.verdicts.iter().any(|verdict| list.contains(verdict));
        let is_damaged = self.has_unreadable_manifest || has_any(&[Damaged]);
        if !is_damaged && has_any(&[Differs, NonDeterministic, Failed]) {
            ExitCode::FAILURE
        } else if is_damaged
            || has_any(&[NoReference, CannotRun])
            || !has_any(&[Match, WithinTolerance])
        {
            ExitCode::from(crate::EXIT_ERROR)
        } else {
            ExitCode::SUCCESS
        }
    }
}
