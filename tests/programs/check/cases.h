/* Runs the cases of a check, all in one process: `PROGRAM wrong|right [CASE]`.
 *
 * A case makes its mistake only if `is_wrong`. A comment `finds ID: TEXT` marks the line of the expected finding. */
#pragma once
#include "common.h"
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { COUNT = 256, SIZE = COUNT * sizeof(int) };
static const char *SOURCE =
    "kernel void store(global int *out) { out[get_global_id(0)] = 7; }\n"
    "kernel void copy(global int *in, global int *out) { out[get_global_id(0)] = in[get_global_id(0)]; }\n"
    "kernel void tile(global int *out, local int *scratch, ulong value) { scratch[0] = value; out[0] = scratch[0]; }\n";
static session s;
static cl_command_queue second_queue, unordered_queue;
static cl_program program;
/* Each case gets new kernels and initialized buffers. */
static cl_kernel store, copy, tile;
static cl_mem x, y, z;
int data[COUNT], other_data[COUNT];
static const size_t global_size = COUNT;

#define SET(kernel, index, value) clSetKernelArg(kernel, index, sizeof(value), &(value))
#define LAUNCH(queue, kernel, ...) clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global_size, NULL, __VA_ARGS__)
#define FILL(queue, buffer, offset, size, ...) clEnqueueFillBuffer(queue, buffer, &(int){1}, 4, offset, size, __VA_ARGS__)
#define READ(queue, buffer, ...) clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, SIZE, data, __VA_ARGS__)
#define NO_EVENTS 0, NULL, NULL

static inline cl_mem create_initialized_buffer(cl_context context) {
  return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, SIZE, (int[COUNT]){0}, NULL);
}

static inline void run_on_thread(void *(*function)(void *), void *argument) {
  pthread_t thread;
  OK(pthread_create(&thread, NULL, function, argument));
  OK(pthread_join(thread, NULL));
}

static struct { const char *name; void (*run)(int); } cases[64];
static int case_count;
#define CASE(id)                                                                                       \
  static void id(int is_wrong);                                                                        \
  __attribute__((constructor)) static void register_##id(void) { cases[case_count].name = #id, cases[case_count++].run = id; } \
  static void id(int is_wrong)

int main(int argc, char **argv) {
  s = open_session();
  second_queue = clCreateCommandQueue(s.context, s.device, 0, NULL);
  unordered_queue = clCreateCommandQueue(s.context, s.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
  program = build_program(s, SOURCE, "-cl-kernel-arg-info");
  for (int index = 0; index < case_count; index++) {
    if (argc > 2 && strcmp(argv[2], cases[index].name)) continue;
    store = create_kernel(program, "store"), copy = create_kernel(program, "copy"), tile = create_kernel(program, "tile");
    x = create_initialized_buffer(s.context), y = create_initialized_buffer(s.context), z = create_initialized_buffer(s.context);
    cases[index].run(!strcmp(argv[1], "wrong"));
    OK(clFinish(s.queue) | clFinish(second_queue) | clFinish(unordered_queue));
    OK(clReleaseKernel(store) | clReleaseKernel(copy) | clReleaseKernel(tile));
    OK(clReleaseMemObject(x) | clReleaseMemObject(y) | clReleaseMemObject(z));
  }
  OK(clReleaseProgram(program) | clReleaseCommandQueue(second_queue) | clReleaseCommandQueue(unordered_queue));
  close_session(s);
  return 0;
}
