//! `clshim doctor` and `clshim devices`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::discovery::*;
use crate::support::{Build, Driver, Run, TestEnvironment, get_library_directory};
use serde_json::Value;

fn create_doctor_command(environment: &TestEnvironment) -> Command {
    environment.clshim(&["doctor", "--json"])
}

fn run_doctor(command: &mut Command) -> Value {
    let outcome = command.run();
    let report: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    assert_eq!(outcome.status.code(), Some(if report["works"] == true { 0 } else { 1 }));
    report
}

fn join_verdicts(entries: &Value) -> String {
    let verdicts = entries.as_array().unwrap().iter().map(|it| it["verdict"].as_str().unwrap());
    verdicts.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_json_contains(text: &Value, part: &str) {
    assert!(text.as_str().unwrap().contains(part), "no {part:?} in {text}");
}

#[test]
fn reports_a_driver_that_fails_on_an_older_shared_library() {
    let version = |name: &str, symbols: &str| {
        let build = Build::new("libshared.so").shared().text("map", symbols);
        let source = format!("int {name}(void) {{ return 0; }} int common(void) {{ return 0; }}");
        let library = build
            .text("a.c", &source)
            .args(["-Wl,--version-script=map,-soname,libshared.so"])
            .finish();
        let source = format!("int {name}(void); void fake_on_start(void) {{ {name}(); }}");
        let run_path = format!("-Wl,-rpath,{}", library.parent().unwrap().display());
        Driver::icd(name).source(&source).into_build().args([library]).args([run_path]).finish()
    };
    let older = version("older", "V1 { older; common; };");
    let environment =
        create_environment(&[older, version("newer", "V1 { common; }; V2 { newer; };")]);
    assert_eq!(get_stdout(list_devices(&environment).args(["all", "reasons"])), "older / clash");
    let found = run_doctor(&mut create_doctor_command(&environment));
    assert_eq!(join_verdicts(&found["drivers"]), "ok clash");
    assert_json_contains(&found["drivers"][1]["cause"], "libolder.so");
    assert_json_contains(&found["drivers"][1]["cause"], "version `V2' not found");
}

#[test]
fn probes_with_the_system_cpp_library_only_if_the_driver_bundles_another() {
    const NAME: &str = "libstdc++.so.6";
    let probe_with_library = |driver: PathBuf, library: &Path| {
        let environment = TestEnvironment::new();
        fs::copy(driver, environment.path("libdriver.so")).unwrap();
        std::os::unix::fs::symlink(library, environment.path(NAME)).unwrap();
        environment.register(&environment.path("libdriver.so"));
        let notes = run_doctor(&mut create_doctor_command(&environment))["notes"]
            .as_array()
            .unwrap()
            .clone();
        (notes.into_iter().find(|note| note["verdict"] == "clash"), environment)
    };
    let newer = Build::new(NAME).shared().text("a.c", "void newer(void) {}");
    let newer = newer.text("map", "NEWER { newer; };");
    let newer = newer.args([format!("-Wl,--version-script=map,-soname,{NAME}")]).finish();
    let driver = Driver::icd("new").source("void newer(void); void fake_on_start() { newer(); }");
    let driver = driver.into_build().args([&newer]).args(["-Wl,-rpath,$ORIGIN"]).finish();
    let (clash, environment) = probe_with_library(driver, &newer);
    assert_json_contains(
        &clash.unwrap()["fix"],
        &format!("LD_PRELOAD={}", environment.path(NAME).display()),
    );

    let system_library = clshim::discovery::library_path::find_library(NAME.as_ref()).unwrap();
    let (clash, environment) =
        probe_with_library(build_fault_injection_driver("usual"), &system_library);
    assert_eq!(
        (clash, count_driver_starts(&environment, "usual")),
        (None, 2),
        "once alone, once with the rest"
    );
}

#[test]
fn survives_a_hang_and_a_kernel_that_crashes() {
    let source = "cl_int clSetKernelArg(cl_kernel k, cl_uint i, size_t s, const void *v) { __builtin_trap(); }";
    let environment = create_environment(&[
        build_fault_injection_driver("stuck"),
        Driver::icd("crashing").source(source).build(),
        build_cpu_driver(),
    ]);
    create_empty_file(&environment, "stuck.hang");
    let found = run_doctor(create_doctor_command(&environment).env("CLSHIM_PROBE_TIMEOUT", "500"));
    assert_eq!(join_verdicts(&found["drivers"]), "hang ok ok");
    assert_eq!(join_verdicts(&found["devices"]), "kernel-failed kernel-failed");
    assert_json_contains(&found["devices"][0]["cause"], "crashed");
    assert_eq!(found["works"], false);
}

#[test]
fn reports_a_clash_for_a_kernel_that_works_in_isolation() {
    let source = r#"
        #include <stdlib.h>
        cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                                   size_t size, void *host, WAITS) {
          for (cl_uint i = 0; i < size / sizeof i; i++) ((cl_uint *)host)[i] = i * i + 1;
          return getenv("POISONED") ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
        }
        void fake_on_start(void) { if (POISONS) setenv("POISONED", "1", 1); }"#;
    let driver =
        |name, poisons| Driver::icd(name).source(source).define("POISONS", poisons).build();
    let found = run_doctor(&mut create_doctor_command(&create_environment(&[
        driver("affected", "0"),
        driver("interfering", "1"),
    ])));
    assert_eq!(join_verdicts(&found["devices"]), "clash kernel-failed");
    assert_json_contains(
        &found["devices"][0]["cause"],
        "clEnqueueReadBuffer returned CL_OUT_OF_RESOURCES",
    );
}

#[test]
fn clears_the_failure_record_of_a_working_driver() {
    let environment =
        create_environment(&[build_fault_injection_driver("bad"), build_gpu_driver("good")]);
    create_empty_file(&environment, "bad.crash");
    assert_eq!(get_stdout(list_devices(&environment).env("CLSHIM_PROBE", "always")), "good");
    assert_eq!(
        join_verdicts(&run_doctor(&mut create_doctor_command(&environment))["drivers"]),
        "crash ok"
    );
    fs::remove_file(environment.path("bad.crash")).unwrap();
    assert_eq!(get_stdout(&mut list_devices(&environment)), "good");
    assert_json_contains(
        &run_doctor(&mut create_doctor_command(&environment))["drivers"][0]["cause"],
        "will now use it again",
    );
    assert_eq!(get_stdout(&mut list_devices(&environment)), "bad|good");
}

#[test]
fn reports_a_gpu_listed_twice_and_a_shadowing_library() {
    let source = "cl_int fake_device_info(cl_device_id device, QUERY) {
        if (name != 0x410F) return CL_INVALID_VALUE;
        return fake_write_param_value((cl_uint[]){0, 3, 0, 0}, 16, capacity, param_value, param_value_size_ret);
    }";
    let [one, two] = ["one", "two"].map(|name| Driver::icd(name).source(source).build());
    let environment = create_environment(&[one, two, build_gpu_driver("good")]);
    environment.install(&build_gpu_driver("good"), "libOpenCL.so.1");
    let notes = |directories: [_; 2]| {
        let path = env::join_paths(directories).unwrap();
        run_doctor(create_doctor_command(&environment).env("LD_LIBRARY_PATH", path))["notes"].take()
    };
    let shadowed = notes([environment.path("lib"), get_library_directory()]);
    assert_eq!(join_verdicts(&shadowed), "shadowed listed-twice");
    assert_json_contains(&shadowed[1]["fix"], "'!two:0'");
    assert_eq!(
        join_verdicts(&notes([get_library_directory(), environment.path("lib")])),
        "listed-twice"
    );
}

#[test]
fn the_text_report_states_that_no_driver_works() {
    let environment = create_environment(&["libgone.so".into()]);
    let outcome = environment.clshim(&["doctor"]).run();
    let text = outcome.stdout;
    assert_eq!(outcome.status.code(), Some(1));
    assert!(
        text.contains("[stale] libgone.so (from ") && text.contains("Fix: Reinstall"),
        "{text}"
    );
    assert!(text.ends_with("OpenCL does not work.\n"), "{text}");
}

#[test]
fn the_fix_for_a_crash_excludes_only_that_driver() {
    let environment =
        create_environment(&[build_fault_injection_driver("igdrcl"), build_gpu_driver("intelocl")]);
    environment.install(&build_fault_injection_driver("plain"), "libOpenCL.so");
    ["igdrcl.crash", "plain.crash"]
        .iter()
        .for_each(|fault_file| create_empty_file(&environment, fault_file));
    let drivers = &run_doctor(&mut use_default_search(
        &environment,
        create_doctor_command(&environment),
    ))["drivers"];
    assert_eq!(drivers[0]["fix"], "Update or remove it");
    assert_json_contains(&drivers[1]["fix"], "CLSHIM_DEVICES='!igdrcl:*'");
    assert_eq!(
        get_stdout(list_devices(&environment).env("CLSHIM_DEVICES", "!igdrcl:*")),
        "intelocl"
    );
}

#[test]
fn devices_omits_driver_output_and_reports_a_failed_driver() {
    let banner = "#include <stdio.h>\nvoid fake_on_start(void) { puts(\"banner\"); }";
    let unresolved = "extern int absent; int fake_absent(void) { return absent; }";
    let drivers = [("verbose", banner), ("unresolved", unresolved)];
    let environment =
        create_environment(&drivers.map(|(name, text)| Driver::icd(name).source(text).build()));
    let outcome = environment.clshim(&["devices", "--json"]).succeed();
    assert_eq!(serde_json::from_str::<Vec<Value>>(&outcome.stdout).unwrap().len(), 1);
    assert!(outcome.stderr.contains("undefined symbol: absent"), "{}", outcome.stderr);
}

#[test]
fn devices_lists_what_applications_get() {
    let pair = Driver::icd("pair").devices(&["GPU", "CPU"]).build();
    let environment =
        create_environment(&[build_fault_injection_driver("bad"), build_cpu_driver(), pair]);
    create_empty_file(&environment, "bad.crash");
    let table = "SELECTOR  TYPE  NAME    OPENCL  PLATFORM  UUID\n\
                 pair:0    gpu   pair 0  3.0     pair      -\n\
                 pair:1    cpu   pair 1  3.0     pair      -\n\
                 cpu:0     cpu   cpu     3.0     cpu       -\n";
    assert_eq!(environment.clshim(&["devices"]).succeed().stdout, table);
    let json =
        environment.clshim(&["devices", "--json"]).env("CLSHIM_DEVICES", "pair:cpu").succeed();
    let listed: Vec<Value> = serde_json::from_str(&json.stdout).unwrap();
    assert_eq!((listed.len(), &listed[0]["selector"]), (1, &"pair:1".into()));
    let nothing = environment.clshim(&["devices", "--json"]).env("CLSHIM_DEVICES", "fpga").run();
    assert_eq!((nothing.status.code(), nothing.stdout.trim()), (Some(1), "[]"));
}

mod pocl {
    use super::*;

    #[test]
    fn reports_each_fault_beside_a_working_driver() {
        let environment = TestEnvironment::with_pocl();
        let needed = Build::new("libneeded.so").shared().text("a.c", "int needed;").finish();
        let links = [
            format!("-L{}", needed.parent().unwrap().display()),
            "-Wl,--no-as-needed,-lneeded".into(),
        ];
        let unresolved = Driver::icd("unresolved").into_build().args(links).finish();
        let mut foreign = fs::read(build_gpu_driver("good")).unwrap();
        foreign[18] = 243;
        fs::write(environment.path("foreign.so"), foreign).unwrap();
        let none = Driver::icd("none").define("PLATFORMS", "0").build();
        let drivers = [
            "".into(),
            "libgone.so".into(),
            unresolved,
            environment.path("foreign.so"),
            none,
            build_empty_driver(),
        ];
        drivers
            .iter()
            .chain(&[
                build_fault_injection_driver("bad"),
                build_fault_injection_driver("one"),
                build_fault_injection_driver("two"),
            ])
            .for_each(|it| environment.register(it));
        ["bad.crash", "two.clash"]
            .iter()
            .for_each(|fault_file| create_empty_file(&environment, fault_file));
        let found = run_doctor(&mut create_doctor_command(&environment));
        // On a machine with a GPU that this user may not use, that is the likelier cause.
        assert_eq!(
            join_verdicts(&found["drivers"])
                .replace("permissions permissions", "no-platform no-device"),
            "unreadable stale missing-dependency wrong-architecture no-platform no-device crash ok clash ok"
        );
        assert_json_contains(&found["drivers"][2]["fix"], "libneeded.so");
        assert_json_contains(&found["drivers"][8]["cause"], "libone.so");
        assert_json_contains(&found["drivers"][8]["cause"], "option registered twice");
        assert_eq!(join_verdicts(&found["devices"]), "kernel-failed ok");
        assert_json_contains(&found["devices"][0]["cause"], "result 0 was 0, not 1");
        assert_eq!(found["works"], true);
    }

    #[test]
    fn a_driver_that_calls_its_own_exports_works() {
        let environment = TestEnvironment::with_pocl();
        environment.register("/usr/lib/oclgrind/liboclgrind-rt-icd.so".as_ref());
        assert_eq!(
            join_verdicts(&run_doctor(&mut create_doctor_command(&environment))["devices"]),
            "ok ok"
        );
        let mut alone = create_doctor_command(&environment);
        alone.env("CLSHIM_LIBRARY", "/usr/lib/oclgrind/liboclgrind-rt.so");
        assert_eq!(join_verdicts(&run_doctor(&mut alone)["devices"]), "ok");
    }
}
