//! What keeps an object alive: the application's references, and other objects' implicit ones.
//!
//! The atomic type comes from the parent module, so that the model test can substitute its own.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use super::AtomicU64;

/// Replaces the counts of a destroyed object. The low bits then hold the entry's key, so that one
/// compare-exchange revives the right entry even if a rehash has given it to another key.
const DESTROYED: u64 = 1 << 63;

/// Each kind of reference is counted in one half of the word.
#[derive(Clone, Copy)]
#[repr(u64)]
pub enum Reference {
    Application = 1,
    Implicit = 1 << 32,
}

#[derive(Default)]
pub struct RefCounts(AtomicU64);

impl RefCounts {
    #[inline]
    pub fn is_alive(&self) -> bool {
        self.0.load(Relaxed) < DESTROYED
    }

    pub fn get_application_count(&self) -> u32 {
        Some(self.0.load(Relaxed)).filter(|&counts| counts < DESTROYED).unwrap_or(0) as u32
    }

    /// Makes the object alive, with one reference of the application's.
    pub fn reset(&self) {
        self.0.store(Reference::Application as u64, Relaxed);
    }

    /// Turns the entry into a tombstone for `key`.
    pub fn destroy(&self, key: u64) {
        self.0.store(DESTROYED | key, Release);
    }

    /// As `reset`, but only for a tombstone of `key`. Returns true if it was one.
    pub fn revive(&self, key: u64) -> bool {
        let alive = Reference::Application as u64;
        self.0.compare_exchange(DESTROYED | key, alive, Acquire, Relaxed).is_ok()
    }

    /// Keeps a tombstone from being revived. Returns false if the object is alive.
    pub fn retire(&self) -> bool {
        let counts = self.0.load(Relaxed);
        counts >= DESTROYED && self.0.compare_exchange(counts, DESTROYED, Acquire, Relaxed).is_ok()
    }

    /// Returns false if the object is destroyed.
    pub fn increment(&self, reference: Reference) -> bool {
        let add = |counts| (counts < DESTROYED).then(|| counts + reference as u64);
        self.0.try_update(Relaxed, Relaxed, add).is_ok()
    }

    /// Returns the application's remaining references, and true if no reference of either kind
    /// remains: the caller must then `destroy` the object. Returns `None` if there is no such
    /// reference.
    pub fn decrement(&self, reference: Reference) -> Option<(u32, bool)> {
        let unit = reference as u64;
        let subtract =
            |counts| (counts < DESTROYED && (counts / unit) as u32 != 0).then(|| counts - unit);
        let remaining = self.0.try_update(AcqRel, Acquire, subtract).ok()? - unit;
        Some((remaining as u32, remaining == 0))
    }
}
