//! Reads, writes and locks files that another party controls.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

const MAX_FILE_BYTES: u64 = 64 << 10;

/// Opens and reads a regular file of at most 64 KiB.
pub fn read_small_file(path: &Path) -> io::Result<(File, Vec<u8>)> {
    // Opening a pipe would block, and opening a device may have side effects.
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(io::Error::other("it is too large: over 64 KiB"));
    }
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    let mut bytes = Vec::new();
    (&file).take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok((file, bytes))
}

/// Replaces the file at `path` with `parts`, so that it is never incomplete. It is private to the user.
pub fn write_atomically(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let suffix = format!("{}-{}.tmp", super::get_thread_id(), super::clock::monotonic());
    let temporary = path.with_extension(suffix);
    let file = File::options().write(true).create_new(true).mode(0o600).open(&temporary)?;
    let written = parts.iter().try_for_each(|part| super::pipe::write(file.as_raw_fd(), part));
    written
        .and_then(|()| fs::rename(&temporary, path))
        .inspect_err(|_| _ = fs::remove_file(&temporary))
}

/// Returns the contents of a text file without a byte order mark, with UTF-16 converted to UTF-8.
pub fn decode_text(contents: &[u8]) -> Vec<u8> {
    match contents {
        [0xFF, 0xFE, rest @ ..] => String::from_utf16le_lossy(rest).into_bytes(),
        [0xFE, 0xFF, rest @ ..] => String::from_utf16be_lossy(rest).into_bytes(),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => rest.to_vec(),
    }
}

/// Tries to take a POSIX record lock on `file`. Unlike `flock`, a forked child does not inherit it.
pub fn try_lock_record(file: &File, is_exclusive: bool) -> bool {
    let l_type = if is_exclusive { libc::F_WRLCK } else { libc::F_RDLCK } as _;
    // SAFETY: the descriptor is open, and all zeros select the whole file.
    unsafe {
        let request = libc::flock { l_type, ..std::mem::zeroed() };
        libc::fcntl(file.as_raw_fd(), libc::F_SETLK, &request) == 0
    }
}

/// Returns true if this user may read and write `path`, without opening it.
pub fn is_accessible(path: &Path) -> bool {
    let path = CString::new(path.as_os_str().as_bytes()).unwrap_or_default();
    // SAFETY: `path` is a C string.
    unsafe { libc::access(path.as_ptr(), libc::R_OK | libc::W_OK) == 0 }
}
