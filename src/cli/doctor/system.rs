//! Detects problems of the system that are not those of one driver.

use std::env;
use std::path::{Path, PathBuf};

use clshim::config::Setting;
use clshim::discovery::library_path::{self, Identity, OPENCL_NAMES};
use clshim::discovery::{Candidate, DriverKind};

use super::report::{DeviceReport, Diagnosis, Report};

const DESKTOP_DRIVERS: [&str; 5] = [
    "libamdocl64.so",
    "libRusticlOpenCL.so.1",
    "libintelocl.so",
    "libpocl.so.2",
    "/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so",
];

pub fn diagnose_system(report: &Report) -> Vec<Diagnosis> {
    let mut notes: Vec<Diagnosis> = check_shadowing().into_iter().collect();
    for (index, device) in report.devices.iter().enumerate() {
        let duplicate = report.devices[..index].iter().find(|earlier| is_same_gpu(earlier, device));
        notes.extend(duplicate.map(|duplicate| {
            let (first, second) = (&duplicate.listing.selector, &device.listing.selector);
            let name = &device.listing.name;
            let cause = format!("one GPU, \"{name}\", is listed twice: as {first} and as {second}");
            Diagnosis::new("listed-twice", cause, format!("Hide one: CLSHIM_DEVICES='!{second}'"))
        }));
    }
    if [Setting::Library, Setting::IcdVendors].iter().all(|setting| setting.get().is_none()) {
        notes.extend(
            DESKTOP_DRIVERS.iter().filter_map(|name| check_registration(name.as_ref(), report)),
        );
    }
    notes
}

/// Compares two drivers' GPUs by PCI address, or else by UUID, or else by name.
fn is_same_gpu(one: &DeviceReport, other: &DeviceReport) -> bool {
    let (first, second) = (&one.listing, &other.listing);
    let is_same_device = match (&one.pci_address, &other.pci_address) {
        (Some(first_address), Some(second_address)) => first_address == second_address,
        _ if first.uuid.is_some() && second.uuid.is_some() => first.uuid == second.uuid,
        _ => first.name == second.name,
    };
    is_same_device && first.library != second.library && first.kind == "gpu" && second.kind == "gpu"
}

/// Detects that the `libOpenCL.so.1` which applications load is not clshim.
fn check_shadowing() -> Option<Diagnosis> {
    let preload = env::var("LD_PRELOAD").unwrap_or_default();
    let preloaded =
        preload.split([' ', ':']).filter_map(|name| library_path::find_library(name.as_ref()));
    let is_clshim = |file: &PathBuf| library_path::identify_library(file) == Identity::Clshim;
    let is_opencl =
        |file: &PathBuf| is_clshim(file) || file.to_string_lossy().contains("libOpenCL");
    let mut files: Vec<PathBuf> = preloaded.filter(is_opencl).collect();
    files.extend(library_path::find_all(&OPENCL_NAMES[..1]));
    files.retain(|file| !library_path::has_other_architecture(file));
    let first = files.first().filter(|first| !is_clshim(first))?.display();
    let cause = match files.iter().find(|file| is_clshim(file)) {
        Some(clshim) => {
            format!("{first} comes before clshim's {}, and shadows it", clshim.display())
        }
        None => format!("applications load {first}, not clshim, and may see other devices"),
    };
    let fix = "Start applications with `clshim run`, or put clshim first in LD_LIBRARY_PATH";
    Some(Diagnosis::new("shadowed", cause, fix))
}

/// Detects that the driver library `name` is installed, but not among the candidates.
fn check_registration(name: &Path, report: &Report) -> Option<Diagnosis> {
    let file = library_path::find_library(name)?;
    let get_name = |library: &Path| Candidate::new(library, DriverKind::Icd, "").get_library_name();
    let is_listed =
        report.drivers.iter().any(|driver| get_name(driver.library.as_ref()) == get_name(name));
    let file = file.display();
    let cause = format!("{file} is installed, but no .icd file lists it");
    let fix = format!("Write its path into a new .icd file, or set OCL_ICD_FILENAMES={file}");
    (!is_listed).then(|| Diagnosis::new("unregistered", cause, fix))
}
