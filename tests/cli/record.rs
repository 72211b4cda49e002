//! `clshim record`: the application's exit, signals and children, and the output directory.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use crate::support::recording::{assert_contains_all, select_columns};
use crate::support::{Driver, Run, TestEnvironment, build_program, wait_until};
use serde_json::json;

fn create_record_command(
    environment: &TestEnvironment,
    options: &[&str],
    exit_mode: &str,
) -> Command {
    let mut command = environment.clshim(&["record"]);
    command.args(options).arg("--").arg(build_program("exit_modes")).arg(exit_mode);
    command
}

fn create_fake_environment() -> TestEnvironment {
    let source = "cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, WAITS) { return fake_complete(queue, event); }";
    TestEnvironment::with_driver(Driver::icd("fake").source(source))
}

#[test]
fn keeps_the_status_and_the_output_and_uses_a_new_directory() {
    let environment = create_fake_environment();
    for directory in ["clshim-exit_modes", "clshim-exit_modes-2"] {
        let outcome = create_record_command(&environment, &[], "exit").run();
        assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(3), "output\n"));
        assert_contains_all(
            &outcome.stderr,
            &["Kernels: 1 launch", &format!("is in {directory};"), "\nLeaks: 100 B"],
        );
        assert_eq!(environment.read_summary(directory)["processes"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn merges_forked_and_spawned_children() {
    let environment = create_fake_environment();
    create_record_command(&environment, &["-o", "run"], "children").succeed();
    let summary = environment.read_summary("run");
    assert_eq!(
        select_columns(&summary["processes"], &["run", "peak_bytes"]),
        json!([[1, 100], [1, 0], [1, 100]])
    );
    assert_eq!(
        select_columns(&summary["kernels"], &["name", "count", "timed"]),
        json!([["stuck", 3, 3]])
    );
    // What a forked child inherits is not its leak.
    assert_eq!(
        select_columns(&summary["leaks"], &["kind", "count", "bytes"])[0],
        json!(["buffer", 2, 200])
    );

    let forked = summary["processes"][1]["pid"].to_string();
    assert_contains_all(
        &environment.run_report("run", "calls"),
        &[&format!("\nP{forked} T1 clFinish(")],
    );
    assert_contains_all(
        &environment.clshim(&["report", "run", "--process", &forked]).succeed().stdout,
        &[": 2 calls in"],
    );
}

#[test]
fn ranks_share_a_directory_and_runs_do_not() {
    let environment = create_fake_environment();
    let as_rank = |rank: &str| {
        create_record_command(&environment, &["-o", "run"], "exit").env("PMI_RANK", rank).run()
    };
    assert_eq!([as_rank("0"), as_rank("1")].map(|outcome| outcome.status.code()), [Some(3); 2]);
    for rejected in
        [as_rank("0"), create_record_command(&environment, &["-o", "run"], "exit").run()]
    {
        assert_eq!((rejected.status.code(), &*rejected.stdout), (Some(2), ""));
        assert_contains_all(&rejected.stderr, &["run already holds a recording"]);
    }
    assert_eq!(
        select_columns(&environment.read_summary("run")["processes"], &["rank", "run"]),
        json!([[0, 1], [1, 1]])
    );

    // `CLSHIM_RECORD` cannot reject a used directory, so the report warns.
    environment.command(build_program("exit_modes")).arg("exit").env("CLSHIM_RECORD", "run").run();
    assert_contains_all(&environment.run_report("run", "text"), &["holds 2 runs", "3 launches"]);
    assert_contains_all(
        &environment.clshim(&["report", "run", "--format", "calls"]).succeed().stderr,
        &["holds 2 runs"],
    );
    assert_contains_all(
        &environment.clshim(&["report", "run", "--run", "2"]).succeed().stdout,
        &["1 launch,"],
    );
}

#[test]
fn the_directory_is_locked_from_the_start_of_a_run() {
    let (environment, again) =
        (TestEnvironment::new(), [env!("CARGO_BIN_EXE_clshim"), "record", "-o", "run", "true"]);
    let nested = environment.clshim(&["record", "-o", "run", "--"]).args(again).run();
    assert_eq!(nested.status.code(), Some(2));
    assert_contains_all(&nested.stderr, &["another run is being recorded in run"]);
}

#[test]
fn reports_no_calls_or_a_missing_executable_and_leaves_no_directory() {
    let environment = TestEnvironment::new();
    let silent = environment.clshim(&["record", "--", "sh", "-c", "exit 5"]).run();
    assert_eq!(silent.status.code(), Some(5));
    assert_contains_all(&silent.stderr, &["saw no OpenCL call"]);
    let missing = environment.clshim(&["record", "--", "./absent"]).run();
    assert_eq!(missing.status.code(), Some(127));
    assert!(!environment.path("clshim-sh").exists() && !environment.path("clshim-absent").exists());

    fs::write(environment.path("file"), "").unwrap();
    let unwritable = environment.clshim(&["record", "-o", "file", "--", "echo", "ran"]).run();
    assert_eq!((unwritable.status.code(), &*unwritable.stdout), (Some(2), ""));
    assert_contains_all(&unwritable.stderr, &["cannot write to file"]);
}

mod pocl {
    use super::*;

    #[test]
    fn reports_what_was_in_flight_after_any_abnormal_exit() {
        let ends = [
            ("kill", "1", Some(9), None),
            ("segv", "1", Some(11), None),
            ("_exit", "8", None, Some(7)),
        ];
        for (exit_mode, sample, signal, code) in ends {
            let environment = TestEnvironment::with_pocl();
            let outcome =
                create_record_command(&environment, &["-o", "run", "--sample", sample], exit_mode)
                    .run();
            assert_eq!(
                (outcome.status.signal(), outcome.status.code()),
                (signal, code),
                "{outcome:?}"
            );
            let call = "T1 clSetUserEventStatus(event=event#2, execution_status=CL_COMPLETE)";
            assert_contains_all(
                &outcome.stderr,
                &["In flight", call, "did not exit normally", "still in use"],
            );
            let summary = environment.read_summary("run");
            assert_eq!(select_columns(&summary["calls_in_flight"], &["text"]), json!([[call]]));
            assert_eq!(
                select_columns(&summary["commands_in_flight"], &["name", "count"]),
                json!([["stuck", 1]])
            );
            assert!(
                environment.run_report("run", "calls").ends_with(&format!("{call} <unfinished>\n"))
            );
        }
    }

    #[test]
    fn a_signal_to_the_cli_or_its_group_ends_the_application_and_not_the_report() {
        for (signal, is_for_group) in
            [(libc::SIGTERM, false), (libc::SIGHUP, false), (libc::SIGINT, true)]
        {
            let environment = TestEnvironment::with_pocl();
            let mut command = create_record_command(&environment, &[], "wait");
            // SAFETY: `signal` is async-signal-safe. The tests may have been started with it ignored.
            unsafe { command.pre_exec(move || Ok(_ = libc::signal(signal, libc::SIG_DFL))) };
            let child = command.process_group(0).start();
            wait_until("the application to block", || environment.path("waiting").exists());
            // SAFETY: it is this test's own child, or the child's own group.
            unsafe { libc::kill(child.id() as i32 * if is_for_group { -1 } else { 1 }, signal) };
            let output = child.wait();
            assert_eq!(output.status.signal(), Some(signal));
            assert_contains_all(&output.stderr, &[&format!("killed by signal {signal}"), "stuck"]);
        }
    }

    #[test]
    fn each_allocation_counts_once() {
        let environment = TestEnvironment::with_pocl();
        environment.command(build_program("allocations")).env("CLSHIM_RECORD", "run").succeed();
        let summary = environment.read_summary("run");
        assert_eq!(summary["memory"]["peak_bytes"], 100_000 + 8192 + 4096 + 1600);
        assert_eq!(
            select_columns(&summary["leaks"], &["kind", "count", "bytes"]),
            json!([["buffer", 2, 51_600], ["image", 3, 8192 + 4096], ["buffer", 1, 0]])
        );
    }
}
