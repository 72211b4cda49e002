//! An isolated environment for a test: a home directory, a vendors directory and a library path.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use super::{Driver, get_library_directory, get_scratch_directory};

/// The variables of each observation mode. The first mode is unobserved, the last enables everything.
pub const OBSERVATION_MODES: [&[(&str, &str)]; 5] = [
    &[],
    &[("CLSHIM_TRACE", "errors")],
    &[("CLSHIM_TRACE", "calls")],
    &[("CLSHIM_RECORD", "recording")],
    &[("CLSHIM_TRACE", "all"), ("CLSHIM_OUTPUT", "log"), ("CLSHIM_RECORD", "recording")],
];

pub struct TestEnvironment(TempDir);

impl TestEnvironment {
    /// Creates an environment without a driver.
    pub fn new() -> TestEnvironment {
        let environment = TestEnvironment(TempDir::new().unwrap());
        ["vendors", "lib"]
            .iter()
            .for_each(|directory| fs::create_dir(environment.path(directory)).unwrap());
        environment
    }

    pub fn with_pocl() -> TestEnvironment {
        let environment = TestEnvironment::new();
        fs::copy("/etc/OpenCL/vendors/pocl.icd", environment.path("vendors/pocl.icd"))
            .expect("PoCL is installed");
        environment
    }

    pub fn with_driver(driver: Driver) -> TestEnvironment {
        let environment = TestEnvironment::new();
        environment.register(&driver.build());
        environment
    }

    /// Returns a path in the home directory, which is also the working directory of commands.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Adds an `.icd` file. The files sort in the order in which they are added.
    pub fn register(&self, driver: &Path) {
        let name =
            format!("vendors/{:02}.icd", fs::read_dir(self.path("vendors")).unwrap().count());
        fs::write(self.path(&name), format!("{}\n", driver.display())).unwrap();
    }

    /// Puts a library on the library path, after clshim.
    pub fn install(&self, library: &Path, name: &str) {
        std::os::unix::fs::symlink(library, self.path("lib").join(name)).unwrap();
    }

    /// Creates a command that runs `program` with clshim as its `libOpenCL.so.1` and no inherited
    /// variables. `CLSHIM_TEST_RUNNER` names an emulator.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let runner = env::var("CLSHIM_TEST_RUNNER").unwrap_or_default();
        let mut arguments = runner.split_whitespace().map(OsStr::new).chain([program.as_ref()]);
        let mut command = Command::new(arguments.next().unwrap());
        command
            .args(arguments)
            .current_dir(self.0.path())
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap())
            .env("HOME", self.0.path())
            .env("POCL_CACHE_DIR", get_scratch_directory().join("pocl"))
            .env("OCL_ICD_VENDORS", self.path("vendors"))
            .env(
                "LD_LIBRARY_PATH",
                env::join_paths([get_library_directory(), self.path("lib")]).unwrap(),
            );
        command
    }

    /// Creates a command that runs the CLI, which must supply its embedded library.
    #[cfg(feature = "cli")]
    pub fn clshim(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_clshim"));
        command.args(arguments).env("LD_LIBRARY_PATH", self.path("lib"));
        command
    }
}
