//! Runs discovery once.

use std::ffi::OsStr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use crate::config::Setting;
use crate::diagnostics;
use crate::discovery::{self, Discovery, Platform, starting};
use crate::sys::ReentrantOnce;

static FIRST_DISCOVERY: ReentrantOnce<Discovery> = ReentrantOnce::new();
/// NULL, or a leaked box that replaces a discovery whose platforms the application has not used.
static REPLACEMENT: AtomicPtr<Discovery> = AtomicPtr::new(std::ptr::null_mut());
static HAS_STARTED: AtomicBool = AtomicBool::new(false);
/// Whether [`get_platforms`] has returned the current discovery's platforms.
static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// Returns the result of the search, which the first call runs, without printing its warnings.
/// Returns `None` to a driver that calls OpenCL during the search.
pub fn get_discovery() -> Option<&'static Discovery> {
    // SAFETY: NULL, or a leaked box.
    let replacement = unsafe { REPLACEMENT.load(Ordering::Acquire).as_ref() };
    replacement.or_else(|| FIRST_DISCOVERY.get_or_start(run_search, starting::is_driver_thread))
}

/// Returns the platforms that the application sees. The first call prints the search's warnings.
pub fn get_platforms() -> &'static [Platform] {
    let Some(discovery) = get_discovery() else { return &[] };
    if !IS_IN_USE.load(Ordering::Relaxed) && !IS_IN_USE.swap(true, Ordering::Relaxed) {
        discovery.warnings.iter().for_each(|warning| log::warn!("{warning}"));
    }
    &discovery.platforms
}

/// Returns true if the search has read its settings.
pub fn has_begun() -> bool {
    HAS_STARTED.load(Ordering::Relaxed)
}

pub fn has_device() -> bool {
    get_discovery().is_some_and(|discovery| discovery.platforms.iter().any(Platform::has_device))
}

/// Searches only the libraries in `list`. Returns false if a driver is in use already.
pub fn load_libraries(list: &OsStr) -> bool {
    static IS_LOADING: AtomicBool = AtomicBool::new(false);
    if IS_LOADING.swap(true, Ordering::Acquire) {
        return false;
    }
    let is_first = !has_begun();
    let is_replaceable = |discovery: &Discovery| {
        discovery.platforms.is_empty() || !(IS_IN_USE.load(Ordering::Relaxed) || has_device())
    };
    let is_allowed = is_first || get_discovery().is_some_and(is_replaceable);
    if is_allowed {
        Setting::Library.set(list.into());
    }
    if is_first {
        get_discovery();
    } else if is_allowed && let Some(discovery) = crate::sys::catch_panic(run_search) {
        replace_discovery(discovery);
    }
    IS_LOADING.store(false, Ordering::Release);
    is_allowed
}

/// Sends later calls to the drivers of `discovery`. No earlier platform may be in use.
pub fn replace_discovery(discovery: Discovery) -> &'static Discovery {
    let discovery: &Discovery = Box::leak(Box::new(discovery));
    REPLACEMENT.store(std::ptr::from_ref(discovery).cast_mut(), Ordering::Release);
    IS_IN_USE.store(false, Ordering::Relaxed);
    discovery
}

fn run_search() -> Discovery {
    HAS_STARTED.store(true, Ordering::Relaxed);
    diagnostics::start();
    super::host::get_host().map_or_else(discovery::discover, |host| host.adopt_platforms())
}
