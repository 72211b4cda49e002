//! The description of each error code.

use crate::api::constants::*;
use crate::api::{Group, Status};

pub fn format_status(status: Status) -> String {
    if status == CL_SUCCESS { "returned NULL".into() } else { Group::describe_status(status) }
}

pub fn describe_status(status: Status) -> &'static str {
    match status {
        CL_SUCCESS => "the driver allocated nothing, and this function has no error codes",
        CL_DEVICE_NOT_FOUND => "no device has the requested type",
        CL_DEVICE_NOT_AVAILABLE => "the device exists but cannot be used now",
        CL_COMPILER_NOT_AVAILABLE => "the driver has no compiler, and takes only binaries",
        CL_MEM_OBJECT_ALLOCATION_FAILURE => {
            "the driver found no memory for a buffer or an image, which it may allocate only at first use"
        }
        CL_OUT_OF_RESOURCES => {
            "the device lacks something that the call needs; some drivers also return this after an earlier kernel has crashed"
        }
        CL_OUT_OF_HOST_MEMORY => "the driver could not get memory or another resource on the host",
        CL_PROFILING_INFO_NOT_AVAILABLE => "the event has no timestamps",
        CL_MEM_COPY_OVERLAP => "the source and the destination share bytes",
        CL_IMAGE_FORMAT_MISMATCH => "the two images differ in format",
        CL_IMAGE_FORMAT_NOT_SUPPORTED => "the device cannot use images of this format",
        CL_BUILD_PROGRAM_FAILURE => "the program did not build",
        CL_MAP_FAILURE => "the driver could not map the region for the host",
        CL_MISALIGNED_SUB_BUFFER_OFFSET => {
            "a sub-buffer starts where the device cannot address one"
        }
        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => "a command that was waited for has failed",
        CL_COMPILE_PROGRAM_FAILURE => "the program did not compile",
        CL_LINKER_NOT_AVAILABLE => "the driver has no linker",
        CL_LINK_PROGRAM_FAILURE => "the programs did not link",
        CL_DEVICE_PARTITION_FAILED | CL_DEVICE_PARTITION_FAILED_EXT => {
            "the device could not be divided that way"
        }
        CL_KERNEL_ARG_INFO_NOT_AVAILABLE => "the driver kept no names or types of the arguments",
        CL_INVALID_VALUE => "an argument is out of range, missing, or inconsistent with another",
        CL_INVALID_DEVICE_TYPE => "the bits do not form a type of device",
        CL_INVALID_PLATFORM => "the platform is not one that clGetPlatformIDs lists",
        CL_INVALID_DEVICE => "a device is invalid, or is incompatible with the other arguments",
        CL_INVALID_CONTEXT => "the context is invalid, or the objects are of several contexts",
        CL_INVALID_QUEUE_PROPERTIES => "the device has no queues with these properties",
        CL_INVALID_COMMAND_QUEUE => {
            "the queue is not a valid host queue; some drivers also return this after an earlier kernel has crashed"
        }
        CL_INVALID_HOST_PTR => "the host pointer is incompatible with the flags",
        CL_INVALID_MEM_OBJECT => "a buffer, image or pipe is invalid, or of the wrong type",
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR => "the channel order and type do not form a format",
        CL_INVALID_IMAGE_SIZE => "the device cannot use an image of this size or pitch",
        CL_INVALID_SAMPLER => "the sampler is invalid",
        CL_INVALID_BINARY => "the driver cannot load this binary for the device",
        CL_INVALID_BUILD_OPTIONS => "the driver rejects the build options",
        CL_INVALID_PROGRAM => "a program is invalid, or of the wrong type",
        CL_INVALID_PROGRAM_EXECUTABLE => "the program has not been built for the device",
        CL_INVALID_KERNEL_NAME => "the program has no kernel of this name",
        CL_INVALID_KERNEL_DEFINITION => "the kernel's parameters differ between devices",
        CL_INVALID_KERNEL => "the kernel is invalid",
        CL_INVALID_ARG_INDEX => "the kernel has no argument with this index",
        CL_INVALID_ARG_VALUE => "the value is invalid for the kernel's parameter",
        CL_INVALID_ARG_SIZE => "the size is not that of the kernel's parameter",
        CL_INVALID_KERNEL_ARGS => "not all of the kernel's arguments have usable values",
        CL_INVALID_WORK_DIMENSION => "the device cannot launch with this many dimensions",
        CL_INVALID_WORK_GROUP_SIZE => {
            "the local size is invalid for the kernel, device or global size"
        }
        CL_INVALID_WORK_ITEM_SIZE => "the local size is too large in one dimension",
        CL_INVALID_GLOBAL_OFFSET => "the device cannot start at this global offset",
        CL_INVALID_EVENT_WAIT_LIST => {
            "the wait list and its count disagree, or it holds an invalid event"
        }
        CL_INVALID_EVENT => "an event is invalid, or of the wrong type",
        CL_INVALID_OPERATION => {
            "the device cannot do this, or not with the objects as they are now"
        }
        CL_INVALID_GL_OBJECT => "the OpenGL object is missing, empty or of another kind",
        CL_INVALID_BUFFER_SIZE => "no device can have a buffer of this size",
        CL_INVALID_MIP_LEVEL => {
            "the texture has no such mipmap level, or the driver cannot share it"
        }
        CL_INVALID_GLOBAL_WORK_SIZE => "the global size is missing, zero or too large",
        CL_INVALID_PROPERTY => "a property is unknown, repeated, or has a wrong value",
        CL_INVALID_IMAGE_DESCRIPTOR => "the image's type, sizes and pitches are inconsistent",
        CL_INVALID_COMPILER_OPTIONS => "the driver rejects the compiler options",
        CL_INVALID_LINKER_OPTIONS => "the driver rejects the linker options",
        CL_INVALID_DEVICE_PARTITION_COUNT | CL_INVALID_PARTITION_COUNT_EXT => {
            "the device has fewer compute units or sub-devices than requested"
        }
        CL_INVALID_PIPE_SIZE => "the pipe's packets are empty, too large, or none",
        CL_INVALID_DEVICE_QUEUE => "the argument is not a valid queue on the device",
        CL_INVALID_SPEC_ID => "the module has no specialization constant with this id",
        CL_MAX_SIZE_RESTRICTION_EXCEEDED => {
            "the argument is larger than the kernel's declared maximum"
        }
        CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR => "the OpenGL context cannot be shared with OpenCL",
        CL_PLATFORM_NOT_FOUND_KHR => "no OpenCL driver was found",
        CL_INVALID_PARTITION_NAME_EXT => "the device has no compute unit of this name",
        CL_EGL_RESOURCE_NOT_ACQUIRED_KHR => "the EGL object must be acquired first",
        CL_INVALID_EGL_OBJECT_KHR => "the object is not from EGL, or cannot be shared",
        CL_CONTEXT_TERMINATED_KHR => "the context has been terminated",
        CL_INVALID_COMMAND_BUFFER_KHR => "the command buffer is invalid",
        CL_INVALID_SYNC_POINT_WAIT_LIST_KHR => "the sync points are wrong, or their count is",
        CL_INCOMPATIBLE_COMMAND_QUEUE_KHR => {
            "the queue's properties are incompatible with the command buffer"
        }
        CL_INVALID_MUTABLE_COMMAND_KHR => {
            "the command is not a mutable command of this command buffer"
        }
        CL_INVALID_SEMAPHORE_KHR => "the semaphore is invalid",
        CL_INVALID_ACCELERATOR_INTEL => "the accelerator is invalid",
        CL_INVALID_ACCELERATOR_TYPE_INTEL => "there is no such type of accelerator",
        CL_INVALID_ACCELERATOR_DESCRIPTOR_INTEL => "the accelerator's settings are wrong",
        CL_ACCELERATOR_TYPE_NOT_SUPPORTED_INTEL => "the device has no such accelerator",
        CL_INVALID_VA_API_MEDIA_ADAPTER_INTEL => "the VA-API display cannot be shared",
        CL_INVALID_VA_API_MEDIA_SURFACE_INTEL => "the VA-API surface cannot be shared",
        CL_VA_API_MEDIA_SURFACE_ALREADY_ACQUIRED_INTEL => "the surface is already acquired",
        CL_VA_API_MEDIA_SURFACE_NOT_ACQUIRED_INTEL => "the surface must be acquired first",
        CL_COMMAND_TERMINATED_ITSELF_WITH_FAILURE_ARM => {
            "a kernel terminated itself with a failure"
        }
        CL_CANCELLED_IMG => "the command was cancelled",
        CL_PAGE_FAULT_IMG => "the device accessed memory that is not mapped",
        CL_SAFETY_FAULT_IMG => "a safety check of the device failed",
        CL_GENERAL_FAULT_IMG => "the device had a fault",
        CL_ECC_UNRECOVERED_IMG => "the device's memory had an uncorrectable error",
        CL_GRALLOC_RESOURCE_NOT_ACQUIRED_IMG => "the gralloc buffer must be acquired first",
        CL_INVALID_GRALLOC_OBJECT_IMG => "the memory object is not a gralloc buffer",
        _ => "this code is the driver's own",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_named_code_has_a_description() {
        for code in Group::error_code.constants() {
            assert_ne!(
                describe_status(code.value as Status),
                describe_status(-9999),
                "{}",
                code.name
            );
        }
    }
}
