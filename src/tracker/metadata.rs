//! The properties that few objects have, or that are rarely read.

use super::EntryRef;
use crate::binary::Format;
use crate::call::ObjectIdentity;

#[derive(Default)]
pub struct ObjectMetadata {
    /// The object whose memory it shares, a queue's device, or a kernel's program.
    pub parent: Option<ObjectIdentity>,
    /// Set for a memory object that is an image or shares another's memory.
    pub layout: Option<MemoryLayout>,
    /// The bytes of one pixel of an image.
    pub pixel_size: u64,
    /// The application's property list of a queue that hides profiling, with its terminator; empty
    /// for NULL.
    pub queue_properties: Option<Vec<u64>>,
    pub program_origin: Option<ProgramOrigin>,
    /// The allocations that a kernel reaches through pointers in memory.
    pub indirect_allocations: Vec<EntryRef>,
}

/// Where the bytes of a memory object or an allocation are.
#[derive(Clone, Copy)]
pub struct MemoryLayout {
    /// The object that owns the memory.
    pub root: ObjectIdentity,
    pub offset: u64,
    pub size: u64,
    /// The distances between an image's rows and between its slices. They are the real ones only
    /// for an image that uses a buffer.
    pub pitches: [u64; 2],
}

/// What a program was created from, where no query returns that afterwards.
#[derive(Clone, Copy)]
pub enum ProgramOrigin {
    Binary(Format),
    Linked { needs_uniform_work_groups: bool },
}
