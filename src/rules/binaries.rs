//! Binaries and IL that a driver rejects.

use super::failure::Failure;
use super::text::{format_object, quote_text};
use super::{Violation, program_origin};
use crate::api::constants::*;
use crate::api::{ObjectRef, ObjectType};
use crate::binary::elf::ElfKind;
use crate::binary::{self, Format};
use crate::call::{Call, Handle};
use crate::tracker::ProgramOrigin;

/// Returns the first truncated binary or IL among the arguments of `call`.
pub fn find_truncated_binary(call: &Call) -> Option<Violation> {
    let (programs, status) = match (call.binaries(), call.il()) {
        (Some(binaries), _) => (binaries, CL_INVALID_BINARY),
        (_, il) => (il?, CL_INVALID_VALUE),
    };
    programs.read_blobs().into_iter().enumerate().find_map(|(index, bytes)| {
        let reason = binary::describe_truncation(bytes)?;
        let name = if call.il().is_some() { "il".into() } else { format!("binaries[{index}]") };
        let cause = format!(
            "{name} ({}, {} bytes) is truncated or damaged: {reason}. \
             Pass its whole length in bytes, or build from source and save it again.",
            Format::from_bytes(bytes).name(),
            bytes.len()
        );
        Some(Violation::new(status, cause))
    })
}

pub fn diagnose_truncation(failure: &Failure) -> Option<String> {
    let Violation { status, cause, .. } = find_truncated_binary(failure)?;
    [status, CL_INVALID_BINARY].contains(&failure.status).then_some(cause)
}

#[cold]
pub fn diagnose_rejected_binary(failure: &Failure) -> Option<String> {
    let is_about_binary = failure.status == CL_INVALID_BINARY;
    if let Some(ProgramOrigin::Binary(format)) =
        failure.call.program().and_then(Handle::to_object).and_then(program_origin::get_origin)
    {
        let advice = format_advice(format, &failure.list_devices());
        return is_about_binary.then(|| format!("the driver cannot build the program. {advice}"));
    }
    let (binaries, devices) =
        (failure.binaries()?.read_blobs(), failure.device_list()?.read_sizes()?);
    let mut causes: Vec<String> = Vec::new();
    for (index, (binary, &device)) in binaries.into_iter().zip(&devices).enumerate() {
        let device = failure.find_object(ObjectType::Device, device)?;
        if binary.is_empty() {
            return Some(format!(
                "binaries[{index}] is NULL or has no length. Check that the file was read."
            ));
        }
        causes.push(format!(
            "binaries[{index}], {} bytes for device {}. {}",
            binary.len(),
            format_object(device),
            format_advice(Format::from_bytes(binary), &[device])
        ));
    }
    match &causes[..] {
        [cause] if is_about_binary => Some(format!("the driver rejects {cause}")),
        [_, _, ..] if is_about_binary => Some(format!(
            "the driver rejects at least one of these; binary_status says which.\n  {}",
            causes.join("\n  ")
        )),
        _ => None,
    }
}

/// What a binary in this format is, and what to do with it.
pub fn format_advice(format: Format, devices: &[ObjectRef]) -> String {
    const REBUILD: &str = "Build from source, and save that binary.";
    let lacks_il =
        |device: &ObjectRef| device.query_text(CL_DEVICE_IL_VERSION).unwrap_or_default().is_empty();
    let (detail, fix) = match format {
        Format::SpirV if devices.iter().any(lacks_il) => (
            ", which goes to clCreateProgramWithIL, but this device takes no IL (CL_DEVICE_IL_VERSION)",
            REBUILD,
        ),
        Format::SpirV => ("", "Pass it to clCreateProgramWithIL."),
        Format::Source => ("", "Pass it to clCreateProgramWithSource."),
        Format::Text | Format::Unknown => {
            return format!(
                "It is {}. Check the file and its length. {REBUILD}",
                if format == Format::Text {
                    "text, but no device program"
                } else {
                    "in no format that clshim knows"
                }
            );
        }
        Format::LlvmBitcode => {
            (", which only some drivers load, for one target and LLVM version", REBUILD)
        }
        Format::Ptx | Format::Elf(ElfKind::Cuda) => {
            (", which is for NVIDIA GPUs that support its target", REBUILD)
        }
        Format::Pocl => {
            (", which only loads whole, in the PoCL and on the device that made it", REBUILD)
        }
        _ => (
            ", which only loads whole, in the driver and on the device that it was made for",
            REBUILD,
        ),
    };
    format!("Its format is {}{detail}. {fix}", format.name())
}

pub fn diagnose_il(failure: &Failure) -> Option<String> {
    let il = failure.il()?.read_bytes().unwrap_or_default();
    let fix = match Format::from_bytes(il) {
        _ if il.is_empty() => {
            return Some("il is NULL or empty. Check that the file was read.".into());
        }
        Format::SpirV => return diagnose_spirv_version(failure, il),
        Format::Source => "Pass it to clCreateProgramWithSource.",
        Format::Text | Format::Unknown => "Check the file.",
        _ => "Pass it to clCreateProgramWithBinary.",
    };
    Some(format!(
        "il is not SPIR-V: its {} bytes are {}. {fix}",
        il.len(),
        Format::from_bytes(il).name()
    ))
}

fn diagnose_spirv_version(failure: &Failure, il: &[u8]) -> Option<String> {
    let (major, minor) = match *il {
        [0x03, _, _, _, _, minor, major, ..] | [0x07, _, _, _, _, major, minor, ..] => {
            (major, minor)
        }
        _ => return None,
    };
    let (version, devices) = (format!("SPIR-V_{major}.{minor}"), failure.list_devices());
    let supported =
        |device: &ObjectRef| device.query_text(CL_DEVICE_IL_VERSION).unwrap_or_default();
    if devices.iter().any(|device| supported(device).contains(&version)) {
        return None;
    }
    let supported = devices.first()?.query_text(CL_DEVICE_IL_VERSION).ok()?;
    let (supported, fix) = match supported.as_bytes() {
        [] => ("no IL".into(), "Build from source."),
        versions => (quote_text(versions), "Compile it for that."),
    };
    Some(format!(
        "the module is {version}, but the device takes {supported} (CL_DEVICE_IL_VERSION). {fix}"
    ))
}
