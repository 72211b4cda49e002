//! `clshim.hpp`, and the C functions that it wraps.

use std::path::PathBuf;
use std::process::Command;

use crate::support::{Build, Driver, Run, TestEnvironment};

fn build_program() -> PathBuf {
    let build = Build::new("device_class");
    let build = build.args(["-std=c++11", "-Wextra", "-pedantic"]);
    build.file("tests/programs/device_class.cpp").args(["-lstdc++"]).with_opencl().finish()
}

fn create_case_command(environment: &TestEnvironment, name: &str) -> Command {
    let mut command = environment.command(build_program());
    command.arg(name);
    command
}

mod host {
    use super::*;

    #[test]
    fn names_are_whole_words_and_only_2_0_has_queues_on_the_device() {
        let source = r#"cl_int fake_device_info(cl_device_id device, QUERY) {
        switch (name) {
        case CL_DEVICE_EXTENSIONS: REPLY_TEXT(" cl_khr_icd   cl_khr_fp16 ");
        case CL_DEVICE_BUILT_IN_KERNELS: REPLY_TEXT("add.i8; mul;");
        case CL_DEVICE_QUEUE_ON_HOST_PROPERTIES:
        case CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES: REPLY(cl_ulong, 3);
        default: return CL_INVALID_VALUE;
        }
    }"#;
        for (version, slots, expected) in [("1.2", 123, "1.2 10\n"), ("2.0", 137, "2.0 11\n")] {
            let environment = TestEnvironment::with_driver(
                Driver::icd("fake").version(version, slots).source(source),
            );
            assert_eq!(create_case_command(&environment, "names").succeed().stdout, expected);
        }
    }

    #[test]
    fn filters_select_and_order_but_keep_the_index() {
        let environment =
            TestEnvironment::with_driver(Driver::icd("alpha").devices(&["GPU", "GPU", "CPU"]));
        environment.register(&Driver::icd("beta").build());
        let filters = ["", "cpu;gpu", "beta:*", "!alpha:1", "3", "accelerator", "alpha:"];
        let output = create_case_command(&environment, "list").args(filters).succeed().stdout;
        let lines: Vec<_> = output.lines().collect();
        let expected = [
            "0=alpha 0,1=alpha 1,2=alpha 2,3=beta,",
            "2=alpha 2,0=alpha 0,1=alpha 1,3=beta,",
            "3=beta,",
            "0=alpha 0,2=alpha 2,3=beta,",
            "3=beta,",
            "",
        ];
        assert_eq!(lines[..6], expected);
        assert!(lines[6].starts_with("`alpha:` lacks a device"), "{output}");
        let mut chosen = create_case_command(&environment, "list");
        let output =
            chosen.args(["", "0"]).env("CLSHIM_DEVICES", "alpha:cpu;beta:*").succeed().stdout;
        assert_eq!(output, "0=alpha 2,1=beta,\n0=alpha 2,\n");
        assert_eq!(
            create_case_command(&TestEnvironment::new(), "list").arg("").succeed().stdout,
            "\n"
        );
    }

    #[test]
    fn each_device_holds_one_reference_to_its_queue() {
        create_case_command(
            &TestEnvironment::with_driver(Driver::icd("two").devices(&["GPU", "CPU"])),
            "queues",
        )
        .succeed();
    }

    #[test]
    fn a_trace_shows_the_queue_but_no_query() {
        let environment = TestEnvironment::with_driver(Driver::icd("fake"));
        let log = create_case_command(&environment, "trace")
            .env("CLSHIM_TRACE", "calls")
            .succeed()
            .stderr;
        let calls: Vec<_> = log.lines().filter_map(|line| line.split([' ', '(']).nth(1)).collect();
        assert_eq!(
            calls,
            [
                "clCreateContext",
                "clCreateCommandQueue",
                "clReleaseCommandQueue",
                "clReleaseContext"
            ]
        );
        assert!(log.contains("devices=[device#1]"), "{log}");
    }

    #[test]
    fn compiles_without_exceptions_or_khronos_headers() {
        let source =
            "#include <clshim.hpp>\nint main() { return clshim::devices(\"gpu\").size(); }";
        let options = ["-xc++", "-std=c++20", "-fno-exceptions", "-DCLSHIM_OWN_DECLARATIONS"];
        let build = Build::new("plain").args(options).text("main.c", source);
        let program = build.args(["-lstdc++"]).with_opencl().finish();
        let outcome = TestEnvironment::with_driver(Driver::icd("fake")).command(program).run();
        assert_eq!(outcome.status.code(), Some(1));
    }
}

mod pocl {
    use super::*;

    #[test]
    fn agrees_with_the_driver() {
        let output = create_case_command(&TestEnvironment::with_pocl(), "real").succeed().stdout;
        assert!(output.starts_with("Portable Computing Language: "), "{output}");
    }
}
