//! Which commands each value of `--sample` times, and the totals that are estimated from them.

use serde_json::json;

use crate::support::recording::{RecordingBuilder, assert_contains_all, select_columns};
use crate::support::{Driver, Run, TestEnvironment, build_program};

/// A launch takes 1 µs, 20 µs or 1 ms by its global size, and a transfer 500 ns.
const DURATIONS: &str = "
    static cl_int complete(cl_command_queue queue, cl_ulong duration, cl_event *event) {
      if (event) *event = fake_create(queue, duration, NULL);
      return CL_SUCCESS;
    }
    cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                  const size_t *offset, const size_t *global, const size_t *local, WAITS) {
      return complete(queue, (cl_ulong[]){1000, 20000, 1000000}[*global - 1], event);
    }
    cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                               size_t size, void *host, WAITS) {
      return complete(queue, 500, event);
    }
    cl_int clGetEventProfilingInfo(cl_event event, QUERY) {
      REPLY(cl_ulong, 1 + (name == CL_PROFILING_COMMAND_END ? ((fake_object *)event)->value : 0));
    }";

#[test]
fn each_mode_times_its_share_and_estimates_the_same_totals() {
    let environment = TestEnvironment::with_driver(Driver::icd("durations").source(DURATIONS));
    // The timed commands of a long kernel, of each size of a short one, and of a transfer. The last
    // block is incomplete, and may add one.
    for (options, expected_counts) in [
        (&[][..], [3000, 1031, 1031, 1031]),
        (&["--sample", "1"], [3000; 4]),
        (&["--sample", "3"], [1000, 1000, 1000, 3000]),
    ] {
        let mut command = environment.clshim(&["record", "-o", "run", "--force"]);
        command.args(options).arg("--").arg(build_program("sampling")).succeed();
        let summary = environment.read_summary("run");
        let (kernels, sizes) = (&summary["kernels"], &summary["kernels"][1]["work_sizes"]);
        let rows = json!([kernels[0], sizes[0], sizes[1], summary["transfers"][0]]);
        assert_eq!(
            select_columns(&rows, &["count", "total_ns"]),
            json!([
                [3000, 3_000_000_000u64],
                [3000, 3_000_000],
                [3000, 60_000_000],
                [3000, 1_500_000]
            ])
        );
        for (row, expected) in rows.as_array().unwrap().iter().zip(expected_counts) {
            let timed_count = row["timed"].as_u64().unwrap();
            assert!((expected..=expected + 1).contains(&timed_count), "{options:?}: {row}");
        }
        assert_eq!(summary["queues"][0]["device_ns"], 3_064_500_000u64);
    }
    let rejected = environment.clshim(&["record", "--sample", "0", "true"]).run();
    assert_contains_all(&rejected.stderr, &["expected `auto` or a whole number above 0"]);
}

#[test]
fn a_launch_that_enters_its_chain_after_the_fast_path_is_counted_once() {
    let driver = Driver::icd("needs-events").source(
        "cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                       const size_t *offset, const size_t *global, const size_t *local, WAITS) {
          return event ? fake_complete(queue, event) : CL_INVALID_KERNEL_ARGS;
        }",
    );
    let environment = TestEnvironment::with_driver(driver);
    let mut command = environment.clshim(&["record", "--sample", "2", "-o", "run"]);
    command.arg(build_program("sampling")).succeed();
    let timed_count =
        environment.read_summary("run")["kernels"][0]["work_sizes"][0]["timed"].clone();
    assert!(timed_count == 1500 || timed_count == 1501, "{timed_count}");
}

#[test]
fn untimed_commands_are_estimated_from_the_random_sample_and_not_the_first_commands() {
    let (environment, mut recording) = (TestEnvironment::new(), RecordingBuilder::with_kernel("k"));
    recording.launch(0, 1, 1).finish(1, 1, [0, 0, 9000]);
    recording.launch(10_000, 1, 0).launch(10_100, 1, 0);
    recording.launch_sampled(10_200, 1, 2, 3).finish(1, 2, [10_200, 10_200, 10_300]);
    recording.exit().save(&environment, "run");
    assert_eq!(
        select_columns(&environment.read_summary("run")["kernels"], &["total_ns", "p75_ns"]),
        json!([[9300, 100]])
    );
}

#[test]
fn a_launch_has_the_same_record_whether_or_not_it_is_timed() {
    let driver = Driver::icd("rejecting").source(
        "cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                       const size_t *offset, const size_t *global, const size_t *local, WAITS) {
          static cl_kernel first;
          if (!first) first = kernel;
          return kernel == first ? fake_complete(queue, event) : CL_INVALID_KERNEL_ARGS;
        }",
    );
    let environment = TestEnvironment::with_driver(driver);
    let [timed, untimed] = ["1", "50"].map(|interval| {
        let mut command = environment.clshim(&["record", "--sample", interval, "-o", interval]);
        command.arg(build_program("launch_shapes")).succeed();
        let log = environment.run_report(interval, "calls");
        let launches = log.lines().filter(|line| line.starts_with("T1 clEnqueueNDRangeKernel"));
        let without_duration = |line: &str| line.rsplit_once(" [").unwrap().0.to_owned();
        let summary = environment.read_summary(interval);
        let mut lines = summary["lines"].as_array().unwrap().clone();
        lines.sort_by_key(|line| line["site"].to_string());
        let counts = select_columns(&json!(lines), &["site", "name", "count"]);
        let timed_count = summary["kernels"][0]["timed"].as_u64().unwrap();
        assert_eq!(timed_count < 30, interval == "50", "{timed_count}");
        (Vec::from_iter(launches.map(without_duration)), counts)
    });
    assert_eq!(timed.0.len(), 1200);
    assert_contains_all(&timed.0[1], &["global_work_offset=[7, 8, 9]", "size=[1, 2, 1]"]);
    assert_contains_all(&timed.0[4], &["global_work_size=<not read>"]);
    assert_eq!(timed, untimed);
}
