//! The records in a recording's files. Each file is one thread's stream.
//!
//! A file is [`MAGIC`], [`VERSION`] in four little-endian bytes, and frames, up to a zero byte or
//! its end. A frame is a length, a [`Record`] in `postcard`'s encoding, and the record's payload.
//! Variants are stored by position: add new ones at the end, and change none.

use serde::{Deserialize, Serialize};

use super::Object;
use crate::api::{Effect, Function, Status};

pub const MAGIC: &[u8; 8] = b"clshim\r\n";
pub const VERSION: u32 = 2;
pub const EXTENSION: &str = "clshim";

/// In place of a frame's length byte: the length follows, in four little-endian bytes.
pub const LONG_FRAME: u8 = 255;
/// No frame is longer. A longer attachment is split over several.
pub const MAX_FRAME_BYTES: usize = 1 << 20;

/// Nanoseconds of `CLOCK_MONOTONIC` since the stream's last record with an `elapsed`, or since
/// [`Process::started`]. Time never steps back within a stream.
pub type Elapsed = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record {
    /// A call begins. Payload: the value of each input parameter.
    Begin { function: u16, elapsed: Elapsed },
    /// The innermost call that has begun returns. Payload: after a success, the value of each
    /// output parameter; then, always, the handle or address that the function returns, if any.
    End { elapsed: Elapsed, status: Status },
    /// The current call has put a command on a queue. `sequence_number` is 0 if it is not timed; otherwise
    /// a `Finished` with the same queue and sequence_number follows, in any stream of the process.
    /// `bytes` is what a transfer moves.
    Enqueued { queue: u64, sequence_number: u64, bytes: u64 },
    /// A timed command has ended. `start` is on the device's clock, counted from the `start` of
    /// the stream's previous `Finished`; `delay` is how long before that it was queued.
    Finished { queue: u64, sequence_number: u64, start: i64, delay: u64, duration: u64 },
    /// A timed command has ended with an error, or with `CL_SUCCESS` but without times.
    Lost { queue: u64, sequence_number: u64, status: Status },
    /// `parent` is the object whose memory it shares, a queue's device, or a kernel's program.
    /// `stack` is 0 if there is none. Payload: its label, such as a kernel's name.
    Created { elapsed: Elapsed, object: Object, parent: Option<Object>, size: u64, stack: u32 },
    /// The application has released the object, and all that shared its memory.
    Destroyed { elapsed: Elapsed, object: Object },
    /// An object that this process did not create, such as a device, or a kernel from before a
    /// fork. Payload: its label.
    Known { object: Object, parent: Option<Object> },
    /// The first record of every stream.
    Process(Box<Process>),
    /// The thread that writes from here on: a stream passes to a new thread when its own ends.
    Thread { number: u32, id: u32 },
    /// A file that later stacks refer to, with its size and its time of change in seconds.
    /// Payload: its path.
    Module { id: u32, size: u64, modified: i64 },
    /// Return addresses, innermost first, as a module and an address within its file. Stacks and
    /// modules have one id in a process, and are written to each stream that uses them.
    Stack { id: u32, frames: Vec<(u32, u64)> },
    /// Payload: a chunk of a program's data. `index` distinguishes the binaries
    /// or logs of several devices; a piece at `offset` 0 begins a new one.
    Attachment { program: u64, content: Content, index: u32, offset: u64 },
    /// The current call has failed. Payload: the explanation.
    Explained { stack: u32 },
    /// Payload: the name of a region that begins.
    Mark { elapsed: Elapsed, mark: Mark },
    /// The stack of the current call, and of the stream's later calls of the same function up to
    /// their next `Site`. Since version 2.
    Site { stack: u32 },
    /// A property of the current call. Since version 2.
    Annotated { annotation: Annotation },
    /// The command of the current call represents this many in the sample, and not only itself.
    /// Since version 2.
    Sampled { weight: u64 },
    /// The callers of the frames in the preceding `Stack`, innermost first. Since version 2.
    PythonStack { id: u32, frames: Vec<PythonFrame> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PythonFrame {
    /// The qualified name, such as `Model.forward`.
    pub function: String,
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Annotation {
    /// Correct applications cause the call's failure, to learn what a driver supports.
    RoutineFailure,
    /// The call retains an object to which the application had no counted reference.
    UnownedRetain,
    /// The call uploads the same data as the previous upload to its range, or other data.
    UnchangedUpload,
    ChangedUpload,
}

/// Returns true if each call of `function` has a `Site`: it enqueues a command, waits or builds.
#[inline]
pub fn has_call_site(function: Function) -> bool {
    let signature = function.signature();
    signature.event.is_some() || signature.effect == Effect::Waits || function.is_build()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Process {
    /// Distinguishes processes, and is the same in all of the process's streams.
    pub key: u64,
    pub id: u32,
    pub parent_id: u32,
    pub host: String,
    pub command: Vec<String>,
    pub rank: Option<u32>,
    /// `CLOCK_MONOTONIC` when recording began, and the same moment since 1970, in nanoseconds.
    pub started: u64,
    pub started_unix: u64,
    /// One in this many launches of each kernel is timed; 0 for automatic sampling.
    pub sample: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Content {
    Source,
    Binary,
    Options,
    BuildLog,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Mark {
    /// Regions nest within a thread.
    RegionBegin,
    RegionEnd,
    /// From here until `Resume`, the process records objects' lifetimes but no calls.
    Pause,
    Resume,
    /// The process records nothing from here on.
    LimitReached,
    WriteFailed,
    /// The process has begun to exit normally. Exit handlers may still make calls.
    Exit,
}

/// Takes the first frame off `bytes`. Returns `None` if it is not all there, or the stream ends.
#[inline]
pub fn split_frame(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    match bytes.split_first()? {
        (0, _) => None,
        (&LONG_FRAME, rest) => {
            let (length, rest) = rest.split_first_chunk()?;
            rest.split_at_checked(u32::from_le_bytes(*length) as usize)
        }
        (&length, rest) => rest.split_at_checked(length.into()),
    }
}

impl Record {
    /// Appends the record to `out`.
    pub fn encode(&self, out: &mut Vec<u8>) {
        // Appending to a vector cannot fail.
        let _ = postcard::to_extend(self, out);
    }

    /// The record in a frame, and its payload.
    #[inline(always)]
    pub fn decode(frame: &[u8]) -> Option<(Record, &[u8])> {
        match super::frequent_records::decode(frame) {
            None => postcard::take_from_bytes(frame).ok(),
            frequent => frequent,
        }
    }
}
