//! The build cache's directory: one file with a checksum for each key, and the counters.
//!
//! No process takes a lock. A file appears by `rename`, so it is whole or absent.

pub mod counters;
mod eviction;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub use eviction::{StoredFile, list_files};

use crate::config::{self, Setting};
use crate::hash::hash_contents;
use crate::sys::file_access::{read_small_file, write_atomically};
use crate::sys::process::get_effective_user_id;

pub const ENTRY_EXTENSION: &str = "entry";
/// A file that names the process which is going to store the entry.
const MARKER_EXTENSION: &str = "pending";
const DEFAULT_LIMIT_MIB: u64 = 1024;
const CHECKSUM_BYTES: usize = size_of::<u128>();

pub struct Store {
    pub directory: PathBuf,
    pub limit_bytes: u64,
}

impl Store {
    /// Returns `None` if the process has no cache directory.
    pub fn from_settings() -> Option<Store> {
        let directory = config::list_cache_directories().next()?.join("builds");
        let limit_mib = Setting::BuildCacheLimit.get_count_or(DEFAULT_LIMIT_MIB);
        Some(Store { directory, limit_bytes: limit_mib.saturating_mul(1 << 20) })
    }

    fn get_path(&self, key: u128, extension: &str) -> PathBuf {
        self.directory.join(format!("{key:032x}.{extension}"))
    }

    /// Creates the directory if it is missing, and fails if another user can write to it.
    fn prepare_directory(&self) -> io::Result<()> {
        let metadata = self.directory.metadata().or_else(|_| {
            config::create_cache_directory(&self.directory)?;
            self.directory.metadata()
        })?;
        require_private(&metadata)
    }

    /// Returns the payload for `key`, and marks it as used. Fails with `InvalidData` if it is corrupt.
    pub fn read_entry(&self, key: u128) -> io::Result<Vec<u8>> {
        self.prepare_directory()?;
        let mut file = File::open(self.get_path(key, ENTRY_EXTENSION))?;
        require_private(&file.metadata()?)?;
        let (mut checksum, mut payload) = ([0; CHECKSUM_BYTES], Vec::new());
        file.read_exact(&mut checksum).or(Err(ErrorKind::InvalidData))?;
        file.read_to_end(&mut payload)?;
        if checksum != compute_checksum(key, &payload) {
            return Err(ErrorKind::InvalidData.into());
        }
        let _ = file.set_modified(SystemTime::now());
        Ok(payload)
    }

    /// Stores `payload` for `key`, and evicts the least recently used entries above the limit.
    #[cold]
    pub fn write_entry(&self, key: u128, payload: &[u8]) -> io::Result<()> {
        self.prepare_directory()?;
        let size = (CHECKSUM_BYTES + payload.len()) as u64;
        if size > eviction::get_target_bytes(self) {
            return Err(io::Error::other("the entry exceeds CLSHIM_BUILD_CACHE_LIMIT"));
        }
        let path = self.get_path(key, ENTRY_EXTENSION);
        write_atomically(&path, &[&compute_checksum(key, payload), payload])?;
        self.remove_marker(key);
        eviction::enforce_limit(self, size);
        Ok(())
    }

    /// Records that this process is going to store `key`.
    pub fn write_marker(&self, key: u128) -> io::Result<()> {
        self.prepare_directory()?;
        let process_id = std::process::id().to_string();
        write_atomically(&self.get_path(key, MARKER_EXTENSION), &[process_id.as_bytes()])
    }

    pub fn remove_marker(&self, key: u128) {
        let _ = fs::remove_file(self.get_path(key, MARKER_EXTENSION));
    }

    /// Returns true if a process has ended without storing `key` as its marker announced. The caller
    /// must have no marker for `key` itself: in a container, each run can have the same process id.
    pub fn has_abandoned_marker(&self, key: u128) -> bool {
        read_small_file(&self.get_path(key, MARKER_EXTENSION)).is_ok_and(|(_, text)| {
            let process_id = String::from_utf8_lossy(&text).parse().unwrap_or(0u32);
            process_id == std::process::id() || !Path::new(&format!("/proc/{process_id}")).exists()
        })
    }
}

/// Includes `key`, so that a file under another name is rejected.
fn compute_checksum(key: u128, payload: &[u8]) -> [u8; CHECKSUM_BYTES] {
    (hash_contents(payload) ^ key).to_le_bytes()
}

/// A binary is code that the application runs, so only its own user may supply one.
fn require_private(metadata: &fs::Metadata) -> io::Result<()> {
    if metadata.uid() != get_effective_user_id() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "another user can write to it"));
    }
    Ok(())
}
