//! `clshim install`. `make check-install` tries the other ways to install.

use std::fs;
use std::process::Command;

use crate::support::{Driver, Run, TestEnvironment, get_library_path, get_project_root};
use clshim::config::Setting;

/// Has a space, and is not where it was installed.
const PREFIX: &str = "moved prefix";

fn create_installation() -> TestEnvironment {
    let environment = TestEnvironment::with_driver(Driver::icd("fake"));
    environment.clshim(&["install", "--prefix", "first"]).succeed();
    fs::rename(environment.path("first"), environment.path(PREFIX)).unwrap();
    environment
}

fn create_shell_command(environment: &TestEnvironment, script: &str) -> Command {
    let mut command = environment.command("bash");
    command.args(["-ec", script]).env_remove("LD_LIBRARY_PATH");
    command
        .env("PREFIX", environment.path(PREFIX))
        .env("SOURCE", get_project_root().join("tests/install/consumer"));
    command
}

const CMAKE: &str = r#"cmake -S "$SOURCE" -B . -DCMAKE_PREFIX_PATH="$PREFIX""#;

mod host {
    use super::*;

    #[test]
    fn cmake_finds_clshim_through_a_symbolic_link() {
        let script =
            format!(r#"mkdir root; ln -s "$PREFIX/lib" root; PREFIX=$PWD/root; {CMAKE}; make"#);
        create_shell_command(&create_installation(), &script).succeed();
    }

    #[test]
    fn cmake_finds_clshim() {
        let output =
            create_shell_command(&create_installation(), &format!("{CMAKE}; make; ./linked"))
                .succeed()
                .stdout;
        assert!(output.ends_with(concat!(env!("CARGO_PKG_VERSION"), ": fake\n")), "{output}");
    }

    #[test]
    fn cmake_and_pkg_config_find_it_as_opencl() {
        let pkg_config = r#"export PKG_CONFIG_PATH="$PREFIX/lib/clshim/pkgconfig"
        eval "cc '$SOURCE/standard.c' $(pkg-config --libs OpenCL) -o standard""#;
        for build in [&format!("{CMAKE} -DAS_OPENCL=ON; make"), pkg_config] {
            let script = format!("{build}; CLSHIM_TRACE=calls ./standard");
            let log = create_shell_command(&create_installation(), &script).succeed().stderr;
            assert!(log.contains("clGetPlatformIDs("), "{log}");
        }
    }

    #[test]
    fn pkg_config_finds_clshim() {
        let script = r#"export PKG_CONFIG_PATH="$PREFIX/lib/pkgconfig"
        eval "cc '$SOURCE'/{main,devices}.c $(pkg-config --cflags --libs clshim)"; ./a.out"#;
        assert!(
            create_shell_command(&create_installation(), script)
                .succeed()
                .stdout
                .ends_with(": fake\n")
        );
    }

    #[test]
    fn manual_and_completions_work() {
        let environment = create_installation();
        let manual = create_shell_command(
            &environment,
            r#"man --warnings -M "$PREFIX/share/man" clshim clshim-run"#,
        )
        .succeed();
        assert_eq!(manual.stderr, "");
        for word in Setting::ALL.iter().map(|setting| setting.name()).chain(["--devices"]) {
            assert!(manual.stdout.contains(word), "{word} is not in {}", manual.stdout);
        }
        let complete = r#". "$PREFIX/share/bash-completion/completions/clshim"
        COMP_WORDS=(clshim doc) COMP_CWORD=1; _clshim clshim doc clshim; echo "${COMPREPLY[@]}""#;
        assert_eq!(create_shell_command(&environment, complete).succeed().stdout, "doctor\n");
    }

    #[test]
    fn does_not_modify_another_loader_in_the_prefix() {
        let environment = TestEnvironment::new();
        fs::write(environment.path("lib/libOpenCL.so"), "theirs").unwrap();
        for _ in 0..2 {
            environment.clshim(&["install", "--prefix", "."]).succeed();
        }
        assert_eq!(environment.read("lib/libOpenCL.so"), "theirs");
        assert!(
            environment.path("lib/clshim/libOpenCL.so").exists()
                && !environment.path("lib/x64").exists()
        );
    }

    #[test]
    fn reports_a_prefix_that_cannot_be_created() {
        let environment = TestEnvironment::new();
        fs::write(environment.path("file"), "").unwrap();
        let outcome = environment.clshim(&["install", "--prefix", "file"]).run();
        assert_eq!(outcome.status.code(), Some(2));
        assert!(
            outcome.stderr.contains("cannot create file/lib/clshim: Not a directory"),
            "{outcome:?}"
        );
    }

    #[test]
    fn embeds_the_library_of_this_build() {
        let compare = r#"code() { objcopy -O binary -j .text -j .rodata "$1" "$2"; }
        code "$PREFIX/lib/clshim/libOpenCL.so" embedded; code "$BUILT" built
        test -s built; cmp embedded built"#;
        create_shell_command(&create_installation(), compare)
            .env("BUILT", get_library_path())
            .succeed();
    }
}
