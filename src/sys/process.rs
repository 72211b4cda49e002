//! Process state and file system queries that the CLI needs and std lacks.

use std::ffi::CString;
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;
use std::{io, mem, ptr};

/// What an application must inherit unchanged, although Rust's runtime or the CLI changes it.
struct InheritedState {
    /// The dispositions of `MODIFIED_SIGNALS`.
    dispositions: [libc::sighandler_t; 2],
    signal_mask: libc::sigset_t,
    is_stream_closed: [bool; 3],
}

const MODIFIED_SIGNALS: [libc::c_int; 2] = [libc::SIGPIPE, libc::SIGCHLD];

static INHERITED_STATE: OnceLock<InheritedState> = OnceLock::new();

/// Makes an executable call [`save_inherited_state`] before Rust's runtime starts. It is a macro
/// so that only the CLI has this constructor.
#[macro_export]
macro_rules! save_inherited_state_before_main {
    () => {
        #[used]
        #[unsafe(link_section = ".init_array")]
        static SAVE_INHERITED_STATE: extern "C" fn() = $crate::sys::process::save_inherited_state;
    };
}

/// Saves the signal state and which standard streams are closed, for [`restore_state_on_exec`].
pub extern "C" fn save_inherited_state() {
    // SAFETY: the calls only read process state, and all zeros is valid for both structures.
    INHERITED_STATE.get_or_init(|| unsafe {
        let get_disposition = |signal| {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            action.sa_sigaction
        };
        let mut signal_mask = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut signal_mask);
        InheritedState {
            dispositions: MODIFIED_SIGNALS.map(get_disposition),
            signal_mask,
            is_stream_closed: [0, 1, 2].map(|stream| libc::fcntl(stream, libc::F_GETFD) < 0),
        }
    });
}

/// Makes `command` start with the state that [`save_inherited_state`] saved.
pub fn restore_state_on_exec(command: &mut Command) {
    let Some(state) = INHERITED_STATE.get() else { return };
    let restore_state = || {
        // SAFETY: an inherited disposition is `SIG_DFL` or `SIG_IGN`, never a handler. A stream
        // that was closed is now the `/dev/null` that the runtime opened, which nothing owns.
        unsafe {
            for (signal, disposition) in MODIFIED_SIGNALS.into_iter().zip(state.dispositions) {
                libc::signal(signal, disposition);
            }
            for stream in (0..3).filter(|&stream| state.is_stream_closed[stream as usize]) {
                libc::close(stream);
            }
            libc::pthread_sigmask(libc::SIG_SETMASK, &state.signal_mask, ptr::null_mut());
        }
        Ok(())
    };
    // SAFETY: `restore_state` makes only async-signal-safe calls.
    unsafe { command.pre_exec(restore_state) };
}

/// Redirects standard output to standard error, and returns the original standard output.
pub fn redirect_stdout_to_stderr() -> io::Result<File> {
    let original = io::stdout().as_fd().try_clone_to_owned()?;
    // SAFETY: both descriptors stay open.
    if unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(original.into())
}

pub fn get_effective_user_id() -> u32 {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() }
}

/// Returns true if the file system of `path` is known to be mounted `noexec`.
pub fn is_mounted_noexec(path: &Path) -> bool {
    let Ok(path) = CString::new(path.as_os_str().as_bytes()) else { return false };
    // SAFETY: all zeros is a valid `statvfs`, and both pointers outlive the call.
    unsafe {
        let mut status: libc::statvfs = mem::zeroed();
        libc::statvfs(path.as_ptr(), &mut status) == 0 && status.f_flag & libc::ST_NOEXEC != 0
    }
}
