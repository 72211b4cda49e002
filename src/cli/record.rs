//! `clshim record`: runs an application with recording enabled, and prints the summary.

use std::fs;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};

use anyhow::{Context, Result, ensure};
use clshim::config::{Sampling, Setting};
use clshim::format::get_mpi_rank;
use clshim::format::text::to_printable;
use clshim::sys::signals::describe_signal;

use crate::analysis::summarize_and_save_symbols;
use crate::formats::{print_message, text};
use crate::launch::{LaunchArgs, exit_with_status, pass_setting, run_supervised};
use crate::reader::{Recording, list_recording_files, list_symbol_files};

#[derive(clap::Args)]
pub struct Args {
    /// Directory for the recording. Default: a new one, clshim-PROGRAM or clshim-PROGRAM-2 and so on
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[arg(long, value_name = "auto|N", help = Setting::Sample.help())]
    sample: Option<Sampling>,
    /// Replace the recording that the directory holds
    #[arg(long, requires = "output")]
    force: bool,
    #[command(flatten)]
    launch: LaunchArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    // The summary includes the explanations of errors, so they are not traced as well.
    let mut command = args.launch.create_command("")?;
    let (directory, is_owned) = match args.output {
        Some(directory) => prepare_directory(&directory).map(|is_owned| (directory, is_owned))?,
        None => (create_default_directory(args.launch.command_line[0].as_ref())?, true),
    };
    let _lock = lock_directory(&directory)?;
    if args.force {
        remove_recording(&directory)?;
    }
    reject_earlier_run(&directory)?;
    pass_setting(&mut command, Setting::Record, &directory);
    if let Some(sampling) = args.sample {
        pass_setting(&mut command, Setting::Sample, sampling.to_string());
    }
    let result = run_supervised(command);
    // A failure to print the summary does not replace the application's status.
    if let Ok(status) = result
        && let Err(error) = print_summary(&directory, status, &args.launch)
    {
        print_message(&format!("{error:#}"));
    }
    if is_owned {
        // This removes only an empty directory.
        let _ = fs::remove_dir(&directory);
    }
    Ok(result.map_or_else(|error| args.launch.report_start_failure(&error), exit_with_status))
}

/// Creates `directory` if necessary. Returns true if it is new and not shared with other MPI ranks.
fn prepare_directory(directory: &Path) -> Result<bool> {
    let is_new = !directory.exists();
    let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(directory);
    created
        .and_then(|()| tempfile::tempfile_in(directory))
        .with_context(|| format!("cannot write to {}", directory.display()))?;
    Ok(is_new && get_mpi_rank().is_none())
}

/// Removes the files of a recording, and no others.
fn remove_recording(directory: &Path) -> Result<()> {
    ensure!(
        get_mpi_rank().is_none(),
        "--force would remove the files of other MPI ranks: run `clshim record --force -- mpirun ...`"
    );
    for path in [list_symbol_files(directory)?, list_recording_files(directory)?].concat() {
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    Ok(())
}

fn reject_earlier_run(directory: &Path) -> Result<()> {
    // Under `mpirun`, each rank has its own `clshim record`.
    let rank = get_mpi_rank();
    let has_only_other_ranks = |recording: Recording| {
        recording.processes.iter().all(|other| other.rank.is_some() && other.rank != rank)
    };
    ensure!(
        list_recording_files(directory)?.is_empty()
            || (rank.is_some() && Recording::open(directory).is_ok_and(has_only_other_ranks)),
        "{} already holds a recording: replace it with --force, or specify another directory",
        directory.display()
    );
    Ok(())
}

/// Excludes a run that starts before this one has written a file. MPI ranks share the lock.
fn lock_directory(directory: &Path) -> Result<fs::File> {
    let file = fs::File::open(directory)?;
    let result = if get_mpi_rank().is_some() { file.try_lock_shared() } else { file.try_lock() };
    ensure!(
        !matches!(result, Err(fs::TryLockError::WouldBlock)),
        "another run is being recorded in {}: specify another directory",
        directory.display()
    );
    Ok(file)
}

/// Creates the first of `clshim-NAME`, `clshim-NAME-2` and so on that does not exist.
fn create_default_directory(executable: &Path) -> Result<PathBuf> {
    let name = executable.file_name().unwrap_or_default().to_string_lossy();
    let is_allowed = |character: &char| character.is_alphanumeric() || "-_.".contains(*character);
    let name: String = name.chars().filter(is_allowed).take(48).collect();
    let mut directory = format!("clshim-{name}");
    for number in 2u64.. {
        match fs::DirBuilder::new().mode(0o700).create(&directory) {
            Ok(()) => break,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                directory = format!("clshim-{name}-{number}");
            }
            Err(error) => {
                return Err(error)
                    .context(format!("cannot create {directory}; specify a directory with -o"));
            }
        }
    }
    Ok(directory.into())
}

fn print_summary(directory: &Path, status: ExitStatus, launch: &LaunchArgs) -> Result<()> {
    let out = &mut BufWriter::new(io::stderr());
    if let Some(signal) = status.signal() {
        let description = describe_signal(signal);
        writeln!(out, "\nclshim: the application was killed by signal {signal} ({description})")?;
    }
    ensure!(!list_recording_files(directory)?.is_empty(), launch.describe_missing_calls());
    let (summary, save_result) = summarize_and_save_symbols(&Recording::open(directory)?)?;
    if let Err(error) = save_result {
        writeln!(out, "clshim: {}", to_printable(format!("{error:#}").as_bytes()))?;
    }
    if summary.calls == 0 && summary.gaps.is_empty() {
        writeln!(out, "clshim: saw no OpenCL call")?;
    }
    writeln!(out)?;
    text::write_summary(&summary, false, out)?;
    let name = to_printable(directory.as_os_str().as_encoded_bytes());
    Ok(writeln!(
        out,
        "\nThe recording is in {name}; `clshim report --help` lists the other formats."
    )?)
}
