//! The subscribers that `CLSHIM_SUBSCRIBERS` names.

use std::ffi::CStr;
use std::mem::ManuallyDrop;
use std::path::Path;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::{MAX_SUBSCRIPTION_COUNT, Subscriber, subscribe, unsubscribe};
use crate::config::Setting;
use crate::sinks::subscribers::types::*;
use crate::sys::{self, ForkSafeMutex};

type Init = unsafe extern "C" fn(*const clshim_stream_info) -> clshim_callback;
type Finish = unsafe extern "C" fn(*const clshim_stream_info);

/// In the order of their bits.
const STREAM_NAMES: [&CStr; CLSHIM_STREAM_ALL.count_ones() as usize] = [
    c"calls",
    c"buffers",
    c"images",
    c"samplers",
    c"allocations",
    c"programs",
    c"commands",
    c"regions",
];

struct SubscriberLibrary {
    /// The address of its `init`, by which a library that is named twice starts once.
    identity: usize,
    finish: Finish,
    subscriptions: Vec<clshim_subscription>,
}

static LIBRARIES: ForkSafeMutex<Vec<SubscriberLibrary>> = ForkSafeMutex::new(Vec::new());

fn list_streams() -> impl Iterator<Item = clshim_stream_info> {
    let describe = |(bit, name): (u32, &CStr)| clshim_stream_info {
        stream: 1 << bit,
        name: name.as_ptr(),
        major: 1,
        minor: 0,
    };
    (0..).zip(STREAM_NAMES).map(describe)
}

pub fn load_all() {
    for path in Setting::Subscribers.get_paths() {
        if let Err(reason) = load_library(&path) {
            log::warn!("{}: {}: {reason}", Setting::Subscribers.name(), path.display());
        }
    }
}

fn load_library(path: &Path) -> Result<(), String> {
    // SAFETY: the user has asked for this library, whose functions `clshim.h` describes.
    let open = || unsafe {
        let library = ManuallyDrop::new(Library::open(Some(path), RTLD_NOW | RTLD_LOCAL)?);
        Ok((
            *library.get::<Init>(c"clshim_subscriber_init")?,
            *library.get::<Finish>(c"clshim_subscriber_finish")?,
        ))
    };
    let (init, finish) = open().map_err(|error| sys::describe_dl_error(&error))?;
    if LIBRARIES.lock().iter().any(|library| library.identity == init as usize) {
        return Ok(());
    }
    // SAFETY: as above, and the library stays loaded.
    let start = |info| unsafe {
        Some((init(&info).map(|it| Subscriber::new(it, std::ptr::null_mut()))?, info.stream))
    };
    // No callback runs before the last `init` has returned.
    let (subscribers, mut subscriptions): (Vec<_>, _) =
        (list_streams().filter_map(start).collect(), Vec::new());
    let has_all_streams = subscribers
        .into_iter()
        .all(|(it, stream)| subscribe(stream, it, |id| subscriptions.push(id)));
    LIBRARIES.lock().push(SubscriberLibrary { identity: init as usize, finish, subscriptions });
    has_all_streams.then_some(()).ok_or_else(|| {
        format!("it does not receive every stream, since there can be only {MAX_SUBSCRIPTION_COUNT} subscriptions")
    })
}

pub fn finish_all() {
    let libraries = std::mem::take(&mut *LIBRARIES.lock());
    libraries.iter().flat_map(|library| &library.subscriptions).for_each(|&id| _ = unsubscribe(id));
    for library in libraries.iter().rev() {
        // SAFETY: the library is still loaded.
        list_streams().for_each(|stream| unsafe { (library.finish)(&stream) });
    }
}
