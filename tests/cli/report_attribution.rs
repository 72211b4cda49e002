//! The report attributes commands, leaks, hangs and errors to the right kernel, line and range.

use serde_json::{Value, json};

use crate::support::recording::*;
use crate::support::{Build, Driver, Run, TestEnvironment, build_program};

#[test]
fn a_time_range_selects_the_calls_that_begin_in_it() {
    let (environment, mut recording) = (TestEnvironment::new(), RecordingBuilder::with_kernel("k"));
    // The launches begin at 0, 2, 6 and 14 ms.
    recording.run([1, 2, 4, 8].map(|ms| ms * 1_000_000)).exit().save(&environment, "run");
    let run_report = |format| {
        let arguments = ["report", "run", "--from", "0.001", "--to", "0.01", "--format", format];
        environment.clshim(&arguments).succeed().stdout
    };
    let summary: Value = serde_json::from_str(&run_report("json")).unwrap();
    assert_eq!(
        select_columns(&summary["kernels"], &["count", "total_ns"]),
        json!([[2, 6_000_000]])
    );
    assert_eq!(select_columns(&summary["queues"], &["queue", "launches"]), json!([[1, 2]]));
    assert_contains_all(&run_report("text"), &["from 1.00 ms to 10.0 ms", "2 launches"]);
}

#[test]
fn optional_regions_are_recorded_and_do_nothing_on_another_loader() {
    let environment = TestEnvironment::with_driver(Driver::icd("fake"));
    let program = Build::new("optional_regions").file("tests/programs/optional_regions.c");
    let mut command = environment.command(program.with_any_opencl().finish());
    assert_eq!(command.env("CLSHIM_RECORD", "run").succeed().stdout, "111111");
    let regions = &environment.read_summary("run")["regions"];
    assert_eq!(select_columns(regions, &["name", "count"]), json!([["step", 2]]));

    let loader = Build::new("libOpenCL.so.1").shared().args(["-Wl,--version-script=loader.map"]);
    let loader = loader.text("loader.map", "OPENCL_1.0 { global: cl*; };");
    let loader = loader.text("loader.c", "int clUnloadCompiler(void) { return 0; }").finish();
    assert_eq!(command.env("LD_LIBRARY_PATH", loader.parent().unwrap()).succeed().stdout, "000000");
}

mod pocl {
    use super::*;

    fn record_case(arguments: &[&str]) -> (TestEnvironment, Value) {
        let environment = TestEnvironment::with_pocl();
        let mut command = environment.command(build_program("attribution"));
        command.args(arguments).env("CLSHIM_RECORD", "run").succeed();
        let summary = environment.read_summary("run");
        (environment, summary)
    }

    fn find_line(marker: &str) -> usize {
        find_marked_line("attribution.c", marker)
    }

    #[test]
    fn a_linked_kernel_has_the_options_of_its_compilation() {
        let (_, summary) = record_case(&["linked"]);
        assert_eq!(select_columns(&summary["kernels"], &["options"]), json!([["-DVALUE=3"]]));
    }

    #[test]
    fn kernels_differ_by_source_and_options_and_are_timed_after_a_callback() {
        let (environment, summary) = record_case(&["variants"]);
        let mut kernels = summary["kernels"].clone();
        kernels.as_array_mut().unwrap().sort_by_key(|kernel| kernel["count"].as_u64());
        assert_eq!(
            select_columns(&kernels, &["options", "count", "timed"]),
            json!([["-DVALUE=1", 1, 1], ["-DVALUE=2", 2, 2], ["-DVALUE=1", 4, 4]])
        );
        assert_ne!(kernels[0]["source_hash"], kernels[2]["source_hash"]);
        assert_eq!(kernels[1]["source_hash"], kernels[2]["source_hash"]);
        assert_eq!(
            select_columns(&kernels[2]["work_sizes"], &["global", "timed"]),
            json!([[[1], 3], [[2], 1]])
        );
        assert_contains_all(&environment.run_report("run", "text"), &["options -DVALUE=2"]);

        let [build_ns, fetch_ns] = ["clBuildProgram", "clGetProgramInfo"]
            .map(|name| find_by_name(&summary["functions"], name)["total_ns"].as_u64().unwrap());
        assert_eq!(
            select_columns(
                &json!([summary["builds"]]),
                &["total_ns", "fetch_ns", "slowest/0/kernels"]
            ),
            json!([[build_ns + fetch_ns, fetch_ns, ["store"]]])
        );
    }

    #[test]
    fn mappings_and_queried_objects_leak_and_an_unanswered_query_is_no_error() {
        let (_, summary) = record_case(&["references"]);
        assert_eq!(
            select_columns(&summary["leaks"], &["kind", "count", "site/line"]),
            json!([["mapping", 2, find_line("map")], ["program", 1, find_line("retain")]])
        );
        for (list, explanation) in
            [("unanswered_queries", "does not answer"), ("errors", "param_value_size is 1")]
        {
            assert_eq!(select_columns(&summary[list], &["count"]), json!([[1]]), "{list}");
            assert_contains_all(summary[list][0]["explanation"].as_str().unwrap(), &[explanation]);
        }
    }

    #[test]
    fn kernel_arguments_appear_by_type_in_the_log_and_on_the_slice() {
        let environment = TestEnvironment::with_pocl();
        let mut command = environment.command(build_program("findings"));
        command.args(["serialized_queues", "fixed"]).env("CLSHIM_RECORD", "run").succeed();
        assert_contains_all(
            &environment.run_report("run", "calls"),
            &["arg_value=0x0007a120 (int 500000)) = "],
        );
        let trace: Value = serde_json::from_str(&environment.run_report("run", "chrome")).unwrap();
        let slices =
            trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["name"] == "spin");
        let arguments: Vec<_> = slices.map(|slice| &slice["args"]).collect();
        assert_eq!(arguments[0], &json!({"arg 0": "buffer#1", "arg 1": "int 1"}));
        let second_queue = json!({"arg 0": "buffer#2", "arg 1": "int 500000"});
        assert_eq!(arguments.iter().filter(|&&it| *it == second_queue).count(), 40);
    }

    #[test]
    fn a_blocked_command_names_its_user_event() {
        let (environment, summary) = record_case(&["user-event"]);
        assert_eq!(
            select_columns(&summary["unset_user_events"], &["event", "site/line", "waiters"]),
            json!([[2, find_line("user event"), ["store"]]])
        );
        assert_contains_all(
            &environment.run_report("run", "text"),
            &["user event#2", "blocks store"],
        );
    }

    #[test]
    fn a_command_buffer_counts_on_its_default_queue() {
        let (_, summary) = record_case(&["command-buffer"]);
        assert_eq!(
            select_columns(&summary["other_commands"], &["name", "count"]),
            json!([["clEnqueueCommandBufferKHR", 1]])
        );
    }

    #[test]
    fn a_library_at_the_address_of_an_unloaded_one_has_its_own_sites() {
        let source = "#include \"common.h\"\n\
            void allocate(cl_context context) { clCreateBuffer(context, 0, SIZE, NULL, NULL); }";
        let [first, second] = ["100", "101"].map(|size| {
            let build =
                Build::new("plugin.so").args([format!("-DSIZE={size}")]).text("plugin.c", source);
            build.shared().with_any_opencl().finish().display().to_string()
        });
        let (_, summary) = record_case(&["plugins", &first, &second, &first]);
        assert_eq!(
            select_columns(&summary["leaks"], &["bytes", "site/module"]),
            json!([[200, first], [101, second]])
        );
    }

    #[test]
    fn lines_survive_the_removal_of_the_executable() {
        let environment = TestEnvironment::with_pocl();
        environment.command("cp").arg(build_program("attribution")).arg(".").succeed();
        environment.clshim(&["record", "-o", "run", "./attribution", "references"]).succeed();
        let before = environment.read_summary("run");
        std::fs::remove_file(environment.path("attribution")).unwrap();
        assert_eq!(before["leaks"][0]["site"]["line"], find_line("map"));
        assert_eq!(environment.read_summary("run"), before);
    }
}
