//! Path lists, and the cache directory.

use std::ffi::OsStr;
use std::fs::DirBuilder;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::Setting;
use crate::sys;

const STICKY_BIT: u32 = 0o1000;

/// Returns the non-empty entries of a `:`-separated list, without surrounding whitespace.
pub fn split_path_list(list: &OsStr) -> Vec<PathBuf> {
    let entries = list.as_bytes().split(|&byte| byte == b':').map(<[u8]>::trim_ascii);
    entries.filter(|entry| !entry.is_empty()).map(|entry| OsStr::from_bytes(entry).into()).collect()
}

pub fn has_extension(file: &Path, extension: &str) -> bool {
    file.extension().is_some_and(|actual| actual.eq_ignore_ascii_case(extension))
}

/// Returns the possible cache directories, the preferred one first. A privileged process has none.
pub fn list_cache_directories() -> impl Iterator<Item = PathBuf> {
    let directories = [
        Setting::Cache.get().and_then(|directory| std::path::absolute(directory).ok()),
        get_absolute_path("XDG_CACHE_HOME").map(|caches| caches.join("clshim")),
        get_absolute_path("HOME").map(|home| home.join(".cache/clshim")),
    ];
    directories.into_iter().flatten()
}

/// Creates `directory` and its parents. It creates no missing home directory, and nothing in
/// another user's directory, because `sudo` may keep `HOME`.
pub fn create_cache_directory(directory: &Path) -> io::Result<()> {
    if get_absolute_path("HOME").is_some_and(|home| directory.starts_with(&home) && !home.exists())
    {
        return Err(io::Error::new(ErrorKind::NotFound, "the home directory does not exist"));
    }
    let is_foreign = |parent: std::fs::Metadata| {
        parent.uid() != sys::process::get_effective_user_id() && parent.mode() & STICKY_BIT == 0
    };
    let existing_parent = directory.ancestors().find_map(|parent| parent.metadata().ok());
    if !directory.exists() && existing_parent.is_none_or(is_foreign) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "another user owns its parent"));
    }
    DirBuilder::new().recursive(true).mode(0o700).create(directory)
}

fn get_absolute_path(variable: &str) -> Option<PathBuf> {
    sys::get_variable(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}
