//! A file that exists while a driver starts. After the hash of that driver's file, it lists the
//! loaded drivers, the starting one last, since any of them may cause a crash. Its owner locks it,
//! and the kernel unlocks it at exit.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::record::hash_file;
use super::{get_directory, get_key, get_policy, get_timeout};
use crate::config;
use crate::discovery::Candidate;
use crate::sys::file_access::{read_small_file, try_lock_record};
use crate::sys::{self, ForkSafeMutex, clock};

const PREFIX: &str = "start-";
const MAX_AGE: Duration = Duration::from_hours(30 * 24);

pub struct CrashMarker {
    path: PathBuf,
    _locked_file: File,
}

/// The marker of a process that died while a driver started, or that may be hanging there.
pub struct AbandonedMarker {
    path: PathBuf,
    keys: Vec<u64>,
    pub age: Duration,
}

impl CrashMarker {
    #[cold]
    pub fn create(candidate: &Candidate) -> Option<CrashMarker> {
        static LOADED_KEYS: ForkSafeMutex<String> = ForkSafeMutex::new(String::new());
        let is_enabled = get_policy() != "never" && !sys::subprocess::is_worker();
        let directory = get_directory().filter(|_| is_enabled)?;
        config::create_cache_directory(&directory).ok()?;
        // Containers that share a home directory also share process ids.
        let path = directory.join(format!("{PREFIX}{}-{}", std::process::id(), clock::monotonic()));
        let file = File::create_new(&path).ok()?;
        // Other processes lock the file only if it is not empty, so this succeeds.
        try_lock_record(&file, true);
        let line = format!("{:016x}\n", get_key(candidate));
        let mut keys = LOADED_KEYS.lock();
        let text = keys.replace(&line, "") + &line;
        keys.clone_from(&text);
        drop(keys);
        let text = format!("{:016x}\n{text}", hash_file(candidate));
        let _ = sys::pipe::write(file.as_raw_fd(), text.as_bytes());
        Some(CrashMarker { path, _locked_file: file })
    }
}

impl Drop for CrashMarker {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl AbandonedMarker {
    pub fn find_all(directory: &Path) -> Vec<AbandonedMarker> {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        let markers = entries.filter(|it| it.file_name().as_bytes().starts_with(PREFIX.as_bytes()));
        markers.filter_map(|entry| AbandonedMarker::read(entry.path())).collect()
    }

    fn read(path: PathBuf) -> Option<AbandonedMarker> {
        let (file, bytes) = read_small_file(&path).ok()?;
        let age = file.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        let is_slow = age > get_timeout() / 5;
        if age > MAX_AGE || (bytes.is_empty() && is_slow) {
            return fs::remove_file(path).ok().and(None);
        }
        let lines = str::from_utf8(&bytes).ok()?.lines();
        let keys = lines.flat_map(|line| u64::from_str_radix(line, 16)).collect();
        // An owner that finishes deletes the file before it releases the lock.
        let is_abandoned = !bytes.is_empty() && (is_slow || try_lock_record(&file, false));
        (is_abandoned && file.metadata().ok()?.nlink() > 0).then_some(AbandonedMarker {
            path,
            keys,
            age,
        })
    }

    pub fn lists(&self, candidate: &Candidate) -> bool {
        self.keys.contains(&get_key(candidate))
    }

    pub fn ends_with(&self, candidate: &Candidate) -> bool {
        self.keys.ends_with(&[get_key(candidate)])
    }

    /// Returns true if the starting driver's file was the present one of `candidate`.
    pub fn has_version_of(&self, candidate: &Candidate) -> bool {
        self.keys.starts_with(&[hash_file(candidate)])
    }

    pub fn remove(&self) {
        let _ = fs::remove_file(&self.path);
    }
}
