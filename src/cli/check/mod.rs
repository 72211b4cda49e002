//! `clshim check`: runs an application with the checks enabled, and reports their findings.

mod sarif;
mod suppressions;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clshim::config::{Checks, Setting};
use clshim::format::findings::{FindingRecord, Occurrences};
use clshim::format::text::to_printable;
use clshim::sys::signals::describe_signal;
use indexmap::IndexMap;
use serde::Serialize;
use suppressions::Suppressions;

use crate::formats::print_message;
use crate::launch::{LaunchArgs, exit_with_status, pass_setting, run_supervised};

#[derive(clap::Args)]
pub struct Args {
    /// Any of `api`, `memory`, `host`, `races` and `leaks`, comma-separated. Default: all. Leaks
    /// change the exit status only if they are named here
    #[arg(long, value_name = "LIST")]
    checks: Option<String>,
    /// File of findings to ignore: on each line a kind and a location, such as `leaks/* libfoo.so`
    #[arg(long, value_name = "FILE")]
    suppressions: Option<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// File for the report. Default: standard error for text, and otherwise standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    launch: LaunchArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Sarif,
}

#[derive(Serialize)]
struct CountedFinding {
    #[serde(flatten)]
    record: FindingRecord,
    count: u64,
}

#[derive(Serialize)]
struct Report {
    findings: Vec<CountedFinding>,
    suppressed_count: usize,
    /// The processes that called OpenCL with the checks enabled.
    process_count: usize,
    /// The application's exit code, or the signal that killed it.
    exit_code: Option<i32>,
    signal: Option<i32>,
    #[serde(skip)]
    missing_calls_message: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let list = args.checks.or_else(|| Setting::Check.get_text()).unwrap_or("all".into());
    let checks: Checks =
        list.parse().map_err(|message| anyhow!("invalid list of checks: {message}"))?;
    anyhow::ensure!(!checks.is_empty(), "the list of checks {list:?} enables none");
    let are_leaks_errors = list.to_ascii_lowercase().contains("leaks");
    let suppressions = args.suppressions.as_deref().map(Suppressions::read).transpose()?;
    let out: Box<dyn Write> = match &args.output {
        Some(path) => Box::new(
            File::create(path).with_context(|| format!("cannot write to {}", path.display()))?,
        ),
        None if args.format == Format::Text => Box::new(io::stderr()),
        None => Box::new(io::stdout()),
    };
    let findings_file = tempfile::NamedTempFile::with_prefix("clshim-findings-")
        .context("cannot create a temporary file")?;
    let mut command = args.launch.create_command("errors")?;
    pass_setting(&mut command, Setting::Check, checks.format_names());
    pass_setting(&mut command, Setting::Findings, findings_file.path());
    let status = match run_supervised(command) {
        Ok(status) => status,
        Err(error) => return Ok(args.launch.report_start_failure(&error)),
    };

    let bytes = fs::read(findings_file.path()).context("cannot read the findings")?;
    // `exit_with_status` may not return.
    drop(findings_file);
    let (mut findings, process_count) = merge_occurrences(&bytes);
    for CountedFinding { record, .. } in &mut findings {
        record.is_error |= are_leaks_errors && record.check == "leaks";
    }
    findings.sort_by_key(|finding| !finding.record.is_error);
    let is_suppressed =
        |it: &mut CountedFinding| suppressions.as_ref().is_some_and(|all| all.matches(&it.record));
    let suppressed_count = findings.extract_if(.., is_suppressed).count();
    let report = Report {
        findings,
        suppressed_count,
        process_count,
        exit_code: status.code(),
        signal: status.signal(),
        missing_calls_message: (process_count == 0).then(|| args.launch.describe_missing_calls()),
    };

    match write_report(&report, args.format, &mut BufWriter::new(out)) {
        // The exit status is still the verdict.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
        result => result.context("cannot write the report")?,
    }
    if args.output.is_some() || args.format != Format::Text {
        report.list_summary_lines().iter().for_each(|line| print_message(line));
    }
    Ok(if report.count_errors() > 0 { ExitCode::FAILURE } else { exit_with_status(status) })
}

/// Returns the findings in the order of their first occurrence, and the number of processes.
fn merge_occurrences(mut bytes: &[u8]) -> (Vec<CountedFinding>, usize) {
    let (mut findings, mut process_count) = (IndexMap::new(), 0);
    while let Some(Occurrences { key, count, finding }) = Occurrences::decode(&mut bytes) {
        process_count += usize::from(count == 0);
        if let Some(record) = finding {
            findings.entry(key).or_insert(CountedFinding { record, count: 0 });
        }
        findings.entry(key).and_modify(|finding| finding.count += count);
    }
    if !bytes.is_empty() {
        print_message(&format!("the last {} bytes of the findings are corrupt", bytes.len()));
    }
    (findings.into_values().collect(), process_count)
}

fn write_report(report: &Report, format: Format, out: &mut impl Write) -> io::Result<()> {
    match format {
        Format::Json => writeln!(out, "{}", serde_json::to_string_pretty(report)?)?,
        Format::Sarif => writeln!(out, "{:#}", sarif::create_log(&report.findings))?,
        Format::Text => {
            for CountedFinding { record, count } in &report.findings {
                let repeats =
                    if *count > 1 { format!("\n  {count} times in all") } else { String::new() };
                let text = format!("clshim: {record}{repeats}");
                text.lines()
                    .chain([""])
                    .try_for_each(|line| writeln!(out, "{}", to_printable(line.as_bytes())))?;
            }
            report
                .list_summary_lines()
                .iter()
                .try_for_each(|line| writeln!(out, "clshim: {line}"))?;
        }
    }
    out.flush()
}

impl Report {
    fn count_errors(&self) -> usize {
        self.findings.iter().filter(|finding| finding.record.is_error).count()
    }

    fn list_summary_lines(&self) -> Vec<String> {
        let format_count =
            |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let error_count = self.count_errors();
        let counts = format!(
            "{}, {}, {} suppressed",
            format_count(error_count, "error"),
            format_count(self.findings.len() - error_count, "warning"),
            self.suppressed_count
        );
        let killed = self.signal.map(|signal| {
            format!("the application was killed by signal {signal} ({})", describe_signal(signal))
        });
        killed.into_iter().chain([self.missing_calls_message.clone().unwrap_or(counts)]).collect()
    }
}
