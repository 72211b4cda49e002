//! Runs child processes with a timeout, and fails the test if the library contained a panic.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// Only a process that hangs reaches this.
const TIMEOUT: Duration = Duration::from_secs(300);

/// What Rust's panic hook prints, and what the library logs after it catches a panic.
const PANIC_MARKERS: [&str; 2] = ["panicked at", "an internal error"];

/// Polls `condition` until it returns true. Panics with `description` after `TIMEOUT`.
#[track_caller]
pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let start_time = Instant::now();
    while !condition() {
        assert!(start_time.elapsed() < TIMEOUT, "timeout while waiting for {description}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// The exit status and output of a process.
#[derive(Debug)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Returns the report of the first panic in `stderr`.
    pub fn find_panic_message(&self) -> Option<&str> {
        let start = PANIC_MARKERS.iter().find_map(|marker| self.stderr.find(marker))?;
        self.stderr[start..].split("note:").next()
    }
}

/// A child process whose output goes to temporary files. Dropping it kills the process.
pub struct RunningProcess {
    child: Child,
    description: String,
    output_files: [File; 2],
}

impl RunningProcess {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Returns what the process has written to standard output so far.
    pub fn read_stdout(&self) -> String {
        read_file(&self.output_files[0])
    }

    /// Sends SIGKILL, and then behaves as [`RunningProcess::wait`].
    #[track_caller]
    pub fn kill(mut self) -> Outcome {
        self.child.kill().unwrap();
        self.wait()
    }

    /// Waits for the process to exit, and asserts that it reported no panic.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        let outcome = self.wait_allowing_panic();
        if let Some(message) = outcome.find_panic_message() {
            panic!("{} ({}) reported a panic: {message}", self.description, outcome.status);
        }
        outcome
    }

    #[track_caller]
    fn wait_allowing_panic(&mut self) -> Outcome {
        wait_until(&self.description.clone(), || self.has_exited());
        let [stdout, stderr] = self.output_files.each_ref().map(read_file);
        Outcome { status: self.child.wait().unwrap(), stdout, stderr }
    }
}

impl Drop for RunningProcess {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Reads `file` without moving its offset, which the child process shares.
fn read_file(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut bytes, 0).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The ways to run a command. Use these instead of `Command::spawn`, `output` and `status`, which
/// have no timeout and ignore contained panics.
pub trait Run {
    /// Starts the process without waiting for it.
    fn start(&mut self) -> RunningProcess;

    /// Runs the process to its exit, and asserts that it reported no panic.
    #[track_caller]
    fn run(&mut self) -> Outcome {
        self.start().wait()
    }

    /// Runs the process to its exit. Only for tests that cause a panic deliberately.
    #[track_caller]
    fn run_allowing_panic(&mut self) -> Outcome {
        self.start().wait_allowing_panic()
    }

    /// Like [`Run::run`], and also asserts that the exit status is 0.
    #[track_caller]
    fn succeed(&mut self) -> Outcome {
        let outcome = self.run();
        let Outcome { status, stdout, stderr } = &outcome;
        assert!(status.success(), "{status}\n{stdout}\n{stderr}");
        outcome
    }
}

impl Run for Command {
    fn start(&mut self) -> RunningProcess {
        let output_files = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let [stdout, stderr] = output_files.each_ref().map(|file| file.try_clone().unwrap());
        let description = format!("{self:?}");
        let child = self.stdin(Stdio::null()).stdout(stdout).stderr(stderr).spawn();
        RunningProcess { child: child.expect(&description), description, output_files }
    }
}
