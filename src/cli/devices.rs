//! `clshim devices`: lists the devices that applications see.

use std::io::Write;
use std::process::ExitCode;

use cl_sys::*;
use clshim::config::Setting;
use clshim::discovery::{DeviceRef, Discovery, Verdict};
use clshim::{loader, sys};
use serde::{Deserialize, Serialize};

use crate::formats::print_message;
use crate::formats::table::{Cell, TableBuilder};

/// The reasons for which an application silently skips an installed driver.
const SKIP_VERDICTS: [Verdict; 3] =
    [Verdict::MissingDependency, Verdict::Permissions, Verdict::Clash];

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DeviceListing {
    /// The value of `CLSHIM_DEVICES` that selects this device.
    pub selector: String,
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub vendor: String,
    pub version: String,
    pub driver: String,
    pub driver_version: String,
    pub platform: String,
    pub library: String,
    pub uuid: Option<String>,
    pub compute_units: Option<u32>,
    pub memory_bytes: Option<u64>,
}

impl DeviceListing {
    pub fn new(device: DeviceRef) -> DeviceListing {
        let (platform, object, device) = (device.platform(), device.as_object(), device.device());
        let query_text = |name| object.query_text(name).unwrap_or_default().trim().to_owned();
        let uuid = device.uuid.map(|uuid| {
            let digits = format!("{uuid:032x}");
            [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-")
        });
        DeviceListing {
            selector: device.to_selector(),
            name: device.name.clone(),
            kind: device.type_name().into(),
            vendor: query_text(CL_DEVICE_VENDOR),
            version: query_text(CL_DEVICE_VERSION),
            driver: device.driver_name().into(),
            driver_version: query_text(CL_DRIVER_VERSION),
            platform: platform.as_object().query_text(CL_PLATFORM_NAME).unwrap_or_default(),
            library: platform.library().display().to_string(),
            uuid,
            compute_units: object.query_value(CL_DEVICE_MAX_COMPUTE_UNITS).ok(),
            memory_bytes: object.query_value(CL_DEVICE_GLOBAL_MEM_SIZE).ok(),
        }
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if Setting::Probe.get().is_none() {
        // A driver that crashes must not prevent the listing of the others.
        Setting::Probe.set("always".into());
    }
    // Drivers print banners, which must not become part of the list.
    let mut out = sys::process::redirect_stdout_to_stderr()?;
    let platforms = loader::get_platforms();
    let discovery = loader::start::get_discovery();
    let devices = discovery.into_iter().flat_map(Discovery::query_device_refs);
    let listings: Vec<_> = devices.map(DeviceListing::new).collect();
    if args.json {
        writeln!(out, "{}", serde_json::to_string_pretty(&listings)?)?;
    } else if !listings.is_empty() {
        writeln!(out, "{}", format_table(&listings))?;
    } else if !platforms.is_empty() {
        print_message("no driver has a device; `clshim doctor` says why");
    }
    if listings.is_empty() {
        return Ok(ExitCode::FAILURE);
    }
    for result in discovery.into_iter().flat_map(Discovery::query_results) {
        if SKIP_VERDICTS.into_iter().any(|verdict| result.has_verdict(verdict)) {
            print_message(&format!("skipping {result}"));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn format_table(listings: &[DeviceListing]) -> String {
    let table = TableBuilder::new("", listings)
        .column("SELECTOR", |device| Cell::text(&device.selector))
        .column("TYPE", |device| Cell::text(&device.kind))
        .column("NAME", |device| Cell::text(&device.name))
        .column("OPENCL", |device| Cell::text(device.version.split(' ').nth(1).unwrap_or("-")))
        .column("PLATFORM", |device| Cell::text(&device.platform))
        .column("UUID", |device| Cell::text(device.uuid.as_deref().unwrap_or("-")))
        .build("");
    table.align_columns(&table.rows, false).join("\n")
}
