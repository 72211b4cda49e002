//! A process that shares the CLI's process group, and reports the signals that it has received.
//!
//! The receiver of a signal cannot tell whether it was sent to the process or to its group. The
//! monitor receives only the second kind. It has a name of its own, so that `pkill clshim` does not
//! signal it together with the CLI.

use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, Stdio};

use clshim::sys::signals::{self, BlockedSignals, ReceivedSignal};

const PROCESS_NAME: &str = "signal-monitor";

/// Has bit N set for signal number N.
pub type SignalMask = u128;

pub fn create_signal_mask(signals: &[ReceivedSignal]) -> SignalMask {
    signals.iter().fold(0, |mask, signal| mask | 1 << signal.number)
}

pub struct SignalMonitor(Child);

impl SignalMonitor {
    /// Starts the monitor. The caller has blocked the termination signals, so it inherits them blocked.
    pub fn spawn() -> io::Result<SignalMonitor> {
        let mut command = Command::new("/proc/self/exe");
        command.arg0(PROCESS_NAME).env_clear();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        command.spawn().map(SignalMonitor)
    }

    /// Returns the signals that the monitor has received since the last call.
    pub fn take_signals(&mut self) -> Option<SignalMask> {
        // The group may have been stopped, and only the CLI continued.
        signals::send_signal(&self.0, signals::SIGCONT);
        let mut response = [0; _];
        self.0.stdin.as_mut()?.write_all(&[0]).ok()?;
        self.0.stdout.as_mut()?.read_exact(&mut response).ok()?;
        Some(SignalMask::from_ne_bytes(response))
    }
}

impl Drop for SignalMonitor {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Returns true if this process was started by [`SignalMonitor::spawn`].
pub fn is_signal_monitor() -> bool {
    std::env::args_os().eq([PROCESS_NAME])
}

/// Answers each byte on standard input with the pending signals, until the CLI has exited.
pub fn run_signal_monitor() -> ExitCode {
    let blocked = BlockedSignals::new(&signals::list_termination_signals());
    let respond = || -> io::Result<()> {
        io::stdin().read_exact(&mut [0])?;
        io::stdout().write_all(&create_signal_mask(&blocked.take_pending()).to_ne_bytes())?;
        io::stdout().flush()
    };
    while respond().is_ok() {}
    ExitCode::SUCCESS
}
