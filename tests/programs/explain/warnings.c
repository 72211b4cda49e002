/* Mistakes that get a warning before the driver sees them, and errors with an earlier cause. The
 * argument names the case. Each function is called correctly first, so that it has its fast path. */
#include "explained.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static session s;
static cl_program program;
static cl_kernel kernel;
static cl_mem buffer;
static char host_byte;

#define LAUNCH(kernel, count, list, event) \
  clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, SIZES(1), NULL, count, list, event)
#define READ(is_blocking) clEnqueueReadBuffer(s.queue, buffer, is_blocking, 0, 1, &host_byte, 0, NULL, NULL)

static void set_status(cl_int status) {
  char text[16];
  snprintf(text, sizeof text, "%d", status);
  setenv("STATUS", text, 1);
}

static void use_released_objects(void) {
  cl_event *events = malloc(2 * sizeof *events);
  OK(LAUNCH(kernel, 0, NULL, &events[0]));
  OK(LAUNCH(kernel, 0, NULL, &events[1]));
  OK(LAUNCH(kernel, 2, events, NULL));
  OK(clWaitForEvents(2, events));
  OK(clReleaseEvent(events[1]));
  OK(LAUNCH(kernel, 2, events, NULL));
  OK(clWaitForEvents(2, events));
  OK(clReleaseMemObject(buffer));
  OK(LAUNCH(kernel, 0, NULL, NULL));
  OK(READ(CL_TRUE));
  OK(clReleaseMemObject(buffer));
  OK(clSetKernelArg(kernel, 0, sizeof buffer, &(cl_mem){NULL}));
  OK(LAUNCH(kernel, 0, NULL, NULL));
  OK(clSetKernelArg(kernel, 1, sizeof buffer, &buffer));
  OK(LAUNCH(kernel, 0, NULL, NULL));
  OK(clSetKernelArg(create_kernel(program, "other"), 1, sizeof buffer, &buffer));
  OK(clReleaseKernel(kernel));
  OK(clSetKernelArg(kernel, 1, 0, NULL));
  OK(clReleaseCommandQueue(s.queue));
  OK(clFinish(s.queue));
  free(events);
}

static void use_freed_allocation(void) {
  char *live = clSVMAlloc(s.context, 0, 64, 0), *freed = clSVMAlloc(s.context, 0, 64, 0);
  OK(clSetKernelArgSVMPointer(kernel, 0, live));
  OK(clSetKernelArgSVMPointer(kernel, 0, freed + 8));
  clSVMFree(s.context, freed);
  OK(LAUNCH(kernel, 0, NULL, NULL));
  OK(clSetKernelArgSVMPointer(kernel, 0, live));
  OK(LAUNCH(kernel, 0, NULL, NULL));
}

static void CL_CALLBACK ignore_event(cl_event event, cl_int status, void *data) {}

static void use_valid_objects(void) {
  cl_event event;
  cl_int status;
  /* A callback that runs after the release may query its event. */
  for (int round = 0; round < 2; round++) {
    OK(LAUNCH(kernel, 0, NULL, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, ignore_event, NULL));
    OK(clReleaseEvent(event));
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  }
  /* A number equals a released handle. */
  cl_mem released = create_buffer(s, 8);
  OK(clSetKernelArg(kernel, 2, sizeof released, &released));
  OK(clReleaseMemObject(released));
  OK(LAUNCH(kernel, 0, NULL, NULL));
  /* The driver ignores a list that is not readable. */
  OK(LAUNCH(kernel, 1, mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), NULL));
  /* An unknown function may have returned the same handle for a new event. */
  OK(LAUNCH(kernel, 0, NULL, &event));
  OK(clReleaseEvent(event));
  EXPECT(clGetExtensionFunctionAddressForPlatform(s.platform, "clEnqueueUnknownFAKE") != NULL, 1);
  OK(clWaitForEvents(1, &event));
}

static void launch_after_fork(int should_launch) {
  if (fork() == 0) {
    OK(clReleaseMemObject(create_buffer(s, 8)));
    for (int i = 0; i < 2 * should_launch; i++) OK(LAUNCH(kernel, 0, NULL, NULL)), OK(clFinish(s.queue));
    _exit(0);
  }
  wait(NULL);
  OK(clFinish(s.queue));
}

static void check_kernel_faults(void) {
  cl_kernel first = create_kernel(program, "first"), second = create_kernel(program, "second");
  cl_event event;
  for (int i = 0; i < 1000; i++) OK(LAUNCH(i ? second : first, 0, NULL, NULL));
  OK(READ(CL_FALSE));
  const cl_int statuses[] = {CL_OUT_OF_RESOURCES, CL_INVALID_COMMAND_QUEUE, CL_OUT_OF_HOST_MEMORY, -9999, -1127};
  for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++) {
    set_status(statuses[i]);
    EXPLAINS(clFinish(s.queue), "last successful wait: \"first\", \"second\" on queue#1.");
    EXPLAINS(READ(CL_TRUE), "last successful wait: \"first\", \"second\" on queue#1.");
  }
  set_status(CL_SUCCESS);
  OK(READ(CL_TRUE));
  OK(LAUNCH(kernel, 0, NULL, &event));
  OK(LAUNCH(first, 0, NULL, NULL));
  OK(clWaitForEvents(1, &event));
  OK(clReleaseKernel(first));
  OK(clFinish(clCreateCommandQueue(s.context, s.device, 0, NULL)));
  set_status(CL_OUT_OF_RESOURCES);
  EXPLAINS(clFinish(s.queue), "last successful wait: \"first\" on queue#1.");
}

static void check_allocations(void) {
  OK(clReleaseMemObject(create_buffer(s, 8 << 20)));
  create_buffer(s, 2 << 20);
  set_status(CL_OUT_OF_RESOURCES);
  EXPLAINS(clCreateBufferWithProperties(s.context, NULL, 0, 1, NULL, NULL), "no rule...has 3145728 bytes (3 MiB) in 2 live");
  EXPLAINS(clCreateBufferWithProperties(s.context, NULL, 0, 2 << 20, NULL, NULL),
           "CL_OUT_OF_RESOURCES: the application has 3145728...requests 2097152...device has 4194304");
  create_buffer(s, 2 << 20);
  set_status(CL_MEM_OBJECT_ALLOCATION_FAILURE);
  EXPLAINS(LAUNCH(kernel, 0, NULL, NULL), "has 5242880 bytes (5 MiB) in 3 live memory objects; the device has 4194304");
}

static void check_advice(void) {
  cl_event event = NULL;
  EXPLAINS(clWaitForEvents(0, &event), "num_events is 0, but event_list must have at least one element.");
  EXPLAINS(clWaitForEvents(0, NULL), "skip the call");
  cl_int (*set_pointer)(cl_kernel, cl_uint, cl_ulong) =
      clGetExtensionFunctionAddressForPlatform(s.platform, "clSetKernelArgDevicePointerEXT");
  OK(set_pointer(kernel, 1, 4096));
  set_status(CL_INVALID_KERNEL_ARGS);
  EXPLAINS(LAUNCH(kernel, 0, NULL, NULL), "argument 2 is not set");
}

static void pass_nested_properties(void) {
  const cl_mem_properties device = (cl_mem_properties)(uintptr_t)s.device;
  const cl_mem_properties properties[] = {0x2051, device, device, 0, 0x2067, 9, 0};
  clCreateBufferWithProperties(s.context, properties, 0, 8, NULL, NULL);
  clGetDeviceInfo(s.device, CL_DEVICE_WARP_SIZE_NV, 0, NULL, &(size_t){0});
}

static void load_truncated_binary(void) {
  size_t size;
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  const unsigned char *binary = malloc(size);
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  EXPECT(clCreateProgramWithBinary(s.context, 1, &s.device, &size, &binary, NULL, NULL) != NULL, 1);
  clCreateProgramWithBinary(s.context, 1, &s.device, &(size_t){size / 3}, &binary, NULL, NULL);
}

int main(int argc, char **argv) {
  const char *name = argv[1];
  s = open_session_with_explanations();
  program = build_program(s, "kernel void fill(global int *a) { *a = 1; }", NULL);
  if (!strcmp(name, "binary")) return load_truncated_binary(), 0;
  kernel = create_kernel(program, "fill");
  buffer = create_buffer(s, 1 << 20);
  for (int round = 0; round < 2; round++) {
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(LAUNCH(kernel, 0, NULL, NULL));
    OK(READ(CL_FALSE));
    OK(clFinish(s.queue));
  }
  if (!strcmp(name, "released")) use_released_objects();
  if (!strcmp(name, "freed")) use_freed_allocation();
  if (!strcmp(name, "valid")) use_valid_objects(), launch_after_fork(0);
  if (!strcmp(name, "fork")) launch_after_fork(1);
  if (!strcmp(name, "faults")) check_kernel_faults();
  if (!strcmp(name, "allocations")) check_allocations();
  if (!strcmp(name, "advice")) check_advice();
  if (!strcmp(name, "properties")) pass_nested_properties();
  return mismatches;
}
