//! Stress tests: threads, forks, exits, kills, privileges and long runs.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::time::Duration;
use std::{fs, thread};

use crate::support::{
    Build, Driver, OBSERVATION_MODES, Outcome, Protocol, Run, TestEnvironment, get_library_path,
    wait_until,
};
use clshim::api::Function;
use clshim::format::{MAGIC, Record, split_frame};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

fn configure_build(name: &str) -> Build {
    Build::new(name).file(format!("tests/programs/stress/{name}.c"))
}

fn build_program(name: &str) -> PathBuf {
    configure_build(name).with_opencl().finish()
}

fn create_fake_environment() -> TestEnvironment {
    TestEnvironment::with_driver(Driver::icd("fake"))
}

/// Runs the C program `arguments[0]` in each observation mode, each in a new environment.
/// Returns the last run, which has a log and a recording.
#[track_caller]
fn run_in_every_mode(
    environment: impl Fn() -> TestEnvironment,
    arguments: &[&str],
) -> (TestEnvironment, Outcome) {
    let (program, mut distinct_outputs) = (build_program(arguments[0]), BTreeSet::new());
    let runs = OBSERVATION_MODES.map(|mode| {
        let environment = environment();
        let outcome =
            environment.command(&program).args(&arguments[1..]).envs(mode.iter().copied()).run();
        let Outcome { status, stdout, stderr } = &outcome;
        assert!(
            status.success(),
            "{arguments:?} {mode:?}: {status} {stdout} {:?}",
            stderr.lines().last()
        );
        distinct_outputs.insert(stdout.clone());
        (environment, outcome)
    });
    assert_eq!(distinct_outputs.len(), 1, "{distinct_outputs:?}");
    runs.into_iter().next_back().unwrap()
}

/// A decoded recording. `read` asserts that every frame is complete and correctly nested.
#[derive(Default)]
struct RecordingContents {
    /// How often each function has returned in each process.
    returns: BTreeMap<(u64, Function), usize>,
    records: Vec<Record>,
}

impl RecordingContents {
    fn read(environment: &TestEnvironment) -> RecordingContents {
        let mut recorded = RecordingContents::default();
        for file in fs::read_dir(environment.path("recording")).into_iter().flatten() {
            let bytes = fs::read(file.unwrap().path()).unwrap();
            // A kill can come between making a file and writing to it.
            assert!(bytes.is_empty() || bytes.starts_with(MAGIC));
            let mut rest = bytes.get(MAGIC.len() + 4..).unwrap_or_default();
            let (mut process, mut open) = (0, Vec::new());
            while let Some((frame, after)) = split_frame(rest) {
                match Record::decode(frame).expect("a complete record").0 {
                    Record::Process(header) => process = header.key,
                    Record::Begin { function, .. } => {
                        open.push(Function::from_number(function).unwrap())
                    }
                    Record::End { .. } => {
                        *recorded.returns.entry((process, open.pop().unwrap())).or_default() += 1
                    }
                    other => recorded.records.push(other),
                }
                rest = after;
            }
            assert!(matches!(rest, [] | [0, ..]), "a frame is truncated");
        }
        recorded
    }

    /// Returns the number of completed calls of `function` per process, in ascending order.
    fn count_returns(&self, function: Function) -> Vec<usize> {
        let returns = self.returns.iter().filter(|((_, other), _)| *other == function);
        let mut counts: Vec<_> = returns.map(|(_, &count)| count).collect();
        counts.sort();
        counts
    }

    fn count(&self, predicate: fn(&Record) -> bool) -> usize {
        self.records.iter().filter(|record| predicate(record)).count()
    }
}

/// Returns the number of successful calls of `function` per log file, in ascending order.
fn count_logged_calls(environment: &TestEnvironment, function: Function) -> Vec<usize> {
    let files = fs::read_dir(environment.path("")).unwrap().map(|file| file.unwrap().file_name());
    let logs = files.map(|name| name.into_string().unwrap()).filter(|name| name.starts_with("log"));
    let call = format!(" {}(", function.name());
    let has_returned = |line: &&str| line.contains(&call) && line.contains(") = CL_SUCCESS");
    let mut counts: Vec<_> =
        logs.map(|log| environment.read(&log).lines().filter(has_returned).count()).collect();
    counts.sort();
    counts
}

#[track_caller]
fn assert_iteration_counts(environment: &TestEnvironment, count_per_process: &[usize]) {
    assert_eq!(
        RecordingContents::read(environment).count_returns(Function::clCreateBuffer),
        count_per_process
    );
    assert_eq!(count_logged_calls(environment, Function::clCreateBuffer), count_per_process);
}

fn check_threads(environment: fn() -> TestEnvironment, iteration_count: usize) -> Outcome {
    let (environment, outcome) =
        run_in_every_mode(environment, &["threads", &iteration_count.to_string()]);
    let (recorded, iteration_count) = (RecordingContents::read(&environment), 32 * iteration_count);
    assert_iteration_counts(&environment, &[iteration_count]);
    assert_eq!(
        recorded.count(|record| matches!(record, Record::Finished { .. })),
        2 * iteration_count
    );
    let (mut created, mut destroyed) = (BTreeSet::new(), BTreeSet::new());
    for record in &recorded.records {
        match record {
            Record::Created { object, .. } => assert!(created.insert(object)),
            Record::Destroyed { object, .. } => assert!(destroyed.insert(object)),
            _ => {}
        }
    }
    // Also a queue for each thread, and the shared context, queue and program.
    assert_eq!(created.len(), 3 * iteration_count + 32 + 3);
    assert!(created == destroyed, "{:?}", created.symmetric_difference(&destroyed));
    outcome
}

#[test]
fn threads_create_use_and_release_objects() {
    check_threads(create_fake_environment, 60);
}

#[test]
fn parent_and_child_each_have_their_own_calls() {
    assert_iteration_counts(
        &run_in_every_mode(create_fake_environment, &["fork", "after"]).0,
        &[1, 2],
    );
}

#[test]
fn a_child_without_calls_writes_no_output() {
    assert_iteration_counts(&run_in_every_mode(create_fake_environment, &["fork", "idle"]).0, &[2]);
}

fn check_fork_before_the_first_call(environment: fn() -> TestEnvironment) {
    let (environment, _) = run_in_every_mode(environment, &["fork", "before"]);
    assert_eq!(
        RecordingContents::read(&environment).count_returns(Function::clCreateBuffer),
        [1, 2]
    );
    // The child has ended by the time that the parent opens the log.
    assert_eq!(count_logged_calls(&environment, Function::clCreateBuffer), [3]);
}

#[test]
fn fork_before_the_first_call() {
    check_fork_before_the_first_call(create_fake_environment);
}

#[test]
fn fork_handlers_may_call_opencl_or_wait_for_a_thread_that_does() {
    assert_iteration_counts(
        &run_in_every_mode(create_fake_environment, &["fork", "handlers"]).0,
        &[2, 4],
    );
    assert_iteration_counts(
        &run_in_every_mode(create_fake_environment, &["fork", "locked"]).0,
        &[1, 3],
    );
}

#[test]
fn exit_while_threads_are_calling() {
    for _ in 0..3 {
        let (environment, _) =
            run_in_every_mode(create_fake_environment, &["calls_at_exit", "busy"]);
        assert!(
            RecordingContents::read(&environment).count_returns(Function::clCreateBuffer)[0] >= 8
        );
        assert!(count_logged_calls(&environment, Function::clCreateBuffer)[0] >= 8);
        let log = environment.read("log");
        assert_eq!(log.lines().find(|line| line.starts_with(' ') && line.contains(" cl")), None);
    }
}

#[test]
fn calls_from_exit_handlers_and_destructors_work_and_are_observed() {
    for (exit_mode, late, iteration_count) in [("first", 2, 2), ("late", 4, 6)] {
        let (environment, outcome) =
            run_in_every_mode(create_fake_environment, &["calls_at_exit", exit_mode]);
        assert_eq!(outcome.stdout, "worked\n".repeat(late));
        assert_iteration_counts(&environment, &[iteration_count]);
    }
}

#[test]
fn a_thread_is_not_cancelled_inside_the_library() {
    assert_iteration_counts(
        &run_in_every_mode(create_fake_environment, &["calls_at_exit", "cancelled"]).0,
        &[301],
    );
}

#[test]
#[cfg_attr(target_arch = "arm", ignore = "32-bit Arm defers cancellation in an observed call")]
fn a_thread_can_be_cancelled_inside_the_driver() {
    let functions = "#include <pthread.h>
        #define WAIT(result) { pthread_testcancel(); return result; }
        cl_int clSetKernelArg(cl_kernel k, cl_uint at, size_t size, const void *value) WAIT(0)
        cl_int clEnqueueNDRangeKernel(cl_command_queue q, cl_kernel k, cl_uint n, const size_t *offset,
            const size_t *global, const size_t *local, WAITS) WAIT(fake_complete(q, event))
        cl_int clEnqueueReadBuffer(cl_command_queue q, cl_mem m, cl_bool blocks, size_t offset,
            size_t size, void *host, WAITS) WAIT(fake_complete(q, event))
        cl_int clFinish(cl_command_queue q) WAIT(0)
        cl_int clBuildProgram(cl_program p, cl_uint n, const cl_device_id *list, const char *options,
            void (*callback)(cl_program, void *), void *data) WAIT(0)
        cl_int clReleaseMemObject(cl_mem m) WAIT(0)
        cl_int clReleaseCommandQueue(cl_command_queue q) WAIT(0)";
    let environment = || TestEnvironment::with_driver(Driver::icd("fake").source(functions));
    let (environment, _) = run_in_every_mode(environment, &["cancelled"]);
    assert_eq!(count_logged_calls(&environment, Function::clFinish), [2]);
    #[cfg(feature = "cli")]
    {
        let calls = environment.run_report("recording", "calls");
        assert_eq!(calls.matches("<unfinished>").count(), 16, "{calls}");
    }
}

#[test]
#[cfg_attr(target_arch = "arm", ignore = "32-bit Arm defers cancellation in an observed call")]
fn a_cancellation_at_any_entry_to_the_driver_ends_only_its_thread() {
    let functions = "void enter_driver(void);
        __attribute__((no_instrument_function)) void __cyg_profile_func_enter(void *at, void *from) { enter_driver(); }
        cl_int clGetKernelArgInfo(cl_kernel k, cl_uint at, QUERY) { return CL_KERNEL_ARG_INFO_NOT_AVAILABLE; }";
    let driver =
        Driver::icd("fake").source(functions).into_build().args(["-finstrument-functions"]);
    let driver = driver.finish();
    let program = configure_build("cancelled_anywhere").args(["-rdynamic"]).with_opencl().finish();
    for mode in OBSERVATION_MODES {
        for subscribes in ["none", "all"] {
            let environment = TestEnvironment::new();
            environment.register(&driver);
            let mut command = environment.command(&program);
            let outcome = command.arg(subscribes).envs(mode.iter().copied()).succeed();
            assert!(outcome.stdout.trim().parse::<u32>().unwrap() > 15, "{}", outcome.stdout);
        }
    }
}

#[test]
fn callbacks_call_opencl() {
    let destructor = "cl_int clSetMemObjectDestructorCallback(cl_mem buffer, void (*callback)(cl_mem, void *), void *data) {
        return callback(buffer, data), CL_SUCCESS;
    }";
    let environment = || TestEnvironment::with_driver(Driver::icd("fake").source(destructor));
    let (environment, _) = run_in_every_mode(environment, &["callbacks"]);
    assert_eq!(
        RecordingContents::read(&environment).count_returns(Function::clSetEventCallback),
        [100]
    );
    assert_eq!(count_logged_calls(&environment, Function::clSetEventCallback), [100]);
}

#[test]
fn dlopen_and_dlclose_in_a_loop_of_one_copy_or_two() {
    let program = configure_build("reload").args(["-ldl"]).finish();
    for (protocol, copies) in [(Protocol::Icd, 1), (Protocol::Icd, 2), (Protocol::Icd2, 2)] {
        for mode in [OBSERVATION_MODES[0], OBSERVATION_MODES[4]] {
            let environment = TestEnvironment::with_driver(Driver::new("fake", protocol));
            // Where a vendor's library would be, and so a candidate for the first copy's driver.
            let second = environment.path("lib/libOpenCL.so");
            fs::copy(get_library_path(), &second).unwrap();
            let mut command = environment.command(&program);
            command.args(&[get_library_path(), second][..copies]).envs(mode.iter().copied());
            assert_eq!(command.succeed().stderr, "");
            if !mode.is_empty() {
                assert_iteration_counts(&environment, &vec![200; copies]);
            }
        }
    }
}

#[test]
fn standard_error_may_be_closed_broken_or_full() {
    for state in ["closed", "broken", "full"] {
        assert_iteration_counts(
            &run_in_every_mode(create_fake_environment, &["closed_stderr", state]).0,
            &[1],
        );
        // Each of these runs prints a warning.
        TestEnvironment::new().command(build_program("closed_stderr")).arg(state).succeed();
        for setting in
            ["CLSHIM_TRACE", "CLSHIM_LOG", "CLSHIM_OUTPUT", "CLSHIM_RECORD", "CLSHIM_DEVICES"]
        {
            let environment = create_fake_environment();
            let mut command = environment.command(build_program("closed_stderr"));
            command.arg(state).env("CLSHIM_TRACE", "all").env(setting, "/dev/null/a=b=c").succeed();
        }
    }
}

#[test]
fn reused_file_descriptors_receive_no_output() {
    for output in ["log", "/dev/zero"] {
        let environment = create_fake_environment();
        let mut command = environment.command(build_program("daemon"));
        command.envs(OBSERVATION_MODES[4].iter().copied()).env("CLSHIM_OUTPUT", output).succeed();
        assert_eq!(environment.read("data"), "");
        assert_eq!(
            RecordingContents::read(&environment).count_returns(Function::clCreateBuffer),
            [101]
        );
    }
}

/// Makes `program` set-user-ID when run as root, and otherwise set-group-ID to a supplementary group.
fn make_privileged(program: &std::path::Path) {
    let id = |option| std::process::Command::new("id").arg(option).succeed().stdout;
    let mode = if id("-u").trim() == "0" {
        chown(program, Some(65534), None).unwrap();
        0o4755
    } else {
        let (own, all) = (id("-g"), id("-G"));
        let other = all.split_whitespace().find(|&group| group != own.trim());
        chown(program, None, other.expect("root privileges or a supplementary group").parse().ok())
            .unwrap();
        0o2755
    };
    fs::set_permissions(program, fs::Permissions::from_mode(mode)).unwrap();
}

/// `make memory` runs this on the release library.
#[test]
#[ignore = "takes minutes unless optimised, and writes 4 GB"]
fn memory_stays_flat_over_100_million_calls() {
    // Its buffers never have the same handle twice.
    let driver = "static unsigned long last = 1 << 20;
    cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
      return *status = CL_SUCCESS, (cl_mem)(last += 64);
    }
    cl_int clReleaseMemObject(cl_mem buffer) { return CL_SUCCESS; }";
    let driver = Driver::new("fake", Protocol::Vendor).source(driver).build();
    // A log of all of them would fill 14 GB.
    let runs = [
        (OBSERVATION_MODES[1], "100000000"),
        (OBSERVATION_MODES[3], "100000000"),
        (OBSERVATION_MODES[4], "10000000"),
    ];
    for (mode, calls) in runs {
        let environment = TestEnvironment::new();
        let mut command = environment.command(build_program("memory"));
        command.arg(calls).env("CLSHIM_LIBRARY", &driver).envs(mode.iter().copied());
        let outcome = command.succeed();
        assert!(!outcome.stderr.contains("ends here"));
        let sizes: Vec<u64> = outcome.stdout.lines().map(|size| size.parse().unwrap()).collect();
        println!("{mode:?}: {sizes:?} kB after a fifth of {calls} calls, and after all");
        // The mapped part of a recording is anything up to 1 MiB.
        assert!(sizes[1] < sizes[0] + 2048);
    }
}

mod host {
    use super::*;

    /// An emulator cannot fork safely while threads start.
    #[test]
    fn fork_while_threads_are_calling() {
        let (environment, _) = run_in_every_mode(create_fake_environment, &["fork", "busy"]);
        assert_eq!(
            RecordingContents::read(&environment).count_returns(Function::clCreateBuffer)[..30],
            [1; 30]
        );
    }

    #[test]
    fn a_privileged_application_ignores_library_and_output_variables() {
        let environment = TestEnvironment::new();
        let announcing = "#include <stdio.h>
    __attribute__((constructor)) static void announce(void) { puts(\"loaded\"); }";
        let copy_file = |from: PathBuf, name: &str| {
            fs::copy(from, environment.path(name)).unwrap();
            environment.path(name)
        };
        let driver =
            copy_file(Driver::icd("announcing").source(announcing).build(), "lib/libmali.so");
        environment.register(&driver);
        fs::write(environment.path("vendors/layer.lay"), driver.to_str().unwrap()).unwrap();
        copy_file(get_library_path(), "libOpenCL.so.1");
        let search = format!("-Wl,-rpath,{}", environment.path("").display());
        let program = copy_file(
            configure_build("privileged").args([search]).with_opencl().finish(),
            "program",
        );
        let written = environment.path("written");
        fs::create_dir(&written).unwrap();
        for directory in [&environment.path(""), &written] {
            fs::set_permissions(directory, fs::Permissions::from_mode(0o777)).unwrap();
        }
        let library_variables =
            ["CLSHIM_LIBRARY", "CLSHIM_SUBSCRIBERS", "OCL_ICD_FILENAMES", "OPENCL_LAYERS"];
        let directory_variables = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH", "OPENCL_LAYER_PATH"];
        let run = || {
            let mut command = environment.command(&program);
            command.envs(library_variables.map(|name| (name, &driver)));
            command.envs(directory_variables.map(|name| (name, environment.path("vendors"))));
            command.envs(["HOME", "XDG_CACHE_HOME", "CLSHIM_RECORD"].map(|name| (name, &written)));
            command.env("CLSHIM_OUTPUT", written.join("log")).env("CLSHIM_TRACE", "all");
            // The machine's real drivers start, and PoCL has a cache of its own.
            command.env("POCL_CACHE_DIR", environment.path("pocl")).succeed()
        };
        make_privileged(&program);
        let outcome = run();
        assert_eq!(outcome.stdout, "1\n");
        assert!(!outcome.stderr.contains("clFlush"), "{}", outcome.stderr);
        assert_eq!(fs::read_dir(&written).unwrap().count(), 0);

        fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
        assert_eq!(run().stdout, "0\nloaded\n");
        assert!(written.join("log").exists());
    }

    #[test]
    fn valgrind_finds_no_error_or_leak() {
        for (name, argument) in [("threads", "2"), ("calls_at_exit", "late"), ("fork", "after")] {
            for mode in [OBSERVATION_MODES[0], OBSERVATION_MODES[4]] {
                let environment = create_fake_environment();
                let mut valgrind = environment.command("valgrind");
                valgrind.args([
                    "-q",
                    "--error-exitcode=99",
                    "--leak-check=full",
                    "--num-callers=30",
                ]);
                // Hash tables and aligned boxes are held by pointers to their middles: "possibly lost".
                valgrind.args([
                    "--show-leak-kinds=definite,indirect",
                    "--errors-for-leak-kinds=definite,indirect",
                ]);
                valgrind
                    .arg(build_program(name))
                    .arg(argument)
                    .envs(mode.iter().copied())
                    .succeed();
            }
        }
    }

    #[test]
    fn a_recording_killed_at_any_moment_lacks_no_finished_call() {
        let (program, driver) = (build_program("kill_target"), Driver::icd("fake").build());
        let (mut random, mut total_call_count) =
            (TestRng::deterministic_rng(RngAlgorithm::ChaCha), 0);
        for _ in 0..200 {
            let environment = TestEnvironment::new();
            environment.register(&driver);
            fs::write(environment.path("finished"), [0; 8]).unwrap();
            let finished = || {
                usize::from_ne_bytes(
                    fs::read(environment.path("finished")).unwrap().try_into().unwrap(),
                )
            };
            let mut command = environment.command(&program);
            let mut child = command.env("CLSHIM_RECORD", "recording").start();
            wait_until("main to start", || !child.read_stdout().is_empty() || child.has_exited());
            // A quarter are killed during startup, the others after their first call.
            let is_early = random.random_ratio(1, 4);
            wait_until("the first call", || is_early || finished() > 0 || child.has_exited());
            thread::sleep(Duration::from_micros(random.random_range(0..8000)));
            assert_eq!(child.kill().status.signal(), Some(libc::SIGKILL));

            let recording = RecordingContents::read(&environment);
            let counted = [
                Function::clCreateBuffer,
                Function::clEnqueueWriteBuffer,
                Function::clReleaseMemObject,
            ];
            let recorded: usize =
                counted.into_iter().flat_map(|function| recording.count_returns(function)).sum();
            // Each of the two threads may have died between a call and its count.
            assert!(
                (finished()..=finished() + 2).contains(&recorded),
                "{recorded} of {}",
                finished()
            );
            #[cfg(feature = "cli")]
            if recorded > 0 {
                let calls = environment
                    .clshim(&["report", "recording", "--format", "calls"])
                    .succeed()
                    .stdout;
                let is_counted =
                    |line: &&str| counted.iter().any(|function| line.contains(function.name()));
                let lines =
                    calls.lines().filter(is_counted).filter(|line| line.contains(") = CL_SUCCESS"));
                assert_eq!(lines.count(), recorded);
            }
            total_call_count += recorded;
        }
        println!("{total_call_count} finished calls");
    }
}

mod pocl {
    use super::*;

    #[test]
    fn threads_get_correct_results() {
        assert_eq!(check_threads(TestEnvironment::with_pocl, 10).stdout, "320\n");
    }

    #[test]
    fn fork_before_the_first_call() {
        check_fork_before_the_first_call(TestEnvironment::with_pocl);
    }

    #[test]
    fn callbacks_call_opencl() {
        assert_iteration_counts(
            &run_in_every_mode(TestEnvironment::with_pocl, &["callbacks"]).0,
            &[3],
        );
    }
}
