//! `clshim diff`.

use crate::support::recording::{
    RecordingBuilder, assert_contains_all, create_object, create_process, select_columns,
};
use crate::support::{Run, TestEnvironment, build_program};
use clshim::api::{Function, ObjectType};
use clshim::format::{Mark, Record, Value};
use serde_json::json;

const MS: u64 = 1_000_000;

/// Returns the exit status, and the label of each line that ends with WORSE.
fn run_diff(
    old: &RecordingBuilder,
    new: &RecordingBuilder,
    options: &[&str],
) -> (i32, Vec<String>) {
    let environment = TestEnvironment::new();
    old.save(&environment, "old");
    new.save(&environment, "new");
    let outcome = environment.clshim(&["diff", "old", "new"]).args(options).run();
    let worse = outcome.stdout.lines().filter(|line| line.ends_with("WORSE"));
    let get_label = |line: &str| line.trim().split("  ").next().unwrap().to_owned();
    (outcome.status.code().unwrap(), worse.map(get_label).collect())
}

fn create_recording(durations: impl IntoIterator<Item = u64>) -> RecordingBuilder {
    RecordingBuilder::with_kernel("k").run(durations).exit().clone()
}

fn add_read(
    run: &mut RecordingBuilder,
    time: u64,
    is_blocking: bool,
    bytes: u64,
) -> &mut RecordingBuilder {
    let inputs = [Value::Null, Value::Null, Value::Number(is_blocking.into())];
    run.begin(time, Function::clEnqueueReadBuffer, &inputs);
    run.record(Record::Enqueued { queue: 1, sequence_number: 0, bytes }, b"").end(time + 10, 0)
}

/// Returns a run with a launch for each pair of a global size and a duration.
fn create_sized_recording(launches: impl IntoIterator<Item = (u64, u64)>) -> RecordingBuilder {
    let (mut recording, mut time) = (RecordingBuilder::with_kernel("k"), 0);
    let [queue, kernel] =
        [ObjectType::Queue, ObjectType::Kernel].map(|kind| Value::Object(create_object(kind, 1)));
    for (sequence_number, (size, duration)) in (1..).zip(launches) {
        let inputs = [
            queue,
            kernel,
            Value::Number(1),
            Value::Null,
            Value::List(1),
            Value::Number(size),
            Value::Null,
        ];
        recording.begin(time, Function::clEnqueueNDRangeKernel, &inputs);
        recording.record(Record::Enqueued { queue: 1, sequence_number, bytes: 0 }, b"");
        recording.end(time + 10, 0).finish(1, sequence_number, [time, time, time + duration]);
        time += duration + 10;
    }
    recording.exit().clone()
}

#[test]
fn one_more_of_anything_fails_and_one_less_passes() {
    let with = |more: &dyn Fn(&mut RecordingBuilder) -> &mut RecordingBuilder| {
        more(&mut create_recording([100])).clone()
    };
    let buffer = create_object(ObjectType::Buffer, 1);
    let cases: [(RecordingBuilder, &[&str]); 8] = [
        (with(&|run| run.begin(300, Function::clBuildProgram, &[]).end(310, 0)), &["builds"]),
        (with(&|run| run.begin(300, Function::clWaitForEvents, &[]).end(310, 0)), &["waits"]),
        (with(&|run| add_read(run, 300, true, 0)), &["blocking transfers"]),
        (
            with(&|run| run.begin(300, Function::clFlush, &[]).end(310, -36)),
            &["errors", "clFlush CL_INVALID_COMMAND_QUEUE: errors"],
        ),
        (create_recording([100, 100]), &["launches", "waits"]),
        (with(&|run| add_read(run, 300, false, 1)), &["bytes transferred"]),
        (with(&|run| run.create(300, buffer, 1).destroy(310, buffer)), &["peak memory"]),
        (
            with(&|run| run.create(300, create_object(ObjectType::Event, 1), 0)),
            &["leaked objects", "event: leaks"],
        ),
    ];
    for (more, expected) in cases {
        let (status, worse) = run_diff(&create_recording([100]), &more, &["--ignore-time"]);
        assert_eq!(status, 1);
        assert_eq!(worse, expected);
        assert_eq!(run_diff(&more, &create_recording([100]), &[]), (0, vec![]));
    }
}

#[test]
fn time_fails_only_beyond_the_threshold_and_the_noise_margin() {
    let steady = |nanos: u64| create_recording([nanos; 20]);
    let noisy =
        |min_duration: u64| create_recording((0..20).map(|step| min_duration + step * MS / 2));
    let slower = (1, vec!["k: median".to_owned()]);
    assert_eq!(run_diff(&steady(MS), &steady(MS * 3 / 2), &[]), slower);
    assert_eq!(run_diff(&steady(MS), &steady(MS * 6 / 5), &["--threshold", "10"]), slower);
    assert_eq!(run_diff(&create_recording([20 * MS]), &create_recording([60 * MS]), &[]), slower);
    for (old, new, options) in [
        (steady(MS), steady(MS * 6 / 5), &[][..]),
        (steady(MS), steady(MS * 3 / 2), &["--threshold", "60%"]),
        (steady(MS), steady(MS * 100), &["--ignore-time"]),
        (steady(1000), steady(3000), &[]),
        (noisy(4 * MS), create_recording((0..20).map(|step| 4 * MS + step * MS)), &[]),
        (create_recording([20 * MS]), create_recording([35 * MS]), &[]),
        (create_recording([2 * MS]), create_recording([6 * MS]), &[]),
    ] {
        assert_eq!(run_diff(&old, &new, options), (0, vec![]));
    }
    for (old, new) in [
        (noisy(2 * MS), create_recording((0..20).map(|step| 3 * MS + step * MS * 3 / 4))),
        (create_recording([20 * MS; 3]), create_recording([30 * MS; 3])),
        (create_recording([400 * MS]), create_recording([600 * MS])),
    ] {
        assert_eq!(run_diff(&old, &new, &[]), (1, vec!["k: lower quartile".into()]));
    }
    let with_outlier = create_recording([MS; 19].into_iter().chain([400 * MS]));
    assert_eq!(run_diff(&steady(MS), &with_outlier, &[]), (1, vec!["kernel time".into()]));
    let with_sleep = steady(MS).mark(3000 * MS, Mark::Exit, "").clone();
    assert_eq!(
        run_diff(&steady(MS), &with_sleep, &[]),
        (1, vec!["run time without builds".into()])
    );
}

#[test]
fn a_run_that_crashed_or_lacks_data_does_not_pass() {
    assert_eq!(
        run_diff(&create_recording([100, 100]), RecordingBuilder::with_kernel("k").run([100]), &[]),
        (1, vec!["abrupt terminations".into()])
    );
    assert_eq!(
        run_diff(
            &create_recording([100, 100]),
            create_recording([100]).mark(500, Mark::LimitReached, ""),
            &[]
        )
        .0,
        2
    );
}

#[test]
fn kernels_are_compared_at_equal_work_sizes() {
    let create = |sizes: &[u64], get_duration: fn(u64) -> u64| {
        create_sized_recording(
            sizes.iter().cycle().take(48).map(|&size| (size, get_duration(size))),
        )
    };
    let old = create(&[1, 4, 16], |size| size * 100_000);
    let slower_at_one_size =
        create(&[1, 4, 16], |size| size * if size == 16 { 150_000 } else { 100_000 });
    assert_eq!(run_diff(&old, &slower_at_one_size, &[]), (1, vec!["k at 16: median".into()]));
    assert_eq!(run_diff(&old, &create(&[4, 16, 16], |size| size * 100_000), &[]), (0, vec![]));
    assert_eq!(run_diff(&old, &create(&[20], |size| size * 100_000), &[]), (0, vec![]));
    // The median of all launches falls here.
    let smaller_but_slower = create(&[1], |size| size * 150_000);
    assert_eq!(run_diff(&old, &smaller_but_slower, &[]), (1, vec!["k at 1: median".into()]));
    let [old, new] = [10_000, 15_000]
        .map(|factor| create_sized_recording((20..80).map(|size| (size, size * factor))));
    assert_eq!(run_diff(&old, &new, &[]), (1, vec!["k: lower quartile".into()]));
}

#[test]
fn single_launches_at_many_sizes_are_compared_together() {
    let create = |size_count: u64, get_factor: fn(u64) -> u64| {
        create_sized_recording((1..=size_count).map(|size| (size, get_factor(size) * 100_000)))
    };
    let old = create(100, |_| 1);
    assert_eq!(run_diff(&old, &create(99, |_| 3), &[]), (1, vec!["k: 99 work sizes".into()]));
    assert_eq!(run_diff(&old, &create(99, |size| 1 + size % 2), &[]), (0, vec![]));
}

#[test]
fn kernels_of_one_name_are_matched_by_their_options() {
    let environment = TestEnvironment::new();
    create_recording([MS; 10]).save(&environment, "run");
    let save_report = |name: &str, variants: [(&str, u64); 2]| {
        let mut report = environment.read_summary("run");
        let template = report["kernels"][0].clone();
        let create_kernel = |(options, duration): (&str, u64)| {
            let mut kernel = template.clone();
            (kernel["source_hash"], kernel["options"]) = (json!(name), json!(options));
            for field in ["min_ns", "p25_ns", "median_ns", "p75_ns"] {
                kernel[field] = json!(duration);
            }
            kernel
        };
        report["kernels"] = json!(variants.map(create_kernel));
        std::fs::write(environment.path(name), report.to_string()).unwrap();
    };
    save_report("old", [("-DA", 12 * MS), ("-DB", 10 * MS)]);
    save_report("new", [("-DB", 15 * MS), ("-DA", 12 * MS)]);
    assert_eq!(environment.clshim(&["diff", "old", "new"]).run().status.code(), Some(1));
}

#[test]
fn a_run_without_launches_or_with_another_error_fails() {
    assert_eq!(
        run_diff(&create_recording([100]), &create_recording([]), &[]),
        (1, vec!["launches".into()])
    );
    let [old, new] = [-36, -5].map(|status| {
        create_recording([100]).begin(300, Function::clFlush, &[]).end(310, status).clone()
    });
    assert_eq!(run_diff(&old, &old, &[]), (0, vec![]));
    assert_eq!(run_diff(&old, &new, &[]), (1, vec!["clFlush CL_OUT_OF_RESOURCES: errors".into()]));
}

#[test]
fn the_overlap_of_threads_does_not_fail_peak_memory() {
    let environment = TestEnvironment::new();
    for (directory, second_start, bytes) in
        [("serial", 300, 10), ("overlapping", 150, 10), ("larger", 300, 11)]
    {
        for (thread, start) in [(1, 100), (2, second_start)] {
            let buffer = create_object(ObjectType::Buffer, thread.into());
            let mut recording = RecordingBuilder::new(create_process(100), thread);
            recording.create(start, buffer, bytes).destroy(start + 100, buffer).exit();
            recording.save(&environment, directory);
        }
    }
    let get_status = |arguments: &[&str]| {
        environment.clshim(&["diff", "serial"]).args(arguments).run().status.code()
    };
    assert_eq!(get_status(&["overlapping"]), Some(0));
    assert_eq!(get_status(&["overlapping", "--threshold", "peak-memory=50%"]), Some(1));
    assert_eq!(get_status(&["larger"]), Some(1));
}

#[test]
fn each_measure_has_its_own_threshold() {
    let (old, new) = (create_recording([MS; 10]), create_recording([2 * MS; 12]));
    let list_worse = |thresholds: &[&str]| {
        let options: Vec<_> = thresholds.iter().flat_map(|&limit| ["--threshold", limit]).collect();
        run_diff(&old, &new, &options)
    };
    assert_eq!(list_worse(&["launches=2", "waits=1"]).1, ["waits", "k: median"]);
    assert_eq!(list_worse(&["launches=10%", "waits=20%", "kernel-time=100"]).1, ["launches"]);
    assert_eq!(list_worse(&["launches=off", "kernel-time=50", "200"]).1, ["waits", "k: median"]);
    for invalid in ["speed=1", "waits=1.5", "waits=-1%", "kernel-time=", "NaN"] {
        assert_eq!(list_worse(&[invalid]), (2, vec![]), "{invalid}");
    }
    assert_eq!(run_diff(&old, &new, &["--ignore-time", "--threshold", "waits=2"]).1, ["launches"]);
    assert_eq!(run_diff(&old, &new, &["--ignore-time", "--threshold", "10"]).0, 2);
}

#[test]
fn a_json_report_is_a_baseline_and_the_output_may_be_json() {
    let environment = TestEnvironment::new();
    add_read(&mut create_recording([MS; 10]), 50 * MS, false, 8).save(&environment, "old");
    let mut new = RecordingBuilder::with_kernel("k");
    let device = Record::Known { object: create_object(ObjectType::Device, 1), parent: None };
    add_read(new.record(device, b"other").run([2 * MS; 10]), 50 * MS, true, 8)
        .exit()
        .save(&environment, "new");
    let compare = |baseline: &str| {
        let outcome = environment.clshim(&["diff", baseline, "new", "--format", "json"]).run();
        assert_eq!(outcome.status.code(), Some(1), "{}", outcome.stderr);
        serde_json::from_str::<serde_json::Value>(&outcome.stdout).unwrap()
    };
    let mut report = environment.read_summary("old");
    let save_report = |report: &serde_json::Value| {
        std::fs::write(environment.path("old.json"), report.to_string()).unwrap()
    };
    save_report(&report);
    let result = compare("old.json");
    assert_eq!(result["totals"], compare("old")["totals"]);
    assert_eq!(
        select_columns(&json!([result]), &["verdict", "regressions", "devices_differ"]),
        json!([["fail", 2, true]])
    );
    assert_eq!(
        select_columns(
            &result["changes"],
            &["subject", "measure", "old", "new", "unit", "verdict"]
        ),
        json!([["k: median", "kernel-time", MS, 2 * MS, "ns", "worse"]])
    );
    let text = environment.clshim(&["diff", "old.json", "new"]).run().stdout;
    assert_contains_all(&text, &["The device differs", "old card; new other"]);
    assert!(!environment.clshim(&["diff", "old.json", "old"]).succeed().stdout.contains("differs"));

    // The fields that version 0.1.0 wrote.
    report["transfers"][0].as_object_mut().unwrap().remove("blocking");
    report["kernels"][0]["work_sizes"] = json!([{"global": [1], "local": [1], "count": 10}]);
    save_report(&report);
    assert_eq!(compare("old.json")["regressions"], 1);
    report["schema"] = json!(2);
    save_report(&report);
    let outcome = environment.clshim(&["diff", "old.json", "new"]).run();
    assert_eq!(outcome.status.code(), Some(2));
    assert_contains_all(&outcome.stderr, &["old.json", "its schema is 2"]);
}

mod pocl {
    use super::*;

    #[test]
    fn two_real_runs_agree() {
        let environment = TestEnvironment::with_pocl();
        for (directory, name) in [("old", "launch"), ("new", "launch"), ("other", "known_answers")]
        {
            environment.command(build_program(name)).env("CLSHIM_RECORD", directory).succeed();
        }
        assert_contains_all(
            &environment.clshim(&["diff", "old", "new", "--ignore-time"]).succeed().stdout,
            &["PASS"],
        );
        let other = environment.clshim(&["diff", "old", "other", "--all"]).run();
        assert_eq!(other.status.code(), Some(1));
        assert_contains_all(&other.stdout, &["FAIL", "buffer in forget: leaks", "touch: count"]);
        assert_eq!(environment.clshim(&["diff", "old", "absent"]).run().status.code(), Some(2));
    }
}
