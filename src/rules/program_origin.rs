//! What a program was created from, where no query returns it afterwards.

use crate::api::constants::*;
use crate::api::{ObjectRef, ObjectType};
use crate::binary::Format;
use crate::call::{Call, Pointer};
use crate::tracker::{self, ProgramOrigin};

/// Why a program needs uniform work-groups, on a device that does not.
pub enum Uniformity {
    Option,
    OldLanguage,
    LinkedInput,
}

/// Records the origin of the program that `call` has created, if it has created one.
pub fn record_origin(call: &Call) -> Option<()> {
    let program = tracker::find(ObjectType::Program, call.result())?;
    let origin = if let Some(binaries) = call.binaries().map(Pointer::read_blobs) {
        ProgramOrigin::Binary(Format::from_bytes(binaries.first()?))
    } else {
        let inputs = call.input_programs()?.read_elements();
        let mut inputs =
            inputs.filter_map(|input| tracker::find(ObjectType::Program, input)?.to_object(call));
        let needs_uniform_work_groups = inputs.any(|input| {
            input
                .query_objects(CL_PROGRAM_DEVICES)
                .into_iter()
                .all(|device| query_uniformity(input, device).is_some())
        });
        ProgramOrigin::Linked { needs_uniform_work_groups }
    };
    program.with_metadata(|metadata| metadata.program_origin = Some(origin));
    Some(())
}

pub fn get_origin(program: ObjectRef) -> Option<ProgramOrigin> {
    tracker::find(ObjectType::Program, program.handle())?
        .read_metadata(|metadata| metadata.program_origin)?
}

pub fn query_uniformity(program: ObjectRef, device: ObjectRef) -> Option<Uniformity> {
    let options = program.for_device(device).query_text(CL_PROGRAM_BUILD_OPTIONS).ok()?;
    let mut standard = "CL1.2";
    for option in options.split_ascii_whitespace() {
        if option == "-cl-uniform-work-group-size" {
            return Some(Uniformity::Option);
        }
        standard = option.strip_prefix("-cl-std=").unwrap_or(standard);
    }
    match get_origin(program) {
        Some(ProgramOrigin::Linked { needs_uniform_work_groups }) => {
            needs_uniform_work_groups.then_some(Uniformity::LinkedInput)
        }
        Some(ProgramOrigin::Binary(_)) => None,
        // A program made from IL has no source.
        None => (matches!(standard.get(..3), Some("CL1" | "cl1"))
            && !program.query_text(CL_PROGRAM_SOURCE).unwrap_or_default().is_empty())
        .then_some(Uniformity::OldLanguage),
    }
}
