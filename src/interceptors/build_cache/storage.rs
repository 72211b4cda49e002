//! Finds and saves entries, on disk or else in memory, and counts the outcomes.

use std::io::{self, ErrorKind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use once_cell::race::OnceBox;

use super::Reason;
use super::entry::Entry;
use crate::cache_store::{Store, counters};
use crate::diagnostics;
use crate::sys::ForkSafeMutex;

const MAX_MEMORY_BYTES: usize = 64 << 20;

static STORE: OnceBox<Store> = OnceBox::new();
/// The entries that could not be written, the oldest first, each with its key and its size.
static MEMORY_ENTRIES: ForkSafeMutex<Vec<(u128, usize, Arc<Entry>)>> =
    ForkSafeMutex::new(Vec::new());

pub fn start() {
    Store::from_settings().map(|store| STORE.set(Box::new(store)));
}

pub fn get_store() -> io::Result<&'static Store> {
    STORE.get().ok_or_else(|| io::Error::other("neither CLSHIM_CACHE nor HOME is set"))
}

pub fn find_entry(key: u128) -> Result<Arc<Entry>, Reason> {
    const CORRUPT: Reason = "the entry is corrupt";
    if let Some((.., entry)) = MEMORY_ENTRIES.lock().iter().rfind(|(other, ..)| *other == key) {
        return Ok(entry.clone());
    }
    match get_store().and_then(|store| store.read_entry(key)) {
        Ok(payload) => Entry::decode(&payload).map(Arc::new).ok_or(CORRUPT),
        Err(error) => Err(match error.kind() {
            ErrorKind::NotFound => "no entry has this source, options, headers and driver",
            ErrorKind::InvalidData => CORRUPT,
            _ => "the entry is unreadable, or not private",
        }),
    }
}

#[cold]
pub fn save_entry(key: u128, entry: Entry) -> Result<(), Reason> {
    let payload = entry.encode();
    let Err(error) = get_store().and_then(|store| store.write_entry(key, &payload)) else {
        return Ok(());
    };
    report_write_error(&error);
    let mut entries = MEMORY_ENTRIES.lock();
    entries.push((key, payload.len(), Arc::new(entry)));
    while entries.iter().map(|(_, size, _)| size).sum::<usize>() > MAX_MEMORY_BYTES {
        entries.remove(0);
    }
    Err("the entry could not be written")
}

pub fn report_write_error(error: &io::Error) {
    static IS_REPORTED: AtomicBool = AtomicBool::new(false);
    if !IS_REPORTED.swap(true, Relaxed) {
        let directory = STORE.get().map_or("its directory".as_ref(), |it| it.directory.as_path());
        log::warn!("the build cache cannot write to {}: {error}", directory.display());
    }
}

/// Traces and counts one outcome. `name` is a name or a prefix from [`counters`].
#[cold]
pub fn count_outcome(name: &str, reason: Reason, duration_ns: u64) {
    let name = [name, reason].concat();
    diagnostics::basic(format_args!("build cache: {name}"));
    let _ = get_store().and_then(|store| counters::increment_counter(store, &name, duration_ns));
}
