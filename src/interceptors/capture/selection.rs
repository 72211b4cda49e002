//! Chooses the launches to capture, and keeps the file of each.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::get_settings;
use crate::call::notify_needs_changed;
use crate::sys::ForkSafeMutex;

/// After this many refusals, a kernel's later launches are not tried.
const MAX_ATTEMPT_COUNT: u64 = 8;

#[derive(Default)]
struct Progress {
    launch_count: u64,
    attempt_count: u64,
    is_attempt_running: bool,
    is_done: bool,
    /// The manifest of a refusal, which the next attempt replaces.
    path: Option<PathBuf>,
}

/// By a kernel's key. With a range of launches, all kernels count under the key 0.
static PROGRESS: ForkSafeMutex<FxHashMap<u64, Progress>> =
    ForkSafeMutex::new(FxHashMap::with_hasher(FxBuildHasher));

static IS_FINISHED: AtomicBool = AtomicBool::new(false);

/// Returns true once every launch of the range has been captured or refused.
pub fn is_finished() -> bool {
    IS_FINISHED.load(Relaxed)
}

fn edit_progress<R>(key: u64, edit: impl FnOnce(&mut Progress) -> R) -> R {
    let key = if get_settings().launches.is_some() { 0 } else { key };
    edit(PROGRESS.lock().entry(key).or_default())
}

/// Returns true if a later launch of the kernel may be selected.
pub fn is_candidate(name: &str, key: u64) -> bool {
    get_settings().kernels.matches(name) && edit_progress(key, |progress| !progress.is_done)
}

/// One try to capture a launch. Dropping it lets the kernel's next launch be tried, unless `is_final`.
pub struct Attempt {
    key: u64,
    pub launch_number: u64,
    pub path: Option<PathBuf>,
    pub is_first: bool,
    pub is_final: bool,
}

pub enum Choice {
    Capture(Attempt),
    Skip,
    /// No later launch of the kernel is selected either.
    Done,
}

/// Counts a launch of a candidate.
pub fn choose_launch(key: u64) -> Choice {
    edit_progress(key, |progress| {
        progress.launch_count += 1;
        let launch_number = progress.launch_count;
        match get_settings().launches {
            _ if progress.is_done => return Choice::Done,
            Some(range) if launch_number < range.first => return Choice::Skip,
            Some(range) => progress.is_done = launch_number == range.last,
            None if progress.is_attempt_running => return Choice::Skip,
            None => progress.is_attempt_running = true,
        }
        let (path, is_first) = (
            progress.path.take(),
            progress.attempt_count == 0 || get_settings().launches.is_some(),
        );
        Choice::Capture(Attempt { key, launch_number, path, is_first, is_final: false })
    })
}

impl Drop for Attempt {
    fn drop(&mut self) {
        let was_last = edit_progress(self.key, |progress| {
            progress.attempt_count += 1;
            if let Some(range) = get_settings().launches {
                return progress.attempt_count > range.last - range.first;
            }
            progress.is_attempt_running = false;
            progress.is_done = self.is_final || progress.attempt_count == MAX_ATTEMPT_COUNT;
            progress.path = self.path.take();
            false
        });
        if was_last {
            IS_FINISHED.store(true, Relaxed);
            notify_needs_changed();
        }
    }
}
