//! What subscribers receive. Later versions add fields only at the end of a structure.

#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_void};

use cl_sys::{
    cl_addressing_mode, cl_bool, cl_channel_order, cl_channel_type, cl_command_queue,
    cl_filter_mode, cl_int, cl_kernel, cl_mem_flags, cl_mem_object_type, cl_uint, cl_ulong,
};

/// One stream of events, or several joined with `|`.
pub type clshim_streams = cl_uint;
/// `calls`: every OpenCL call begins and ends.
pub const CLSHIM_STREAM_CALLS: clshim_streams = 1;
/// `buffers`: the lifecycles and uses of buffers, sub-buffers and pipes.
pub const CLSHIM_STREAM_BUFFERS: clshim_streams = 2;
/// `images`: the lifecycles and uses of images.
pub const CLSHIM_STREAM_IMAGES: clshim_streams = 4;
/// `samplers`: the lifecycles and uses of samplers.
pub const CLSHIM_STREAM_SAMPLERS: clshim_streams = 8;
/// `allocations`: the lifecycles and uses of SVM and USM allocations.
pub const CLSHIM_STREAM_ALLOCATIONS: clshim_streams = 16;
/// `programs`: the lifecycles and builds of programs.
pub const CLSHIM_STREAM_PROGRAMS: clshim_streams = 32;
/// `commands`: commands that have finished on a device, with their times.
pub const CLSHIM_STREAM_COMMANDS: clshim_streams = 64;
/// `regions`: `clshim_region_begin` and `clshim_region_end`.
pub const CLSHIM_STREAM_REGIONS: clshim_streams = 128;
/// All of the above.
pub const CLSHIM_STREAM_ALL: clshim_streams = 255;

/// What has happened. Ignore the types that you do not know.
pub type clshim_event_type = cl_uint;
/// A call or a region begins.
pub const CLSHIM_EVENT_BEGIN: clshim_event_type = 1;
/// A call or a region ends.
pub const CLSHIM_EVENT_END: clshim_event_type = 2;
/// The application has created the object.
pub const CLSHIM_EVENT_CONSTRUCTED: clshim_event_type = 3;
/// The new object uses the memory of its `parent`.
pub const CLSHIM_EVENT_ASSOCIATED_WITH_PARENT: clshim_event_type = 4;
/// The object is used on `queue` for the first time.
pub const CLSHIM_EVENT_ASSOCIATED_WITH_QUEUE: clshim_event_type = 5;
/// A kernel or a transfer that uses the object has been enqueued.
pub const CLSHIM_EVENT_ACCESSED: clshim_event_type = 6;
/// The application has released one reference.
pub const CLSHIM_EVENT_RELEASED: clshim_event_type = 7;
/// The application has released the object, and all that used its memory.
pub const CLSHIM_EVENT_DESTROYED: clshim_event_type = 8;
/// A build, a compilation or a link has returned; `call->status` says how.
pub const CLSHIM_EVENT_BUILT: clshim_event_type = 9;
/// A command has finished.
pub const CLSHIM_EVENT_FINISHED: clshim_event_type = 10;

/// What a kernel or a transfer may do to an object.
pub type clshim_access = cl_uint;
pub const CLSHIM_ACCESS_READ: clshim_access = 1;
pub const CLSHIM_ACCESS_WRITE: clshim_access = 2;
pub const CLSHIM_ACCESS_READ_WRITE: clshim_access = 3;

/// The `argument` of an access that is not through a kernel's argument.
pub const CLSHIM_NO_ARGUMENT: cl_uint = 0xFFFF_FFFF;

/// A stream, as a library in `CLSHIM_SUBSCRIBERS` is told of it.
#[repr(C)]
pub struct clshim_stream_info {
    pub stream: clshim_streams,
    pub name: *const c_char,
    /// A new minor version only adds event types and fields.
    pub major: cl_uint,
    pub minor: cl_uint,
}

/// The OpenCL call that an event comes from.
#[repr(C)]
pub struct clshim_call {
    /// Such as `"clCreateBuffer"`: always the same pointer for one function, and valid for ever.
    pub function: *const c_char,
    /// Each argument as an integer, in the order of the function's parameters.
    pub arguments: *const cl_ulong,
    pub argument_count: cl_uint,
    /// Once the call has returned: its error code, and what it returns, as an integer.
    pub status: cl_int,
    pub result: cl_ulong,
    /// For `clshim_locate`.
    pub internal: *const c_void,
}

/// A buffer, an image, a sampler, an allocation or a program. What does not apply to it is 0.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct clshim_object {
    /// The `cl_mem`, `cl_sampler` or `cl_program`, or an allocation's address.
    pub handle: *mut c_void,
    /// The 3 of `buffer#3` in traces. Unlike a handle, it is never used again.
    pub id: cl_ulong,
    /// Bytes of memory, or of a program's source or binaries.
    pub size: cl_ulong,
    pub flags: cl_mem_flags,
    /// The buffer, image or allocation whose memory it uses, and a sub-buffer's offset in that.
    pub parent: *mut c_void,
    pub offset: usize,
    pub mem_type: cl_mem_object_type,
    pub channel_order: cl_channel_order,
    pub channel_type: cl_channel_type,
    pub width: usize,
    pub height: usize,
    pub depth: usize,
    pub array_size: usize,
    pub normalized_coords: cl_bool,
    pub addressing_mode: cl_addressing_mode,
    pub filter_mode: cl_filter_mode,
}

/// A command that has finished.
#[repr(C)]
pub struct clshim_command {
    /// The function that enqueued it, as in `clshim_call`.
    pub function: *const c_char,
    /// What a transfer has moved.
    pub bytes: cl_ulong,
    /// Nanoseconds on the device's clock.
    pub queued: cl_ulong,
    pub start: cl_ulong,
    pub end: cl_ulong,
    /// `CL_SUCCESS`; or, without times, the command's error or `CL_PROFILING_INFO_NOT_AVAILABLE`.
    pub status: cl_int,
}

/// Valid during the callback. What does not apply to an event is 0 or NULL.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct clshim_event {
    pub stream: clshim_streams,
    pub event_type: clshim_event_type,
    /// For all but commands and regions.
    pub call: *const clshim_call,
    pub object: *const clshim_object,
    pub command: *const clshim_command,
    /// For an association with a queue, an access and a command. After a command has finished,
    /// the application may have released it.
    pub queue: cl_command_queue,
    /// For an access by a kernel.
    pub kernel: cl_kernel,
    /// For an access by a kernel, and a finished launch: always the same pointer for one name, and
    /// valid for ever.
    pub kernel_name: *const c_char,
    /// The name of a region that begins, or the options of a build.
    pub text: *const c_char,
    /// For an access.
    pub access: clshim_access,
    pub argument: cl_uint,
    /// For a release: the references that the application still has.
    pub references: cl_uint,
}

/// A location in the application.
#[repr(C)]
pub struct clshim_location {
    /// The path of the executable or library, and the call's address within that file.
    pub module: *const c_char,
    pub offset: cl_ulong,
    /// NULL without a symbol.
    pub function: *const c_char,
    /// NULL and 0 without debug information.
    pub file: *const c_char,
    pub line: cl_uint,
}

/// Runs on the thread that causes the event, and so on several at once. It must not throw.
pub type clshim_callback =
    Option<unsafe extern "C" fn(event: *const clshim_event, data: *mut c_void)>;

/// Names a subscription. It is never 0, and never used again.
pub type clshim_subscription = cl_ulong;

// SAFETY: the pointers are only handed to the application, never dereferenced.
unsafe impl Send for clshim_object {}
// SAFETY: the pointers lead to texts that never change and are never freed.
unsafe impl Sync for clshim_location {}

impl clshim_event {
    pub(super) fn new(stream: clshim_streams, event_type: clshim_event_type) -> Self {
        clshim_event { stream, event_type, ..Default::default() }
    }
}
