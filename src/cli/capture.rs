//! `clshim capture`: runs an application, and saves launches for `clshim replay`.

use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clshim::config::{LaunchRange, Setting};
use clshim::format::capture::{ChunkHash, DATA_DIRECTORY};
use clshim::format::get_mpi_rank;

use crate::formats::print_message;
use crate::launch::{
    LaunchArgs, exit_with_status, find_bypass_reason, pass_setting, run_supervised,
};
use crate::replay::reader::{CapturedLaunch, list_manifest_paths};
use crate::units::{format_bytes, format_count};

#[derive(clap::Args)]
pub struct Args {
    /// Directory for the capture. It will hold the application's kernels and data
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[arg(long, value_name = "NAME", help = Setting::CaptureKernel.help())]
    kernel: Vec<String>,
    #[arg(long = "launch", value_name = "N", help = Setting::CaptureLaunch.help())]
    launches: Option<LaunchRange>,
    /// Replace the capture that the directory holds
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    launch: LaunchArgs,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (directory, mut command) = (&args.output, args.launch.create_command("errors")?);
    let is_new = !directory.exists();
    prepare_directory(directory, args.force)?;
    pass_setting(&mut command, Setting::Capture, directory);
    if !args.kernel.is_empty() {
        pass_setting(&mut command, Setting::CaptureKernel, args.kernel.join(","));
    }
    if let Some(LaunchRange { first, last }) = args.launches {
        pass_setting(&mut command, Setting::CaptureLaunch, format!("{first}-{last}"));
    }
    let result = run_supervised(command);
    // A failure to print the summary does not replace the application's status.
    if result.is_ok()
        && let Err(error) = print_summary(directory, &args.launch)
    {
        print_message(&format!("{error:#}"));
    }
    if is_new && get_mpi_rank().is_none() {
        // This removes only an empty directory.
        let _ = fs::remove_dir(directory);
    }
    Ok(result.map_or_else(|error| args.launch.report_start_failure(&error), exit_with_status))
}

fn prepare_directory(directory: &Path, is_forced: bool) -> Result<()> {
    let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(directory);
    created
        .and_then(|()| tempfile::tempfile_in(directory))
        .with_context(|| format!("cannot write to {}", directory.display()))?;
    let paths = list_manifest_paths(directory)?;
    // Under `mpirun`, each rank has its own `clshim capture`.
    if paths.is_empty() || get_mpi_rank().is_some() && !is_forced {
        return Ok(());
    }
    ensure!(
        is_forced,
        "{} already holds a capture: replace it with --force, or specify another directory",
        directory.display()
    );
    ensure!(get_mpi_rank().is_none(), "--force would remove the files of other MPI ranks");
    // A file that only has the name of a manifest is not removed.
    for path in &paths {
        CapturedLaunch::read_manifest(path).context("cannot replace the capture")?;
    }
    for path in paths.into_iter().chain(list_chunk_paths(directory)) {
        fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
    }
    Ok(())
}

/// Also lists the chunks of refused launches, which no manifest names.
fn list_chunk_paths(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory.join(DATA_DIRECTORY)).into_iter().flatten().flatten();
    let is_chunk =
        |entry: &fs::DirEntry| entry.file_name().to_str().and_then(ChunkHash::from_name).is_some();
    entries.filter(is_chunk).map(|entry| entry.path()).collect()
}

fn print_summary(directory: &Path, launch: &LaunchArgs) -> Result<()> {
    let paths = list_manifest_paths(directory)?;
    if paths.is_empty() {
        let reason = find_bypass_reason(&launch.command_line);
        bail!(
            "captured nothing: {}",
            reason.as_deref().unwrap_or("saw no launch that the options select")
        );
    }
    let mut captured_count = 0;
    for path in &paths {
        let captured = CapturedLaunch::read_manifest(path)?;
        let (kernel, name) = (&captured.manifest.kernel, captured.get_name());
        match (&captured.manifest.launch, &captured.manifest.refusal) {
            (None, refusal) => {
                print_message(&format!("refused {kernel}: {}", refusal.as_deref().unwrap_or("")));
            }
            (Some(launch), _) if !launch.has_outputs() => print_message(&format!(
                "{name} has the inputs of {kernel}, but the launch was not seen to end"
            )),
            _ => {}
        }
        captured_count += u64::from(captured.manifest.launch.is_some());
    }
    let size = list_chunk_paths(directory)
        .iter()
        .filter_map(|path| path.metadata().ok())
        .map(|it| it.len())
        .sum();
    print_message(&format!(
        "captured {} and refused {} in {} ({} in {DATA_DIRECTORY}/)",
        format_count(captured_count, "launch"),
        paths.len() as u64 - captured_count,
        directory.display(),
        format_bytes(size),
    ));
    print_message(
        "the capture holds the application's kernels and data, and only you can read it; \
         `clshim replay` runs it",
    );
    Ok(())
}
