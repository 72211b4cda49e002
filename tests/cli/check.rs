//! `clshim check`: the `api`, `races` and `leaks` checks, the reports and the exit status.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::{
    Build, Driver, Outcome, Run, TestEnvironment, build_program, get_project_root,
};

fn build_check_program(name: &str) -> PathBuf {
    Build::new(name).file(format!("tests/programs/check/{name}.c")).with_any_opencl().finish()
}

fn create_environment() -> TestEnvironment {
    TestEnvironment::with_driver(Driver::icd("checked"))
}

/// Runs `exits.c` under `clshim check`.
fn run_check(environment: &TestEnvironment, options: &[&str], arguments: [&str; 2]) -> Outcome {
    let program = build_check_program("exits");
    environment.clshim(&["check"]).args(options).arg("--").arg(program).args(arguments).run()
}

#[test]
fn the_exit_status_is_1_for_errors_and_otherwise_the_applications() {
    let environment = create_environment();
    for (options, arguments, expected_code, summary) in [
        (&[][..], ["1", "0"], 1, "1 error, 2 warnings"),
        (&[], ["0", "0"], 0, "0 errors, 2 warnings"),
        (&[], ["0", "7"], 7, "0 errors, 2 warnings"),
        (&["--checks", "all"], ["0", "0"], 0, "0 errors, 2 warnings"),
        (&["--checks", "api,leaks"], ["0", "7"], 1, "2 errors, 0 warnings"),
        (&["--checks", "api"], ["0", "0"], 0, "0 errors, 0 warnings"),
        (&["--checks", "apis"], ["0", "0"], 2, "\"apis\" is not one of"),
        (&["-o", "missing/report"], ["0", "0"], 2, "cannot write to missing/report"),
    ] {
        let outcome = run_check(&environment, options, arguments);
        assert_eq!(outcome.status.code(), Some(expected_code), "{options:?} {outcome:?}");
        assert!(outcome.stderr.contains(summary), "{options:?} {outcome:?}");
    }
    assert_eq!(run_check(&environment, &[], ["0", "abort"]).status.signal(), Some(6));
    assert!(environment.clshim(&["check", "true"]).succeed().stderr.contains("saw no OpenCL call"));
}

#[test]
fn counts_repeats_in_all_processes_and_before_a_crash() {
    let script = "$0 1000 0; $0 3 abort; kill -ABRT $$";
    let environment = create_environment();
    let outcome =
        environment.clshim(&["check", "sh", "-c", script]).arg(build_check_program("exits")).run();
    assert_eq!(outcome.status.code(), Some(1));
    for text in ["exits.c:5)", "1003 times in all", "killed by signal 6", "1 error,"] {
        assert!(outcome.stderr.contains(text), "{text}: {}", outcome.stderr);
    }
}

#[test]
fn the_variable_prints_findings_without_the_cli() {
    let environment = create_environment();
    let mut command = environment.command(build_check_program("exits"));
    let stderr = command.args(["3", "0"]).env("CLSHIM_CHECK", "api").succeed().stderr;
    assert_eq!(stderr.matches("clshim: error: clEnqueueMarkerWithWaitList").count(), 1, "{stderr}");
    assert!(stderr.contains("3 times in all") && !stderr.contains("leaks/"), "{stderr}");
}

#[test]
fn suppressions_match_a_kind_and_a_frame() {
    let environment = create_environment();
    for (rule, expected_code) in [
        ("api", 0),
        ("api/invalid-list exits.c:5", 0),
        ("* wait_for_*", 0),
        ("api/* main", 0),
        ("api exits", 0),
        ("api/invalid-list exits.c:50", 1),
        ("api xits.c", 1),
        ("api/released-handle", 1),
        ("leaks", 1),
        ("apl main", 2),
    ] {
        fs::write(environment.path("rules"), format!("# A comment\n\n{rule}\n")).unwrap();
        let outcome = run_check(&environment, &["--suppressions", "rules"], ["1", "0"]);
        assert_eq!(outcome.status.code(), Some(expected_code), "{rule}: {}", outcome.stderr);
    }
}

#[test]
fn suppressions_may_have_a_byte_order_mark_and_crlf() {
    let environment = create_environment();
    let text = "\u{feff}api exits.c:5\r\n";
    for bytes in [text.into(), Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes))] {
        fs::write(environment.path("rules"), bytes).unwrap();
        let outcome = run_check(&environment, &["--suppressions", "rules"], ["1", "0"]);
        assert!(outcome.stderr.contains("0 errors, 2 warnings, 1 suppressed"), "{outcome:?}");
    }
}

#[test]
fn sarif_has_paths_relative_to_the_working_directory() {
    let environment = create_environment();
    let mut command = environment.clshim(&["check", "--format", "sarif", "-o"]);
    command.args([environment.path("log"), build_check_program("exits")]).args(["2", "0"]);
    assert_eq!(command.current_dir(get_project_root()).run().status.code(), Some(1));
    let log: Value = serde_json::from_str(&environment.read("log")).unwrap();
    let result = &log["runs"][0]["results"][0];
    assert_eq!(
        (&result["ruleId"], &result["level"]),
        (&"api/invalid-list".into(), &"error".into())
    );
    assert_eq!(result["occurrenceCount"], 2);
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "tests/programs/check/exits.c");
    assert_eq!(location["region"]["startLine"], 5);
}

mod pocl {
    use super::*;

    /// Asserts that the wrong forms of the cases in `check`.c have exactly the findings that its
    /// comments list, and that the right forms have none under all checks. Returns the findings.
    fn verify_cases(check: &str) -> Vec<Value> {
        let (environment, program) = (TestEnvironment::with_pocl(), build_check_program(check));
        let right = environment.clshim(&["check"]).arg(&program).arg("right").succeed();
        assert!(right.stderr.contains("0 errors, 0 warnings"), "{}", right.stderr);

        let options = ["check", "--checks", check, "--format", "json", "-o", "report"];
        let wrong = environment.clshim(&options).arg(&program).arg("wrong").run();
        let mut report: Value = serde_json::from_str(&environment.read("report")).unwrap();
        assert_eq!((wrong.status.code(), &report["exit_code"]), (Some(1), &0.into()), "{wrong:?}");
        let findings: Vec<Value> = serde_json::from_value(report["findings"].take()).unwrap();
        let describe = |finding: &Value| {
            let [check, kind, message] =
                ["check", "kind", "message"].map(|key| finding[key].as_str().unwrap());
            format!("{} {check}/{kind}: {message}", finding["frames"][0]["line"])
        };
        let mut actual: Vec<_> = findings.iter().map(describe).collect();
        let source = get_project_root().join(format!("tests/programs/check/{check}.c"));
        let mut missing = Vec::new();
        for (number, line) in (1..).zip(fs::read_to_string(source).unwrap().lines()) {
            let Some((_, comment)) = line.split_once("/* finds ") else { continue };
            let (id, text) = comment.trim_end_matches(" */").split_once(": ").unwrap();
            let is_match =
                |it: &mut String| it.starts_with(&format!("{number} {id}:")) && it.contains(text);
            if actual.extract_if(.., is_match).next().is_none() {
                missing.push(format!("{number} {comment}"));
            }
        }
        assert!(
            missing.is_empty() && actual.is_empty(),
            "missing {missing:#?}, unexpected {actual:#?}"
        );
        findings
    }

    #[test]
    fn api_accepts_a_handle_that_was_returned_with_an_error() {
        let (environment, program) =
            (TestEnvironment::with_pocl(), build_check_program("failed_creation"));
        let outcome = environment.clshim(&["check"]).arg(program).succeed();
        assert!(outcome.stderr.contains("0 errors, 0 warnings"), "{}", outcome.stderr);
    }

    #[test]
    fn api_rejects_each_mistake() {
        let findings = verify_cases("api");
        let find = |kind| findings.iter().find(|finding| finding["kind"] == kind).unwrap();
        assert_eq!(find("local-memory")["count"], 2);
        assert_eq!(find("argument-replaced")["related"][1]["frames"][0]["function"], "store_to_y");
        assert_eq!(find("released-handle")["related"][0]["frames"][0]["line"], 9);
    }

    #[test]
    fn a_call_that_the_driver_rejects_is_reported_once() {
        let (environment, program) = (TestEnvironment::with_pocl(), build_check_program("api"));
        for checks in ["api", "races"] {
            let mut command = environment.clshim(&["check", "--checks", checks]);
            let stderr =
                command.arg(&program).args(["wrong", "second_status_of_a_user_event"]).run().stderr;
            assert_eq!(
                stderr.matches("clSetUserEventStatus: CL_INVALID_OPERATION").count(),
                1,
                "{stderr}"
            );
        }
    }

    #[test]
    fn races_names_both_commands_and_the_event() {
        let race = &verify_cases("races")[0];
        assert_eq!(race["related"][0]["frames"][0]["line"], 6);
        assert!(race["fix"].as_str().unwrap().starts_with("Put event#1,"), "{race}");
    }

    #[test]
    fn bad_pointers_and_pending_releases_are_safe() {
        let (environment, program) = (TestEnvironment::with_pocl(), build_program("transparency"));
        let run = |case| {
            environment.command(&program).arg(case).env("CLSHIM_CHECK", "all").succeed().stdout
        };
        assert_eq!(run("pointers").lines().filter(|status| status.starts_with('-')).count(), 11);
        assert_eq!(run("destructors"), "2 callbacks\n");
    }

    #[test]
    fn leaks_are_counted_by_line() {
        let findings = verify_cases("leaks");
        assert_eq!(findings.iter().filter(|finding| finding["count"] == 3).count(), 1);
    }
}
