//! Derives each candidate's verdict from its results alone and together with the other drivers.

use clshim::discovery::{Candidate, DriverKind, LoadError, LoadFilter, Verdict, probe, search};

use super::probes::*;
use super::report::{DeviceReport, Diagnosis, DriverReport, Report};

/// Each candidate, and its result as the only driver in a process.
type IsolatedResults = [(Candidate, Diagnosis)];

/// The results of a search like an application's.
#[derive(Default)]
struct CombinedResults {
    /// The candidates that were started, in order.
    started: Vec<CandidateKey>,
    drivers: Vec<(CandidateKey, Diagnosis)>,
    devices: Vec<DeviceReport>,
}

/// Makes a search visit every candidate, and load none.
struct RejectAll;

impl LoadFilter for RejectAll {
    fn check_candidate(&mut self, _: &Candidate, _: &[Candidate]) -> Result<(), LoadError> {
        Err(Verdict::Hidden.to_error("", ""))
    }
}

pub fn diagnose_drivers() -> Report {
    let mut isolated = Vec::new();
    for result in search(None, &mut RejectAll).query_results() {
        let diagnosis = match &result.error {
            Some(error) if error.verdict == Verdict::NoDriver => continue,
            Some(error) if error.verdict != Verdict::Hidden => Diagnosis::from(error),
            _ => probe_driver(None, &result.candidate),
        };
        isolated.push((result.candidate, diagnosis));
    }
    let fatal = isolated.iter().filter(|(_, result)| result.has_verdict(&["crash", "hang"]));
    let mut combined = probe_combined(&isolated, fatal.map(|entry| get_key(&entry.0)).collect());
    if combined.started.len() > 1 {
        let failed = combined.devices.iter_mut().filter(|device| !device.diagnosis.is_ok());
        failed.for_each(|device| retest_in_isolation(device, &isolated));
    }
    let (mut drivers, mut notes) = (Vec::new(), Vec::new());
    for (candidate, isolated_result) in &isolated {
        let mut diagnosis = combined.diagnose_driver(candidate, isolated_result, &isolated);
        // A driver that is not selected only has to start by itself.
        let healthy = ["ok", "unused", "hidden", "no-device", "no-platform", "permissions"];
        if diagnosis.has_verdict(&healthy) && probe::clear_failure_record(candidate) {
            diagnosis.cause += "; applications were skipping it, and will now use it again";
        }
        notes.extend(diagnosis.is_ok().then(|| check_cpp_library(candidate)).flatten());
        // Most of the fallback library names do not exist on any one phone.
        if candidate.kind != DriverKind::Sphal || !diagnosis.has_verdict(&["stale"]) {
            let (library, source) = get_key(candidate);
            drivers.push(DriverReport { library, source, diagnosis });
        }
    }
    let results = combined.drivers.into_iter().map(|(_, diagnosis)| diagnosis);
    notes.extend(results.filter(|diagnosis| diagnosis.has_verdict(&["selector", "no-driver"])));
    let works = combined.devices.iter().any(|device| device.diagnosis.is_ok());
    Report { works, drivers, devices: combined.devices, notes }
}

fn find_candidate<'a>(isolated: &'a IsolatedResults, key: &CandidateKey) -> Option<&'a Candidate> {
    isolated.iter().map(|(candidate, _)| candidate).find(|candidate| get_key(candidate) == *key)
}

/// Repeats the search after each crash or hang, without the driver or device that caused it.
fn probe_combined(isolated: &IsolatedResults, mut excluded: Vec<CandidateKey>) -> CombinedResults {
    let (mut results, mut start_failures) = (CombinedResults::default(), Vec::new());
    loop {
        let (steps, failure) = probe_search(&excluded, results.devices.len());
        let (mut starting_driver, mut running_device) = (None, None);
        results.drivers.clear();
        for step in steps {
            match step {
                Step::DriverStarting(key) => {
                    starting_driver = find_candidate(isolated, &key);
                    results.started.extend(Some(key).filter(|key| !results.started.contains(key)));
                }
                Step::DriverResult(key, diagnosis) => {
                    starting_driver = None;
                    results.drivers.push((key, diagnosis));
                }
                Step::KernelStarting(device) => running_device = Some(*device),
                Step::KernelResult(diagnosis) => {
                    results
                        .devices
                        .extend(running_device.take().map(|it| DeviceReport { diagnosis, ..it }));
                }
                Step::Progress | Step::Done => {}
            }
        }
        match (failure, running_device, starting_driver) {
            (Some(failure), Some(device), _) => {
                let diagnosis =
                    diagnose_kernel_failure(&format!("the driver {}", failure.description));
                results.devices.push(DeviceReport { diagnosis, ..device });
            }
            (Some(failure), _, Some(driver)) => {
                excluded.push(get_key(driver));
                start_failures.push((get_key(driver), diagnose_start_failure(driver, &failure)));
            }
            _ => break,
        }
    }
    results.drivers.extend(start_failures);
    results
}

impl CombinedResults {
    fn diagnose_driver(
        &self,
        candidate: &Candidate,
        isolated_result: &Diagnosis,
        isolated: &IsolatedResults,
    ) -> Diagnosis {
        let key = get_key(candidate);
        let mut results = self.drivers.iter().filter(|entry| entry.0 == key).map(|entry| &entry.1);
        let is_used = results.clone().any(Diagnosis::is_ok);
        match results.next_back() {
            _ if is_used && !isolated_result.is_ok() => {
                Diagnosis::ok("it works as the sole driver")
            }
            _ if is_used || !isolated_result.is_ok() => isolated_result.clone(),
            Some(result) if result.has_verdict(&["hidden", "duplicate"]) => result.clone(),
            Some(result) => {
                let earlier = self.started.iter().take_while(|started| **started != key);
                let mut earlier = earlier.filter_map(|key| find_candidate(isolated, key));
                let conflicting =
                    earlier.find(|&other| !probe_driver(Some(other), candidate).is_ok());
                diagnose_conflict(candidate, conflicting, &result.cause)
            }
            None => {
                let cause = format!("{}, but the search ends earlier", isolated_result.cause);
                let fix = format!("To use this one, set CLSHIM_LIBRARY={}", key.0);
                Diagnosis::new("unused", cause, fix)
            }
        }
    }
}

/// Diagnoses a `candidate` that fails after `other`, or else after all earlier drivers together.
fn diagnose_conflict(candidate: &Candidate, other: Option<&Candidate>, symptom: &str) -> Diagnosis {
    let library = candidate.library.display();
    let fix = match other.is_some_and(|other| probe_driver(Some(candidate), other).is_ok()) {
        true => format!("Both work if this one is loaded first: set OCL_ICD_FILENAMES={library}"),
        false => format!("Use one at a time; for this one, set CLSHIM_LIBRARY={library}"),
    };
    let other = other.map_or("the drivers before it".into(), ToString::to_string);
    Diagnosis::new("clash", format!("it works alone, but not after {other}: {symptom}"), fix)
}

/// Changes the verdict of a failed `device` to a clash if the kernel runs without the other drivers.
fn retest_in_isolation(device: &mut DeviceReport, isolated: &IsolatedResults) {
    let (library, name) = (&device.listing.library, &device.listing.name);
    let others = isolated.iter().map(|entry| get_key(&entry.0)).filter(|key| key.0 != *library);
    let devices = probe_combined(isolated, others.collect()).devices;
    if devices.iter().any(|retested| retested.listing.name == *name && retested.diagnosis.is_ok()) {
        let cause =
            format!("it works alone, but with the other drivers {}", device.diagnosis.cause);
        let fix = format!("Use one at a time; for this one, set CLSHIM_LIBRARY={library}");
        device.diagnosis = Diagnosis::new("clash", cause, fix);
    }
}

/// Detects a driver that bundles a newer C++ library, and so fails after the system's is loaded.
fn check_cpp_library(candidate: &Candidate) -> Option<Diagnosis> {
    const NAME: &str = "libstdc++.so.6";
    let (file, system) = (candidate.find_file()?, Candidate::new(NAME, DriverKind::Icd, ""));
    let bundled =
        file.ancestors().skip(1).take(2).map(|it| it.join(NAME)).find(|it| it.exists())?;
    // The system's own drivers are next to the system's C++ library, and need no probe.
    if system.find_file().and_then(|file| file.canonicalize().ok()) == bundled.canonicalize().ok() {
        return None;
    }
    let result = probe_driver(Some(&system), candidate);
    let cause = format!("the system's C++ applications cannot load {candidate}: {}", result.cause);
    let fix = format!("Run them with LD_PRELOAD={}", bundled.display());
    result.has_verdict(&["clash"]).then(|| Diagnosis::new("clash", cause, fix))
}
