//! Memory-mapped files. A store survives a crash, and needs no system call.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use memmap2::{Mmap, MmapMut, MmapOptions};

/// Maps all of `path`. Returns `None` unless it is a readable regular file.
pub fn map_read_only(path: &Path) -> Option<Mmap> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    // SAFETY: the files are linker outputs, which are replaced and not modified in place.
    unsafe { Mmap::map(&file) }.ok()
}

/// Maps `length` bytes of `file` from `offset`. All but the first `existing_length` are new zeros.
/// Their disk space is allocated now, so that a full disk is an error here and not a signal later.
pub fn map_window(
    file: &File,
    offset: u64,
    existing_length: usize,
    length: usize,
) -> io::Result<MmapMut> {
    check_size_limit(offset + length as u64)?;
    let (start, added_length) = (offset + existing_length as u64, length - existing_length);
    // SAFETY: the descriptor is open.
    match unsafe { libc::posix_fallocate64(file.as_raw_fd(), start as _, added_length as _) } {
        0 => {}
        error => return Err(io::Error::from_raw_os_error(error)),
    }
    // SAFETY: the file belongs to this process, and others only read it.
    let window = unsafe { MmapOptions::new().offset(offset).len(length).map_mut(file) }?;
    // One system call replaces a page fault per page. Kernels before 5.14 reject it.
    #[cfg(target_os = "linux")]
    let _ = window.advise(memmap2::Advice::PopulateWrite);
    Ok(window)
}

/// Fails if `size` exceeds `ulimit -f`, where a write would kill the application with `SIGXFSZ`.
pub fn check_size_limit(size: u64) -> io::Result<()> {
    let mut limit = libc::rlimit64 { rlim_cur: u64::MAX, rlim_max: u64::MAX };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit64(libc::RLIMIT_FSIZE, &mut limit) };
    if size > limit.rlim_cur { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
}
