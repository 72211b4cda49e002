//! The one stream of events, from interceptors to sinks.

use std::ffi::CString;

use super::{ByteRegion, Call, Needs};
use crate::api::{Function, ObjectRef, RawArgument, Status};
use crate::format::Object;

#[derive(Clone, Copy)]
pub enum Event<'a> {
    Begin(&'a Call<'a>),
    /// Follows all other events that the call causes.
    End(&'a Call<'a>),
    Created {
        call: &'a Call<'a>,
        object: ObjectRef<'a>,
        info: &'a ObjectInfo,
    },
    /// The first use of an object whose creation was not seen, such as a device.
    Registered {
        info: &'a ObjectInfo,
    },
    /// The application has released one reference, and has `remaining_count`.
    Released {
        call: &'a Call<'a>,
        object: ObjectIdentity,
        remaining_count: u32,
    },
    /// The application has released the object, and all objects that shared its memory.
    LifetimeEnded {
        call: &'a Call<'a>,
        object: ObjectIdentity,
    },
    /// A build, a compilation or a link has returned.
    Built(&'a Call<'a>),
    /// The command that `call` has enqueued uses an object.
    Accessed {
        call: &'a Call<'a>,
        access: &'a MemoryAccess<'a>,
    },
    Enqueued(&'a Command),
    /// An error of `CL_SUCCESS` means that the driver returned no timestamps.
    Finished {
        command: &'a Command,
        outcome: Result<Timestamps, Status>,
    },
    Explained {
        call: &'a Call<'a>,
        text: &'a str,
        /// Correct applications cause this failure, to learn what a driver supports.
        is_routine: bool,
    },
}

impl Event<'_> {
    /// Returns what a sink must need to receive this event.
    #[inline]
    pub(super) fn get_need(&self) -> Needs {
        match self {
            Event::Begin(_) | Event::End(_) => Needs::CALLS,
            Event::Accessed { .. } => Needs::ACCESSES,
            Event::Enqueued(_) => Needs::COMMANDS,
            Event::Finished { .. } => Needs::PROFILING,
            Event::Explained { .. } => Needs::EXPLANATIONS,
            _ => Needs::OBJECTS,
        }
    }
}

/// An object's id, which is never reused, and its handle, which may be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ObjectIdentity {
    pub id: Object,
    pub handle: RawArgument,
}

/// The properties of an object that never change.
#[derive(Clone, Copy)]
pub struct ObjectInfo {
    pub identity: ObjectIdentity,
    /// Bytes of memory.
    pub size: u64,
    pub mem_flags: u64,
    /// The object whose memory it shares, a queue's device, or a kernel's program.
    pub parent: Option<ObjectIdentity>,
    /// The name of a kernel, a device or a platform.
    pub label: Option<&'static CString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessMode {
    Read,
    Write,
    ReadWrite,
}

/// One use of a memory object, an allocation or a sampler by a command.
pub struct MemoryAccess<'a> {
    pub object: ObjectRef<'a>,
    pub info: ObjectInfo,
    /// `None` for an unmapping or a migration.
    pub mode: Option<AccessMode>,
    /// The index of the kernel argument, if the command is a launch that has the object in one.
    pub argument_index: Option<u32>,
    /// The object that owns the memory: a sub-buffer's parent, an image's buffer, or `object`.
    pub root: ObjectIdentity,
    /// The bytes of `root` that a transfer or a mapping uses. For any other command it is all of
    /// the object, or of an allocation from the argument's pointer on.
    pub region: ByteRegion,
}

#[derive(Clone, Copy)]
pub struct Command {
    pub function: Function,
    pub queue: ObjectIdentity,
    pub kernel_name: Option<&'static CString>,
    /// Numbers the queue's timed commands from 1; 0 for a command that is not timed.
    pub sequence_number: u64,
    /// The number of commands that a timed one represents in the sample; 0 for another.
    pub weight: u64,
    /// The bytes that a transfer moves.
    pub byte_count: u64,
}

/// Nanoseconds on the device's clock.
#[derive(Clone, Copy, Default)]
pub struct Timestamps {
    pub queued: u64,
    pub start: u64,
    pub end: u64,
}
