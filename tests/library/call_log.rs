//! `CLSHIM_TRACE=calls` and `CLSHIM_OUTPUT`.

use std::process::Command;

use crate::support::recording::assert_contains_all;
use crate::support::{Driver, Protocol, Run, TestEnvironment, build_program};

fn create_logging_command(environment: &TestEnvironment, case: &str) -> Command {
    let mut command = environment.command(build_program("log_cases"));
    command.arg(case).env("CLSHIM_TRACE", "calls");
    command
}

fn create_fake_environment() -> TestEnvironment {
    TestEnvironment::with_driver(Driver::icd("fake"))
}

#[test]
fn logs_a_launch_on_every_kind_of_driver() {
    let launch = "T1 clEnqueueNDRangeKernel(command_queue=queue#1, kernel=kernel#1 \"fill\", \
        work_dim=1, global_work_offset=NULL, global_work_size=[64], local_work_size=NULL, \
        num_events_in_wait_list=0, event_wait_list=NULL) = CL_SUCCESS -> event=event#1 [";
    for protocol in [Protocol::Icd, Protocol::Icd2, Protocol::Vendor] {
        let environment = TestEnvironment::new();
        let mut command = environment.command(build_program("launch"));
        command.env("CLSHIM_LIBRARY", Driver::new("fake", protocol).build());
        let log = command.env("CLSHIM_TRACE", "calls").succeed().stderr;
        assert_eq!(log.lines().count(), 18, "{log}");
        assert!(log.contains(launch), "{log}");
    }
}

#[test]
fn reads_each_property_list_at_its_own_width() {
    let environment = create_fake_environment();
    let mut command = create_logging_command(&environment, "property_widths");
    assert_contains_all(
        &command.env("CLSHIM_RECORD", "recording").succeed().stderr,
        &[
            ", CL_CONTEXT_PLATFORM=platform#1], device_type=CL_DEVICE_TYPE_ALL",
            "[CL_DEVICE_PARTITION_BY_COUNTS=[3, 5]]",
            "[CL_DEVICE_PARTITION_EQUALLY_EXT=7]",
            "[CL_QUEUE_PROPERTIES=CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_SIZE=9]",
        ],
    );
}

#[test]
fn reads_no_further_than_a_driver_may() {
    let log = create_logging_command(&create_fake_environment(), "edges")
        .env("CLSHIM_RECORD", "recording")
        .succeed()
        .stderr;
    assert_contains_all(
        &log,
        &[
            "<source, 5 bytes>",
            "global_work_offset=[1], global_work_size=[1], local_work_size=[1]",
            "work_dim=4, global_work_offset=NULL, global_work_size=<not read>",
            "arg_value=0x00636261... of 1048576",
            "param_name=0x7777, param_value_size=8) = CL_INVALID_VALUE [",
            "properties=[]) = CL_SUCCESS",
        ],
    );
}

#[test]
fn lines_of_threads_do_not_interleave() {
    let environment = create_fake_environment();
    create_logging_command(&environment, "threads").env("CLSHIM_OUTPUT", "log").succeed();
    let (file, stream) =
        (environment.read("log"), create_logging_command(&environment, "threads").succeed().stderr);
    let calls = 4 + 8 * 1500;
    for log in [file, stream] {
        let ended = log.lines().filter(|line| !line.ends_with(") ..."));
        assert_eq!(ended.clone().count(), calls);
        assert!(log.lines().all(|line| line.starts_with('T') && line.matches(" cl").count() == 1));
        assert!(ended.into_iter().all(|line| line.trim_end().ends_with("s]")));
    }
}

#[test]
fn a_single_threaded_log_has_no_padding() {
    let extensions = format!("\"cl_khr_icd {}\"", "x".repeat(240));
    let environment =
        TestEnvironment::with_driver(Driver::icd("fake").define("EXTENSIONS", &extensions));
    create_logging_command(&environment, "growing").env("CLSHIM_OUTPUT", "log").succeed();
    let log = environment.read("log");
    assert_eq!((log.lines().count(), log.matches(&extensions).count()), (4 + 2 * 2000, 2 * 500));
    assert!(log.lines().all(|line| line.starts_with("T1 cl") && line.ends_with("s]")));
    assert!(log.ends_with("]\n"));
}

#[test]
fn a_call_from_a_callback_gets_a_line_of_its_own() {
    let environment = create_fake_environment();
    let stream = create_logging_command(&environment, "nested").succeed().stderr;
    create_logging_command(&environment, "nested").env("CLSHIM_OUTPUT", "log").succeed();
    let shapes = |log: &str| -> Vec<_> {
        log.lines()
            .skip(5)
            .map(|line| (line[3..10].to_owned(), line.contains("CL_SUCCESS")))
            .collect()
    };
    let [begun, inner, outer] =
        [("clBuild", false), ("clFinis", true), ("clBuild", true)].map(|(a, b)| (a.to_owned(), b));
    assert_eq!(shapes(&stream), [begun, inner, outer]);
    assert_eq!(shapes(&environment.read("log")), shapes(&stream));
}

#[test]
fn a_crash_loses_no_line_and_shows_its_call() {
    let crash = "cl_int clFlush(cl_command_queue queue) { __builtin_trap(); }";
    let environment = TestEnvironment::with_driver(Driver::icd("crashing").source(crash));
    let stream = create_logging_command(&environment, "crash").run();
    assert!(!stream.status.success());
    // An emulator appends its own crash message.
    let before_emulator = stream.stderr.split("qemu: ").next().unwrap();
    assert!(before_emulator.ends_with("\nT1 clFlush(command_queue=queue#1)"));
    for run in 1..=2 {
        create_logging_command(&environment, "crash").env("CLSHIM_OUTPUT", "log").run();
        let log = environment.read("log");
        assert_eq!(log.matches(" = CL_SUCCESS").count(), run * 1504);
        assert!(log.ends_with("\nT1 clFlush(command_queue=queue#1)"));
        assert_eq!(log.matches("clFlush(command_queue=queue#1) ...\n").count(), run - 1);
        assert!(log.trim_end().lines().all(|line| line.starts_with("T1 ")));
    }
}

#[test]
fn each_process_has_its_own_log_file() {
    let environment = create_fake_environment();
    let counts = |name: &str| {
        ["clFinish", "clFlush"].map(|call| environment.read(name).matches(call).count())
    };
    let child =
        create_logging_command(&environment, "forked").env("CLSHIM_OUTPUT", "log").succeed().stdout;
    assert_eq!(counts("log"), [100, 0]);
    assert_eq!(counts(&format!("log.{}", child.trim())), [0, 100]);
    assert!(environment.read("log").ends_with("s]\n"));
    let child = create_logging_command(&environment, "forked")
        .env("CLSHIM_OUTPUT", "%p.txt")
        .succeed()
        .stdout;
    assert_eq!(counts(&format!("{}.txt", child.trim())), [0, 100]);
}

#[test]
fn an_unusable_log_file_is_reported_and_stderr_is_used() {
    let log = create_logging_command(&create_fake_environment(), "nested")
        .env("CLSHIM_OUTPUT", "missing/log")
        .succeed()
        .stderr;
    assert_contains_all(&log, &["missing/log: No such file or directory", "clFinish"]);
}

#[test]
fn traces_known_extensions_and_reports_others_once() {
    let lookup = r#"
        #include <string.h>
        static int secret(void) { return 42; }
        void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
          return strcmp(name, "clSecretFAKE") ? clGetExtensionFunctionAddress(name) : secret;
        }"#;
    let log = create_logging_command(
        &TestEnvironment::with_driver(Driver::icd("unknown_extension").source(lookup)),
        "extensions",
    )
    .succeed()
    .stderr;
    assert_contains_all(
        &log,
        &["clSetKernelArgMemPointerINTEL(kernel=kernel#1 \"k\", arg_index=2, arg_value=0x1000)"],
    );
    assert_eq!(log.matches("untraced").count(), 1, "{log}");
    assert_contains_all(&log, &["clSecretFAKE goes straight to the driver"]);
}

mod pocl {
    use super::*;

    #[test]
    fn decodes_arguments_and_outputs() {
        let log = create_logging_command(&TestEnvironment::with_pocl(), "decoded").succeed().stderr;
        assert_contains_all(
            &log,
            &[
                "properties=[CL_CONTEXT_PLATFORM=platform#1], device_type=CL_DEVICE_TYPE_CPU|CL_DEVICE_TYPE_GPU",
                "properties=[CL_QUEUE_PROPERTIES=CL_QUEUE_PROFILING_ENABLE]) = CL_SUCCESS -> queue#2",
                "flags=CL_MEM_READ_ONLY|CL_MEM_HOST_NO_ACCESS",
                "image_desc={image_type=CL_MEM_OBJECT_IMAGE2D, image_width=8, image_height=4,",
                "(image=image#1, param_name=CL_IMAGE_FORMAT, param_value_size=8) = CL_SUCCESS -> \
         param_value={image_channel_order=CL_RGBA, image_channel_data_type=CL_FLOAT}",
                "buffer_create_info={origin=1024, size=64}) = CL_SUCCESS -> buffer#2",
                "-> param_value=\"FULL_PROFILE\"",
                "strings=<source, 34 bytes>",
                r#"options="-DA=\"b\"""#,
                "-> kernels=[kernel#1 \"only\"]",
                "alignment=0) -> svm#1",
                "arg_index=0, arg_value=svm#1)",
                r#"kernel_name="a\u{1b}[2J\n\xff") = CL_INVALID_KERNEL_NAME -> NULL"#,
                "execution_status=CL_OUT_OF_RESOURCES",
                "-> param_value=CL_OUT_OF_RESOURCES",
            ],
        );
    }
}
