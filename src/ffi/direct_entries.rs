//! The entries of a build without observers, which an export jumps to on a miss of the dispatch cache.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub use generated::*;

use crate::api::{Function, RawArgument};
use crate::config::Setting;
use crate::loader::table::{self, Route};
use crate::{diagnostics, loader, sys};

#[allow(non_snake_case, clippy::all, clippy::undocumented_unsafe_blocks, reason = "generated")]
mod generated {
    use super::intercept_call;
    use crate::api::{Address, Function, Scalar};

    include!(concat!(env!("OUT_DIR"), "/entries.rs"));
}

/// The `CLSHIM_` settings that need no observer.
const LOADER_SETTINGS: [Setting; 8] = {
    use Setting::*;
    [Library, Devices, Probe, ProbeTimeout, Cache, Trace, Output, Log]
};

/// The body of the entry of function number `F`.
///
/// # Safety
/// `arguments` are valid arguments for that function.
unsafe fn intercept_call<const F: usize, const N: usize>(
    arguments: [RawArgument; N],
) -> RawArgument {
    // SAFETY: guaranteed by the caller.
    unsafe { start_and_forward(Function::ALL[F], &arguments) }
}

/// # Safety
/// `arguments` are valid arguments for `function`.
#[inline(never)]
unsafe fn start_and_forward(function: Function, arguments: &[RawArgument]) -> RawArgument {
    static HAS_STARTED: AtomicBool = AtomicBool::new(false);
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    // Several threads may do this at once.
    if !HAS_STARTED.load(Acquire) {
        loader::set_export_lookup(super::opencl::address);
        Function::ALL.into_iter().for_each(|function| table::set_route(function, Route::Driver));
        HAS_STARTED.store(true, Release);
        if !HAS_WARNED.swap(true, Relaxed) {
            sys::catch_panic(warn_about_observer_settings);
        }
    }
    // SAFETY: guaranteed by the caller.
    unsafe { loader::forward(function, arguments) }
}

fn warn_about_observer_settings() {
    let categories = diagnostics::start();
    if categories.calls || categories.errors {
        log::warn!("this loader-only build traces nothing but `basic`");
    }
    for setting in Setting::ALL.iter().filter(|it| !LOADER_SETTINGS.contains(it)) {
        if setting.name().starts_with("CLSHIM_") && setting.get().is_some() {
            log::warn!("{} has no effect in this loader-only build", setting.name());
        }
    }
}
