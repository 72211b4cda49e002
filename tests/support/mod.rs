//! The test harness: fake drivers, C programs, and an isolated environment to run them in.

#![allow(dead_code, unused_imports, reason = "each test binary uses a subset")]

mod compile;
pub mod discovery;
mod driver;
mod environment;
mod library;
mod process;
pub mod recording;

pub use compile::{Build, build_program, get_project_root, get_scratch_directory};
pub use driver::{Driver, Protocol};
pub use environment::{OBSERVATION_MODES, TestEnvironment};
pub use library::{
    get_library_directory, get_library_path, get_static_library_path, has_observers,
};
pub use process::{Outcome, Run, RunningProcess, wait_until};
