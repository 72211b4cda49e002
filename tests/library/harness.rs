//! The harness's own checks: the library under test, and contained panics.

mod host {
    use std::fs;
    use std::panic::catch_unwind;
    use std::process::Command;

    use crate::support::{Driver, Run, TestEnvironment, build_program, get_library_path};

    #[test]
    fn a_program_fails_on_the_system_loader_or_on_another_build() {
        let environment = TestEnvironment::with_driver(Driver::icd("fake"));
        let mut command = environment.command(build_program("launch"));
        command.succeed();
        let other_build = [fs::read(get_library_path()).unwrap(), vec![0]].concat();
        fs::write(environment.path("lib/libOpenCL.so.1"), other_build).unwrap();
        for directory in [environment.path("lib"), environment.path("missing")] {
            let outcome = command.env("LD_LIBRARY_PATH", directory).run();
            assert!(!outcome.status.success() && outcome.stdout.is_empty(), "{outcome:?}");
            assert!(outcome.stderr.contains("libOpenCL.so.1 instead of"), "{outcome:?}");
        }
    }

    #[test]
    fn a_contained_panic_fails_every_way_to_run() {
        let create_command = || {
            let mut command = Command::new("sh");
            command.args(["-c", "echo \"thread 'main' panicked at src/lib.rs:1:1\" >&2"]);
            command
        };
        assert!(create_command().run_allowing_panic().status.success());
        assert!(catch_unwind(|| create_command().succeed()).is_err());
        assert!(catch_unwind(|| create_command().run()).is_err());
        assert!(catch_unwind(|| create_command().start().wait()).is_err());
    }
}
