//! The process that loads the drivers, and lists the devices or replays one launch.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::{env, thread};

use anyhow::{Context, Result};
use clshim::api::DeviceContext;
use clshim::format::capture::DeviceIdentity;
use clshim::{Exports, loader, sys};

use super::execution::Execution;
use super::program::{EditedSource, ProgramBuilder};
use super::protocol::{EDITED_SOURCE_NAME, Job, Message, Outcome, Verdict};
use super::reader::CapturedLaunch;
use super::tuning::list_candidates;
use crate::formats::print_message;

pub const PROCESS_NAME: &str = "replay-worker";

static CHANNEL: OnceLock<File> = OnceLock::new();

pub fn is_worker() -> bool {
    env::args_os().next().is_some_and(|name| name == PROCESS_NAME)
}

/// The arguments are none, or a job, a manifest, a scratch directory and optionally an edited file.
pub fn run_worker() -> ExitCode {
    serve_request().map_or_else(
        |error| {
            print_message(&format!("{error:#}"));
            ExitCode::from(crate::EXIT_ERROR)
        },
        |()| ExitCode::SUCCESS,
    )
}

fn serve_request() -> Result<()> {
    // Drivers and kernels print to standard output.
    let channel = sys::process::redirect_stdout_to_stderr()?;
    CHANNEL.get_or_init(|| channel);
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        sys::signals::terminate_by_signal(sys::signals::SIGINT);
    });
    let arguments: Vec<_> = env::args_os().skip(1).map(PathBuf::from).collect();
    match &arguments[..] {
        [job, manifest, scratch, source @ ..] => {
            let job = serde_json::from_slice(job.as_os_str().as_encoded_bytes())?;
            if let Err(outcome) = replay_launch(job, manifest, scratch, source.first()) {
                send_message(Message::Outcome(outcome));
            }
        }
        _ => {
            let devices = loader::list_visible_devices();
            send_message(Message::Devices(
                devices.iter().map(|it| DeviceIdentity::query(it.object)).collect(),
            ));
        }
    }
    send_message(Message::Done);
    Ok(())
}

fn send_message(message: Message) {
    if let (Some(mut channel), Ok(text)) = (CHANNEL.get(), serde_json::to_string(&message)) {
        let _ = channel.write_all(format!("{text}\n").as_bytes());
    }
}

/// Names what the worker does next, and restarts the timeout.
pub fn begin_step(description: &str) {
    send_message(Message::Step(description.into()));
}

fn replay_launch(
    job: Job,
    manifest: &Path,
    scratch: &Path,
    source: Option<&PathBuf>,
) -> Result<(), Outcome> {
    let captured =
        CapturedLaunch::open(&std::path::absolute(manifest).context("no working directory")?)?;
    let launch = captured.manifest.launch.as_ref().context("the manifest has changed")?;
    let device = loader::list_visible_devices().get(job.device_index).map(|it| it.object);
    let device = device.ok_or(cl_sys::CL_DEVICE_NOT_FOUND);
    let context = device.and_then(|device| DeviceContext::create(&Exports, device));
    let context = context.map_err(Outcome::from_status("create a context"))?;
    // Compilers search the working directory before the captured headers.
    env::set_current_dir(scratch).context("cannot enter the temporary directory")?;
    let execution = Execution::create(&context, &captured, launch)?;
    let mut builder =
        ProgramBuilder { context: &context, captured: &captured, launch, scratch, edited: None };
    let local_size = launch.local_size.as_deref().unwrap_or_default();
    // A fault can leave the context unusable, so the supervisor starts another worker.
    let send_outcome = |to_message: fn(Outcome) -> Message, outcome: Outcome| {
        let can_continue = outcome.verdict != Verdict::Failed;
        send_message(to_message(outcome));
        can_continue
    };
    if let Some(path) = source {
        let evaluate = |kernel| execution.evaluate_kernel(&kernel, local_size, job);
        if !job.skips_original
            && !send_outcome(
                Message::Original,
                builder.build_kernel().map_or_else(|it| it, evaluate),
            )
        {
            return Ok(());
        }
        let text = fs::read(scratch.join(EDITED_SOURCE_NAME)).context("cannot read the source")?;
        builder.edited = Some(EditedSource { text, path });
    }
    let kernel = builder.build_kernel()?;
    if job.first_candidate.is_none_or(|index| index == 0)
        && !send_outcome(Message::Outcome, execution.evaluate_kernel(&kernel, local_size, job))
    {
        return Ok(());
    }
    if let Some(first_candidate) = job.first_candidate.filter(|_| launch.has_outputs()) {
        let (candidates, legal_count) =
            list_candidates(kernel.object.as_ref(), context.device, launch);
        send_message(Message::Candidates(candidates.clone(), legal_count));
        for local_size in candidates.iter().skip(first_candidate) {
            if !send_outcome(Message::Trial, execution.evaluate_kernel(&kernel, local_size, job)) {
                break;
            }
        }
    }
    Ok(())
}
