//! Applies each record to the state of its thread and process, and emits the resulting events.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use clshim::api::{Function, ObjectType, Status};
use clshim::format::{Mark, Object, Process, Record, Values};

use super::analyzer::Analyzer;
use super::catalog::{Catalog, ModuleFile, Origin, StackId, get_or_extend};
use super::process_state::{CommandKey, ProcessState};
use super::thread_state::{EnqueuedRecord, ThreadState};
use super::types::*;
use crate::reader::{CorruptRecord, Position, RecordVisitor, Recording};
use crate::summary::{Gap, GapCause, Termination};

/// Reads `recording` once, and passes its events to `analyzer`. Returns the final catalog.
pub fn run_analyzer(recording: &Recording, analyzer: &mut impl Analyzer) -> Result<Catalog> {
    let max_number = Function::ALL.iter().map(|function| function.signature().number).max();
    let mut decoder = EventDecoder {
        recording,
        analyzer,
        catalog: Catalog::new(recording),
        functions: (0..=max_number.unwrap_or(0)).map(Function::from_number).collect(),
        processes: recording.processes.iter().map(|_| ProcessState::default()).collect(),
        threads: recording.files.iter().map(|_| ThreadState::default()).collect(),
        device_times: vec![0; recording.files.len()],
        sites: vec![Vec::new(); recording.files.len()],
        total_bytes: 0,
    };
    for (index, file) in recording.files.iter().enumerate() {
        decoder.processes[file.process].files.push(index);
    }
    for (path, cause) in &recording.headerless_files {
        decoder.add_headerless_file(path, *cause);
    }
    recording.read_records(&mut decoder)?;
    Ok(decoder.catalog)
}

struct EventDecoder<'a, A> {
    recording: &'a Recording,
    analyzer: &'a mut A,
    catalog: Catalog,
    /// Indexed by a function's number in recordings.
    functions: Vec<Option<Function>>,
    processes: Vec<ProcessState>,
    /// For each file: its current thread, and the start time of its last `Finished` record.
    threads: Vec<ThreadState>,
    device_times: Vec<u64>,
    /// For each file: the stack in the last `Site` record of each function.
    sites: Vec<Vec<Option<StackId>>>,
    /// The memory in use by all processes.
    total_bytes: u64,
}

impl<A: Analyzer> RecordVisitor for EventDecoder<'_, A> {
    #[inline(always)]
    fn visit_record(&mut self, position: Position, record: &Record, payload: &[u8]) -> Result<()> {
        let thread = &mut self.threads[position.file];
        match *record {
            Record::Begin { function, .. } => {
                let function = self.functions.get(usize::from(function)).copied().flatten();
                let cause = "a function is unknown, unless a newer clshim recorded it";
                let function = function.ok_or(CorruptRecord(cause))?;
                let stack = self.sites[position.file].get(function as usize).copied().flatten();
                thread.push_call(function, position.time, payload, stack)?;
                if function.is_build() {
                    self.catalog.programs.begin_build(position.process, Values(payload));
                }
            }
            Record::End { status, .. } => self.end_call(position, status, payload),
            Record::Enqueued { .. } | Record::Finished { .. } if !A::NEEDS_COMMANDS => {}
            Record::Enqueued { queue, sequence_number, bytes } => {
                if let Some(call) = thread.open_calls.last_mut() {
                    call.enqueued =
                        Some(EnqueuedRecord { queue, sequence_number, bytes, weight: 1 });
                }
            }
            Record::Finished { queue, sequence_number, start, delay, duration } => {
                let start = self.device_times[position.file].wrapping_add_signed(start);
                self.device_times[position.file] = start;
                // A driver that does not know when a command was queued reports the time 0.
                let queue_delay = (delay < start).then_some(delay);
                let outcome = Outcome::Timed(DeviceTimes { start, queue_delay, duration });
                self.complete_command(position, (queue, sequence_number), outcome);
            }
            _ => self.apply_infrequent_record(position, record, payload)?,
        }
        self.analyzer.flush_output()
    }

    fn visit_file_end(&mut self, position: Position, gap: Option<GapCause>) -> Result<()> {
        if let Some(cause) = gap {
            self.report_gap(position, None, cause);
        }
        let process = &mut self.processes[position.process];
        process.ended_file_count += 1;
        if process.ended_file_count == process.files.len() {
            self.end_process(position);
        }
        self.analyzer.flush_output()
    }
}

impl<A: Analyzer> EventDecoder<'_, A> {
    #[inline(never)]
    fn apply_infrequent_record(
        &mut self,
        position: Position,
        record: &Record,
        payload: &[u8],
    ) -> Result<()> {
        let thread = &mut self.threads[position.file];
        let process = &mut self.processes[position.process];
        match *record {
            Record::Lost { queue, sequence_number, status } => {
                let outcome = if status == 0 { Outcome::Untimed } else { Outcome::Failed(status) };
                self.complete_command(position, (queue, sequence_number), outcome);
            }
            Record::Created { object, parent, size, stack, .. } => {
                self.catalog.name_kernel(position.process, object, parent, payload);
                process.describe_object(object, parent, payload);
                // A sub-buffer, or an image on top of another object, adds no memory.
                let bytes = if parent.is_some() { 0 } else { size };
                self.create_object(position, object, bytes, stack);
            }
            Record::Destroyed { object, .. } => self.destroy_object(position, object),
            Record::Known { object, parent } => {
                self.catalog.name_kernel(position.process, object, parent, payload);
                process.describe_object(object, parent, payload);
            }
            Record::Process(_)
            | Record::Begin { .. }
            | Record::End { .. }
            | Record::Enqueued { .. }
            | Record::Finished { .. } => {}
            Record::Thread { number, .. } => {
                self.catalog.processes[position.process].threads += 1;
                self.end_thread(position);
                self.threads[position.file].number = number;
            }
            Record::Module { id, size, modified } => {
                let path = OsStr::from_bytes(payload).into();
                let module =
                    ModuleFile { path, size, modification_time: modified, python_function: None };
                process.modules.insert(id, self.catalog.modules.insert_full(module).0);
            }
            Record::Stack { id, ref frames } => process.add_stack(id, frames, &mut self.catalog)?,
            Record::PythonStack { id, ref frames } => {
                process.add_python_frames(id, frames, &mut self.catalog)?
            }
            Record::Attachment { program, content, index: device_index, offset } => {
                let key =
                    AttachmentKey { process: position.process, program, content, device_index };
                let chunk = AttachmentChunk { key, offset, bytes: payload };
                self.catalog.programs.add_attachment(&chunk);
                self.analyzer.on_attachment(&chunk, &self.catalog);
            }
            Record::Explained { stack } => {
                let stack = process.stacks.get(&stack).copied();
                let text = String::from_utf8_lossy(payload).into();
                thread.explanation = Some(Explanation { stack, text });
            }
            Record::Mark { mark, .. } => self.apply_mark(position, mark, payload),
            Record::Site { stack } => {
                if let Some(call) = thread.open_calls.last_mut() {
                    call.stack = process.stacks.get(&stack).copied();
                    *get_or_extend(&mut self.sites[position.file], call.function as usize) =
                        call.stack;
                }
            }
            Record::Annotated { annotation } => {
                if let Some(call) = thread.open_calls.last_mut() {
                    call.annotation = Some(annotation);
                }
            }
            Record::Sampled { weight } => {
                let call = thread.open_calls.last_mut();
                if let Some(enqueued) = call.and_then(|call| call.enqueued.as_mut()) {
                    enqueued.weight = weight.clamp(1, u32::MAX.into());
                }
            }
        }
        Ok(())
    }

    fn end_call(&mut self, position: Position, status: Status, outputs: &[u8]) {
        self.threads[position.file].pop_call(position, Some(status), outputs, |call, enqueued| {
            if call.function.is_build() {
                self.catalog.programs.end_build(call);
            }
            self.analyzer.on_call(call, &self.catalog);
            let Some(enqueued) = enqueued else { return };
            let process = &mut self.processes[position.process];
            let (ref command, outcome) = process.enqueue_command(call, enqueued, &mut self.catalog);
            self.analyzer.on_enqueue(&Enqueue { command, call }, &self.catalog);
            if let Some(outcome) = outcome {
                self.analyzer.on_command_result(&CommandResult { command, outcome }, &self.catalog);
            }
        });
    }

    fn complete_command(&mut self, position: Position, key: CommandKey, outcome: Outcome) {
        if let Some(command) = &self.processes[position.process].complete_command(key, outcome) {
            self.analyzer.on_command_result(&CommandResult { command, outcome }, &self.catalog);
        }
    }

    fn is_tracked(Object { object_type, .. }: Object) -> bool {
        A::NEEDS_ALL_OBJECTS || object_type.is_mem() || object_type == ObjectType::Allocation
    }

    fn create_object(&mut self, position: Position, object: Object, bytes: u64, stack: u32) {
        if !Self::is_tracked(object) {
            return;
        }
        let call = self.threads[position.file].open_calls.last_mut();
        let state = &mut self.processes[position.process];
        let stack = state.stacks.get(&stack).copied();
        let (origin, _) = self.catalog.origins.insert_full(Origin {
            object_type: object.object_type,
            function: call.as_ref().map(|call| call.function),
            stack,
        });
        if let Some(call) = call {
            call.stack = call.stack.or(stack);
            if object.object_type.is_mem() {
                call.allocated_bytes = bytes;
            }
        }
        let is_destroyed = state.live_objects.insert(object, origin, bytes);
        let memory = self.update_memory(position, |total| total.saturating_add(bytes));
        let change = ObjectChange { is_creation: true, object, origin, bytes, memory };
        self.analyzer.on_object_change(&change, &self.catalog);
        if is_destroyed {
            self.destroy_object(position, object);
        }
    }

    fn destroy_object(&mut self, position: Position, object: Object) {
        let state = &mut self.processes[position.process];
        match object.object_type {
            ObjectType::Kernel => self.catalog.release_kernel(position.process, object.id),
            ObjectType::Queue => drop(state.queue_devices.remove(&object.id)),
            _ => {}
        }
        let entry = Self::is_tracked(object).then(|| state.live_objects.remove(object));
        let Some((origin, bytes)) = entry.flatten() else { return };
        let memory = self.update_memory(position, |total| total.saturating_sub(bytes));
        let change = ObjectChange { is_creation: false, object, origin, bytes, memory };
        self.analyzer.on_object_change(&change, &self.catalog);
    }

    /// Applies `update` to the memory in use by the process, and to that in use by all.
    fn update_memory(&mut self, position: Position, update: impl Fn(u64) -> u64) -> MemorySample {
        let Position { process, time, .. } = position;
        let process_bytes = update(self.processes[process].live_bytes);
        self.processes[process].live_bytes = process_bytes;
        self.total_bytes = update(self.total_bytes);
        MemorySample { process, time, process_bytes, total_bytes: self.total_bytes }
    }

    fn apply_mark(&mut self, position: Position, mark: Mark, region_name: &[u8]) {
        let Position { file, process, time } = position;
        let (thread, state) = (&mut self.threads[file], &mut self.processes[process]);
        thread.last_active_time = time;
        let event = ThreadMark { process, thread: thread.number, time, mark, region_name };
        self.analyzer.on_mark(&event, &self.catalog);
        match mark {
            Mark::RegionBegin => {
                let region = self.catalog.intern_region(thread.current_region(), region_name);
                thread.push_region(region, time);
            }
            Mark::RegionEnd => {
                if let Some(span) = thread.pop_region(process) {
                    self.analyzer.on_region_end(&span, &self.catalog);
                }
            }
            Mark::Pause => state.pause_start_time = state.pause_start_time.or(Some(time)),
            Mark::Resume => self.end_pause(position),
            Mark::LimitReached => self.report_gap(position, None, GapCause::Limit),
            Mark::WriteFailed => self.report_gap(position, None, GapCause::WriteFailed),
            Mark::Exit if self.catalog.processes[process].termination == Termination::Unknown => {}
            Mark::Exit => self.catalog.processes[process].termination = Termination::Exited,
        }
    }

    fn end_pause(&mut self, Position { process, time, .. }: Position) {
        if let Some(start_time) = self.processes[process].pause_start_time.take() {
            self.catalog.processes[process].pauses += 1;
            self.catalog.processes[process].paused_ns += time.saturating_sub(start_time);
        }
    }

    /// Reports the first gap of a process, in `file` or else in the file of `position`.
    fn report_gap(&mut self, position: Position, file: Option<String>, cause: GapCause) {
        let termination = &mut self.catalog.processes[position.process].termination;
        if std::mem::replace(termination, Termination::Unknown) != Termination::Unknown {
            let path = &self.recording.files[position.file].path;
            let file = file.unwrap_or_else(|| get_file_name(path));
            let pid = Some(self.catalog.processes[position.process].pid);
            self.catalog.gaps.push(Gap { pid, file, from_ns: position.time, cause });
        }
    }

    /// Assigns a file without a header to the process in its name, or reports it at once.
    fn add_headerless_file(&mut self, path: &Path, cause: GapCause) {
        let file = get_file_name(path);
        let is_owner =
            |owner: &Process| file.starts_with(&format!("{}-{:016x}-", owner.id, owner.key));
        if let Some(owner) = self.recording.processes.iter().position(is_owner) {
            self.processes[owner].headerless_file = Some(file);
        } else {
            self.catalog.gaps.push(Gap { pid: None, file, from_ns: 0, cause });
        }
    }

    /// Reports the open calls and regions of a file's thread, and resets its state.
    fn end_thread(&mut self, position: Position) {
        let mut thread = std::mem::take(&mut self.threads[position.file]);
        while !thread.open_calls.is_empty() {
            let report = |call: &Call, _| self.analyzer.on_call(call, &self.catalog);
            thread.pop_call(position, None, &[], report);
        }
        while let Some(span) = thread.pop_region(position.process) {
            self.analyzer.on_region_end(&span, &self.catalog);
        }
    }

    fn end_process(&mut self, position: Position) {
        let Position { process, time, .. } = position;
        // A thread that cannot write its file's header stops the recording, and cannot record that.
        if let file @ Some(_) = self.processes[process].headerless_file.take() {
            let (time, cause) = match self.catalog.processes[process].termination {
                Termination::Exited => (0, GapCause::Truncated),
                _ => (time, GapCause::WriteFailed),
            };
            self.report_gap(Position { time, ..position }, file, cause);
        }
        for file in std::mem::take(&mut self.processes[process].files) {
            self.end_thread(Position { file, ..position });
        }
        self.end_pause(position);
        let freed_bytes = self.processes[process].live_bytes;
        let memory = self.update_memory(position, |total| total.saturating_sub(freed_bytes));
        let state = std::mem::take(&mut self.processes[process]);
        self.catalog.processes[process].end_ns = time;
        let pending_commands: Vec<_> = state.pending_commands.into_values().collect();
        for command in &pending_commands {
            let result = CommandResult { command, outcome: Outcome::Unobserved };
            self.analyzer.on_command_result(&result, &self.catalog);
        }
        let end = ProcessEnd {
            process,
            pending_commands: &pending_commands,
            live_objects: &state.live_objects.into_groups(),
            memory,
        };
        self.analyzer.on_process_end(&end, &self.catalog);
        self.catalog.remove_kernels(process);
    }
}

fn get_file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}
