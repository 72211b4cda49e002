//! Finds an SVM or USM allocation by any address inside it.

use std::collections::BTreeMap;

use super::{Entry, find_allocation, table};
use crate::api::{ObjectType, RawArgument};
use crate::sys::ForkSafeMutex;

/// The size of the allocation that starts at each address.
static SIZES: ForkSafeMutex<BTreeMap<RawArgument, u64>> = ForkSafeMutex::new(BTreeMap::new());

pub(super) fn insert(address: RawArgument, size: u64) {
    SIZES.lock().insert(address, size);
}

pub(super) fn remove(address: RawArgument) {
    SIZES.lock().remove(&address);
}

pub(super) fn clear() {
    SIZES.lock().clear();
}

/// Returns the live allocation that a kernel reaches through `address`, which may be its end.
pub fn find_pointer_target(address: RawArgument) -> Option<&'static Entry> {
    find_allocation_containing(address)
        .or_else(|| find_allocation_containing(address.checked_sub(1)?))
}

/// Returns the live allocation in which `address` lies.
pub fn find_allocation_containing(address: RawArgument) -> Option<&'static Entry> {
    if !table::has_any(ObjectType::Allocation) {
        return None;
    }
    find_allocation(address).or_else(|| {
        let (&start, &size) = SIZES.lock().range(..address).next_back()?;
        find_allocation(start).filter(|_| address - start < size)
    })
}
