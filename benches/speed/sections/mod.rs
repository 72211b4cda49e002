//! The benchmark's sections, by their names on the command line.

mod builds;
mod capture;
mod features;
mod null_driver;
mod processes;
mod real_driver;

use clap::builder::PossibleValue;

use crate::Options;

type Section = (&'static str, fn(&Options));

pub const ALL: [Section; 14] = [
    ("forwarding", null_driver::forwarding),
    ("observing", null_driver::observing),
    ("interfaces", null_driver::interfaces),
    ("threads", null_driver::threads),
    ("objects", null_driver::objects),
    ("lower-bounds", null_driver::lower_bounds),
    ("driver", real_driver::launches),
    ("driver-workloads", real_driver::other_workloads),
    ("device", real_driver::device),
    ("builds", builds::builds),
    ("capture", capture::run_section),
    ("features", features::run_section),
    ("start", processes::start),
    ("reports", processes::reports),
];

/// Returns the command-line value of the section `name`, with its aliases.
pub fn to_value(name: &'static str) -> PossibleValue {
    PossibleValue::new(name).aliases(match name {
        "lower-bounds" => Some("floors"),
        "driver-workloads" => Some("driver-works"),
        _ => None,
    })
}

const WORKLOADS: [&str; 9] = [
    "launches",
    "arguments",
    "events",
    "buffers",
    "transfers",
    "queries",
    "objects",
    "kernels",
    "extension",
];
