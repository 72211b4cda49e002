//! Ends clshim's work before a failed allocation would abort the application.

use std::collections::TryReserveError;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static IS_EXHAUSTED: AtomicBool = AtomicBool::new(false);
static TOLERATES_FAILED_ALLOCATIONS: AtomicBool = AtomicBool::new(true);

/// Returns true once memory has run out, after which observers must stop.
#[inline]
pub fn is_memory_exhausted() -> bool {
    IS_EXHAUSTED.load(Relaxed)
}

/// For observers whose state accumulates in blocks of all sizes: the reserve then has to last only
/// for the calls in progress.
pub fn treat_any_failed_allocation_as_exhaustion() {
    TOLERATES_FAILED_ALLOCATIONS.store(false, Relaxed);
}

/// Records that the reserve has served an allocation. `is_nearly_full` describes its region.
#[cfg(feature = "memory-reserve")]
pub(super) fn record_failed_allocation(is_nearly_full: bool) {
    if is_nearly_full || !TOLERATES_FAILED_ALLOCATIONS.load(Relaxed) {
        IS_EXHAUSTED.store(true, Relaxed);
    }
}

/// Unwinds to the nearest `catch_panic`, after which observers stop.
pub fn end_for_lack_of_memory() -> ! {
    IS_EXHAUSTED.store(true, Relaxed);
    std::panic::resume_unwind(Box::new(()))
}

/// Unwinds if memory has run out. For a loop that could use up the reserve within one call.
#[inline]
pub fn end_if_memory_exhausted() {
    if is_memory_exhausted() {
        end_for_lack_of_memory();
    }
}

/// Unwinds if the `try_reserve` of a table that can outgrow the reserve has failed.
pub fn require_capacity(result: Result<(), TryReserveError>) {
    result.unwrap_or_else(|_| end_for_lack_of_memory());
}

/// Collects a list that can outgrow the reserve, or unwinds.
pub fn collect_or_end<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut list = Vec::new();
    for item in items {
        require_capacity(list.try_reserve(1));
        list.push(item);
    }
    list
}

/// Unwinds to the nearest `catch_panic` unless `bytes` can be allocated now.
pub fn require_memory(bytes: usize) {
    let mut block = Vec::<u8>::new();
    require_capacity(std::hint::black_box(&mut block).try_reserve_exact(bytes));
    std::hint::black_box(&block);
}
