//! Records what programs are created from, and their builds' options and logs.

use cl_sys::{CL_PROGRAM_BUILD_LOG, CL_PROGRAM_DEVICES};

use super::with_stream;
use crate::api::ObjectType;
use crate::call::{Call, Pointer};
use crate::format::{Content, MAX_FRAME_BYTES, Object, Record};
use crate::tracker;

/// Records the source or the binaries of a new program.
pub fn write_code(call: &Call, program: Object) {
    if let Some(sources) = call.strings() {
        write_attachment(program, Content::Source, 0, &sources.read_blobs());
    }
    let binaries = call.binaries().or(call.il()).map(Pointer::read_blobs).unwrap_or_default();
    for (index, binary) in binaries.into_iter().enumerate() {
        write_attachment(program, Content::Binary, index, &[binary]);
    }
}

/// Records the options and the logs of a build that has just returned.
pub fn write_build(call: &Call) -> Option<()> {
    let entry = tracker::find(ObjectType::Program, call.get_built_program())?;
    let (id, program) = (entry.id(), entry.to_object(call)?);
    write_attachment(id, Content::Options, 0, &[call.options()?.read_bytes().unwrap_or_default()]);
    for (index, device) in program.query_objects(CL_PROGRAM_DEVICES).into_iter().enumerate() {
        let log = program.for_device(device).query_text(CL_PROGRAM_BUILD_LOG).unwrap_or_default();
        write_attachment(id, Content::BuildLog, index, &[log.trim().as_bytes()]);
    }
    Some(())
}

/// Records the concatenation of `parts`, without copying it.
fn write_attachment(program: Object, content: Content, index: usize, parts: &[&[u8]]) {
    const CHUNK_BYTES: usize = MAX_FRAME_BYTES / 16;
    let mut offset = 0;
    for chunk in parts.iter().flat_map(|part| part.chunks(CHUNK_BYTES)) {
        let record =
            Record::Attachment { program: program.id, content, index: index as u32, offset };
        with_stream(|stream| stream.write_record(&record, chunk));
        offset += chunk.len() as u64;
    }
}
