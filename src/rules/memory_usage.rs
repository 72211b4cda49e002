//! Allocations that fail because the device's memory is exhausted.

use super::failure::Failure;
use super::kernel_faults::describe_pending_kernels;
use super::memory::is_allocation;
use crate::api::ObjectType;
use crate::api::constants::*;
use crate::tracker::{self, Entry};

struct MemoryUsage {
    live_bytes: u64,
    object_count: usize,
    /// 0 unless the call is an allocation.
    requested_bytes: u64,
    device_bytes: u64,
}

impl MemoryUsage {
    /// Sums the live memory of the failed call's context.
    fn from_failure(failure: &Failure) -> Option<Self> {
        let device_bytes = failure.query_device_maximum(CL_DEVICE_GLOBAL_MEM_SIZE)?;
        let context = failure.find_context()?.handle();
        // An object that shares memory has a parent, and only an allocation has no owner.
        let is_counted = |entry: &&Entry| {
            let object_type = entry.id().object_type;
            (object_type.is_mem() || object_type == ObjectType::Allocation)
                && entry.get_info().parent.is_none()
                && entry.get_owner().is_none_or(|owner| owner.identity().handle == context)
        };
        let sizes: Vec<_> =
            tracker::list_live_objects().filter(is_counted).map(Entry::size).collect();
        Some(MemoryUsage {
            live_bytes: sizes.iter().copied().fold(0, u64::saturating_add),
            object_count: sizes.len(),
            requested_bytes: failure.size().filter(|_| is_allocation(failure)).unwrap_or(0),
            device_bytes,
        })
    }

    fn describe(&self) -> String {
        let format_bytes = |bytes: u64| format!("{bytes} bytes ({} MiB)", bytes >> 20);
        let request = match self.requested_bytes {
            0 => String::new(),
            bytes => format!(", and requests {} more", format_bytes(bytes)),
        };
        format!(
            "application has {} in {} live memory object{}{request}; the device has {} \
             (CL_DEVICE_GLOBAL_MEM_SIZE).",
            format_bytes(self.live_bytes),
            self.object_count,
            if self.object_count == 1 { "" } else { "s" },
            format_bytes(self.device_bytes)
        )
    }
}

/// Drivers may allocate at the first use, so any command can fail for this reason.
pub fn diagnose_exhaustion(failure: &Failure) -> Option<String> {
    (is_allocation(failure) || failure.signature.event.is_some()).then_some(())?;
    let usage = MemoryUsage::from_failure(failure)?;
    (usage.live_bytes.saturating_add(usage.requested_bytes) > usage.device_bytes).then(|| {
        format!("the {} Release memory earlier, or process the data in parts.", usage.describe())
            + &describe_pending_kernels(failure)
                .filter(|_| failure.status == CL_OUT_OF_RESOURCES)
                .unwrap_or_default()
    })
}

/// Returns a line with the totals, for a failed allocation that they do not explain.
pub fn describe_usage(failure: &Failure) -> Option<String> {
    let is_exhausted = match failure.status {
        CL_MEM_OBJECT_ALLOCATION_FAILURE => true,
        CL_SUCCESS | CL_OUT_OF_RESOURCES | CL_OUT_OF_HOST_MEMORY => is_allocation(failure),
        _ => false,
    };
    let usage = is_exhausted.then(|| MemoryUsage::from_failure(failure))??;
    Some(format!("\n  The {}", usage.describe()))
}
