//! Compares a read-only mapping, when it is closed, with a snapshot from when it became valid.

use cl_sys::{CL_MAP_READ, CL_MEM_SVM_FINE_GRAIN_BUFFER};
use rustc_hash::FxHashMap;

use super::{STATE, find_change, get_image_region, take_snapshot, to_pointer_offset, transfers};
use crate::api::{ObjectType, RawArgument, read_integer};
use crate::call::{ByteRegion, Call, Next, Pointer};
use crate::callsite::CallSite;
use crate::format::Object;
use crate::interceptors::check::{Checks, Finding};
use crate::{sys, tracker};

/// An object, and the pointer that the application has got.
pub type MappingKey = (Object, RawArgument);

struct Mapping {
    region: ByteRegion,
    site: &'static CallSite,
    is_read_only: bool,
    snapshot: Option<Vec<u8>>,
}

/// No list is empty.
#[derive(Default)]
pub struct Mappings(FxHashMap<MappingKey, Vec<Mapping>>);

impl Mappings {
    /// Takes the snapshot of a mapping whose command has ended. Of several mappings with one
    /// pointer, none is checked: an unmapping does not tell which it closes.
    pub fn start_check(&mut self, key: MappingKey) {
        if let Some([mapping]) = self.0.get_mut(&key).map(Vec::as_mut_slice)
            && mapping.is_read_only
        {
            mapping.snapshot = take_snapshot(mapping.region);
        }
    }
}

pub fn open_mapping(call: &mut Call, next: Next) {
    let event = if call.is_blocking() {
        next.run(call);
        None
    } else {
        next.run_with_event(call)
    };
    let Some((key, mapping)) = describe_mapping(call) else { return };
    let region = mapping.region;
    {
        let mappings = &mut STATE.lock().mappings;
        sys::require_capacity(mappings.0.try_reserve(1));
        let list = mappings.0.entry(key).or_default();
        sys::require_capacity(list.try_reserve(1));
        list.push(mapping);
        if list.len() > 1 {
            list.iter_mut().for_each(|it| (it.is_read_only, it.snapshot) = (false, None));
        }
        if call.is_blocking() {
            mappings.start_check(key);
        }
    }
    event.into_iter().for_each(|event| transfers::add_pending_mapping(call, event, region, key));
}

fn describe_mapping(call: &Call) -> Option<(MappingKey, Mapping)> {
    let address = call.svm_ptr().map_or(call.result(), |pointer| pointer.address);
    let entry = match call.buffer().or(call.image()) {
        _ if !call.has_succeeded() => return None,
        Some(memory) => memory.find_entry()?,
        None => tracker::find_allocation_containing(address)?,
    };
    let read_pitch = |pitch: Option<Pointer>| pitch.and_then(Pointer::read_bytes).map(read_integer);
    let region = match call.size() {
        Some(size) => ByteRegion::from_range(address, size),
        None => {
            let slice_pitch = read_pitch(call.image_slice_pitch_pointer()).unwrap_or(0);
            let pitches = [read_pitch(call.image_row_pitch_pointer())?, slice_pitch];
            get_image_region(call, address, pitches)?
        }
    };
    // The host may write fine-grained SVM at any time.
    let is_fine_grained = entry.id().object_type == ObjectType::Allocation
        && entry.mem_flags() & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0;
    let is_read_only = call.map_flags().or(call.flags()) == Some(CL_MAP_READ) && !is_fine_grained;
    let mapping = Mapping { region, site: call.capture_site(), is_read_only, snapshot: None };
    Some(((entry.id(), address), mapping))
}

/// Checks and removes the mapping that `call` is about to close, if it is an unmapping.
pub fn close_mapping(call: &Call) -> Option<()> {
    let (entry, address) = tracker::mappings::get_unmapped_pointer(call)?;
    let (object, mut state) = (entry.id(), STATE.lock());
    let list = state.mappings.0.get_mut(&(object, address))?;
    let Mapping { region, site, snapshot, .. } = list.pop()?;
    if list.is_empty() {
        state.mappings.0.remove(&(object, address));
    }
    drop(state);
    // Transfers may use the mapping, whose memory the driver now reuses.
    transfers::end_checks(&region.get_bounds());
    let offset = to_pointer_offset(region, find_change(region, &snapshot?)?, address);
    Finding {
        check: Checks::HOST,
        kind: "read-only-mapping-written",
        subject: String::new(),
        message: format!(
            "byte offset {offset} of a mapping of {object} changed, although its flags are only \
             CL_MAP_READ"
        ),
        site,
        related: vec![("the mapping was closed".into(), call.capture_site())],
        fix: "Add CL_MAP_WRITE to the flags; without it, the driver may discard the change.".into(),
    }
    .report();
    Some(())
}
