//! Creates and builds programs of clshim's own, and reads any program's binaries.

use std::ffi::CStr;

use cl_sys::{CL_PROGRAM_BINARIES, CL_PROGRAM_BINARY_SIZES};

use super::commands::to_result;
use super::{Dispatcher, Function, ObjectRef, ObjectType, OwnedObject, RawArgument, Status};

/// An array argument: its count, and its address, which is NULL if it is empty.
struct ArrayArgument(Vec<usize>);

impl ArrayArgument {
    fn from_objects(objects: &[ObjectRef], object_type: ObjectType) -> Self {
        assert!(objects.iter().all(|object| object.object_type() == object_type));
        ArrayArgument(objects.iter().map(|object| object.handle() as usize).collect())
    }

    fn count(&self) -> RawArgument {
        self.0.len() as _
    }

    fn address(&self) -> RawArgument {
        if self.0.is_empty() { 0 } else { self.0.as_ptr() as _ }
    }
}

fn to_string_argument(text: Option<&CStr>) -> RawArgument {
    text.map_or(0, |text| text.as_ptr() as _)
}

impl dyn Dispatcher {
    pub fn create_source_program(
        &'static self,
        context: ObjectRef,
        source: &[u8],
    ) -> Result<OwnedObject<'static>, Status> {
        assert_eq!(context.object_type(), ObjectType::Context);
        let terminated = [source, b"\0"].concat();
        let (string, length) = (terminated.as_ptr(), source.len());
        let arguments = [context.handle(), 1, &raw const string as _, &raw const length as _];
        // SAFETY: the context is alive, and the one string has its length and a terminator.
        unsafe {
            self.create_object(Function::clCreateProgramWithSource, ObjectType::Program, &arguments)
        }
    }

    /// `binaries` has one element for each of `devices`.
    pub fn create_binary_program(
        &'static self,
        context: ObjectRef,
        devices: &[ObjectRef],
        binaries: &[&[u8]],
    ) -> Result<OwnedObject<'static>, Status> {
        assert!(context.object_type() == ObjectType::Context && devices.len() == binaries.len());
        let devices = ArrayArgument::from_objects(devices, ObjectType::Device);
        let lengths = ArrayArgument(binaries.iter().map(|binary| binary.len()).collect());
        let binaries = ArrayArgument(binaries.iter().map(|it| it.as_ptr() as usize).collect());
        let (context, count) = (context.handle(), devices.count());
        let arguments =
            [context, count, devices.address(), lengths.address(), binaries.address(), 0];
        // SAFETY: the objects are alive, and each array has `count` elements.
        unsafe {
            self.create_object(Function::clCreateProgramWithBinary, ObjectType::Program, &arguments)
        }
    }

    /// Returns `None` if the link fails.
    pub fn link_programs(
        &'static self,
        context: ObjectRef,
        devices: &[ObjectRef],
        options: Option<&CStr>,
        inputs: &[ObjectRef],
    ) -> Option<OwnedObject<'static>> {
        assert_eq!(context.object_type(), ObjectType::Context);
        let devices = ArrayArgument::from_objects(devices, ObjectType::Device);
        let inputs = ArrayArgument::from_objects(inputs, ObjectType::Program);
        let mut status: Status = 0;
        let arguments = [
            [context.handle(), devices.count(), devices.address()],
            [to_string_argument(options), inputs.count(), inputs.address()],
            [0, 0, &raw mut status as _],
        ];
        // SAFETY: the objects are alive, each array comes with its count, and the result is new.
        let program = unsafe {
            let program = self.call(Function::clLinkProgram, arguments.as_flattened());
            OwnedObject::from_raw(self, ObjectType::Program, program)
        };
        program.filter(|_| status == 0)
    }

    /// Creates one of each kernel of `program`; none if that is no executable.
    pub fn create_kernels(&'static self, program: ObjectRef) -> Vec<OwnedObject<'static>> {
        assert_eq!(program.object_type(), ObjectType::Program);
        let create = |kernels: &mut [usize]| {
            let mut count = 0u32;
            let list = if kernels.is_empty() { 0 } else { kernels.as_mut_ptr() as _ };
            let arguments = [program.handle(), kernels.len() as _, list, &raw mut count as _];
            // SAFETY: the program is alive, and the list comes with its capacity.
            let status = unsafe { self.call(Function::clCreateKernelsInProgram, &arguments) };
            if status == 0 { count as usize } else { 0 }
        };
        let mut kernels = vec![0; create(&mut [])];
        let count = create(&mut kernels);
        // SAFETY: the driver has returned one reference to each of `count` kernels.
        let adopt =
            |kernel| unsafe { OwnedObject::from_raw(self, ObjectType::Kernel, kernel as _) };
        kernels.into_iter().take(count).filter_map(adopt).collect()
    }
}

impl ObjectRef<'_> {
    /// Builds a program for `devices`, or for all of its devices if that is empty.
    pub fn build(self, devices: &[ObjectRef], options: Option<&CStr>) -> Result<(), Status> {
        assert_eq!(self.object_type(), ObjectType::Program);
        let devices = ArrayArgument::from_objects(devices, ObjectType::Device);
        let arguments =
            [self.handle(), devices.count(), devices.address(), to_string_argument(options), 0, 0];
        // SAFETY: the objects are alive, and the list comes with its count.
        to_result(unsafe { self.dispatcher().call(Function::clBuildProgram, &arguments) })
    }

    /// Compiles a program. `header_names` has one element for each of `headers`.
    pub fn compile(
        self,
        devices: &[ObjectRef],
        options: Option<&CStr>,
        headers: &[ObjectRef],
        header_names: &[&CStr],
    ) -> Result<(), Status> {
        assert!(self.object_type() == ObjectType::Program && headers.len() == header_names.len());
        let devices = ArrayArgument::from_objects(devices, ObjectType::Device);
        let headers = ArrayArgument::from_objects(headers, ObjectType::Program);
        let names = ArrayArgument(header_names.iter().map(|it| it.as_ptr() as usize).collect());
        let arguments = [
            [self.handle(), devices.count(), devices.address()],
            [to_string_argument(options), headers.count(), headers.address()],
            [names.address(), 0, 0],
        ];
        // SAFETY: the objects are alive, and each array comes with its count.
        to_result(unsafe {
            self.dispatcher().call(Function::clCompileProgram, arguments.as_flattened())
        })
    }

    /// Returns `CL_PROGRAM_BINARIES`. On PoCL, this compiles every kernel.
    pub fn query_binaries(self) -> Option<Vec<Vec<u8>>> {
        assert_eq!(self.object_type(), ObjectType::Program);
        let mut binaries = Vec::new();
        for size in self.query_list::<usize>(CL_PROGRAM_BINARY_SIZES).ok()? {
            let mut binary = Vec::new();
            binary.try_reserve_exact(size).ok()?;
            binary.resize(size, 0u8);
            binaries.push(binary);
        }
        let get_address = |it: &mut Vec<u8>| if it.is_empty() { 0 } else { it.as_mut_ptr() as _ };
        let mut addresses: Vec<usize> = binaries.iter_mut().map(get_address).collect();
        let (size, list) = (size_of_val(&addresses[..]) as _, addresses.as_mut_ptr() as _);
        let arguments = [self.handle(), CL_PROGRAM_BINARIES.into(), size, list, 0];
        // SAFETY: the program is alive, and each buffer has the size that the driver has reported.
        let status = unsafe { self.dispatcher().call(Function::clGetProgramInfo, &arguments) };
        (status == 0).then_some(binaries)
    }
}
