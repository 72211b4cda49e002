//! Runs workers, and turns a crash or a timeout into an outcome.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{self, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use clshim::config::{Setting, split_path_list};
use clshim::format::capture::DeviceIdentity;
use clshim::sys::signals::describe_signal;

use super::protocol::{EDITED_SOURCE_NAME, Job, Message, Outcome, Verdict};
use super::reader::CapturedLaunch;
use super::report::Row;
use super::worker::PROCESS_NAME;

pub struct Supervisor {
    pub selector: Option<String>,
    pub timeout: Duration,
    /// The edited source, and its file.
    pub source: Option<(Vec<u8>, PathBuf)>,
}

impl Supervisor {
    pub fn list_devices(&self) -> Result<Vec<DeviceIdentity>> {
        let mut devices = Vec::new();
        let failure = self.run_worker(&[], &mut |message| {
            if let Message::Devices(list) = message {
                devices = list;
            }
        })?;
        if let Some(failure) = failure {
            bail!("{failure}; `clshim doctor` says why");
        }
        ensure!(
            !devices.is_empty(),
            "there is no device to replay on; `clshim devices` lists them"
        );
        Ok(devices)
    }

    pub fn replay_launch(&self, captured: &CapturedLaunch, mut job: Job) -> Result<Row> {
        let scratch = tempfile::TempDir::with_prefix("clshim-replay-")
            .context("cannot create a temporary directory")?;
        let (mut row, job_paths) = (Row::default(), [&captured.path, scratch.path()]);
        let mut source_path = None;
        if let Some((source, path)) = &self.source {
            fs::write(scratch.path().join(EDITED_SOURCE_NAME), source)
                .context("cannot write a temporary file")?;
            source_path = Some(path::absolute(path)?);
        }
        loop {
            let job_text = serde_json::to_string(&job)?;
            let paths =
                job_paths.into_iter().chain(source_path.as_deref()).map(|it| it.as_os_str());
            let arguments: Vec<_> = [job_text.as_ref()].into_iter().chain(paths).collect();
            let earlier_count = row.count_outcomes();
            let failure = self.run_worker(&arguments, &mut |message| row.apply_message(message))?;
            if let Some(failure) = failure.map(|text| Outcome::new(Verdict::Failed, &text)) {
                row.apply_message(match (&row.original, &row.outcome) {
                    (None, None) if self.source.is_some() => Message::Original(failure),
                    _ if row.trials.len() < row.candidates.len() => Message::Trial(failure),
                    _ => Message::Outcome(failure),
                });
            }
            // Another worker continues after the part that has failed.
            let is_complete = row.outcome.is_some() && row.trials.len() >= row.candidates.len();
            if is_complete || row.count_outcomes() == earlier_count {
                return Ok(row);
            }
            job.first_candidate = job.first_candidate.map(|_| row.trials.len());
            job.skips_original = true;
        }
    }

    /// Returns why the worker has not finished, if it has not.
    fn run_worker(
        &self,
        arguments: &[&OsStr],
        receive: &mut dyn FnMut(Message),
    ) -> Result<Option<String>> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg0(PROCESS_NAME).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
        command.envs(self.selector.iter().map(|selector| (Setting::Devices.name(), selector)));
        // The worker would add its launches to the capture.
        command.env_remove(Setting::Capture.name());
        redirect_to_oclgrind(&mut command);
        let mut child = command.spawn().context("cannot start a worker process")?;
        // The worker exits when this pipe closes.
        let (_lifeline, stdout) = (child.stdin.take(), child.stdout.take().context("no pipe")?);
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let lines = BufReader::new(stdout).split(b'\n').map_while(Result::ok);
            lines
                .filter_map(|line| serde_json::from_slice(&line).ok())
                .try_for_each(|it| sender.send(it))
        });
        let (mut step, mut is_done) = ("loading the drivers".to_owned(), false);
        let error = loop {
            match receiver.recv_timeout(self.timeout) {
                Ok(Message::Step(text)) => step = text,
                Ok(Message::Done) => is_done = true,
                Ok(message) => receive(message),
                Err(error) => break error,
            }
        };
        // A worker that has closed the pipe is exiting, and keeps its status.
        if error == RecvTimeoutError::Timeout {
            child.kill()?;
        }
        let status = child.wait()?;
        Ok(Some(match (error, status.signal()) {
            _ if is_done => return Ok(None),
            (RecvTimeoutError::Timeout, _) => {
                format!("timed out after {} s while {step}", self.timeout.as_secs())
            }
            (_, Some(signal)) => {
                format!("crashed with signal {signal} ({}) while {step}", describe_signal(signal))
            }
            _ => format!("exited with status {} while {step}", status.code().unwrap_or(0)),
        }))
    }
}

/// The `oclgrind` command preloads a library that replaces the loader, and whose compiler clashes
/// with other drivers'. The worker gets Oclgrind's ICD as its only driver instead, which reads the
/// same variables.
fn redirect_to_oclgrind(command: &mut Command) {
    let mut preloaded = split_path_list(&std::env::var_os("LD_PRELOAD").unwrap_or_default());
    let is_runtime = |path: &mut PathBuf| path.ends_with("liboclgrind-rt.so");
    let Some(runtime) = preloaded.extract_if(.., is_runtime).last() else { return };
    let others: Vec<_> = preloaded.iter().map(|path| path.as_os_str()).collect();
    command.env("LD_PRELOAD", others.join(OsStr::new(":")));
    command.env(Setting::IcdVendors.name(), runtime.with_file_name("liboclgrind-rt-icd.so"));
    command.env_remove(Setting::IcdFilenames.name()).env_remove(Setting::Library.name());
}
