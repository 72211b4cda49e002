//! The capture format, which `docs/capture-format.md` specifies. The library writes it and the CLI
//! reads it. Field and variant names are JSON keys and values: never rename one.

mod chunks;
mod paths;
mod pointers;

pub use chunks::{Blob, CHUNK_BYTES, ChunkHash, DATA_DIRECTORY, decode_chunk, encode_chunk};
pub use paths::{is_contained_path, to_tree_path};
pub use pointers::AddressRanges;
use serde::{Deserialize, Serialize};

use crate::api::{AllocationKind, ImageLayout};

pub const FORMAT_NAME: &str = "clshim-capture";
pub const VERSION: u32 = 1;

/// One file of a capture. It has either a `launch` or a `refusal`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format: String,
    pub version: u32,
    pub kernel: String,
    /// Counts from 1 the launches that the selection has counted together with this one.
    pub launch_number: u64,
    pub process_id: u32,
    pub device: DeviceIdentity,
    /// Why the launch was not captured.
    pub refusal: Option<String>,
    pub launch: Option<Launch>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeviceIdentity {
    pub name: String,
    pub platform: String,
    pub driver_version: String,
}

impl DeviceIdentity {
    pub fn query(device: crate::api::ObjectRef) -> DeviceIdentity {
        let platform = device.query_object(cl_sys::CL_DEVICE_PLATFORM);
        let platform = platform.and_then(|it| it.query_text(cl_sys::CL_PLATFORM_NAME).ok());
        DeviceIdentity {
            name: device.query_text(cl_sys::CL_DEVICE_NAME).unwrap_or_default(),
            platform: platform.unwrap_or_default(),
            driver_version: device.query_text(cl_sys::CL_DRIVER_VERSION).unwrap_or_default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub program: Program,
    /// The program whose binary `program` was created from, if the process built that too.
    pub origin: Option<Program>,
    pub global_offset: Option<Vec<u64>>,
    pub global_size: Vec<u64>,
    pub local_size: Option<Vec<u64>>,
    pub arguments: Vec<Argument>,
    pub memories: Vec<Memory>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub units: Vec<Unit>,
    /// Set if the units are compiled and linked. Otherwise the only unit is built.
    pub link_options: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unit {
    pub kind: CodeKind,
    pub code: Blob,
    pub options: String,
    /// What relative paths in `options` and in directives were resolved against.
    pub working_directory: String,
    /// Files, by their absolute paths without the leading slash.
    pub headers: Vec<Header>,
    /// The `input_headers` of `clCompileProgram`, by their names.
    pub embedded_headers: Vec<Header>,
    pub specialization_constants: Vec<SpecializationConstant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CodeKind {
    Source,
    Il,
    Binary,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub path: String,
    pub contents: Blob,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SpecializationConstant {
    pub id: u32,
    pub bytes: Vec<u8>,
}

/// `memory` is an index into [`Launch::memories`], and `offset` counts bytes from its start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Argument {
    /// A scalar, a vector, a structure, or a NULL handle.
    Value {
        bytes: Vec<u8>,
    },
    /// A NULL `arg_value`: local memory, or a NULL buffer.
    Local {
        size: u64,
    },
    /// A buffer or a sub-buffer, or an `image` that was created from one.
    Buffer {
        memory: usize,
        offset: u64,
        size: u64,
        flags: u64,
        image: Option<ImageLayout>,
    },
    Image {
        memory: usize,
    },
    Sampler {
        normalized_coordinates: bool,
        addressing_mode: u32,
        filter_mode: u32,
    },
    Pointer {
        memory: usize,
        offset: u64,
    },
}

impl Argument {
    pub fn get_memory_index(&self) -> Option<usize> {
        match *self {
            Argument::Buffer { memory, .. }
            | Argument::Image { memory }
            | Argument::Pointer { memory, .. } => Some(memory),
            _ => None,
        }
    }
}

/// Bytes that overlap no other memory of the launch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub storage: Storage,
    pub before: Blob,
    /// Missing if the launch was not seen to end.
    pub after: Option<Blob>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Storage {
    Buffer { flags: u64 },
    Image { flags: u64, layout: ImageLayout },
    Allocation { allocation_kind: AllocationKind, flags: u64, address: u64 },
}

impl Launch {
    /// Returns true if the memories' contents after the launch are known.
    pub fn has_outputs(&self) -> bool {
        self.memories.iter().all(|memory| memory.after.is_some())
    }
}
