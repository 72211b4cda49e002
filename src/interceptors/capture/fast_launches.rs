//! Counts the launches that are in the driver without a ticket of `exclusion`, which takes a lock.
//!
//! A launch increments a counter and then reads `IS_SUSPENDED`; a capture sets that and then reads
//! the counters. So either the launch takes the slow path, or the capture waits for its return.

use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::user_events;
use crate::tracker::{Entry, Flag};

/// Each has a cache line of its own, so that threads with different queues do not contend.
#[repr(align(64))]
struct Counter(AtomicU32);

static COUNTERS: [Counter; 16] = [const { Counter(AtomicU32::new(0)) }; _];
static IS_SUSPENDED: AtomicBool = AtomicBool::new(false);

/// It has no destructor, since a cancellation may unwind through the fast path.
#[must_use]
pub struct FastLaunch(&'static Counter);

impl FastLaunch {
    /// Returns `None` if the launch may be captured, or may matter to a capture.
    #[inline]
    pub fn begin(queue: &Entry, kernel: &Entry) -> Option<FastLaunch> {
        if IS_SUSPENDED.load(Relaxed) || kernel.has_flag(Flag::KeepsArguments) {
            return None;
        }
        let launch = FastLaunch(&COUNTERS[queue.id().id as usize % COUNTERS.len()]);
        launch.0.0.fetch_add(1, SeqCst);
        if IS_SUSPENDED.load(SeqCst) || user_events::has_pending_events() {
            launch.end();
            return None;
        }
        Some(launch)
    }

    #[inline]
    pub fn end(self) {
        self.0.0.fetch_sub(1, Release);
    }
}

pub fn set_suspended(is_suspended: bool) {
    IS_SUSPENDED.store(is_suspended, SeqCst);
}

/// Returns true if the launches that began before the suspension have returned.
pub fn have_returned() -> bool {
    COUNTERS.iter().all(|counter| counter.0.load(SeqCst) == 0)
}
