//! Lets a thread enter a callback without a lock, while another ends the subscription.
//!
//! The atomic types come from the parent module, so that the model test can substitute its own.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::{AtomicU64, fence};

/// The id of the subscription whose callback one thread is in, or 0.
#[derive(Default)]
#[repr(align(64))]
pub struct Hazard(AtomicU64);

impl Hazard {
    /// Announces a call of subscription `id`, which was listed at `expected_version`. Returns false
    /// if the list has changed since, and the call must not be made.
    pub fn try_enter(&self, id: u64, version: &AtomicU64, expected_version: u64) -> bool {
        self.0.store(id, Release);
        fence(SeqCst);
        version.load(Relaxed) == expected_version
    }

    pub fn leave(&self) {
        self.0.store(0, Release);
    }

    /// Returns true if the thread may be in the callback of `id`, whose removal this thread has
    /// counted in the version. Once this is false, the thread never enters that callback again.
    pub fn is_in_callback(&self, id: u64) -> bool {
        fence(SeqCst);
        self.0.load(Acquire) == id
    }
}
