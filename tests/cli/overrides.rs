//! `--sources` and `--build-options`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::build_cache::{build_test_program, create_fake_environment};
use crate::support::recording::assert_contains_all;
use crate::support::{Run, TestEnvironment};

const SOURCE: &str = "kernel void write_value(global int *output) {\n  *output = 42;\n}\n";

fn create_command(environment: &TestEnvironment, flags: &[&str]) -> Command {
    let mut command = environment.clshim(&["run"]);
    command.args(flags).arg("--").arg(build_test_program("build")).arg(SOURCE);
    command
}

#[track_caller]
fn find_only_file(environment: &TestEnvironment, directory: &str) -> PathBuf {
    let files = Vec::from_iter(fs::read_dir(environment.path(directory)).unwrap());
    assert_eq!(files.len(), 1, "{files:?}");
    files[0].as_ref().unwrap().path()
}

#[test]
fn options_are_appended_to_each_build_and_belong_to_the_cache_key() {
    let environment = create_fake_environment();
    let mut command = create_command(&environment, &["--cache", "--build-options", "-DB -w"]);
    assert_eq!(command.succeed().stdout, "compile -DB -w\n");
    assert_eq!(command.env("OPTIONS", "-DA").succeed().stdout, "compile -DA -DB -w\n");
    let mut command = create_command(&environment, &["--cache", "--build-options", "-DC"]);
    assert_eq!(command.env("OPTIONS", "-DA").succeed().stdout, "compile -DA -DC\n");
}

#[test]
fn a_source_is_written_once_under_a_stable_name() {
    let environment = create_fake_environment();
    for _ in 0..2 {
        let outcome = create_command(&environment, &["--sources", "new/sources"]).succeed();
        assert_eq!((&*outcome.stdout, &*outcome.stderr), ("compile\n", ""));
        let path = find_only_file(&environment, "new/sources");
        assert_eq!(path.file_name().unwrap(), "write_value-bfb79cb250bb3198.cl");
        assert_eq!(fs::read_to_string(path).unwrap(), SOURCE);
    }
}

#[test]
fn an_unusable_file_or_directory_is_reported_and_the_original_is_built() {
    let environment = create_fake_environment();
    create_command(&environment, &["--sources", "sources"]).succeed();
    let path = find_only_file(&environment, "sources");
    fs::write(&path, "bad\0").unwrap();
    for (directory, cause) in
        [("sources", "a NUL byte"), (path.to_str().unwrap(), "Not a directory")]
    {
        let outcome = create_command(&environment, &["--sources", directory]).succeed();
        assert_eq!(outcome.stdout, "compile\n");
        assert_contains_all(&outcome.stderr, &[cause, "building the original"]);
    }
    assert_eq!(fs::read(path).unwrap(), b"bad\0");
}

mod pocl {
    use super::*;

    #[test]
    fn an_edit_is_built_in_any_encoding_and_errors_name_its_line() {
        let (environment, directory) = (TestEnvironment::with_pocl(), r#"a "b" \c"#);
        let mut command = create_command(&environment, &["--cache", "--sources", directory]);
        assert_eq!(command.env("LAUNCH", "1").succeed().stdout, "42\n");
        let path = find_only_file(&environment, directory);
        let edited = format!("\u{feff}{}", SOURCE.replace("42", "43").replace('\n', "\r\n"));
        for contents in [
            edited.clone().into(),
            Vec::from_iter(edited.encode_utf16().flat_map(u16::to_le_bytes)),
        ] {
            fs::write(&path, &contents).unwrap();
            let outcome = command.succeed();
            assert_eq!(outcome.stdout, "43\n");
            assert_contains_all(&outcome.stderr, &["building the edited", "write_value-"]);
            assert_eq!(fs::read(&path).unwrap(), contents);
        }
        fs::write(&path, SOURCE.replace("42", "undeclared")).unwrap();
        let outcome = command.succeed();
        assert_contains_all(&outcome.stdout, &["error -11", &format!("{}:2:13", path.display())]);
        assert_contains_all(&outcome.stderr, &[".cl:2:13", "the build of"]);
    }
}
