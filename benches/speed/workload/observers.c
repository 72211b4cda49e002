/* Hooks and subscribers that only count, so that their cost is clshim's. */
#include "workload.h"
/* After `workload.h`, which sets the OpenCL version. */
#include <dlfcn.h>

#include "clshim.h"

#ifdef LINKED_STATICALLY
#define CLSHIM(function) function
#else
/* Looked up by name, so that the same program runs on other loaders, and finds clshim as their layer. */
#define CLSHIM(function) ((__typeof__(function) *)dlsym(dlopen(getenv("OPENCL_LAYERS"), RTLD_NOW), #function))
#endif

__thread long observed_call_count;

#define WAITS cl_uint x, const cl_event *y, cl_event *z
#define QUERY cl_uint w, size_t x, void *y, size_t *z

/* Every function that the observed workloads repeat: its result, name, parameters and arguments. */
#define REPEATED(X)                                                                                            \
  X(cl_int, clSetKernelArg, (cl_kernel a, cl_uint b, size_t c, const void *d), (a, b, c, d))                   \
  X(cl_int, clSetKernelArgMemPointerINTEL, (cl_kernel a, cl_uint b, const void *c), (a, b, c))                 \
  X(cl_int, clEnqueueNDRangeKernel,                                                                            \
    (cl_command_queue a, cl_kernel b, cl_uint c, const size_t *d, const size_t *e, const size_t *f, WAITS),    \
    (a, b, c, d, e, f, x, y, z))                                                                               \
  X(cl_int, clEnqueueWriteBuffer,                                                                              \
    (cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e, const void *f, WAITS),                       \
    (a, b, c, d, e, f, x, y, z))                                                                               \
  X(cl_int, clEnqueueReadBuffer, (cl_command_queue a, cl_mem b, cl_bool c, size_t d, size_t e, void *f, WAITS), \
    (a, b, c, d, e, f, x, y, z))                                                                               \
  X(cl_int, clFinish, (cl_command_queue a), (a))                                                               \
  X(cl_int, clReleaseEvent, (cl_event a), (a))                                                                 \
  X(cl_mem, clCreateBuffer, (cl_context a, cl_mem_flags b, size_t c, void *d, cl_int *e), (a, b, c, d, e))     \
  X(cl_int, clReleaseMemObject, (cl_mem a), (a))                                                               \
  X(cl_int, clGetDeviceInfo, (cl_device_id a, QUERY), (a, w, x, y, z))                                         \
  X(cl_int, clGetMemObjectInfo, (cl_mem a, QUERY), (a, w, x, y, z))

#define DEFINE_HOOK(result, name, parameters, arguments) \
  static result (*original_##name) parameters;           \
  static result hook_##name parameters {                 \
    observed_call_count++;                                           \
    return original_##name arguments;                    \
  }
REPEATED(DEFINE_HOOK)

#define INSTALL_HOOK(result, name, parameters, arguments) \
  OK(CLSHIM(clshim_hook)(#name, (clshim_function)hook_##name, (clshim_function *)&original_##name));

static void count(const clshim_event *event, void *data) { observed_call_count++; }

/* `observer` is `hooks`, `calls` or `all-streams`. */
void install_observer(const char *observer) {
  if (!strcmp(observer, "hooks")) {
    REPEATED(INSTALL_HOOK)
  } else {
    OK(CLSHIM(clshim_subscribe)(strcmp(observer, "calls") ? CLSHIM_STREAM_ALL : CLSHIM_STREAM_CALLS, count, NULL, NULL));
  }
}

void apply_setting(char *assignment) {
  const char *name = strsep(&assignment, "=");
  OK(CLSHIM(clshim_set)(name, assignment));
}
