//! Helpers for discovery tests: a program that lists devices, and drivers that inject faults.

use std::path::PathBuf;
use std::process::Command;

use super::{Driver, Run, TestEnvironment, build_program};

pub const NO_PLATFORM: &str = "error -1001";

/// Creates a command that runs `tests/programs/list_devices.c`.
pub fn list_devices(environment: &TestEnvironment) -> Command {
    environment.command(build_program("list_devices"))
}

/// Enables every search step, with the environment's vendors directory as the system's.
pub fn use_default_search(environment: &TestEnvironment, mut command: Command) -> Command {
    command.env_remove("OCL_ICD_VENDORS").env("OPENCL_VENDOR_PATH", environment.path("vendors"));
    command
}

/// Runs `command`, asserts success, and returns its output lines joined with " / ".
#[track_caller]
pub fn get_stdout(command: &mut Command) -> String {
    command.succeed().stdout.trim().replace('\n', " / ")
}

pub fn create_environment(drivers: &[PathBuf]) -> TestEnvironment {
    let environment = TestEnvironment::new();
    drivers.iter().for_each(|driver| environment.register(driver));
    environment
}

pub fn build_gpu_driver(name: &str) -> PathBuf {
    Driver::icd(name).build()
}

pub fn build_cpu_driver() -> PathBuf {
    Driver::icd("cpu").devices(&["CPU"]).build()
}

pub fn build_empty_driver() -> PathBuf {
    Driver::icd("empty").devices(&[]).build()
}

/// Builds a driver that appends a byte to `NAME.starts` whenever it starts. It then crashes if there is a file
/// `NAME.crash`, hangs for `NAME.hang`, is slow for `NAME.slow`, and for `NAME.clash` aborts if
/// another such driver has started in the process.
pub fn build_fault_injection_driver(name: &str) -> PathBuf {
    let source = r#"
        #include <signal.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        void fake_on_start(void) {
          FILE *starts = fopen(NAME ".starts", "a");
          if (starts) fputc('.', starts), fclose(starts);
          if (!access(NAME ".crash", F_OK)) raise(SIGSEGV);
          if (!access(NAME ".exit", F_OK)) exit(0);
          if (!access(NAME ".slow", F_OK)) usleep(200000);
          while (!access(NAME ".hang", F_OK)) pause();
          char own[32];
          snprintf(own, sizeof own, "STARTED_%d", getpid());
          if (!access(NAME ".clash", F_OK) && getenv(own)) fputs("option registered twice\n", stderr), abort();
          setenv(own, "1", 1);
        }"#;
    Driver::icd(name).source(source).build()
}

pub fn create_empty_file(environment: &TestEnvironment, name: &str) {
    std::fs::write(environment.path(name), "").unwrap();
}

/// Returns how often the fault injection driver `name` has started.
pub fn count_driver_starts(environment: &TestEnvironment, name: &str) -> u64 {
    environment.path(&format!("{name}.starts")).metadata().map_or(0, |file| file.len())
}

#[track_caller]
pub fn assert_one_line(text: &str, parts: &[&str]) {
    assert_eq!(text.lines().count(), 1, "{text}");
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in {text}"));
}
