//! `clshim doctor`: probes every driver alone and with the others, and runs a kernel on every
//! device. Only helper processes load drivers.

mod drivers;
mod probes;
mod report;
mod system;

use std::io::{self, Write};
use std::process::ExitCode;

pub use crate::devices::Args;

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut report = drivers::diagnose_drivers();
    report.notes.extend(system::diagnose_system(&report));
    match args.json {
        true => writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&report)?)?,
        false => report.write_text(&mut io::stdout())?,
    }
    Ok(if report.works { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
