//! The build cache: its key, its files, and that the application cannot tell a hit from a build.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, SystemTime};

use crate::support::recording::assert_contains_all;
use crate::support::{Build, Driver, Protocol, Run, TestEnvironment, wait_until};

const DIRECTORY: &str = ".cache/clshim/builds";

pub fn build_test_program(name: &str) -> PathBuf {
    Build::new(name).file(format!("tests/programs/build_cache/{name}.c")).with_opencl().finish()
}

fn create_compiler_driver(protocol: Protocol) -> Driver {
    Driver::new("compiler", protocol)
        .source(include_str!("../programs/build_cache/compiler_driver.c"))
}

pub fn create_fake_environment() -> TestEnvironment {
    TestEnvironment::with_driver(create_compiler_driver(Protocol::Icd))
}

/// Returns the command that builds each of `sources` with the cache.
fn create_command(environment: &TestEnvironment, sources: &[&str]) -> Command {
    let mut command = environment.command(build_test_program("build"));
    command.args(sources).env("CLSHIM_BUILD_CACHE", "1");
    command
}

/// Returns what the fake driver has done for each program: `compile` or `load`.
#[track_caller]
fn list_driver_actions(command: &mut Command) -> String {
    let stdout = command.succeed().stdout;
    Vec::from_iter(stdout.lines().filter_map(|line| line.split(' ').next())).join(" ")
}

#[track_caller]
fn assert_miss_then_hit(command: &mut Command) {
    assert_eq!([(); 2].map(|()| list_driver_actions(command)), ["compile", "load"], "{command:?}");
}

/// Returns the output of `clshim cache stats`, with single spaces.
fn read_statistics(environment: &TestEnvironment) -> String {
    let stdout = environment.clshim(&["cache", "stats"]).succeed().stdout;
    stdout.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ") + "\n").collect()
}

fn list_entries(environment: &TestEnvironment) -> Vec<PathBuf> {
    let paths = fs::read_dir(environment.path(DIRECTORY)).into_iter().flatten();
    let paths = paths.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "entry")).collect()
}

fn write_file(environment: &TestEnvironment, name: &str, contents: &str) {
    fs::create_dir_all(environment.path(name).parent().unwrap()).unwrap();
    fs::write(environment.path(name), contents).unwrap();
}

#[test]
fn the_cache_is_off_unless_requested() {
    let environment = create_fake_environment();
    for value in ["", "0", "yes"] {
        let outcome =
            create_command(&environment, &["a", "a"]).env("CLSHIM_BUILD_CACHE", value).succeed();
        assert_eq!(outcome.stdout, "compile\ncompile\n");
        assert_eq!(outcome.stderr.contains("neither 1 nor 0"), value == "yes");
    }
    assert!(!environment.path(DIRECTORY).exists());
}

#[test]
fn each_launching_subcommand_uses_the_cache_and_clear_empties_it() {
    let environment = create_fake_environment();
    let run_subcommand = |arguments: &[&str]| {
        let mut command = environment.clshim(arguments);
        command
            .args(["--cache", "--"])
            .arg(build_test_program("build"))
            .args(["a", "a", "bad"])
            .run()
            .stdout
    };
    assert!(run_subcommand(&["run"]).starts_with("compile\nload\ncompile\nerror -11"));
    for arguments in [&["run"][..], &["record", "-o", "run"], &["check"]] {
        assert!(run_subcommand(arguments).starts_with("load\nload\ncompile\n"), "{arguments:?}");
    }
    assert_contains_all(
        &read_statistics(&environment),
        &[
            "Size 1 entry, 4.00 KiB of 1.00 GiB\n",
            "Hits 7\nMisses 5\n5 no entry has",
            "Stored 1\nNot stored 4\n4 the build failed\n",
        ],
    );
    let get_mode = |path: &PathBuf| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        [&environment.path(DIRECTORY), &list_entries(&environment)[0]].map(get_mode),
        [0o700, 0o600]
    );
    assert!(
        environment.clshim(&["cache", "clear"]).succeed().stdout.starts_with("Deleted 1 entry")
    );
    assert_contains_all(&read_statistics(&environment), &["0 entries", "Hits 0\nMisses 0\n"]);
    assert!(run_subcommand(&["run"]).starts_with("compile\n"));
}

#[test]
fn each_input_of_a_build_changes_the_key() {
    let environment = create_fake_environment();
    assert_miss_then_hit(&mut create_command(&environment, &["a"]));
    assert_miss_then_hit(&mut create_command(&environment, &["b"]));
    for (name, value) in [
        ("OPTIONS", ""),
        ("OPTIONS", "-DA"),
        ("CONSTANT", "1"),
        ("CONSTANT", "2"),
        ("DRIVER_VERSION", "2"),
        ("POCL_WORK_GROUP_METHOD", "loops"),
        ("CL_CONFIG_USE_VECTORIZER", "false"),
    ] {
        assert_miss_then_hit(create_command(&environment, &["a"]).env(name, value));
    }
    let unrelated = [("TERM", "dumb"), ("CUDA_VISIBLE_DEVICES", "1")];
    assert_eq!(list_driver_actions(create_command(&environment, &["a"]).envs(unrelated)), "load");
}

#[test]
fn an_extension_function_finds_a_cached_program_built() {
    assert_miss_then_hit(create_command(&create_fake_environment(), &["a"]).env("FUNCTION", "f"));
}

#[test]
fn an_android_app_caches_in_the_directory_that_it_sets() {
    let app = Build::new("app").args(["-rdynamic", "-DSOURCE=\"a\""]).file("tests/programs/app.c");
    let app = app.with_opencl().finish();
    for protocol in [Protocol::Vendor, Protocol::Android] {
        let (environment, driver) =
            (TestEnvironment::new(), create_compiler_driver(protocol).build());
        // The mode of `Context.getCacheDir()`.
        let directory = environment.path("cache");
        fs::create_dir(&directory).unwrap();
        fs::set_permissions(&directory, Permissions::from_mode(0o2771)).unwrap();
        let mut command = environment.command(&app);
        command.env_remove("HOME").current_dir("/").args(["CLSHIM_BUILD_CACHE", "1"]);
        command.arg("CLSHIM_CACHE").arg(&directory).arg("CLSHIM_LIBRARY").arg(driver);
        for expected in ["compile available", "load available"].repeat(2) {
            assert_eq!(list_driver_actions(&mut command), expected);
            // The system may empty the directory at any time.
            if expected.starts_with("load") {
                fs::remove_dir_all(directory.join("builds")).unwrap();
            }
        }
    }
}

#[test]
fn another_driver_file_changes_the_key() {
    let environment = TestEnvironment::new();
    let path = environment.path("libcompiler.so");
    fs::copy(create_compiler_driver(Protocol::Icd).build(), &path).unwrap();
    environment.register(&path);
    assert_miss_then_hit(&mut create_command(&environment, &["a"]));
    File::open(&path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_miss_then_hit(&mut create_command(&environment, &["a"]));
}

#[test]
fn an_edited_new_or_shadowing_header_changes_the_key() {
    let environment = create_fake_environment();
    let mut command = create_command(&environment, &["#include <outer.h>"]);
    command.env("OPTIONS", "-I first -I second").env("POCL_EXTRA_BUILD_FLAGS", "-I extra");
    for (name, contents) in [
        ("second/outer.h", "#include \"inner.h\""),
        ("second/inner.h", "1"),
        ("second/inner.h", "2"),
        ("first/inner.h", "2"),
        ("extra/inner.h", "2"),
        ("include/inner.h", "2"),
        ("outer.h", ""),
    ] {
        write_file(&environment, name, contents);
        assert_miss_then_hit(&mut command);
    }
    write_file(&environment, "second/unrelated.h", "");
    assert_eq!(list_driver_actions(&mut command), "load");
}

#[test]
fn a_build_that_cannot_be_proved_repeatable_is_counted_and_not_stored() {
    let environment = create_fake_environment();
    let mut command =
        create_command(&environment, &["__TIME__", "#define A A.A\n#include A", "#include <a.h>"]);
    command.env("DURING_BUILD", "echo >>a.h").succeed();
    assert_eq!(list_entries(&environment), Vec::<PathBuf>::new());
    assert_contains_all(
        &read_statistics(&environment),
        &[
            "1 the source uses __TIME__",
            "1 a header's name comes",
            "1 a header or a variable changed",
        ],
    );
}

#[test]
fn a_corrupt_or_rejected_entry_ends_in_a_normal_build() {
    let environment = create_fake_environment();
    let mut command = create_command(&environment, &["a"]);
    command.succeed();
    let path = list_entries(&environment).remove(0);
    let intact = fs::read(&path).unwrap();
    let mut flipped = intact.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for contents in [&intact[..0], &intact[..10], &intact[..intact.len() - 1], &flipped] {
        fs::write(&path, contents).unwrap();
        assert_miss_then_hit(&mut command);
    }
    assert_eq!(list_driver_actions(command.env("REJECT_BINARY", "1")), "compile");
    let statistics = read_statistics(&environment);
    assert_contains_all(
        &statistics,
        &["4 the entry is corrupt", "1 the driver rejected the binary"],
    );
}

#[test]
fn a_directory_that_is_not_private_or_is_missing_leaves_the_cache_in_memory() {
    let environment = create_fake_environment();
    let mut command = create_command(&environment, &["a", "a"]);
    command.succeed();
    fs::set_permissions(environment.path(DIRECTORY), Permissions::from_mode(0o777)).unwrap();
    for cause in ["another user can write to it", "neither CLSHIM_CACHE nor HOME"] {
        let outcome = command.succeed();
        assert_eq!(outcome.stdout, "compile\nload\n");
        assert_contains_all(&outcome.stderr, &[cause]);
        command.env_remove("HOME");
    }
}

#[test]
fn the_least_recently_used_entries_are_evicted_at_the_limit() {
    let environment = create_fake_environment();
    let build_sources = |sources: &[&str], size: &str| {
        let variables = [("CLSHIM_BUILD_CACHE_LIMIT", "1"), ("BINARY_SIZE", size)];
        let actions = list_driver_actions(create_command(&environment, sources).envs(variables));
        // The file system's clock is too coarse to order consecutive runs.
        for path in list_entries(&environment) {
            let earlier = path.metadata().unwrap().modified().unwrap() - Duration::from_secs(10);
            File::open(path).unwrap().set_modified(earlier).unwrap();
        }
        actions
    };
    for (source, expected) in
        [("a", "compile"), ("b", "compile"), ("c", "compile"), ("a", "load"), ("d", "compile")]
    {
        assert_eq!(build_sources(&[source], "300000"), expected);
    }
    assert_eq!(build_sources(&["oversized"], "2000000"), "compile");
    assert_eq!(list_entries(&environment).len(), 3);
    assert_eq!(build_sources(&["a", "c", "d", "b"], "300000"), "load load load compile");
}

#[test]
fn concurrent_processes_share_the_cache_and_lose_no_count() {
    let environment = create_fake_environment();
    let mut command = create_command(&environment, &["a", "b", "c"]);
    let processes = Vec::from_iter((0..64).map(|_| command.env("BINARY_SIZE", "200000").start()));
    let mut load_count = 0;
    for outcome in processes.into_iter().map(|process| process.wait()) {
        assert!(outcome.status.success() && outcome.stderr.is_empty(), "{outcome:?}");
        load_count += outcome.stdout.matches("load").count();
    }
    let counts = format!("Hits {load_count}\nMisses {}\n", 64 * 3 - load_count);
    assert_contains_all(&read_statistics(&environment), &[&counts, "3 entries"]);
    assert_eq!(list_driver_actions(&mut command), "load load load");
}

#[test]
fn a_killed_process_leaves_no_corrupt_entry() {
    let environment = create_fake_environment();
    let sources = Vec::from_iter((0..60).map(|index| index.to_string()));
    let mut command = create_command(&environment, &[]);
    command.args(&sources).env("BINARY_SIZE", "500000");
    for _ in 0..10 {
        let (entry_count, mut process) = (list_entries(&environment).len(), command.start());
        wait_until("a new entry", || {
            list_entries(&environment).len() > entry_count || process.has_exited()
        });
        process.kill();
    }
    command.succeed();
    assert_eq!(list_driver_actions(&mut command), ["load"; 60].join(" "));
    assert!(!read_statistics(&environment).contains("corrupt"));
}

#[test]
fn long_statistics_are_compacted_to_their_totals() {
    let environment = create_fake_environment();
    create_command(&environment, &["a"]).succeed();
    let name = format!("{DIRECTORY}/counters");
    write_file(&environment, &name, &("1 1000000 hit\n".repeat(20_000) + "1 12\u{0}\n"));
    create_command(&environment, &["b"]).succeed();
    assert!(environment.read(&name).len() < 200);
    assert_contains_all(
        &read_statistics(&environment),
        &["Time saved 20.0 s", "Hits 20000\nMisses 1\n"],
    );
}

mod host {
    use super::*;

    #[test]
    fn a_full_or_read_only_disk_and_a_file_size_limit_end_in_a_normal_build() {
        for (restriction, cause) in [
            ("head -c 1000000 /dev/zero >disk/zeros || true", "No space left"),
            ("mount -o remount,ro disk", "Read-only file system"),
            ("ulimit -f 8", "File too large"),
        ] {
            let script = format!(
                r#"mkdir disk; mount -t tmpfs -o size=256k none disk; "$0" a; {restriction}; "$0" a b b"#
            );
            let environment = create_fake_environment();
            let mut command = environment.command("unshare");
            command
                .args(["--map-root-user", "--mount", "sh", "-ec", &script])
                .arg(build_test_program("build"));
            command.envs([
                ("CLSHIM_BUILD_CACHE", "1"),
                ("CLSHIM_CACHE", "disk"),
                ("BINARY_SIZE", "20000"),
            ]);
            let outcome = command.succeed();
            assert_eq!(outcome.stdout, "compile\nload\ncompile\nload\n");
            assert_contains_all(&outcome.stderr, &["the build cache cannot write to", cause]);
        }
    }
}

mod pocl {
    use super::*;

    const SOURCE: &str = "kernel void write_value(global int *output) { *output = 42; }";

    fn create_scenario(environment: &TestEnvironment, scenario: &str, is_cached: bool) -> Command {
        let mut command = environment.command(build_test_program("observe"));
        command.arg(scenario).env("CLSHIM_BUILD_CACHE", if is_cached { "1" } else { "0" });
        command
    }

    #[test]
    fn the_application_observes_the_same_with_a_cold_and_a_warm_cache() {
        for (scenario, devices, hit_count) in [
            ("source", "pthread", 1),
            ("source", "pthread basic", 1),
            ("rebuilds", "pthread", 4),
            ("link", "pthread", 4),
            ("devices", "pthread basic", 2),
        ] {
            let environment = TestEnvironment::with_pocl();
            let [expected, cold, warm] = [false, true, true].map(|is_cached| {
                create_scenario(&environment, scenario, is_cached)
                    .env("POCL_DEVICES", devices)
                    .succeed()
                    .stdout
            });
            assert!(expected.contains("result "), "{expected}");
            assert_eq!([&cold, &warm], [&expected; 2], "{scenario}");
            assert_contains_all(&read_statistics(&environment), &[&format!("Hits {hit_count}\n")]);
        }
    }

    #[test]
    fn a_new_link_uses_cached_objects() {
        let environment = TestEnvironment::with_pocl();
        create_scenario(&environment, "link", true).succeed();
        let [expected, actual] = [false, true].map(|is_cached| {
            create_scenario(&environment, "link", is_cached)
                .env("OBJECT_OPTIONS", "-DVALUE=8")
                .succeed()
                .stdout
        });
        assert!(actual == expected && actual.contains("result 8"), "{actual}");
        assert_contains_all(&read_statistics(&environment), &["Hits 1\n"]);
    }

    #[test]
    fn binaries_are_fetched_after_the_results_however_the_application_ends() {
        for (ending, expected) in [
            (None, ["miss launched stored", "hit launched"].as_slice()),
            (Some("exit"), &["miss launched stored", "hit launched"]),
            (Some("_exit"), &["miss launched", "miss stored launched", "hit launched"]),
        ] {
            let environment = TestEnvironment::with_pocl();
            let mut command = create_command(&environment, &[SOURCE]);
            command
                .envs([("LAUNCH", "1"), ("CLSHIM_TRACE", "basic")])
                .envs(ending.map(|it| ("ENDING", it)));
            for expected in expected {
                let outcome = command.succeed();
                let lines =
                    outcome.stderr.lines().map(|it| it.trim_start_matches("clshim: build cache: "));
                let steps =
                    lines.filter_map(|it| it.split(':').next()).filter(|it| *it != "clshim");
                assert_eq!(&Vec::from_iter(steps).join(" "), expected, "{ending:?}");
                assert_eq!(outcome.stdout, "42\n");
            }
        }
    }

    #[test]
    fn a_header_that_macros_name_is_in_the_key_unless_the_driver_defines_one() {
        let environment = TestEnvironment::with_pocl();
        let run_build = |name: &str| {
            let source = format!("#include STRING({name})\n{}", SOURCE.replace("42", "VALUE"));
            let options = "-I . -D PATH=headers -D QUOTE(x)=#x -D STRING(x)=QUOTE(x)";
            let mut command = create_command(&environment, &[&source]);
            command.envs([("LAUNCH", "1"), ("OPTIONS", options)]).succeed().stdout
        };
        for value in ["1\n", "2\n", "1\n"] {
            write_file(&environment, "headers/1.h", &format!("#define VALUE {value}"));
            assert_eq!(run_build("PATH/1.h"), value);
        }
        assert_eq!(run_build("PATH/__ENDIAN_LITTLE__.h"), "1\n");
        assert_contains_all(
            &read_statistics(&environment),
            &["Hits 1\n", "Stored 2\n", "1 a header's name may come from a macro of the driver's"],
        );
    }

    #[test]
    fn a_second_build_in_the_first_process_is_a_hit() {
        let environment = TestEnvironment::with_pocl();
        let outcome = create_command(&environment, &[SOURCE; 2]).env("LAUNCH", "1").succeed();
        assert_eq!(outcome.stdout, "42\n42\n");
        assert_contains_all(&read_statistics(&environment), &["Hits 1\nMisses 1\n"]);
    }

    #[test]
    fn a_capture_of_a_cached_build_replays() {
        let environment = TestEnvironment::with_pocl();
        create_command(&environment, &[SOURCE]).succeed();
        let mut command = environment.clshim(&["capture", "--cache", "-o", "launches", "--"]);
        command.arg(build_test_program("build")).arg(SOURCE).env("LAUNCH", "1").succeed();
        assert_contains_all(&read_statistics(&environment), &["Hits 1\n"]);
        let outcome = environment.clshim(&["replay", "launches"]).succeed();
        assert_contains_all(&outcome.stdout, &["write_value", "match"]);
    }

    #[test]
    fn a_recording_has_the_log_of_a_cached_build() {
        let environment = TestEnvironment::with_pocl();
        let mut command =
            create_command(&environment, &[&format!("#warning in the log\n{SOURCE}")]);
        command.succeed();
        command.env("CLSHIM_RECORD", "run").succeed();
        assert_contains_all(&read_statistics(&environment), &["Hits 1\n"]);
        let files = fs::read_dir(environment.path("run")).unwrap();
        let bytes: Vec<u8> =
            files.flat_map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
        assert_contains_all(&String::from_utf8_lossy(&bytes), &[":1:2: in the log"]);
    }
}
