//! `clshim report` against known answers on PoCL.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::recording::{
    assert_contains_all, find_by_name, find_marked_line, select_columns,
};
use crate::support::{Build, Run, TestEnvironment, build_program, get_project_root};
use serde_json::{Value, json};

const MIB: u64 = 1 << 20;

fn find_known_line(comment: &str) -> usize {
    find_marked_line("known_answers.c", comment)
}

/// Also returns the durations of `spin` that the application measured, in ascending order.
fn record_known_answers(sample: &str) -> (TestEnvironment, Value, Vec<u64>) {
    let environment = TestEnvironment::with_pocl();
    let mut command = environment.command(build_program("known_answers"));
    let output = command.env("CLSHIM_RECORD", "run").env("CLSHIM_SAMPLE", sample).succeed().stdout;
    let mut times: Vec<u64> = output.lines().map(|line| line.parse().unwrap()).collect();
    times.sort();
    let summary = environment.read_summary("run");
    (environment, summary, times)
}

mod pocl {
    use super::*;

    #[test]
    fn counts_and_times_match_the_application() {
        let (_environment, summary, times) = record_known_answers("1");
        let total: u64 = times.iter().sum();
        let fields = ["name", "count", "timed", "estimated"];
        assert_eq!(
            select_columns(&summary["kernels"], &fields),
            json!([["spin", 5, 5, false], ["touch", 20, 20, false]])
        );
        let fields = ["total_ns", "min_ns", "median_ns", "p99_ns"];
        assert_eq!(
            select_columns(&summary["kernels"], &fields)[0],
            json!([total, times[0], times[2], times[4]])
        );
        let sizes =
            select_columns(&summary["kernels"][1]["work_sizes"], &["global", "local", "count"]);
        assert_eq!(sizes, json!([[[64, 2], [8, 1], 15], [[32, 2], [8, 1], 5]]));

        assert_eq!(summary["transfers"].as_array().unwrap().len(), 4);
        for (name, count, bytes) in [
            ("clEnqueueReadBuffer", 5, 80),
            ("clEnqueueWriteBuffer", 3, 3000),
            ("clEnqueueWriteImage", 1, 200),
            ("clCreateBuffer", 1, MIB),
        ] {
            let transfer = find_by_name(&summary["transfers"], name);
            assert_eq!(
                json!([transfer["count"], transfer["bytes"]]),
                json!([count, bytes]),
                "{name}"
            );
        }
        // The reads are behind the kernels: they wait, and that is not counted as copying.
        let reads = find_by_name(&summary["transfers"], "clEnqueueReadBuffer");
        let [copying, waiting, blocked] =
            ["total_ns", "wait_ns", "host_ns"].map(|name| reads[name].as_u64().unwrap());
        assert!(waiting > 0 && copying + waiting <= blocked + blocked / 100, "{reads}");

        assert_eq!(find_by_name(&summary["functions"], "clEnqueueNDRangeKernel")["count"], 25);
        assert_eq!(
            summary["builds"]["total_ns"],
            find_by_name(&summary["functions"], "clBuildProgram")["total_ns"]
        );
        assert_eq!(summary["builds"]["slowest"][0]["options"], "-DKNOWN");
        let regions =
            select_columns(&summary["regions"], &["name", "within", "count", "launches", "bytes"]);
        assert_eq!(
            regions,
            json!([["work", [], 1, 25, 3080], ["touching", ["work"], 1, 20, 3000]])
        );
        let device = &summary["devices"][0];
        assert!(
            (total..=device["span_ns"].as_u64().unwrap())
                .contains(&device["busy_ns"].as_u64().unwrap())
        );
        assert_eq!(
            select_columns(&summary["processes"], &["ending", "pauses"]),
            json!([["exited", 1]])
        );
    }

    #[test]
    fn memory_leaks_and_errors_have_their_lines() {
        let (environment, summary, _) = record_known_answers("1");
        assert_eq!(summary["memory"]["peak_bytes"], 3 * MIB + (512 << 10) + (64 << 10));
        let fields = ["kind", "count", "bytes", "site/function", "site/line"];
        let live_at_peak = json!([
            ["buffer", 1, 2 * MIB, "reach_peak", find_known_line("whole")],
            ["buffer", 1, MIB, "main", find_known_line("first")],
            ["svm", 1, 512 << 10, "reach_peak", find_known_line("svm")],
            ["image", 1, 64 << 10, "reach_peak", find_known_line("image")],
        ]);
        assert_eq!(select_columns(&summary["memory"]["at_peak"], &fields), live_at_peak);
        let leaks = json!([
            ["buffer", 2, 6000, "forget", find_known_line("forgotten")],
            ["sampler", 1, 0, "main", find_known_line("sampler")],
            ["event", 1, 0, "main", find_known_line("event")],
        ]);
        assert_eq!(select_columns(&summary["leaks"], &fields), leaks);
        let errors =
            select_columns(&summary["errors"], &["name", "status_name", "count", "site/line"]);
        assert_eq!(
            errors,
            json!([["clSetKernelArg", "CL_INVALID_ARG_INDEX", 2, find_known_line("error")]])
        );

        let (text, explanation) = (
            environment.run_report("run", "text"),
            summary["errors"][0]["explanation"].as_str().unwrap(),
        );
        assert!(explanation.contains('9'), "{explanation}");
        let leak = format!("forget at known_answers.c:{}", find_known_line("forgotten"));
        assert_contains_all(
            &text,
            &[
                &leak,
                "Peak memory: 3.56 MiB",
                "64x2 / 8x1",
                "paused",
                explanation.lines().next().unwrap(),
            ],
        );
    }

    #[test]
    fn sampling_keeps_counts_and_marks_estimates() {
        let (environment, summary, _) = record_known_answers("4");
        let kernels = select_columns(&summary["kernels"], &["name", "count", "estimated"]);
        assert_eq!(kernels, json!([["spin", 5, true], ["touch", 20, true]]));
        assert_eq!(summary["kernels"][0]["timed"], 2);
        assert_eq!(summary["devices"][0]["estimated"], true);
        assert_contains_all(
            &environment.run_report("run", "text"),
            &["25 launches, ~", " of 25 commands were timed (one launch in 4)"],
        );
    }

    #[test]
    fn sources_and_options_are_written_out() {
        let (environment, summary, _) = record_known_answers("1");
        let extract = || environment.clshim(&["report", "run", "--extract", "out"]).run();
        assert!(extract().status.success());
        let stem = format!("out/{}-program1", summary["processes"][0]["pid"]);
        let source = environment.read(&format!("{stem}.cl"));
        assert!(
            source.starts_with("kernel void spin(") && source.ends_with("= 1; }\n"),
            "{source}"
        );
        assert_eq!(environment.read(&format!("{stem}.options")), "-DKNOWN");
        assert_eq!(
            environment.path(&format!("{stem}.cl")).metadata().unwrap().permissions().mode()
                & 0o077,
            0
        );
        assert_contains_all(&extract().stderr, &["out is not empty"]);
    }

    #[test]
    fn every_field_of_the_json_is_documented() {
        fn assert_documented(value: &Value, page: &str) {
            value
                .as_array()
                .into_iter()
                .flatten()
                .for_each(|element| assert_documented(element, page));
            for (field, value) in value.as_object().into_iter().flatten() {
                assert!(page.contains(&format!("`{field}`")), "{field} is not documented");
                assert_documented(value, page);
            }
        }
        let (environment, summary, _) = record_known_answers("1");
        environment
            .command(build_program("exit_modes"))
            .arg("kill")
            .env("CLSHIM_RECORD", "killed")
            .run();
        fs::write(environment.path("killed/cut.clshim"), "clshim").unwrap();
        let page = fs::read_to_string(get_project_root().join("docs/report-json.md")).unwrap();
        assert_documented(&json!([summary, environment.read_summary("killed")]), &page);
    }

    #[test]
    fn the_calls_format_matches_the_live_log() {
        let environment = TestEnvironment::with_pocl();
        let mut command = environment.command(build_program("launch"));
        let live =
            command.env("CLSHIM_RECORD", "run").env("CLSHIM_TRACE", "calls").succeed().stderr;
        assert_eq!(live.lines().count(), 18);
        let without_times = |log: &str| {
            log.lines().map(|line| line.rsplit_once(" [").unwrap().0.to_owned()).collect::<Vec<_>>()
        };
        let recorded = environment.run_report("run", "calls");
        let (before, typed) = recorded.split_once(" (float ").unwrap();
        let without_type = before.to_owned() + typed.split_once(')').unwrap().1;
        assert_eq!(without_times(&without_type), without_times(&live));
    }

    #[test]
    fn a_leak_is_attributed_to_the_caller_of_a_wrapper_until_the_executable_changes() {
        for level in ["-O0", "-O2"] {
            let environment = TestEnvironment::with_pocl();
            let build = Build::new("wrapped").args([level]).file("tests/programs/wrapped.cpp");
            environment
                .command("cp")
                .arg(build.args(["-lstdc++"]).with_opencl().finish())
                .arg(".")
                .succeed();
            environment.command("./wrapped").env("CLSHIM_RECORD", "run").succeed();
            let sites = || {
                select_columns(
                    &environment.read_summary("run")["leaks"],
                    &["site/function", "site/line"],
                )
            };
            assert_eq!(
                sites(),
                json!([[
                    "solver::allocate(cl::Context const&)",
                    find_marked_line("wrapped.cpp", "leak")
                ]])
            );

            let file = fs::File::open(environment.path("wrapped")).unwrap();
            file.set_modified(std::time::UNIX_EPOCH).unwrap();
            assert_eq!(sites(), json!([[null, null]]));
            assert_contains_all(
                &environment.run_report("run", "text"),
                &["wrapped has changed", "wrapped+0x"],
            );
            assert_contains_all(&environment.run_report("run", "chrome"), &["wrapped has changed"]);
        }
    }
}
