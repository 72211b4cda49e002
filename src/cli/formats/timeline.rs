//! Lays out calls, commands and regions as slices on tracks, all on the host's clock.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::time_range::TimeRange;
use crate::events::*;
use crate::reader::Recording;
use crate::summary::Summary;

/// Concurrent commands of one queue get this many lanes; further ones overlap.
const MAX_LANE_COUNT: usize = 16;
/// At this count the lanes of all queues are reset, which frees those of released queues.
const MAX_QUEUE_COUNT: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TrackKind {
    Regions { thread: u32 },
    Calls { thread: u32 },
    Queue { device: DeviceId, queue: u64 },
}

/// A sequence of slices that do not overlap.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Track {
    pub process: usize,
    pub kind: TrackKind,
    /// The nesting depth of a call or region, or the lane of a queue.
    pub lane: usize,
}

impl Track {
    pub fn is_queue(self) -> bool {
        matches!(self.kind, TrackKind::Queue { .. })
    }

    pub fn format_name(self, summary: &Summary) -> String {
        match self.kind {
            TrackKind::Regions { thread } => format!("T{thread} regions"),
            TrackKind::Calls { thread } => format!("T{thread}"),
            TrackKind::Queue { device, queue } => {
                let device = summary.devices.get(device).map_or("", |device| &device.name);
                format!("queue#{queue} {device}")
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    Call,
    Failed,
    Unfinished,
    Kernel,
    Transfer,
    Command,
    Region,
}

/// Identifies the name and the style of a slice.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label {
    pub style: Style,
    /// A `RegionId` for `Style::Region`, and otherwise an `OperationId`.
    pub id: usize,
}

impl Label {
    pub fn get_name(self, catalog: &Catalog) -> &str {
        match self.style {
            Style::Region => &catalog.regions[self.id].name,
            _ => &catalog.operations[self.id].name,
        }
    }
}

pub struct Slice<'a> {
    pub track: Track,
    pub start: u64,
    pub end: u64,
    pub label: Label,
    pub call: Option<&'a Call<'a>>,
    /// The bytes that a command transfers.
    pub bytes: u64,
    /// The track and start time of the call that enqueued a command, if that is in the time range.
    pub enqueued_by: Option<(Track, u64)>,
}

impl Slice<'_> {
    fn new(track: Track, start: u64, end: u64, label: Label) -> Self {
        Slice { track, start, end, label, call: None, bytes: 0, enqueued_by: None }
    }
}

pub trait TimelineSink {
    fn add_slice(&mut self, slice: &Slice, catalog: &Catalog);
    /// Also receives the samples before the time range, which determine its initial values.
    fn add_memory_sample(&mut self, sample: MemorySample);
    /// As [`Analyzer::flush_output`].
    fn flush_output(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Passes the timeline to `sink`. It is a second pass, since it needs the clock offsets in `summary`.
pub fn render_timeline(
    recording: &Recording,
    summary: &Summary,
    range: TimeRange,
    sink: &mut impl TimelineSink,
) -> Result<()> {
    let clock_offsets = summary.devices.iter().map(|device| device.clock_offset).collect();
    let mut layout = TimelineLayout { sink, range, clock_offsets, lanes: FxHashMap::default() };
    run_analyzer(recording, &mut layout).map(drop)
}

struct TimelineLayout<'a, Sink> {
    sink: &'a mut Sink,
    range: TimeRange,
    /// Host time minus device time, indexed by `DeviceId`.
    clock_offsets: Vec<i128>,
    /// The key is a process and a queue.
    lanes: FxHashMap<(usize, u64), Vec<LaneEnd>>,
}

/// When the last command in a lane ended, on each clock.
#[derive(Clone, Copy, Default)]
struct LaneEnd {
    device_time: u64,
    host_time: u64,
}

impl<Sink: TimelineSink> TimelineLayout<'_, Sink> {
    /// Returns the command's start on the host's clock. The offset changes only as far as each
    /// command requires, and so follows a drifting clock.
    fn convert_to_host_time(&mut self, command: &Command, times: DeviceTimes) -> u64 {
        // A recording that is still being written may have a device that the first pass did not.
        let ((min, max), mut unknown_offset) = (command.get_clock_offset_bounds(times), i128::MIN);
        let offset = self.clock_offsets.get_mut(command.device).unwrap_or(&mut unknown_offset);
        *offset = (*offset).clamp(min, max);
        (*offset + i128::from(times.start)).clamp(0, i64::MAX.into()) as u64
    }

    /// Returns the command's lane, and its start and end on the host's clock.
    fn assign_lane(&mut self, command: &Command, times: DeviceTimes) -> (usize, u64, u64) {
        let start = self.convert_to_host_time(command, times);
        if self.lanes.len() > MAX_QUEUE_COUNT {
            self.lanes.clear();
        }
        let lanes = self.lanes.entry((command.process, command.queue)).or_default();
        // A coarse clock gives many commands one time, and then only their calls order them.
        let free_lane =
            lanes.iter().position(|end| end.device_time <= times.start || end.host_time <= start);
        let lane = free_lane.unwrap_or(lanes.len().min(MAX_LANE_COUNT - 1));
        // A step in the offset must not make commands overlap that did not.
        let earliest_start = free_lane.map_or(0, |lane| lanes[lane].host_time);
        let end = start.saturating_add(times.duration).max(earliest_start);
        let device_time = times.start.saturating_add(times.duration);
        *get_or_extend(lanes, lane) = LaneEnd { device_time, host_time: end };
        (lane, start.max(earliest_start), end)
    }

    fn emit_slice(&mut self, slice: Slice, catalog: &Catalog) {
        if self.range.overlaps(slice.start, slice.end) {
            self.sink.add_slice(&slice, catalog);
        }
    }

    fn emit_memory_sample(&mut self, sample: MemorySample) {
        if sample.time <= self.range.end {
            self.sink.add_memory_sample(sample);
        }
    }
}

impl<Sink: TimelineSink> Analyzer for TimelineLayout<'_, Sink> {
    const NEEDS_ALL_OBJECTS: bool = false;

    fn on_call(&mut self, call: &Call, catalog: &Catalog) {
        let kind = TrackKind::Calls { thread: call.thread };
        let track = Track { process: call.process, kind, lane: call.depth };
        let style = match call.status {
            Some(_) if call.has_failed() => Style::Failed,
            Some(_) => Style::Call,
            None => Style::Unfinished,
        };
        let label = Label { style, id: call.function as usize };
        let slice = Slice::new(track, call.start_time, call.end_time, label);
        self.emit_slice(Slice { call: Some(call), ..slice }, catalog);
    }

    fn on_command_result(&mut self, result: &CommandResult, catalog: &Catalog) {
        let &CommandResult { command, outcome: Outcome::Timed(times) } = result else { return };
        let &Command { process, device, queue, thread, bytes, call_start_time, .. } = command;
        let (lane, start, end) = self.assign_lane(command, times);
        let track = Track { process, kind: TrackKind::Queue { device, queue }, lane };
        let style = match catalog.operations[command.operation].category {
            Category::Kernel => Style::Kernel,
            Category::Transfer => Style::Transfer,
            Category::Synchronization | Category::Other => Style::Command,
        };
        let caller = Track { process, kind: TrackKind::Calls { thread }, lane: command.call_depth };
        let is_call_shown = self.range.overlaps(call_start_time, command.call_end_time);
        let enqueued_by = is_call_shown.then_some((caller, call_start_time));
        let slice = Slice::new(track, start, end, Label { style, id: command.operation });
        self.emit_slice(Slice { bytes, enqueued_by, ..slice }, catalog);
    }

    fn on_region_end(&mut self, span: &RegionSpan, catalog: &Catalog) {
        let kind = TrackKind::Regions { thread: span.thread };
        let track = Track { process: span.process, kind, lane: span.depth };
        let label = Label { style: Style::Region, id: span.region };
        self.emit_slice(Slice::new(track, span.start_time, span.end_time, label), catalog);
    }

    fn on_object_change(&mut self, change: &ObjectChange, _: &Catalog) {
        if change.bytes > 0 {
            self.emit_memory_sample(change.memory);
        }
    }

    fn on_process_end(&mut self, end: &ProcessEnd, _: &Catalog) {
        self.emit_memory_sample(end.memory);
    }

    fn flush_output(&mut self) -> Result<()> {
        self.sink.flush_output()
    }
}
