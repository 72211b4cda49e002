//! The page's timeline, reduced to a size that a browser can hold for any recording.

use core::fmt::NumBuffer;
use std::io::{self, Write};

use clshim::format::text::to_printable;
use rustc_hash::FxHashMap;
use serde_json::json;

use crate::events::{Catalog, MemorySample};
use crate::formats::tables::format_process_name;
use crate::formats::time_range::TimeRange;
use crate::formats::timeline::{Label, Slice, Style, TimelineSink, Track, TrackKind};
use crate::summary::{CommandsInFlight, Process, Summary, Termination, saturating_sum};
use crate::units::format_duration;

/// With more slices, short adjacent ones are merged into blocks.
const MAX_SLICE_COUNT: u64 = 2_100_000;
/// The time range is divided into this many steps, for merging and for the memory plot.
const TIME_STEP_COUNT: u64 = 200_000;
const MAX_TRACK_COUNT: usize = 1000;
/// Each group of unfinished commands takes a track.
const MAX_UNFINISHED_GROUP_COUNT: usize = 100;
/// The label numbers of a block whose slices have different labels, without and with a failed call.
const MIXED_LABEL: u64 = 0;
const MIXED_FAILED_LABEL: u64 = 1;
const FIRST_LABEL: u64 = 2;

/// The slice that a table's row links to.
#[derive(Clone, Copy, serde::Serialize)]
pub struct Target {
    /// The slice's start.
    time: u64,
    /// The index of its track. Without one, the slice is a call of any thread.
    track: Option<usize>,
}

#[derive(Default)]
pub struct TimelineData {
    range: TimeRange,
    /// The limits on one block: its slice count and its duration.
    max_merged_count: u64,
    max_merged_ns: u64,
    /// The number of further blocks after which those limits are raised.
    block_budget: u64,
    tracks: Vec<TrackData>,
    track_indices: FxHashMap<Track, usize>,
    has_omitted_tracks: bool,
    labels: Vec<(String, Style)>,
    label_numbers: FxHashMap<Label, u64>,
    /// The duration and the position of each operation's longest command.
    longest_commands: FxHashMap<usize, (u64, Target)>,
    /// A time, and the minimum, maximum and last memory use from then until the next step.
    pub memory_steps: Vec<[u64; 4]>,
}

struct TrackData {
    track: Track,
    /// The finished blocks, as the comma-terminated numbers that `timeline.js` decodes.
    encoded_blocks: String,
    last_start: u64,
    open_block: Option<Block>,
}

/// One slice, or several merged ones.
struct Block {
    start: u64,
    end: u64,
    label: u64,
    has_failure: bool,
    slice_count: u64,
    busy_ns: u64,
    /// The track index and start time of the call that enqueued the first slice.
    enqueued_by: Option<(usize, u64)>,
}

impl TimelineData {
    pub fn new(summary: &Summary, mut range: TimeRange) -> Self {
        range.end = range.end.min(summary.duration_ns).max(range.start);
        let commands = summary.devices.iter().map(|device| device.commands);
        let regions = summary.regions.iter().map(|region| region.count);
        let slice_count = saturating_sum(commands.chain(regions).chain([summary.calls]));
        let shown_share = range.duration() as f64 / summary.duration_ns.max(1) as f64;
        let thread_count = summary.thread_count().min(MAX_TRACK_COUNT as u64);
        TimelineData {
            range,
            max_merged_count: ((slice_count as f64 * shown_share) as u64).div_ceil(MAX_SLICE_COUNT),
            max_merged_ns: (range.duration() / TIME_STEP_COUNT).saturating_mul(2 * thread_count),
            block_budget: MAX_SLICE_COUNT + MAX_SLICE_COUNT / 4,
            tracks: Vec::new(),
            track_indices: FxHashMap::default(),
            has_omitted_tracks: false,
            labels: Vec::new(),
            label_numbers: FxHashMap::default(),
            longest_commands: FxHashMap::default(),
            memory_steps: Vec::new(),
        }
    }

    pub fn list_notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if let count @ 2.. = self.max_merged_count {
            notes.push(format!(
                "The timeline merges up to {count} short slices; --from and --to show a part in full."
            ));
        }
        if self.has_omitted_tracks {
            notes.push(format!(
                "The timeline has only the first {MAX_TRACK_COUNT} tracks; --process selects others."
            ));
        }
        notes
    }

    /// Returns the position of the longest command of `operation` in the time range.
    pub fn find_longest_command(&self, operation: usize) -> Option<Target> {
        self.longest_commands.get(&operation).map(|&(_, target)| target)
    }

    /// Returns the position of the call that starts at `time`, if that is in the time range.
    pub fn find_call(&self, time: u64) -> Option<Target> {
        self.range.overlaps(time, time).then_some(Target { time, track: None })
    }

    /// Returns the time range, the tracks with their display order, the labels, the unfinished
    /// commands, and the ends of the processes that did not exit.
    pub fn describe_tracks(&self, summary: &Summary) -> serde_json::Value {
        let mut order: Vec<_> = (0..self.tracks.len()).collect();
        order.sort_by_key(|&index| self.tracks[index].track);
        let describe_track = |&TrackData { track, .. }: &TrackData| {
            let process = format_printable_name(&summary.processes[track.process]);
            let name = if track.lane == 0 { track.format_name(summary) } else { String::new() };
            let name = to_printable(name.as_bytes());
            let (is_queue, has_calls) =
                (track.is_queue(), matches!(track.kind, TrackKind::Calls { .. }));
            json!({"process": process, "name": name, "isQueue": is_queue, "hasCalls": has_calls})
        };
        let tracks: Vec<_> = self.tracks.iter().map(describe_track).collect();
        let TimeRange { start, end } = self.range;
        let unfinished = summary
            .commands_in_flight
            .iter()
            .filter_map(|group| self.describe_unfinished(group, summary));
        let unfinished: Vec<_> = unfinished.take(MAX_UNFINISHED_GROUP_COUNT).collect();
        let ends = summary.processes.iter().filter_map(|process| self.describe_end(process));
        let ends: Vec<_> = ends.take(MAX_TRACK_COUNT).collect();
        json!({
            "from": start, "to": end, "tracks": tracks, "order": order, "names": self.labels,
            "unfinished": unfinished, "ends": ends,
        })
    }

    /// Returns the slice of `group`: from its first call to the last record of its process.
    fn describe_unfinished(
        &self,
        group: &CommandsInFlight,
        summary: &Summary,
    ) -> Option<serde_json::Value> {
        let &CommandsInFlight { pid, queue, count, since_ns, .. } = group;
        let process = summary.processes.iter().find(|process| {
            process.pid == pid && (process.start_ns..=process.end_ns).contains(&since_ns)
        })?;
        let name = to_printable(group.name.as_bytes());
        let name = if count > 1 { format!("{count} \u{d7} {name}") } else { name };
        self.range.overlaps(since_ns, process.end_ns).then(|| {
            json!({
                "process": format_printable_name(process), "queue": queue, "name": name,
                "start": since_ns, "end": process.end_ns,
            })
        })
    }

    /// Returns the marker at the last record of `process`, unless it exited.
    fn describe_end(&self, process: &Process) -> Option<serde_json::Value> {
        let cause = match process.termination {
            Termination::Exited => return None,
            Termination::Abrupt => "killed, crashed or still running",
            Termination::Unknown => "data is missing",
        };
        let time = process.end_ns;
        let text = format!("Last record at {}: {cause}", format_duration(time));
        self.range
            .overlaps(time, time)
            .then(|| json!({"process": format_printable_name(process), "time": time, "text": text}))
    }

    /// Writes a JSON array with the encoded blocks of each track.
    pub fn write_slices(self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "[")?;
        for (index, mut track) in self.tracks.into_iter().enumerate() {
            track.close_block();
            let separator = if index > 0 { ",\n" } else { "" };
            write!(out, "{separator}[{}]", track.encoded_blocks.trim_end_matches(','))?;
        }
        write!(out, "]")
    }

    /// Raises the merge limits when the budget is spent: the estimated slice count was too low.
    fn count_block(&mut self) {
        self.block_budget -= 1;
        if self.block_budget == 0 {
            self.block_budget = MAX_SLICE_COUNT / 20;
            self.max_merged_count = self.max_merged_count.max(1).saturating_mul(4);
            self.max_merged_ns = self.max_merged_ns.max(1).saturating_mul(4);
        }
    }

    fn add_track(&mut self, track: Track) -> Option<usize> {
        self.has_omitted_tracks = self.tracks.len() == MAX_TRACK_COUNT;
        (!self.has_omitted_tracks).then(|| {
            self.track_indices.insert(track, self.tracks.len());
            let encoded_blocks = String::new();
            self.tracks.push(TrackData { track, encoded_blocks, last_start: 0, open_block: None });
            self.tracks.len() - 1
        })
    }
}

fn format_printable_name(process: &Process) -> String {
    to_printable(format_process_name(process).as_bytes())
}

impl TimelineSink for TimelineData {
    fn add_slice(&mut self, slice: &Slice, catalog: &Catalog) {
        let index = self.track_indices.get(&slice.track).copied();
        let Some(index) = index.or_else(|| self.add_track(slice.track)) else { return };
        let label = *self.label_numbers.entry(slice.label).or_insert_with(|| {
            let name = to_printable(slice.label.get_name(catalog).as_bytes());
            self.labels.push((name, slice.label.style));
            FIRST_LABEL + self.labels.len() as u64 - 1
        });
        let (track, busy_ns) = (&mut self.tracks[index], slice.end - slice.start);
        // The page does a binary search on the start times, so they must not decrease.
        let start = slice.start.max(track.open_block.as_ref().map_or(0, |block| block.start));
        if slice.track.is_queue() {
            let command = (busy_ns, Target { time: start, track: Some(index) });
            let longest = self.longest_commands.entry(slice.label.id).or_insert(command);
            if busy_ns > longest.0 {
                *longest = command;
            }
        }
        let has_failure = slice.label.style == Style::Failed;
        if let Some(block) = &mut track.open_block
            && block.slice_count < self.max_merged_count
            && block.end.max(slice.end) - block.start <= self.max_merged_ns
        {
            block.has_failure |= has_failure;
            if block.label != label {
                block.label = if block.has_failure { MIXED_FAILED_LABEL } else { MIXED_LABEL };
            }
            block.end = block.end.max(slice.end);
            block.slice_count += 1;
            block.busy_ns = block.busy_ns.saturating_add(busy_ns);
            return;
        }
        track.close_block();
        let enqueued_by = slice
            .enqueued_by
            .and_then(|(caller, time)| Some((*self.track_indices.get(&caller)?, time)));
        let end = slice.end.max(start);
        track.open_block =
            Some(Block { start, end, label, has_failure, slice_count: 1, busy_ns, enqueued_by });
        self.count_block();
    }

    fn add_memory_sample(&mut self, sample: MemorySample) {
        let (time, bytes) = (sample.time.max(self.range.start), sample.total_bytes);
        match self.memory_steps.last_mut() {
            Some(last) if sample.time < self.range.start => *last = [time, bytes, bytes, bytes],
            Some(last @ &mut [start, min, max, _])
                if time - start <= self.range.duration() / TIME_STEP_COUNT =>
            {
                *last = [start, min.min(bytes), max.max(bytes), bytes];
            }
            _ => self.memory_steps.push([time, bytes, bytes, bytes]),
        }
    }
}

impl TrackData {
    /// Encodes the open block: its start relative to the previous one, its duration, and its label
    /// times 4 plus flags. Flag 1: the slice count and the busy time follow. Flag 2: the enqueuing
    /// call's track follows, and how long before the block that call started.
    fn close_block(&mut self) {
        let Some(block) = self.open_block.take() else { return };
        let flags = u64::from(block.slice_count > 1) + 2 * u64::from(block.enqueued_by.is_some());
        self.push_numbers([block.start - self.last_start, block.end - block.start]);
        self.push_numbers([block.label * 4 + flags]);
        if block.slice_count > 1 {
            self.push_numbers([block.slice_count, block.busy_ns]);
        }
        if let Some((track, time)) = block.enqueued_by {
            self.push_numbers([track as u64, block.start.saturating_sub(time)]);
        }
        self.last_start = block.start;
    }

    fn push_numbers(&mut self, numbers: impl IntoIterator<Item = u64>) {
        for number in numbers {
            self.encoded_blocks += number.format_into(&mut NumBuffer::new());
            self.encoded_blocks.push(',');
        }
    }
}
