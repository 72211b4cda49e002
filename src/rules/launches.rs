//! A launch's dimensions, global range and local memory.

use super::failure::Failure;
use super::text::format_sizes;
use crate::api::ObjectRef;
use crate::api::constants::*;

pub fn diagnose_dimensions(failure: &Failure) -> Option<String> {
    let work_dim = failure.work_dim()?;
    let max_count = failure.query_device_maximum(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS)?;
    (work_dim == 0 || work_dim > max_count).then(|| {
        format!(
            "work_dim is {work_dim}, but the device takes 1 to {max_count} dimensions. \
             Pass the number of elements in global_work_size."
        )
    })
}

pub fn diagnose_global_size(failure: &Failure) -> Option<String> {
    let (pointer, device) = (failure.global_work_size()?.address, failure.find_device()?);
    // From OpenCL 2.1 on an empty launch is allowed, so that only this code blames it.
    let is_about_empty = failure.status == CL_INVALID_GLOBAL_WORK_SIZE;
    let note = match device.query_version(CL_DEVICE_VERSION) {
        (1, _) | (2, 0) => "\n  An empty launch is allowed only from OpenCL 2.1 on.",
        _ => "",
    };
    if pointer == 0 {
        return is_about_empty
            .then(|| format!("global_work_size is NULL. Pass a size for each dimension.{note}"));
    }
    let global = failure.global_work_size()?.read_sizes()?;
    if let Some(index) = global.iter().position(|&size| size == 0) {
        return is_about_empty.then(|| {
            format!(
                "global size is 0 in dimension {index}. Skip the launch when there is no work.{note}"
            )
        });
    }
    let (bits, largest) = query_size_limit(device)?;
    if let Some(index) = global.iter().position(|&size| size > largest) {
        return Some(format!(
            "global size {} in dimension {index} is over {largest}, the most that the device's \
             {bits}-bit size_t holds. Split the launch.",
            global[index]
        ));
    }
    let total = global.iter().try_fold(1u64, |total, &size| total.checked_mul(size));
    total.is_none_or(|total| total > largest).then(|| {
        format!(
            "global size {} makes more work-items than the device's {bits}-bit size_t can count. \
             Split the launch, or look for a negative size.",
            format_sizes(&global)
        )
    })
}

pub fn diagnose_global_offset(failure: &Failure) -> Option<String> {
    let (offsets, device) = (failure.global_work_offset()?.read_sizes()?, failure.find_device()?);
    if device.query_version(CL_DEVICE_VERSION) == (1, 0) {
        return Some(
            "an OpenCL 1.0 device takes no global offset. Pass NULL, and add the offset in the kernel."
                .into(),
        );
    }
    let (global, (bits, largest)) =
        (failure.global_work_size()?.read_sizes()?, query_size_limit(device)?);
    let overflows =
        |index: &usize| offsets[*index].checked_add(global[*index]).is_none_or(|end| end > largest);
    let index = (0..global.len()).find(overflows)?;
    Some(format!(
        "global offset {} plus global size {} in dimension {index} overflows the device's {bits}-bit \
         size_t. Keep their sum at most {largest}.",
        offsets[index], global[index]
    ))
}

/// The bits in the device's `size_t`, and its largest value.
fn query_size_limit(device: ObjectRef) -> Option<(u64, u64)> {
    let bits =
        device.query_integer(CL_DEVICE_ADDRESS_BITS).filter(|bits| (1..=64).contains(bits))?;
    Some((bits, u64::MAX >> (64 - bits)))
}

pub fn diagnose_local_memory(failure: &Failure) -> Option<String> {
    describe_local_memory_excess(failure, 0)
}

/// `argument_bytes` is the size of the kernel's `__local` arguments, which Rusticl 22.3 leaves out of
/// `CL_KERNEL_LOCAL_MEM_SIZE`.
pub fn describe_local_memory_excess(failure: &Failure, argument_bytes: u64) -> Option<String> {
    let (kernel, device) = (failure.call.kernel()?.to_object()?, failure.find_device()?);
    let available = device.query_integer(CL_DEVICE_LOCAL_MEM_SIZE)?;
    let required = match failure.arg_size() {
        Some(size) => failure.arg_value()?.is_null().then_some(size)?,
        None => {
            kernel.for_device(device).query_integer(CL_KERNEL_LOCAL_MEM_SIZE)?.max(argument_bytes)
        }
    };
    (required > available).then(|| {
        format!(
            "the kernel needs {required} bytes of local memory, but the device has {available} \
             (CL_DEVICE_LOCAL_MEM_SIZE). Shrink its __local arrays and arguments by {} bytes.",
            required - available
        )
    })
}
