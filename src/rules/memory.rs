//! Creating buffers, sub-buffers and allocations.

use super::failure::Failure;
use super::text::{format_constant, format_object};
use crate::api::constants::*;
use crate::api::{Effect, Function, Group, ObjectRef, ObjectType, Returns};

/// Whether the call makes a buffer, an image or an allocation.
pub fn is_allocation(failure: &Failure) -> bool {
    failure.signature.effect == Effect::Allocates
        || matches!(failure.signature.returns, Returns::Handle(kind) if kind.is_mem())
}

pub fn diagnose_size(failure: &Failure) -> Option<String> {
    let is_import = failure.function == Function::clImportMemoryARM;
    let size = failure.size().filter(|_| is_allocation(failure) && !is_import)?;
    if size == 0 {
        return Some("size is 0. Allocate at least 1 byte, or nothing at all.".into());
    }
    // A buffer must fit one of the devices, and an allocation all of them.
    let devices = failure.list_devices();
    let limits =
        devices.iter().filter_map(|device| device.query_integer(CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    let limit = match failure.signature.effect {
        Effect::Allocates => limits.min(),
        _ => failure.query_device_maximum(CL_DEVICE_MAX_MEM_ALLOC_SIZE),
    };
    let limit = limit.filter(|&limit| size > limit)?;
    let fix = match size as isize {
        ..0 => format!("As a signed number it is {}: check how it is computed.", size as isize),
        _ => "Split the data over several allocations.".into(),
    };
    Some(format!(
        "size {size} ({} MiB) is over the limit for one allocation, {limit} bytes ({} MiB, \
         CL_DEVICE_MAX_MEM_ALLOC_SIZE). {fix}",
        size >> 20,
        limit >> 20
    ))
}

pub fn diagnose_alignment(failure: &Failure) -> Option<String> {
    let alignment = failure.alignment().filter(|&bytes| bytes != 0 && !bytes.is_power_of_two())?;
    Some(format!("alignment {alignment} is not a power of two. Pass one, or 0 for the default."))
}

pub fn diagnose_host_pointer(failure: &Failure) -> Option<String> {
    let uses = failure.flags()? & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
    match (failure.host_ptr()?.address, uses) {
        (0, 1..) => Some(format!(
            "host_ptr is NULL, but the flags have {}. Pass the memory, or drop the flag.",
            format_lowest_flag(uses)
        )),
        (1.., 0) => Some(format!(
            "host_ptr is given, but no flag says what to do with it. \
             Add CL_MEM_COPY_HOST_PTR{}, or pass NULL.",
            // These two flags exclude each other.
            if failure.flags()? & CL_MEM_ALLOC_HOST_PTR == 0 {
                " or CL_MEM_USE_HOST_PTR"
            } else {
                ""
            }
        )),
        _ => None,
    }
}

pub fn diagnose_flags(failure: &Failure) -> Option<String> {
    let flags = failure.flags().filter(|_| is_allocation(failure))?;
    let exclusive = [
        CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY,
        CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS,
        CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
        CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
    ];
    let conflict = exclusive.iter().map(|set| flags & set).find(|bits| bits.count_ones() > 1)?;
    Some(format!(
        "the flags {} and {} exclude each other. Keep one.",
        format_lowest_flag(conflict),
        format_lowest_flag(conflict & (conflict - 1))
    ))
}

pub fn format_lowest_flag(flags: u64) -> String {
    format_constant(Group::cl_mem_flags, flags.isolate_lowest_one())
}

/// The origin and the size of the sub-buffer that a call requests.
fn read_region(failure: &Failure) -> Option<(u64, u64)> {
    failure.buffer_create_type().filter(|&kind| kind == u64::from(CL_BUFFER_CREATE_TYPE_REGION))?;
    let region = failure.buffer_create_info()?.read_sizes()?;
    Some((*region.first()?, *region.get(1)?))
}

pub fn diagnose_sub_buffer(failure: &Failure) -> Option<String> {
    let ((origin, size), buffer) = (read_region(failure)?, failure.call.buffer()?.to_object()?);
    match failure.status {
        CL_INVALID_MEM_OBJECT => {
            let parent = format_object(buffer.query_object(CL_MEM_ASSOCIATED_MEMOBJECT)?);
            Some(format!(
                "{} is itself a sub-buffer. Divide its parent, {parent}.",
                format_object(buffer)
            ))
        }
        CL_INVALID_BUFFER_SIZE | CL_INVALID_VALUE if size == 0 => {
            Some("the region's size is 0. Make it at least 1 byte.".into())
        }
        CL_INVALID_BUFFER_SIZE | CL_INVALID_VALUE => {
            super::transfers::diagnose_overrun(buffer, origin, size)
        }
        _ => None,
    }
}

pub fn diagnose_misalignment(failure: &Failure) -> Option<String> {
    // The value is in bits. Creation needs only one device whose alignment is met.
    let devices = failure.list_devices();
    let bits =
        devices.iter().filter_map(|device| device.query_integer(CL_DEVICE_MEM_BASE_ADDR_ALIGN));
    let alignment = Some(bits.min()? / 8).filter(|&bytes| bytes > 0)?;
    let diagnose = |subject: String, origin: u64, size: Option<u64>, parent: Option<ObjectRef>| {
        let below = origin - origin % alignment;
        let above = below.saturating_add(alignment);
        let parent_size = parent.and_then(|parent| parent.query_integer(CL_MEM_SIZE));
        let alternative = match size.zip(parent_size) {
            Some((size, parent_size)) if above.saturating_add(size) > parent_size => String::new(),
            _ => format!(" or {above}"),
        };
        (below != origin).then(|| {
            format!(
                "{subject} starts at byte {origin}, which is not a multiple of the device's alignment, \
                 {alignment} bytes (CL_DEVICE_MEM_BASE_ADDR_ALIGN). Start it at {below}{alternative}."
            )
        })
    };
    match read_region(failure) {
        Some((origin, size)) => diagnose(
            "the sub-buffer".into(),
            origin,
            Some(size),
            failure.call.buffer()?.to_object(),
        ),
        None => failure.diagnose_handles(&mut |argument| {
            let buffer = argument
                .handle
                .to_object()
                .filter(|one| one.object_type() == ObjectType::Buffer)?;
            diagnose(
                format_object(buffer),
                buffer.query_integer(CL_MEM_OFFSET)?,
                buffer.query_integer(CL_MEM_SIZE),
                buffer.query_object(CL_MEM_ASSOCIATED_MEMOBJECT),
            )
        }),
    }
}
