//! Which drivers are found, and in what order.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::support::discovery::*;
use crate::support::{
    Build, Driver, Protocol, Run, TestEnvironment, get_library_directory, get_library_path,
    get_project_root,
};
use clshim::config::Setting;

fn build_vendor_driver(name: &str) -> PathBuf {
    Driver::new(name, Protocol::Vendor).build()
}

fn join_paths(paths: &[&Path]) -> std::ffi::OsString {
    std::env::join_paths(paths).unwrap()
}

/// Builds a mock of ocl-icd with the prefix `directory`. Loading it traps.
fn build_generic_loader(directory: &Path) -> PathBuf {
    let source = format!(
        "const char *strings[] = {{{:?}, \"clIcdGetPlatformIDsKHR\"}};
         __attribute__((constructor)) static void opened(void) {{ __builtin_trap(); }}",
        directory.join("etc/OpenCL/vendors")
    );
    Build::new("libOpenCL.so.1").shared().text("loader.c", &source).finish()
}

#[test]
fn reads_icd_files_with_any_encoding_and_line_ending() {
    let path = build_gpu_driver("good").display().to_string();
    let utf16 = format!("\u{feff}{path}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = ["{}", "{}\r\n", "{}\r", "\n\t{} \n\n", "\u{feff}{}\n", "# ours\n{}\nmore\n"];
    for text in texts.map(|text| text.replace("{}", &path).into_bytes()).into_iter().chain([utf16])
    {
        let environment = TestEnvironment::new();
        fs::write(environment.path("vendors/a.icd"), &text).unwrap();
        assert_eq!(get_stdout(&mut list_devices(&environment)), "good", "{}", text.escape_ascii());
    }
}

#[test]
fn skips_invalid_candidates_and_reports_the_reasons() {
    let environment = TestEnvironment::new();
    let file = |name: &str| environment.path(&format!("vendors/-{name}.icd"));
    fs::write(file("blank"), " \n").unwrap();
    fs::create_dir(file("directory")).unwrap();
    fs::File::create(file("huge")).unwrap().set_len(1 << 36).unwrap();
    let pipe = std::ffi::CString::new(file("pipe").to_str().unwrap()).unwrap();
    // SAFETY: a string.
    assert_eq!(unsafe { libc::mkfifo(pipe.as_ptr(), 0o600) }, 0);
    fs::copy(get_library_path(), environment.path("copy.so")).unwrap();
    let none = Driver::icd("none").define("PLATFORMS", "0").build();
    let library_names = ["libgone.so", "libm.so.6", "libOpenCL.so.1"].map(PathBuf::from);
    let drivers = [
        environment.path("copy.so"),
        file("pipe"),
        none,
        build_gpu_driver("good"),
        build_gpu_driver("good"),
    ];
    library_names.iter().chain(&drivers).for_each(|driver| environment.register(driver));
    let outcome = list_devices(&environment).args(["all", "reasons"]).succeed();
    let reasons = "stale not-a-driver loader loader not-a-driver no-platform duplicate";
    assert_eq!(outcome.stdout, format!("good\n{}{reasons} \n", "unreadable ".repeat(4)));
    assert_eq!(outcome.stderr, "");
}

#[test]
fn a_truncated_library_does_not_crash_the_application() {
    let environment = create_environment(&["libcut.so".into(), build_gpu_driver("good")]);
    let contents = fs::read(build_gpu_driver("other")).unwrap();
    for length in [0, 30, 100, 1000, 5000] {
        fs::write(environment.path("lib/libcut.so"), &contents[..length]).unwrap();
        let mut command = list_devices(&environment);
        command.env("OPENCL_LAYERS", "libcut.so").env("CLSHIM_PROBE", "never");
        assert_eq!(get_stdout(&mut command), "good", "{length}");
    }
    assert_eq!(
        get_stdout(list_devices(&environment).args(["all", "reasons"])),
        "good / not-a-driver"
    );
    // The section headers come last, and the system's loader needs none.
    fs::write(environment.path("lib/libcut.so"), &contents[..contents.len() - 100]).unwrap();
    assert_eq!(get_stdout(&mut list_devices(&environment)), "other|good");
}

#[test]
fn the_icd_file_extension_is_case_insensitive() {
    let environment = create_environment(&[build_gpu_driver("good")]);
    fs::rename(environment.path("vendors/00.icd"), environment.path("vendors/GOOD.ICD")).unwrap();
    for choice in ["vendors", "vendors/GOOD.ICD"] {
        assert_eq!(get_stdout(list_devices(&environment).env("OCL_ICD_VENDORS", choice)), "good");
    }
}

#[test]
fn sorts_gpu_platforms_first_by_default() {
    let environment =
        create_environment(&[build_empty_driver(), build_cpu_driver(), build_gpu_driver("good")]);
    assert_eq!(get_stdout(&mut list_devices(&environment)), "good|cpu|-");
    assert_eq!(
        get_stdout(list_devices(&environment).env("OCL_ICD_PLATFORM_SORT", "none")),
        "-|cpu|good"
    );
    let first = join_paths(&[&build_cpu_driver(), &build_gpu_driver("other")]);
    assert_eq!(
        get_stdout(list_devices(&environment).env("OCL_ICD_FILENAMES", first)),
        "cpu|other|good|-"
    );
    for (index, device) in [("0", "good"), ("1", "cpu"), ("3", "error -32"), ("x", "error -32")] {
        let mut command = list_devices(&environment);
        command.arg("default-context").env("OCL_ICD_DEFAULT_PLATFORM", index);
        assert_eq!(get_stdout(&mut command), device);
    }
}

#[test]
fn accepts_every_form_of_ocl_icd_vendors() {
    let environment = create_environment(&[build_gpu_driver("good"), build_cpu_driver()]);
    environment.install(&build_gpu_driver("other"), "libother.so");
    let file = environment.path("vendors/01.icd").display().to_string();
    let forms =
        [("vendors", "good|cpu"), (&file, "cpu"), ("01.icd", "cpu"), ("libother.so", "other")];
    for (value, devices) in forms.into_iter().chain([("", "good|cpu"), ("gone/", NO_PLATFORM)]) {
        let mut command = use_default_search(&environment, list_devices(&environment));
        assert_eq!(get_stdout(command.env("OCL_ICD_VENDORS", value)), devices, "{value}");
    }
}

#[test]
fn requires_cl_khr_icd_unless_it_is_assumed() {
    let environment =
        TestEnvironment::with_driver(Driver::icd("unlisted").define("EXTENSIONS", "\"\""));
    assert_eq!(get_stdout(&mut list_devices(&environment)), NO_PLATFORM);
    assert_eq!(
        get_stdout(list_devices(&environment).env("OCL_ICD_ASSUME_ICD_EXTENSION", "1")),
        "unlisted"
    );
}

#[test]
fn an_explicit_library_list_replaces_the_search() {
    let environment = create_environment(&[build_gpu_driver("good")]);
    let libraries = join_paths(&[
        "libgone.so".as_ref(),
        &get_library_path(),
        &build_empty_driver(),
        &build_vendor_driver("direct"),
        &build_cpu_driver(),
    ]);
    let mut command = list_devices(&environment);
    command.env("CLSHIM_LIBRARY", libraries).args(["all", "finish", "reasons"]);
    assert_eq!(get_stdout(&mut command), "direct / 0 / stale loader no-device");
    assert_eq!(
        get_stdout(list_devices(&environment).env("CLSHIM_LIBRARY", "libgone.so")),
        NO_PLATFORM
    );
}

#[test]
fn prefers_a_vendor_libopencl_but_skips_loaders() {
    let environment = create_environment(&[build_gpu_driver("good")]);
    let directories = ["copy", "loader"].map(|name| environment.path(name));
    directories.iter().for_each(|directory| fs::create_dir(directory).unwrap());
    fs::copy(get_library_path(), directories[0].join("libOpenCL.so")).unwrap();
    fs::copy(build_generic_loader("/nowhere".as_ref()), directories[1].join("libOpenCL.so.1"))
        .unwrap();
    environment.install(&build_vendor_driver("direct"), "libOpenCL.so");
    let list_with_directory = |directory: &Path| {
        let path = join_paths(&[&get_library_directory(), directory, &environment.path("lib")]);
        get_stdout(
            use_default_search(&environment, list_devices(&environment))
                .env("LD_LIBRARY_PATH", path),
        )
    };
    assert_eq!(list_with_directory(&directories[0]), "direct");
    assert_eq!(list_with_directory(&directories[1]), "good");
    assert_eq!(get_stdout(&mut list_devices(&environment)), "good");
    assert_eq!(
        get_stdout(
            use_default_search(&environment, list_devices(&environment))
                .env("CLSHIM_DEVICES", "good:*")
        ),
        "good"
    );
    fs::remove_file(environment.path("vendors/00.icd")).unwrap();
    assert_eq!(list_with_directory(&directories[1]), "direct");
}

#[test]
fn falls_back_to_mobile_libraries_when_no_icd_has_a_device() {
    let android = Driver::new("phone", Protocol::Android).build();
    let direct = build_vendor_driver("phone");
    let names = ["libGLES_mali.so", "libmali.so", "libOpenCL-pixel.so", "libOpenCL-car.so"];
    for (name, library) in names.into_iter().zip([&direct, &direct, &android, &android]) {
        let environment = create_environment(&[build_empty_driver()]);
        environment.install(library, name);
        assert_eq!(
            get_stdout(
                use_default_search(&environment, list_devices(&environment))
                    .args(["all", "finish"])
            ),
            "phone / 0"
        );
        environment.register(&build_cpu_driver());
        assert_eq!(
            get_stdout(&mut use_default_search(&environment, list_devices(&environment))),
            "cpu|-"
        );
    }
    assert_eq!(get_stdout(&mut list_devices(&create_environment(&[direct]))), "phone");
}

#[test]
fn searches_the_android_vendor_namespace_last() {
    let source = "#include <dlfcn.h>\n#include <string.h>
        void *android_load_sphal_library(const char *name, int flags) {
          return strcmp(name, \"libGLES_mali.so\") ? NULL : dlopen(\"libfenced.so\", flags);
        }";
    let environment = TestEnvironment::new();
    let support = Build::new("libvndksupport.so").shared().text("support.c", source).finish();
    environment.install(&support, "libvndksupport.so");
    environment.install(&build_vendor_driver("phone"), "libfenced.so");
    assert_eq!(
        get_stdout(&mut use_default_search(&environment, list_devices(&environment))),
        "phone"
    );
    let with_icd = create_environment(&[build_cpu_driver()]);
    with_icd.install(&build_generic_loader("/".as_ref()), "libvndksupport.so");
    assert_eq!(get_stdout(&mut use_default_search(&with_icd, list_devices(&with_icd))), "cpu");
}

#[test]
fn nvidias_driver_needs_no_icd_file() {
    let environment = create_environment(&[build_cpu_driver()]);
    environment.install(&build_fault_injection_driver("green"), "libnvidia-opencl.so.1");
    environment.install(&build_generic_loader("/".as_ref()), "libOpenCL.so.1");
    assert_eq!(
        get_stdout(
            use_default_search(&environment, list_devices(&environment))
                .env("CLSHIM_DEVICES", "cpu:*")
        ),
        "cpu"
    );
    assert_eq!(
        get_stdout(
            use_default_search(&environment, list_devices(&environment))
                .env("CLSHIM_DEVICES", "pocl:*")
        ),
        NO_PLATFORM
    );
    assert_eq!(count_driver_starts(&environment, "green"), 0);
    assert_eq!(
        get_stdout(&mut use_default_search(&environment, list_devices(&environment))),
        "green|cpu"
    );
    environment.register("/gone/libnvidia-opencl.so.1".as_ref());
    let with_reasons = || {
        get_stdout(
            use_default_search(&environment, list_devices(&environment)).args(["all", "reasons"]),
        )
    };
    assert_eq!(with_reasons(), "green|cpu / stale");
    environment.register("libnvidia-opencl.so.1".as_ref());
    assert_eq!(with_reasons(), "green|cpu / stale");
}

#[test]
fn without_a_driver_one_line_lists_the_candidates() {
    let environment = create_environment(&["libgone.so".into()]);
    let outcome = use_default_search(&environment, list_devices(&environment))
        .args(["available", "all", "all"])
        .succeed();
    assert_eq!(outcome.stdout, "0\nerror -1001\nerror -1001\n");
    assert_one_line(&outcome.stderr, &["libgone.so", "00.icd", "libmali.so"]);
    assert_eq!(list_devices(&environment).env("CLSHIM_LOG", "off").succeed().stderr, "");
    assert_eq!(list_devices(&environment).args(["available", "reasons"]).succeed().stderr, "");
}

#[test]
fn the_c_api_selects_drivers_and_devices() {
    let environment = create_environment(&[build_gpu_driver("good"), build_cpu_driver()]);
    let direct = build_vendor_driver("direct").display().to_string();
    let loads = ["load", "libgone.so", "load", &direct, "all", "load", &direct, "available"];
    assert_eq!(get_stdout(list_devices(&environment).args(loads)), "-1001 / 0 / direct / -59 / 1");
    let sets = "set CLSHIM_DEVICES cpu set CLSHIM_NONSENSE 1 all set CLSHIM_DEVICES gpu";
    let mut command = list_devices(&environment);
    command.args(sets.split(' ')).env("CLSHIM_DEVICES", "gpu");
    assert_eq!(get_stdout(&mut command), "0 / -30 / cpu / -59");
}

#[test]
fn supports_the_loader_info_query_and_traces_discovery() {
    let environment = create_environment(&[build_gpu_driver("good"), "libgone.so".into()]);
    let info = concat!("OpenCL 3.1;", env!("CARGO_PKG_VERSION"), ";clshim;clshim;");
    assert_eq!(get_stdout(list_devices(&environment).arg("loader-info")), info);
    for (name, value) in
        [("CLSHIM_TRACE", "basic"), ("OCL_ICD_ENABLE_TRACE", "True"), ("OCL_ICD_DEBUG", "2")]
    {
        let trace = list_devices(&environment).env(name, value).succeed().stderr;
        assert!(trace.contains("libgone.so") && trace.contains("good:0 (gpu \"good\")"), "{trace}");
    }
}

#[test]
fn concurrent_first_calls_initialize_the_driver_once() {
    let environment = create_environment(&[build_fault_injection_driver("slow_driver")]);
    create_empty_file(&environment, "slow_driver.slow");
    assert_eq!(get_stdout(list_devices(&environment).arg("race")), "32");
    assert_eq!(count_driver_starts(&environment, "slow_driver"), 1);
}

#[test]
fn an_initializing_driver_may_call_the_loader_from_any_thread() {
    let source = r#"
        #include <dlfcn.h>
        #include <pthread.h>
        #include <semaphore.h>
        #include <stdlib.h>
        #define LOADER_EXPORT(name) ((__typeof__(name) *)dlsym(dlopen(NULL, RTLD_LAZY), #name))
        static __typeof__(clGetPlatformIDs) *list;
        static sem_t done;
        static void *call_back(void *platform) {
          cl_uint count = 9;
          char name[32];
          if (list(0, NULL, &count) != CL_PLATFORM_NOT_FOUND_KHR || count) abort();
          if (platform && LOADER_EXPORT(clGetPlatformInfo)(platform, CL_PLATFORM_NAME, sizeof name, name, NULL)) abort();
          sem_post(&done);
          return NULL;
        }
        static void from_all_threads(void *platform) {
          pthread_t thread;
          list = LOADER_EXPORT(clGetPlatformIDs);
          pthread_create(&thread, NULL, call_back, platform);
          sem_wait(&done);
          pthread_join(thread, NULL);
          call_back(platform);
          sem_wait(&done);
        }
        __attribute__((constructor)) static void on_load(void) { from_all_threads(NULL); }
        void fake_on_start(void) { from_all_threads(fake_platforms); }"#;
    for protocol in [Protocol::Icd, Protocol::Vendor] {
        let driver = Driver::new("reentrant", protocol).source(source).build();
        let outcome = list_devices(&TestEnvironment::new()).env("CLSHIM_LIBRARY", driver).succeed();
        assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("reentrant", ""));
    }
}

#[test]
fn a_dispatch_table_that_points_to_the_loader_does_not_recurse() {
    let source = r#"
        #include <dlfcn.h>
        #define LOADER_EXPORT(name) ((__typeof__(name) *)dlsym(dlopen(NULL, RTLD_LAZY), #name))
        static cl_int relay(cl_command_queue queue) { return LOADER_EXPORT(clFinish)(queue); }
        void fake_on_start(void) { ((void **)fake_platforms[0].dispatch_pointer)[47] = RELAYS ? relay : LOADER_EXPORT(clFinish); }
        void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
          return LOADER_EXPORT(clGetExtensionFunctionAddressForPlatform)(platform, name);
        }"#;
    for relays in ["0", "1"] {
        let environment = TestEnvironment::with_driver(
            Driver::icd("echo").source(source).define("RELAYS", relays),
        );
        assert_eq!(get_stdout(list_devices(&environment).args(["finish", "finish"])), "-59 / -59");
    }
}

#[test]
fn the_manual_lists_every_setting() {
    let manual = fs::read_to_string(get_project_root().join("docs/drivers.md")).unwrap();
    let row = |it: &Setting| format!("| `{}` | {} |\n", it.name(), it.help());
    let table = format!(
        "| Variable | Meaning |\n|---|---|\n{}",
        Setting::ALL.iter().map(row).collect::<String>()
    );
    assert!(manual.ends_with(&table), "docs/drivers.md must end with:\n{table}");
}

mod host {
    use super::*;

    #[test]
    fn a_joined_thread_without_driver_frames_does_not_deadlock() {
        let source = r#"
        #include <dlfcn.h>
        #include <pthread.h>
        void fake_on_start(void) {
          pthread_t thread;
          pthread_create(&thread, NULL, dlsym(dlopen(NULL, RTLD_LAZY), "clFinish"), NULL);
          pthread_join(thread, NULL);
        }"#;
        assert_eq!(
            get_stdout(&mut list_devices(&TestEnvironment::with_driver(
                Driver::icd("reentrant").source(source)
            ))),
            "reentrant"
        );
    }

    /// The executable is set-group-ID to a supplementary group or, for root, to group 65534.
    #[test]
    fn a_privileged_application_ignores_every_variable() {
        let environment = create_environment(&[build_fault_injection_driver("untrusted")]);
        environment.install(&build_fault_injection_driver("untrusted"), "libnvidia-opencl.so.1");
        environment.install(&build_fault_injection_driver("untrusted"), "libOpenCL.so");
        let build = Build::new("list_devices").file("tests/programs/list_devices.c").with_opencl();
        let built =
            build.args([format!("-Wl,-rpath,{}", get_library_directory().display())]).finish();
        let program = tempfile::NamedTempFile::new_in(crate::support::get_scratch_directory())
            .unwrap()
            .into_temp_path();
        fs::copy(built, &program).unwrap();
        let mut groups = [0; 256];
        // SAFETY: `groups` has capacity for 256 entries.
        let (count, own) = unsafe { (libc::getgroups(256, groups.as_mut_ptr()), libc::getegid()) };
        let others =
            groups[..count as usize].iter().copied().chain([65534]).filter(|&id| id != own);
        let group =
            others.clone().find(|&id| std::os::unix::fs::chown(&program, None, Some(id)).is_ok());
        group.expect("this test needs root, or a user with a second group");
        fs::set_permissions(&program, fs::Permissions::from_mode(0o2755)).unwrap();
        let mut command = environment.command(&program);
        for name in ["CLSHIM_LIBRARY", "OCL_ICD_FILENAMES", "OPENCL_LAYERS"] {
            command.env(name, build_fault_injection_driver("untrusted"));
        }
        command
            .env("CLSHIM_TRACE", "all")
            .env("CLSHIM_OUTPUT", "trace")
            .env("CLSHIM_CACHE", "cache");
        assert!(!get_stdout(&mut command).contains("untrusted"));
        for name in ["untrusted.starts", "trace", "cache", ".cache/clshim"] {
            assert!(!environment.path(name).exists(), "{name}");
        }
    }
}

mod pocl {
    use super::*;

    #[test]
    fn a_conda_application_gets_its_own_and_the_system_drivers() {
        let environment = TestEnvironment::new();
        fs::create_dir_all(environment.path("etc/OpenCL/vendors")).unwrap();
        fs::write(environment.path("etc/OpenCL/vendors/own.icd"), "libown.so").unwrap();
        environment.install(&Driver::icd("own").devices(&["CPU"]).build(), "libown.so");
        environment.install(&build_generic_loader(&environment.path("")), "libOpenCL.so.1");
        let with_run_path =
            Build::new("list_devices").file("tests/programs/list_devices.c").with_opencl();
        let built = with_run_path.args(["-Wl,-rpath,$ORIGIN/lib"]).finish();
        fs::copy(built, environment.path("list_devices")).unwrap();
        let mut command = environment.command(environment.path("list_devices"));
        command.env_remove("OCL_ICD_VENDORS").env("LD_LIBRARY_PATH", get_library_directory());
        let devices = get_stdout(command.env("CLSHIM_DEVICES", "own,pocl"));
        assert!(devices.starts_with("own|") && devices.len() > 6, "{devices}");
    }

    #[test]
    fn oclgrind_computes_beside_pocl() {
        let environment = TestEnvironment::with_pocl();
        environment.register("/usr/lib/oclgrind/liboclgrind-rt-icd.so".as_ref());
        assert!(get_stdout(&mut list_devices(&environment)).starts_with("Oclgrind Simulator|"));
        for choice in ["oclgrind:*", "!oclgrind:*"] {
            assert_eq!(
                get_stdout(
                    environment
                        .command(crate::support::build_program("launch"))
                        .env("CLSHIM_DEVICES", choice)
                ),
                "2"
            );
        }
    }
}
