//! A file descriptor that the application may close and reuse at any time.

use std::fs::{File, OpenOptions};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{io, mem};

use super::{clock, mapped, pipe};

/// How long the absence of a file size limit is assumed after it was checked.
const SIZE_LIMIT_CACHE_NS: u64 = 100_000;
/// Since Linux 6.18, this flag of `pwritev2` suppresses `SIGPIPE`.
const RWF_NOSIGNAL: i32 = 0x100;

/// A descriptor's number, and the file that it referred to when it was queried.
#[derive(Clone, Copy, PartialEq)]
pub struct Descriptor {
    pub(super) number: RawFd,
    /// The device and the inode.
    pub(super) file_id: (u64, u64),
    file_type: u32,
}

#[allow(clippy::unnecessary_cast, reason = "the types depend on the target")]
impl Descriptor {
    /// Returns `None` if `number` is not open.
    pub fn query(number: RawFd) -> Option<Descriptor> {
        let create =
            |file_id, mode| Descriptor { number, file_id, file_type: mode & libc::S_IFMT as u32 };
        // SAFETY: all zeros is valid for both structures, which the kernel fills.
        unsafe {
            // Reading timestamps, as `fstat` does, makes the next write update them at extra cost.
            #[cfg(target_env = "gnu")]
            {
                let (mut status, mask): (libc::statx, _) =
                    (mem::zeroed(), libc::STATX_TYPE | libc::STATX_INO);
                let (path, flags) = (c"".as_ptr(), libc::AT_EMPTY_PATH | libc::AT_STATX_DONT_SYNC);
                if libc::syscall(libc::SYS_statx, number, path, flags, mask, &raw mut status) == 0 {
                    let device = libc::makedev(status.stx_dev_major, status.stx_dev_minor);
                    return Some(create((device, status.stx_ino), status.stx_mode as u32));
                }
            }
            let mut status: libc::stat64 = mem::zeroed();
            (libc::fstat64(number, &mut status) == 0).then(|| {
                create((status.st_dev as u64, status.st_ino as u64), status.st_mode as u32)
            })
        }
    }

    /// Duplicates `file` to a number that the application's next `open` is unlikely to return.
    pub fn duplicate(file: &File) -> io::Result<Descriptor> {
        // SAFETY: `F_DUPFD_CLOEXEC` accesses no memory.
        let duplicate =
            |min: RawFd| unsafe { libc::fcntl(file.as_raw_fd(), libc::F_DUPFD_CLOEXEC, min) };
        let number = [48, 3].into_iter().map(duplicate).find(|&number| number >= 0);
        number.and_then(Descriptor::query).ok_or_else(io::Error::last_os_error)
    }

    /// Returns true if the number still refers to the same file.
    pub fn is_valid(self) -> bool {
        Descriptor::query(self.number) == Some(self)
    }

    pub fn is_file_at(self, path: &Path) -> bool {
        path.metadata().is_ok_and(|file| (file.dev(), file.ino()) == self.file_id)
    }

    pub fn is_regular_file(self) -> bool {
        self.file_type == libc::S_IFREG as u32
    }

    /// Closes a result of [`Descriptor::duplicate`], unless the application already has.
    pub fn close(self) {
        // SAFETY: the descriptor is still ours.
        self.is_valid().then(|| unsafe { libc::close(self.number) });
    }

    /// Writes all of `bytes` without raising a signal. It masks signals only where one is possible.
    pub fn write(self, bytes: &[u8]) -> io::Result<()> {
        self.write_at_time(bytes, clock::now())
    }

    /// As [`Descriptor::write`], for a caller that has read the clock.
    pub fn write_at_time(self, bytes: &[u8], now: u64) -> io::Result<()> {
        // Android kills an application for an unknown system call.
        static HAS_NO_SIGNAL_FLAG: AtomicBool = AtomicBool::new(cfg!(target_os = "linux"));
        if self.file_type == libc::S_IFCHR as u32
            || (self.is_regular_file() && !has_size_limit(now))
        {
            return pipe::write_unmasked(self.number, bytes, 0);
        }
        if !self.is_regular_file() && HAS_NO_SIGNAL_FLAG.load(Relaxed) {
            match pipe::write_unmasked(self.number, bytes, RWF_NOSIGNAL) {
                Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                    HAS_NO_SIGNAL_FLAG.store(false, Relaxed);
                }
                result => return result,
            }
        }
        pipe::write(self.number, bytes)
    }
}

fn has_size_limit(now: u64) -> bool {
    static LAST_UNLIMITED_TIME: AtomicU64 = AtomicU64::new(0);
    if now.abs_diff(LAST_UNLIMITED_TIME.load(Relaxed)) < SIZE_LIMIT_CACHE_NS {
        return false;
    }
    mapped::check_size_limit(u64::MAX)
        .inspect(|()| LAST_UNLIMITED_TIME.store(now, Relaxed))
        .is_err()
}

/// Opens `path` for appending. It does not wait for a named pipe's reader, and does not make a
/// terminal the controlling one. A new file is private to the user.
pub fn open_for_append(path: &Path, create: bool) -> io::Result<File> {
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
    OpenOptions::new().append(true).create(create).mode(0o600).custom_flags(flags).open(path)
}
