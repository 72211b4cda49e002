/* What the capture tests' cases share. Each case checks the application's own results. */
#pragma once
#include "common.h"

#define COUNT 1024
#define BYTES (COUNT * sizeof(cl_int))
#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))

typedef struct {
  const char *name;
  void (*run)(void);
} test_case;

static session s;
static cl_int status;

static inline cl_kernel build_kernel(const char *source, const char *options, const char *name) {
  return create_kernel(build_program(s, source, options), name);
}

/* Element N is N. */
static inline cl_mem create_sequence(cl_mem_flags flags, size_t count) {
  cl_int *values = malloc(count * sizeof *values);
  for (size_t i = 0; i < count; i++) values[i] = i;
  cl_mem buffer = clCreateBuffer(s.context, flags | CL_MEM_COPY_HOST_PTR, count * sizeof *values, values, &status);
  OK(status);
  free(values);
  return buffer;
}

static inline void launch(cl_kernel kernel, size_t count) {
  OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
}

static inline cl_int read_element(cl_mem buffer, size_t index) {
  cl_int value;
  OK(clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, 0, NULL, NULL));
  return value;
}

/* Runs the cases that the arguments name. */
static inline int run_cases(const test_case *cases, int argc, char **argv) {
  s = open_session();
  for (int i = 1; i < argc; i++) {
    const test_case *found = cases;
    while (found->name && strcmp(found->name, argv[i]) != 0) found++;
    EXPECT(found->name != NULL, 1);
    found->run();
    OK(clFinish(s.queue));
  }
  puts("done");
  return 0;
}
