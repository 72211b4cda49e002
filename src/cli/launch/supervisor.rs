//! Runs the application as a child, transparently: each signal reaches it once, and its exit status
//! becomes the CLI's.
//!
//! The child stays in the CLI's process group, so job control and the terminal work as without the
//! CLI. A signal to the group therefore reaches it directly, and must not be forwarded.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::time::Duration;

use clshim::sys::signals::{self, BlockedSignals, ReceivedSignal, SIGCHLD, SIGINT, SIGQUIT};

use super::signal_monitor::{SignalMonitor, create_signal_mask};

/// `timeout` and service managers signal the CLI first and the other processes next. Copies of a
/// signal that arrive within this time count as one.
const COALESCING_DELAY: Duration = Duration::from_millis(50);

/// Runs `command` until it exits. The caller must have no other thread.
pub fn run_supervised(mut command: Command) -> io::Result<ExitStatus> {
    // If it were ignored, the kernel would discard the child's status.
    signals::reset_disposition(SIGCHLD);
    let blocked =
        BlockedSignals::new(&[signals::list_termination_signals(), vec![SIGCHLD]].concat());
    let mut child = command.spawn()?;
    // It starts after the child, so that it receives no signal that the child does not.
    let mut monitor = SignalMonitor::spawn().ok();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if let Some(signal) = blocked.wait_for_signal().filter(|signal| signal.number != SIGCHLD) {
            std::thread::sleep(COALESCING_DELAY);
            forward_signals(signal, &blocked, monitor.as_mut(), &child);
        }
    }
}

/// Sends `first` and the pending signals to `child`, except those that it has received itself.
fn forward_signals(
    first: ReceivedSignal,
    blocked: &BlockedSignals,
    mut monitor: Option<&mut SignalMonitor>,
    child: &Child,
) {
    let (mut received, mut group_mask) = (vec![first], 0);
    // Repeats until no signal arrives, so that the monitor's copy of each is read with the CLI's.
    loop {
        group_mask |= monitor.as_mut().and_then(|monitor| monitor.take_signals()).unwrap_or(0);
        let pending = blocked.take_pending();
        if pending.is_empty() {
            break;
        }
        received.extend(pending);
    }
    received.retain(|signal| signal.sender_pid != Some(child.id()));
    if signals::is_in_own_process_group(child) {
        // A terminal's keys signal the group. This holds even if the monitor could not start.
        received.retain(|signal| {
            !matches!((signal.number, signal.sender_pid), (SIGINT | SIGQUIT, None))
        });
        received.retain(|signal| group_mask & 1 << signal.number == 0);
    }
    let mask = create_signal_mask(&received);
    for signal in
        signals::list_termination_signals().into_iter().filter(|signal| mask & 1 << signal != 0)
    {
        signals::send_signal(child, signal);
    }
}

/// Terminates the CLI by the signal in `status`, or returns its exit code.
pub fn exit_with_status(status: ExitStatus) -> ExitCode {
    let Some(signal) = status.signal() else {
        return ExitCode::from(status.code().unwrap_or(1) as u8);
    };
    signals::terminate_by_signal(signal);
    ExitCode::from(128 + signal as u8)
}
