/* Kernels, leaks, waits and errors that are easy to misattribute. The argument selects the case. */
#include "common.h"
#include <dlfcn.h>
#include <semaphore.h>
#include <unistd.h>

static session s;
static const char *source = "kernel void store(global int *data) { data[0] = VALUE; }";

static void launch(cl_kernel kernel, size_t size, cl_event after, cl_event *event) {
  OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &size, NULL, after != NULL, after ? &after : NULL, event));
}

static cl_kernel create_variant(const char *text, const char *options, cl_mem buffer) {
  cl_program program = build_program(s, text, options);
  size_t binary_size;
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof binary_size, &binary_size, NULL));
  cl_kernel kernel = create_kernel(program, "store");
  OK(clReleaseProgram(program) | clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  return kernel;
}

static void post_semaphore(cl_event event, cl_int status, void *semaphore) { sem_post(semaphore); }

static void launch_variants(cl_kernel first, cl_mem buffer) {
  cl_kernel others[] = {
      create_variant(source, "-DVALUE=1", buffer),
      create_variant(source, "-DVALUE=2", buffer),
      create_variant("kernel void store(global int *data) { data[1] = VALUE; }", "-DVALUE=1", buffer),
  };
  cl_event last;
  sem_t finished;
  for (int i = 0; i < 3; i++) {
    for (int j = 0; j < 3 - i; j++) launch(others[i], 1, NULL, NULL);
    OK(clReleaseKernel(others[i]));
  }
  launch(first, 2, NULL, &last);
  sem_init(&finished, 0, 0);
  OK(clSetEventCallback(last, CL_COMPLETE, post_semaphore, &finished) | clFlush(s.queue));
  sem_wait(&finished);
  exit(0);
}

static void launch_linked(cl_mem buffer) {
  const char *text = source;
  cl_program object = clCreateProgramWithSource(s.context, 1, &text, NULL, NULL);
  OK(clCompileProgram(object, 0, NULL, "-DVALUE=3", 0, NULL, NULL, NULL, NULL));
  cl_kernel kernel = create_kernel(clLinkProgram(s.context, 0, NULL, NULL, 1, &object, NULL, NULL, NULL), "store");
  OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  launch(kernel, 1, NULL, NULL);
  OK(clFinish(s.queue));
}

static void leak_references(cl_kernel kernel, cl_mem buffer) {
  cl_program program;
  void *address = NULL;
  OK(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
  OK(clRetainProgram(program) | clReleaseProgram(program));
  OK(clRetainProgram(program)); /* retain */
  OK(clRetainProgram(program) | clReleaseProgram(program));
  for (int i = 0; i < 3; i++)
    address = clEnqueueMapBuffer(s.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 8, 0, NULL, NULL, NULL); /* map */
  OK(clEnqueueUnmapMemObject(s.queue, buffer, address, 0, NULL, NULL) | clFinish(s.queue));
  EXPECT(clGetDeviceInfo(s.device, 0x4FFF, sizeof address, &address, NULL), CL_INVALID_VALUE);
  EXPECT(clGetDeviceInfo(s.device, CL_DEVICE_NAME, 1, &address, NULL), CL_INVALID_VALUE);
}

static void block_on_user_event(cl_kernel kernel) {
  cl_event set_event = clCreateUserEvent(s.context, NULL);
  cl_event unset_event = clCreateUserEvent(s.context, NULL); /* user event */
  clCreateUserEvent(s.context, NULL);
  launch(kernel, 1, set_event, NULL);
  launch(kernel, 1, unset_event, NULL);
  OK(clSetUserEventStatus(set_event, CL_COMPLETE));
  _exit(0);
}

static void enqueue_command_buffer(cl_kernel kernel) {
  void *(*create)() = clGetExtensionFunctionAddressForPlatform(s.platform, "clCreateCommandBufferKHR");
  cl_int (*add_launch)() = clGetExtensionFunctionAddressForPlatform(s.platform, "clCommandNDRangeKernelKHR");
  cl_int (*finalize)() = clGetExtensionFunctionAddressForPlatform(s.platform, "clFinalizeCommandBufferKHR");
  cl_int (*enqueue)() = clGetExtensionFunctionAddressForPlatform(s.platform, "clEnqueueCommandBufferKHR");
  void *commands = create(1, &s.queue, NULL, NULL);
  cl_event event;
  cl_ulong time;
  OK(add_launch(commands, NULL, NULL, kernel, 1, NULL, (size_t[]){1}, NULL, 0, NULL, NULL, NULL));
  OK(finalize(commands));
  OK(enqueue(0, NULL, commands, 0, NULL, &event));
  OK(clFinish(s.queue));
  EXPECT(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL), CL_PROFILING_INFO_NOT_AVAILABLE);
}

static void call_plugins(char **paths) {
  for (; *paths; paths++) {
    void *plugin = dlopen(*paths, RTLD_NOW);
    ((void (*)(cl_context))dlsym(plugin, "allocate"))(s.context);
    dlclose(plugin);
  }
}

int main(int argc, char **argv) {
  s = open_session();
  cl_mem buffer = create_buffer(s, 8);
  cl_kernel kernel = create_variant(source, "-DVALUE=1", buffer);
  if (!strcmp(argv[1], "variants")) launch_variants(kernel, buffer);
  if (!strcmp(argv[1], "linked")) launch_linked(buffer);
  if (!strcmp(argv[1], "references")) leak_references(kernel, buffer);
  if (!strcmp(argv[1], "user-event")) block_on_user_event(kernel);
  if (!strcmp(argv[1], "command-buffer")) enqueue_command_buffer(kernel);
  if (!strcmp(argv[1], "plugins")) call_plugins(argv + 2);
  OK(clReleaseKernel(kernel) | clReleaseMemObject(buffer));
  close_session(s);
}
