//! The `clshim` CLI. The library records; all analysis happens here.

#![deny(unsafe_code)]

mod analysis;
mod cache;
mod capture;
mod check;
mod devices;
mod diff;
mod doctor;
mod embedded_library;
mod events;
mod formats;
mod inspect;
mod install;
mod launch;
mod reader;
mod record;
mod replay;
mod report;
mod summary;
mod units;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use clshim::config::Setting;

/// The exit status if the CLI itself fails. 1 is reserved for a verdict, such as `diff`'s.
const EXIT_ERROR: u8 = 2;

/// Runs OpenCL applications on any driver, and traces, explains and profiles them.
#[derive(Parser)]
#[command(name = "clshim", version, after_long_help = format_settings_help())]
enum Cli {
    /// Run an application on clshim; explains errors by default
    Run(launch::LaunchArgs),
    /// Run an application, save a recording, and print the summary
    Record(record::Args),
    /// Run an application, and find the mistakes that drivers accept or crash on
    Check(check::Args),
    /// Run an application, and save launches with their inputs and outputs
    Capture(capture::Args),
    /// Run captured launches alone, on any device, and compare their outputs
    Replay(replay::Args),
    /// Read a recording
    Report(report::Args),
    /// Compare two recordings; the exit status gates CI
    Diff(diff::Args),
    /// Show or empty the build cache of `--cache`
    #[command(subcommand)]
    Cache(cache::Command),
    /// List the devices that applications will see
    Devices(devices::Args),
    /// Diagnose why a driver or device is missing, and print the fix
    Doctor(doctor::Args),
    /// Identify a device binary and list its kernels
    Inspect(inspect::Args),
    /// Write out the library, headers, pkg-config and CMake files
    Install(install::Args),
}

clshim::save_inherited_state_before_main!();

fn main() -> ExitCode {
    if launch::is_signal_monitor() {
        return launch::run_signal_monitor();
    }
    if replay::is_worker() {
        return replay::run_worker();
    }
    let result = match Cli::parse() {
        Cli::Run(args) => args.exec_application(),
        Cli::Record(args) => record::run(args),
        Cli::Check(args) => check::run(args),
        Cli::Capture(args) => capture::run(args),
        Cli::Replay(args) => replay::run(args),
        Cli::Report(args) => report::run(args),
        Cli::Diff(args) => diff::run(args),
        Cli::Cache(command) => cache::run(command),
        Cli::Devices(args) => devices::run(args),
        Cli::Doctor(args) => doctor::run(args),
        Cli::Inspect(args) => inspect::run(args),
        Cli::Install(args) => install::run(args, Cli::command()),
    };
    result.unwrap_or_else(|error| {
        // A reader such as `head` may close the pipe early.
        let cause = error.root_cause().downcast_ref::<std::io::Error>();
        if cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        formats::print_message(&format!("{error:#}"));
        ExitCode::from(EXIT_ERROR)
    })
}

fn format_settings_help() -> String {
    let line = |setting: &Setting| format!("\n  {}\n          {}", setting.name(), setting.help());
    format!("Environment:{}", Setting::ALL.iter().map(line).collect::<String>())
}
