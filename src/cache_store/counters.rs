//! The statistics of all processes, as appended lines of `COUNT NANOSECONDS NAME`.

use std::fmt::Write;
use std::fs;
use std::io;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use super::Store;
use crate::sys::{self, descriptor::open_for_append};

pub(super) const FILE_NAME: &str = "counters";
/// A longer file is replaced by its totals.
const MAX_FILE_BYTES: u64 = 256 << 10;

/// The time of this counter is what the builds that created the entries took, less the loading.
pub const HIT: &str = "hit";
/// The time of this counter is what fetching and writing the entries took.
pub const STORED: &str = "stored";
/// Precedes the reason why the driver had to build.
pub const MISS_PREFIX: &str = "miss: ";
/// Precedes the reason why the result of a miss was not stored.
pub const NOT_STORED_PREFIX: &str = "not stored: ";

pub struct Counter {
    pub name: String,
    pub count: u64,
    pub duration_ns: u64,
}

pub fn get_path(store: &Store) -> PathBuf {
    store.directory.join(FILE_NAME)
}

/// Adds one occurrence of `duration_ns` to the counter `name`.
#[cold]
pub fn increment_counter(store: &Store, name: &str, duration_ns: u64) -> io::Result<()> {
    store.prepare_directory()?;
    let path = get_path(store);
    if append_text(&path, &format!("1 {duration_ns} {name}\n"))? <= MAX_FILE_BYTES {
        return Ok(());
    }
    // A line that another process appends to the renamed file after it is read is lost.
    let renamed = path.with_extension(sys::clock::monotonic().to_string());
    fs::rename(&path, &renamed)?;
    let mut totals = String::new();
    for Counter { name, count, duration_ns } in read_counters(&renamed) {
        let _ = writeln!(totals, "{count} {duration_ns} {name}");
    }
    append_text(&path, &totals)?;
    fs::remove_file(renamed)
}

/// Returns the file's new length.
fn append_text(path: &Path, text: &str) -> io::Result<u64> {
    let file = open_for_append(path, true)?;
    sys::pipe::write(file.as_raw_fd(), text.as_bytes())?;
    Ok(file.metadata()?.len())
}

/// Returns the totals of the file at `path`. A malformed line is ignored.
#[cold]
pub fn read_counters(path: &Path) -> Vec<Counter> {
    let mut counters: Vec<Counter> = Vec::new();
    for line in String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).lines() {
        let mut fields = line.splitn(3, ' ');
        let mut parse_number = || fields.next()?.parse::<u64>().ok();
        let (Some(count), Some(duration_ns), Some(name)) =
            (parse_number(), parse_number(), fields.next())
        else {
            continue;
        };
        match counters.iter_mut().find(|counter| counter.name == name) {
            Some(counter) => {
                counter.count = counter.count.saturating_add(count);
                counter.duration_ns = counter.duration_ns.saturating_add(duration_ns);
            }
            None => counters.push(Counter { name: name.into(), count, duration_ns }),
        }
    }
    counters
}
