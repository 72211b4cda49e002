//! Keeps the directory under its size limit, by deleting the least recently used files.

use std::collections::BinaryHeap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::{Store, counters};

const BLOCK_BYTES: u64 = 4096;
/// A process lists the directory again after it has written this fraction of the limit.
const RESCAN_DIVISOR: u64 = 64;

/// What this process may write before it lists the directory again.
static BUDGET_BYTES: AtomicU64 = AtomicU64::new(0);

pub struct StoredFile {
    pub path: PathBuf,
    /// Rounded up to whole blocks.
    pub size: u64,
    last_use_ns: i64,
}

/// Returns the entries, the markers and any temporary file that a killed process has left.
#[cold]
pub fn list_files(store: &Store) -> Vec<StoredFile> {
    let entries = store.directory.read_dir().into_iter().flatten().flatten();
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok().filter(|it| it.is_file())?;
        let seconds = metadata.mtime();
        (entry.file_name() != counters::FILE_NAME).then(|| StoredFile {
            path: entry.path(),
            size: metadata.len().next_multiple_of(BLOCK_BYTES),
            last_use_ns: seconds
                .saturating_mul(1_000_000_000)
                .saturating_add(metadata.mtime_nsec()),
        })
    };
    entries.filter_map(describe).collect()
}

/// Returns the size to which eviction shrinks the directory.
pub(super) fn get_target_bytes(store: &Store) -> u64 {
    store.limit_bytes - store.limit_bytes / 10
}

/// Follows the creation of a file of `written_bytes`.
#[cold]
pub(super) fn enforce_limit(store: &Store, written_bytes: u64) {
    let size = written_bytes.next_multiple_of(BLOCK_BYTES);
    if BUDGET_BYTES.try_update(Relaxed, Relaxed, |budget| budget.checked_sub(size)).is_ok() {
        return;
    }
    let files = list_files(store);
    let mut total_bytes: u64 = files.iter().map(|file| file.size).sum();
    if total_bytes > store.limit_bytes {
        let by_age = files.iter().enumerate().map(|(index, file)| (!file.last_use_ns, index));
        let mut oldest_first: BinaryHeap<_> = by_age.collect();
        while total_bytes > get_target_bytes(store)
            && let Some((_, index)) = oldest_first.pop()
        {
            let _ = fs::remove_file(&files[index].path);
            total_bytes -= files[index].size;
        }
    }
    let free_bytes = store.limit_bytes - total_bytes;
    BUDGET_BYTES.store(free_bytes.min(store.limit_bytes / RESCAN_DIVISOR), Relaxed);
}
