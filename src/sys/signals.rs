//! Synchronous signal handling for the CLI. The library's own code calls none of this.

use std::ffi::{CStr, c_int};
use std::process::Child;
use std::{mem, ptr};

pub use libc::{SIGCHLD, SIGCONT, SIGINT, SIGQUIT};

/// Returns the signals that terminate a process by default, except `SIGKILL` and those of faults.
pub fn list_termination_signals() -> Vec<c_int> {
    use libc::*;
    let standard = [SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];
    let rare = [SIGPIPE, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGIO, SIGPWR];
    standard.into_iter().chain(rare).chain(SIGRTMIN()..=SIGRTMAX()).collect()
}

#[derive(Clone, Copy)]
pub struct ReceivedSignal {
    pub number: c_int,
    /// The sending process, or `None` if the kernel generated the signal.
    pub sender_pid: Option<u32>,
}

/// Blocks signals in this thread, so that they stay pending until they are accepted. Dropping it
/// discards the pending ones and restores the signal mask.
pub struct BlockedSignals {
    set: libc::sigset_t,
    previous_mask: libc::sigset_t,
}

impl BlockedSignals {
    pub fn new(signals: &[c_int]) -> Self {
        // SAFETY: all zeros is a valid `sigset_t`, and the calls write only the two sets.
        unsafe {
            let (mut set, mut previous_mask) = (mem::zeroed(), mem::zeroed());
            libc::sigemptyset(&mut set);
            for &signal in signals {
                libc::sigaddset(&mut set, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &set, &mut previous_mask);
            BlockedSignals { set, previous_mask }
        }
    }

    /// Waits for one of the signals. Returns `None` if interrupted, as by `SIGCONT` after a stop.
    pub fn wait_for_signal(&self) -> Option<ReceivedSignal> {
        self.accept_signal(None)
    }

    /// Accepts the signals that are pending, without waiting.
    pub fn take_pending(&self) -> Vec<ReceivedSignal> {
        // SAFETY: all zeros is a valid `timespec`.
        let no_wait: libc::timespec = unsafe { mem::zeroed() };
        std::iter::from_fn(|| self.accept_signal(Some(&no_wait))).collect()
    }

    fn accept_signal(&self, timeout: Option<&libc::timespec>) -> Option<ReceivedSignal> {
        let timeout = timeout.map_or(ptr::null(), ptr::from_ref);
        // SAFETY: all zeros is a valid `siginfo_t`, and `si_pid` is set if a process is the sender.
        unsafe {
            let mut info: libc::siginfo_t = mem::zeroed();
            let number = libc::sigtimedwait(&self.set, &mut info, timeout);
            let sender_pid = (info.si_code <= 0).then(|| info.si_pid() as u32);
            (number > 0).then_some(ReceivedSignal { number, sender_pid })
        }
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        self.take_pending();
        // SAFETY: the mask is the one that `pthread_sigmask` returned.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.previous_mask, ptr::null_mut()) };
    }
}

pub fn reset_disposition(signal: c_int) {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// Sends `signal` to `child`, which must not have been reaped: its id may then be reused.
pub fn send_signal(child: &Child, signal: c_int) {
    // SAFETY: `kill` accesses no memory.
    unsafe { libc::kill(child.id() as libc::pid_t, signal) };
}

pub fn is_in_own_process_group(child: &Child) -> bool {
    // SAFETY: `getpgid` accesses no memory.
    unsafe { libc::getpgid(child.id() as libc::pid_t) == libc::getpgid(0) }
}

/// Terminates this process by `signal`, without a core dump. Returns if the signal is not fatal.
pub fn terminate_by_signal(signal: c_int) {
    reset_disposition(signal);
    // SAFETY: both calls affect only this process, and access no memory.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::raise(signal);
    }
}

/// Returns the description of `signal`, such as `Segmentation fault`.
pub fn describe_signal(signal: c_int) -> String {
    // SAFETY: `strsignal` returns a string for any number, valid until this thread's next call.
    unsafe { CStr::from_ptr(libc::strsignal(signal)) }.to_string_lossy().into()
}
