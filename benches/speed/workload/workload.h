/* Declarations shared by the parts of the workload program. `main.c` describes its arguments. */
#pragma once
#include "common.h"
/* After `common.h`, which sets the OpenCL version. */
#include <pthread.h>

enum { BATCH = 256, KERNELS = 1000 };

/* The state of one thread. */
typedef struct {
  cl_command_queue queue;
  cl_kernel kernel, *kernels;
  cl_mem buffer, *live;
  char *file;
  long calls, next, live_count;
  pthread_t thread;
  char padding[128]; /* Keeps threads off each other's cache lines. */
} worker;

typedef struct {
  const char *name;
  /* Does one batch, and returns the number of calls in it. */
  long (*batch)(worker *);
  /* Optional. Runs once for each worker, before any thread starts. */
  void (*prepare)(worker *);
  cl_command_queue_properties queue;
} workload;

/* Each list ends with an empty entry. */
extern const workload workloads[], lower_bounds[];

extern session s;
/* One kernel, `axpy`. */
extern const char axpy_source[];

/* From `workloads.c`, for the lower bounds. */
typedef cl_int set_argument(cl_kernel, cl_uint, size_t, const void *);
long set_repeatedly(set_argument *set, cl_kernel one, cl_kernel other);
long launches(worker *w);

/* From `observers.c`: installs hooks or a subscriber, which count what they see on each thread. */
void install_observer(const char *observer);
extern __thread long observed_call_count;
/* Passes `NAME=VALUE` to `clshim_set`. */
void apply_setting(char *assignment);

static const float scale = 2;
static const size_t global = 64;

/* Four calls. */
static inline void launch(cl_command_queue queue, cl_kernel kernel, const cl_mem *buffer, cl_event *event) {
  OK(clSetKernelArg(kernel, 0, sizeof *buffer, buffer));
  OK(clSetKernelArg(kernel, 1, sizeof *buffer, buffer));
  OK(clSetKernelArg(kernel, 2, sizeof scale, &scale));
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, event));
}

/* Returns a finished command's nanoseconds on the device. */
static inline cl_ulong time_and_release(cl_event event) {
  cl_ulong start, end;
  OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
  OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
  OK(clReleaseEvent(event));
  return end - start;
}

/* From `kernel_times.c`. */
void run_short_and_long_kernels(int times_itself);
