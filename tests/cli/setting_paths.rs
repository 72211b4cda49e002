//! A relative path in a setting means the same file in every descendant of the CLI.

mod host {
    use std::fs;

    use crate::support::{Driver, Run, TestEnvironment, build_program};

    #[test]
    fn paths_become_absolute_and_library_names_do_not() {
        let environment = TestEnvironment::new();
        fs::write(environment.path("vendors/registered.icd"), "").unwrap();
        let cases = [
            ("CLSHIM_OUTPUT", "log-%p", "$HOME/log-%p"),
            ("CLSHIM_RECORD", "run", "$HOME/run"),
            ("CLSHIM_CACHE", "../cache", "$HOME/../cache"),
            ("CLSHIM_LIBRARY", "./a.so:b.so:/c.so: d/e.so", "$HOME/a.so:b.so:/c.so:$HOME/d/e.so"),
            ("CLSHIM_SUBSCRIBERS", "./a.so:$ORIGIN/b.so", "$HOME/a.so:$ORIGIN/b.so"),
            ("CLSHIM_DEVICES", "a/b", "a/b"),
            ("OCL_ICD_FILENAMES", "a/b.so", "$HOME/a/b.so"),
            ("OCL_ICD_VENDORS", "vendors", "$HOME/vendors"),
            ("OCL_ICD_VENDORS", "local.icd", "$HOME/local.icd"),
            ("OCL_ICD_VENDORS", "registered.icd", "registered.icd"),
            ("OCL_ICD_VENDORS", "libdriver.so", "libdriver.so"),
            ("OCL_ICD_VENDORS", "./libdriver.so", "$HOME/libdriver.so"),
            ("OPENCL_VENDOR_PATH", "vendors", "$HOME/vendors"),
            ("OPENCL_LAYERS", "a.so:./b.so", "a.so:$HOME/b.so:$LIBRARY"),
            ("OPENCL_LAYER_PATH", "layers", "$HOME/layers"),
        ];
        let home = environment.path("").canonicalize().unwrap().display().to_string();
        let library = environment.clshim(&["run", "printenv", "LD_PRELOAD"]).succeed().stdout;
        for (name, value, expected) in cases {
            let mut command = environment.clshim(&["run", "printenv", name]);
            let outcome = command.env("OPENCL_VENDOR_PATH", "vendors").env(name, value).succeed();
            assert_eq!(
                outcome.stdout.trim_end(),
                expected.replace("$HOME", &home).replace("$LIBRARY", library.trim_end()),
                "{name}={value}"
            );
        }
    }

    #[test]
    fn a_child_in_another_directory_uses_the_same_driver_and_log() {
        for subcommand in ["run", "record"] {
            let environment = TestEnvironment::with_driver(Driver::icd("fake"));
            let script = r#"cd lib && "$0""#;
            let mut command =
                environment.clshim(&[subcommand, "--trace", "calls", "sh", "-c", script]);
            command.arg(build_program("launch"));
            command.env("OCL_ICD_VENDORS", "vendors").env("CLSHIM_OUTPUT", "log").succeed();
            assert!(environment.read("log").contains("clEnqueueNDRangeKernel("), "{subcommand}");
            assert!(!environment.path("lib/log").exists());
        }
    }

    #[test]
    fn a_list_stays_relative_if_the_working_directory_contains_its_separator() {
        let environment = TestEnvironment::new();
        fs::create_dir(environment.path("a:b")).unwrap();
        let mut command = environment.clshim(&["run", "printenv", "CLSHIM_LIBRARY"]);
        let outcome =
            command.current_dir(environment.path("a:b")).env("CLSHIM_LIBRARY", "./c.so").succeed();
        assert_eq!(outcome.stdout, "./c.so\n");
        assert!(outcome.stderr.contains("CLSHIM_LIBRARY stays a relative path"), "{outcome:?}");
    }

    #[test]
    fn a_missing_cache_directory_is_created() {
        let environment = TestEnvironment::new();
        let cache = environment.path("").canonicalize().unwrap().join("a/b/c/d/cache");
        let mut command = environment.clshim(&["run", "printenv", "LD_PRELOAD"]);
        let library = command.env("XDG_CACHE_HOME", &cache).succeed().stdout;
        assert!(library.starts_with(cache.join("clshim").to_str().unwrap()), "{library}");
    }
}
