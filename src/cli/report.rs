//! `clshim report`: converts a recording to one of the report formats.

use std::fs::OpenOptions;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clshim::format::EXTENSION;
use clshim::format::text::to_printable;

use crate::analysis::{summarize_processes, summarize_range, summarize_recording};
use crate::formats::extract::Extractor;
use crate::formats::{
    OUTPUT_BUFFER_BYTES, TimeRange, calls, chrome, html, notes, print_message, text,
};
use crate::reader::Recording;
use crate::summary::Summary;
use crate::units::format_count;

#[derive(clap::Args)]
pub struct Args {
    /// The directory of a recording
    #[arg(value_name = "DIR")]
    recording: PathBuf,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show every row, full names and stacks in the text
    #[arg(long)]
    all: bool,
    /// Read only this process; may be repeated
    #[arg(long, value_name = "PID")]
    process: Vec<u32>,
    /// Read only the Nth of several runs in the directory
    #[arg(long, value_name = "N", conflicts_with = "process")]
    run: Option<u32>,
    /// Begin the summary, the log or the timeline this many seconds into the recording
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    from: Option<u64>,
    /// End the summary, the log or the timeline this many seconds into the recording
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    to: Option<u64>,
    /// Write the programs' sources, binaries, options and build logs into this new directory
    #[arg(long, value_name = "DIR", conflicts_with_all = ["format", "output", "all", "from", "to"])]
    extract: Option<PathBuf>,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// The abridged summary
    #[default]
    Text,
    /// Every call, with its arguments
    Calls,
    /// The full summary, machine-readable
    Json,
    /// A timeline for Perfetto
    Chrome,
    /// A page with the tables, a timeline and a memory plot
    Html,
}

/// Parses a number of seconds, and returns nanoseconds.
fn parse_seconds(text: &str) -> Result<u64> {
    Ok(std::time::Duration::try_from_secs_f64(text.parse()?)?.as_nanos().try_into()?)
}

pub fn run(args: Args) -> Result<ExitCode> {
    let range = TimeRange { start: args.from.unwrap_or(0), end: args.to.unwrap_or(u64::MAX) };
    ensure!(range.start < range.end, "--from must be before --to");
    let mut recording = open_selected_processes(&args)?;
    let output = args.output.as_deref();
    if let Some(directory) = &args.extract {
        let (summary, extractor) = summarize_processes(&recording, Extractor::new(directory)?)?;
        print_data_notes(&summary);
        let files = format_count(extractor.file_count(), "file");
        let directory = to_printable(directory.as_os_str().as_encoded_bytes());
        writeln!(io::stdout(), "Wrote {files} to {directory}")?;
        return Ok(ExitCode::SUCCESS);
    }
    match args.format {
        Format::Text => {
            let summary = summarize_range(&recording, range.start..=range.end)?;
            write_output(output, |out| Ok(text::write_summary(&summary, args.all, out)?))?;
        }
        Format::Calls => {
            recording.shows_progress = output.is_some() || !io::stdout().is_terminal();
            let write_log = |out: &mut dyn Write| calls::write_log(&recording, range, out);
            print_data_notes(&write_output(output, write_log)?);
        }
        Format::Json => {
            let summary = summarize_range(&recording, range.start..=range.end)?;
            let json = serde_json::to_string_pretty(&summary)?;
            write_output(output, |out| Ok(writeln!(out, "{json}")?))?;
            print_data_notes(&summary);
        }
        Format::Chrome => {
            let summary = summarize_recording(&recording)?;
            write_output(output, |out| chrome::write_trace(&recording, &summary, range, out))?;
            print_data_notes(&summary);
        }
        Format::Html => {
            let summary = summarize_recording(&recording)?;
            write_output(output, |out| html::write_page(&recording, &summary, range, out))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Opens the recording, and applies `--run` and `--process`.
fn open_selected_processes(args: &Args) -> Result<Recording> {
    let (mut recording, name) = (Recording::open(&args.recording)?, args.recording.display());
    if let Some(run) = args.run {
        let Summary { runs, processes, .. } = summarize_recording(&recording)?;
        ensure!((1..=runs).contains(&run), "{name} holds {}", format_count(runs.into(), "run"));
        recording.retain_processes(|index| processes[index].run == run);
    }
    if !args.process.is_empty() {
        let pids: Vec<_> = recording.processes.iter().map(|process| process.id).collect();
        for pid in &args.process {
            ensure!(pids.contains(pid), "{name} holds no process {pid}");
        }
        recording.retain_processes(|index| args.process.contains(&pids[index]));
    }
    Ok(recording)
}

/// Prints the notes to standard error, for the formats that do not display them.
fn print_data_notes(summary: &Summary) {
    notes::list_data_notes(summary).iter().for_each(|note| print_message(note));
}

/// Runs `write` on the file `path`, or on standard output if that is `None` or `-`.
fn write_output<R>(
    path: Option<&Path>,
    write: impl FnOnce(&mut dyn Write) -> Result<R>,
) -> Result<R> {
    let error_context = format!("cannot write {}", path.unwrap_or("the report".as_ref()).display());
    let destination: Box<dyn Write> = match path.filter(|&path| path != "-") {
        Some(path) => {
            let is_recording = path.extension() == Some(EXTENSION.as_ref());
            ensure!(!is_recording, "{} is the name of a recording's file", path.display());
            // A report is as confidential as its recording.
            let file =
                OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
            Box::new(file.context(error_context.clone())?)
        }
        None => Box::new(io::stdout()),
    };
    let mut out = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, destination);
    let result = write(&mut out).and_then(|result| Ok(out.flush().map(|()| result)?));
    // Read errors have a context already, so a bare `io::Error` comes from the destination.
    result.map_err(|error| match error.chain().next().is_some_and(|top| top.is::<io::Error>()) {
        true => error.context(error_context),
        false => error,
    })
}
