//! A launch's local size.

use super::failure::Failure;
use super::program_origin::{Uniformity, query_uniformity};
use super::text::format_sizes;
use crate::api::constants::*;
use crate::api::{Function, ObjectRef};
use crate::call::Pointer;

struct Launch<'a> {
    kernel: ObjectRef<'a>,
    device: ObjectRef<'a>,
    global: Vec<u64>,
    local: Option<Vec<u64>>,
    /// From `reqd_work_group_size`, in three dimensions.
    required: Option<Vec<u64>>,
}

impl<'a> Launch<'a> {
    fn from_failure(failure: &Failure<'a>) -> Option<Self> {
        let (global, local) = match failure.function {
            Function::clEnqueueTask => (vec![1], Some(vec![1])),
            _ => (
                failure.global_work_size()?.read_sizes()?,
                failure.local_work_size().and_then(Pointer::read_sizes),
            ),
        };
        let (kernel, device) = (failure.call.kernel()?.to_object()?, failure.find_device()?);
        let required = kernel.for_device(device).query_sizes(CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
        let required = required.filter(|sizes| sizes.len() == 3 && !sizes.contains(&0));
        Some(Launch { kernel, device, global, local, required })
    }

    /// The limit that work-groups of this size are over, and its value.
    fn find_exceeded_limit(
        &self,
        sizes: &[u64],
        is_about_dimension: bool,
    ) -> Option<(String, u64)> {
        let in_dimension = || {
            let limits = self.device.query_sizes(CL_DEVICE_MAX_WORK_ITEM_SIZES)?;
            let index = sizes.iter().zip(&limits).position(|(size, limit)| size > limit)?;
            let text = format!(
                "{} in dimension {index} is over the device's limit of {} there \
                 (CL_DEVICE_MAX_WORK_ITEM_SIZES is {})",
                sizes[index],
                limits[index],
                format_sizes(&limits)
            );
            Some((text, limits[index]))
        };
        let in_all = || {
            let total = sizes.iter().fold(1u64, |total, &size| total.saturating_mul(size));
            let device =
                self.device.query_integer(CL_DEVICE_MAX_WORK_GROUP_SIZE).unwrap_or(u64::MAX);
            let kernel =
                self.kernel.for_device(self.device).query_integer(CL_KERNEL_WORK_GROUP_SIZE);
            let (limit, owner, query) = match kernel {
                Some(kernel) if kernel < device => {
                    (kernel, "this kernel", "CL_KERNEL_WORK_GROUP_SIZE")
                }
                _ => (device, "the device", "CL_DEVICE_MAX_WORK_GROUP_SIZE"),
            };
            let text = format!(
                "{} makes {total} work-items in a group, over {owner}'s limit of {limit} ({query})",
                format_sizes(sizes)
            );
            (total > limit).then_some((text, limit))
        };
        if is_about_dimension {
            in_dimension().or_else(in_all)
        } else {
            in_all().or_else(in_dimension)
        }
    }

    /// Returns a line if the advised local `sizes` alone would not make the launch valid.
    fn describe_divisibility(&self, sizes: &[u64]) -> &'static str {
        let is_uneven =
            self.global.iter().zip(sizes).any(|(global, &local)| !global.is_multiple_of(local));
        match is_uneven && self.explain_uniformity().is_some() {
            true => "\n  The global size must also be a multiple of the local size.",
            false => "",
        }
    }

    /// Why the work-groups must all be of one size, if they must.
    fn explain_uniformity(&self) -> Option<&'static str> {
        match self.device.query_version(CL_DEVICE_VERSION) {
            (1, _) => return Some("An OpenCL 1.x device does not support non-uniform work-groups"),
            (2, _) => {}
            _ if self.device.query_integer(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT)? != 0 => {}
            _ => {
                return Some(
                    "The device does not support non-uniform work-groups (CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT)",
                );
            }
        }
        Some(match query_uniformity(self.kernel.query_object(CL_KERNEL_PROGRAM)?, self.device)? {
            Uniformity::Option => "The program was built with -cl-uniform-work-group-size",
            Uniformity::OldLanguage => {
                "The device supports non-uniform work-groups if you build with -cl-std=CL2.0 or newer"
            }
            Uniformity::LinkedInput => {
                "The device supports non-uniform work-groups if you compile every linked program with -cl-std=CL2.0 or \
                 newer and without -cl-uniform-work-group-size"
            }
        })
    }
}

pub fn diagnose_limits(failure: &Failure) -> Option<String> {
    let launch = Launch::from_failure(failure)?;
    let is_about_dimension = failure.status == CL_INVALID_WORK_ITEM_SIZE;
    if let Some(required) = &launch.required {
        if let Some((excess, _)) = launch.find_exceeded_limit(required, is_about_dimension) {
            return Some(format!(
                "the kernel's required work-group size {excess}. Lower its reqd_work_group_size."
            ));
        }
        let local = launch.local.as_ref()?;
        if !local.iter().chain(&[1, 1]).take(3).eq(required) {
            return Some(format!(
                "local size {} is not {1}, which the kernel requires (reqd_work_group_size). \
                 Launch it with local size {1}{2}.{3}",
                format_sizes(local),
                format_sizes(required),
                if required[local.len()..].iter().all(|&size| size == 1) {
                    ""
                } else {
                    " and work_dim 3"
                },
                launch.describe_divisibility(required)
            ));
        }
    }
    let local = launch.local.as_ref()?;
    if let Some(index) = local.iter().position(|&size| size == 0) {
        return Some(format!(
            "local size is 0 in dimension {index}. Use at least 1, or pass no local size."
        ));
    }
    let (excess, limit) = launch.find_exceeded_limit(local, is_about_dimension)?;
    // The limit of one dimension can exceed the limit of a whole group, and the reverse.
    let limit = match local[..] {
        [_] => launch.find_exceeded_limit(&[limit], false).map_or(limit, |(_, lower)| lower),
        _ => limit,
    };
    Some(format!(
        "local size {excess}. Use at most {limit}, or pass no local size.{}",
        launch.describe_divisibility(&[limit])
    ))
}

pub fn diagnose_non_uniform(failure: &Failure) -> Option<String> {
    let launch = Launch::from_failure(failure)?;
    let local = launch.local.as_ref().or(launch.required.as_ref())?;
    let is_uneven = |(global, local): (&u64, &u64)| *local != 0 && global % local != 0;
    let index = launch.global.iter().zip(local).position(is_uneven)?;
    let (global, local, reason) =
        (launch.global[index], local[index], launch.explain_uniformity()?);
    let larger = if local > global { ", which is larger," } else { "" };
    let (required, or_else) = if launch.required.is_some() {
        ("the required ", "")
    } else {
        ("", ", or pass no local size")
    };
    let rounded = global.checked_next_multiple_of(local).unwrap_or(global - global % local);
    Some(format!(
        "global size {global} is not a multiple of {required}local size {local}{larger} in \
         dimension {index}. Use {rounded} with a bounds check{or_else}.\n  \
         {reason}."
    ))
}

pub fn diagnose_sub_group_count(failure: &Failure) -> Option<String> {
    let Launch { kernel, device, local, .. } = Launch::from_failure(failure)?;
    device.query_integer(CL_DEVICE_MAX_NUM_SUB_GROUPS).filter(|&count| count > 0)?;
    let (local, required) = (
        local?,
        kernel.for_device(device).query_sub_groups(CL_KERNEL_COMPILE_NUM_SUB_GROUPS, &[])?,
    );
    let made = kernel
        .for_device(device)
        .query_sub_groups(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &local)?;
    (required != 0 && made != required).then(|| {
        format!(
            "local size {} makes {made} sub-groups, but the kernel requires {required}. \
             Use the size that CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT returns.",
            format_sizes(&local)
        )
    })
}

/// The specification has dropped this error, but drivers still return it.
pub fn diagnose_omitted_size(failure: &Failure) -> Option<String> {
    let launch = Launch::from_failure(failure).filter(|launch| launch.local.is_none())?;
    Some(format!(
        "no local size was passed, and this driver does not take the kernel's required size in its \
         place, although the current specification lets it. Launch it with local size {}.",
        format_sizes(&launch.required?)
    ))
}

/// The limits, for a launch that no rule explains.
pub fn describe_limits(failure: &Failure) -> Option<String> {
    let Launch { kernel, device, .. } = Launch::from_failure(failure)?;
    let on_device = kernel.for_device(device);
    Some(format!(
        "\n  The kernel may have {} work-items in a group, and uses {} of {} bytes of local memory.",
        on_device.query_integer(CL_KERNEL_WORK_GROUP_SIZE)?,
        on_device.query_integer(CL_KERNEL_LOCAL_MEM_SIZE)?,
        device.query_integer(CL_DEVICE_LOCAL_MEM_SIZE)?
    ))
}
