//! At a size limit and on a full disk, the application continues and the missing data is reported.

use crate::support::recording::{assert_contains_all, select_columns};
use crate::support::{Driver, Outcome, Run, TestEnvironment, build_program};
use serde_json::json;

fn create_fake_environment() -> TestEnvironment {
    TestEnvironment::with_driver(Driver::icd("fake"))
}

/// Runs a script in which `disk` is a file system of 64 KiB, and copies what is left to `kept`.
fn run_on_small_disk(environment: &TestEnvironment, script: &str) -> Outcome {
    let script =
        format!("mkdir disk; mount -t tmpfs -o size=64k none disk; {script}; cp -r disk kept");
    let mut command = environment.command("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-ec", &script]);
    command.env("CLSHIM", env!("CARGO_BIN_EXE_clshim")).env("PROGRAM", build_program("fill_disk"));
    let outcome = command.succeed();
    assert_eq!(outcome.stdout, "done\n");
    outcome
}

#[track_caller]
fn assert_ends_in_a_gap(environment: &TestEnvironment, directory: &str, cause: &str) {
    let summary = environment.read_summary(directory);
    assert_eq!(
        select_columns(&summary["gaps"], &["cause", "from_ns"]),
        json!([[cause, summary["duration_ns"]]])
    );
    assert_eq!(select_columns(&summary["processes"], &["ending"]), json!([["unknown"]]));
    assert_eq!(summary["calls_in_flight"], json!([]));
}

#[test]
fn a_recording_stays_within_its_limit() {
    let environment = create_fake_environment();
    let mut command = environment.clshim(&["record", "-o", "run", "--"]);
    let outcome = command.arg(build_program("fill_disk")).env("CLSHIM_RECORD_LIMIT", "1").succeed();
    assert_eq!(outcome.stdout, "done\n");
    assert_contains_all(&outcome.stderr, &["is missing from", "its size limit"]);
    assert_ends_in_a_gap(&environment, "run", "limit");
    let files = std::fs::read_dir(environment.path("run")).unwrap();
    let size: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!((800 << 10..=1 << 20).contains(&size), "{size}");
}

#[test]
fn a_report_that_cannot_be_written_names_its_file() {
    let environment = create_fake_environment();
    environment.command(build_program("launch")).env("CLSHIM_RECORD", "run").succeed();
    for format in ["text", "calls", "json", "chrome", "html"] {
        let outcome =
            environment.clshim(&["report", "run", "--format", format, "-o", "/dev/full"]).run();
        assert_eq!(outcome.status.code(), Some(2));
        assert_contains_all(&outcome.stderr, &["cannot write /dev/full: No space left"]);
    }
}

mod host {
    use super::*;

    #[test]
    fn the_disk_fills_under_a_thread_or_before_a_new_one() {
        for argument in ["", "thread"] {
            let environment = create_fake_environment();
            let outcome = run_on_small_disk(
                &environment,
                &format!(r#""$CLSHIM" record -o disk/run "$PROGRAM" {argument}"#),
            );
            assert_contains_all(
                &outcome.stderr,
                &["No space left", "is missing from", "as on a full disk"],
            );
            assert_ends_in_a_gap(&environment, "kept/run", "write_failed");
        }
    }

    #[test]
    fn the_disk_is_full_before_a_process_begins() {
        let record = r#""$CLSHIM" record -o disk/run "$PROGRAM" child"#;
        for script in [record, &format!("head -c 65536 /dev/zero >disk/zeros; {record}")] {
            let stderr = run_on_small_disk(&create_fake_environment(), script).stderr;
            assert_contains_all(
                &stderr,
                &["The calls of a process are missing", "as on a full disk"],
            );
            assert!(!stderr.contains("saw no OpenCL call"), "{stderr}");
        }
    }

    #[test]
    fn a_log_on_a_full_disk_keeps_its_lines() {
        let environment = create_fake_environment();
        let outcome = run_on_small_disk(
            &environment,
            r#"CLSHIM_OUTPUT=disk/log CLSHIM_TRACE=calls "$PROGRAM""#,
        );
        assert_contains_all(&outcome.stderr, &["No space left", "the trace ends here"]);
        let log = environment.read("kept/log");
        assert!(log.len() > 16 << 10 && log.lines().rev().skip(1).all(|line| line.ends_with("s]")));
    }

    #[test]
    fn a_log_and_a_recording_end_at_the_file_size_limit() {
        let environment = create_fake_environment();
        let mut command = environment.command("sh");
        command.args(["-c", r#"ulimit -f 64; exec "$0""#]).arg(build_program("fill_disk"));
        command.envs([
            ("CLSHIM_TRACE", "calls"),
            ("CLSHIM_OUTPUT", "log"),
            ("CLSHIM_RECORD", "run"),
        ]);
        assert_contains_all(
            &command.succeed().stderr,
            &["the trace ends here", "the recording ends here"],
        );
        assert_ends_in_a_gap(&environment, "run", "write_failed");
    }
}
