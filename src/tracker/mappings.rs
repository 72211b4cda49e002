//! The open mappings. They are tracked while an observer has `Needs::MAPPINGS`.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::accesses::for_each_access;
use super::{Entry, find_allocation_containing};
use crate::api::{Access, Function, RawArgument};
use crate::call::{ByteRegion, Call, ObjectIdentity};
use crate::callsite::CallSite;
use crate::format::Object;
use crate::sys::{self, ForkSafeMutex};

#[derive(Clone, Copy)]
pub struct Mapping {
    /// A buffer, an image or an SVM allocation.
    pub object: ObjectIdentity,
    /// The object that owns the memory, to which `region` is relative.
    pub root: ObjectIdentity,
    pub region: ByteRegion,
    /// The application's pointer to the first byte.
    pub address: RawArgument,
    /// `cl_map_flags`.
    pub flags: u64,
    pub site: &'static CallSite,
}

impl Mapping {
    pub fn is_for_writing(&self) -> bool {
        self.flags & (cl_sys::CL_MAP_WRITE | cl_sys::CL_MAP_WRITE_INVALIDATE_REGION) != 0
    }
}

/// The mappings of each root object, the oldest first. No list is empty.
static MAPPINGS: ForkSafeMutex<FxHashMap<Object, Vec<Mapping>>> =
    ForkSafeMutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// Returns the mappings of `root`, and of the objects that share its memory.
pub fn find_mappings(root: Object) -> Vec<Mapping> {
    sys::collect_or_end(MAPPINGS.lock().get(&root).into_iter().flatten().copied())
}

pub fn list_mappings() -> Vec<Mapping> {
    sys::collect_or_end(MAPPINGS.lock().values().flatten().copied())
}

/// Returns the mapping that `call` closes, if it is an unmapping that has not been recorded yet.
pub fn find_unmapped(call: &Call) -> Option<Mapping> {
    let (entry, address) = get_unmapped_pointer(call)?;
    let mappings = find_mappings(entry.get_layout().root.id);
    mappings.into_iter().rfind(|it| it.object.id == entry.id() && it.address == address)
}

/// Returns the object and the pointer of an unmapping.
pub fn get_unmapped_pointer(call: &Call) -> Option<(&'static Entry, RawArgument)> {
    match call.function {
        Function::clEnqueueUnmapMemObject => {
            Some((call.memobj()?.find_entry()?, call.mapped_ptr()?.address))
        }
        Function::clEnqueueSVMUnmap | Function::clEnqueueSVMUnmapARM => {
            let address = call.svm_ptr()?.address;
            Some((find_allocation_containing(address)?, address))
        }
        _ => None,
    }
}

/// Records the mapping that a successful `call` opens or closes.
pub fn record_command(call: &Call) {
    if call.signature.params.iter().any(|param| param.access == Some(Access::Map)) {
        let address = call.svm_ptr().map_or(call.result(), |pointer| pointer.address);
        let (flags, site) = (call.map_flags().or(call.flags()).unwrap_or(0), call.capture_site());
        for_each_access(call, &mut |access| {
            let (object, root, region) = (access.info.identity, access.root, access.region);
            let mapping = Mapping { object, root, region, address, flags, site };
            let mut all = MAPPINGS.lock();
            sys::require_capacity(all.try_reserve(1));
            let mappings = all.entry(root.id).or_default();
            sys::require_capacity(mappings.try_reserve(1));
            mappings.push(mapping);
        });
    } else if let Some(closed) = find_unmapped(call) {
        edit_mappings(closed.root.id, |mappings| {
            let is_closed =
                |it: &Mapping| (it.object, it.address) == (closed.object, closed.address);
            mappings.iter().rposition(is_closed).map(|index| mappings.remove(index));
        });
    }
}

/// Removes the mappings of the destroyed object in `entry`.
pub fn remove_mappings(entry: &Entry) {
    let (root, id) = (entry.get_layout().root.id, entry.id());
    edit_mappings(root, |mappings| mappings.retain(|it| it.object.id != id));
}

pub(super) fn clear() {
    MAPPINGS.lock().clear();
}

fn edit_mappings(root: Object, edit: impl FnOnce(&mut Vec<Mapping>)) {
    let mut all = MAPPINGS.lock();
    let Some(mappings) = all.get_mut(&root) else { return };
    edit(mappings);
    if mappings.is_empty() {
        all.remove(&root);
    }
}
