//! What the supervisor and a worker exchange, as lines of JSON.

use clshim::format::capture::DeviceIdentity;
use serde::{Deserialize, Serialize};

/// The file in a worker's scratch directory that holds the source from `--source`.
pub const EDITED_SOURCE_NAME: &str = "edited.cl";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Job {
    pub device_index: usize,
    pub tolerance: Option<u64>,
    pub run_count: u32,
    /// An earlier worker has run the captured program, and only the edited one remains.
    pub skips_original: bool,
    /// Set for tuning. Above 0, an earlier worker has done all that precedes this local size.
    pub first_candidate: Option<usize>,
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// What the worker begins to do. Each message restarts the timeout.
    Step(String),
    Devices(Vec<DeviceIdentity>),
    /// The captured program's outcome, if an edited one follows.
    Original(Outcome),
    Outcome(Outcome),
    /// The local sizes that will be tried, each followed by a `Trial`, and how many are legal.
    Candidates(Vec<Vec<u64>>, usize),
    Trial(Outcome),
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Verdict {
    Match,
    WithinTolerance,
    Differs,
    NonDeterministic,
    /// It crashed, hung or ended with an error.
    Failed,
    /// It ran, and the capture lacks the outputs.
    NoReference,
    /// The device cannot build or launch it.
    CannotRun,
    Damaged,
    NotCaptured,
}

impl Verdict {
    pub fn get_name(self) -> &'static str {
        match self {
            Verdict::Match => "match",
            Verdict::WithinTolerance => "within tolerance",
            Verdict::Differs => "different",
            Verdict::NonDeterministic => "non-deterministic",
            Verdict::Failed => "failed",
            Verdict::NoReference => "not compared",
            Verdict::CannotRun => "cannot run",
            Verdict::Damaged => "damaged",
            Verdict::NotCaptured => "not captured",
        }
    }

    pub fn is_accepted(self) -> bool {
        self <= Verdict::WithinTolerance
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub verdict: Verdict,
    pub details: Vec<String>,
    /// The shortest run, on the device's clock.
    pub time_ns: Option<u64>,
}

impl Outcome {
    pub fn new(verdict: Verdict, text: &str) -> Outcome {
        Outcome { verdict, details: text.lines().map(String::from).collect(), time_ns: None }
    }

    /// Returns a function that describes the failure of `action`, such as "create a buffer".
    pub fn from_status(action: &str) -> impl Fn(clshim::api::Status) -> Outcome {
        move |status| {
            let status = clshim::api::Group::describe_status(status);
            Outcome::new(Verdict::CannotRun, &format!("cannot {action}: {status}"))
        }
    }
}

/// Only the reader returns such an error to a worker.
impl From<anyhow::Error> for Outcome {
    fn from(error: anyhow::Error) -> Outcome {
        Outcome::new(Verdict::Damaged, &format!("{error:#}"))
    }
}
