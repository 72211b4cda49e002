//! Each finding before and after its fix, and the arithmetic of the estimates.

use clshim::api::{Function, ObjectType};
use clshim::format::Value;
use serde_json::json;

use crate::support::recording::*;
use crate::support::{Run, TestEnvironment, build_program};

#[test]
fn a_wait_costs_the_time_in_which_neither_the_device_nor_the_host_works() {
    let (environment, mut recording) = (TestEnvironment::new(), RecordingBuilder::with_kernel("k"));
    // Each launch is idle for as long as it runs. The first and the last cycle do not count.
    recording.run([50_000; 22]).exit().save(&environment, "run");
    assert_eq!(
        select_columns(
            &environment.read_summary("run")["findings"],
            &["kind", "count", "saving_ns"]
        ),
        json!([["wait_after_launch", 20, 1_000_000]])
    );
    let text = environment.run_report("run", "text");
    assert_eq!(text.lines().nth(2), Some("Findings: 1"), "{text}");
}

#[test]
fn memory_that_grows_only_at_the_start_is_no_finding() {
    for (launch_count, expected) in [(30, json!([["memory_growth", 1900]])), (50, json!([]))] {
        let (environment, mut recording) =
            (TestEnvironment::new(), RecordingBuilder::with_kernel("k"));
        for index in 1..=launch_count {
            if index <= 20 {
                recording.create(100 * index, create_object(ObjectType::Buffer, index), 100);
            }
            recording.launch(100 * index, 1, 0);
        }
        recording.exit().save(&environment, "run");
        let findings = &environment.read_summary("run")["findings"];
        assert_eq!(select_columns(findings, &["kind", "saving_bytes"]), expected);
    }
}

#[test]
fn long_builds_suggest_the_build_cache() {
    for (duration_ns, is_long) in [(999_000_000, false), (1_000_000_000, true)] {
        let (environment, mut recording) =
            (TestEnvironment::new(), RecordingBuilder::with_kernel("k"));
        for index in 0..2 {
            let program = Value::Object(create_object(ObjectType::Program, index + 1));
            recording.begin(index * duration_ns, Function::clBuildProgram, &[program]);
            recording.end((index + 1) * duration_ns, 0);
        }
        recording.exit().save(&environment, "run");
        let findings = &environment.read_summary("run")["findings"];
        let expected = Vec::from_iter(is_long.then(|| json!(["long_builds", 2, 2_000_000_000u64])));
        assert_eq!(select_columns(findings, &["kind", "count", "saving_ns"]), json!(expected));
        assert_eq!(environment.run_report("run", "text").contains("`--cache`"), is_long);
    }
}

mod pocl {
    use super::*;

    fn record_pattern(arguments: &[&str]) -> serde_json::Value {
        let environment = TestEnvironment::with_pocl();
        let mut command = environment.command(build_program("findings"));
        command.args(arguments).env("CLSHIM_RECORD", "run").succeed();
        let mut summary = environment.read_summary("run");
        // Whether a build is long depends on the machine.
        summary["findings"].as_array_mut().unwrap().retain(|it| it["kind"] != "long_builds");
        summary
    }

    #[test]
    fn each_finding_names_its_line_and_disappears_with_its_fix() {
        for (kind, marker, count) in [
            ("repeated_build", "repeated_build", 3),
            ("unchanged_upload", "unchanged_upload", 38),
            ("small_blocking_transfers", "small_blocking_transfers", 512),
            ("wait_after_launch", "wait_after_launch", 499),
            ("allocation_in_loop", "allocation", 39),
            ("serialized_queues", "serialized_queues", 38),
            ("memory_growth", "allocation", 39),
        ] {
            assert_eq!(
                select_columns(
                    &record_pattern(&[kind])["findings"],
                    &["kind", "site/line", "count"]
                ),
                json!([[kind, find_marked_line("findings.c", marker), count]])
            );
            assert_eq!(record_pattern(&[kind, "fixed"])["findings"], json!([]), "{kind}");
        }
    }

    #[test]
    fn images_and_copies_at_creation_are_uploads_too() {
        for (pattern, count) in [("unchanged_image", 38), ("unchanged_creation", 4)] {
            assert_eq!(
                select_columns(
                    &record_pattern(&[pattern])["findings"],
                    &["kind", "site/line", "count"]
                ),
                json!([["unchanged_upload", find_marked_line("findings.c", pattern), count]])
            );
            assert_eq!(record_pattern(&[pattern, "fixed"])["findings"], json!([]), "{pattern}");
        }
    }

    #[test]
    fn a_wait_for_an_earlier_launch_is_no_finding() {
        assert_eq!(record_pattern(&["pipeline"])["findings"], json!([]));
    }

    #[test]
    fn an_upload_with_one_changed_byte_is_no_finding() {
        assert_eq!(record_pattern(&["changed_upload"])["findings"], json!([]));
    }

    #[test]
    fn time_is_grouped_by_line_and_by_caller() {
        let summary = record_pattern(&["wait_after_launch"]);
        let find_row = |list: &str, marker| {
            let line = find_marked_line("findings.c", marker);
            summary[list]
                .as_array()
                .unwrap()
                .iter()
                .find(|row| row["site"]["line"] == line)
                .unwrap()
        };
        let [launches, waits] = ["launch", "wait_after_launch"].map(|it| find_row("lines", it));
        assert_eq!(
            select_columns(&json!([launches, waits]), &["name", "count", "device_ns"]),
            json!([["spin", 501, summary["kernels"][0]["total_ns"]], ["clFinish", 500, 0]])
        );
        assert_eq!(launches["host_ns"], summary["kernels"][0]["host_ns"]);
        let counts = ["caller", "outer caller"].map(|it| find_row("callers", it)["count"].clone());
        assert_eq!(counts, [500, 1000]);
    }
}
