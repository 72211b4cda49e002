//! Subscribers, in the process and from `CLSHIM_SUBSCRIBERS`.

use std::path::PathBuf;
use std::process::Command;

use crate::support::{Build, Driver, Run, TestEnvironment, build_program};

fn build_printer() -> PathBuf {
    Build::new("libprinter.so").shared().file("tests/programs/printer.c").with_opencl().finish()
}

fn create_printing_command(environment: &TestEnvironment, name: &str, streams: &str) -> Command {
    let mut command = environment.command(build_program(name));
    command.env("CLSHIM_SUBSCRIBERS", build_printer()).env("STREAMS", streams);
    command
}

fn create_fake_environment() -> TestEnvironment {
    TestEnvironment::with_driver(Driver::icd("fake"))
}

/// Returns the events of `streams` that a subscriber receives from `objects.c` on PoCL.
fn get_object_events(streams: &str, options: &str) -> String {
    create_printing_command(&TestEnvironment::with_pocl(), "objects", streams)
        .arg(options)
        .succeed()
        .stdout
}

#[track_caller]
fn assert_lines(actual: &str, expected: &str) {
    let expected: Vec<_> = expected.trim().lines().map(str::trim).collect();
    assert_eq!(actual.lines().collect::<Vec<_>>(), expected, "\n{actual}");
}

#[test]
fn a_library_is_initialized_once_per_stream_and_receives_every_call() {
    let twice = format!("{0}: {0} :", build_printer().display());
    let environment = create_fake_environment();
    let mut command = create_printing_command(&environment, "launch", "calls");
    let output = command.env("ANNOUNCE", "1").env("CLSHIM_SUBSCRIBERS", twice).succeed().stdout;
    let names = "calls buffers images samplers allocations programs commands regions".split(' ');
    let format_announcements = |what: &str| -> String {
        names.clone().map(|name| format!("{what} {name} 1.0 with 1 platform\n")).collect()
    };
    let calls = output
        .strip_prefix(&format_announcements("init"))
        .and_then(|it| it.strip_suffix(&format_announcements("finish")));
    let calls = calls.expect(&output);
    assert!(calls.starts_with("calls begin clGetPlatformIDs\ncalls end 0\n"), "{calls}");
    assert_eq!([calls.matches("begin").count(), calls.matches("end 0").count()], [18, 18]);
}

#[test]
fn an_unusable_library_is_reported_and_the_others_are_loaded() {
    let incomplete = Build::new("libhalf.so").shared();
    let incomplete = incomplete.text("half.c", "void clshim_subscriber_init(void) {}").finish();
    let list = format!("missing.so:{}:{}", incomplete.display(), build_printer().display());
    let outcome = create_printing_command(&create_fake_environment(), "launch", "buffers")
        .env("CLSHIM_SUBSCRIBERS", list)
        .succeed();
    let messages: Vec<_> = outcome.stderr.lines().collect();
    assert_eq!(messages.len(), 2, "{messages:?}");
    assert!(messages[0].contains("CLSHIM_SUBSCRIBERS: missing.so"), "{messages:?}");
    assert!(messages[1].contains("clshim_subscriber_finish"), "{messages:?}");
    assert!(outcome.stdout.contains("buffers #1 destroyed"), "{}", outcome.stdout);
}

#[test]
fn commands_fall_inside_their_region_and_the_last_are_reported_at_exit() {
    let expected = "
        regions begin outer
        recorded: 0
        commands fill 0 bytes: 0
        regions begin
        regions end 0
        regions end 0
        recorded: 0 0
        commands fill 0 bytes: 0";
    let output =
        create_printing_command(&create_fake_environment(), "subscribe", "regions commands")
            .arg("regions")
            .succeed()
            .stdout;
    assert_lines(&output.replace(" \n", "\n"), expected);
    let environment = create_fake_environment();
    let mut recorded = environment.command(build_program("subscribe"));
    let output = recorded.arg("regions").env("CLSHIM_RECORD", "recording").succeed().stdout;
    assert_eq!(output, "recorded: 1\nrecorded: 1 1\n");
}

fn run_case(environment: TestEnvironment, name: &str) {
    environment.command(build_program("subscribe")).arg(name).succeed();
}

#[test]
fn call_events_have_arguments_and_invalid_subscriptions_fail() {
    run_case(create_fake_environment(), "limits");
}

#[test]
fn a_callback_may_call_opencl_and_unsubscribe() {
    run_case(create_fake_environment(), "reenter");
}

#[test]
fn resubscribing_discards_stale_object_state() {
    run_case(create_fake_environment(), "gap");
}

#[test]
fn a_clone_has_its_own_arguments() {
    let clones = "cl_kernel clCloneKernel(cl_kernel kernel, cl_int *status) {
        return fake_create(((fake_object *)kernel)->parent, 0, status);
    }";
    run_case(TestEnvironment::with_driver(Driver::icd("clones").source(clones)), "clone");
}

#[test]
fn usm_allocations_are_tracked() {
    let usm = "#include <stdlib.h>
    void *clSharedMemAllocINTEL(cl_context context, cl_device_id device, const cl_ulong *properties,
                                size_t size, cl_uint alignment, cl_int *status) {
        return malloc(size);
    }
    cl_int clMemBlockingFreeINTEL(cl_context context, void *memory) { free(memory); return 0; }";
    run_case(TestEnvironment::with_driver(Driver::icd("usm").source(usm)), "usm");
}

#[test]
fn a_failed_command_is_reported_with_its_error() {
    let fails = "cl_int clGetEventInfo(cl_event event, QUERY) { REPLY(cl_int, CL_OUT_OF_RESOURCES); }
    cl_int clGetEventProfilingInfo(cl_event event, QUERY) { return CL_PROFILING_INFO_NOT_AVAILABLE; }";
    run_case(TestEnvironment::with_driver(Driver::icd("fails").source(fails)), "failed");
}

#[test]
fn no_callback_runs_after_unsubscribe_returns() {
    run_case(create_fake_environment(), "race");
}

#[test]
fn a_forked_child_does_not_wait_for_its_parents_callbacks() {
    run_case(create_fake_environment(), "fork");
}

#[test]
#[cfg_attr(target_arch = "arm", ignore = "32-bit Arm defers cancellation in an observed call")]
fn a_cancellation_in_a_callback_neither_aborts_nor_blocks_unsubscribing() {
    run_case(create_fake_environment(), "cancel");
}

#[test]
fn destruction_is_reported_after_the_address_is_reused() {
    run_case(create_fake_environment(), "reuse-address");
}

#[test]
fn a_released_argument_is_not_reported() {
    run_case(create_fake_environment(), "released");
}

mod host {
    use super::*;

    #[test]
    fn events_have_their_source_location() {
        let output = create_printing_command(&create_fake_environment(), "launch", "buffers")
            .env("LOCATE", "1")
            .succeed()
            .stdout;
        let source = include_str!("../programs/launch.c");
        for (event, call) in [("by fill", "clEnqueueNDRange"), ("destroyed", "clReleaseMemObject")]
        {
            let line = source.lines().position(|line| line.contains(call)).unwrap() + 1;
            let found = output.lines().find(|line| line.contains(event)).expect(&output);
            let [_, module, offset, function, location] =
                found.split(" | ").collect::<Vec<_>>()[..]
            else {
                panic!("{found}")
            };
            assert_eq!((module.into(), function), (build_program("launch"), "main"));
            assert!(location.ends_with(&format!("launch.c:{line}")), "{found}");
            let by_offset = Command::new("addr2line").args(["-e", module, offset]).succeed().stdout;
            assert!(by_offset.starts_with(location), "{by_offset} {found}");
        }
    }

    #[test]
    fn a_child_forked_during_launches_keeps_object_metadata() {
        run_case(create_fake_environment(), "fork-busy");
    }
}

mod pocl {
    use super::*;

    #[test]
    fn buffers_from_construction_to_destruction() {
        let expected = "
        buffers #1 constructed 8192 bytes
        buffers #2 constructed 64 bytes
        buffers #3 constructed 16 bytes
        buffers #3 at 4096 in its parent
        buffers #1 on a queue
        buffers #1 written by clEnqueueWriteBuffer
        buffers #1 read by add 0
        buffers #3 on a queue
        buffers #3 read by add 1
        buffers #2 on a queue
        buffers #2 written by add 2
        buffers #2 read by clEnqueueCopyBuffer
        buffers #1 written by clEnqueueCopyBuffer
        buffers #2 read by clEnqueueMapBuffer
        buffers #2 released to 1
        buffers #2 released to 0
        buffers #2 destroyed
        buffers #1 released to 0
        buffers #3 released to 0
        buffers #3 destroyed
        buffers #1 destroyed";
        assert_lines(&get_object_events("buffers", "-cl-kernel-arg-info"), expected);
    }

    #[test]
    fn without_qualifiers_the_flags_determine_the_access_mode() {
        let events = get_object_events("buffers", "-w");
        assert!(events.contains("buffers #1 read and written by add 0\n"), "{events}");
        assert!(events.contains("buffers #2 written by add 2\n"), "{events}");
    }

    #[test]
    fn images_and_samplers() {
        let expected = "
        images #1 constructed 256 bytes 0x10f1 16x4 0x10b5 0x10d2
        images #2 constructed 128 bytes 0x10f1 16x2 0x10b5 0x10d2
        samplers #1 constructed 0 0x1132 0x1140
        images #1 on a queue
        images #1 read by copy 0
        samplers #1 on a queue
        samplers #1 read by copy 1
        images #2 on a queue
        images #2 written by copy 2
        images #1 released to 0
        images #1 destroyed
        samplers #1 released to 0
        samplers #1 destroyed
        images #2 released to 0
        images #2 destroyed";
        assert_lines(&get_object_events("images samplers", "-cl-kernel-arg-info"), expected);
    }

    #[test]
    fn allocations_are_found_by_pointers_into_them() {
        let expected = "
        allocations #1 constructed 1024 bytes
        allocations #2 constructed 512 bytes
        allocations #1 on a queue
        allocations #1 written by clEnqueueSVMMemFill
        allocations #1 read by add 0
        allocations #1 read by add 1
        allocations #2 on a queue
        allocations #2 read and written by add 2
        allocations #1 read and written by add
        allocations #2 read by clEnqueueSVMMemcpy
        allocations #1 released to 0
        allocations #1 destroyed
        allocations #2 released to 0
        allocations #2 destroyed";
        assert_lines(&get_object_events("allocations", "-cl-kernel-arg-info"), expected);
    }

    #[test]
    fn programs_and_commands() {
        let expected = "
        programs #1 constructed 253 bytes
        programs #1 built with -w: 0
        commands clEnqueueWriteBuffer 16 bytes: 0
        commands add 0 bytes: 0
        commands clEnqueueCopyBuffer 32 bytes: 0
        commands clEnqueueMapBuffer 4 bytes: 0
        commands clEnqueueUnmapMemObject 0 bytes: 0
        commands copy 0 bytes: 0
        commands clEnqueueSVMMemFill 256 bytes: 0
        commands add 0 bytes: 0
        commands clEnqueueSVMMemcpy 8 bytes: 0
        programs #1 released to 0
        programs #1 destroyed
        programs #2 constructed 2 bytes
        programs #2 built with nothing: -11
        programs #2 released to 0
        programs #2 destroyed";
        assert_lines(&get_object_events("programs commands", "-w"), expected);
    }

    #[test]
    fn a_callback_may_wait_for_the_device() {
        run_case(TestEnvironment::with_pocl(), "reenter");
    }

    #[test]
    fn a_late_subscriber_gets_the_driver_timestamps() {
        run_case(TestEnvironment::with_pocl(), "late");
    }
}
