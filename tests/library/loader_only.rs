//! The build without observers.

use crate::support::discovery::*;
use crate::support::{Run, build_program};

#[test]
#[cfg_attr(observers, ignore = "`make loader-only` runs it")]
fn runs_an_application_and_names_the_settings_that_need_an_observer() {
    let environment = create_environment(&[build_gpu_driver("good")]);
    let mut command = environment.command(build_program("launch"));
    assert_eq!(command.succeed().stderr, "");
    let stderr = command.env("CLSHIM_RECORD", "recording").succeed().stderr;
    assert_one_line(&stderr, &["CLSHIM_RECORD has no effect"]);
    assert!(!environment.path("recording").exists());
    let stderr = command.env("CLSHIM_TRACE", "all").succeed().stderr;
    assert!(stderr.contains("nothing but `basic`") && stderr.contains("opening "), "{stderr}");
    assert!(!stderr.contains("clCreateContext"), "{stderr}");
}
