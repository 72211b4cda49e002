//! Layers, from `OPENCL_LAYERS` and `.lay` files.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::support::discovery::*;
use crate::support::{Build, Driver, OBSERVATION_MODES, Protocol, Run, TestEnvironment};

fn build_layer(name: &str, is_newer: bool, api: u32) -> PathBuf {
    let macros = [format!("-DNAME={name:?}"), format!("-DNEWER={}", u8::from(is_newer))];
    let build = Build::new(&format!("lib{name}.so")).shared().file("tests/fake/layer.c");
    build.args(macros).args([format!("-DAPI={api}")]).finish()
}

#[test]
fn the_last_loaded_is_called_first_and_a_repeat_is_ignored() {
    let [a, b, c] = ["a", "b", "c"].map(|name| build_layer(name, false, 100));
    let environment = TestEnvironment::new();
    fs::create_dir(environment.path("layers")).unwrap();
    fs::write(environment.path("layers/2.lay"), format!("{}\r\n", b.display())).unwrap();
    fs::write(environment.path("layers/1.lay"), a.to_str().unwrap()).unwrap();
    for protocol in [Protocol::Icd, Protocol::Icd2, Protocol::Vendor] {
        let mut command = list_devices(&environment);
        command.env("CLSHIM_LIBRARY", Driver::new("fake", protocol).build());
        command
            .env("OPENCL_LAYER_PATH", "layers")
            .env("OPENCL_LAYERS", env::join_paths([&c, &a]).unwrap());
        assert_eq!(get_stdout(command.args(["finish", "finish"])), "c>b>a>0 / c>b>a>0");
    }
}

#[test]
fn layers_are_deinitialized_outermost_first_after_the_exit_handlers() {
    let layers =
        [build_layer("a", false, 100), build_layer("n", true, 100), build_layer("m", true, 100)];
    let environment = create_environment(&[build_gpu_driver("good")]);
    let mut command = list_devices(&environment);
    command.env("OPENCL_LAYERS", env::join_paths(layers).unwrap());
    assert_eq!(
        get_stdout(command.args(["finish-at-exit", "finish"])),
        "m>n>a>0 / m>n>a>0m ends;n ends;"
    );
    let log = command.env("CLSHIM_TRACE", "calls").succeed().stderr;
    assert_eq!(log.matches("clFinish(").count(), 2, "{log}");
}

#[test]
fn a_bad_layer_is_named_and_skipped() {
    let environment = create_environment(&[build_gpu_driver("good")]);
    for bad in ["libgone.so".into(), "libm.so.6".into(), build_layer("future", false, 200)] {
        let layers = env::join_paths([&bad, &build_layer("a", false, 100)]).unwrap();
        let outcome =
            list_devices(&environment).arg("finish").env("OPENCL_LAYERS", layers).succeed();
        assert_eq!(outcome.stdout, "a>0\n");
        assert_one_line(&outcome.stderr, &[bad.to_str().unwrap()]);
    }
}

/// Builds a layer that has `definitions`, and whose initialization runs `statements` on `table`.
pub fn build_custom_layer(definitions: &str, statements: &str) -> PathBuf {
    let source = format!(
        "#include \"fake.h\"\n#include <CL/cl_icd.h>\n#include <stdio.h>\n#include <string.h>
        static cl_icd_dispatch table;
        static const cl_icd_dispatch *next;
        {definitions}
        cl_int clGetLayerInfo(QUERY) {{ *(cl_uint *)param_value = 100; return CL_SUCCESS; }}
        cl_int clInitLayer(cl_uint length, const void *target, cl_uint *own_length, void **own) {{
          next = target, *own_length = sizeof table / sizeof(void *), *own = &table;
          {statements}
          return CL_SUCCESS;
        }}
        cl_int clInitLayerWithProperties(cl_uint length, const void *target, cl_uint *own_length, void **own) {{
          return clInitLayer(length, target, own_length, own);
        }}"
    );
    Build::new("libcustom.so").shared().text("custom.c", &source).finish()
}

/// Returns a command that runs `source` under `layer`.
fn create_command(environment: &TestEnvironment, layer: &Path, source: &str) -> Command {
    let source = format!("#include \"common.h\"\n#include \"clshim.h\"\n{source}");
    let mut command =
        environment.command(Build::new("user").text("user.c", &source).with_opencl().finish());
    command.env("OPENCL_LAYERS", layer);
    command
}

#[test]
fn deinitialization_follows_destructors_and_fails_later_calls() {
    let layer = build_custom_layer(
        r#"static cl_command_queue last_queue;
        static cl_int flush(cl_command_queue queue) { printf("flush;"); return next->clFlush(last_queue = queue); }
        cl_int clDeinitLayer(void) { return printf("%d %d", next->clFlush(last_queue), clFlush(last_queue)), 0; }"#,
        "table.clFlush = flush;",
    );
    let source = "static session s;
        __attribute__((destructor)) static void flush(void) { OK(clFlush(s.queue)); }
        int main(void) { atexit(flush); s = open_session(); }";
    let environment = create_environment(&[build_gpu_driver("good")]);
    let mut command = create_command(&environment, &layer, source);
    assert_eq!(get_stdout(&mut command), "flush;flush;0 -59");
    assert_eq!(get_stdout(command.env("OCL_ICD_FORCE_LEGACY_TERMINATION", "1")), "flush;flush;");
}

#[test]
fn a_layers_own_addresses_are_used_although_our_exports_interpose_them() {
    let layer = build_custom_layer(
        r#"cl_int clFlush(cl_command_queue queue) { return -1; }
        cl_int clFinalizeCommandBufferKHR(cl_command_buffer_khr buffer) { return -2; }
        static cl_int retain(cl_command_buffer_khr buffer) { return -3; }
        static void *get_address(cl_platform_id platform, const char *name) {
          if (!strcmp(name, "clFinalizeCommandBufferKHR")) return clFinalizeCommandBufferKHR;
          if (!strcmp(name, "clRetainCommandBufferKHR")) return retain;
          return next->clGetExtensionFunctionAddressForPlatform(platform, name);
        }"#,
        "table.clFlush = clFlush, table.clGetExtensionFunctionAddressForPlatform = get_address;
        table.clEnqueueBarrier = next->clFinish;",
    );
    let source = r#"#define ADDRESS(name) ((__typeof__(&name))clGetExtensionFunctionAddressForPlatform(s.platform, #name))
        int main(void) {
          session s = open_session();
          EXPECT(clFlush(s.queue), -1);
          EXPECT(ADDRESS(clFinalizeCommandBufferKHR)((void *)8), -2);
          EXPECT(ADDRESS(clRetainCommandBufferKHR)((void *)8), -3);
          OK(clEnqueueBarrier(s.queue));
          OK(ADDRESS(clSetKernelArgMemPointerINTEL)(create_kernel(build_program(s, "", ""), "k"), 0, NULL));
        }"#;
    let environment = create_environment(&[build_gpu_driver("good")]);
    for mode in OBSERVATION_MODES {
        create_command(&environment, &layer, source).envs(mode.iter().copied()).succeed();
    }
    let log =
        create_command(&environment, &layer, source).env("CLSHIM_TRACE", "calls").succeed().stderr;
    assert!(log.contains("clSetKernelArgMemPointerINTEL("), "{log}");
}

#[test]
fn a_layer_may_provide_a_platform_with_or_without_a_driver() {
    let layer = build_custom_layer(
        r#"static cl_icd_dispatch functions, *object = &functions;
        static cl_int list_platforms(cl_uint capacity, cl_platform_id *list, cl_uint *count) {
          if (list) *list = (void *)&object;
          if (count) *count = 1;
          return CL_SUCCESS;
        }
        static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint capacity, cl_device_id *list, cl_uint *count) {
          return list_platforms(capacity, (void *)list, count);
        }
        static cl_int get_info(cl_device_id device, QUERY) {
          if (name != CL_DEVICE_NAME) return CL_INVALID_VALUE;
          if (param_value) strcpy(param_value, "own");
          if (param_value_size_ret) *param_value_size_ret = 4;
          return CL_SUCCESS;
        }"#,
        "table.clGetPlatformIDs = list_platforms;
        functions.clGetDeviceIDs = list_devices, functions.clGetDeviceInfo = get_info;",
    );
    for drivers in [vec![], vec![build_gpu_driver("good")]] {
        let environment = create_environment(&drivers);
        assert_eq!(get_stdout(list_devices(&environment).env("OPENCL_LAYERS", &layer)), "own");
    }
}

#[test]
fn the_device_class_lists_a_layers_wrapped_handles() {
    let layer = build_custom_layer(
        "static cl_device_id real_device;
        static cl_int list_devices(cl_platform_id platform, cl_device_type type, cl_uint capacity, cl_device_id *list, cl_uint *count) {
          cl_int status = next->clGetDeviceIDs(platform, type, capacity, list, count);
          if (list && !status) real_device = *list, *list = (void *)16;
          return status;
        }
        static cl_int get_info(cl_device_id device, QUERY) {
          if (device != (void *)16) return CL_INVALID_DEVICE;
          return next->clGetDeviceInfo(real_device, name, capacity, param_value, param_value_size_ret);
        }",
        "table.clGetDeviceIDs = list_devices, table.clGetDeviceInfo = get_info;",
    );
    let source = r#"int main(void) {
          const clshim_device *device = NULL;
          OK(clshim_list_devices("good:0", 1, &device, NULL));
          printf("%s %ld", device->name, (long)device->id);
        }"#;
    let environment = create_environment(&[build_gpu_driver("good")]);
    assert_eq!(get_stdout(&mut create_command(&environment, &layer, source)), "good 16");
}
