//! The driver receives the calls that it would receive from another loader, and no others.

use std::path::PathBuf;

use crate::support::discovery::*;
use crate::support::{Build, Driver, OBSERVATION_MODES, Protocol, Run, TestEnvironment};

fn build_application(body: &str) -> PathBuf {
    let source = format!(
        "#include \"common.h\"\n#include <pthread.h>\n#include <sys/wait.h>\n#include <unistd.h>
        static cl_platform_id platform;
        void *count_devices(void *count) {{
          OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, count));
          return NULL;
        }}
        int main(void) {{ OK(clGetPlatformIDs(1, &platform, NULL)); {body} }}"
    );
    Build::new("application").text("application.c", &source).with_opencl().finish()
}

/// On 32-bit Arm, only this layout shows that a slot does not point at a constant.
fn build_with_separate_code(driver: Driver) -> PathBuf {
    driver.into_build().args(cfg!(target_arch = "arm").then_some("-Wl,-z,separate-code")).finish()
}

/// Returns a driver whose `clGetDeviceIDs` runs `statements` before it lists one device.
fn create_device_query_driver(name: &str, protocol: Protocol, statements: &str) -> Driver {
    Driver::new(name, protocol).source(&format!(
        "#include <stdlib.h>\n#include <unistd.h>
        cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                              cl_device_id *list, cl_uint *count) {{
          {statements}
          if (list) *list = fake_create(platform, 0, NULL);
          if (count) *count = 1;
          return CL_SUCCESS;
        }}"
    ))
}

#[test]
fn listing_one_platform_queries_neither_devices_nor_versions() {
    let platform_info = r#"cl_int clGetPlatformInfo(cl_platform_id platform, QUERY) {
      if (name != CL_PLATFORM_EXTENSIONS && name != CL_PLATFORM_ICD_SUFFIX_KHR) abort();
      REPLY_TEXT("cl_khr_icd");
    }"#;
    let application =
        build_application(r#"clGetExtensionFunctionAddressForPlatform(platform, "x");"#);
    for protocol in [Protocol::Icd, Protocol::Icd2, Protocol::Vendor] {
        let driver = create_device_query_driver("lazy", protocol, "abort();");
        let driver = build_with_separate_code(driver.source(platform_info));
        let environment = TestEnvironment::new();
        if protocol == Protocol::Vendor {
            environment.install(&driver, "libOpenCL.so");
        } else {
            let no_platform = Driver::icd("none").define("PLATFORMS", "0").build();
            [driver, "libgone.so".into(), no_platform]
                .iter()
                .for_each(|it| environment.register(it));
        }
        use_default_search(&environment, environment.command(&application)).succeed();
    }
}

#[test]
fn unsorted_platforms_are_not_queried_for_devices() {
    let drivers =
        ["a", "b"].map(|it| create_device_query_driver(it, Protocol::Icd, "abort();").build());
    let (environment, application) = (create_environment(&drivers[..1]), build_application(""));
    environment.command(&application).env("OCL_ICD_FILENAMES", &drivers[1]).succeed();
    environment.register(&drivers[1]);
    environment.command(&application).env("OCL_ICD_PLATFORM_SORT", "none").succeed();
}

#[test]
fn other_threads_wait_for_the_first_device_query() {
    let initialize = "static volatile int state;
        int expected = 0;
        if (__atomic_compare_exchange_n(&state, &expected, 1, 0, 5, 5)) usleep(50000), state = 2;
        if (state != 2) return CL_DEVICE_NOT_FOUND;";
    let application = build_application(
        "pthread_t threads[8];
        cl_uint counts[8];
        for (int i = 0; i < 8; i++) pthread_create(&threads[i], NULL, count_devices, &counts[i]);
        for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL), EXPECT(counts[i], 1);",
    );
    let driver = create_device_query_driver("racy", Protocol::Icd, initialize);
    TestEnvironment::with_driver(driver).command(application).succeed();
}

#[test]
fn a_sole_driver_without_devices_is_reported_and_can_be_replaced() {
    let environment = create_environment(&[build_empty_driver()]);
    let good = build_gpu_driver("good").display().to_string();
    let arguments = ["available", "reasons", "load", &good, "all"];
    assert_eq!(get_stdout(list_devices(&environment).args(arguments)), "0 / no-device  / 0 / good");
}

#[test]
fn a_missing_cache_directory_is_created() {
    let environment = create_environment(&[build_gpu_driver("good")]);
    for (variable, suffix) in [("XDG_CACHE_HOME", "clshim/drivers"), ("CLSHIM_CACHE", "drivers")] {
        let directory = environment.path(variable).join("a/b/c/d/e");
        list_devices(&environment).env(variable, &directory).succeed();
        assert!(directory.join(suffix).is_dir());
    }
}

#[test]
fn functions_beyond_the_reported_version_are_called() {
    let application = build_application(
        "session s = open_session();
        OK(clRetainDevice(s.device));
        EXPECT(!clCreateCommandQueueWithProperties(s.context, s.device, NULL, NULL), 0);
        EXPECT(clSetContextDestructorCallback(s.context, NULL, NULL), CL_INVALID_OPERATION);",
    );
    let driver = build_with_separate_code(Driver::icd("old").version("1.1", 137));
    let environment = create_environment(&[driver]);
    for mode in OBSERVATION_MODES {
        environment.command(&application).envs(mode.iter().copied()).succeed();
    }
}

#[test]
fn the_data_after_a_short_table_is_not_called() {
    let application = build_application(
        "cl_int status;
        clCreateCommandQueueWithProperties((cl_context)platform, NULL, NULL, &status);
        EXPECT(status, CL_INVALID_OPERATION);",
    );
    // The values of the slot of the function, and of the next one.
    for values in ["(void *)1, 0", "\"text\", 0", "fake_platforms, 0", "abort, 0", "trap, table"] {
        let source = format!(
            "#include <stdlib.h>\n#include <string.h>
            void trap(void) {{ abort(); }}
            void fake_on_start(void) {{
              static void *table[150] = {{[123] = {values}}};
              void **dispatch_pointer = (void **)fake_platforms;
              *dispatch_pointer = memcpy(table, *dispatch_pointer, SLOTS * sizeof *table);
            }}"
        );
        let driver = Driver::icd("short").version("1.2", 123).source(&source);
        TestEnvironment::with_driver(driver).command(&application).succeed();
    }
}

#[test]
fn each_change_of_a_slot_is_seen() {
    let source = "static cl_int second(cl_command_queue queue) { return -2; }
        cl_int clFlush(cl_command_queue queue) { (*(void ***)queue)[46] = second; return -1; }";
    let application = build_application(
        "session s = open_session();
        void **slot = *(void ***)s.queue + 46, *finish = slot[1];
        EXPECT(clFlush(s.queue), -1);
        void *values[] = {*slot, finish, NULL, clFlush};
        cl_int expected[] = {-2, CL_SUCCESS, CL_INVALID_OPERATION, CL_INVALID_OPERATION};
        for (int i = 0; i < 16; i++) *slot = values[i / 2 % 4], EXPECT(clFlush(s.queue), expected[i / 2 % 4]);",
    );
    let environment = TestEnvironment::with_driver(Driver::icd("changing").source(source));
    for mode in OBSERVATION_MODES {
        environment.command(&application).envs(mode.iter().copied()).succeed();
    }
}

#[test]
fn a_sentinel_that_the_driver_returns_as_a_handle_is_not_dereferenced() {
    let source = "cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
        return (cl_mem)-1;
    }";
    let application =
        build_application("EXPECT(clCreateBuffer(open_session().context, 0, 4, NULL, NULL), -1);");
    let environment = TestEnvironment::with_driver(Driver::icd("sentinel").source(source));
    for mode in OBSERVATION_MODES {
        environment.command(&application).envs(mode.iter().copied()).succeed();
    }
}

mod host {
    use super::*;

    #[test]
    fn exceptions_pass_from_the_driver_to_the_application() {
        let source = r#"
            #undef _GNU_SOURCE
            #include "common.h"
            extern "C" void throw_exception() { throw 7; }
            int main() {
              cl_platform_id platform;
              cl_uint count, caught_count = 0;
              OK(clGetPlatformIDs(1, &platform, NULL));
              for (int i = 0; i < 100; i++)
                try { clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count); } catch (int) { caught_count++; }
              EXPECT(caught_count, 100);
            }"#;
        let build = Build::new("catcher").text("catcher.cpp", source);
        let application =
            build.args(["catcher.cpp", "-rdynamic", "-lstdc++"]).with_opencl().finish();
        let statements = "void throw_exception(void); throw_exception();";
        let driver = create_device_query_driver("throwing", Protocol::Icd, statements);
        TestEnvironment::with_driver(driver).command(application).succeed();
    }

    #[test]
    fn a_driver_that_crashed_in_its_first_device_query_is_skipped() {
        let bad = create_device_query_driver("bad", Protocol::Icd, "abort();").build();
        for order in ["devices", "none"] {
            let environment = create_environment(&[bad.clone(), build_gpu_driver("good")]);
            let mut command = list_devices(&environment);
            assert!(!command.env("OCL_ICD_PLATFORM_SORT", order).run().status.success());
            let outcome = command.succeed();
            assert_eq!(outcome.stdout, "good");
            assert_one_line(&outcome.stderr, &["libbad.so", "signal 6"]);
        }
    }
}

mod pocl {
    use super::*;

    #[test]
    fn a_child_that_is_forked_after_listing_platforms_can_compute() {
        let application = build_application(
            "int status, input = 7, output = 0;
            if (fork()) return wait(&status), status != 0;
            alarm(60);
            session s = open_session();
            cl_mem buffer = clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, sizeof input, &input, NULL);
            OK(clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, 0, sizeof output, &output, 0, NULL, NULL));
            EXPECT(output, input);",
        );
        let environment = TestEnvironment::with_pocl();
        for mode in OBSERVATION_MODES {
            environment.command(&application).envs(mode.iter().copied()).succeed();
        }
    }
}
