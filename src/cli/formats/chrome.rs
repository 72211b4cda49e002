//! The timeline in Chrome's trace event format, which Perfetto opens. The frequent events are
//! appended as text, since a trace has tens of millions of them.

use core::fmt::NumBuffer;
use std::collections::BTreeMap;
use std::io::Write;
use std::rc::Rc;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::json;

use super::OUTPUT_BUFFER_BYTES;
use super::launch_arguments::LaunchArguments;
use super::notes::list_all_notes;
use super::tables::format_process_name;
use super::time_range::TimeRange;
use super::timeline::{Label, Slice, TimelineSink, Track, render_timeline};
use crate::events::{Call, Catalog, MemorySample};
use crate::reader::Recording;
use crate::summary::Summary;

/// Arguments triple the size of a trace, so with more calls only the failed ones have them.
const MAX_CALL_COUNT_WITH_ARGUMENTS: u64 = 200_000;
/// At this count the table of tracks is cleared, and a track that is used again is declared again.
const MAX_TRACK_COUNT: usize = 1 << 18;

pub fn write_trace(
    recording: &Recording,
    summary: &Summary,
    range: TimeRange,
    out: &mut dyn Write,
) -> Result<()> {
    let notes = json!({ "notes": list_all_notes(summary).join(" ") });
    write!(out, r#"{{"displayTimeUnit":"ns","otherData":{notes},"traceEvents":["#)?;
    let mut pids: Vec<_> = summary.processes.iter().map(|process| process.pid).collect();
    // Processes on different hosts may have the same id.
    if pids.iter().collect::<FxHashSet<_>>().len() < pids.len() {
        pids = (1..=pids.len() as u32).collect();
    }
    for (index, (process, pid)) in summary.processes.iter().zip(&pids).enumerate() {
        let args = json!({ "name": format_process_name(process) });
        let event = json!({"ph": "M", "name": "process_name", "pid": pid, "args": args});
        write!(out, "{}\n{event}", if index > 0 { "," } else { "" })?;
    }
    let mut writer = TraceWriter {
        summary,
        range,
        pids,
        track_fields: FxHashMap::default(),
        last_track: None,
        last_tid: 0,
        last_flow_id: 0,
        label_fields: FxHashMap::default(),
        launch_arguments: LaunchArguments::default(),
        initial_memory: BTreeMap::new(),
        buffer: EventBuffer(Vec::new()),
        out,
    };
    render_timeline(recording, summary, range, &mut writer)?;
    writer.write_initial_memory();
    writer.buffer.push_text("\n]}\n");
    Ok(writer.out.write_all(&writer.buffer.0)?)
}

struct TraceWriter<'a> {
    summary: &'a Summary,
    range: TimeRange,
    /// The trace's id for each process.
    pids: Vec<u32>,
    last_tid: u64,
    last_flow_id: u64,
    /// The JSON fields of each track and of each label.
    track_fields: FxHashMap<Track, Rc<str>>,
    last_track: Option<(Track, Rc<str>)>,
    label_fields: FxHashMap<Label, String>,
    launch_arguments: LaunchArguments,
    /// The memory that each process uses at the start of the range.
    initial_memory: BTreeMap<usize, u64>,
    buffer: EventBuffer,
    out: &'a mut dyn Write,
}

impl TimelineSink for TraceWriter<'_> {
    fn add_slice(&mut self, slice: &Slice, catalog: &Catalog) {
        let track = self.get_track_fields(slice.track);
        self.buffer.begin_event(r#""X""#, slice.start).push_text(&track);
        self.buffer.push_text(r#","dur":"#).push_microseconds(slice.end - slice.start);
        self.buffer.push_text(self.label_fields.entry(slice.label).or_insert_with(|| {
            let (category, name) = (json!(slice.label.style), json!(slice.label.get_name(catalog)));
            format!(r#","cat":{category},"name":{name}"#)
        }));
        let has_all_arguments = self.summary.calls <= MAX_CALL_COUNT_WITH_ARGUMENTS;
        if let Some(call) = slice.call.filter(|_| has_all_arguments) {
            self.launch_arguments.apply_call(call, slice.track, catalog);
        }
        if let Some(call) = slice.call.filter(|call| has_all_arguments || call.status != Some(0)) {
            self.buffer.push_text(r#","args":"#).push_text(&format_call_arguments(call, catalog));
        } else if let Some(arguments) = self.launch_arguments.take_arguments(slice) {
            self.buffer.push_text(r#","args":"#).push_text(&arguments.to_string());
        } else if slice.bytes > 0 {
            self.buffer.push_text(r#","args":{"bytes":"#).push_number(slice.bytes).push_text("}");
        }
        self.buffer.push_text("}");
        if let Some((caller, call_time)) = slice.enqueued_by {
            self.last_flow_id += 1;
            let caller = self.get_track_fields(caller);
            let flow = [(r#""s""#, caller, call_time), (r#""f","bp":"e""#, track, slice.start)];
            for (phase, track, time) in flow {
                self.buffer.begin_event(phase, time).push_text(&track);
                self.buffer.push_text(r#","cat":"enqueue","name":"enqueue","id":"#);
                self.buffer.push_number(self.last_flow_id).push_text("}");
            }
        }
    }

    fn add_memory_sample(&mut self, sample: MemorySample) {
        if sample.time < self.range.start {
            self.initial_memory.insert(sample.process, sample.process_bytes);
        } else {
            self.write_initial_memory();
            self.write_memory_counter(sample.process, sample.time, sample.process_bytes);
        }
    }

    fn flush_output(&mut self) -> Result<()> {
        if self.buffer.0.len() >= OUTPUT_BUFFER_BYTES {
            self.out.write_all(self.buffer.0.drain(..).as_slice())?;
        }
        Ok(())
    }
}

impl TraceWriter<'_> {
    fn write_initial_memory(&mut self) {
        while let Some((process, bytes)) = self.initial_memory.pop_first() {
            self.write_memory_counter(process, self.range.start, bytes);
        }
    }

    fn write_memory_counter(&mut self, process: usize, time: u64, bytes: u64) {
        let pid = self.pids[process].into();
        self.buffer.begin_event(r#""C""#, time).push_text(r#","pid":"#).push_number(pid);
        self.buffer.push_text(r#","name":"Device memory","args":{"bytes":"#);
        self.buffer.push_number(bytes).push_text("}}");
    }

    /// Returns the `pid` and `tid` fields for `track`, and declares a new one. Viewers nest slices
    /// themselves, so only the lanes of a queue get separate ids.
    fn get_track_fields(&mut self, track: Track) -> Rc<str> {
        let track = if track.is_queue() { track } else { Track { lane: 0, ..track } };
        if let Some((_, fields)) = self.last_track.as_ref().filter(|(last, _)| *last == track) {
            return fields.clone();
        }
        if self.track_fields.len() > MAX_TRACK_COUNT {
            self.track_fields.clear();
        }
        let fields = self.track_fields.entry(track).or_insert_with(|| {
            self.last_tid += 1;
            let (pid, tid) = (self.pids[track.process], self.last_tid);
            let args = json!({ "name": track.format_name(self.summary) });
            let event =
                json!({"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": args});
            self.buffer.push_text(&format!(",\n{event}"));
            format!(r#","pid":{pid},"tid":{tid}"#).into()
        });
        self.last_track.insert((track, fields.clone())).1.clone()
    }
}

fn format_call_arguments(call: &Call, catalog: &Catalog) -> String {
    let mut line = Vec::new();
    call.write_line(catalog, &mut line);
    let mut arguments = json!({ "call": String::from_utf8_lossy(&line) });
    if !call.explanation_text().is_empty() {
        arguments["explanation"] = call.explanation_text().into();
    }
    arguments.to_string()
}

/// The JSON text of the events that have not been written yet.
struct EventBuffer(Vec<u8>);

impl EventBuffer {
    #[inline]
    fn begin_event(&mut self, phase: &str, time: u64) -> &mut Self {
        self.push_text(",\n{\"ph\":").push_text(phase);
        self.push_text(r#","ts":"#).push_microseconds(time)
    }

    fn push_microseconds(&mut self, nanoseconds: u64) -> &mut Self {
        let fraction = (nanoseconds % 1000) as u16;
        let [hundreds, tens, ones] = [100, 10, 1].map(|unit| b'0' + (fraction / unit % 10) as u8);
        self.push_number(nanoseconds / 1000).0.extend_from_slice(&[b'.', hundreds, tens, ones]);
        self
    }

    fn push_number(&mut self, number: u64) -> &mut Self {
        self.push_text(number.format_into(&mut NumBuffer::new()))
    }

    #[inline]
    fn push_text(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }
}
