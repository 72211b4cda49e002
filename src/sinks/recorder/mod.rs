//! Writes the events into a recording, each thread to a file of its own.

pub mod arguments;
pub mod launches;
mod process;
mod programs;
mod stream;
mod uploads;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arguments::complete_begin;
use stream::Stream;

use crate::api::{Effect, ObjectType, Status};
use crate::call::{self, Call, Command, Event, Needs, ObjectInfo, Observer, Sink, Timestamps};
use crate::format::frequent_records::{encode_begin, encode_end, encode_enqueued, encode_finished};
use crate::format::{Annotation, Mark, Record, has_call_site};
use crate::sys::{self, CancellationGuard, ThreadLocal, clock};
use crate::tracker::Flag;
use crate::tracker::argument_encoder::{encode_inputs, encode_outputs, is_value_deferred};

pub struct Recorder;

/// A thread's stream, which passes to a later thread when this one ends.
#[derive(Default)]
struct ThreadStream(Option<Box<Stream>>);

impl Drop for ThreadStream {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(process::return_stream);
    }
}

static THREAD_STREAM: ThreadLocal<ThreadStream> = ThreadLocal::new();
static IS_RECORDING: AtomicBool = AtomicBool::new(false);
static IS_PAUSED: AtomicBool = AtomicBool::new(false);

impl Observer for Recorder {
    /// The files are created by the first events.
    fn start(&self) {
        IS_RECORDING.store(process::get_settings().is_some(), Relaxed);
    }

    fn get_needs(&self) -> Needs {
        let while_paused = Needs::CLOCK | Needs::OBJECTS | Needs::PROFILING;
        match (IS_RECORDING.load(Relaxed), IS_PAUSED.load(Relaxed)) {
            (false, _) => Needs::empty(),
            (true, true) => while_paused,
            (true, false) => while_paused | Needs::CALLS | Needs::COMMANDS | Needs::EXPLANATIONS,
        }
    }

    fn handles_cancellation(&self) -> bool {
        true
    }

    fn finish(&self) {
        if process::begin_exit() {
            write_mark(Mark::Exit, b"");
        }
    }
}

/// Records a region's begin or end, a pause or a resumption. Returns true if there is a recording.
pub fn write_mark(mark: Mark, name: &[u8]) -> bool {
    if !IS_RECORDING.load(Relaxed) {
        return false;
    }
    if matches!(mark, Mark::Pause | Mark::Resume) {
        IS_PAUSED.store(mark == Mark::Pause, Relaxed);
        call::notify_needs_changed();
    }
    with_stream(|stream| {
        let elapsed = stream.advance_time(clock::now());
        stream.write_record(&Record::Mark { elapsed, mark }, name);
    });
    true
}

impl Sink for Recorder {
    fn allows_fast_path(&self) -> bool {
        true
    }

    fn receive(&self, event: &Event) {
        match *event {
            Event::Begin(call) => with_stream(|stream| {
                write_begin(stream, call);
                write_site(stream, call);
            }),
            Event::End(call) => {
                let comparison = call.has_succeeded().then(|| uploads::compare_upload(call));
                with_stream(|stream| {
                    complete_begin(stream, call);
                    comparison.flatten().inspect(|&result| annotate_call(stream, result));
                    let elapsed = stream.advance_time(call.end_time);
                    stream.write_frame(|out| {
                        encode_end(elapsed, call.status(), out);
                        encode_outputs(call, out);
                    });
                })
            }
            Event::Enqueued(&Command { queue, sequence_number, weight, byte_count, .. }) => {
                with_stream(|stream| {
                    stream.write_short_frame(|out| {
                        encode_enqueued(queue.id.id, sequence_number, byte_count, out)
                    });
                    if weight > 1 {
                        stream.write_record(&Record::Sampled { weight }, b"");
                    }
                })
            }
            Event::Finished { command, outcome } => {
                with_stream(|stream| write_finished(stream, command, outcome))
            }
            Event::Created { call, info, .. } => write_created(call, info),
            Event::Registered { info } => with_stream(|stream| stream.write_known(info)),
            Event::LifetimeEnded { call, object } => with_stream(|stream| {
                let elapsed = stream.advance_time(call.end_time);
                stream.write_record(&Record::Destroyed { elapsed, object: object.id }, b"");
            }),
            Event::Built(call) => programs::write_build(call).unwrap_or_default(),
            Event::Explained { call, text, is_routine } => {
                let site = call.capture_site();
                with_stream(|stream| {
                    complete_begin(stream, call);
                    let stack = stream.intern_stack(site);
                    stream.write_record(&Record::Explained { stack }, text.as_bytes());
                    if is_routine {
                        annotate_call(stream, Annotation::RoutineFailure);
                    }
                });
            }
            Event::Released { .. } | Event::Accessed { .. } => {}
        }
    }
}

fn annotate_call(stream: &mut Stream, annotation: Annotation) {
    stream.write_record(&Record::Annotated { annotation }, b"");
}

/// Precedes the driver's call, so that a call which never returns has its site.
#[inline]
fn write_site(stream: &mut Stream, call: &Call) {
    if call.signature.effect == Effect::Retains && is_unowned_object(call) == Some(true) {
        annotate_call(stream, Annotation::UnownedRetain);
    } else if !has_call_site(call.function) {
        return;
    }
    stream.write_site(call.function, call.capture_site());
}

/// Returns true if the first argument is an object that the recording does not count as live: the
/// application has it from a query.
fn is_unowned_object(call: &Call) -> Option<bool> {
    let entry = call.get_handle(0)?.find_entry()?;
    let object_type = entry.id().object_type;
    // The lifetime of a memory object lasts as long as those of its sub-buffers.
    let is_released = entry.get_reference_count() == 0 && !object_type.is_mem();
    Some(object_type != ObjectType::Device && (is_released || entry.has_flag(Flag::External)))
}

#[inline]
fn write_begin(stream: &mut Stream, call: &Call) {
    if is_value_deferred(call) {
        return arguments::write_provisional_begin(stream, call);
    }
    let elapsed = stream.advance_time(call.start_time);
    stream.write_frame(|out| {
        encode_begin(call.signature.number, elapsed, out);
        encode_inputs(call, out);
    });
}

fn write_finished(stream: &mut Stream, command: &Command, outcome: Result<Timestamps, Status>) {
    let (queue, sequence_number) = (command.queue.id.id, command.sequence_number);
    let Timestamps { queued, start, end } = match outcome {
        Ok(timestamps) => timestamps,
        Err(status) => {
            return stream.write_record(&Record::Lost { queue, sequence_number, status }, b"");
        }
    };
    let (delay, duration) = (start.saturating_sub(queued), end.saturating_sub(start));
    let start = stream.advance_device_time(start);
    stream.write_short_frame(|out| {
        encode_finished((queue, sequence_number), (start, delay, duration), out)
    });
}

fn write_created(call: &Call, info: &ObjectInfo) {
    let (site, object) = (call.capture_site(), info.identity.id);
    with_stream(|stream| {
        let (stack, elapsed) = (stream.intern_stack(site), stream.advance_time(call.end_time));
        let parent = info.parent.map(|parent| parent.id);
        let label = info.label.map_or(&[][..], |label| label.as_bytes());
        stream.write_record(
            &Record::Created { elapsed, object, parent, size: info.size, stack },
            label,
        );
    });
    if object.object_type == ObjectType::Program {
        programs::write_code(call, object);
    }
}

#[inline(always)]
fn with_stream(write: impl FnOnce(&mut Stream)) {
    THREAD_STREAM.with(|ThreadStream(stream)| {
        // A forked child must not write into its parent's file.
        if stream.as_ref().is_none_or(|stream| stream.fork_generation != sys::get_fork_generation())
        {
            *stream = process::acquire_stream();
        }
        stream.as_deref_mut().map(write);
    });
}

/// Returns false unless this thread has a stream with space for short frames. It cannot allocate,
/// fail or change `errno`.
#[inline(always)]
fn with_ready_stream(write: impl FnOnce(&mut Stream) -> bool) -> bool {
    let write_if_ready = |ThreadStream(stream): &mut ThreadStream| {
        stream.as_deref_mut().is_some_and(|stream| {
            stream.fork_generation == sys::get_fork_generation()
                && stream.has_space()
                && write(stream)
        })
    };
    THREAD_STREAM.with_existing(write_if_ready) == Some(true)
}

/// Ends the recording of this process, and lets the application continue.
#[cold]
fn stop_recording(reason: &dyn std::fmt::Display) {
    let _cancellation_guard = CancellationGuard::new();
    if IS_RECORDING.swap(false, Relaxed) {
        call::notify_needs_changed();
        log::warn!("the recording ends here, and the application continues: {reason}");
    }
}
