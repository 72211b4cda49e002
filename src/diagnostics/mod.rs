//! The library's text: traces, which go to `CLSHIM_OUTPUT`, and its own messages, which go to
//! standard error. Android discards that in an app, so logcat gets the same lines.

mod destination;
mod messages;

use std::path::PathBuf;
use std::{fmt, io};

use destination::Destination;

use crate::config::{self, Setting, TraceCategories};
use crate::format::text::escape;
use crate::sys::android::{Priority, write_to_logcat};
use crate::sys::{self, ProcessLocal, ReentrantOnce, clock};

/// Terminates an open line that other text interrupts.
const ELLIPSIS: &[u8] = b" ...\n";

/// A line of the call log whose beginning is written.
#[derive(Clone, Copy, PartialEq)]
pub struct OpenLine {
    number: u64,
    fork_generation: u32,
}

#[derive(Default)]
struct LogWriter {
    /// `None` before the first trace.
    destination: Option<Destination>,
    line_count: u64,
    /// The last line, while it lacks its end.
    open_line: Option<OpenLine>,
}

static WRITER: ProcessLocal<LogWriter> = ProcessLocal::new();
static SETTINGS: ReentrantOnce<(TraceCategories, Option<PathBuf>)> = ReentrantOnce::new();

/// Reads the settings for text, once, and returns what is to be traced.
pub fn start() -> TraceCategories {
    let read_settings = || {
        messages::install();
        // The application may change its working directory before the file is opened.
        let output = Setting::Output.get().and_then(|path| std::path::absolute(path).ok());
        let categories = TraceCategories::from_settings();
        for message in config::describe_unknown_variables(categories.errors) {
            log::warn!("{message}");
        }
        (categories, output)
    };
    SETTINGS.get_or_start(read_settings, || false).map_or_default(|(categories, _)| *categories)
}

/// Traces a step of discovery or selection, if `basic` is enabled.
pub fn basic(step: fmt::Arguments) {
    if start().basic {
        trace(&step.to_string());
    }
}

/// Traces `text`, which may have several lines.
pub fn trace(text: &str) {
    let message = format_message(text);
    finish_lines(&message, |writer| writer.write_line(&message, clock::now()));
}

/// Writes the `beginning` of a line, so that it is in the log if the call crashes or hangs.
pub fn begin_line(beginning: &[u8], start_time: u64) -> Option<OpenLine> {
    with_writer(|writer| {
        writer.write_line(beginning, start_time)?;
        writer.line_count += 1;
        let fork_generation = sys::get_fork_generation();
        Ok(*writer.open_line.insert(OpenLine { number: writer.line_count, fork_generation }))
    })
}

/// Completes `line`, or repeats it if other text has interrupted it. `whole` starts with the
/// `begun` bytes of the beginning, and ends in a newline. A forked child leaves it to the parent.
pub fn end_line(line: OpenLine, whole: &[u8], begun: usize, end_time: u64) {
    if line.fork_generation == sys::get_fork_generation() {
        finish_lines(whole, |writer| {
            match writer.open_line.take_if(|open_line| *open_line == line) {
                Some(_) => writer.write(&whole[begun..], true, end_time),
                None => writer.write_line(whole, end_time),
            }
        });
    }
}

/// Runs `write`, which completes `lines`. Logcat takes only whole lines.
fn finish_lines(lines: &[u8], write: impl FnOnce(&mut LogWriter) -> io::Result<()>) {
    let write = |writer: &mut LogWriter| write(writer).map(|()| writer.uses_standard_error());
    if with_writer(write) == Some(true) {
        write_to_logcat(Priority::Info, lines);
    }
}

impl LogWriter {
    fn uses_standard_error(&self) -> bool {
        self.destination.as_ref().is_some_and(Destination::is_standard_error)
    }

    /// Writes `text` from the start of a line.
    fn write_line(&mut self, text: &[u8], now: u64) -> io::Result<()> {
        match self.open_line.take() {
            Some(_) => self.write(&[ELLIPSIS, text].concat(), false, now),
            None => self.write(text, false, now),
        }
    }

    fn write(&mut self, text: &[u8], is_continuation: bool, now: u64) -> io::Result<()> {
        self.destination.as_mut().map_or(Ok(()), |to| to.write(text, is_continuation, now))
    }
}

/// Opens the destination if necessary, and runs `write`. An error is reported, and ends the trace.
fn with_writer<R>(write: impl FnOnce(&mut LogWriter) -> io::Result<R>) -> Option<R> {
    let (categories, pattern) = SETTINGS.get()?;
    let (mut writer, mut warning) = (WRITER.lock(), None);
    writer.destination.get_or_insert_with(|| {
        let opened = pattern.as_ref().map(|pattern| Destination::open(pattern, categories.calls));
        let opened = opened.transpose().unwrap_or_else(|error| {
            warning = Some(format!("{error}; using standard error"));
            None
        });
        opened.unwrap_or(Destination::STANDARD_ERROR)
    });
    let result = write(&mut writer).inspect_err(|error| {
        warning = Some(format!("{error}; the trace ends here"));
        writer.destination = Some(Destination::DISABLED);
    });
    drop(writer);
    if let (Some(warning), Some(pattern)) = (warning, pattern) {
        log::warn!("cannot write to {}={}: {warning}", Setting::Output.name(), pattern.display());
    }
    result.ok()
}

/// Prefixes `text` with our name, and escapes its control characters.
fn format_message(text: &str) -> Vec<u8> {
    let mut message = b"clshim: ".to_vec();
    for line in text.lines() {
        escape(line.as_bytes(), None, &mut message);
        message.push(b'\n');
    }
    message
}
