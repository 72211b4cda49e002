//! The `memory` and `host` checks. `mistakes.c` holds each mistake beside its expected finding.

mod pocl {
    use std::path::PathBuf;
    use std::process::Command;

    use crate::support::{Build, Outcome, Run, TestEnvironment};

    #[derive(Clone, Copy, PartialEq)]
    enum Device {
        Cpu,
        TwoCpus,
        /// PoCL behind `gpu_layer.c`.
        Gpu,
    }

    fn configure_build(name: &str) -> Build {
        Build::new(name).file(format!("tests/programs/check_memory/{name}.c"))
    }

    fn build_gpu_layer() -> PathBuf {
        configure_build("gpu_layer").shared().finish()
    }

    fn create_command(
        environment: &TestEnvironment,
        name: &str,
        device: Device,
        checks: &str,
    ) -> Command {
        let mut command = environment.command(configure_build(name).with_opencl().finish());
        match device {
            Device::Cpu => &mut command,
            Device::TwoCpus => command.env("POCL_DEVICES", "pthread pthread"),
            Device::Gpu => command.env("OPENCL_LAYERS", build_gpu_layer()),
        }
        .env("CLSHIM_CHECK", checks);
        command
    }

    fn run_program(name: &str, device: Device, checks: &str, argument: Option<&str>) -> Outcome {
        let environment = TestEnvironment::with_pocl();
        create_command(&environment, name, device, checks).args(argument).succeed()
    }

    /// Returns the number of underflows that `completion.c` reports.
    fn count_findings_after(case: &str, checks: &str) -> usize {
        let environment = TestEnvironment::with_pocl();
        let mut command = create_command(&environment, "completion", Device::Gpu, checks);
        command.arg(case).env("CLSHIM_OUTPUT", "log").succeed();
        let log = std::fs::read_to_string(environment.path("log")).unwrap_or_default();
        log.matches("[memory/underflow]").count()
    }

    fn assert_mistakes_are_reported(device: Device) {
        let output = run_program("mistakes", device, "memory,host", Some("wrong")).stderr;
        let cases: Vec<_> = output.split("case ").skip(1).collect();
        assert!(cases.last().unwrap().starts_with("overflow_before_exit"), "{output}");
        for case in cases {
            let (expected, finding): (Vec<_>, Vec<_>) =
                case.lines().partition(|line| line.starts_with("expect "));
            let finding = finding.join("\n");
            assert!(!expected.is_empty() && finding.matches("error: ").count() == 1, "{case}");
            for text in expected {
                assert!(finding.contains(&text["expect ".len()..]), "no {text:?} in {case}");
            }
        }
    }

    fn assert_correct_forms_are_silent(device: Device) {
        let output = run_program("mistakes", device, "memory,host", None).stderr;
        assert!(output.lines().all(|line| line.starts_with("case ")), "{output}");
    }

    fn assert_checks_are_invisible(device: Device) {
        let run = |checks| {
            run_program("correct", device, checks, (device == Device::Gpu).then_some("skip"))
        };
        let (plain, checked) = (run("off"), run("memory,host"));
        assert_eq!(checked.stderr, "");
        for (index, (line, expected)) in
            checked.stdout.lines().zip(plain.stdout.lines()).enumerate()
        {
            assert_eq!(line, expected, "output line {index}");
        }
        assert_eq!(checked.stdout.len(), plain.stdout.len());
    }

    #[test]
    fn reports_each_mistake_on_a_cpu() {
        assert_mistakes_are_reported(Device::Cpu);
        assert_correct_forms_are_silent(Device::Cpu);
    }

    #[test]
    fn reports_each_mistake_with_padded_parents() {
        assert_mistakes_are_reported(Device::Gpu);
        assert_correct_forms_are_silent(Device::Gpu);
    }

    #[test]
    fn changes_no_result_or_query_on_a_cpu() {
        assert_checks_are_invisible(Device::Cpu);
    }

    #[test]
    fn changes_no_result_or_query_with_two_devices() {
        assert_checks_are_invisible(Device::TwoCpus);
    }

    #[test]
    fn changes_no_result_or_query_with_padded_parents() {
        assert_checks_are_invisible(Device::Gpu);
    }

    #[test]
    fn keeps_the_applications_events_and_allocations_tracked() {
        let output = run_program("correct", Device::Cpu, "all", None).stderr;
        assert!(!output.contains("released-handle"), "{output}");
    }

    #[test]
    fn checks_a_released_queue_without_querying_an_event_in_its_callback() {
        let output = run_program("released_queue", Device::Gpu, "memory", None).stderr;
        assert_eq!(output.matches("error: ").count(), 1, "{output}");
    }

    #[test]
    fn reports_a_launch_that_is_seen_to_end_without_exit_handlers() {
        for case in ["finish", "poll", "callback", "destructor"] {
            assert_eq!(count_findings_after(case, "memory"), 1, "{case}");
        }
    }

    #[test]
    fn queries_no_event_during_the_applications_callback_for_it() {
        assert_eq!(count_findings_after("query_in_callback", "memory"), 1);
        assert_eq!(count_findings_after("query_in_callback", "host"), 0);
    }

    #[test]
    #[cfg(feature = "memory-reserve")]
    fn checking_ends_with_one_message_when_memory_runs_out() {
        // The allocator's reserve has no larger block.
        const LARGE: &str = "524289";
        let environment = TestEnvironment::with_pocl();
        let cases = [
            ("buffers", LARGE),
            ("events", LARGE),
            ("mappings", LARGE),
            ("tokens", LARGE),
            ("buffers", "0"),
            ("rows", "200"),
        ];
        for (case, min_failing_size) in cases {
            let mut command = create_command(&environment, "out_of_memory", Device::Gpu, "all");
            let stderr = command.args([case, min_failing_size]).succeed().stderr;
            assert_eq!(stderr.lines().count(), 1, "{case}: {stderr}");
            assert!(stderr.contains("a lack of memory has ended"), "{case}: {stderr}");
        }
    }

    #[test]
    fn counts_local_arguments_that_the_driver_leaves_out() {
        let program =
            Build::new("api").file("tests/programs/check/api.c").with_any_opencl().finish();
        let environment = TestEnvironment::with_pocl();
        let mut command = environment.command(program);
        command.args(["wrong", "local_memory_that_grows"]).env("CLSHIM_CHECK", "api");
        let stderr = command.env("OPENCL_LAYERS", build_gpu_layer()).succeed().stderr;
        assert!(stderr.contains("needs 268435456 bytes"), "{stderr}");
    }

    #[test]
    fn names_the_launch_that_faulted() {
        let Outcome { stdout: line, stderr, .. } =
            run_program("fault", Device::Gpu, "memory", Some("2"));
        assert_eq!(stderr.matches("[memory/kernel-fault]").count(), 1, "{stderr}");
        assert!(stderr.contains("launch 12 of kernel store "), "{stderr}");
        assert!(stderr.contains(&format!("fault.c:{line})")), "{stderr}");
        assert_eq!(run_program("fault", Device::Gpu, "memory", Some("1")).stderr, "");
    }

    #[test]
    fn names_the_last_launch_if_no_event_shows_the_fault() {
        let output = run_program("fault", Device::Gpu, "memory", Some("3")).stderr;
        assert!(output.contains("launch 20 of kernel store or one of the 19 commands"), "{output}");
    }
}
