//! The probes that run in helper processes. Each reports its steps as it takes them, so that a crash
//! can be attributed to the last one.

use cl_sys::{CL_DEVICE_AVAILABLE, CL_DEVICE_COMPILER_AVAILABLE};
use clshim::api::constants::CL_DEVICE_PCI_BUS_INFO_KHR;
use clshim::config::Setting;
use clshim::discovery::probe::{self, run::Failure};
use clshim::discovery::{Candidate, DeviceRef, Driver, LoadError, LoadFilter, Verdict, search};
use clshim::sys::subprocess::{self, Job};
use serde::{Deserialize, Serialize};

use super::report::{DeviceReport, Diagnosis};
use crate::devices::DeviceListing;

/// Identifies a candidate across processes, by its library and its source.
pub type CandidateKey = (String, String);

#[derive(Serialize, Deserialize)]
pub enum Step {
    DriverStarting(CandidateKey),
    DriverResult(CandidateKey, Diagnosis),
    KernelStarting(Box<DeviceReport>),
    /// Belongs to the device of the last `KernelStarting`.
    KernelResult(Diagnosis),
    /// Only restarts the timeout.
    Progress,
    Done,
}

pub fn get_key(candidate: &Candidate) -> CandidateKey {
    (candidate.library.display().to_string(), candidate.source.clone())
}

fn send_step(step: Step) {
    subprocess::send_message(&serde_json::to_string(&step).unwrap_or_default());
}

/// Runs `probe` in a helper process. Returns its steps, and its failure if it did not complete.
fn run_probe(probe: impl Fn()) -> (Vec<Step>, Option<Failure>) {
    let job = || {
        probe();
        send_step(Step::Done);
    };
    let output = subprocess::run(&Job::Fork(&job), probe::get_timeout());
    let steps: Vec<_> = output.list_messages().flat_map(serde_json::from_str).collect();
    let is_done = matches!(steps.last(), Some(Step::Done));
    (steps, (!is_done).then(|| Failure::from_output(&output)))
}

/// Probes `candidate` in a process that has loaded only `earlier`.
pub fn probe_driver(earlier: Option<&Candidate>, candidate: &Candidate) -> Diagnosis {
    let list_platforms = |candidate| Driver::open(candidate)?.list_platforms(&[]);
    let diagnose = || {
        let earlier_platforms = earlier.and_then(|it| list_platforms(it).ok()).unwrap_or_default();
        send_step(Step::Progress);
        let (platforms, mut devices) = (list_platforms(candidate)?, Vec::new());
        earlier_platforms.iter().for_each(|platform| _ = platform.has_device());
        platforms.iter().for_each(|platform| platform.append_devices(&mut devices));
        let names: Vec<_> = devices.iter().map(|device| format!("\"{}\"", device.name)).collect();
        if names.is_empty() {
            return Err(LoadError::from_empty_driver(candidate, Verdict::NoDevice));
        }
        Ok(Diagnosis::ok(format!("it has {}", names.join(", "))))
    };
    let (steps, failure) = run_probe(|| {
        let diagnosis = diagnose().unwrap_or_else(|error| Diagnosis::from(&error));
        send_step(Step::DriverResult(get_key(candidate), diagnosis));
    });
    match (failure, &steps[..]) {
        (Some(failure), _) => diagnose_start_failure(candidate, &failure),
        (None, [.., Step::DriverResult(_, diagnosis), Step::Done]) => diagnosis.clone(),
        (None, _) => unreachable!("a probe that completes sends its result"),
    }
}

pub fn diagnose_start_failure(candidate: &Candidate, failure: &Failure) -> Diagnosis {
    let mut fix = String::from("Update or remove it");
    // The preferred name may also be that of the vendor's other drivers.
    if let Some(name) = candidate.get_library_name() {
        fix += &format!(". Until then CLSHIM_DEVICES='!{name}:*' keeps it out of applications");
    }
    let cause = format!("while starting, it {}", failure.description);
    Diagnosis::new(failure.verdict.as_str(), cause, fix)
}

/// Rejects the candidates that have these keys, and reports the start of each other one.
struct ExclusionFilter<'a>(&'a [CandidateKey]);

impl LoadFilter for ExclusionFilter<'_> {
    fn check_candidate(&mut self, candidate: &Candidate, _: &[Candidate]) -> Result<(), LoadError> {
        if self.0.contains(&get_key(candidate)) {
            return Err(Verdict::Crash.to_error("it fails while starting", ""));
        }
        send_step(Step::DriverStarting(get_key(candidate)));
        Ok(())
    }
}

/// Searches as an application would, without the `excluded` drivers. Then runs the test kernel on
/// each device but the first `skip_count`.
pub fn probe_search(excluded: &[CandidateKey], skip_count: usize) -> (Vec<Step>, Option<Failure>) {
    run_probe(|| {
        let discovery =
            search(Setting::Devices.get_text().as_deref(), &mut ExclusionFilter(excluded));
        // A driver that calls its own functions by name reaches ours, which must dispatch to it.
        let discovery = clshim::loader::start::replace_discovery(discovery);
        for result in discovery.query_results() {
            let diagnosis = result.error.as_ref().map_or(Diagnosis::ok(""), Diagnosis::from);
            send_step(Step::DriverResult(get_key(&result.candidate), diagnosis));
        }
        for device in discovery.query_device_refs().skip(skip_count) {
            let (listing, pci_address) = (DeviceListing::new(device), query_pci_address(device));
            let report = DeviceReport { listing, pci_address, diagnosis: Diagnosis::ok("") };
            send_step(Step::KernelStarting(Box::new(report)));
            send_step(Step::KernelResult(test_device(device)));
        }
    })
}

fn query_pci_address(device: DeviceRef) -> Option<String> {
    let [domain, bus, slot, function]: [u32; 4] =
        device.as_object().query_value(CL_DEVICE_PCI_BUS_INFO_KHR).ok()?;
    Some(format!("{domain:04x}:{bus:02x}:{slot:02x}.{function}"))
}

fn test_device(device: DeviceRef) -> Diagnosis {
    if device.as_object().query_value(CL_DEVICE_AVAILABLE) == Ok(0u32) {
        diagnose_kernel_failure("the driver reports that it is not available")
    } else if device.as_object().query_value(CL_DEVICE_COMPILER_AVAILABLE) == Ok(0u32) {
        Diagnosis::ok("it has no compiler, so no kernel was run")
    } else if let Err(cause) = device.run_test_kernel(|| send_step(Step::Progress)) {
        diagnose_kernel_failure(&cause)
    } else {
        Diagnosis::ok("a kernel ran and computed the correct results")
    }
}

pub fn diagnose_kernel_failure(cause: &str) -> Diagnosis {
    let fix = "Update or reinstall its driver, or hide the device with CLSHIM_DEVICES";
    Diagnosis::new("kernel-failed", format!("a small kernel did not work: {cause}"), fix)
}
