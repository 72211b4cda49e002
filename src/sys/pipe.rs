//! Writes to a descriptor that may be closed, full, or without a reader.
//!
//! The writes are raw system calls, which are no cancellation points and bypass sanitizers.

use std::io::{self, ErrorKind};
use std::os::fd::RawFd;
use std::{mem, ptr};

use super::CancellationGuard;

/// Writes all of `bytes`. A broken pipe or a file size limit is an error, and raises no signal.
pub fn write(descriptor: RawFd, bytes: &[u8]) -> io::Result<()> {
    // SAFETY: all zeros is an empty signal set and a zero timeout.
    unsafe {
        let (mut signals, mut previous_mask) = (mem::zeroed(), mem::zeroed());
        libc::sigaddset(&mut signals, libc::SIGPIPE);
        libc::sigaddset(&mut signals, libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, &mut previous_mask);
        let result = write_unmasked(descriptor, bytes, 0).inspect_err(|error| {
            if matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::FileTooLarge) {
                let _cancellation_guard = CancellationGuard::new();
                libc::sigtimedwait(&signals, ptr::null_mut(), &mem::zeroed());
            }
        });
        libc::pthread_sigmask(libc::SIG_SETMASK, &previous_mask, ptr::null_mut());
        result
    }
}

/// Writes all of `bytes` with the `pwritev2` flags `flags`, and may raise a signal.
pub(super) fn write_unmasked(descriptor: RawFd, mut bytes: &[u8], flags: i32) -> io::Result<()> {
    while !bytes.is_empty() {
        let vector = [io::IoSlice::new(bytes)];
        // SAFETY: `bytes` is readable, and an `IoSlice` is an `iovec`.
        let written = unsafe {
            match flags {
                0 => libc::syscall(libc::SYS_write, descriptor, bytes.as_ptr(), bytes.len()),
                _ => libc::syscall(libc::SYS_pwritev2, descriptor, &vector, 1, !0usize, -1, flags),
            }
        };
        match usize::try_from(written).map_err(|_| io::Error::last_os_error()) {
            Ok(written) => bytes = &bytes[written..],
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let _cancellation_guard = CancellationGuard::new();
                let mut request =
                    libc::pollfd { fd: descriptor, events: libc::POLLOUT, revents: 0 };
                // SAFETY: `request` is one writable `pollfd`.
                unsafe { libc::poll(&mut request, 1, -1) };
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
