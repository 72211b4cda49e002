//! Python frames. `CLSHIM_TEST_PYTHON` lists the interpreters to test, separated by colons.
//! The first must be a supported version.

mod host {
    use std::path::PathBuf;

    use crate::support::{Build, Driver, Run, TestEnvironment, get_project_root};

    fn list_interpreters() -> Vec<PathBuf> {
        let list = std::env::var_os("CLSHIM_TEST_PYTHON").unwrap_or("/usr/bin/python3".into());
        std::env::split_paths(&list).collect()
    }

    #[test]
    fn locations_agree_with_the_interpreter() {
        let environment = TestEnvironment::with_driver(Driver::icd("fake"));
        let script = get_project_root().join("tests/programs/python_sites.py");
        for interpreter in list_interpreters() {
            let outcome = environment.command(&interpreter).arg(&script).succeed();
            assert_eq!(outcome.stdout, "412 locations\n", "{interpreter:?}: {}", outcome.stderr);
        }
    }

    const EXTENSION: &str =
        "int clFlush(void *);\nint flush_queue(void) { return 1 + clFlush(0); }";
    const SCRIPT: &str = "import ctypes, sys
def flush(): ctypes.CDLL('libOpenCL.so.1').clFlush(None)
flush()
ctypes.CDLL(sys.argv[1]).flush_queue()
";

    /// Runs `SCRIPT` with one variable set, and returns its standard error.
    fn run_script(environment: &TestEnvironment, variable: &str, value: &str) -> String {
        let extension = Build::new("extension").shared();
        let extension = extension.text("extension.c", EXTENSION).with_opencl().finish();
        std::fs::write(environment.path("script.py"), SCRIPT).unwrap();
        let mut command = environment.command(&list_interpreters()[0]);
        command.arg(environment.path("script.py")).arg(extension);
        command.env(variable, value).succeed().stderr
    }

    #[test]
    fn an_extension_module_precedes_its_python_caller() {
        let environment = TestEnvironment::with_driver(Driver::icd("fake"));
        let text = run_script(&environment, "CLSHIM_TRACE", "errors");
        let locations: Vec<_> = text.lines().filter_map(|it| it.strip_prefix("  ")).collect();
        let expected = [
            ("at flush (", "script.py:2)"),
            ("from <module> (", "script.py:3)"),
            ("at flush_queue (", "extension.c:2)"),
            ("from <module> (", "script.py:4)"),
        ];
        assert_eq!(locations.len(), expected.len(), "{text}");
        for (location, (prefix, suffix)) in locations.iter().zip(expected) {
            assert!(location.starts_with(prefix) && location.ends_with(suffix), "{text}");
        }
    }

    #[test]
    #[cfg(feature = "cli")]
    fn a_recording_keeps_the_lines_without_the_script() {
        let environment = TestEnvironment::with_driver(Driver::icd("fake"));
        run_script(&environment, "CLSHIM_RECORD", "run");
        std::fs::remove_file(environment.path("script.py")).unwrap();
        let report = environment.clshim(&["report", "run", "--all"]).succeed().stdout;
        assert!(report.contains("script.py:2") && report.contains("extension.c:2"), "{report}");
    }
}
