//! The options that every subcommand which runs an application has, and the resulting environment.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use clshim::config::{Setting, TraceCategories};
use clshim::sys::process::restore_state_on_exec;

use super::bypass;
use crate::embedded_library::{SONAME, extract_library};
use crate::formats::print_message;

#[derive(clap::Args)]
pub struct LaunchArgs {
    #[arg(long, value_name = "LIST", help = Setting::Trace.help())]
    #[arg(value_parser = validate_trace_categories, allow_negative_numbers = true)]
    trace: Option<String>,
    #[arg(long, value_name = "SEL", help = Setting::Devices.help())]
    devices: Option<OsString>,
    /// Reuse the binaries of earlier builds; see `clshim cache`
    #[arg(long)]
    cache: bool,
    #[arg(long, value_name = "DIR", help = Setting::Sources.help())]
    sources: Option<OsString>,
    #[arg(long, value_name = "TEXT", help = Setting::BuildOptions.help(), allow_hyphen_values = true)]
    build_options: Option<OsString>,
    /// The application, and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    #[arg(value_hint = clap::ValueHint::CommandWithArguments)]
    pub command_line: Vec<OsString>,
}

fn validate_trace_categories(list: &str) -> Result<String, String> {
    list.parse::<TraceCategories>().map(|_| list.to_owned())
}

impl LaunchArgs {
    /// Implements `clshim run`: replaces this process with the application.
    pub fn exec_application(&self) -> anyhow::Result<ExitCode> {
        if let Some(warning) = bypass::find_warning(&self.command_line) {
            print_message(&warning);
        }
        Ok(self.report_start_failure(&self.create_command("errors")?.exec()))
    }

    /// Returns the application's command. `default_trace` applies if neither `--trace` nor
    /// `CLSHIM_TRACE` is set.
    pub fn create_command(&self, default_trace: &str) -> anyhow::Result<Command> {
        let directory = extract_library()?;
        let mut command = Command::new(&self.command_line[0]);
        command.args(&self.command_line[1..]);
        for &setting in Setting::ALL {
            if let Some(value) = setting.get() {
                pass_setting(&mut command, setting, value);
            }
        }
        let trace = self.trace.as_ref().map(OsString::from).or_else(|| Setting::Trace.get());
        pass_setting(&mut command, Setting::Trace, trace.unwrap_or(default_trace.into()));
        for (setting, value) in [
            (Setting::Devices, self.devices.as_deref()),
            (Setting::BuildCache, self.cache.then_some("1".as_ref())),
            (Setting::Sources, self.sources.as_deref()),
            (Setting::BuildOptions, self.build_options.as_deref()),
        ] {
            value.inspect(|value| pass_setting(&mut command, setting, value));
        }
        // Preloading misses an application that opens `libOpenCL.so`, and the search path misses
        // one that bundles a renamed loader.
        command.env("LD_PRELOAD", insert_into_preload(&directory.join(SONAME)));
        prepend_to_variable(&mut command, "LD_LIBRARY_PATH", directory.as_os_str());
        // Both miss an application that opens its loader by path, or links it statically.
        let mut layers = Setting::Layers.get_paths();
        layers.retain(|layer| *layer != directory.join(SONAME));
        layers.push(directory.join(SONAME));
        let layers: Vec<_> = layers.into_iter().map(OsString::from).collect();
        pass_setting(&mut command, Setting::Layers, layers.join(OsStr::new(":")));
        // AddressSanitizer does not start behind a preloaded library, which might replace `malloc`.
        prepend_to_variable(&mut command, "ASAN_OPTIONS", "verify_asan_link_order=0".as_ref());
        restore_state_on_exec(&mut command);
        Ok(command)
    }

    /// Returns the message for a run in which no process has called clshim.
    pub fn describe_missing_calls(&self) -> String {
        match bypass::find_reason(&self.command_line) {
            Some(reason) => format!("saw no OpenCL call: {reason}"),
            None => "saw no OpenCL call. Either the application made none, or it cleared its \
                     environment, opened a driver itself, or has a loader of its own that found no \
                     driver or supports no layers"
                .into(),
        }
    }

    /// Prints why the application did not start, and returns the status that a shell would.
    pub fn report_start_failure(&self, error: &io::Error) -> ExitCode {
        print_message(&format!("cannot run {}: {error}", self.command_line[0].display()));
        ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
    }
}

/// Sets `setting` for `command` with absolute paths, which its descendants resolve to the same files
/// from any working directory.
pub fn pass_setting(command: &mut Command, setting: Setting, value: impl AsRef<OsStr>) {
    let value = setting.value_kind().make_absolute(value.as_ref()).unwrap_or_else(|error| {
        print_message(&format!("{} stays a relative path: {error}", setting.name()));
        value.as_ref().into()
    });
    command.env(setting.name(), value);
}

/// Prepends `entry` to the list in `name`. It adds no empty entry, which means the working directory.
fn prepend_to_variable(command: &mut Command, name: &str, entry: &OsStr) {
    match env::var_os(name).filter(|list| !list.is_empty()) {
        Some(list) => command.env(name, [entry, &list].join(OsStr::new(":"))),
        None => command.env(name, entry),
    };
}

/// Returns `LD_PRELOAD` with `library` before any other OpenCL loader. The user's other libraries
/// stay in front, where they can wrap OpenCL.
fn insert_into_preload(library: &Path) -> OsString {
    let list = env::var_os("LD_PRELOAD").unwrap_or_default();
    let entries = list.as_bytes().split(|byte| b" :".contains(byte)).map(OsStr::from_bytes);
    let mut entries: Vec<_> =
        entries.filter(|&entry| !entry.is_empty() && entry != library).collect();
    let index = entries.iter().position(|entry| entry.to_string_lossy().contains("libOpenCL.so"));
    entries.insert(index.unwrap_or(entries.len()), library.as_os_str());
    entries.join(OsStr::new(":"))
}
