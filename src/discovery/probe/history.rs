//! Decides from crash markers alone, where no helper process can probe a driver.
//!
//! A marker does not show whether the driver crashed or the application was killed. So one marker
//! skips its driver for an hour. Two without a successful start between them skip it until they
//! expire, or the driver is updated.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::marker::AbandonedMarker;
use crate::discovery::{Candidate, LoadError, Verdict};

const RETRY_DELAY: Duration = Duration::from_hours(1);

static HAS_RETRIED: AtomicBool = AtomicBool::new(false);

/// Fails if `markers` show that `candidate` must not be started now.
pub(super) fn check_markers<'a>(
    candidate: &Candidate,
    markers: impl Iterator<Item = &'a AbandonedMarker>,
) -> Result<(), LoadError> {
    let own = markers.filter(|marker| marker.ends_with(candidate));
    let ages: Vec<_> = own.filter(|it| it.has_version_of(candidate)).map(|it| it.age).collect();
    let (cause, fix) = match ages[..] {
        [age] if age < RETRY_DELAY => {
            ("the application ended or hung while it started", "It is tried again after an hour")
        }
        [] | [_] => {
            HAS_RETRIED.store(true, Ordering::Relaxed);
            return Ok(());
        }
        _ => (
            "the application ended or hung twice while it started",
            "It is tried again after an update, after 30 days, or if the cache is deleted",
        ),
    };
    Err(Verdict::Crash.to_error(cause, fix))
}

/// Deletes the markers that were kept for `candidate`, which has now started its devices.
pub fn record_successful_start(candidate: &Candidate) {
    if HAS_RETRIED.load(Ordering::Relaxed) {
        super::clear_failure_record(candidate);
    }
}
