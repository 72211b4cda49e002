//! The code and build options of each program, which together with a name identify a kernel.

use clshim::api::{Function, ObjectType};
use clshim::format::{Content, Object, Value, Values};
use rustc_hash::FxHashMap;

use super::catalog::OperationId;
use super::parameter_types::{ParameterTypes, parse_signatures};
use super::types::{AttachmentChunk, Call};

/// Equal for programs that are built from the same code in the same way.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct ProgramIdentity {
    /// The FNV-1a hash of the source or binaries. `None` if they are not in the recording.
    pub source_hash: Option<u64>,
    pub options: String,
}

#[derive(Default)]
pub struct ProgramInfo {
    pub identity: ProgramIdentity,
    /// The kernels that have been created from it.
    pub kernels: Vec<OperationId>,
    /// Those that have been created since `identity` last changed, by name.
    pub(super) current_kernels: FxHashMap<Vec<u8>, OperationId>,
    pub(super) signatures: FxHashMap<String, ParameterTypes>,
}

/// The key is a process and a program's id. A program outlasts its process, for forked children.
#[derive(Default)]
pub struct ProgramTable(FxHashMap<(usize, u64), ProgramInfo>);

impl ProgramTable {
    pub fn find(&self, process: usize, id: u64) -> Option<&ProgramInfo> {
        self.0.get(&(process, id))
    }

    pub(super) fn get_or_insert(&mut self, process: usize, id: u64) -> &mut ProgramInfo {
        self.0.entry((process, id)).or_default()
    }

    /// Returns a program whose identity is about to change.
    fn get_for_change(&mut self, process: usize, id: u64) -> &mut ProgramInfo {
        let info = self.get_or_insert(process, id);
        info.current_kernels.clear();
        info
    }

    pub(super) fn add_attachment(&mut self, chunk: &AttachmentChunk) {
        let ProgramInfo { identity, signatures, .. } =
            self.get_for_change(chunk.key.process, chunk.key.program);
        if chunk.key.content == Content::Source {
            parse_signatures(&String::from_utf8_lossy(chunk.bytes), signatures);
        }
        match chunk.key.content {
            Content::Source | Content::Binary => identity.hash_code(chunk.bytes),
            Content::Options if chunk.offset == 0 => {
                identity.options = String::from_utf8_lossy(chunk.bytes).into();
            }
            Content::Options | Content::BuildLog => {}
        }
    }

    /// Sets the options from the `inputs` of a build. Its callback may create kernels before the
    /// attachment is written, and empty options have none.
    pub(super) fn begin_build(&mut self, process: usize, mut inputs: Values) {
        let Some(Value::Object(Object { object_type: ObjectType::Program, id })) = inputs.next()
        else {
            return;
        };
        let (_device_count, _devices) = (inputs.next(), inputs.take_nested());
        self.get_for_change(process, id).identity.options =
            match inputs.take_nested().and_then(Iterator::last) {
                Some(Value::Bytes(options)) => String::from_utf8_lossy(options).into(),
                _ => String::new(),
            };
    }

    /// Includes the input programs of a link, or the headers of a compilation, in the result's
    /// identity.
    pub(super) fn end_build(&mut self, build: &Call) {
        let Some(result) =
            build.get_built_program().filter(|_| build.function != Function::clBuildProgram)
        else {
            return;
        };
        for input in build.list_input_ids(ObjectType::Program).filter(|&id| id != result) {
            let input = self.get_or_insert(build.process, input).identity.clone();
            let identity = &mut self.get_for_change(build.process, result).identity;
            identity.hash_code(&input.source_hash.unwrap_or(0).to_le_bytes());
            identity.hash_code(input.options.as_bytes());
            if !identity.options.contains(&input.options) {
                identity.options = format!("{} {}", identity.options, input.options).trim().into();
            }
        }
    }
}

impl ProgramIdentity {
    /// Reports store the hash, so it must not depend on the version of a library.
    fn hash_code(&mut self, bytes: &[u8]) {
        let add_byte =
            |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let initial = self.source_hash.unwrap_or(0xcbf2_9ce4_8422_2325);
        self.source_hash = Some(bytes.iter().fold(initial, add_byte));
    }
}
