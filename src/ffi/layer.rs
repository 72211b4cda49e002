//! The entry points of `cl_loader_layers`, through which another loader makes clshim its layer.
//!
//! There is no `clDeinitLayer`: neither the library nor its host is ever unloaded.

#![allow(non_snake_case, reason = "their names in C")]

use std::cell::Cell;
use std::ffi::CStr;
use std::mem::transmute;

use cl_sys::{CL_INVALID_OPERATION, CL_INVALID_VALUE, CL_SUCCESS};

use crate::api::{Address, Status, write_param_value};
use crate::discovery::SLOT_COUNT;
use crate::loader::{self, layers};
use crate::sys::catch_panic;

const CL_LAYER_NAME: u32 = 0x4241;

thread_local! {
    /// A loader queries a layer's API version just before it initializes that layer.
    static IS_VERSION_QUERIED: Cell<bool> = const { Cell::new(false) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetLayerInfo(
    name: u32,
    size: usize,
    value: *mut u8,
    size_ret: *mut usize,
) -> Status {
    IS_VERSION_QUERIED.set(name == layers::CL_LAYER_API_VERSION);
    let bytes: &[u8] = match name {
        layers::CL_LAYER_API_VERSION => &layers::CL_LAYER_API_VERSION_100.to_ne_bytes(),
        CL_LAYER_NAME => b"clshim\0",
        _ => return CL_INVALID_VALUE,
    };
    // SAFETY: the loader provides valid outputs.
    let result = unsafe { write_param_value(bytes, size as _, value as _, size_ret as _) };
    result.err().unwrap_or(CL_SUCCESS)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn clInitLayer(
    length: u32,
    target: *const Address,
    own_length: *mut u32,
    own_table: *mut *const Address,
) -> Status {
    // SAFETY: the extension specifies the signature and the arguments.
    unsafe {
        let init = find_interposed(c"clInitLayer").map(|it| transmute::<_, layers::Init>(it));
        init.unwrap_or(initialize_layer)(length, target, own_length, own_table)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn clInitLayerWithProperties(
    length: u32,
    target: *const Address,
    own_length: *mut u32,
    own_table: *mut *const Address,
    properties: *const u64,
) -> Status {
    // SAFETY: the extension specifies the signature and the arguments.
    unsafe {
        match find_interposed(c"clInitLayerWithProperties") {
            Some(address) => transmute::<Address, layers::InitWithProperties>(address)(
                length, target, own_length, own_table, properties,
            ),
            None => initialize_layer(length, target, own_length, own_table),
        }
    }
}

/// Returns the definition of `name` that this call was meant for, unless that is ours. A layer
/// that calls one of its entry points from the other reaches ours if clshim is in the global scope.
fn find_interposed(name: &CStr) -> Option<Address> {
    (!IS_VERSION_QUERIED.take()).then_some(())?;
    catch_panic(|| layers::find_newest_definition(name))?
}

/// # Safety
/// The arguments are those of `clInitLayer`.
unsafe extern "C-unwind" fn initialize_layer(
    length: u32,
    target: *const Address,
    own_length: *mut u32,
    own_table: *mut *const Address,
) -> Status {
    if target.is_null() || own_length.is_null() || own_table.is_null() {
        return CL_INVALID_VALUE;
    }
    // SAFETY: `target` has `length` slots, and the outputs are writable.
    let attach = || unsafe {
        loader::set_export_lookup(super::opencl::address);
        let target = std::slice::from_raw_parts(target, length as usize);
        loader::attach_to_loader(target).then(|| {
            own_length.write(SLOT_COUNT as u32);
            own_table.write(layers::create_table(super::opencl::address).as_ptr());
        })
    };
    catch_panic(attach).flatten().map_or(CL_INVALID_OPERATION, |()| CL_SUCCESS)
}
