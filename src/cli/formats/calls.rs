//! The call log: a line for each call, in the order in which they return.

use std::hash::BuildHasher;
use std::io::Write;

use anyhow::Result;
use clshim::api::Function;
use clshim::format::Mark;
use clshim::format::text::{escape, quote};
use rustc_hash::FxBuildHasher;

use super::time_range::TimeRange;
use crate::analysis::summarize_processes;
use crate::events::{Analyzer, Call, Catalog, ThreadMark};
use crate::reader::Recording;
use crate::summary::Summary;

const RECENT_CALL_COUNT: usize = 256;

/// Writes the log, and returns the summary of the processes.
pub fn write_log(recording: &Recording, range: TimeRange, out: &mut dyn Write) -> Result<Summary> {
    let line_prefixes = match &recording.processes[..] {
        [_] => vec![String::new()],
        processes => processes.iter().map(|process| format!("P{} ", process.id)).collect(),
    };
    let writer = LogWriter {
        range,
        line_prefixes,
        recent_calls: vec![RecentCall::default(); RECENT_CALL_COUNT],
        buffer: Vec::new(),
        out,
    };
    Ok(summarize_processes(recording, writer)?.0)
}

struct LogWriter<'a> {
    range: TimeRange,
    /// Indexed by process.
    line_prefixes: Vec<String>,
    /// A direct-mapped cache, since loops repeat their calls.
    recent_calls: Vec<RecentCall>,
    buffer: Vec<u8>,
    out: &'a mut dyn Write,
}

#[derive(Clone, Default)]
struct RecentCall {
    /// The process, the thread, the function and the catalog's `name_generation`.
    key: Option<(usize, u32, Function, u64)>,
    inputs: Vec<u8>,
    /// The line up to the end of the inputs. Empty until the call is repeated.
    text: Vec<u8>,
}

impl LogWriter<'_> {
    fn write_begin(&mut self, call: &Call, catalog: &Catalog) {
        let index = FxBuildHasher.hash_one((call.function as usize, call.inputs.0)) as usize;
        let recent = &mut self.recent_calls[index % RECENT_CALL_COUNT];
        let key = Some((call.process, call.thread, call.function, catalog.name_generation));
        if recent.key != key || recent.inputs != call.inputs.0 {
            recent.key = key;
            call.inputs.0.clone_into(&mut recent.inputs);
            recent.text.clear();
            return call.write_begin(catalog, &mut self.buffer);
        }
        if recent.text.is_empty() {
            call.write_begin(catalog, &mut recent.text);
        }
        self.buffer.extend_from_slice(&recent.text);
    }
}

impl Analyzer for LogWriter<'_> {
    const NEEDS_COMMANDS: bool = false;
    const NEEDS_ALL_OBJECTS: bool = false;

    fn on_call(&mut self, call: &Call, catalog: &Catalog) {
        if !self.range.overlaps(call.start_time, call.end_time) {
            return;
        }
        self.buffer.extend(self.line_prefixes[call.process].as_bytes());
        self.write_begin(call, catalog);
        call.write_end(catalog, &mut self.buffer);
        if call.status.is_none() {
            self.buffer.extend(b" <unfinished>");
        }
        for line in call.explanation.iter().flat_map(|explanation| explanation.text.lines()) {
            self.buffer.extend(b"\n    ");
            escape(line.as_bytes(), None, &mut self.buffer);
        }
        self.buffer.push(b'\n');
    }

    fn on_mark(&mut self, event: &ThreadMark, _: &Catalog) {
        let description = match event.mark {
            _ if !self.range.overlaps(event.time, event.time) => return,
            Mark::Exit => return,
            Mark::RegionBegin => "region begins: ",
            Mark::RegionEnd => "region ends",
            Mark::Pause => "recording pauses",
            Mark::Resume => "recording resumes",
            Mark::LimitReached => "recording ends at its size limit",
            Mark::WriteFailed => "recording ends, since it cannot be written",
        };
        let prefix = &self.line_prefixes[event.process];
        self.buffer.extend(format!("{prefix}T{} -- {description}", event.thread).as_bytes());
        if event.mark == Mark::RegionBegin {
            quote(event.region_name, &mut self.buffer);
        }
        self.buffer.push(b'\n');
    }

    fn flush_output(&mut self) -> Result<()> {
        if !self.buffer.is_empty() {
            self.out.write_all(self.buffer.drain(..).as_slice())?;
        }
        Ok(())
    }
}
