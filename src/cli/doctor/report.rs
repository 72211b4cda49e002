//! The result of `clshim doctor`, which is also its JSON output.

use std::io::{self, Write};

use clshim::discovery::LoadError;
use clshim::format::text::to_printable;
use serde::{Deserialize, Serialize};

use crate::devices::DeviceListing;

#[derive(Serialize)]
pub struct Report {
    /// True if applications get a device that runs kernels.
    pub works: bool,
    pub drivers: Vec<DriverReport>,
    pub devices: Vec<DeviceReport>,
    /// Problems that are not those of one driver or device.
    pub notes: Vec<Diagnosis>,
}

#[derive(Serialize)]
pub struct DriverReport {
    pub library: String,
    pub source: String,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
}

#[derive(Serialize, Deserialize)]
pub struct DeviceReport {
    #[serde(flatten)]
    pub listing: DeviceListing,
    pub pci_address: Option<String>,
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
}

/// A one-word verdict, its cause, and the fix if one is needed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Diagnosis {
    pub verdict: String,
    pub cause: String,
    fix: Option<String>,
}

impl Report {
    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let drivers = self.drivers.iter().map(|driver| match driver.library.as_str() {
            "" => (driver.source.clone(), &driver.diagnosis),
            library => (format!("{library} (from {})", driver.source), &driver.diagnosis),
        });
        let devices = self.devices.iter().map(|DeviceReport { listing, diagnosis, .. }| {
            (format!("{} ({} \"{}\")", listing.selector, listing.kind, listing.name), diagnosis)
        });
        write_section("Drivers", drivers.collect(), out)?;
        write_section("Devices", devices.collect(), out)?;
        write_section("Notes", self.notes.iter().map(|note| (String::new(), note)).collect(), out)?;
        writeln!(out, "OpenCL {}.", if self.works { "works" } else { "does not work" })
    }
}

/// Writes each subject with its diagnosis under `title`, or nothing if there is none.
fn write_section(
    title: &str,
    rows: Vec<(String, &Diagnosis)>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let format_row = |(subject, Diagnosis { verdict, cause, fix }): &(String, &Diagnosis)| {
        let fix = fix.as_ref().map_or_default(|fix| format!("Fix: {fix}"));
        let lines = [subject, cause, &fix].into_iter().filter(|line| !line.is_empty());
        let lines: Vec<_> = lines.map(|line| to_printable(line.as_bytes())).collect();
        format!("  [{verdict}] {}\n", lines.join("\n      "))
    };
    let text: String = rows.iter().map(format_row).collect();
    if text.is_empty() { Ok(()) } else { writeln!(out, "{title}\n{text}") }
}

impl Diagnosis {
    pub fn new(verdict: &str, cause: impl Into<String>, fix: impl Into<String>) -> Diagnosis {
        Diagnosis { verdict: verdict.into(), cause: cause.into(), fix: Some(fix.into()) }
    }

    pub fn ok(cause: impl Into<String>) -> Diagnosis {
        Diagnosis { verdict: "ok".into(), cause: cause.into(), fix: None }
    }

    pub fn is_ok(&self) -> bool {
        self.has_verdict(&["ok"])
    }

    pub fn has_verdict(&self, verdicts: &[&str]) -> bool {
        verdicts.contains(&self.verdict.as_str())
    }
}

impl From<&LoadError> for Diagnosis {
    fn from(error: &LoadError) -> Diagnosis {
        Diagnosis::new(error.verdict.as_str(), &error.cause, &error.fix)
    }
}
