//! Runs code that may crash or hang in a worker process, invisibly to the application.
//!
//! `exec` makes a process raise `SIGCHLD` and visible to `wait`. The application's child is
//! therefore a supervisor that never calls it: it starts the worker, collects its output and
//! enforces the timeout. The supervisor shares the application's memory, so it costs no copy, and
//! makes only raw system calls. No `pthread_atfork` handler runs, except for a [`Job::Fork`].

use std::ffi::{CString, c_char, c_int, c_long, c_void};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};
use std::time::Duration;
use std::{mem, ptr};

use libc::syscall;

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// The interval after the worker has closed its descriptors, which usually means that it exits.
const EXIT_POLL_INTERVAL: Duration = Duration::from_micros(100);
/// The longest that an overloaded machine extends a timeout to.
const MAX_EXTENDED_TIMEOUT: Duration = Duration::from_secs(120);
/// After the worker has exited, this many reads empty its pipes. Its children may go on writing.
const MAX_FINAL_READ_COUNT: u32 = 64;

const MAX_LINE_BYTES: usize = 800;
const SUPERVISOR_STACK_BYTES: usize = 64 << 10;
const WORKER_STACK_BYTES: usize = 512 << 10;

/// The worker's descriptor for [`send_output`]. What it prints goes to another pipe.
const OUTPUT_DESCRIPTOR: c_int = 3;

// `libc` lacks these on Android. They are the same on every architecture.
const ITIMER_REAL: c_int = 0;
const SYS_CLOSE_RANGE: c_long = 436;

static IS_WORKER: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    /// Sanitizers intercept the name `clone`, and assume that it copies the address space.
    #[cfg_attr(target_env = "gnu", link_name = "__clone")]
    fn clone(run: Entry, stack: *mut c_void, flags: c_int, state: *mut c_void, ...) -> c_int;
}

type Entry = unsafe extern "C" fn(*mut c_void) -> c_int;

pub enum Job<'a> {
    /// The arguments of an executable, starting with its path, and its environment.
    Execute(&'a [CString], &'a [CString]),
    /// Runs in a copy of this process, where locks of other threads stay held.
    Call(&'a dyn Fn()),
    /// Runs after a `fork`, so the whole C library works. The application gets a `SIGCHLD`.
    Fork(&'a dyn Fn()),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ExitReason {
    Exited(i32),
    Signaled(i32),
    TimedOut(Duration),
    /// The worker could not be started, or the supervisor was killed.
    #[default]
    Unknown,
}

impl ExitReason {
    /// Returns true for a signal that usually comes from another process.
    pub fn is_external_signal(self) -> bool {
        use libc::{SIGHUP, SIGINT, SIGKILL, SIGTERM};
        matches!(self, ExitReason::Signaled(SIGKILL | SIGTERM | SIGINT | SIGHUP))
    }
}

#[derive(Default)]
pub struct ChildOutput {
    /// The bytes passed to [`send_output`].
    pub bytes: Vec<u8>,
    /// The last line that was printed after the last [`send_message`].
    pub last_output_line: String,
    pub exit_reason: ExitReason,
}

impl ChildOutput {
    /// Returns the lines passed to [`send_message`].
    pub fn list_messages(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.bytes.split(|&byte| byte == b'\n').flat_map(str::from_utf8).filter(|it| !it.is_empty())
    }
}

/// The start of a shared mapping, since Valgrind, qemu-user and `fork` give the supervisor a copy
/// of private memory. The output follows it.
#[repr(C)]
struct SharedState<'a> {
    worker_stack: [u8; WORKER_STACK_BYTES],
    supervisor_stack: [u8; SUPERVISOR_STACK_BYTES],
    job: &'a Job<'a>,
    /// The NULL-terminated arguments and environment of `Job::Execute`.
    lists: [*const *const c_char; 2],
    timeout: Duration,
    exit_reason: ExitReason,
    last_line: LastLine,
    output_capacity: usize,
    output_length: usize,
}

struct LastLine {
    bytes: [u8; MAX_LINE_BYTES],
    length: usize,
    is_complete: bool,
}

pub fn is_worker() -> bool {
    IS_WORKER.load(Relaxed)
}

/// Sends `bytes` from the worker, which restarts the timeout.
pub fn send_output(bytes: &[u8]) {
    let _ = super::pipe::write_unmasked(OUTPUT_DESCRIPTOR, bytes, 0);
}

/// Sends one line from the worker, and discards what it has printed so far.
pub fn send_message(line: &str) {
    let _ = super::pipe::write_unmasked(2, b"\0", 0);
    send_output(&[line.as_bytes(), b"\n"].concat());
}

/// Runs `job` as the worker, and exits without the application's and the drivers' exit handlers.
pub fn run_as_worker(job: &dyn Fn()) -> ! {
    IS_WORKER.store(true, Relaxed);
    let is_ok = catch_unwind(AssertUnwindSafe(job)).is_ok();
    loop {
        // SAFETY: the call terminates the process.
        unsafe { syscall(libc::SYS_exit_group, if is_ok { 0 } else { 101 }) };
    }
}

/// Returns the `RLIMIT_AS` that a worker inherits.
pub fn get_address_space_limit() -> libc::rlim_t {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur
}

/// Runs `job` in a worker, which is killed if it sends nothing for `timeout`. Meanwhile, signals to
/// this thread stay pending, except those that ask the application to terminate and have no handler.
#[cold]
pub fn run(job: &Job, timeout: Duration) -> ChildOutput {
    let (lists, output_capacity) = match *job {
        Job::Execute(arguments, environment) => ([arguments, environment], 64 << 10),
        Job::Call(_) => ([&[][..]; 2], 64 << 10),
        Job::Fork(_) => ([&[][..]; 2], 4 << 20),
    };
    let lists: [Vec<_>; 2] =
        lists.map(|list| list.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect());
    let size = size_of::<SharedState>() + output_capacity;
    let (protection, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is zeroed, and each field for which that is invalid is assigned. This
    // thread does not access it while the supervisor runs.
    unsafe {
        let mapping = libc::mmap(ptr::null_mut(), size, protection, flags, -1, 0);
        if mapping == libc::MAP_FAILED {
            return ChildOutput::default();
        }
        let state = mapping.cast::<SharedState>();
        (*state).job = job;
        (*state).lists = [lists[0].as_ptr(), lists[1].as_ptr()];
        (*state).timeout = timeout;
        (*state).exit_reason = ExitReason::Unknown;
        (*state).output_capacity = output_capacity;
        // The supervisor inherits the mask, so none of the application's handlers runs in it.
        let previous_mask = set_signal_mask(u64::MAX);
        set_signal_mask(previous_mask | !find_unhandled_termination_signals());
        let supervisor = match job {
            Job::Fork(_) => fork_into(supervise, mapping),
            _ => {
                let stack = (&raw mut (*state).supervisor_stack).add(1).cast();
                clone(supervise, stack, libc::CLONE_VM | libc::CLONE_VFORK, mapping)
            }
        };
        if supervisor > 0 {
            syscall(libc::SYS_wait4, supervisor, 0usize, libc::__WALL, 0usize);
        }
        set_signal_mask(previous_mask);
        let line = &(*state).last_line;
        let line = String::from_utf8_lossy(&line.bytes[..line.length]);
        let output = ChildOutput {
            bytes: std::slice::from_raw_parts(state.add(1).cast(), (*state).output_length).to_vec(),
            last_output_line: line.trim().chars().take(200).collect(),
            exit_reason: (*state).exit_reason,
        };
        libc::munmap(mapping, size);
        output
    }
}

/// Sets this thread's mask, in which bit N - 1 blocks signal N. Returns the previous one.
fn set_signal_mask(mask: u64) -> u64 {
    let mut previous = 0u64;
    // SAFETY: both sets have the kernel's size.
    unsafe {
        syscall(libc::SYS_rt_sigprocmask, libc::SIG_SETMASK, &mask, &raw mut previous, 8usize)
    };
    previous
}

/// The kernel's `sigaction` starts with the handler, and is no larger than this.
type SignalAction = [usize; 5];

fn find_unhandled_termination_signals() -> u64 {
    let is_default = |signal: &c_int| {
        let mut action: SignalAction = [1; _];
        // SAFETY: `action` is writable.
        unsafe { syscall(libc::SYS_rt_sigaction, *signal, 0usize, &raw mut action, 8usize) };
        action[0] == libc::SIG_DFL
    };
    let signals = [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
    signals.into_iter().filter(is_default).fold(0, |mask, signal| mask | 1 << (signal - 1))
}

/// Runs `entry` in a forked child. Returns its process id, or -1.
unsafe fn fork_into(entry: Entry, mapping: *mut c_void) -> c_int {
    // SAFETY: the child exits without returning into the application.
    unsafe {
        match libc::fork() {
            0 => libc::_exit(entry(mapping)),
            child => child,
        }
    }
}

unsafe extern "C" fn supervise(mapping: *mut c_void) -> c_int {
    let state = mapping.cast::<SharedState>();
    // SAFETY: `run` initialized the state. This process has its own descriptors and signal actions.
    unsafe {
        set_signal_mask(u64::MAX);
        syscall(libc::SYS_prctl, libc::PR_SET_PDEATHSIG, libc::SIGKILL as usize);
        let default_action: SignalAction = [0; _];
        for signal in 1..=64 {
            syscall(libc::SYS_rt_sigaction, signal, &default_action, 0usize, 8usize);
        }
        // Android kills an application for an unknown system call.
        if cfg!(target_os = "android") || syscall(SYS_CLOSE_RANGE, 0, u32::MAX, 0) != 0 {
            (0..4096).for_each(|descriptor| _ = syscall(libc::SYS_close, descriptor));
        }
        // The pipes get the lowest numbers, so their write ends are 1 and `OUTPUT_DESCRIPTOR`.
        let mut pipes = [[-1; 2]; 2];
        pipes.iter_mut().for_each(|pipe| _ = syscall(libc::SYS_pipe2, ptr::from_mut(pipe), 0));
        let stack = (&raw mut (*state).worker_stack).add(1).cast();
        let worker = match (*state).job {
            _ if pipes != [[0, 1], [2, OUTPUT_DESCRIPTOR]] => -1,
            Job::Execute(..) => {
                clone(work, stack, libc::SIGCHLD | libc::CLONE_VM | libc::CLONE_VFORK, mapping)
            }
            Job::Call(_) => clone(work, stack, libc::SIGCHLD, mapping),
            Job::Fork(_) => fork_into(work, mapping),
        };
        if worker > 0 {
            pipes.iter().for_each(|[_, write_end]| _ = syscall(libc::SYS_close, *write_end));
            (*state).exit_reason =
                collect_output(state, worker, pipes.map(|[read_end, _]| read_end));
        }
    }
    0
}

/// Reads the pipes for printed text and for output, until `worker` has exited or is killed.
///
/// # Safety
/// `state` is the mapping of `run`, and `worker` is a child of this process.
unsafe fn collect_output(state: *mut SharedState, worker: c_int, pipes: [c_int; 2]) -> ExitReason {
    let mut requests = pipes.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
    let (mut idle_time, mut initial_run_delay) = (Duration::ZERO, Duration::ZERO);
    let (mut status, mut last_poll_time) = (0, read_clock());
    // SAFETY: guaranteed by the caller, and each pointer is to a local variable.
    unsafe {
        while syscall(libc::SYS_wait4, worker, &raw mut status, libc::WNOHANG, 0usize) == 0 {
            let is_open = requests.iter().any(|request| request.fd >= 0);
            let previous_length = (*state).output_length;
            read_pipes(
                state,
                &mut requests,
                if is_open { POLL_INTERVAL } else { EXIT_POLL_INTERVAL },
            );
            // A long interval means that the application was stopped, or the machine suspended.
            let now = read_clock();
            idle_time +=
                now.saturating_sub(mem::replace(&mut last_poll_time, now)).min(5 * POLL_INTERVAL);
            if (*state).output_length != previous_length {
                (idle_time, initial_run_delay) = (Duration::ZERO, read_run_delay(worker));
            }
            // On an overloaded machine, a working driver spends most of its time waiting for a CPU.
            let is_starved =
                || read_run_delay(worker).saturating_sub(initial_run_delay) > idle_time * 3 / 4;
            if idle_time > (*state).timeout && (idle_time > MAX_EXTENDED_TIMEOUT || !is_starved()) {
                syscall(libc::SYS_kill, -worker, libc::SIGKILL);
                syscall(libc::SYS_kill, worker, libc::SIGKILL);
                // A worker that hangs inside the kernel never exits, so it is not waited for.
                return ExitReason::TimedOut((*state).timeout);
            }
        }
        (0..MAX_FINAL_READ_COUNT).all(|_| read_pipes(state, &mut requests, Duration::ZERO));
    }
    match libc::WIFSIGNALED(status) {
        true => ExitReason::Signaled(libc::WTERMSIG(status)),
        false => ExitReason::Exited(libc::WEXITSTATUS(status)),
    }
}

/// Reads once from each pipe that is ready within `timeout`, which is below a second. Returns true
/// if any was ready.
///
/// # Safety
/// `state` is the mapping of `run`.
unsafe fn read_pipes(
    state: *mut SharedState,
    requests: &mut [libc::pollfd; 2],
    timeout: Duration,
) -> bool {
    let (mut timeout, mut text) = ([0, timeout.subsec_nanos() as c_long], [0u8; 4096]);
    // SAFETY: guaranteed by the caller, and each buffer has the length that is passed with it.
    unsafe {
        if syscall(libc::SYS_ppoll, requests.as_mut_ptr(), 2, &raw mut timeout, 0usize, 0usize) <= 0
        {
            return false;
        }
        let read = |request: &mut libc::pollfd, buffer: *mut u8, capacity: usize| {
            let length = (request.revents != 0)
                .then(|| syscall(libc::SYS_read, request.fd, buffer, capacity));
            if length.is_some_and(|length| length <= 0) {
                syscall(libc::SYS_close, mem::replace(&mut request.fd, -1));
            }
            length.unwrap_or(0).max(0) as usize
        };
        let length = read(&mut requests[0], text.as_mut_ptr(), text.len());
        text[..length].iter().for_each(|&byte| (*state).last_line.push(byte));
        let used = (*state).output_length;
        let free = state.add(1).cast::<u8>().add(used);
        (*state).output_length += read(&mut requests[1], free, (*state).output_capacity - used);
    }
    true
}

impl LastLine {
    fn push(&mut self, byte: u8) {
        match byte {
            0 => self.length = 0,
            b'\n' => self.is_complete = true,
            _ => {
                if mem::take(&mut self.is_complete) {
                    self.length = 0;
                }
                if let Some(slot) = self.bytes.get_mut(self.length) {
                    *slot = byte;
                    self.length += 1;
                }
            }
        }
    }
}

fn read_clock() -> Duration {
    let mut time: [c_long; 2] = [0; _];
    // SAFETY: `time` has the layout of the kernel's `timespec`.
    unsafe { syscall(libc::SYS_clock_gettime, libc::CLOCK_MONOTONIC, &raw mut time) };
    Duration::new(time[0] as u64, time[1] as u32)
}

/// Returns how long process `pid` has been runnable but not running. Allocates nothing.
fn read_run_delay(pid: c_int) -> Duration {
    let (mut path, mut times) = ([0u8; 32], [0u8; 64]);
    let _ = write!(&mut path[..], "/proc/{pid}/schedstat");
    // SAFETY: `path` ends with a zero, and `times` is writable.
    unsafe {
        let file = syscall(libc::SYS_openat, libc::AT_FDCWD, path.as_ptr(), libc::O_RDONLY);
        syscall(libc::SYS_read, file, times.as_mut_ptr(), times.len());
        syscall(libc::SYS_close, file);
    }
    let field = times.split(|&byte| byte == b' ').nth(1).and_then(|it| str::from_utf8(it).ok());
    Duration::from_nanos(field.and_then(|nanoseconds| nanoseconds.parse().ok()).unwrap_or(0))
}

unsafe extern "C" fn work(mapping: *mut c_void) -> c_int {
    let state = mapping.cast::<SharedState>();
    // SAFETY: `run` initialized the state, and all zeros is a limit of 0.
    unsafe {
        // The application's terminal, and signals to its process group, must not reach the worker.
        syscall(libc::SYS_setsid);
        syscall(libc::SYS_prctl, libc::PR_SET_PDEATHSIG, libc::SIGKILL as usize);
        let no_core_dump = mem::zeroed::<libc::rlimit64>();
        syscall(libc::SYS_prlimit64, 0, libc::RLIMIT_CORE, &no_core_dump, 0usize);
        syscall(libc::SYS_dup3, 1, 2, 0);
        syscall(libc::SYS_close, 0);
        syscall(libc::SYS_openat, libc::AT_FDCWD, c"/dev/null".as_ptr(), libc::O_RDONLY);
        set_signal_mask(0);
        match ((*state).job, (*state).lists) {
            (Job::Execute(..), [arguments, environment]) => {
                syscall(libc::SYS_execve, *arguments, arguments, environment);
            }
            (Job::Call(job) | Job::Fork(job), _) => run_as_worker(job),
        }
    }
    127
}

/// Makes a `Job::Call` exit without output within milliseconds if it sleeps, as on a held lock.
/// A timeout that short would also hit a worker that only waits for a processor.
pub(super) fn exit_when_blocked() {
    static INITIAL_SLEEP_COUNT: AtomicIsize = AtomicIsize::new(0);
    fn get_sleep_count() -> isize {
        // SAFETY: all zeros is a valid `rusage`, and the call is async-signal-safe.
        unsafe {
            let mut usage: libc::rusage = mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage.ru_nvcsw as isize
        }
    }
    extern "C" fn exit_if_slept(_: c_int) {
        if get_sleep_count() > INITIAL_SLEEP_COUNT.load(Relaxed) {
            // SAFETY: the call terminates the process.
            unsafe { syscall(libc::SYS_exit_group, 1) };
        }
    }
    INITIAL_SLEEP_COUNT.store(get_sleep_count(), Relaxed);
    let interval = libc::timeval { tv_sec: 0, tv_usec: 20_000 };
    let timer = libc::itimerval { it_interval: interval, it_value: interval };
    // SAFETY: the calls affect only the worker.
    unsafe {
        libc::signal(libc::SIGALRM, exit_if_slept as *const () as libc::sighandler_t);
        syscall(libc::SYS_setitimer, ITIMER_REAL, &timer, 0usize);
    }
}

#[cfg(test)]
mod tests {
    mod host {
        use super::super::*;

        const TIMEOUT: Duration = Duration::from_secs(60);

        fn run_script(script: &str, timeout: Duration) -> ChildOutput {
            let arguments = ["/bin/sh", "-c", script].map(|it| CString::new(it).unwrap());
            run(&Job::Execute(&arguments, &[c"NAME=value".into()]), timeout)
        }

        #[test]
        fn returns_the_output_of_each_kind_of_job() {
            let executed = run_script("echo $NAME >&3; test ! -e /proc/$$/fd/4", TIMEOUT);
            assert_eq!(
                (&*executed.bytes, executed.exit_reason),
                (&b"value\n"[..], ExitReason::Exited(0))
            );
            let job = || send_output(&[1, 0, 2]);
            assert_eq!(run(&Job::Call(&job), TIMEOUT).bytes, [1, 0, 2]);
            assert_eq!(run(&Job::Fork(&job), TIMEOUT).bytes, [1, 0, 2]);
            let missing = run(&Job::Execute(&[c"/missing".into()], &[]), TIMEOUT);
            assert_eq!(missing.exit_reason, ExitReason::Exited(127));
        }

        #[test]
        fn keeps_the_last_of_many_printed_lines_and_the_signal() {
            let output = run_script("/usr/bin/seq 100000; echo >&2; kill -ABRT $$", TIMEOUT);
            assert_eq!(output.last_output_line, "100000");
            assert_eq!(output.exit_reason, ExitReason::Signaled(libc::SIGABRT));
        }

        #[test]
        fn kills_a_job_at_the_timeout_also_after_it_has_closed_its_descriptors() {
            let timeout = Duration::from_millis(20);
            for script in ["/bin/sleep 1000", "exec >&- 2>&- 3>&-; /bin/sleep 1000"] {
                assert_eq!(run_script(script, timeout).exit_reason, ExitReason::TimedOut(timeout));
            }
        }
    }
}
