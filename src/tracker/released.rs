//! Detects the use of released objects, without a lock.
//!
//! A tombstone proves a release only if the application cannot have obtained the handle again in a
//! way that the tracker does not see.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use super::{ArgumentSlot, Entry, EntryRef, Flag, find_allocation_containing};
use crate::api::ObjectType;

/// Changes whenever any kernel may have gained a released argument. Never 0.
static ARGUMENT_GENERATION: AtomicU64 = AtomicU64::new(1);
/// While this is not 0, the application may hold objects that are not registered.
static UNTRACKED_CREATOR_COUNT: AtomicU32 = AtomicU32::new(0);

/// Suspends the detection while it exists, since a new object may have the handle of a tombstone.
pub struct UntrackedCreator(());

impl UntrackedCreator {
    pub fn register() -> Self {
        UNTRACKED_CREATOR_COUNT.fetch_add(1, Relaxed);
        UntrackedCreator(())
    }
}

impl Drop for UntrackedCreator {
    fn drop(&mut self) {
        UNTRACKED_CREATOR_COUNT.fetch_sub(1, Relaxed);
    }
}

/// Makes the next launch of each kernel verify its arguments.
pub(super) fn invalidate_verified_arguments() {
    ARGUMENT_GENERATION.fetch_add(1, Release);
}

impl Entry {
    /// Returns true if any use of this object's handle is invalid.
    #[inline]
    pub fn is_released(&self) -> bool {
        !self.is_alive() && self.is_tombstone_reliable()
    }

    #[cold]
    fn is_tombstone_reliable(&self) -> bool {
        // Contexts and queues retain sub-devices, which the tracker does not count.
        self.id().object_type != ObjectType::Device
            && !self.has_flag(Flag::HasCallback)
            && UNTRACKED_CREATOR_COUNT.load(Relaxed) == 0
    }

    /// Returns true if [`Entry::list_released_arguments`] lists any. Unless an object has been
    /// destroyed since the last result of false, that takes two loads.
    #[inline]
    pub fn has_released_argument(&self) -> bool {
        let generation = ARGUMENT_GENERATION.load(Acquire);
        self.verified_generation.load(Relaxed) != generation && !self.verify_arguments(generation)
    }

    #[inline(never)]
    fn verify_arguments(&self, generation: u64) -> bool {
        let is_valid = self.list_released_arguments().next().is_none();
        if is_valid {
            self.verified_generation.store(generation, Relaxed);
        }
        is_valid
    }

    /// Returns the arguments of a kernel whose value is the handle of a released object.
    pub fn list_released_arguments(&self) -> impl Iterator<Item = (u32, &ArgumentSlot, EntryRef)> {
        self.arguments.iter().filter_map(|(index, slot)| {
            let object = slot.get_object().filter(|&object| is_released_argument(object))?;
            Some((index, slot, object))
        })
    }
}

fn is_released_argument(object: EntryRef) -> bool {
    // A pointer is valid again once another allocation contains it.
    let is_pointer = object.id().object_type == ObjectType::Allocation;
    match object.upgrade() {
        Some(entry) if is_pointer => {
            entry.is_released() && find_allocation_containing(entry.identity().handle).is_none()
        }
        Some(entry) => entry.is_released(),
        None => !is_pointer && UNTRACKED_CREATOR_COUNT.load(Relaxed) == 0,
    }
}
