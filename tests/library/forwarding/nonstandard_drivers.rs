//! Drivers whose tables are not one per platform, or point back to the loader.

use crate::support::{Build, Driver, OBSERVATION_MODES, Protocol, Run, TestEnvironment};

/// `s` holds a session for each platform, in the order of the drivers' names.
const PROGRAM: &str = r#"
#include "common.h"
static session s[8];
static void run(void);
int main(void) {
  cl_platform_id ids[8];
  cl_uint count;
  OK(clGetPlatformIDs(8, ids, &count));
  session *next = s;
  for (char letter = 'a'; letter <= 'z'; letter++)
    for (cl_uint i = 0; i < count; i++) {
      char name[32];
      OK(clGetPlatformInfo(ids[i], CL_PLATFORM_NAME, sizeof name, name, NULL));
      if (name[0] != letter) continue;
      OK(clGetDeviceIDs(next->platform = ids[i], CL_DEVICE_TYPE_ALL, 1, &next->device, NULL));
      next->context = clCreateContext(NULL, 1, &next->device, NULL, NULL, NULL);
      next->queue = clCreateCommandQueue(next->context, next->device, 0, NULL);
      next++;
    }
  for (int round = 0; round < 3; round++) run();
}
#define ADDRESS(i, name) ((__typeof__(&name))clGetExtensionFunctionAddressForPlatform(s[i].platform, #name))
"#;

/// Runs `body` three times in one process, in every observing mode.
#[track_caller]
fn check_in_every_mode(drivers: impl IntoIterator<Item = Driver>, body: &str) {
    let environment = TestEnvironment::new();
    drivers.into_iter().for_each(|driver| environment.register(&driver.build()));
    let source = format!("{PROGRAM} static void run(void) {{ {body} }}");
    let program = Build::new("odd").text("odd.c", &source).with_opencl().finish();
    for mode in OBSERVATION_MODES {
        environment.command(&program).envs(mode.iter().copied()).succeed();
    }
}

/// Buffers have a table of their own, made by `TABLE`, in which `clRetainMemObject` returns `MARK`.
const OWN_TABLE: &str = r#"
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
static cl_int retain(cl_mem buffer) { return MARK; }
cl_int clSetContextDestructorCallback(cl_context context, void (*callback)(cl_context, void *), void *data) { return MARK; }
cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
  static void **table;
  if (!table) table = memcpy(TABLE, fake_platforms[0].dispatch_pointer, SLOTS * sizeof *table);
  table[17] = retain;
  fake_object *buffer = fake_create(context, size, status);
  buffer->dispatch_pointer = table;
  return (cl_mem)buffer;
}"#;

#[test]
fn an_object_with_a_table_of_its_own_gets_that_table_and_its_own_drivers_version() {
    // What follows a short table is not a function.
    let in_library = "({ static void *own[200]; memset(own, 1, sizeof own); own; })";
    for table in [in_library, "memset(malloc(1600), 1, 1600)"] {
        for versions in [[("1.2", 123), ("3.0", 149)], [("3.0", 149), ("1.2", 123)]] {
            let drivers = ["a", "b"].into_iter().zip(versions).map(|(name, (version, slots))| {
                let mark = if version == "3.0" { "-30" } else { "-12" };
                let driver = Driver::icd(name).version(version, slots).define("TABLE", table);
                driver.define("MARK", mark).source(OWN_TABLE)
            });
            // The buffer stands in for any object whose table has a slot that is new in 3.0.
            let body = "for (int i = 0; i < 2; i++) {
                cl_mem buffer = create_buffer(s[i], 4);
                cl_int mark = clRetainMemObject(buffer);
                EXPECT(mark == -30 || mark == -12, 1);
                OK(clRetainMemObject((cl_mem)s[i].context));
                EXPECT(clSetContextDestructorCallback((cl_context)buffer, NULL, NULL), mark == -30 ? -30 : CL_INVALID_OPERATION);
            }";
            check_in_every_mode(drivers, body);
        }
    }
}

#[test]
fn platforms_that_share_a_table_have_the_functions_of_the_newest() {
    let source = r#"
    cl_int clGetPlatformInfo(cl_platform_id platform, QUERY) {
      if (name == CL_PLATFORM_NAME) REPLY_TEXT("a");
      if (name == CL_PLATFORM_VERSION && (void *)platform == fake_platforms) REPLY_TEXT("OpenCL 1.2 old");
      if (name == CL_PLATFORM_VERSION) REPLY_TEXT("OpenCL 3.0 new");
      REPLY_TEXT("cl_khr_icd");
    }"#;
    check_in_every_mode(
        [Driver::icd("a").define("PLATFORMS", "2").source(source)],
        "EXPECT(!clCreateCommandQueueWithProperties(s[1].context, s[1].device, NULL, NULL), 0);",
    );
}

#[test]
fn icd_2_platforms_dispatch_independently_of_the_dispatch_pointer() {
    let source = r#"
    #include <string.h>
    void *fake_function(const char *name);
    static cl_int first(cl_command_queue queue) { return -1; }
    static cl_int second(cl_command_queue queue) { return -2; }
    static cl_int set_loader_data(fake_object *platform, void *data) { platform->loader_data = data; return 0; }
    static void *look_up(void *platform, const char *name) {
      if (!strcmp(name, "clFlush") || !strcmp(name, "clRetainDevice")) return platform == fake_platforms ? first : second;
      return fake_function(name);
    }
    void *clGetExtensionFunctionAddress(const char *name) {
      if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return clGetPlatformIDs;
      if (!strcmp(name, "clIcdSetPlatformDispatchDataKHR")) return set_loader_data;
      return strcmp(name, "clIcdGetFunctionAddressForPlatformKHR") ? fake_function(name) : look_up;
    }
    cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_ulong bits, cl_int *status) {
      static cl_ulong tags[32] = {[0] = 0x4F50454E434C3331, [31] = 0x4F50454E434C3331};
      fake_object *queue = fake_create(context, bits, status);
      queue->dispatch_pointer = tags;
      return (void *)queue;
    }"#;
    check_in_every_mode(
        [Driver::new("a", Protocol::Icd2).define("PLATFORMS", "2").source(source)],
        "for (int i = 0; i < 2; i++) EXPECT(clRetainDevice(s[i].device), -1 - i), EXPECT(clFlush(s[i].queue), -1 - i);",
    );
}

/// The loader's function, as a driver that is linked without `-Bsymbolic` gets it.
const LOADER_EXPORT: &str = "#include <dlfcn.h>
#define LOADER_EXPORT(name) ((__typeof__(&name))dlsym(RTLD_DEFAULT, #name))\n";

#[test]
fn a_slot_that_holds_the_loader_export_is_an_error() {
    let source = "void fake_on_start(void) { ((void **)fake_platforms[0].dispatch_pointer)[46] = LOADER_EXPORT(clFlush); }";
    check_in_every_mode(
        [Driver::icd("a").source(LOADER_EXPORT).source(source)],
        "EXPECT(clFlush(s[0].queue), CL_INVALID_OPERATION); OK(clFinish(s[0].queue));",
    );
}

#[test]
fn infinite_recursion_through_the_loader_is_an_error() {
    let source = "
    cl_int clFlush(cl_command_queue queue) { return LOADER_EXPORT(clFlush)(queue); }
    cl_int clRetainDevice(cl_device_id device) { return LOADER_EXPORT(clRetainDeviceEXT)(device); }
    cl_int clRetainDeviceEXT(cl_device_id device) { return LOADER_EXPORT(clRetainDevice)(device); }
    cl_int clEnqueueBarrier(cl_command_queue queue) {
      cl_int status = LOADER_EXPORT(clEnqueueBarrier)(queue);
      LOADER_EXPORT(clGetDeviceIDs)((void *)fake_platforms, CL_DEVICE_TYPE_ALL, 0, NULL, &(cl_uint){0});
      LOADER_EXPORT(clCreateContextFromType)(NULL, CL_DEVICE_TYPE_CUSTOM, NULL, NULL, NULL);
      return status;
    }";
    check_in_every_mode(
        [Driver::icd("a").source(LOADER_EXPORT).source(source)],
        "EXPECT(clFlush(s[0].queue), CL_INVALID_OPERATION);
        EXPECT(clRetainDevice(s[0].device), CL_INVALID_OPERATION);
        EXPECT(clEnqueueBarrier(s[0].queue), CL_INVALID_OPERATION);",
    );
}

#[test]
fn a_driver_function_may_call_another_loader_export() {
    let source =
        "cl_int clFlush(cl_command_queue queue) { return LOADER_EXPORT(clFinish)(queue) - 5; }";
    check_in_every_mode(
        [Driver::icd("a").source(LOADER_EXPORT).source(source)],
        "EXPECT(clFlush(s[0].queue), -5);",
    );
}

/// Two platforms, each with its own function to make command buffers, and one to finalize them.
const COMMAND_BUFFERS: &str = r#"
#include <string.h>
static void *first(cl_uint count, void *queues, void *properties, cl_int *status) { return (void *)(16 * MARK); }
static void *second(cl_uint count, void *queues, void *properties, cl_int *status) { return (void *)(16 * MARK + 8); }
cl_int clFinalizeCommandBufferKHR(cl_command_buffer_khr buffer) { return -MARK; }
void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
  if (!strcmp(name, "clCreateCommandBufferKHR") || !strcmp(name, "clUnheardOfFAKE"))
    return (void *)platform == fake_platforms ? first : second;
  return clGetExtensionFunctionAddress(name);
}"#;

#[test]
fn extension_functions_are_each_platforms_own() {
    let driver = |name, platforms, mark| {
        Driver::icd(name)
            .define("PLATFORMS", platforms)
            .define("MARK", mark)
            .source(COMMAND_BUFFERS)
    };
    let body = r#"
    __typeof__(&clCreateCommandBufferKHR) clUnheardOfFAKE;
    long handles[] = {16, 24, 32};
    for (int i = 0; i < 3; i++) {
      clUnheardOfFAKE = clGetExtensionFunctionAddressForPlatform(s[i].platform, "clUnheardOfFAKE");
      EXPECT(clUnheardOfFAKE(1, &s[i].queue, NULL, NULL), handles[i]);
      cl_command_buffer_khr buffer = ADDRESS(i, clCreateCommandBufferKHR)(1, &s[i].queue, NULL, NULL);
      EXPECT(buffer, handles[i]);
      EXPECT(ADDRESS(i, clFinalizeCommandBufferKHR)(buffer), i < 2 ? -1 : -2);
    }
    EXPECT(ADDRESS(3, clCreateCommandBufferKHR), NULL);"#;
    check_in_every_mode([driver("a", "2", "1"), driver("b", "1", "2"), Driver::icd("c")], body);
}

#[test]
fn the_loaders_own_functions_check_their_arguments_and_default_to_the_first_platform() {
    let body = "
    cl_platform_id first;
    OK(clGetPlatformIDs(1, &first, NULL));
    cl_device_id device, expected = s[first == s[1].platform].device;
    cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
    OK(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL));
    EXPECT(device, expected);
    EXPECT(clGetPlatformIDs(0, &first, NULL), CL_INVALID_VALUE);
    EXPECT(clGetPlatformIDs(0, NULL, NULL), CL_INVALID_VALUE);
    EXPECT(clGetExtensionFunctionAddress(NULL), NULL);
    EXPECT(clGetExtensionFunctionAddressForPlatform(NULL, NULL), NULL);
    OK(clUnloadCompiler());";
    check_in_every_mode([Driver::icd("a"), Driver::new("b", Protocol::Icd2)], body);
}
