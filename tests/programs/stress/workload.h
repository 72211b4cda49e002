/* One iteration of a typical workload, and threads that run it. */
#pragma once
#include "common.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLS_PER_ITERATION = 10 };

typedef struct {
  session s;
  cl_program program;
} workload;

static inline workload open_workload(void) {
  session s = open_session();
  return (workload){s, build_program(s, "kernel void fill(global int *y, int a) { y[get_global_id(0)] = a; }", NULL)};
}

static inline void close_workload(workload b) {
  OK(clReleaseProgram(b.program));
  close_session(b.s);
}

/* Creates, uses and releases a kernel, a buffer and an event. Returns `value` on a real driver. */
static inline int run_iteration(workload b, int value) {
  int y[16] = {0};
  size_t global = 16;
  cl_event event;
  cl_kernel kernel = create_kernel(b.program, "fill");
  cl_mem buffer = create_buffer(b.s, sizeof y);
  OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  OK(clSetKernelArg(kernel, 1, sizeof value, &value));
  OK(clEnqueueNDRangeKernel(b.s.queue, kernel, 1, NULL, &global, NULL, 0, NULL, &event));
  OK(clEnqueueReadBuffer(b.s.queue, buffer, CL_TRUE, 0, sizeof y, y, 1, &event, NULL));
  EXPECT(clFlush(NULL), CL_INVALID_COMMAND_QUEUE);
  OK(clReleaseEvent(event));
  OK(clReleaseMemObject(buffer));
  OK(clReleaseKernel(kernel));
  return y[15];
}

/* Opens a workload, runs one iteration and closes it. */
static inline void run_workload(void) {
  workload b = open_workload();
  run_iteration(b, 1);
  close_workload(b);
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument) {
  pthread_t thread;
  OK(pthread_create(&thread, NULL, run, argument));
  return thread;
}
