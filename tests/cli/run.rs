//! `clshim run`. An emulator cannot start one program from another, so all of it needs the host.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Build, Driver, Run, TestEnvironment, build_program};

/// Runs a script in which `$0` is the CLI.
fn create_shell_command(environment: &TestEnvironment, script: &str) -> Command {
    let mut command = environment.command("sh");
    command.args(["-c", script, env!("CARGO_BIN_EXE_clshim")]).env_remove("LD_LIBRARY_PATH");
    command
}

/// Returns the library that `clshim run` preloads, after asserting that it traced the calls.
fn get_preloaded_library(command: &mut Command) -> PathBuf {
    let script = r#"printf %s "$LD_PRELOAD"; "$0" >/dev/null"#;
    command.args(["run", "--trace", "calls", "sh", "-c", script]).arg(build_program("launch"));
    let outcome = command.succeed();
    assert!(outcome.stderr.starts_with("T1 clGetPlatformIDs("), "{}", outcome.stderr);
    outcome.stdout.into()
}

mod host {
    use super::*;

    #[test]
    fn keeps_streams_arguments_and_status() {
        let environment = TestEnvironment::new();
        let script = r#"echo in | "$0" run sh -c 'cat; echo "$@" >&2; exit 7' - --trace 'a  b' --"#;
        let outcome = create_shell_command(&environment, script).run();
        assert_eq!(
            (outcome.stdout.as_str(), outcome.stderr.as_str()),
            ("in\n", "--trace a  b --\n")
        );
        assert_eq!(outcome.status.code(), Some(7));
        create_shell_command(&environment, r#""$0" run test ! -e /proc/self/fd/0 <&-"#).succeed();
    }

    #[test]
    fn keeps_signals() {
        let environment = TestEnvironment::new();
        let killed = environment.clshim(&["run", "sh", "-c", "kill -TERM $$"]).run();
        assert_eq!(killed.status.signal(), Some(libc::SIGTERM));
        for trap in ["", "trap '' PIPE HUP;"] {
            let show = "grep -E '^Sig(Ign|Blk)' /proc/self/status";
            let masks = |launcher| {
                create_shell_command(&environment, &format!("{trap} {launcher} {show}"))
                    .succeed()
                    .stdout
            };
            assert_eq!(masks(r#""$0" run"#), masks(""));
        }
    }

    #[test]
    fn reports_why_an_application_does_not_start() {
        for (program, status) in [("./absent", 127), ("./vendors", 126)] {
            let outcome = TestEnvironment::new().clshim(&["run", "--", program]).run();
            assert_eq!(outcome.status.code(), Some(status));
            assert!(outcome.stderr.starts_with(&format!("clshim: cannot run {program}: ")));
        }
        let outcome = TestEnvironment::new().clshim(&["run", "--trace", "call", "true"]).run();
        assert!(!outcome.status.success() && outcome.stderr.contains("is not one of basic"));
    }

    #[test]
    fn options_override_variables_and_variables_override_defaults() {
        let script = r#""$0" run printenv CLSHIM_TRACE
        export CLSHIM_TRACE=basic CLSHIM_DEVICES=cpu
        "$0" run printenv CLSHIM_TRACE CLSHIM_DEVICES
        "$0" run --trace -1 --devices gpu printenv CLSHIM_TRACE CLSHIM_DEVICES"#;
        assert_eq!(
            create_shell_command(&TestEnvironment::new(), script).succeed().stdout,
            "errors\nbasic\ncpu\n-1\ngpu\n"
        );
    }

    #[test]
    fn extends_ld_library_path_and_ld_preload() {
        let environment = TestEnvironment::with_driver(Driver::icd("fake"));
        let library = get_preloaded_library(&mut environment.clshim(&[]));
        let (directory, library) = (library.parent().unwrap().display(), library.display());
        let script = r#"LD_LIBRARY_PATH= "$0" run printenv LD_LIBRARY_PATH
        export LD_LIBRARY_PATH=/theirs LD_PRELOAD='libm.so.6 libOpenCL.so.1'
        "$0" run printenv LD_LIBRARY_PATH
        "$0" run "$0" run printenv LD_PRELOAD"#;
        let expected =
            format!("{directory}\n{directory}:/theirs\nlibm.so.6:{library}:libOpenCL.so.1\n");
        assert_eq!(create_shell_command(&environment, script).succeed().stdout, expected);
    }

    #[test]
    fn works_with_dlopen_and_address_sanitizer() {
        let source = "#include <dlfcn.h>
        int main(void) { return !dlsym(dlopen(\"libOpenCL.so\", RTLD_NOW), \"clshim_version\"); }";
        let build =
            Build::new("opens").text("opens.c", source).args(["-fsanitize=address", "-ldl"]);
        TestEnvironment::new()
            .clshim(&["run"])
            .arg(build.finish())
            .env("ASAN_OPTIONS", "detect_leaks=0")
            .succeed();
    }

    #[test]
    fn skips_an_unusable_home_directory() {
        let environment = TestEnvironment::with_driver(Driver::icd("fake"));
        for name in ["a space", "a:colon", "open", "linked", "blocked", "temporary"] {
            fs::create_dir(environment.path(name)).unwrap();
        }
        fs::set_permissions(environment.path("open"), Permissions::from_mode(0o777)).unwrap();
        symlink(environment.path("open"), environment.path("linked/.cache")).unwrap();
        fs::write(environment.path("blocked/.cache"), "").unwrap();
        let homes = ["a space", "a:colon", "open", "linked", "blocked", "absent"];
        for home in
            homes.map(|name| environment.path(name)).into_iter().chain(["/proc".into(), "".into()])
        {
            let mut command = environment.clshim(&[]);
            let library = get_preloaded_library(
                command.env("HOME", &home).env("TMPDIR", environment.path("temporary")),
            );
            assert!(library.starts_with(environment.path("temporary")), "{home:?}: {library:?}");
        }
    }

    #[test]
    fn replaces_a_corrupt_library() {
        let environment = TestEnvironment::with_driver(Driver::icd("fake"));
        let library = get_preloaded_library(&mut environment.clshim(&[]));
        assert!(library.starts_with(environment.path(".cache/clshim")));
        fs::write(&library, "truncated").unwrap();
        assert_eq!(get_preloaded_library(&mut environment.clshim(&[])), library);
    }

    #[test]
    fn concurrent_runs_share_one_library() {
        let environment = TestEnvironment::with_driver(Driver::icd("fake"));
        let libraries = std::thread::scope(|scope| {
            let start = || scope.spawn(|| get_preloaded_library(&mut environment.clshim(&[])));
            [(); 32].map(|()| start()).map(|thread| thread.join().unwrap())
        });
        assert!(libraries.iter().all(|library| library == &libraries[0]));
        assert_eq!(fs::read_dir(Path::parent(&libraries[0]).unwrap()).unwrap().count(), 2);
    }
}
