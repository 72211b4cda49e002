//! Reads, writes, copies, fills and maps.

use super::failure::Failure;
use super::memory::format_lowest_flag;
use super::text::{format_object, format_sizes};
use crate::api::constants::*;
use crate::api::{Access, ObjectRef};
use crate::call::{Handle, Pointer};
use crate::tracker::accesses::TransferSide;

#[cold]
pub fn diagnose_bounds(failure: &Failure) -> Option<String> {
    let mut accessed =
        failure.signature.params.iter().enumerate().filter(|(_, param)| param.access.is_some());
    accessed.find_map(|(index, param)| {
        let side = TransferSide::new(failure, param.name);
        let Some(memory) = failure.get_handle(index) else {
            return diagnose_rectangle(failure, &side, None);
        };
        match side.offset {
            _ if param.name.ends_with("image") => {
                diagnose_image_bounds(failure, memory.to_object()?, &side)
            }
            Some(offset) => {
                diagnose_overrun(memory.to_object()?, offset, get_transfer_length(failure)?)
            }
            None => diagnose_rectangle(failure, &side, Some(memory.to_object()?)),
        }
    })
}

/// The bytes that a transfer moves.
fn get_transfer_length(failure: &Failure) -> Option<u64> {
    failure.size().or_else(|| {
        let image = failure
            .call
            .src_image()
            .and_then(Handle::to_object)
            .or(failure.call.dst_image().and_then(Handle::to_object))?;
        let pixel = image.as_image().query_integer(CL_IMAGE_ELEMENT_SIZE)?;
        Some(failure.region()?.read_sizes()?.into_iter().fold(pixel, u64::saturating_mul))
    })
}

pub fn diagnose_overrun(buffer: ObjectRef, offset: u64, length: u64) -> Option<String> {
    let size =
        buffer.query_integer(CL_MEM_SIZE).filter(|&size| offset.saturating_add(length) > size)?;
    let fix = match size.checked_sub(offset) {
        Some(remaining @ 1..) => {
            format!("Use at most {remaining} bytes from there, or a larger buffer.")
        }
        _ => "Start before its end; offsets are in bytes.".into(),
    };
    Some(format!(
        "{length} bytes at offset {offset} go past the end of {}, which has {size} bytes. {fix}",
        format_object(buffer)
    ))
}

fn diagnose_image_bounds(
    failure: &Failure,
    image: ObjectRef,
    side: &TransferSide,
) -> Option<String> {
    let (origin, region) = (side.origin?.read_sizes()?, failure.region()?.read_sizes()?);
    let extent = image.query_image_extent()?;
    let index =
        (0..3).find(|&index| origin[index].saturating_add(region[index]) > extent[index])?;
    Some(format!(
        "origin {} plus region {} in dimension {index} goes past the edge of {}, which is {} pixels. \
         Keep their sum at most {}.",
        origin[index],
        region[index],
        format_object(image),
        format_sizes(&extent),
        extent[index]
    ))
}

/// Checks one side of a rectangular transfer. The host's side has no known end.
fn diagnose_rectangle(
    failure: &Failure,
    side: &TransferSide,
    buffer: Option<ObjectRef>,
) -> Option<String> {
    let origin = side.origin?.read_sizes()?;
    let region =
        failure.region().and_then(Pointer::read_sizes).filter(|region| !region.contains(&0))?;
    let mut pitches = [1; 3];
    for (index, name) in [(1, "row_pitch"), (2, "slice_pitch")] {
        let (given, minimum) =
            (side.pitches[index - 1]?, region[index - 1].saturating_mul(pitches[index - 1]));
        if given != 0 && (given < minimum || given % pitches[index - 1] != 0) {
            return Some(format!(
                "{}{name} is {given}, but must be at least {minimum} bytes{}. Pass that, or 0.",
                side.prefix,
                if index == 2 { " and a multiple of the row pitch" } else { "" }
            ));
        }
        pitches[index] = given.max(minimum);
    }
    let last = |index: usize| {
        origin[index].saturating_add(region[index] - 1).saturating_mul(pitches[index])
    };
    let (end, buffer) = ((0..3).map(last).fold(1, u64::saturating_add), buffer?);
    let size = buffer.query_integer(CL_MEM_SIZE).filter(|&size| end > size)?;
    Some(format!(
        "region {} at origin {}, with pitches {} and {}, ends at byte {end}, past the end of {}, \
         which has {size} bytes. Shrink or move it; its first dimension is in bytes.",
        format_sizes(&region),
        format_sizes(&origin),
        pitches[1],
        pitches[2],
        format_object(buffer)
    ))
}

pub fn diagnose_empty_transfer(failure: &Failure) -> Option<String> {
    let params = failure.signature.params;
    params.iter().find(|param| param.access.is_some())?;
    let is_needed = |name: &str| {
        ["ptr", "origin", "region", "pattern", "fill_color"].iter().any(|end| name.ends_with(end))
    };
    let mut arguments = params.iter().zip(failure.arguments());
    if let Some((param, _)) =
        arguments.find(|(param, argument)| **argument == 0 && is_needed(param.name))
    {
        return Some(format!("{} is NULL. Pass the address of the data.", param.name));
    }
    if failure.size() == Some(0) {
        return Some("size is 0, which this driver rejects. Skip an empty transfer.".into());
    }
    let index = failure.region()?.read_sizes()?.iter().position(|&size| size == 0)?;
    Some(format!("region[{index}] is 0. Use 1 for a dimension that is not there."))
}

pub fn diagnose_pattern(failure: &Failure) -> Option<String> {
    let pattern = failure.pattern_size()?;
    if !pattern.is_power_of_two() || pattern > 128 {
        return Some(format!("pattern_size is {pattern}. Use a power of two from 1 to 128."));
    }
    [("offset", failure.offset()), ("size", failure.size())].iter().find_map(|(name, bytes)| {
        let bytes = bytes.filter(|bytes| bytes % pattern != 0)?;
        Some(format!(
            "{name} {bytes} is not a multiple of pattern_size {pattern}. Fill whole patterns."
        ))
    })
}

pub fn diagnose_overlap<'a>(failure: &'a Failure) -> Option<String> {
    // Where one side starts, counted in the buffer that holds it.
    let start = |buffer: Option<Handle<'a>>, offset: Option<u64>| {
        let buffer = buffer?.to_object()?;
        let root = buffer.query_object(CL_MEM_ASSOCIATED_MEMOBJECT).unwrap_or(buffer);
        Some((root, offset?.saturating_add(buffer.query_integer(CL_MEM_OFFSET)?)))
    };
    let ((root, from), (other, to)) = (
        start(failure.src_buffer(), failure.src_offset())?,
        start(failure.dst_buffer(), failure.dst_offset())?,
    );
    let size = failure.size()?;
    (root.handle() == other.handle() && from.abs_diff(to) < size).then(|| {
        format!(
            "the {size} bytes at {from} and those at {to} overlap in {}. Copy through another buffer.",
            format_object(root)
        )
    })
}

pub fn diagnose_host_access(failure: &Failure) -> Option<String> {
    let (index, param) =
        failure.signature.params.iter().enumerate().find(|(_, param)| param.access.is_some())?;
    let (reads, writes) = match (param.access?, failure.map_flags()) {
        (_, Some(flags)) => (flags & CL_MAP_READ != 0, flags & !CL_MAP_READ != 0),
        (access, None) => {
            failure.ptr().map(|_| (access == Access::Read, access == Access::Write))?
        }
    };
    let forbidding_flags = CL_MEM_HOST_NO_ACCESS
        | if reads { CL_MEM_HOST_WRITE_ONLY } else { 0 }
        | if writes { CL_MEM_HOST_READ_ONLY } else { 0 };
    let memory = failure.get_handle(index)?.to_object()?;
    let flag =
        Some(memory.query_integer(CL_MEM_FLAGS)? & forbidding_flags).filter(|&flag| flag != 0)?;
    Some(format!(
        "{} was created with {}. Create it without that flag.",
        format_object(memory),
        format_lowest_flag(flag)
    ))
}
