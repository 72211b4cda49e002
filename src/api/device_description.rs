//! The structures that describe a device. They stay valid and unchanged until the process ends.

#![allow(non_camel_case_types)]

use std::ffi::c_char;

use cl_sys::{cl_bool, cl_device_id, cl_device_type, cl_platform_id, cl_uint};

/// The names of extensions, or of built-in kernels.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct clshim_names {
    pub items: *const *const c_char,
    pub count: usize,
}

/// A device's platform.
#[repr(C)]
pub struct clshim_platform {
    pub id: cl_platform_id,
    pub name: *const c_char,
    pub vendor: *const c_char,
    pub version: *const c_char,
    pub profile: *const c_char,
    pub extensions: clshim_names,
}

/// A device. There is one of these for each, so that equal pointers mean equal devices. A value that
/// the driver does not report is 0 or empty, and no pointer is NULL.
#[repr(C)]
pub struct clshim_device {
    pub id: cl_device_id,
    pub platform: *const clshim_platform,
    /// Its index among all devices that the application sees, whichever filter has matched it.
    pub index: cl_uint,
    pub name: *const c_char,
    pub vendor: *const c_char,
    pub device_type: cl_device_type,
    /// Such as "OpenCL 3.0 PoCL", and the 3 and the 0 in that.
    pub version: *const c_char,
    pub version_major: cl_uint,
    pub version_minor: cl_uint,
    pub compiler_available: cl_bool,
    pub linker_available: cl_bool,
    pub address_bits: cl_uint,
    pub max_work_group_size: usize,
    /// One for each of `max_work_item_dimensions`.
    pub max_work_item_sizes: *const usize,
    pub max_work_item_dimensions: cl_uint,
    /// Whether queues on the host, and on the device, can execute out of order. Before OpenCL 2.0
    /// there are none on the device.
    pub out_of_order_on_host: cl_bool,
    pub out_of_order_on_device: cl_bool,
    pub extensions: clshim_names,
    pub built_in_kernels: clshim_names,
}

// SAFETY: nothing that it points to is ever changed or freed.
unsafe impl Send for clshim_device {}
// SAFETY: as above.
unsafe impl Sync for clshim_device {}
