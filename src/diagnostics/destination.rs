//! Where traces go. Each write is one append, so other processes may share, truncate or rotate
//! the file.

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::sys::descriptor::{Descriptor, open_for_append};
use crate::sys::{CancellationGuard, clock, standard_error};

/// How often the path is checked for a new file.
const ROTATION_CHECK_INTERVAL_NS: u64 = 1_000_000;
/// If the application or a driver has run for less than this since the last write, the descriptor
/// is not verified, which costs a third of a write: closing it and opening a file takes longer.
const MAX_UNVERIFIED_GAP_NS: u64 = 750;
/// Limits such a series of writes, during which another thread may reuse the descriptor.
const MAX_UNVERIFIED_NS: u64 = 100_000;

pub struct Destination {
    target: Target,
    /// The descriptor of the last write, and until when it may be used without verification.
    last_write: Option<(Descriptor, u64)>,
    verification_time: u64,
}

enum Target {
    Disabled,
    StandardError,
    StandardOutput(Descriptor),
    File(LogFile),
}

struct LogFile {
    path: PathBuf,
    is_exclusive: bool,
    descriptor: Descriptor,
    last_check_time: u64,
}

impl Destination {
    pub const DISABLED: Destination = Destination::new(Target::Disabled);
    pub const STANDARD_ERROR: Destination = Destination::new(Target::StandardError);

    const fn new(target: Target) -> Destination {
        Destination { target, last_write: None, verification_time: 0 }
    }

    /// Opens `pattern`, in which `%p` is the process id. If `is_exclusive` and another process has
    /// opened the file exclusively, it opens `FILE.PID`: their open lines would interleave.
    pub fn open(pattern: &Path, is_exclusive: bool) -> io::Result<Destination> {
        let path = substitute_process_id(pattern);
        let find_stream = |number| Descriptor::query(number).filter(|it| it.is_file_at(&path));
        let target = match (find_stream(2), find_stream(1)) {
            (Some(_), _) => Target::StandardError,
            (_, Some(output)) => Target::StandardOutput(output),
            _ => Target::File(LogFile::open(path, is_exclusive)?),
        };
        Ok(Destination::new(target))
    }

    pub fn is_standard_error(&self) -> bool {
        matches!(self.target, Target::StandardError)
    }

    /// Writes `text`, after verifying that the application has not reused the descriptor.
    /// `is_continuation` means that `text` completes the line of the last write, and `now` is when
    /// this thread last entered clshim.
    pub fn write(&mut self, text: &[u8], is_continuation: bool, now: u64) -> io::Result<()> {
        if let Some((descriptor, _)) = self.last_write.take().filter(|&(_, expiry)| now < expiry) {
            match self.write_to(descriptor, text, now) {
                Err(_) if !descriptor.is_valid() => {}
                result => return result,
            }
        }
        self.verification_time = now;
        let descriptor = match &mut self.target {
            Target::Disabled => return Ok(()),
            Target::StandardError => match standard_error::find_descriptor() {
                Some(descriptor) => descriptor,
                // The application may still restore descriptor 2, so a failure is not final.
                None => return standard_error::write(text).or(Ok(())),
            },
            Target::StandardOutput(descriptor) if descriptor.is_valid() => *descriptor,
            Target::StandardOutput(_) => {
                return Err(io::Error::other("the application has replaced standard output"));
            }
            Target::File(file) => file.get_descriptor(now, is_continuation)?,
        };
        self.write_to(descriptor, text, now)
    }

    fn write_to(&mut self, descriptor: Descriptor, text: &[u8], now: u64) -> io::Result<()> {
        descriptor.write_at_time(text, now)?;
        let expiry = clock::now() + MAX_UNVERIFIED_GAP_NS;
        self.last_write =
            Some((descriptor, expiry.min(self.verification_time + MAX_UNVERIFIED_NS)));
        Ok(())
    }
}

impl LogFile {
    fn open(mut path: PathBuf, is_exclusive: bool) -> io::Result<LogFile> {
        let _cancellation_guard = CancellationGuard::new();
        let mut file = open_for_append(&path, true)?;
        let is_regular = file.metadata()?.is_file();
        while is_exclusive && is_regular && matches!(file.try_lock(), Err(TryLockError::WouldBlock))
        {
            path.as_mut_os_string().push(format!(".{}", std::process::id()));
            file = open_for_append(&path, true)?;
        }
        let descriptor = Descriptor::duplicate(&file)?;
        if is_regular && read_last_byte(&path).is_ok_and(|byte| byte != b'\n') {
            descriptor.write(super::ELLIPSIS)?;
        }
        Ok(LogFile { path, is_exclusive, descriptor, last_check_time: clock::now() })
    }

    /// Reopens the path if the application has closed the descriptor, or if the file has been
    /// renamed or deleted. A line ends in the file in which it began, if that is still open.
    fn get_descriptor(&mut self, now: u64, is_continuation: bool) -> io::Result<Descriptor> {
        let mut is_rotated = false;
        if !is_continuation && now > self.last_check_time + ROTATION_CHECK_INTERVAL_NS {
            self.last_check_time = now;
            is_rotated =
                self.descriptor.is_regular_file() && !self.descriptor.is_file_at(&self.path);
        }
        let is_valid = self.descriptor.is_valid();
        if is_rotated || !is_valid {
            match LogFile::open(self.path.clone(), self.is_exclusive) {
                Ok(file) if is_valid => std::mem::replace(self, file).descriptor.close(),
                Ok(file) => *self = file,
                // The path is out of reach, as after `chroot`, but the open file still works.
                Err(_) if is_valid => {}
                Err(error) => return Err(error),
            }
        }
        Ok(self.descriptor)
    }
}

/// A process that crashed in a call leaves its last line open.
fn read_last_byte(path: &Path) -> io::Result<u8> {
    let (mut file, mut byte) = (File::open(path)?, [0]);
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut byte).map(|()| byte[0])
}

fn substitute_process_id(pattern: &Path) -> PathBuf {
    let (mut path, mut rest) = (Vec::new(), pattern.as_os_str().as_bytes());
    while let Some(index) = rest.array_windows().position(|pair| pair == b"%p") {
        path.extend(&rest[..index]);
        let _ = write!(path, "{}", std::process::id());
        rest = &rest[index + 2..];
    }
    OsString::from_vec([&path, rest].concat()).into()
}
