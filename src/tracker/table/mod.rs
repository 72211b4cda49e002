//! The table of objects. Reading it takes no lock.

mod arguments;
mod entry;
mod index;
mod ref_counts;

use std::ffi::CString;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

pub use arguments::{ArgumentSlot, Declaration};
pub use entry::{Entry, EntryRef, Flag, Release};
use index::{Bucket, EntryPool, Index};

use super::NewObject;
use crate::api::{ObjectType, RawArgument};
use crate::format::Object;
use crate::sys::{AtomicRef, ForkSafeMutex, require_memory};

const MIN_BUCKET_COUNT: usize = 1 << 15;

static INDEX: Index = Index {
    buckets: AtomicRef::new(),
    rehash_sequence: AtomicUsize::new(0),
    pool: ForkSafeMutex::new(EntryPool::EMPTY),
};

/// The highest id of each type. Each has a cache line, since threads create events by the million.
#[repr(align(64))]
struct Counter(AtomicU64);

static LAST_IDS: [Counter; ObjectType::COUNT] = [const { Counter(AtomicU64::new(0)) }; _];
/// One bit for each type that has had an object; all memory objects count as buffers.
static SEEN_TYPES: AtomicU64 = AtomicU64::new(0);

#[inline]
fn get_key_type(object_type: ObjectType) -> u64 {
    (if object_type.is_mem() { ObjectType::Buffer } else { object_type }) as u64
}

/// Converts a handle to its key, and back. Drivers reuse an address for another type, and a vendor
/// library's handles may be small integers: the high bits keep the keys apart, and the low bits
/// their buckets.
#[inline]
fn to_key(object_type: ObjectType, handle: RawArgument) -> u64 {
    handle ^ (get_key_type(object_type) * (1 << 52 | 1 << 17))
}

/// Returns the object that has `handle`, or the tombstone of the last one that had it.
#[inline]
pub fn find(object_type: ObjectType, handle: RawArgument) -> Option<&'static Entry> {
    if handle == 0 { None } else { INDEX.find(to_key(object_type, handle)) }
}

/// Returns true if an object of this type has been registered.
#[inline]
pub fn has_any(object_type: ObjectType) -> bool {
    SEEN_TYPES.load(Relaxed) >> get_key_type(object_type) & 1 != 0
}

/// Also returns the end of a live object that had `handle`.
pub fn insert(
    object_type: ObjectType,
    handle: RawArgument,
    new: NewObject,
    label: Option<&'static CString>,
) -> (&'static Entry, Option<Release>) {
    if !has_any(object_type) {
        SEEN_TYPES.fetch_or(1 << get_key_type(object_type), Relaxed);
    }
    let id = Object { object_type, id: LAST_IDS[object_type as usize].0.fetch_add(1, Relaxed) + 1 };
    let key = to_key(object_type, handle);
    let (entry, replaced) = match INDEX.find(key).filter(|entry| entry.ref_counts.revive(key)) {
        Some(tombstone) => (tombstone, None),
        None => INDEX.insert(key, |entry| {
            let replaced = entry.get_unseen_release();
            entry.ref_counts.reset();
            (entry, replaced)
        }),
    };
    entry.initialize(id, new, label);
    (entry, replaced)
}

/// Returns every live object and every tombstone.
pub fn list_entries() -> Vec<&'static Entry> {
    INDEX.list_entries()
}

/// The pages of unused buckets are never touched.
fn allocate_buckets(count: usize) -> Box<[Bucket]> {
    // SAFETY: a bucket of zeros is empty.
    unsafe { Box::new_zeroed_slice(count).assume_init() }
}

/// Removes every object, and every tombstone.
pub fn clear() {
    if SEEN_TYPES.load(Relaxed) != 0 {
        list_entries().into_iter().for_each(Entry::destroy);
        INDEX.remove_tombstones();
    }
}
