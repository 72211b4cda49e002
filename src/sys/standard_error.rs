//! Finds standard error. An application that closes descriptor 2 gives that number to the next
//! file that it opens, which must not receive our text.

use std::ffi::OsStr;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

use super::CancellationGuard;
use super::descriptor::{Descriptor, open_for_append};

/// Duplicates of a descriptor are searched for below this number.
const MAX_SEARCHED_DESCRIPTOR: i32 = 32;
const MAX_PATH_BYTES: usize = 1024;

/// Nothing later can tell `2>file` from `close(2); open("file")`. No duplicate is kept, since the
/// reader of a pipe would wait for it.
#[used]
#[unsafe(link_section = ".init_array")]
static RECORD_AT_LOAD: extern "C" fn() = {
    extern "C" fn record_original() {
        let errno = super::errno::get();
        get_original();
        super::errno::get_cell().set(errno);
    }
    record_original
};

/// Returns standard error as it was when the library was loaded, and its path. Allocates nothing.
fn get_original() -> Option<(Descriptor, &'static Path)> {
    static ORIGINAL: OnceLock<Option<(Descriptor, [u8; MAX_PATH_BYTES], usize)>> = OnceLock::new();
    let query = || {
        let (descriptor, mut path) = (Descriptor::query(2).filter(|_| is_inheritable())?, [0; _]);
        // SAFETY: `path` has that many writable bytes.
        let length = unsafe {
            libc::readlink(c"/proc/self/fd/2".as_ptr(), path.as_mut_ptr().cast(), MAX_PATH_BYTES)
        };
        Some((descriptor, path, length.max(0) as usize))
    };
    let (descriptor, path, length) = ORIGINAL.get_or_init(query).as_ref()?;
    Some((*descriptor, Path::new(OsStr::from_bytes(&path[..*length]))))
}

/// Returns descriptor 2 if it is the original or a deliberate redirection, and otherwise any
/// duplicate of the original.
pub fn find_descriptor() -> Option<Descriptor> {
    let original_id = get_original().map(|(original, _)| original.file_id);
    let current = Descriptor::query(2)
        .filter(|&current| Some(current.file_id) == original_id || is_redirection(current));
    current.or_else(|| find_duplicate(original_id?))
}

/// Writes to [`find_descriptor`], or else to the path of the original. It takes no lock.
pub fn write(bytes: &[u8]) -> io::Result<()> {
    if let Some(descriptor) = find_descriptor() {
        return descriptor.write(bytes);
    }
    let _cancellation_guard = CancellationGuard::new();
    let original = get_original().filter(|(original, path)| original.is_file_at(path));
    let file = open_for_append(original.ok_or(io::ErrorKind::NotFound)?.1, false)?;
    super::pipe::write(file.as_raw_fd(), bytes)
}

fn is_redirection(current: Descriptor) -> bool {
    is_inheritable()
        && (was_reopened()
            || find_duplicate(current.file_id).is_some()
            || current.is_file_at(Path::new("/dev/null")))
}

/// Both `exec` and `dup2` leave a descriptor without `FD_CLOEXEC`.
fn is_inheritable() -> bool {
    // SAFETY: `F_GETFD` accesses no memory.
    unsafe { libc::fcntl(2, libc::F_GETFD) == 0 }
}

/// Returns a writable descriptor of the file, other than 2.
fn find_duplicate(file_id: (u64, u64)) -> Option<Descriptor> {
    // SAFETY: `F_GETFL` accesses no memory.
    let get_flags = |number| unsafe { libc::fcntl(number, libc::F_GETFL) };
    let is_writable = |number| matches!(get_flags(number) & 3, libc::O_WRONLY | libc::O_RDWR);
    let numbers = (1..MAX_SEARCHED_DESCRIPTOR).filter(|&number| number != 2 && is_writable(number));
    numbers.filter_map(Descriptor::query).find(|other| other.file_id == file_id)
}

/// Returns true if C's `stderr` was opened by `freopen`, which glibc shows in the stream's flags.
#[cfg(target_env = "gnu")]
fn was_reopened() -> bool {
    const IO_TIED_PUT_GET: i32 = 0x400;
    unsafe extern "C" {
        static mut stderr: *mut libc::FILE;
    }
    // SAFETY: glibc never frees its standard streams, and a `FILE` starts with its flags.
    unsafe { libc::fileno(stderr) == 2 && stderr.cast::<i32>().read() & IO_TIED_PUT_GET != 0 }
}

#[cfg(not(target_env = "gnu"))]
fn was_reopened() -> bool {
    false
}
