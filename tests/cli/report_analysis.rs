//! The report's arithmetic, on recordings whose every time is chosen.

use crate::support::recording::{
    RecordingBuilder, assert_contains_all, create_object, create_process, select_columns,
};
use crate::support::{Run, TestEnvironment};
use clshim::api::{Function, ObjectType};
use clshim::format::{Content, Mark, Process, Record};
use serde_json::{Value, json};

fn summarize_recordings(recordings: &[&RecordingBuilder]) -> Value {
    let environment = TestEnvironment::new();
    recordings.iter().for_each(|recording| recording.save(&environment, "run"));
    environment.read_summary("run")
}

#[test]
fn queues_that_overlap_keep_a_device_busy_once() {
    let mut recording = RecordingBuilder::with_kernel("k");
    recording.launch(0, 1, 1).launch(10, 2, 1).launch(20, 1, 2);
    recording.finish(1, 1, [0, 100, 400]).finish(1, 2, [20, 900, 1100]).finish(
        2,
        1,
        [10, 300, 600],
    );
    let devices = select_columns(
        &summarize_recordings(&[&recording])["devices"],
        &["name", "busy_ns", "span_ns", "idle_share"],
    );
    assert_eq!(devices, json!([["card", 700, 1000, 0.3]]));
}

#[test]
fn a_pause_is_not_idle_time() {
    let mut recording = RecordingBuilder::with_kernel("k");
    recording.launch(0, 1, 1).finish(1, 1, [0, 0, 100]);
    recording.mark(200, Mark::Pause, "").mark(9200, Mark::Resume, "");
    recording.launch(9300, 1, 2).finish(1, 2, [9300, 9300, 9400]).mark(9500, Mark::Pause, "");
    let summary = summarize_recordings(&[recording.mark(20_000, Mark::Exit, "")]);
    assert_eq!(
        select_columns(&summary["devices"], &["span_ns", "idle_share"]),
        json!([[400, 0.5]])
    );
    assert_eq!(
        select_columns(&summary["processes"], &["pauses", "paused_ns"]),
        json!([[2, 19_500]])
    );
}

#[test]
fn a_long_run_keeps_its_totals_exact_and_its_quantiles_close() {
    let summary = summarize_recordings(&[RecordingBuilder::with_kernel("k").run(1000..101_000)]);
    let (kernel, total) = (&summary["kernels"][0], (1000..101_000).sum::<u64>());
    assert_eq!(
        json!([kernel["total_ns"], summary["devices"][0]["busy_ns"]]),
        json!([total, total])
    );
    for (field, exact) in [("median_ns", 51_000.0), ("p99_ns", 100_000.0)] {
        assert!((kernel[field].as_f64().unwrap() / exact - 1.0).abs() < 0.005, "{kernel}");
    }
}

#[test]
fn an_end_may_come_before_its_beginning_in_another_thread() {
    let (buffer, event) =
        (create_object(ObjectType::Buffer, 1), create_object(ObjectType::Event, 1));
    let (mut first, mut second) =
        (RecordingBuilder::with_kernel("k"), RecordingBuilder::new(create_process(100), 2));
    first.create(1000, buffer, 64).create(1000, event, 0).launch(1000, 1, 1);
    first
        .create(2000, create_object(ObjectType::Buffer, 2), 32)
        .destroy(2100, create_object(ObjectType::Buffer, 2))
        .exit();
    second.destroy(900, buffer).destroy(900, event).finish(1, 1, [0, 10, 60]);
    let summary = summarize_recordings(&[&first, &second]);
    assert_eq!(
        select_columns(&summary["kernels"], &["count", "timed", "total_ns"]),
        json!([[1, 1, 50]])
    );
    assert_eq!(
        json!([summary["leaks"], summary["commands_in_flight"], summary["memory"]["peak_bytes"]]),
        json!([[], [], 64])
    );
}

#[test]
fn commands_may_end_in_any_order_and_after_their_queue() {
    let mut recording = RecordingBuilder::with_kernel("k");
    for sequence_number in 1..=5 {
        recording.launch(100 * sequence_number, 1, sequence_number);
    }
    recording.finish(1, 1, [100, 110, 111]).finish(1, 3, [300, 310, 320]).launch(600, 1, 6);
    recording.finish(1, 2, [200, 400, 500]).destroy(700, create_object(ObjectType::Queue, 1));
    recording.finish(1, 6, [600, 610, 1610]).finish(1, 4, [400, 2000, 12_000]).exit();
    let summary = summarize_recordings(&[&recording]);
    assert_eq!(select_columns(&summary["kernels"], &["count", "timed"]), json!([[6, 5]]));
    assert_eq!(summary["kernels"][0]["total_ns"], 11_111 + 11_111 / 5);
    assert_eq!(
        select_columns(&summary["commands_in_flight"], &["count", "since_ns"]),
        json!([[1, 500]])
    );
}

#[test]
fn counts_leaked_events_among_many() {
    let (mut recording, event) =
        (RecordingBuilder::with_kernel("k"), |id| create_object(ObjectType::Event, id));
    for id in 1..=3000 {
        let function = [Function::clCreateUserEvent, Function::clEnqueueMarker][id as usize % 2];
        recording.begin(id, function, &[]).create(id, event(id), 0).end(id, 0);
    }
    for id in (1..=3000).filter(|id| id % 3 != 0 && *id != 2) {
        recording.destroy(4000, event(id));
    }
    let leaks = select_columns(
        &summarize_recordings(&[recording.exit()])["leaks"],
        &["created_by", "count"],
    );
    assert_eq!(leaks, json!([["clCreateUserEvent", 501], ["clEnqueueMarker", 500]]));
}

#[test]
fn a_command_that_fails_is_an_error_and_not_an_estimate() {
    let mut recording = RecordingBuilder::with_kernel("k");
    recording
        .run([100])
        .launch(500, 1, 2)
        .record(Record::Lost { queue: 1, sequence_number: 2, status: -5 }, b"");
    let summary = summarize_recordings(&[recording.exit()]);
    assert_eq!(
        select_columns(&summary["kernels"], &["count", "failed", "estimated", "total_ns"]),
        json!([[2, 1, false, 100]])
    );
    assert_eq!(
        select_columns(&summary["errors"], &["name", "status_name"]),
        json!([["k", "CL_OUT_OF_RESOURCES"]])
    );
}

#[test]
fn reports_the_time_from_which_data_is_missing() {
    for (mark, cause, reason) in [
        (Mark::LimitReached, "limit", "size limit"),
        (Mark::WriteFailed, "write_failed", "full disk"),
    ] {
        let (environment, mut recording) =
            (TestEnvironment::new(), RecordingBuilder::with_kernel("k"));
        recording.create(0, create_object(ObjectType::Buffer, 1), 8).begin(
            10,
            Function::clFinish,
            &[],
        );
        recording.mark(2_500_000_000, mark, "").save(&environment, "run");
        assert_contains_all(
            &environment.run_report("run", "text"),
            &["missing from 2.50 s on", reason, "still in use"],
        );
        let summary = environment.read_summary("run");
        assert_eq!(
            select_columns(&summary["gaps"], &["cause", "from_ns"]),
            json!([[cause, 2_500_000_000u64]])
        );
        assert_eq!(summary["calls_in_flight"], json!([]));
    }
}

#[test]
fn merges_more_processes_than_files_may_be_open_and_stays_on_one_screen() {
    let environment = TestEnvironment::new();
    for rank in 0..1200 {
        let header = create_process(2 + rank);
        let started_unix = header.started_unix + u64::from(rank) * 10;
        let mut recording =
            RecordingBuilder::new(Process { rank: Some(rank), started_unix, ..header }, 1);
        recording.record(
            Record::Known { object: create_object(ObjectType::Kernel, 1), parent: None },
            format!("k{rank}").as_bytes(),
        );
        // Each holds its buffer while the next two start.
        recording
            .create(0, create_object(ObjectType::Buffer, 1), 1000)
            .run([15])
            .exit()
            .save(&environment, "run");
    }
    let mut limited = environment.command("sh");
    limited.args(["-c", "ulimit -n 32; exec \"$0\" report run", env!("CARGO_BIN_EXE_clshim")]);
    let text = limited.succeed().stdout;
    assert_contains_all(
        &text,
        &["1200 processes", "1200 launches", "Peak memory: 2.93 KiB", "1200 buffers"],
    );
    assert!(text.lines().count() <= 46 && text.lines().all(|line| line.len() <= 80), "{text}");
    assert!(
        environment.clshim(&["report", "run", "--all"]).succeed().stdout.lines().count() > 3600
    );
}

#[test]
fn a_binary_in_pieces_and_every_build_log_are_written_out() {
    let (environment, mut recording) = (TestEnvironment::new(), RecordingBuilder::with_kernel("k"));
    let piece = |content, index, offset| Record::Attachment { program: 4, content, index, offset };
    let large = vec![0xEE; 300_000];
    recording
        .record(piece(Content::Binary, 1, 0), &large)
        .record(piece(Content::Binary, 1, 300_000), b"\0end");
    recording
        .record(piece(Content::BuildLog, 0, 0), b"first")
        .record(piece(Content::BuildLog, 0, 0), b"second");
    recording.save(&environment, "run");
    assert_eq!(
        environment.clshim(&["report", "run", "--extract", "out"]).succeed().stdout,
        "Wrote 3 files to out\n"
    );
    assert!(
        std::fs::read(environment.path("out/100-program4-device2.bin")).unwrap()
            == [&large[..], b"\0end"].concat()
    );
    assert_eq!(
        ["log", "2.log"].map(|end| environment.read(&format!("out/100-program4.{end}"))),
        ["first", "second"]
    );
}
