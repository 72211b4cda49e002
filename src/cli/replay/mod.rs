//! `clshim replay`: runs captured launches without the application, and compares their outputs.
//!
//! This process loads no driver. `supervisor` starts a `worker` process for each launch, so that a
//! crash or a hang is one row of the `report`.

mod comparison;
mod element_types;
mod execution;
mod export;
mod program;
mod protocol;
pub mod reader;
mod report;
mod supervisor;
mod tuning;
mod worker;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clshim::config::KernelFilter;
use clshim::format::capture::DeviceIdentity;
use clshim::sys::file_access::decode_text;
use protocol::{Job, Outcome, Verdict};
use reader::{CapturedLaunch, list_manifest_paths};
use report::{Report, Row};
use supervisor::Supervisor;
pub use worker::{is_worker, run_worker};

use crate::formats::print_message;

const MAX_SOURCE_BYTES: u64 = 256 << 20;
/// The runs of each variant whose times are compared, unless `--repeat` is given.
const DEFAULT_TIMED_RUN_COUNT: u32 = 5;

#[derive(clap::Args)]
pub struct Args {
    /// A capture, or one of its manifests
    #[arg(value_name = "DIR")]
    capture: PathBuf,
    /// Replay on each device that this selects, as in CLSHIM_DEVICES. Default: the captured device,
    /// or else the first
    #[arg(long, value_name = "SEL")]
    devices: Option<String>,
    /// Replay only these kernels; `*` stands for any text
    #[arg(long, value_name = "NAME")]
    kernel: Vec<String>,
    /// Build this file instead of the captured source, for the kernels that it names
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// Accept this error in floating-point values and normalized pixels. Default: equal bits
    #[arg(long, value_name = "ULP")]
    tolerance: Option<u64>,
    /// Run each launch N times, restoring its inputs. Default: 1, or 5 with --source and --tune
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repeat: Option<u32>,
    /// Try the legal local sizes, and report the fastest whose results match
    #[arg(long)]
    tune: bool,
    /// Seconds after which a build or a run counts as hung
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Write each launch as a C program with its data, instead of running it
    #[arg(long, value_name = "DIR")]
    #[arg(conflicts_with_all = ["devices", "source", "tolerance", "repeat", "tune", "timeout"])]
    export: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (mut launches, error_count) = read_launches(&args)?;
    if let Some(directory) = &args.export {
        export::export_launches(&launches, directory)?;
        return Ok(ExitCode::from(if error_count > 0 { crate::EXIT_ERROR } else { 0 }));
    }
    let source = args.source.as_deref().map(read_source).transpose()?;
    if let (Some(source), Some(path)) = (&source, &args.source) {
        // A macro may compute the name of a kernel that `--kernel` selects.
        launches
            .retain(|it| !args.kernel.is_empty() || program::has_word(source, &it.manifest.kernel));
        ensure!(!launches.is_empty(), "{} names none of the captured kernels", path.display());
    }
    let supervisor = Supervisor {
        selector: args.devices.clone(),
        timeout: Duration::from_secs(args.timeout.into()),
        source: source.zip(args.source.clone()),
    };
    let devices = supervisor.list_devices()?;
    let is_timed = args.tune || args.source.is_some();
    let mut job = Job {
        device_index: 0,
        tolerance: args.tolerance,
        run_count: args.repeat.unwrap_or(if is_timed { DEFAULT_TIMED_RUN_COUNT } else { 1 }),
        skips_original: false,
        first_candidate: args.tune.then_some(0),
    };
    let mut report = Report::new(&launches, args.source.is_some(), error_count > 0);
    for (device_index, device) in devices.iter().enumerate() {
        job.device_index = device_index;
        let is_selected = |captured: &&CapturedLaunch| {
            args.devices.is_some()
                || choose_device(&devices, &captured.manifest.device) == device_index
        };
        let mut selected = launches.iter().filter(is_selected).peekable();
        if selected.peek().is_none() {
            continue;
        }
        report.begin_device(device)?;
        for captured in selected {
            let row = match &captured.manifest.refusal {
                Some(reason) => Row::from(Outcome::new(Verdict::NotCaptured, reason)),
                None => supervisor.replay_launch(captured, job)?,
            };
            report.add_row(captured, &row)?;
        }
        report.end_device()?;
    }
    Ok(report.get_exit_code())
}

/// Returns the selected launches, and the number of manifests that were reported as unreadable.
fn read_launches(args: &Args) -> Result<(Vec<CapturedLaunch>, usize)> {
    let (path, filter) = (&args.capture, KernelFilter(args.kernel.join(",")));
    let paths = if path.is_file() { vec![path.clone()] } else { list_manifest_paths(path)? };
    ensure!(
        !paths.is_empty(),
        "{} is not a capture: it has no manifest such as 0001-KERNEL.json",
        path.display()
    );
    let (mut launches, mut errors) = (Vec::new(), Vec::new());
    for path in paths {
        match CapturedLaunch::open(&path) {
            Ok(captured) => launches.push(captured),
            Err(error) => errors.push(error),
        }
    }
    let last_error = errors.pop_if(|_| launches.is_empty());
    errors.iter().for_each(|error| print_message(&format!("{error:#}")));
    last_error.map_or(Ok(()), Err)?;
    launches.retain(|captured| filter.matches(&captured.manifest.kernel));
    ensure!(!launches.is_empty(), "no captured kernel matches --kernel {}", filter.0);
    Ok((launches, errors.len()))
}

fn read_source(path: &Path) -> Result<Vec<u8>> {
    let read = || -> Result<Vec<u8>> {
        let bytes = reader::read_limited(fs::File::open(path)?, MAX_SOURCE_BYTES)?;
        Ok(decode_text(&bytes))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Returns the index of the device that is most like `captured`.
fn choose_device(devices: &[DeviceIdentity], captured: &DeviceIdentity) -> usize {
    let rank = |&index: &usize| {
        let device = &devices[index];
        (device != captured, device.name != captured.name, device.platform != captured.platform)
    };
    (0..devices.len()).min_by_key(rank).unwrap_or(0)
}
