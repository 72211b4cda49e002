//! `clshim capture`: what it selects, saves and refuses. A replay proves each capture right.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Build, Outcome, Run, TestEnvironment};

pub fn build_capture_program(name: &str) -> PathBuf {
    Build::new(name).file(format!("tests/programs/capture/{name}.c")).with_any_opencl().finish()
}

/// Returns a command that captures the `cases` of `program` into `capture`.
pub fn create_capture_command(
    environment: &TestEnvironment,
    options: &[&str],
    program: &str,
    cases: &str,
) -> Command {
    let mut command = environment.clshim(&["capture", "-o", "capture"]);
    command.args(options).arg("--").arg(build_capture_program(program)).args(cases.split(' '));
    command
}

#[track_caller]
pub fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "{expected:?} is missing from:\n{text}");
}

fn list_files(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<_> = entries.filter(|path| path.is_file()).collect();
    paths.sort();
    paths
}

fn read_manifests(environment: &TestEnvironment) -> Vec<Value> {
    let read = |path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    list_files(&environment.path("capture")).into_iter().map(read).collect()
}

#[track_caller]
fn assert_replay(environment: &TestEnvironment, expected_summary: &str) -> Outcome {
    let outcome = environment.clshim(&["replay", "capture"]).run();
    assert_eq!(outcome.stdout.lines().last(), Some(expected_summary), "{outcome:?}");
    outcome
}

mod host {
    use super::*;

    #[test]
    fn bad_options_and_an_empty_capture_are_reported() {
        let environment = TestEnvironment::new();
        for (arguments, expected_code, expected) in [
            ("-o capture --launch 0 true", 2, "neither a number from 1 nor a range"),
            ("-o capture --launch 5-3 true", 2, "neither a number from 1 nor a range"),
            ("-o /proc/capture true", 2, "cannot write to /proc/capture"),
            ("-o capture ./missing", 127, "cannot run ./missing"),
            ("-o capture false", 1, "captured nothing"),
        ] {
            let outcome = environment.clshim(&["capture"]).args(arguments.split(' ')).run();
            assert_eq!(outcome.status.code(), Some(expected_code), "{outcome:?}");
            assert_contains(&outcome.stderr, expected);
            assert!(!environment.path("capture").exists());
        }
    }
}

mod pocl {
    use std::os::unix::fs::MetadataExt;
    use std::os::unix::process::ExitStatusExt;

    use serde_json::json;

    use super::*;

    fn capture_cases(program: &str, cases: &str) -> (TestEnvironment, Outcome) {
        let environment = TestEnvironment::with_pocl();
        let outcome = create_capture_command(&environment, &[], program, cases).succeed();
        (environment, outcome)
    }

    /// Returns each manifest's kernel and the first byte of its second argument.
    fn list_amounts(environment: &TestEnvironment) -> String {
        let describe = |it: &Value| {
            format!(
                "{}={}",
                it["kernel"].as_str().unwrap(),
                it["launch"]["arguments"][1]["bytes"][0]
            )
        };
        read_manifests(environment).iter().map(describe).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn options_select_the_launches() {
        let environment = TestEnvironment::with_pocl();
        for (options, expected) in [
            ("--force", "first=1 second=10"),
            ("--force --kernel s*d", "second=10"),
            ("--force --kernel second --launch 3", "second=30"),
            ("--force --kernel first --launch 4", "first=4"),
            ("--force --launch 2-3", "second=10 first=2"),
        ] {
            let options: Vec<_> = options.split(' ').collect();
            create_capture_command(&environment, &options, "arguments", "repeats").succeed();
            assert_eq!(list_amounts(&environment), expected);
        }
        // The source, the input that both launches share, and two outputs.
        assert_eq!(list_files(&environment.path("capture/data")).len(), 4);
        let outcome = create_capture_command(&environment, &[], "arguments", "repeats").run();
        assert_eq!((outcome.status.code(), &outcome.stdout[..]), (Some(2), ""));
        assert_contains(&outcome.stderr, "already holds a capture");
    }

    #[test]
    fn the_settings_work_without_the_cli_and_the_files_are_private() {
        let environment = TestEnvironment::with_pocl();
        let setter = r#"#include "common.h"
            int clshim_set(const char *, const char *);
            __attribute__((constructor)) static void configure(void) { OK(clshim_set("CLSHIM_CAPTURE", "capture")); }"#;
        let program = Build::new("configured").file("tests/programs/capture/arguments.c");
        let mut command =
            environment.command(program.text("setter.c", setter).with_opencl().finish());
        // A second process adds its launches.
        for _ in 0..2 {
            command.arg("repeats").env("CLSHIM_CAPTURE_KERNEL", "second").succeed();
        }
        assert_eq!(list_amounts(&environment), "second=10 second=10");
        let directories = ["capture", "capture/data"].map(|name| environment.path(name));
        for path in directories.iter().flat_map(|it| list_files(it)).chain(directories.clone()) {
            assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{path:?}");
        }
    }

    #[test]
    fn every_kind_of_argument_replays() {
        let (environment, outcome) =
            capture_cases("arguments", "values sub_buffers hidden images buffer_image svm clone");
        assert_contains(&outcome.stderr, "captured 7 launches and refused 0");
        assert_contains(&outcome.stderr, "holds the application's kernels and data");
        assert_replay(&environment, "7 launches: 7 match");
        let manifests = read_manifests(&environment);
        let list_sizes = |index: usize| {
            let memories = manifests[index]["launch"]["memories"].as_array().unwrap();
            json!(Vec::from_iter(memories.iter().map(|memory| &memory["before"]["size"])))
        };
        // Only the sub-buffers' bytes, and only the allocations that the kernel can reach.
        assert_eq!(list_sizes(1), json!([3 * 4096, 4096]));
        assert_eq!(list_sizes(5), json!([64, 16]));
    }

    #[test]
    fn every_kind_of_program_replays() {
        let (environment, _) = capture_cases("arguments", "headers linked binary macro_include");
        assert_replay(&environment, "4 launches: 4 match");
        let mut manifest = read_manifests(&environment).remove(2);
        assert_eq!(manifest["launch"]["program"]["units"][0]["kind"], "binary");
        // On another platform, only the source of the binary is of use.
        manifest["device"]["platform"] = json!("Another platform");
        let path = environment.path("capture/0003-binary.json");
        manifest["launch"]["program"]["units"][0]["options"] = json!("-invalid-option");
        fs::write(&path, manifest.to_string()).unwrap();
        assert_replay(&environment, "4 launches: 4 match");
        manifest["launch"]["origin"] = Value::Null;
        fs::write(&path, manifest.to_string()).unwrap();
        let outcome = assert_replay(&environment, "4 launches: 3 match, 1 cannot run");
        assert_contains(&outcome.stdout, "its program is a binary for");
        assert_eq!(outcome.status.code(), Some(2));
    }

    #[test]
    fn a_replay_depends_on_neither_the_working_directory_nor_the_time() {
        let (environment, _) = capture_cases("arguments", "changed_header time_macro");
        assert_replay(&environment, "2 launches: 2 match");
        assert_eq!(
            read_manifests(&environment)[1]["launch"]["program"]["units"][0]["kind"],
            "binary"
        );
    }

    #[test]
    fn other_observers_do_not_change_a_capture() {
        for variable in
            [("CLSHIM_CHECK", "all"), ("CLSHIM_RECORD", "recording"), ("CLSHIM_TRACE", "0")]
        {
            let environment = TestEnvironment::with_pocl();
            let mut command = create_capture_command(
                &environment,
                &["--launch", "2-99"],
                "arguments",
                "repeats sub_buffers svm",
            );
            command.envs([variable]).succeed();
            assert_replay(&environment, "8 launches: 8 match");
        }
    }

    #[test]
    fn a_capture_holds_what_the_driver_built() {
        let environment = TestEnvironment::with_pocl();
        let options =
            ["--force", "--cache", "--sources", "sources", "--build-options", "-DEXTRA=5"];
        let mut command = create_capture_command(&environment, &options, "arguments", "floats");
        command.succeed();
        let is_source = |path: &PathBuf| path.extension().is_some_and(|it| it == "cl");
        let source = list_files(&environment.path("sources")).into_iter().find(is_source).unwrap();
        let original = fs::read_to_string(&source).unwrap();
        fs::write(&source, original.replace("*= factor", "*= factor + EXTRA")).unwrap();
        fs::write(environment.path("original.cl"), original).unwrap();
        // The second run is served from the cache.
        for _ in 0..2 {
            command.succeed();
            assert_replay(&environment, "1 launch: 1 match");
        }
        let outcome = environment.clshim(&["replay", "capture", "--source", "original.cl"]).run();
        assert_contains(&outcome.stdout, "expected 7.0, actual 2.0");
    }

    #[test]
    fn what_cannot_be_replayed_is_refused_by_name() {
        let environment = TestEnvironment::with_pocl();
        let mut command = create_capture_command(
            &environment,
            &[],
            "arguments",
            "floats rejected host_aliases global_variable hidden",
        );
        let outcome = command.env("CLSHIM_CAPTURE_LIMIT", "1").succeed();
        for expected in [
            "refused rejected: clEnqueueNDRangeKernel failed with CL_INVALID_WORK_GROUP_SIZE",
            "refused host_aliases: two of its memory objects overlap",
            "refused stateful: its program has global variables",
            "refused hidden: the capture would exceed its size limit",
        ] {
            assert_contains(&outcome.stderr, expected);
        }
        assert!(
            assert_replay(&environment, "5 launches: 1 match, 4 not captured").status.success()
        );
    }

    #[test]
    fn a_crash_leaves_the_inputs_and_is_one_failed_row() {
        let environment = TestEnvironment::with_pocl();
        let outcome = create_capture_command(&environment, &[], "arguments", "floats crash").run();
        assert_eq!(outcome.status.signal(), Some(11), "{outcome:?}");
        assert_contains(&outcome.stderr, "0002-crash has the inputs of crash");
        let [first, last] =
            ["0001", "0003"].map(|it| environment.path(&format!("capture/{it}-scale.json")));
        fs::copy(first, last).unwrap();
        let outcome = assert_replay(&environment, "3 launches: 2 match, 1 failed");
        assert_contains(&outcome.stdout, "signal 11 (Segmentation fault) while running the kernel");
        assert_eq!(outcome.status.code(), Some(1));
    }

    #[test]
    fn a_kernel_that_waits_for_the_host_ends_and_its_replay_times_out() {
        let environment = TestEnvironment::with_pocl();
        let mut command = create_capture_command(&environment, &[], "ordering", "handshake");
        let outcome = command.env("CLSHIM_CAPTURE_TIMEOUT", "2000").succeed();
        assert_contains(&outcome.stderr, "is captured without its outputs");
        let outcome = environment.clshim(&["replay", "capture", "--timeout", "3"]).run();
        assert_contains(&outcome.stdout, "timed out after 3 s");
        assert_eq!(outcome.status.code(), Some(1));
    }

    #[test]
    fn concurrent_commands_do_not_reach_a_capture() {
        for (case, options) in [
            ("out_of_order", "--launch 46-54"),
            ("threads", "--launch 46-54"),
            ("fast_launches", "--kernel second --launch 12-20"),
        ] {
            let (environment, options) =
                (TestEnvironment::with_pocl(), Vec::from_iter(options.split(' ')));
            create_capture_command(&environment, &options, "ordering", case).succeed();
            assert_replay(&environment, "9 launches: 9 match");
        }
    }

    #[test]
    fn a_launch_behind_a_user_event_is_captured_when_that_is_set() {
        assert_replay(&capture_cases("ordering", "user_event").0, "2 launches: 2 match");
        assert_replay(&capture_cases("ordering", "user_event_thread").0, "1 launch: 1 match");
        assert_replay(&capture_cases("ordering", "upload_queue").0, "2 launches: 2 match");
        assert_replay(&capture_cases("ordering", "transfer_queue").0, "1 launch: 1 match");
    }

    #[test]
    fn a_launch_whose_capture_could_deadlock_is_refused() {
        for (case, refusal, expected) in [
            (
                "blocked_queue",
                "second: another command waits",
                "2 launches: 1 match, 1 not captured",
            ),
            (
                "user_event_svm",
                "third: it is behind an incomplete user event, and the host may change",
                "3 launches: 2 match, 1 not captured",
            ),
            (
                "callback",
                "second: it is started from an event callback",
                "2 launches: 1 match, 1 not captured",
            ),
            (
                "user_event_out_of_order",
                "first: it is behind a user event, and another command of its out-of-order",
                "2 launches: 2 not captured",
            ),
            (
                "out_of_order_chain",
                "first: it is behind a user event",
                "2 launches: 1 match, 1 not captured",
            ),
            (
                "writing_queue",
                "second: another command waits",
                "2 launches: 1 match, 1 not captured",
            ),
            (
                "user_event_error",
                "first: the application set a user event to an error",
                "1 launch: 1 not captured",
            ),
        ] {
            let (environment, outcome) = capture_cases("ordering", case);
            assert_contains(&outcome.stderr, &format!("refused {refusal}"));
            assert_replay(&environment, expected);
        }
    }
}
