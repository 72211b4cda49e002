//! Prevents a driver that crashes or hangs from doing so in every application.
//!
//! A [`CrashMarker`] exists while a driver starts. A later search that finds one probes its drivers
//! in a worker process, and keeps a failure record for each that fails. Where there can be no such
//! process, the markers themselves decide.

mod history;
mod marker;
mod record;
pub mod run;

use std::hash::BuildHasher;
use std::path::PathBuf;
use std::time::Duration;

pub(super) use history::record_successful_start;
use marker::AbandonedMarker;
pub(super) use marker::CrashMarker;
use record::FailureRecord;
use rustc_hash::FxBuildHasher;

use super::{Candidate, LoadError, LoadFilter};
use crate::config::{self, Setting};
use crate::diagnostics;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Prober {
    probes_always: bool,
    directory: Option<PathBuf>,
    /// Each marker, and whether one of its drivers has been checked.
    markers: Vec<(AbandonedMarker, bool)>,
}

impl Prober {
    pub fn from_settings() -> Prober {
        let policy = get_policy();
        if !matches!(policy.as_str(), "auto" | "always" | "never") {
            log::warn!("CLSHIM_PROBE={policy:?} is not auto, always or never; using auto");
        }
        let directory = get_directory().filter(|_| policy != "never");
        let markers = directory.iter().flat_map(|it| AbandonedMarker::find_all(it));
        let markers = markers.map(|marker| (marker, false)).collect();
        Prober { probes_always: policy == "always", directory, markers }
    }
}

impl LoadFilter for Prober {
    #[cold]
    fn check_candidate(
        &mut self,
        candidate: &Candidate,
        loaded: &[Candidate],
    ) -> Result<(), LoadError> {
        let mut record =
            self.directory.as_ref().map(|it| FailureRecord::read(it, candidate, loaded));
        let has_crash_marker = self.markers.iter().any(|(marker, _)| marker.lists(candidate));
        let mut result = record.as_ref().and_then(FailureRecord::find_result);
        let needs_probe = match result {
            Some(Err(_)) => false,
            None if record.as_ref().is_some_and(FailureRecord::exists) => true,
            _ => has_crash_marker || self.probes_always,
        };
        if needs_probe {
            diagnostics::basic(format_args!("probing {candidate} in a helper process"));
            let Some(new_result) = run::run_probe(candidate, loaded) else {
                diagnostics::basic(format_args!("no helper process could probe it"));
                return history::check_markers(candidate, self.markers.iter().map(|(it, _)| it));
            };
            record.iter_mut().for_each(|record| record.write(&new_result));
            result = Some(new_result);
        }
        for (marker, is_checked) in &mut self.markers {
            *is_checked |= marker.lists(candidate);
        }
        result.unwrap_or(Ok(())).map_err(|failure| failure.to_error(loaded))
    }
}

impl Drop for Prober {
    fn drop(&mut self) {
        self.markers.iter().filter(|(_, is_checked)| *is_checked).for_each(|(it, _)| it.remove());
    }
}

/// Returns how long a driver may take to start in a worker process.
pub fn get_timeout() -> Duration {
    Duration::from_millis(Setting::ProbeTimeout.get_count_or(DEFAULT_TIMEOUT.as_millis() as u64))
}

/// Deletes the crash markers and the failure record of `candidate`. Returns true if a failure
/// record existed.
pub fn clear_failure_record(candidate: &Candidate) -> bool {
    let Some(directory) = get_directory() else { return false };
    let markers = AbandonedMarker::find_all(&directory);
    markers.iter().filter(|marker| marker.ends_with(candidate)).for_each(AbandonedMarker::remove);
    std::fs::remove_file(FailureRecord::get_path(&directory, candidate)).is_ok()
}

fn get_policy() -> String {
    Setting::Probe.get_text().map_or("auto".into(), |text| text.to_ascii_lowercase())
}

fn get_directory() -> Option<PathBuf> {
    Some(config::list_cache_directories().next()?.join("drivers"))
}

/// Returns the number that identifies `candidate` in cache files, by whichever name it is reached.
fn get_key(candidate: &Candidate) -> u64 {
    let file = candidate.find_file().and_then(|file| file.canonicalize().ok());
    FxBuildHasher.hash_one(file.as_ref().unwrap_or(&candidate.library).as_os_str())
}
