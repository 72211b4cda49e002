//! Drivers that crash or hang, and working drivers that must not be skipped.

use std::fs;
use std::time::Duration;

use crate::support::discovery::*;
use crate::support::{Build, Driver, Run, RunningProcess, TestEnvironment, wait_until};

fn count_cached_files(environment: &TestEnvironment) -> usize {
    fs::read_dir(environment.path(".cache/clshim/drivers")).unwrap().count()
}

/// Spawns `list_devices`, and returns once it has entered the driver `name`.
fn spawn_until_driver_starts(environment: &TestEnvironment, name: &str) -> RunningProcess {
    let process = list_devices(environment).start();
    wait_until("the driver to start", || count_driver_starts(environment, name) > 0);
    process
}

#[test]
fn a_successful_start_runs_no_probe_and_leaves_no_marker() {
    let environment = create_environment(&[build_fault_injection_driver("fine")]);
    for count in 1..=2 {
        assert_eq!(get_stdout(&mut list_devices(&environment)), "fine");
        assert_eq!(
            (count_driver_starts(&environment, "fine"), count_cached_files(&environment)),
            (count, 0)
        );
    }
}

#[test]
fn a_driver_that_crashed_is_skipped_until_its_file_changes() {
    for (fault_file, report) in [("bad.crash", "signal 11"), ("bad.exit", "exit status 0")] {
        let environment = TestEnvironment::new();
        fs::copy(build_fault_injection_driver("bad"), environment.path("libbad.so")).unwrap();
        [environment.path("libbad.so"), build_gpu_driver("good")]
            .iter()
            .for_each(|driver| environment.register(driver));
        create_empty_file(&environment, fault_file);
        assert_eq!(list_devices(&environment).run().stdout, "");
        for _ in 0..2 {
            let outcome = list_devices(&environment).args(["all", "reasons"]).succeed();
            assert_eq!(
                (outcome.stdout.as_str(), count_driver_starts(&environment, "bad")),
                ("good\ncrash \n", 2)
            );
            assert_one_line(&outcome.stderr, &["libbad.so", report]);
        }
        assert_eq!(list_devices(&environment).env("CLSHIM_PROBE", "never").run().stdout, "");
        fs::remove_file(environment.path(fault_file)).unwrap();
        assert_eq!(get_stdout(&mut list_devices(&environment)), "good");
        fs::copy(build_fault_injection_driver("bad"), environment.path("libbad.so")).unwrap();
        assert_eq!(get_stdout(&mut list_devices(&environment)), "bad|good");
        assert_eq!(count_cached_files(&environment), 0);
    }
}

#[test]
fn a_crash_is_detected_while_a_child_of_the_driver_is_running() {
    let source = "#include <unistd.h>
        void fake_on_start(void) { if (!fork()) sleep(2), _exit(0); __builtin_trap(); }";
    let environment = create_environment(&[
        Driver::icd("parent").source(source).build(),
        build_gpu_driver("good"),
    ]);
    assert_eq!(list_devices(&environment).run().stdout, "");
    assert_eq!(get_stdout(&mut list_devices(&environment)), "good");
}

#[test]
fn a_driver_that_hangs_in_another_process_is_skipped() {
    let environment =
        create_environment(&[build_fault_injection_driver("stuck"), build_gpu_driver("good")]);
    create_empty_file(&environment, "stuck.hang");
    let first = spawn_until_driver_starts(&environment, "stuck");
    std::thread::sleep(Duration::from_millis(150));
    let second = list_devices(&environment).env("CLSHIM_PROBE_TIMEOUT", "500").run();
    first.kill();
    assert_eq!(second.stdout, "good");
    assert_one_line(&second.stderr, &["libstuck.so", "hung for 0.5 seconds"]);
}

#[test]
fn an_interrupted_start_causes_one_probe_and_keeps_the_driver() {
    let environment = create_environment(&[build_fault_injection_driver("slow_driver")]);
    create_empty_file(&environment, "slow_driver.hang");
    spawn_until_driver_starts(&environment, "slow_driver").kill();
    fs::rename(environment.path("slow_driver.hang"), environment.path("slow_driver.slow")).unwrap();
    let outcome = list_devices(&environment).succeed();
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("slow_driver", ""));
    assert_eq!(
        (count_driver_starts(&environment, "slow_driver"), count_cached_files(&environment)),
        (3, 0)
    );
}

#[test]
fn works_without_a_home_directory() {
    let environment =
        create_environment(&[build_fault_injection_driver("bad"), build_gpu_driver("good")]);
    for home in
        [environment.path("no/such/home"), "/proc/self".into(), "/dev/null".into(), "".into()]
    {
        let outcome = list_devices(&environment).env("HOME", &home).succeed();
        assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("bad|good", ""));
    }
    assert!(!environment.path("no").exists());
    create_empty_file(&environment, "bad.crash");
    assert_eq!(
        get_stdout(list_devices(&environment).env_remove("HOME").env("CLSHIM_PROBE", "always")),
        "good"
    );
}

mod host {
    use super::*;

    #[test]
    fn of_two_that_abort_together_the_second_is_skipped_only_after_the_first() {
        let environment = create_environment(&[
            build_fault_injection_driver("one"),
            build_fault_injection_driver("two"),
        ]);
        create_empty_file(&environment, "two.clash");
        assert!(!list_devices(&environment).run().status.success());
        let outcome = list_devices(&environment).succeed();
        assert_eq!(outcome.stdout, "one");
        assert_one_line(&outcome.stderr, &["libtwo.so", "signal 6"]);
        assert_eq!(get_stdout(list_devices(&environment).env("CLSHIM_DEVICES", "two:*")), "two");
        assert_eq!(get_stdout(&mut list_devices(&environment)), "one");
    }

    #[test]
    fn sixty_four_processes_start_at_once() {
        let environment = create_environment(&[build_fault_injection_driver("slow_driver")]);
        create_empty_file(&environment, "slow_driver.slow");
        let mut command = list_devices(&environment);
        let children = [(); 64].map(|()| command.start());
        for child in children {
            assert_eq!(child.wait().stdout, "slow_driver");
        }
        assert_eq!(count_cached_files(&environment), 0);
    }

    #[test]
    fn the_probe_process_is_invisible_to_the_application() {
        for mode in ["check-process-state", "ignore-children all"] {
            let environment = create_environment(&[
                build_fault_injection_driver("bad"),
                build_fault_injection_driver("fine"),
            ]);
            create_empty_file(&environment, "bad.crash");
            let outcome = list_devices(&environment)
                .args(mode.split(' '))
                .env("CLSHIM_PROBE", "always")
                .succeed();
            assert_eq!(
                (outcome.stdout.trim(), count_driver_starts(&environment, "fine")),
                ("fine", 2)
            );
            assert_one_line(&outcome.stderr, &["libbad.so", "signal 11"]);
        }
    }

    #[test]
    fn a_statically_linked_application_probes_in_a_fork() {
        let build = Build::new("list_devices").file("tests/programs/list_devices.c");
        let program = build.with_static_library().finish();
        let environment =
            create_environment(&[build_fault_injection_driver("bad"), build_gpu_driver("good")]);
        create_empty_file(&environment, "bad.crash");
        let mut command = environment.command(program);
        assert_eq!(
            get_stdout(command.args(["ignore-children", "all"]).env("CLSHIM_PROBE", "always")),
            "good"
        );
    }
}
