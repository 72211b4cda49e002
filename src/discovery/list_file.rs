//! `.icd` and `.lay` files, each of which names one library.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::config::has_extension;
use crate::sys::file_access::{decode_text, read_small_file};

/// Returns the files with `extension` in `directory`, sorted by name.
pub fn list_files(directory: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let mut files: Vec<_> = directory.read_dir()?.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| has_extension(file, extension));
    files.sort_unstable();
    Ok(files)
}

/// Returns the first line of `file` that is neither blank nor a comment.
pub fn read_library_name(file: &Path) -> io::Result<PathBuf> {
    let text = decode_text(&read_small_file(file)?.1);
    let mut lines = text.split(|byte| b"\r\n\0".contains(byte)).map(<[u8]>::trim_ascii);
    let name = lines.find(|line| !line.is_empty() && !line.starts_with(b"#"));
    name.map(|name| OsStr::from_bytes(name).into()).ok_or_else(|| io::Error::other("it is empty"))
}
