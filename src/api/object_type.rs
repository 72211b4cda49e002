//! The types of OpenCL objects.

use bytemuck::Contiguous;
use cl_sys as cl;
use serde::{Deserialize, Serialize};

use super::{Status, constants};

/// Recordings store these by position: add new types at the end.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Contiguous,
)]
#[repr(u8)]
pub enum ObjectType {
    Platform,
    Device,
    Context,
    Queue,
    /// As the type of a parameter, any `cl_mem`.
    Buffer,
    Image,
    Pipe,
    Sampler,
    Program,
    Kernel,
    Event,
    /// An SVM or USM allocation; its address is its handle.
    Allocation,
    CommandBuffer,
    /// A command inside a command buffer.
    Command,
    Semaphore,
}

impl ObjectType {
    pub const COUNT: usize = ObjectType::MAX_VALUE as usize + 1;

    pub fn list_all() -> impl Iterator<Item = ObjectType> {
        (0..).map_while(ObjectType::from_integer)
    }

    pub const fn name(self) -> &'static str {
        match self {
            ObjectType::Platform => "platform",
            ObjectType::Device => "device",
            ObjectType::Context => "context",
            ObjectType::Queue => "queue",
            ObjectType::Buffer => "buffer",
            ObjectType::Image => "image",
            ObjectType::Pipe => "pipe",
            ObjectType::Sampler => "sampler",
            ObjectType::Program => "program",
            ObjectType::Kernel => "kernel",
            ObjectType::Event => "event",
            ObjectType::Allocation => "svm",
            ObjectType::CommandBuffer => "command_buffer",
            ObjectType::Command => "command",
            ObjectType::Semaphore => "semaphore",
        }
    }

    /// Returns the error for an invalid handle of this type.
    pub const fn get_invalid_status(self) -> Status {
        match self {
            ObjectType::Platform => cl::CL_INVALID_PLATFORM,
            ObjectType::Device => cl::CL_INVALID_DEVICE,
            ObjectType::Context => cl::CL_INVALID_CONTEXT,
            ObjectType::Queue => cl::CL_INVALID_COMMAND_QUEUE,
            ObjectType::Buffer | ObjectType::Image | ObjectType::Pipe => cl::CL_INVALID_MEM_OBJECT,
            ObjectType::Sampler => cl::CL_INVALID_SAMPLER,
            ObjectType::Program => cl::CL_INVALID_PROGRAM,
            ObjectType::Kernel => cl::CL_INVALID_KERNEL,
            ObjectType::Event => cl::CL_INVALID_EVENT,
            ObjectType::Allocation => cl::CL_INVALID_VALUE,
            ObjectType::CommandBuffer => constants::CL_INVALID_COMMAND_BUFFER_KHR,
            ObjectType::Command => constants::CL_INVALID_MUTABLE_COMMAND_KHR,
            ObjectType::Semaphore => constants::CL_INVALID_SEMAPHORE_KHR,
        }
    }

    /// Returns true if an ICD must start such an object with its dispatch table. `cl_khr_icd` promises
    /// that only of the core objects.
    pub const fn has_dispatch_table(self) -> bool {
        self as u8 <= ObjectType::Event as u8
    }

    /// Returns true if the handle is a `cl_mem`.
    pub const fn is_mem(self) -> bool {
        matches!(self, ObjectType::Buffer | ObjectType::Image | ObjectType::Pipe)
    }

    /// Returns true if an object of type `other` may be passed for this type.
    pub fn accepts(self, other: ObjectType) -> bool {
        self == other || (self.is_mem() && other.is_mem())
    }
}
