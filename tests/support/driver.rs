//! Fake drivers, built from `tests/fake`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clshim::api::Function;

use super::Build;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Icd,
    Icd2,
    /// Exports the OpenCL functions, as Mali's library does. Its handles carry no table.
    Vendor,
    /// Exports only `enableOpenCL` and `loadOpenCLPointer`.
    Android,
}

pub struct Driver {
    name: String,
    protocol: Protocol,
    macros: BTreeMap<String, String>,
    source: String,
}

impl Driver {
    /// An OpenCL 3.0 driver with one GPU. Its platform and device have `name`, and so has its
    /// file: `libNAME.so`.
    pub fn new(name: &str, protocol: Protocol) -> Driver {
        let is_icd = matches!(protocol, Protocol::Icd | Protocol::Icd2);
        Driver { name: name.into(), protocol, macros: BTreeMap::new(), source: String::new() }
            .define(&format!("{protocol:?}").to_uppercase(), "1")
            .define("NAME", &format!("{name:?}"))
            .define("SUFFIX", "\"FAKE\"")
            .define("EXTENSIONS", if is_icd { "\"cl_khr_icd\"" } else { "\"\"" })
            .define("PLATFORMS", "1")
            .devices(&["GPU"])
            .version("3.0", 149)
    }

    pub fn icd(name: &str) -> Driver {
        Driver::new(name, Protocol::Icd)
    }

    /// Sets one of the macros that `dispatch_table.c` lists, or one for the test's own source.
    pub fn define(mut self, name: &str, value: &str) -> Driver {
        self.macros.insert(name.into(), value.into());
        self
    }

    /// Such as `["GPU", "CPU"]`. Several devices are named `NAME 0`, `NAME 1` and so on.
    pub fn devices(self, types: &[&str]) -> Driver {
        let types: Vec<_> = types.iter().map(|name| format!("CL_DEVICE_TYPE_{name}")).collect();
        self.define("DEVICES", &if types.is_empty() { "0".into() } else { types.join(",") })
    }

    pub fn version(self, version: &str, slots: usize) -> Driver {
        self.define("VERSION", &format!("{version:?}")).define("SLOTS", &slots.to_string())
    }

    /// Adds C source, after `fake.h`. Its OpenCL functions replace or add to the default ones.
    pub fn source(mut self, source: &str) -> Driver {
        self.source += source;
        self
    }

    pub fn build(self) -> PathBuf {
        self.into_build().finish()
    }

    /// For a test that needs further compiler arguments.
    pub fn into_build(self) -> Build {
        let row = |function: Function| {
            format!(
                "FUNCTION({}, {})\n",
                function.name(),
                function.signature().slot.map_or(-1, i32::from)
            )
        };
        let exports = match self.protocol {
            Protocol::Icd | Protocol::Icd2 => "clGetExtensionFunctionAddress; clGetPlatformInfo;",
            Protocol::Vendor => "cl*;",
            Protocol::Android => "enableOpenCL; loadOpenCLPointer;",
        };
        Build::new(&format!("lib{}.so", self.name))
            .shared()
            .args([
                "-O2",
                "-fno-semantic-interposition",
                "-Wl,-Bsymbolic",
                "-Wl,--version-script=exports.map",
            ])
            // Keeps `cl_platform.h` from including the SIMD headers, which double the compile time.
            .args(["-U__MMX__", "-U__SSE__", "-U__SSE2__"])
            .args(self.macros.iter().map(|(name, value)| format!("-D{name}={value}")))
            .text("exports.map", &format!("{{ global: {exports} local: *; }};"))
            .text("functions.inc", &Function::ALL.map(row).concat())
            .text("own.c", &format!("#define _GNU_SOURCE\n#include \"fake.h\"\n{}\n", self.source))
            .file("tests/fake/default_functions.c")
            .file("tests/fake/dispatch_table.c")
            .file("tests/fake/protocol.c")
    }
}
