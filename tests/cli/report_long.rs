//! Logs and traces that span many read blocks and output buffers.

use crate::support::recording::{
    RecordingBuilder, assert_contains_all, create_object, create_process,
};
use crate::support::{Run, TestEnvironment};
use clshim::api::{Function, ObjectType};
use clshim::format::{Record, Value};

const CALLS: u64 = 50_000;

#[test]
fn a_repeated_call_shows_the_name_that_its_kernel_has_at_the_time() {
    let (mut recording, mut expected) = (RecordingBuilder::new(create_process(100), 1), Vec::new());
    let kernel = |call: u64| create_object(ObjectType::Kernel, call % 3 * 3000 + 1);
    let mut names = [const { String::new() }; 3];
    for call in 0..CALLS {
        let name = &mut names[call as usize % 3];
        if call % 7001 == 7000 {
            let known = Record::Known { object: kernel(call), parent: None };
            recording.record(known, format!("k{call}").as_bytes());
            *name = format!(" \"k{call}\"");
        }
        let nanos = call % 1000;
        recording.begin(1000 * call, Function::clRetainKernel, &[Value::Object(kernel(call))]);
        recording.end(1000 * call + nanos, 0);
        let kernel = kernel(call);
        expected
            .push(format!("T1 clRetainKernel(kernel={kernel}{name}) = CL_SUCCESS [{nanos} ns]"));
    }
    let environment = TestEnvironment::new();
    recording.exit().save(&environment, "run");
    let log = environment.run_report("run", "calls");
    log.lines().zip(&expected).for_each(|(line, expected)| assert_eq!(line, expected));
    assert_eq!(log.lines().count(), expected.len());
}

fn create_long_recording() -> TestEnvironment {
    let environment = TestEnvironment::new();
    RecordingBuilder::with_kernel("k")
        .run((1..CALLS / 2).map(|launch| launch % 999))
        .exit()
        .save(&environment, "run");
    environment
}

#[test]
fn a_trace_keeps_its_order() {
    let trace = create_long_recording().run_report("run", "chrome");
    let trace: serde_json::Value = serde_json::from_str(&trace).unwrap();
    let kernels =
        trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["name"] == "k");
    let nanos = kernels.map(|event| (event["dur"].as_f64().unwrap() * 1000.0).round() as u64);
    assert!(nanos.eq((1..CALLS / 2).map(|launch| launch % 999)));
}

#[test]
fn a_full_disk_is_named_as_the_cause() {
    let environment = create_long_recording();
    for format in ["calls", "chrome"] {
        let outcome =
            environment.clshim(&["report", "run", "--format", format, "-o", "/dev/full"]).run();
        assert_eq!(outcome.status.code(), Some(2));
        assert_contains_all(&outcome.stderr, &["cannot write /dev/full", "No space left"]);
    }
}
