//! Observing is harmless whatever the state of the process's descriptors, memory, stack and locks.

use std::fs::File;
use std::io::Read;
use std::process::{Command, Stdio};

use crate::support::{Build, Driver, OBSERVATION_MODES, Run, TestEnvironment, build_program};

const EXPLANATION: &str = "clshim: clFinish: CL_INVALID_COMMAND_QUEUE";

fn create_environment() -> TestEnvironment {
    TestEnvironment::with_driver(Driver::icd("fake"))
}

fn create_command(environment: &TestEnvironment, case: &str) -> Command {
    let mut command = environment.command(build_program("process_state"));
    command.arg(case).env("CLSHIM_TRACE", "errors,calls");
    command
}

#[test]
fn a_file_that_reuses_descriptor_2_gets_no_text() {
    for case in ["reuse_stderr_early", "reuse_stderr_late"] {
        let environment = create_environment();
        let stderr = File::create(environment.path("stderr")).unwrap();
        assert!(create_command(&environment, case).stderr(stderr).status().unwrap().success());
        assert_eq!(environment.read("data"), "", "{case}");
        assert!(environment.read("stderr").contains(EXPLANATION), "{case}");
        for output in ["", "/dev/stderr"] {
            let mut command = create_command(&environment, case);
            assert!(command.env("CLSHIM_OUTPUT", output).output().unwrap().status.success());
            assert_eq!(environment.read("data"), "", "{case} on a pipe");
        }
    }
}

#[test]
fn the_log_is_reopened_when_its_descriptor_is_reused() {
    let environment = create_environment();
    create_command(&environment, "reuse_all_descriptors").env("CLSHIM_OUTPUT", "log").succeed();
    assert_eq!(environment.read("data"), "");
    assert!(environment.read("log").contains(EXPLANATION));
}

#[test]
fn text_follows_a_deliberate_redirection() {
    for case in ["redirect_by_dup2", "redirect_by_freopen"] {
        let environment = create_environment();
        assert!(!create_command(&environment, case).succeed().stderr.contains(EXPLANATION));
        assert!(environment.read("redirected").contains(EXPLANATION), "{case}");
    }
}

#[test]
fn a_file_size_limit_set_later_raises_no_signal() {
    let environment = create_environment();
    create_command(&environment, "lower_file_size_limit").env("CLSHIM_OUTPUT", "log").succeed();
    assert!(!environment.read("log").contains("clFinish"));
}

#[test]
fn every_mode_works_on_a_nearly_full_stack_and_on_fibers() {
    for case in ["use_small_stack", "use_fibers"] {
        for mode in OBSERVATION_MODES {
            let environment = create_environment();
            let mut command = create_command(&environment, case);
            command.env_remove("CLSHIM_TRACE").envs(mode.iter().copied()).succeed();
        }
    }
}

mod host {
    use super::*;

    const LOCATION: &str = "\n  at make_failing_call (";

    #[test]
    fn the_reader_of_standard_error_does_not_wait_for_a_daemon() {
        let environment = create_environment();
        let mut command = create_command(&environment, "close_streams");
        let mut daemon = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut text = String::new();
        daemon.stderr.take().unwrap().read_to_string(&mut text).unwrap();
        assert!(text.contains(EXPLANATION), "{text}");
        assert!(daemon.wait().unwrap().success());
    }

    #[test]
    fn other_processes_may_truncate_rotate_and_append_to_the_log() {
        let cases = [
            ("cp log old && : >log", "old", "T1 clFinish("),
            ("mv log old", "old", "T1 clFinish("),
            ("echo note >>log", "log", "]\nnote\nT1 clFinish("),
        ];
        for (script, earlier_file, expected) in cases {
            let environment = create_environment();
            let mut command = create_command(&environment, "modify_log");
            command.arg(script).env("CLSHIM_OUTPUT", "log").succeed();
            let log = environment.read("log");
            assert!(environment.read(earlier_file).contains("T1 clFlush("), "{script}");
            assert!(log.starts_with("T1 ") && log.contains(expected), "{script}: {log}");
        }
    }

    #[test]
    #[cfg(feature = "memory-reserve")]
    fn an_error_is_explained_when_malloc_fails() {
        let environment = create_environment();
        let stderr = create_command(&environment, "exhaust_memory").succeed().stderr;
        assert!(stderr.contains(EXPLANATION) && stderr.contains("process_state+0x"));
        assert_eq!(stderr.matches("= CL_INVALID_COMMAND_QUEUE").count(), 5000);
        create_command(&environment, "exhaust_memory").env("CLSHIM_RECORD", "recording").succeed();
    }

    #[test]
    #[cfg(feature = "memory-reserve")]
    fn observing_ends_when_memory_for_objects_runs_out() {
        let source = "cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
              static fake_object buffers[100000], *next = buffers;
              *next = *(fake_object *)context;
              return (cl_mem)next++;
            }";
        for mode in [("CLSHIM_TRACE", "errors"), ("CLSHIM_RECORD", "recording")] {
            let environment = TestEnvironment::with_driver(Driver::icd("static").source(source));
            let mut command = create_command(&environment, "exhaust_memory_with_objects");
            let stderr = command.env_remove("CLSHIM_TRACE").envs([mode]).succeed().stderr;
            assert!(stderr.contains("the application continues"), "{stderr}");
        }
    }

    /// A debug build reports the nested lock as a panic.
    #[test]
    fn a_signal_handler_may_exit_or_fork_during_a_call() {
        for action in ["exit", "exit", "exit", "exit", "exit", "exit", "fork"] {
            let environment = create_environment();
            let mut command = create_command(&environment, "interrupt_calls");
            let outcome = command.arg(action).env("CLSHIM_OUTPUT", "log").run_allowing_panic();
            assert!(outcome.status.success(), "{action}: {outcome:?}");
        }
    }

    #[test]
    fn a_call_on_a_nearly_full_stack_or_a_fiber_has_its_location() {
        for case in ["use_small_stack", "use_fibers"] {
            let stderr = create_command(&create_environment(), case).succeed().stderr;
            assert!(stderr.contains(LOCATION), "{stderr}");
        }
    }

    #[test]
    fn a_child_that_inherits_the_linkers_lock_does_not_hang() {
        let environment = create_environment();
        let mut command = create_command(&environment, "fork_with_linker_locked");
        assert!(command.env("CLSHIM_RECORD", "recording").succeed().stderr.contains(EXPLANATION));
    }

    #[test]
    fn the_application_does_not_notice_the_lookup_of_lines() {
        let stderr = create_command(&create_environment(), "watch_for_children").succeed().stderr;
        assert!(stderr.contains(LOCATION) && stderr.contains("process_state.c:"), "{stderr}");
    }

    #[test]
    fn a_static_link_has_lines_too() {
        let build = Build::new("process_state").file("tests/programs/process_state.c");
        let (environment, program) = (create_environment(), build.with_static_library().finish());
        for case in ["watch_for_children", "use_small_stack"] {
            let mut command = environment.command(&program);
            let stderr = command.arg(case).env("CLSHIM_TRACE", "errors").succeed().stderr;
            assert!(stderr.contains(LOCATION) && stderr.contains("process_state.c:"), "{stderr}");
        }
    }

    #[test]
    fn lines_are_read_from_a_separate_debug_file() {
        let environment = create_environment();
        let script = "objcopy --only-keep-debug \"$0\" app.debug && \
            objcopy --strip-all --add-gnu-debuglink=app.debug \"$0\" app && ./app watch_for_children";
        let mut command = environment.command("sh");
        command.args(["-c", script]).arg(build_program("process_state"));
        let stderr = command.env("CLSHIM_TRACE", "errors").succeed().stderr;
        assert!(stderr.contains(LOCATION) && stderr.contains("process_state.c:"), "{stderr}");
    }

    #[test]
    fn lines_are_read_from_compressed_sections() {
        let (environment, program) = (create_environment(), build_program("process_state"));
        let script = "objcopy --compress-debug-sections=$1 \"$0\" app && ./app watch_for_children";
        for format in ["zlib", "zlib-gnu", "zstd"] {
            let mut command = environment.command("sh");
            command.args(["-c", script]).arg(&program).arg(format);
            let stderr = command.env("CLSHIM_TRACE", "errors").succeed().stderr;
            assert!(stderr.contains(LOCATION) && stderr.contains("process_state.c:"), "{stderr}");
        }
    }

    #[test]
    fn thread_sanitizer_reports_only_the_applications_races() {
        let build = Build::new("process_state").file("tests/programs/process_state.c");
        let program = build.args(["-fsanitize=thread"]).with_opencl().finish();
        for mode in OBSERVATION_MODES {
            let environment = create_environment();
            let mut command = environment.command(&program);
            command.arg("use_threads").envs(mode.iter().copied()).succeed();
            let outcome = command.arg("race").run();
            assert!(outcome.stderr.contains("'unsynchronized_count'"), "{mode:?}");
            assert!(!outcome.status.success());
        }
    }
}
