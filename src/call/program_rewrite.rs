//! The safe ways in which an interceptor changes or answers the calls of programs.

use std::ffi::CStr;
use std::mem::transmute;

use cl_sys::{CL_INVALID_VALUE, CL_PROGRAM_BINARIES, CL_SUCCESS};

use super::{Call, Next};
use crate::api::{Function, ObjectRef, ObjectType, RawArgument, parameter};
use crate::sys::{self, CancellationGuard};

impl Call<'_> {
    /// Calls the `pfn_notify` of a build that has ended in place of the driver, if there is one.
    pub fn notify_built(&self) {
        assert!(self.function.is_build() && self.has_succeeded());
        let (Some(callback @ 1..), Some(user_data)) = (self.pfn_notify(), self.user_data()) else {
            return;
        };
        let (program, user_data) = (self.get_built_program() as usize, user_data.address as usize);
        let _cancellation_guard = self.cancel_state.map(CancellationGuard::with_state);
        // SAFETY: the application has passed a function of this type, and these are its arguments.
        sys::call_foreign(|| unsafe {
            transmute::<usize, unsafe extern "C-unwind" fn(usize, usize)>(callback as _)(
                program, user_data,
            )
        });
    }

    /// Ends a query of `CL_PROGRAM_BINARIES` in place of the driver. `binaries` must have the sizes
    /// that the application has got as `CL_PROGRAM_BINARY_SIZES`.
    pub fn write_binaries(&mut self, binaries: &[Vec<u8>]) {
        assert!(self.function == Function::clGetProgramInfo);
        assert_eq!(self.param_name(), Some(CL_PROGRAM_BINARIES.into()));
        let (capacity, list) = (self.arguments[2] as usize, self.arguments[3] as *const *mut u8);
        let mut addresses = vec![0usize; binaries.len()];
        if !list.is_null() && capacity < size_of_val(&addresses[..]) {
            return self.fail_with_status(CL_INVALID_VALUE);
        }
        for (index, binary) in binaries.iter().enumerate().filter(|_| !list.is_null()) {
            // SAFETY: the list has this element, which is NULL or has the binary's size.
            unsafe {
                let destination = list.add(index).read_unaligned();
                addresses[index] = destination as usize;
                if !destination.is_null() {
                    destination.copy_from(binary.as_ptr(), binary.len());
                }
            }
        }
        self.write_param_value(bytemuck::cast_slice(&addresses));
    }

    /// Ends a call that creates nothing, in place of the driver.
    pub fn succeed(&mut self) {
        self.set_status(CL_SUCCESS);
    }
}

impl Next {
    /// Runs the rest of the chain with another `program`.
    pub fn run_with_program(self, call: &mut Call, program: ObjectRef) {
        assert_eq!(program.object_type(), ObjectType::Program);
        let index = parameter::program(call.function).expect("the function has a program");
        // SAFETY: `program` is alive during the call.
        self.run(unsafe { call.replace(index, program.handle()) }.call);
    }

    /// Runs the rest of the chain with other `options` for a build.
    pub fn run_with_options(self, call: &mut Call, options: &CStr) {
        assert!(call.function.is_build());
        let index = parameter::options(call.function).expect("a build has options");
        // SAFETY: the string is terminated, and outlives the call.
        self.run(unsafe { call.replace(index, options.as_ptr() as RawArgument) }.call);
    }

    /// Runs the rest of the chain for `clCreateProgramWithSource`, with `source` as its one string.
    pub fn run_with_source(self, call: &mut Call, source: &CStr) {
        let (function, strings) = (call.function, [source.as_ptr()]);
        assert_eq!(function, Function::clCreateProgramWithSource);
        let replacements = [
            (parameter::count(function), 1),
            (parameter::strings(function), strings.as_ptr() as RawArgument),
            (parameter::lengths(function), 0),
        ];
        // SAFETY: the string is terminated, and outlives the call.
        unsafe { call.run_with_arguments(&replacements, |call| self.run(call)) }
    }
}
