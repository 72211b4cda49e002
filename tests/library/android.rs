//! What an Android app needs, on mocks of its logger, of binder and of its privileges.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use crate::support::discovery::*;
use crate::support::{Build, Driver, Protocol, Run, TestEnvironment, has_observers};

fn start_app_build() -> Build {
    Build::new("app").args(["-rdynamic"]).file("tests/programs/app.c")
}

/// Installs `lib/libphone.so`, which aborts in a fork, and dies as the file `crash` or `kill` says.
fn create_phone() -> (TestEnvironment, PathBuf) {
    let source = r#"
        #include <signal.h>
        #include <stdlib.h>
        #include <unistd.h>
        extern int binder_is_forked __attribute__((weak));
        void fake_on_start(void) {
          if (&binder_is_forked && binder_is_forked) abort();
          if (!access("crash", F_OK)) raise(SIGSEGV);
          if (!unlink("kill")) raise(SIGKILL);
        }"#;
    let environment = TestEnvironment::new();
    let driver = environment.path("lib/libphone.so");
    fs::copy(Driver::new("phone", Protocol::Vendor).source(source).build(), &driver).unwrap();
    (environment, driver)
}

/// Returns a command for `app`, which reaches the driver by its name and by its path.
fn create_command(environment: &TestEnvironment, app: &Path) -> Command {
    let mut command = environment.command(app);
    let libraries = format!("libphone.so:{}", environment.path("lib/libphone.so").display());
    command.args(["CLSHIM_CACHE", "cache", "CLSHIM_LIBRARY", &libraries]);
    command
}

fn run_for_last_line(command: &mut Command) -> String {
    command.run().stdout.lines().last().unwrap_or("died").into()
}

#[test]
fn messages_and_traces_go_to_logcat_in_whole_lines() {
    let (environment, _) = create_phone();
    let mut command = create_command(&environment, &start_app_build().with_opencl().finish());
    // The value makes a message that is longer than an entry.
    command.args(["CLSHIM_TRACE", "all", "CLSHIM_PROBE", &"é".repeat(3000)]);
    let entries = command.succeed().stdout;
    assert!(entries.contains("4/clshim: opening libphone.so"), "{entries}");
    assert!(entries.contains("5/clshim: CLSHIM_PROBE="), "{entries}");
    assert_eq!(entries.matches('é').count(), 3000);
    assert!(entries.lines().all(|entry| entry.len() < 4068));
    let is_call = |entry: &&str| entry.starts_with("4/clshim: T1 clCreateContext(");
    let calls: Vec<_> = entries.lines().filter(is_call).collect();
    assert_eq!(calls.len(), usize::from(has_observers()), "{entries}");
    assert!(calls.iter().all(|call| call.contains("= CL_SUCCESS")), "{entries}");

    let entries = command.args(["CLSHIM_OUTPUT", "log"]).succeed().stdout;
    assert!(entries.contains("5/clshim") && !entries.contains("4/clshim"), "{entries}");
}

#[test]
fn a_driver_with_two_names_crashes_once_until_it_is_updated() {
    let (environment, driver) = create_phone();
    let mut command = create_command(&environment, &start_app_build().with_opencl().finish());
    create_empty_file(&environment, "crash");
    assert_eq!(run_for_last_line(&mut command), "died");
    for _ in 0..2 {
        let entries = command.succeed().stdout;
        assert!(entries.ends_with("unavailable\n"), "{entries}");
        assert_eq!(entries.matches("libphone.so").count(), 1, "{entries}");
    }
    fs::remove_file(environment.path("crash")).unwrap();
    assert_eq!(run_for_last_line(&mut command), "unavailable");
    set_age(&driver, Duration::from_hours(1));
    assert_eq!(run_for_last_line(&mut command), "available");
    assert_eq!(fs::read_dir(environment.path("cache/drivers")).unwrap().count(), 0);
}

fn set_age(path: &Path, age: Duration) {
    File::open(path).unwrap().set_modified(SystemTime::now() - age).unwrap();
}

mod host {
    use super::*;

    #[test]
    fn an_executed_helper_clears_a_driver_after_a_kill() {
        let (environment, _) = create_phone();
        let mut command = create_command(&environment, &start_app_build().with_opencl().finish());
        create_empty_file(&environment, "kill");
        assert_eq!([(); 2].map(|()| run_for_last_line(&mut command)), ["died", "available"]);
    }

    /// A static link has no helper to execute, as on Android.
    #[test]
    fn without_a_helper_one_unfinished_start_skips_a_driver_for_an_hour_and_two_for_longer() {
        let (environment, _) = create_phone();
        let app = start_app_build().with_static_library().finish();
        let run = || run_for_last_line(&mut create_command(&environment, &app));
        let run_two_hours_later = || {
            let markers = fs::read_dir(environment.path("cache/drivers")).unwrap();
            markers.for_each(|marker| set_age(&marker.unwrap().path(), Duration::from_hours(2)));
            run()
        };
        // A successful start resets the count.
        for _ in 0..2 {
            create_empty_file(&environment, "kill");
            assert_eq!([run(), run(), run_two_hours_later()], ["died", "unavailable", "available"]);
        }
        create_empty_file(&environment, "crash");
        let outcomes = [run(), run_two_hours_later(), run_two_hours_later()];
        assert_eq!(outcomes, ["died", "died", "unavailable"]);
    }
}
