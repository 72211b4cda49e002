//! The checks of `clshim check`. Each reports a [`Finding`].

mod api;
mod finding;
mod host;
mod leaks;
mod memory;
mod object_map;
mod races;
mod source;
mod synchronization;

use std::ops::Range;

pub use api::ApiCheck;
pub use finding::Finding;
pub use host::HostCheck;
pub use leaks::LeakCheck;
pub use memory::MemoryCheck;
use once_cell::race::OnceBox;
pub use races::RaceCheck;

pub use crate::config::Checks;
use crate::{diagnostics, sys};

/// Returns the checks that `CLSHIM_CHECK` enables. The first call reads the setting, and must come
/// from an observer's `start`.
pub fn load_enabled_checks() -> Checks {
    let load = || {
        let checks = Checks::from_settings();
        if !checks.is_empty() {
            sys::treat_any_failed_allocation_as_exhaustion();
            diagnostics::basic(format_args!("checks enabled: {}", checks.format_names()));
            finding::announce_process();
        }
        checks.into()
    };
    *ENABLED_CHECKS.get_or_init(load)
}

/// Returns true if any of `checks` is enabled; false before [`load_enabled_checks`].
#[inline]
pub fn is_enabled(checks: Checks) -> bool {
    ENABLED_CHECKS.get().is_some_and(|enabled| enabled.intersects(checks))
}

fn overlaps(first: &Range<u64>, second: &Range<u64>) -> bool {
    first.start < second.end && second.start < first.end
}

static ENABLED_CHECKS: OnceBox<Checks> = OnceBox::new();
