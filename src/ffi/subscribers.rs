//! The C API for subscribers.

use std::ffi::c_void;
use std::os::unix::ffi::OsStrExt;
use std::ptr::{from_ref, null};

use cl_sys::{CL_INVALID_VALUE, CL_OUT_OF_RESOURCES, CL_SUCCESS, cl_int};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::call::{Call, intern_string};
use crate::callsite::{self, CallSite};
use crate::runtime::{self, contain_panic};
use crate::sinks::subscribers::types::*;
use crate::sinks::subscribers::{self, Subscriber};
use crate::sys::ForkSafeMutex;

/// Calls `callback` with `data` for each event of `streams`, from now on. No lock is held
/// meanwhile. The callback may call OpenCL, and those calls cause no events.
///
/// `*subscription` is set before the first callback; the pointer may be NULL.
///
/// Returns `CL_INVALID_VALUE` for a NULL callback or if there is no such stream, and
/// `CL_OUT_OF_RESOURCES` if there are 64 subscriptions already.
///
/// # Safety
/// `callback` and `data` stay valid until the subscription has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clshim_subscribe(
    streams: clshim_streams,
    callback: clshim_callback,
    data: *mut c_void,
    subscription: *mut clshim_subscription,
) -> cl_int {
    let (Some(callback), 1..=CLSHIM_STREAM_ALL) = (callback, streams) else {
        return CL_INVALID_VALUE;
    };
    // SAFETY: guaranteed by the caller.
    let (subscriber, output) = unsafe { (Subscriber::new(callback, data), subscription.as_mut()) };
    let announce = |id| output.into_iter().for_each(|output| *output = id);
    match contain_panic(|| subscribers::subscribe(streams, subscriber, announce)) {
        Some(true) => CL_SUCCESS,
        _ => CL_OUT_OF_RESOURCES,
    }
}

/// Reports the commands that have finished by now, ends a subscription, and waits until no other
/// thread is in its callback. Inside a callback it only ends the subscription.
///
/// Returns `CL_INVALID_VALUE` if there is no such subscription.
#[unsafe(no_mangle)]
pub extern "C" fn clshim_unsubscribe(subscription: clshim_subscription) -> cl_int {
    if subscribers::is_subscribed(CLSHIM_STREAM_COMMANDS) {
        contain_panic(runtime::flush_observers);
    }
    match contain_panic(|| subscribers::unsubscribe(subscription)) {
        Some(true) => CL_SUCCESS,
        _ => CL_INVALID_VALUE,
    }
}

/// The source location of the call that has caused `event`, or NULL if it has no call. The
/// result is valid for ever, and the same for the same stack. The first look-up in a module reads
/// its debug information, and is slow.
///
/// # Safety
/// Only in the callback that was given `event`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clshim_locate(event: *const clshim_event) -> *const clshim_location {
    // SAFETY: during the callback, an event leads to the `Call` that is in progress.
    let call = unsafe {
        event.as_ref().and_then(|event| event.call.as_ref()?.internal.cast::<Call>().as_ref())
    };
    call.and_then(|call| contain_panic(|| intern_location(call.capture_site())))
        .map_or(null(), from_ref)
}

fn intern_location(site: &CallSite) -> &'static clshim_location {
    static LOCATIONS: ForkSafeMutex<FxHashMap<u32, &'static clshim_location>> =
        ForkSafeMutex::new(FxHashMap::with_hasher(FxBuildHasher));
    if let Some(known) = LOCATIONS.lock().get(&site.id) {
        return known;
    }
    let found = callsite::locate(site).unwrap_or_default();
    let (module, return_offset) = found.module.unwrap_or((Default::default(), found.address));
    let intern =
        |text: Option<String>| text.map_or(null(), |text| intern_string(text.as_bytes()).as_ptr());
    let location = clshim_location {
        module: intern_string(module.as_os_str().as_bytes()).as_ptr(),
        // A return address lies after its call, possibly in the next line.
        offset: return_offset.saturating_sub(1) as u64,
        function: intern(found.function),
        file: intern(found.file),
        line: found.line.unwrap_or(0),
    };
    LOCATIONS.lock().entry(site.id).or_insert_with(|| Box::leak(Box::new(location)))
}

#[allow(dead_code, reason = "only declared, for the header")]
unsafe extern "C" {
    /// A library in `CLSHIM_SUBSCRIBERS` defines this. It is called once for each stream, and
    /// returns the callback for that stream, or NULL to skip it.
    pub fn clshim_subscriber_init(stream: *const clshim_stream_info) -> clshim_callback;

    /// Such a library defines this too. It is called once for each stream when the process exits,
    /// after the library's last callback.
    pub fn clshim_subscriber_finish(stream: *const clshim_stream_info);
}
