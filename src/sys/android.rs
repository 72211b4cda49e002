//! The services of Android that replace standard error and file times in an app.

use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;

use once_cell::race::OnceBox;

use super::dynamic_linker::Library;

/// An entry holds 4,068 bytes, including its priority and tag.
const MAX_ENTRY_BYTES: usize = 4000;
const TAG: &CStr = c"clshim";

type WriteLog = unsafe extern "C" fn(c_int, *const c_char, *const c_char) -> c_int;

static WRITE_LOG: OnceBox<WriteLog> = OnceBox::new();

/// The values of `android_LogPriority`.
#[derive(Clone, Copy)]
pub enum Priority {
    Info = 4,
    Warning = 5,
    Error = 6,
}

/// Enables [`write_to_logcat`] on Android, and in any other process that has loaded its `liblog`.
/// That library is opened rather than linked, so that a static link need not name it.
pub fn open_logcat() {
    let library = match cfg!(target_os = "android") {
        // SAFETY: the library is a part of Android.
        true => unsafe { Library::open("liblog.so".as_ref()) }.ok(),
        false => Some(Library::global()),
    };
    if let Some(address) = library.and_then(|it| it.find_symbol(c"__android_log_write")) {
        // SAFETY: the function has this signature.
        WRITE_LOG.get_or_init(|| Box::new(unsafe { transmute::<usize, WriteLog>(address) }));
    }
}

/// Writes each line of `text` as an entry, or as several if it is long.
#[inline]
pub fn write_to_logcat(priority: Priority, text: &[u8]) {
    WRITE_LOG.get().inspect(|&&write_log| write_entries(write_log, priority, text));
}

#[cold]
fn write_entries(write_log: WriteLog, priority: Priority, text: &[u8]) {
    for mut line in String::from_utf8_lossy(text).lines() {
        // The tag names us already.
        line = line.strip_prefix("clshim: ").unwrap_or(line);
        while !line.is_empty() {
            let entry;
            (entry, line) = line.split_at(line.floor_char_boundary(MAX_ENTRY_BYTES));
            let entry = [entry.as_bytes(), b"\0"].concat();
            // SAFETY: both strings end with a zero.
            unsafe { write_log(priority as c_int, TAG.as_ptr(), entry.as_ptr().cast()) };
        }
    }
}

/// Returns a text that each update of the system or the vendor's partition changes, unlike the
/// times of their files. It is empty on other systems.
pub fn get_build_fingerprint() -> Vec<u8> {
    cfg_select! {
        target_os = "android" => {
            let get_property = |name: &CStr| {
                let mut value = [0u8; libc::PROP_VALUE_MAX as usize];
                // SAFETY: the function writes at most `PROP_VALUE_MAX` bytes.
                unsafe { libc::__system_property_get(name.as_ptr(), value.as_mut_ptr().cast()) };
                value
            };
            // The fingerprints themselves may be too long for this function.
            [c"ro.build.date.utc", c"ro.build.version.incremental", c"ro.vendor.build.date.utc"]
                .map(get_property)
                .concat()
        }
        _ => { Vec::new() }
    }
}

/// Returns true in an Android app. Each inherits `AT_SECURE` from the zygote, which got it from an
/// SELinux transition, although only the app itself can set its variables.
pub(super) fn is_app() -> bool {
    // Each user has a range of ids, in which those of apps come after those of the system.
    const IDS_PER_USER: u32 = 100_000;
    const FIRST_APP_ID: u32 = 10_000;
    cfg!(target_os = "android")
        && super::process::get_effective_user_id() % IDS_PER_USER >= FIRST_APP_ID
}
