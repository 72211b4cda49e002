//! The `host` check: host memory that changes while a transfer or a read-only mapping uses it.
//!
//! A transfer is *in flight* until a call could tell the application that it has ended, whatever the
//! device's progress, so that a finding does not depend on timing. The application's own commands
//! and memory are never redirected.

mod mappings;
mod transfers;

use std::ops::Range;

use super::synchronization::{
    EnqueueCounter, Synchronization, classify_call, may_synchronize, run_with_callback_scope,
};
use cl_sys::{CL_EVENT_REFERENCE_COUNT, CL_MEM_SVM_ATOMICS, CL_MEM_USE_HOST_PTR};

use super::{Checks, is_enabled, load_enabled_checks, overlaps};
use crate::api::{Access, Effect, Function, ObjectType, Returns};
use crate::call::{ByteRegion, Call, Interceptor, Needs, Next, Observer};
use crate::sys::ProcessLocal;
use crate::tracker;

/// Larger transfers and mappings are not checked.
const MAX_SNAPSHOT_BYTES: u64 = 16 << 20;
const MAX_SHARED_RANGE_COUNT: usize = 256;
const ALL_ADDRESSES: Range<u64> = 0..u64::MAX;

#[derive(Default)]
struct State {
    transfers: Vec<transfers::Transfer>,
    mappings: mappings::Mappings,
    /// Host memory that devices may write without a transfer.
    shared_ranges: Vec<Range<u64>>,
}

/// Host memory is read under this lock, so that no thread learns of a transfer's end, and frees the
/// memory, while another thread compares it.
static STATE: ProcessLocal<State> = ProcessLocal::new();
static ENQUEUE_CALLS: EnqueueCounter = EnqueueCounter::new();

pub struct HostCheck;

impl Observer for HostCheck {
    fn start(&self) {
        load_enabled_checks();
    }

    fn get_needs(&self) -> Needs {
        if is_enabled(Checks::HOST) { Needs::OBJECTS | Needs::SITES } else { Needs::empty() }
    }
}

impl Interceptor for HostCheck {
    fn intercepts(&self, function: Function, needs: Needs) -> bool {
        let signature = function.signature();
        let is_relevant = signature.event.is_some()
            || may_synchronize(function)
            || signature.effect == Effect::Allocates
            || signature.effect == Effect::SetsArgument && function != Function::clSetKernelArg
            || matches!(signature.returns, Returns::Handle(it) if it.is_mem());
        is_relevant && needs.contains(Needs::OBJECTS) && is_enabled(Checks::HOST)
    }

    fn intercept(&self, call: &mut Call, next: Next) {
        let synchronization = classify_call(call);
        match synchronization {
            Some(Synchronization::Notification) => transfers::end_checks(&ALL_ADDRESSES),
            Some(_) => transfers::sample_destinations(),
            None => {}
        }
        if call.signature.event.is_some() {
            run_command(call, next);
        } else if call.function == Function::clFinish {
            transfers::run_finish(call, next);
        } else if call.function == Function::clSetEventCallback {
            run_with_callback_scope(call, next);
        } else {
            next.run(call);
            find_shared_range(call).into_iter().for_each(add_shared_range);
        }
        if call.param_name() == Some(CL_EVENT_REFERENCE_COUNT.into())
            && let Some(event) = call.event()
        {
            let count = transfers::count_event_references(event.raw);
            call.subtract_from_param_value(count);
        }
        if matches!(synchronization, Some(Synchronization::Wait | Synchronization::Poll)) {
            let is_wait = synchronization == Some(Synchronization::Wait);
            transfers::retire_ended(call.command_queue().filter(|_| is_wait).map(|it| it.raw));
        }
        if let Some(queue) = call.command_queue()
            && call.function == Function::clReleaseCommandQueue
            && queue.find_entry().is_none_or(|entry| entry.get_reference_count() == 0)
        {
            transfers::retire_on_completion(call, queue.raw);
        }
    }
}

fn run_command(call: &mut Call, next: Next) {
    let scope = ENQUEUE_CALLS.enter();
    if call.signature.effect == Effect::Launches {
        next.run(call);
    } else if call.signature.params.iter().any(|param| param.access == Some(Access::Map)) {
        mappings::open_mapping(call, next);
    } else {
        mappings::close_mapping(call);
        transfers::run_transfer(call, next, &scope);
    }
}

/// Returns the host memory that `call` has made accessible to kernels.
fn find_shared_range(call: &Call) -> Option<Range<u64>> {
    if call.signature.effect == Effect::SetsArgument {
        // With system SVM, a kernel reaches all memory.
        let address = call.arg_value().filter(|_| call.has_succeeded())?.address;
        let is_system = address != 0 && tracker::find_pointer_target(address).is_none();
        return is_system.then_some(ALL_ADDRESSES);
    }
    let (object, flags) = (call.get_created_object()?, call.flags()?);
    if object.object_type() == ObjectType::Allocation {
        // With atomics, a kernel can tell the host that earlier commands have ended.
        return (flags & CL_MEM_SVM_ATOMICS != 0).then_some(ALL_ADDRESSES);
    }
    let pointer = call.host_ptr().filter(|_| flags & CL_MEM_USE_HOST_PTR != 0).or(call.memory())?;
    let size = call.size().or_else(|| object.query_integer(cl_sys::CL_MEM_SIZE))?;
    Some(pointer.address..pointer.address.saturating_add(size))
}

/// Excludes `range` from the checks of transfers. It stays excluded, since commands may use a memory
/// object after its release.
fn add_shared_range(range: Range<u64>) {
    transfers::end_checks(&range);
    let ranges = &mut STATE.lock().shared_ranges;
    let merges_all = ranges.len() >= MAX_SHARED_RANGE_COUNT;
    let merged = ranges.extract_if(.., |other| merges_all || overlaps(other, &range));
    let hull =
        merged.fold(range.clone(), |hull, it| hull.start.min(it.start)..hull.end.max(it.end));
    ranges.push(hull);
}

/// Returns the bytes of `region` without its padding.
fn count_bytes(region: &ByteRegion) -> u64 {
    region.extent.into_iter().fold(1, u64::saturating_mul)
}

/// Returns a copy of the host memory in `region`, unless it is too large or not readable.
fn take_snapshot(region: ByteRegion) -> Option<Vec<u8>> {
    let bounds = region.get_bounds();
    let is_small = count_bytes(&region).max(bounds.end - bounds.start) <= MAX_SNAPSHOT_BYTES;
    is_small.then(|| region.copy_host_memory())?
}

/// Returns the index of the first byte of `region` that differs from `snapshot`; 0 if the memory
/// has been freed.
fn find_change(region: ByteRegion, snapshot: &[u8]) -> Option<usize> {
    let Some(current) = region.copy_host_memory() else {
        return (!region.is_readable_host_memory()).then_some(0);
    };
    (current != snapshot).then(|| current.iter().zip(snapshot).position(|(new, old)| new != old))?
}

/// Converts an index in a snapshot of `region` to an offset from `pointer`.
fn to_pointer_offset(region: ByteRegion, index: usize, pointer: u64) -> u64 {
    let (index, row_size) = (index as u64, region.extent[0]);
    let row = region.list_ranges().nth((index / row_size) as usize);
    row.map_or(0, |row| row.start + index % row_size - pointer)
}

/// Returns the host memory at `address` that holds the pixels of the call's `image` and `region`.
fn get_image_region(call: &Call, address: u64, pitches: [u64; 2]) -> Option<ByteRegion> {
    let image = call.image()?.to_object()?;
    let pixel_size = image.as_image().query_integer(cl_sys::CL_IMAGE_ELEMENT_SIZE)?;
    let [width, height, depth] = call.region()?.read_sizes()?.try_into().ok()?;
    // The second coordinate of a 1D array counts slices.
    let extent = match image.query_value(cl_sys::CL_MEM_TYPE) {
        Ok(cl_sys::CL_MEM_OBJECT_IMAGE1D_ARRAY) => [width.checked_mul(pixel_size)?, 1, height],
        _ => [width.checked_mul(pixel_size)?, height, depth],
    };
    Some(ByteRegion::from_rectangle([0; 3], extent, pitches).shift_by(address))
}
