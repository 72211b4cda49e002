//! Old, truncated, corrupt, foreign and newer recordings.

use std::fs;

use crate::support::recording::{
    RecordingBuilder, assert_contains_all, create_object, select_columns,
};
use crate::support::{Outcome, Run, TestEnvironment};
use clshim::api::ObjectType;
use clshim::format::{Mark, Record, VERSION, split_frame};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

/// `known_answers.c` on PoCL, as the first version of the writer recorded it. It never changes.
const VERSION_1: &[u8] = include_bytes!("../recordings/version-1.clshim");
const FORMATS: [&str; 5] = ["text", "calls", "json", "chrome", "html"];

/// Limits memory and CPU time, so that a huge allocation or an infinite loop kills the CLI.
fn run_limited_report(bytes: &[u8], format: &str) -> Outcome {
    let environment = TestEnvironment::new();
    fs::write(environment.path("a.clshim"), bytes).unwrap();
    let script = "ulimit -v 400000; ulimit -t 20; exec \"$0\" report . --format $1";
    environment.command("sh").args(["-c", script, env!("CARGO_BIN_EXE_clshim"), format]).run()
}

fn read_summary(bytes: &[u8]) -> serde_json::Value {
    serde_json::from_str(&run_limited_report(bytes, "json").stdout).unwrap()
}

#[track_caller]
fn assert_survives(bytes: &[u8], format: &str) {
    let Outcome { status, stdout, stderr } = run_limited_report(bytes, format);
    match status.code() {
        Some(0) if matches!(format, "json" | "chrome") => {
            drop(serde_json::from_str::<serde_json::Value>(&stdout).unwrap())
        }
        Some(0) => {}
        Some(2) => assert_contains_all(&stderr, &["a.clshim "]),
        _ => panic!("{status}: {stderr}"),
    }
    assert!(
        !stdout.chars().any(|letter| letter.is_ascii_control() && !matches!(letter, '\n' | '\x7F'))
    );
}

#[test]
fn reads_a_version_1_recording_completely() {
    let summary = read_summary(VERSION_1);
    assert_eq!(
        json!([summary["calls"], summary["gaps"], summary["memory"]["peak_bytes"]]),
        json!([104, [], 3_735_552])
    );
    let kernels = select_columns(&summary["kernels"], &["name", "count", "total_ns"]);
    assert_eq!(kernels, json!([["spin", 5, 406054019], ["touch", 20, 22020]]));
    assert_eq!(
        select_columns(&summary["leaks"], &["kind", "count"]),
        json!([["buffer", 2], ["sampler", 1], ["event", 1]])
    );
    assert_eq!(select_columns(&summary["regions"], &["name"]), json!([["work"], ["touching"]]));
    assert_eq!(
        run_limited_report(VERSION_1, "calls").stdout,
        include_str!("../recordings/version-1.txt")
    );
}

/// The directory holds `findings.c` on PoCL with `--sample 4`, in two processes. It never changes.
#[test]
fn reads_a_version_2_recording_with_its_lines() {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings/version-2");
    let summary = TestEnvironment::new().read_summary(directory);
    assert_eq!(json!([summary["gaps"], summary["changed_files"]]), json!([[], []]));
    assert_eq!(
        select_columns(&summary["findings"], &["kind", "count", "site/line"]),
        json!([["unchanged_upload", 38, 35], ["allocation_in_loop", 39, 58]])
    );
    assert_eq!(select_columns(&summary["kernels"], &["count", "estimated"]), json!([[82, true]]));
}

#[test]
fn rejects_unreadable_files_with_the_reason() {
    let with = |at: usize, bytes: &[u8]| {
        [&VERSION_1[..at], bytes, &VERSION_1[at + bytes.len()..]].concat()
    };
    let second = VERSION_1.len() - split_frame(&VERSION_1[12..]).unwrap().1.len();
    for (bytes, message) in [
        (b"PK\x03\x04 some archive".to_vec(), "is not a clshim recording".to_owned()),
        (with(8, &(VERSION + 1).to_le_bytes()), "use a newer clshim".into()),
        (with(second + 1, &[99]), format!("is corrupt at byte {second}:")),
        (with(second, &[255; 5]), format!("is corrupt at byte {second}: a record is too long")),
    ] {
        let outcome = run_limited_report(&bytes, "text");
        assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(2), ""));
        assert_contains_all(&outcome.stderr, &[&message]);
    }
    assert_eq!(read_summary(&with(second, &[0; 512]))["gaps"][0]["cause"], "damaged");
    let environment = TestEnvironment::new();
    assert_contains_all(
        &environment.clshim(&["report", "lib"]).run().stderr,
        &["lib holds no recording"],
    );
    assert_contains_all(
        &environment.clshim(&["report", "absent"]).run().stderr,
        &["cannot read absent"],
    );
}

#[test]
fn a_partially_written_frame_is_not_corruption() {
    let mut recording = RecordingBuilder::with_kernel("k");
    let torn = recording.run([100]).bytes.len();
    recording.mark(500, Mark::RegionBegin, &"x".repeat(5000)).bytes[torn..][..5].fill(0);
    let summary = read_summary(&[&recording.bytes[..], &[0; 32]].concat());
    assert_eq!(json!([summary["calls"], summary["gaps"]]), json!([2, []]));
}

/// Small numbers collide, and large ones overflow.
fn generate_number() -> impl Strategy<Value = u64> {
    prop_oneof![4 => 0..3u64, 1 => select(vec![u64::MAX, u64::MAX / 2, 1 << 56]), 1 => any::<u64>()]
}

fn generate_record() -> impl Strategy<Value = Record> {
    let marks = vec![Mark::RegionBegin, Mark::RegionEnd, Mark::Pause, Mark::Resume, Mark::Exit];
    let parts = (
        0..13,
        [
            generate_number(),
            generate_number(),
            generate_number(),
            generate_number(),
            generate_number(),
        ],
        select(ObjectType::list_all().collect::<Vec<_>>()),
        select(marks),
    );
    parts.prop_map(|(variant, [a, b, c, d, e], kind, mark)| {
        let (object, elapsed) = (create_object(kind, a), b >> 8 | b & 3);
        match variant {
            0 | 1 => Record::Begin { function: [14, 30, 47, 48, 59, 60][a as usize % 6], elapsed },
            2 | 3 => Record::End { elapsed, status: -(a as i32 & 1) },
            4 | 5 => Record::Enqueued { queue: a & 1, sequence_number: b & 1, bytes: c },
            6 | 7 => Record::Finished {
                queue: a & 1,
                sequence_number: b & 1,
                start: c as i64,
                delay: d,
                duration: e,
            },
            8 => Record::Lost { queue: a & 1, sequence_number: b & 1, status: c as i32 },
            9 => Record::Created { elapsed, object, parent: None, size: c, stack: d as u32 },
            10 => Record::Destroyed { elapsed, object },
            11 => Record::Mark { elapsed, mark },
            _ => Record::Explained { stack: a as u32 },
        }
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 200, ..Config::with_cases(150) })]

    #[test]
    fn a_truncated_file_is_read_up_to_the_cut(length in prop_oneof![0..100usize, 0..VERSION_1.len()]) {
        let (cut, mut begun) = (&VERSION_1[..length], 0);
        let mut rest = cut.get(12..).unwrap_or_default();
        while let Some((frame, after)) = split_frame(rest) {
            begun += u64::from(matches!(Record::decode(frame), Some((Record::Begin { .. }, _))));
            rest = after;
        }
        let summary = read_summary(cut);
        prop_assert_eq!(json!([summary["calls"], summary["gaps"][0]["cause"]]), json!([begun, "truncated"]));
    }

    #[test]
    fn corrupt_bytes_do_not_crash_the_reader(changes in prop::collection::vec(any::<(Index, u8)>(), 1..6), format in select(&FORMATS[..])) {
        let mut bytes = VERSION_1.to_vec();
        changes.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        assert_survives(&bytes, format);
    }

    #[test]
    fn inconsistent_records_do_not_crash_the_reader(
        records in prop::collection::vec((generate_record(), prop::collection::vec(any::<u8>(), 0..24)), 0..150),
        format in select(&FORMATS[..]),
    ) {
        let mut recording = RecordingBuilder::with_kernel("k");
        for (record, payload) in records {
            recording.record(record, &payload);
        }
        assert_survives(&[&recording.bytes[..], &[0]].concat(), format);
    }
}
