//! Explained errors. The C programs hold each rule's cause beside the expected text.

use std::path::PathBuf;

use crate::support::{Build, Driver, Outcome, Run, TestEnvironment};

fn configure_build(name: &str) -> Build {
    Build::new(name).file(format!("tests/programs/explain/{name}.c")).with_opencl()
}

fn build_scripted_driver() -> PathBuf {
    let driver = Driver::icd("fake").devices(&["GPU", "GPU"]).into_build();
    driver.file("tests/programs/explain/scripted_driver.c").finish()
}

/// Runs a program that checks its own explanations, and did not ask to have them printed.
fn run_self_checking_program(environment: &TestEnvironment, name: &str) {
    let outcome = environment.command(configure_build(name).finish()).succeed();
    assert!(!outcome.stderr.contains("clshim"), "{}", outcome.stderr);
}

fn run_case(build: Build, case: &str, trace: &str) -> Outcome {
    let environment = TestEnvironment::with_driver(Driver::icd("fake"));
    environment.command(build.finish()).arg(case).env("CLSHIM_TRACE", trace).succeed()
}

fn get_printed_errors(case: &str) -> String {
    run_case(configure_build("printed"), case, "errors").stderr
}

#[test]
fn explains_errors_that_pocl_does_not_return() {
    let environment = TestEnvironment::new();
    environment.register(&build_scripted_driver());
    run_self_checking_program(&environment, "scripted");
}

#[test]
fn counts_objects_alike_on_first_and_later_calls() {
    let environment = TestEnvironment::new();
    let driver = Driver::icd("fake").into_build().file("tests/programs/explain/counting_driver.c");
    environment.register(&driver.finish());
    run_self_checking_program(&environment, "counted");
}

#[test]
fn points_to_the_doctor_when_there_is_no_driver() {
    let environment = TestEnvironment::new();
    let mut command = environment.command(configure_build("printed").finish());
    let text = command.arg("no-driver").env("CLSHIM_TRACE", "errors").succeed().stderr;
    assert!(text.contains("CL_PLATFORM_NOT_FOUND_KHR: no platform is available"), "{text}");
    assert!(text.contains("`clshim doctor`"), "{text}");
}

#[test]
fn prints_an_address_without_debug_information() {
    let text = run_case(configure_build("printed").args(["-s"]), "once", "errors").stderr;
    assert!(text.contains("\n  at /") && text.contains("/printed+0x"), "{text}");
}

#[test]
fn counts_the_copies_of_one_line_together() {
    let text = get_printed_errors("unrolled");
    assert!(text.matches("size is 0").count() == 1 && text.contains(": 3 times in all"), "{text}");
}

#[test]
fn stops_printing_an_error_whose_numbers_keep_changing() {
    let text = get_printed_errors("varying");
    assert_eq!(text.matches("but event_list is NULL").count(), 10, "{text}");
    assert!(text.contains("clWaitForEvents: CL_INVALID_VALUE: 50 times in all"), "{text}");
}

#[test]
fn prints_one_line_for_a_failed_capability_query() {
    assert_eq!(
        get_printed_errors("probing"),
        "clshim: clGetDeviceIDs: CL_DEVICE_NOT_FOUND: \"fake\" offers no CL_DEVICE_TYPE_CPU device.\n\
         clshim: clGetDeviceInfo: CL_INVALID_VALUE: the driver does not answer CL_DEVICE_HALF_FP_CONFIG.\n\
         clshim: clGetDeviceInfo: CL_INVALID_VALUE: 2 times in all\n"
    );
}

#[test]
#[cfg(feature = "cli")]
fn a_recording_has_the_text() {
    let (environment, program) =
        (TestEnvironment::with_driver(Driver::icd("fake")), configure_build("printed").finish());
    let recorded =
        environment.command(program).arg("unrolled").env("CLSHIM_RECORD", "run").succeed();
    assert_eq!(recorded.stderr, "");
    let report = environment.clshim(&["report", "run"]).succeed().stdout;
    assert!(report.contains("CL_INVALID_BUFFER_SIZE: size is 0."), "{report}");
}

mod host {
    use super::*;

    /// As when it is linked statically, clshim cannot identify its own frames by their file's name.
    #[test]
    fn names_the_calling_line_under_another_file_name() {
        let environment = TestEnvironment::with_driver(Driver::icd("fake"));
        std::fs::copy(crate::support::get_library_path(), environment.path("other.so")).unwrap();
        let mut command = environment.command(configure_build("printed").finish());
        command
            .arg("repeated")
            .env("CLSHIM_TRACE", "errors")
            .env("LD_PRELOAD", environment.path("other.so"));
        let text = command.succeed().stderr;
        let locations: Vec<_> = text.lines().filter(|line| line.starts_with("  at ")).collect();
        assert!(
            !locations.is_empty() && locations.iter().all(|it| it.starts_with("  at fail (")),
            "{text}"
        );
    }

    #[test]
    fn names_the_calling_line() {
        let Outcome { stdout: line, stderr, .. } =
            run_case(configure_build("printed"), "once", "errors");
        let [cause, location] = stderr.lines().collect::<Vec<_>>()[..] else { panic!("{stderr}") };
        assert!(
            cause.starts_with("clshim: clFlush: CL_INVALID_COMMAND_QUEUE: command_queue is NULL.")
        );
        assert!(location.starts_with("  at main ("), "{location}");
        assert!(location.ends_with(&format!("/printed.c:{})", line.trim())), "{location}");
    }

    #[test]
    fn deduplicates_repeated_errors() {
        let text = get_printed_errors("repeated");
        let lines = text.lines().filter_map(|line| line.split("CL_INVALID_BUFFER_SIZE: ").nth(1));
        let starts: Vec<_> = lines.filter_map(|line| line.split([',', '.']).next()).collect();
        // The child and then the parent fail three more times in an exit handler.
        let at_exit = ["size is 0", "3 times in all"];
        let expected =
            [&["size is 0", "100 times so far"], &at_exit[..], &["250 times in all"], &at_exit];
        assert_eq!(starts, expected.concat(), "{text}");
        assert!(text.contains("250 times in all, at fail ("), "{text}");
    }

    #[test]
    fn keeps_the_last_explanation_of_each_thread() {
        let expected = "clCreateBuffer: CL_INVALID_BUFFER_SIZE: size is 0.";
        let kept = run_case(configure_build("printed"), "kept", "off");
        assert!(kept.stdout.starts_with(expected) && kept.stdout.contains("at fail ("), "{kept:?}");
        assert_eq!(kept.stderr, "");
        assert!(
            run_case(configure_build("printed"), "unasked", "errors").stdout.starts_with(expected)
        );
        assert_eq!(run_case(configure_build("printed"), "unasked", "off").stdout, "NULL\n");
    }
}

mod pocl {
    use super::*;

    #[test]
    fn explains_launches() {
        run_self_checking_program(&TestEnvironment::with_pocl(), "launches");
    }

    #[test]
    fn explains_memory() {
        run_self_checking_program(&TestEnvironment::with_pocl(), "memory");
    }

    #[test]
    fn explains_builds() {
        run_self_checking_program(&TestEnvironment::with_pocl(), "builds");
    }
}
