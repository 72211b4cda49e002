//! The probe results of a driver that has failed one, as lines of `FILE_HASH CONTEXT_HASH RESULT`.
//!
//! A failure applies only in its context. After other drivers, or on another machine that shares
//! the home directory, the driver may work, and is probed again.

use std::fs;
use std::hash::{BuildHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustc_hash::{FxBuildHasher, FxHasher};

use super::run::Failure;
use crate::discovery::{Candidate, Verdict, names};
use crate::{config, sys};

const PROBE_OK: &str = "well";
const MAX_LINE_COUNT: usize = 32;

pub struct FailureRecord<'a> {
    path: PathBuf,
    text: String,
    candidate: &'a Candidate,
    loaded: &'a [Candidate],
}

impl<'a> FailureRecord<'a> {
    pub fn get_path(directory: &Path, candidate: &Candidate) -> PathBuf {
        directory.join(format!("failed-{:016x}", super::get_key(candidate)))
    }

    pub fn read(directory: &Path, candidate: &'a Candidate, loaded: &'a [Candidate]) -> Self {
        let path = FailureRecord::get_path(directory, candidate);
        let bytes = sys::file_access::read_small_file(&path).map_or(Vec::new(), |(_, bytes)| bytes);
        FailureRecord { path, text: String::from_utf8_lossy(&bytes).into(), candidate, loaded }
    }

    pub fn exists(&self) -> bool {
        !self.text.is_empty()
    }

    /// Returns the recorded result for the current context.
    pub fn find_result(&self) -> Option<Result<(), Failure>> {
        let (_, prefix) = self.exists().then(|| self.get_line_prefixes())?;
        let result = self.text.lines().find_map(|line| line.strip_prefix(&prefix))?;
        Some(result.split_once(' ').map_or(Ok(()), |(name, description)| {
            let verdict =
                if name == Verdict::Hang.as_str() { Verdict::Hang } else { Verdict::Crash };
            Err(Failure { verdict, description: description.into() })
        }))
    }

    /// Stores `result` for the current context, or deletes the record if no failure remains.
    pub fn write(&mut self, result: &Result<(), Failure>) {
        let (file_prefix, prefix) = self.get_line_prefixes();
        let new_line = match result {
            Ok(()) => format!("{prefix}{PROBE_OK}"),
            Err(failure) => format!("{prefix}{} {}", failure.verdict.as_str(), failure.description),
        };
        let old_lines =
            self.text.lines().filter(|it| it.starts_with(&file_prefix) && !it.starts_with(&prefix));
        let lines: Vec<&str> =
            [&*new_line].into_iter().chain(old_lines).take(MAX_LINE_COUNT).collect();
        if lines.iter().all(|line| line.get(prefix.len()..) == Some(PROBE_OK)) {
            let _ = fs::remove_file(&self.path);
            return;
        }
        let _ = self.path.parent().map(config::create_cache_directory);
        let _ = sys::file_access::write_atomically(
            &self.path,
            &[lines
                .join(
                    "
",
                )
                .as_bytes()],
        );
    }

    /// Returns the prefix of all lines for the current file, and of the one for this context.
    #[cold]
    fn get_line_prefixes(&self) -> (String, String) {
        let mut context = FxHasher::default();
        self.loaded.iter().for_each(|earlier| hash_file(earlier).hash(&mut context));
        for name in ["hostname", "osrelease"] {
            fs::read(Path::new("/proc/sys/kernel").join(name)).ok().hash(&mut context);
        }
        // One application's memory limit, `POCL_...` variable or timeout must not affect others.
        sys::subprocess::get_address_space_limit().hash(&mut context);
        let variables = std::env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy().to_ascii_lowercase();
            let prefix = name.split('_').next().unwrap_or_default();
            names::is_vendor(prefix) && self.candidate.names.iter().any(|name| name == prefix)
        });
        // The combination does not depend on the variables' order.
        variables.fold(0, |hash, it| hash ^ FxBuildHasher.hash_one(it)).hash(&mut context);
        if super::get_timeout() != super::DEFAULT_TIMEOUT {
            super::get_timeout().hash(&mut context);
        }
        let file_prefix = format!("{:016x} ", hash_file(self.candidate));
        (file_prefix.clone(), format!("{file_prefix}{:016x} ", context.finish()))
    }
}

/// Returns a hash that changes when the library's file does, or Android is updated.
pub(super) fn hash_file(candidate: &Candidate) -> u64 {
    let metadata = candidate.find_file().and_then(|file| file.metadata().ok());
    let identity = metadata.map(|it| (it.ino(), it.len(), it.mtime(), it.mtime_nsec()));
    FxBuildHasher.hash_one((
        super::get_key(candidate),
        identity,
        sys::android::get_build_fingerprint(),
    ))
}
