//! clshim as a layer of the system's loader, and of each loader in `CLSHIM_TEST_LOADERS`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::layers::build_custom_layer;
use crate::support::discovery::*;
use crate::support::{
    Build, Driver, OBSERVATION_MODES, Protocol, Run, TestEnvironment, get_library_path,
};

/// Returns a command that opens `loaders`, with the inner `layers` and clshim in `OPENCL_LAYERS`.
fn create_command(environment: &TestEnvironment, loaders: &[&Path], layers: &[&Path]) -> Command {
    let program = Build::new("open_loader").file("tests/programs/open_loader.c").finish();
    let (mut command, library) = (environment.command(program), get_library_path());
    let layers = env::join_paths(layers.iter().chain([&library.as_path()])).unwrap();
    command.args(loaders).env("OPENCL_LAYERS", layers).env("CLSHIM_TRACE", "calls");
    command
}

/// Asserts that the call log has the calls of `run_count` runs, each once.
#[track_caller]
fn assert_logged_once(log: &str, run_count: usize) {
    for name in ["clGetPlatformIDs", "clCreateContext", "clEnqueueNDRangeKernel", "clFinish"] {
        assert_eq!(log.matches(&format!(" {name}(")).count(), run_count, "{name} in {log}");
    }
}

#[test]
fn as_a_loader_it_skips_itself_and_its_copies_among_the_layers() {
    let environment = create_environment(&[build_gpu_driver("good")]);
    let copy = environment.path("libcopy.so");
    fs::copy(get_library_path(), &copy).unwrap();
    let log = create_command(&environment, &[&get_library_path()], &[&copy]).succeed().stderr;
    assert_logged_once(&log, 1);
    assert!(!log.contains("clshim:"), "{log}");
}

#[test]
fn a_library_that_only_links_against_clshim_is_not_a_layer() {
    let source = "int clFinish(void *); int finish(void) { return clFinish(0); }";
    let library = Build::new("libuser.so").shared().text("user.c", source).with_any_opencl();
    let environment = create_environment(&[build_gpu_driver("good")]);
    let outcome = list_devices(&environment).env("OPENCL_LAYERS", library.finish()).succeed();
    assert_one_line(&outcome.stderr, &["libuser.so", "no clGetLayerInfo"]);
}

mod host {
    use super::*;

    fn list_loaders() -> Vec<PathBuf> {
        let system = Command::new("cc").arg("-print-file-name=libOpenCL.so.1").succeed().stdout;
        let others = env::var_os("CLSHIM_TEST_LOADERS");
        others.iter().flat_map(env::split_paths).chain([system.trim().into()]).collect()
    }

    #[test]
    fn every_mode_sees_each_call_once_also_after_the_loader_is_closed() {
        for (loader, is_preloaded) in list_loaders().iter().flat_map(|it| [(it, false), (it, true)])
        {
            let environment = create_environment(&[build_gpu_driver("good")]);
            let run = |variables: &[(&str, &str)]| {
                let mut command = create_command(&environment, &[loader, loader], &[]);
                command.envs(is_preloaded.then(|| ("LD_PRELOAD", get_library_path())));
                let outcome = command.env("CLSHIM_TRACE", "").envs(variables.to_vec()).succeed();
                assert_eq!(outcome.stdout, "good -36\ngood -36\n");
                outcome.stderr
            };
            let [plain, errors, calls, ..] = OBSERVATION_MODES.map(run);
            assert_eq!(plain, "");
            assert!(errors.contains("clFlush") && errors.contains("open_loader.c:30"), "{errors}");
            assert_logged_once(&calls, 2);
            assert_eq!(calls.matches(" clSetKernelArgMemPointerINTEL(").count(), 2, "{calls}");
            assert!(environment.read("log").contains("running as a layer of /"));
            assert!(run(&[("CLSHIM_CHECK", "leaks")]).contains("open_loader.c:"));
        }
    }

    #[test]
    fn another_layer_keeps_its_entry_points_and_its_calls() {
        let layer = build_custom_layer(
            r#"static cl_int finish(cl_command_queue queue) { printf("layer;"); return next->clFinish(queue); }"#,
            "table.clFinish = finish;",
        );
        for loader in list_loaders() {
            let environment = create_environment(&[build_gpu_driver("good")]);
            let mut command = create_command(&environment, &[&loader], &[&layer]);
            let outcome = command.env("LD_PRELOAD", get_library_path()).succeed();
            assert_eq!(outcome.stdout, "layer;good -36\n");
            assert_logged_once(&outcome.stderr, 1);
        }
    }

    #[test]
    fn its_own_calls_do_not_reach_a_null_slot_through_another_layer() {
        let layer = build_custom_layer(
            "static cl_int get_info(cl_kernel kernel, cl_uint index, QUERY) {
              return next->clGetKernelArgInfo(kernel, index, name, capacity, param_value, param_value_size_ret);
            }",
            "table.clGetKernelArgInfo = get_info;",
        );
        let source = "void fake_on_start(void) { (*(void ***)fake_platforms)[102] = NULL; }";
        for loader in list_loaders() {
            let environment = TestEnvironment::with_driver(Driver::icd("old").source(source));
            let mut command = create_command(&environment, &[&loader], &[&layer]);
            command.env("CLSHIM_RECORD", "recording").env("CLSHIM_CHECK", "api");
            assert!(command.succeed().stdout.starts_with("old "));
        }
    }

    #[test]
    fn a_null_slot_is_an_error_although_the_host_would_crash() {
        let source = "void fake_on_start(void) { (*(void ***)fake_platforms)[47] = NULL; }";
        for loader in list_loaders() {
            let environment = TestEnvironment::with_driver(Driver::icd("old").source(source));
            let stdout = create_command(&environment, &[&loader], &[]).run().stdout;
            assert!(stdout.contains("(queue) is -59"), "{stdout}");
        }
    }

    #[test]
    fn a_slot_that_points_at_our_export_causes_no_loop() {
        let source = r#"#include <dlfcn.h>
            __attribute__((visibility("hidden"))) void fake_on_start(void) {
              void **table = *(void ***)fake_platforms;
              table[2] = dlsym(RTLD_DEFAULT, "clGetDeviceIDs"), table[47] = dlsym(RTLD_DEFAULT, "clFinish");
            }"#;
        let driver = Driver::icd("good").source(source).into_build();
        let driver = driver.text("exports.map", "{ global: cl*; local: *; };").finish();
        for loader in list_loaders() {
            let environment = create_environment(std::slice::from_ref(&driver));
            let mut command = create_command(&environment, &[&loader], &[]);
            assert_logged_once(&command.env("LD_PRELOAD", get_library_path()).succeed().stderr, 1);
        }
    }

    #[test]
    fn a_loader_below_clshim_and_a_second_copy_repeat_no_call() {
        for loader in list_loaders() {
            let environment = create_environment(&[build_gpu_driver("good")]);
            let copy = environment.path("libcopy.so");
            fs::copy(get_library_path(), &copy).unwrap();
            let mut two_copies = create_command(&environment, &[&loader], &[&copy]);
            assert_logged_once(&two_copies.succeed().stderr, 1);
            let mut nested = create_command(&environment, &[&get_library_path()], &[&copy]);
            assert_logged_once(&nested.env("CLSHIM_LIBRARY", &loader).succeed().stderr, 1);
        }
    }

    #[test]
    fn two_loaders_are_observed_in_either_order_unless_their_platforms_differ() {
        let (library, vendor) = (get_library_path(), Driver::new("own", Protocol::Vendor).build());
        for loader in list_loaders() {
            let environment = create_environment(&[build_gpu_driver("good")]);
            for loaders in [[&*library, &loader], [&loader, &library]] {
                assert_logged_once(
                    &create_command(&environment, &loaders, &[]).succeed().stderr,
                    2,
                );
            }
            let mut command = create_command(&environment, &[&library, &loader], &[]);
            let outcome = command.env("CLSHIM_LIBRARY", &vendor).succeed();
            assert_eq!(outcome.stdout, "own -36\ngood -36\n");
            assert!(outcome.stderr.contains("are not observed"), "{}", outcome.stderr);
        }
    }

    #[test]
    fn a_selector_is_reported_as_ineffective() {
        let environment = create_environment(&[build_gpu_driver("good")]);
        let mut command = create_command(&environment, &[&list_loaders()[0]], &[]);
        let outcome = command.env("CLSHIM_TRACE", "").env("CLSHIM_DEVICES", "cpu").succeed();
        assert_one_line(&outcome.stderr, &["CLSHIM_DEVICES has no effect"]);
    }
}
