//! One way to run a workload: a loader with its drivers and settings, and the job.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::mode::Mode;
use crate::support::{Build, TestEnvironment, get_library_path, get_scratch_directory};

/// Recordings go here, within the run's environment.
pub const OUTPUT: &str = "output";

#[derive(Clone, PartialEq)]
pub struct Implementation {
    pub name: &'static str,
    /// The loader that the application finds as `libOpenCL.so.1`.
    loader: PathBuf,
    pub drivers: Vec<PathBuf>,
    variables: Vec<(&'static str, OsString)>,
    is_static: bool,
    /// If true, the workload passes the `CLSHIM_` variables to `clshim_set` instead.
    uses_set_function: bool,
    /// The arguments of the CLI, if that starts the workload.
    cli_arguments: &'static [&'static str],
    observer: Option<&'static str>,
    pub job: Job,
}

/// The arguments of `workload/main.c` that the implementations in a row share.
#[derive(Clone, Copy, PartialEq)]
pub struct Job {
    pub workload: &'static str,
    pub threads: usize,
    pub live_buffers: usize,
}

impl Job {
    pub fn new(workload: &'static str) -> Job {
        Job { workload, threads: 1, live_buffers: if workload == "objects" { 100_000 } else { 0 } }
    }
}

impl Implementation {
    pub fn new(name: &'static str, loader: &Path, drivers: &[PathBuf]) -> Implementation {
        Implementation {
            name,
            loader: std::path::absolute(loader).unwrap(),
            drivers: drivers.into(),
            variables: Vec::new(),
            is_static: false,
            uses_set_function: false,
            cli_arguments: &[],
            observer: None,
            job: Job::new("launches"),
        }
    }

    pub fn with_name(self, name: &'static str) -> Implementation {
        Implementation { name, ..self }
    }

    pub fn with_variable(
        mut self,
        variable: &'static str,
        value: impl Into<OsString>,
    ) -> Implementation {
        self.variables.push((variable, value.into()));
        self
    }

    pub fn with_job(self, job: Job) -> Implementation {
        Implementation { job, ..self }
    }

    pub fn preloaded_over(self, loader: &Path) -> Implementation {
        let loader = std::path::absolute(loader).unwrap();
        Implementation { loader, ..self }.with_variable("LD_PRELOAD", get_library_path())
    }

    pub fn linked_statically(self) -> Implementation {
        Implementation { is_static: true, ..self }
    }

    pub fn layered_over(self, loader: &Path) -> Implementation {
        let loader = std::path::absolute(loader).unwrap();
        Implementation { loader, ..self }.with_variable("OPENCL_LAYERS", get_library_path())
    }

    pub fn with_set_function(self) -> Implementation {
        Implementation { uses_set_function: true, ..self }
    }

    pub fn with_cli(self, cli_arguments: &'static [&'static str]) -> Implementation {
        Implementation { cli_arguments, ..self }
    }

    pub fn with_mode(self, mode: Mode) -> Implementation {
        let observed = Implementation { observer: mode.observer, ..self };
        mode.variables
            .iter()
            .fold(observed, |clshim, (name, value)| clshim.with_variable(name, value))
    }

    /// A fresh environment with this implementation's drivers and loader.
    pub fn create_environment(&self) -> TestEnvironment {
        let environment = TestEnvironment::new();
        self.drivers.iter().for_each(|driver| environment.register(driver));
        environment.install(&self.loader, "libOpenCL.so.1");
        std::fs::create_dir(environment.path(OUTPUT)).unwrap();
        environment
    }

    /// A negative `milliseconds` is a call count.
    pub fn command(&self, environment: &TestEnvironment, milliseconds: i64) -> Command {
        let program = self.build_program();
        let mut command = match self.cli_arguments {
            [] => self.create_command(environment, program),
            arguments => {
                let mut cli = self.create_command(environment, env!("CARGO_BIN_EXE_clshim").into());
                cli.args(arguments).arg(program);
                cli
            }
        };
        command
            .args([self.job.workload, &milliseconds.to_string()])
            .args([self.job.threads, self.job.live_buffers].map(|count| count.to_string()))
            .args(self.observer);
        for (name, value) in self.variables.iter().filter(|_| self.uses_set_function) {
            command.env_remove(name).arg(format!("{name}={}", value.display()));
        }
        command
    }

    /// Returns the command that runs `program` with this implementation's loader and variables.
    pub fn create_command(&self, environment: &TestEnvironment, program: PathBuf) -> Command {
        let mut command = environment.command(program);
        // A real driver may need the user's library path.
        let inherited = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let directories =
            [environment.path("lib")].into_iter().chain(std::env::split_paths(&inherited));
        command
            .env("LD_LIBRARY_PATH", std::env::join_paths(directories).unwrap())
            // NVIDIA's driver would otherwise compile the kernels again in each fresh home.
            .env("CUDA_CACHE_PATH", get_scratch_directory().join("nvidia"))
            .envs(self.variables.clone());
        command
    }

    fn build_program(&self) -> PathBuf {
        let build = Build::new("workload")
            // The alignment of a loop would otherwise change its time by a cycle.
            .args(["-O2", "-falign-functions=64", "-falign-loops=64"]);
        let build = ["main", "workloads", "lower_bounds", "observers", "kernel_times"]
            .iter()
            .fold(build, |build, part| build.file(format!("benches/speed/workload/{part}.c")));
        if !self.is_static {
            return build.with_any_opencl().finish();
        }
        build.args(["-DLINKED_STATICALLY"]).with_static_library().finish()
    }
}
