//! The drivers and interfaces that clshim is timed with, and the peers that go with each.

use std::path::PathBuf;

use crate::Options;
use crate::implementation::{Implementation, Job, OUTPUT};
use crate::measure::{BASELINE, Row};
use crate::mode::Mode;
use crate::support::{Driver, Protocol, get_library_path};

#[derive(Clone)]
pub struct Setup {
    pub name: String,
    pub clshim: Implementation,
    pub ocl_icd: Implementation,
    pub khronos: Option<Implementation>,
    /// Intel's layer, on top of ocl-icd.
    intel: Option<Implementation>,
}

/// Has two devices, so that the selector hides one.
fn build_null_driver(name: &str, protocol: Protocol) -> PathBuf {
    Driver::new(name, protocol).devices(&["GPU", "GPU"]).build()
}

impl Setup {
    pub fn new(options: &Options, name: &str, drivers: &[PathBuf]) -> Setup {
        let with = |name, loader: &PathBuf| Implementation::new(name, loader, drivers);
        let over_ocl_icd = |layer| {
            with("Intel", layer)
                .with_variable("CLI_OpenCLFileName", std::path::absolute(&options.ocl_icd).unwrap())
                .with_variable("CLI_DumpDir", OUTPUT)
        };
        Setup {
            name: name.into(),
            clshim: with("clshim", &get_library_path()),
            ocl_icd: with(BASELINE, &options.ocl_icd),
            khronos: options.khronos.as_ref().map(|loader| with("Khronos", loader)),
            intel: options.intel.as_ref().map(over_ocl_icd),
        }
    }

    pub fn real(options: &Options) -> Setup {
        Setup::new(options, "real driver", std::slice::from_ref(&options.driver))
    }

    pub fn one_icd(options: &Options) -> Setup {
        Setup::new(options, "one ICD", &[build_null_driver("null", Protocol::Icd)])
    }

    /// Each kind of do-nothing driver. A peer that cannot load a kind gets an ICD instead.
    pub fn driver_kinds(options: &Options) -> [Setup; 4] {
        let one = Setup::one_icd(options);
        let icds = ["null", "other"].map(|name| build_null_driver(name, Protocol::Icd));
        let icd2 = Setup::new(options, "ICD 2.0", &[build_null_driver("null2", Protocol::Icd2)]);
        let vendor = Implementation::new("clshim", &get_library_path(), &[])
            .with_variable("CLSHIM_LIBRARY", build_null_driver("vendor", Protocol::Vendor));
        [
            one.clone(),
            Setup::new(options, "several ICDs", &icds),
            Setup { ocl_icd: one.ocl_icd.clone(), intel: one.intel.clone(), ..icd2 },
            Setup { name: "vendor library".into(), clshim: vendor, ..one },
        ]
    }

    /// As a layer if ocl-icd can load the drivers, as `libOpenCL.so.1`, preloaded, and linked statically.
    pub fn interfaces(self, options: &Options) -> Vec<Setup> {
        let through = |interface, clshim| Setup {
            name: format!("{}, {interface}", self.name),
            clshim,
            ..self.clone()
        };
        let layer = (self.clshim.drivers == self.ocl_icd.drivers)
            .then(|| through("layer", self.clshim.clone().layered_over(&options.ocl_icd)));
        let others = [
            through("libOpenCL.so.1", self.clshim.clone()),
            through("preloaded", self.clshim.clone().preloaded_over(&options.ocl_icd)),
            through("static", self.clshim.clone().linked_statically()),
        ];
        layer.into_iter().chain(others).collect()
    }

    /// clshim in a mode, beside ocl-icd, and beside Intel's nearest modes or else Khronos's loader.
    pub fn create_row(&self, name: String, mode: Mode, job: Job) -> Row {
        let intel = mode.peer_modes.iter().filter_map(|(name, controls)| {
            let layer = self.intel.clone()?.with_name(name);
            Some(controls.iter().fold(layer, |layer, control| layer.with_variable(control, "1")))
        });
        let implementations = [self.clshim.clone().with_mode(mode), self.ocl_icd.clone()]
            .into_iter()
            .chain(self.khronos.clone().filter(|_| mode.peer_modes.is_empty()))
            .chain(intel);
        Row {
            name,
            implementations: implementations
                .map(|implementation| implementation.with_job(job))
                .collect(),
        }
    }
}
