//! Starts an application on the embedded library, and waits for it.

mod bypass;
mod command;
mod signal_monitor;
mod supervisor;

pub use bypass::find_reason as find_bypass_reason;
pub use command::{LaunchArgs, pass_setting};
pub use signal_monitor::{is_signal_monitor, run_signal_monitor};
pub use supervisor::{exit_with_status, run_supervised};
