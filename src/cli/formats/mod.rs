//! The report formats.

pub mod calls;
pub mod chrome;
pub mod extract;
pub mod html;
mod launch_arguments;
pub mod notes;
pub mod table;
mod tables;
pub mod text;
mod time_range;
mod timeline;

use std::io::{self, Write};

use clshim::format::text::to_printable;
pub use time_range::TimeRange;

/// A write of this size bypasses the buffer of a report's destination.
pub const OUTPUT_BUFFER_BYTES: usize = 256 << 10;

/// Prints `message` to standard error with control characters escaped, and ignores write errors.
pub fn print_message(message: &str) {
    let _ = writeln!(io::stderr(), "clshim: {}", to_printable(message.as_bytes()));
}
