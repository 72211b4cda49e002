//! Safe access to a discovered device: queries, and a test kernel.

use std::ffi::CStr;

use cl_sys::{CL_MEM_READ_WRITE, CL_PROGRAM_BUILD_LOG};

use super::{Device, Discovery, Platform};
use crate::api::{Dispatcher, Function, Group, ObjectRef, ObjectType, RawArgument, Status};

const TEST_SOURCE: &CStr =
    c"kernel void square(global uint *y) { uint i = get_global_id(0); y[i] = i * i + 1; }";
const WORK_ITEM_COUNT: usize = 64;

/// A root device, and the platform that listed it.
#[derive(Clone, Copy)]
pub struct DeviceRef<'a> {
    platform: &'a Platform,
    device: &'a Device,
}

impl Discovery {
    /// Returns the devices that the application sees, in order.
    pub fn query_device_refs(&self) -> impl Iterator<Item = DeviceRef<'_>> {
        self.query_devices().map(|(platform, device)| DeviceRef { platform, device })
    }
}

impl<'a> DeviceRef<'a> {
    pub fn platform(self) -> &'a Platform {
        self.platform
    }

    pub fn device(self) -> &'a Device {
        self.device
    }

    pub fn as_object(self) -> ObjectRef<'a> {
        // SAFETY: a root device lives as long as its platform.
        unsafe { ObjectRef::new(self.platform, ObjectType::Device, self.device.id) }
    }

    /// Builds and runs a small kernel, and checks its results. It runs `report_progress` before
    /// each driver call. It releases nothing, and so belongs in a helper process.
    pub fn run_test_kernel(self, report_progress: impl Fn()) -> Result<(), String> {
        // Appends `errcode_ret` for a function that has one.
        let call = |function: Function, arguments: &[RawArgument]| {
            report_progress();
            let (mut errcode, has_errcode): (Status, _) =
                (0, function.signature().errcode.is_some());
            let mut arguments = arguments.to_vec();
            arguments.extend(has_errcode.then_some(&raw mut errcode as RawArgument));
            // SAFETY: each call below has the arguments of its function.
            let result = unsafe { self.platform.call(function, &arguments) };
            match if has_errcode { errcode } else { result as Status } {
                0 => Ok(result),
                status => {
                    let name = Group::get_status_name(status).unwrap_or("an unknown error");
                    Err(format!("{} returned {name} ({status})", function.name()))
                }
            }
        };
        use Function::*;
        let (device, mut results) = (self.device.id, [0u32; WORK_ITEM_COUNT]);
        let size = size_of_val(&results) as RawArgument;
        let context = call(clCreateContext, &[0, 1, get_address(&(device as usize)), 0, 0])?;
        let queue = call(clCreateCommandQueue, &[context, device, 0])
            .or_else(|_| call(clCreateCommandQueueWithProperties, &[context, device, 0]))?;
        let sources = [TEST_SOURCE.as_ptr()];
        let program = call(clCreateProgramWithSource, &[context, 1, get_address(&sources), 0])?;
        call(clBuildProgram, &[program, 0, 0, 0, 0, 0]).map_err(|error| {
            // SAFETY: the program has just been created.
            let program = unsafe { ObjectRef::new(self.platform, ObjectType::Program, program) };
            let log = program.for_device(self.as_object()).query_text(CL_PROGRAM_BUILD_LOG);
            format!("{error}: {}", log.unwrap_or_default().trim())
        })?;
        let kernel = call(clCreateKernel, &[program, c"square".as_ptr() as RawArgument])?;
        let buffer = call(clCreateBuffer, &[context, CL_MEM_READ_WRITE, size, 0])?;
        let handle_size = size_of::<usize>() as RawArgument;
        call(clSetKernelArg, &[kernel, 0, handle_size, get_address(&(buffer as usize))])?;
        let global_size = get_address(&WORK_ITEM_COUNT);
        call(clEnqueueNDRangeKernel, &[queue, kernel, 1, 0, global_size, 0, 0, 0, 0])?;
        let destination = results.as_mut_ptr() as RawArgument;
        call(clEnqueueReadBuffer, &[queue, buffer, 1, 0, size, destination, 0, 0, 0])?;
        match (0..).zip(results).find(|&(index, result)| result != index * index + 1) {
            Some((index, result)) => {
                Err(format!("result {index} was {result}, not {}", index * index + 1))
            }
            None => Ok(()),
        }
    }
}

fn get_address<T>(value: &T) -> RawArgument {
    std::ptr::from_ref(value) as RawArgument
}
