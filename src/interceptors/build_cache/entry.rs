//! What is kept of a real build: its binaries, and the query results that a program from those
//! binaries would not reproduce.

use cl_sys as cl;
use serde::{Deserialize, Serialize};

use super::objects::Program;
use super::request::Request;
use crate::api::constants::{CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE, CL_PROGRAM_IL};
use crate::api::{Function, ObjectRef, Status, read_integer, read_sizes};

pub const PROGRAM_QUERIES: [u32; 3] =
    [cl::CL_PROGRAM_NUM_KERNELS, cl::CL_PROGRAM_KERNEL_NAMES, cl::CL_PROGRAM_BINARY_SIZES];
/// The application's own program answers these, unless a link has created it.
pub const CODE_QUERIES: [u32; 2] = [cl::CL_PROGRAM_SOURCE, CL_PROGRAM_IL];
pub const BUILD_QUERIES: [u32; 5] = [
    cl::CL_PROGRAM_BUILD_STATUS,
    cl::CL_PROGRAM_BUILD_OPTIONS,
    cl::CL_PROGRAM_BUILD_LOG,
    cl::CL_PROGRAM_BINARY_TYPE,
    CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE,
];
pub const ARGUMENT_QUERIES: [u32; 5] = [
    cl::CL_KERNEL_ARG_ADDRESS_QUALIFIER,
    cl::CL_KERNEL_ARG_ACCESS_QUALIFIER,
    cl::CL_KERNEL_ARG_TYPE_NAME,
    cl::CL_KERNEL_ARG_TYPE_QUALIFIER,
    cl::CL_KERNEL_ARG_NAME,
];
/// PoCL 7.1 returns a preferred multiple of 0 for some kernels from a binary. The limit on the
/// group's size, and the local memory, are those of the kernel that runs.
pub const WORK_GROUP_QUERIES: [u32; 3] = [
    cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
    cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
    cl::CL_KERNEL_PRIVATE_MEM_SIZE,
];

#[derive(Serialize, Deserialize)]
struct QueryResult {
    name: u32,
    /// The index of the program's device, of the request's device or of the argument; 0 if the query has neither.
    index: u32,
    value: Result<Vec<u8>, Status>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct QueryResults(Vec<QueryResult>);

impl QueryResults {
    fn record(&mut self, object: ObjectRef, names: &[u32], index: u32) {
        for &name in names {
            self.0.push(QueryResult { name, index, value: object.query_list(name) });
        }
    }

    /// An `index` beyond the last recorded one gets the result of that.
    pub fn find(&self, name: u32, index: u32) -> Option<Result<&[u8], Status>> {
        let result = self.0.iter().rfind(|it| it.name == name && it.index <= index)?;
        Some(result.value.as_deref().map_err(|&status| status))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub build_ns: u64,
    pub program: QueryResults,
    /// For each kernel, with its `CL_KERNEL_FUNCTION_NAME` first.
    pub kernels: Vec<QueryResults>,
    /// `CL_PROGRAM_BINARIES`. They follow the encoding of the other fields.
    #[serde(skip)]
    pub binaries: Vec<Vec<u8>>,
}

impl Entry {
    /// Returns `None` if the driver provides no binary for one of the request's devices.
    #[cold]
    pub fn from_program(program: &Program, request: &Request, build_ns: u64) -> Option<Entry> {
        let object = program.get_object();
        let binaries = object.query_binaries()?;
        let mut entry =
            Entry { build_ns, program: QueryResults::default(), kernels: Vec::new(), binaries };
        entry.program.record(object, &PROGRAM_QUERIES, 0);
        if request.function == Function::clLinkProgram {
            entry.program.record(object, &CODE_QUERIES, 0);
        }
        for (index, device) in (0..).zip(object.query_objects(cl::CL_PROGRAM_DEVICES)) {
            entry.program.record(object.for_device(device), &BUILD_QUERIES, index);
        }
        if entry.is_executable() {
            let devices = request.query_devices(object);
            for kernel in program.dispatcher.create_kernels(object) {
                entry.kernels.push(record_kernel(kernel.as_ref(), &devices));
            }
        }
        (entry.list_binaries().len() == request.devices.len()).then_some(entry)
    }

    /// Returns the binaries of the devices that were built for.
    pub fn list_binaries(&self) -> Vec<&[u8]> {
        self.binaries.iter().map(Vec::as_slice).filter(|binary| !binary.is_empty()).collect()
    }

    /// Before OpenCL 1.2 the query fails, and each program is an executable.
    pub fn is_executable(&self) -> bool {
        let binary_type = self.program.find(cl::CL_PROGRAM_BINARY_TYPE, 0).and_then(Result::ok);
        binary_type
            .map(read_integer)
            .is_none_or(|binary_type| binary_type == cl::CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
    }

    /// Returns the index of `kernel` in `kernels`.
    pub fn find_kernel_index(&self, kernel: ObjectRef) -> Option<usize> {
        let name = kernel.query_list(cl::CL_KERNEL_FUNCTION_NAME).ok()?;
        self.kernels
            .iter()
            .position(|it| it.find(cl::CL_KERNEL_FUNCTION_NAME, 0) == Some(Ok(&name)))
    }

    #[cold]
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = postcard::to_vec(self).unwrap_or_default();
        self.binaries.iter().for_each(|binary| bytes.extend_from_slice(binary));
        bytes
    }

    #[cold]
    pub fn decode(bytes: &[u8]) -> Option<Entry> {
        let (mut entry, mut rest): (Entry, _) = postcard::take_from_bytes(bytes).ok()?;
        let sizes = entry.program.find(cl::CL_PROGRAM_BINARY_SIZES, 0)?.ok()?;
        for size in read_sizes(sizes) {
            entry.binaries.push(rest.split_off(..size as usize)?.to_vec());
        }
        rest.is_empty().then_some(entry)
    }
}

fn record_kernel(kernel: ObjectRef, devices: &[ObjectRef]) -> QueryResults {
    let mut results = QueryResults::default();
    results.record(kernel, &[cl::CL_KERNEL_FUNCTION_NAME, cl::CL_KERNEL_ATTRIBUTES], 0);
    for (index, &device) in (0..).zip(devices) {
        results.record(kernel.for_device(device), &WORK_GROUP_QUERIES, index);
    }
    // The last index is invalid, for which drivers return different errors.
    for index in 0..=kernel.query_value(cl::CL_KERNEL_NUM_ARGS).unwrap_or(0) {
        results.record(kernel.for_argument(index), &ARGUMENT_QUERIES, index);
    }
    results
}
