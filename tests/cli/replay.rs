//! `clshim replay`, on the committed capture of format version 1. `arguments.c` has made that.

use std::fs;

use serde_json::{Value, json};

use crate::capture::assert_contains;
use crate::support::{Outcome, Run, TestEnvironment, get_project_root};

/// The manifest of `scale`, which doubles the floats 0 to 11.
const SCALE: &str = "capture/0001-scale.json";

fn copy_fixture(environment: TestEnvironment) -> TestEnvironment {
    for directory in ["", "data"] {
        let target = environment.path("capture").join(directory);
        fs::create_dir(&target).unwrap();
        for entry in
            fs::read_dir(get_project_root().join("tests/captures/version-1").join(directory))
                .unwrap()
        {
            let path = entry.unwrap().path();
            if path.is_file() {
                fs::copy(&path, target.join(path.file_name().unwrap())).unwrap();
            }
        }
    }
    environment
}

fn read_json(environment: &TestEnvironment, name: &str) -> Value {
    serde_json::from_str(&environment.read(name)).unwrap()
}

#[track_caller]
fn run_replay(environment: &TestEnvironment, arguments: &str, expected_code: i32) -> Outcome {
    let outcome = environment.clshim(&["replay"]).args(arguments.split(' ')).run();
    assert_eq!(outcome.status.code(), Some(expected_code), "{arguments}: {outcome:?}");
    outcome
}

#[test]
fn a_damaged_foreign_or_newer_manifest_is_named() {
    let environment = copy_fixture(TestEnvironment::new());
    let original = read_json(&environment, SCALE);
    let header = |path| json!([{"path": path, "contents": {"size": 0, "chunks": []}}]);
    for (pointer, value, expected) in [
        ("/format", json!("other"), "is not a capture's manifest"),
        ("/version", json!(2), "has format version 2, and this clshim reads up to 1"),
        ("/launch", json!(7), "is damaged: invalid type"),
        ("/launch/arguments/0/size", json!(49), "argument 0: it exceeds memory 0"),
        ("/launch/memories/0/before/size", json!(1u64 << 60), "bytes are not 1 chunks"),
        ("/launch/memories/0/before/chunks/0", json!("../x"), "not 32 hexadecimal digits"),
        ("/launch/memories/0/before/chunks/0", json!("0".repeat(32)), "00 is missing"),
        ("/launch/program/units/0/headers", header("a/../../x"), "leaves its directory"),
        ("/launch/program/units/0/embedded_headers", header("/x"), "leaves its directory"),
    ] {
        let mut manifest = original.clone();
        *manifest.pointer_mut(pointer).unwrap() = value;
        fs::write(environment.path(SCALE), manifest.to_string()).unwrap();
        assert_contains(&run_replay(&environment, SCALE, 2).stderr, expected);
    }
    assert_contains(&run_replay(&environment, "lib", 2).stderr, "lib is not a capture");
    assert_contains(&run_replay(&environment, "missing", 2).stderr, "cannot read missing");
}

mod pocl {
    use super::*;
    use crate::support::Build;

    fn create_environment() -> TestEnvironment {
        copy_fixture(TestEnvironment::with_pocl())
    }

    /// Replays `scale` with `body` in place of its own.
    #[track_caller]
    fn replay_body(
        environment: &TestEnvironment,
        body: &str,
        options: &str,
        expected_code: i32,
    ) -> String {
        let source = format!(
            "typedef float real;\nkernel void scale(global real *data, float factor) {{\n\
             size_t i = get_global_id(0); {body} }}\n"
        );
        fs::write(environment.path("edited.cl"), source).unwrap();
        run_replay(
            environment,
            format!("capture --source edited.cl {options}").trim(),
            expected_code,
        )
        .stdout
    }

    #[test]
    fn version_1_replays_and_each_repeat_restores_the_inputs() {
        let stdout = run_replay(&create_environment(), "capture --repeat 3", 0).stdout;
        assert_contains(&stdout, "\n9 launches: 8 match, 1 not captured\n");
    }

    #[test]
    fn devices_selects_the_driver() {
        let environment = create_environment();
        environment.register("/usr/lib/oclgrind/liboclgrind-rt-icd.so".as_ref());
        let stdout = run_replay(&environment, "capture --devices oclgrind:*", 2).stdout;
        assert!(
            stdout.starts_with("Oclgrind Simulator") && !stdout.contains("Portable"),
            "{stdout}"
        );
        assert_contains(&stdout, "it uses SVM or USM, which the device does not support");
        assert_contains(&stdout, "9 launches: 7 match, 1 cannot run, 1 not captured");
        let stdout = run_replay(&environment, "capture --kernel scale --devices *:*", 0).stdout;
        assert_eq!(stdout.matches("1 launch: 1 match").count(), 2, "{stdout}");
        assert_contains(&run_replay(&environment, SCALE, 0).stdout, "Portable Computing Language");
        assert_contains(
            &run_replay(&environment, "capture --devices none:*", 2).stderr,
            "no device",
        );
    }

    #[test]
    fn the_oclgrind_command_replays_on_oclgrind_with_its_options() {
        let environment = create_environment();
        let source = "kernel void scale(global float *data, float factor) { data[0] += factor; }";
        fs::write(environment.path("race.cl"), source).unwrap();
        let mut command = environment.command("oclgrind");
        command.args(["--data-races", env!("CARGO_BIN_EXE_clshim"), "replay", SCALE]);
        assert!(command.succeed().stdout.starts_with("Oclgrind Simulator"));
        assert_contains(&command.args(["--source", "race.cl"]).run().stderr, "data race");
    }

    #[test]
    fn a_difference_is_described_by_type_and_a_tolerance_allows_it() {
        let environment = create_environment();
        let body = "data[i] = as_float(as_int(data[i] * factor) + (i == 3 ? 1 : i == 5 ? 4 : 0));";
        let stdout = replay_body(&environment, body, "", 1);
        assert_contains(
            &stdout,
            "argument 0 (real* data): 2 of 12 float elements differ, first at index 3: \
             expected 6.0, actual 6.0000005; largest error 4 ULP",
        );
        let row = stdout.lines().nth(2).unwrap();
        assert!(
            ["0001 scale  different", "  match, ", "(after the edit, "]
                .iter()
                .all(|it| row.contains(it)),
            "{row}"
        );
        assert_contains(
            &replay_body(&environment, body, "--tolerance 3", 1),
            "1 of 12 float elements differ, first at index 5",
        );
        assert_contains(
            &replay_body(&environment, body, "--tolerance 4", 0),
            "1 launch: 1 within tolerance",
        );
    }

    #[test]
    fn a_difference_in_an_image_or_behind_a_pointer_is_located() {
        let environment = create_environment();
        let source = "kernel void sample(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {\
              int2 at = (int2)(get_global_id(0), get_global_id(1));\
              write_imagei(to, at, read_imagei(from, sampler, at + 1) - (at.x == 2 && at.y == 1)); }\
            kernel void svm(global ulong *slot) { slot[-3] = 9; }";
        let utf16: Vec<_> =
            format!("\u{FEFF}{source}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        fs::write(environment.path("edited.cl"), utf16).unwrap();
        let stdout = run_replay(&environment, "capture --source edited.cl --tolerance 9", 1).stdout;
        assert_contains(
            &stdout,
            "4 of 24 int elements differ, first at index 20 (pixel 2, 1, 0): expected 0, actual -1",
        );
        assert_contains(
            &stdout,
            "3 of 8 ulong elements differ, first at index -3: expected 0, actual 9",
        );
        assert_contains(&stdout, "memory 1 (reached indirectly): 1 of 16 uchar elements differ");
    }

    #[test]
    fn an_edited_source_that_fails_is_reported_beside_the_original() {
        let environment = create_environment();
        assert_contains(&replay_body(&environment, "undeclared = 1;", "", 2), "edited.cl:3:");
        let stdout = replay_body(&environment, "*(volatile global int *)(i * 8) = 1;", "", 1);
        assert!(
            stdout.contains("crashed with signal 11") && stdout.contains("  match, "),
            "{stdout}"
        );
        fs::write(environment.path("other.cl"), "kernel void rescale() {}").unwrap();
        assert_contains(
            &run_replay(&environment, "capture --source other.cl", 2).stderr,
            "names none",
        );
    }

    #[test]
    fn a_kernel_that_differs_from_itself_is_non_deterministic() {
        let body = "data[i] = as_float((uint)__builtin_readcyclecounter());";
        let stdout = replay_body(&create_environment(), body, "--repeat 1", 1);
        assert_contains(&stdout, "2 of 3 runs with the same inputs differ from the first");
        assert_contains(&stdout, "1 launch: 1 non-deterministic");
    }

    #[test]
    fn tuning_reports_only_a_local_size_that_matches_and_survives_a_crash() {
        let body = "size_t size = get_local_size(0);\
                    if (size == 2) *(volatile global int *)(i * 8) = 1;\
                    data[i] *= size == 4 ? factor : 3;";
        let stdout = replay_body(&create_environment(), body, "--tune --repeat 1", 1);
        assert_contains(&stdout, "fastest matching local size: 4 in");
        assert_contains(&stdout, "tried 6 of 6 legal local sizes: 1 match, 4 different, 1 failed");
    }

    #[test]
    fn check_sees_the_calls_of_a_replay() {
        let environment = create_environment();
        let check = |arguments: &[&str]| {
            let mut command =
                environment.clshim(&["check", "--", env!("CARGO_BIN_EXE_clshim"), "replay"]);
            command.args(arguments).run()
        };
        let outcome = check(&["capture"]);
        assert!(outcome.status.success(), "{outcome:?}");
        assert_contains(&outcome.stderr, "0 errors, 0 warnings");
        let source = "kernel void scale(global float *data, float factor) {\
                      data[get_global_id(0)] *= factor; data[12] = 1; }";
        fs::write(environment.path("overflow.cl"), source).unwrap();
        let outcome = check(&[SCALE, "--source", "overflow.cl"]);
        assert_eq!(outcome.status.code(), Some(1), "{outcome:?}");
        assert_contains(&outcome.stdout, "1 launch: 1 match");
        assert_contains(&outcome.stderr, "1 error");
    }

    #[test]
    fn damaged_data_is_trouble_and_the_other_launches_still_run() {
        let environment = create_environment();
        let chunk = &read_json(&environment, SCALE)["launch"]["memories"][0]["after"]["chunks"][0];
        let path = environment.path(&format!("capture/data/{}", chunk.as_str().unwrap()));
        let mut bytes = fs::read(&path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(&path, bytes).unwrap();
        fs::write(environment.path("capture/0010-empty.json"), "").unwrap();
        let outcome = run_replay(&environment, "capture --kernel scale,values", 2);
        assert_contains(&outcome.stdout, "is damaged: its checksum is wrong");
        assert_contains(&outcome.stdout, "2 launches: 1 match, 1 damaged");
        assert_contains(&outcome.stderr, "0010-empty.json is damaged");
    }

    #[test]
    fn exported_programs_build_and_run_and_names_stay_text() {
        let environment = create_environment();
        let (mut manifest, name) = (read_json(&environment, SCALE), "\"); */ ??/ %s \\\n#error é");
        manifest["device"]["name"] = json!(name);
        manifest["launch"]["program"]["units"][0]["options"] =
            json!(format!("-DLONGER_THAN_A_LITERAL={}", "1".repeat(4096)));
        fs::write(environment.path(SCALE), manifest.to_string()).unwrap();
        assert_contains(
            &run_replay(&environment, "capture --export out", 0).stderr,
            "exported 8 launches",
        );
        let run_export = |directory: &std::path::Path| {
            let read = |name| fs::read_to_string(directory.join(name)).unwrap();
            let build = Build::new("export")
                .args(["-std=c99", "-pedantic", "-Wextra"])
                .text("replay.h", &read("replay.h"));
            let program = build.text("replay.c", &read("replay.c")).with_any_opencl().finish();
            environment.command(program).current_dir(directory).run()
        };
        for entry in fs::read_dir(environment.path("out")).unwrap() {
            let outcome = run_export(&entry.unwrap().path());
            assert!(
                outcome.status.success() && outcome.stdout.ends_with("the outputs match\n"),
                "{outcome:?}"
            );
        }
        let directory = environment.path("out/0001-scale");
        fs::copy(directory.join("memory-0-before.bin"), directory.join("memory-0-after.bin"))
            .unwrap();
        let outcome = run_export(&directory);
        assert_eq!(outcome.status.code(), Some(1), "{outcome:?}");
        assert_contains(&outcome.stdout, name);
        assert_contains(
            &run_replay(&environment, "capture --export out", 2).stderr,
            "cannot create out/0001-scale",
        );
    }
}
