/* Assertions and OpenCL setup for the test programs. */
#pragma once
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/opencl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef __cplusplus
/* EXPECT also compares handles, which may have 32 bits. */
#pragma GCC diagnostic ignored "-Wpointer-to-int-cast"
#endif
#define EXPECT(actual, expected) expect((long long)(actual), (long long)(expected), #actual, __LINE__)
#define OK(status) EXPECT(status, CL_SUCCESS)

static inline void expect(long long actual, long long expected, const char *what, int line) {
  if (actual == expected) return;
  printf("line %d: %s is %lld, not %lld\n", line, what, actual, expected);
  exit(1);
}

/* The first device, with a context and a queue. */
typedef struct {
  cl_platform_id platform;
  cl_device_id device;
  cl_context context;
  cl_command_queue queue;
} session;

static inline session open_session(void) {
  session s;
  cl_int status;
  OK(clGetPlatformIDs(1, &s.platform, NULL));
  OK(clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_ALL, 1, &s.device, NULL));
  s.context = clCreateContext(NULL, 1, &s.device, NULL, NULL, &status);
  OK(status);
  s.queue = clCreateCommandQueue(s.context, s.device, 0, &status);
  OK(status);
  return s;
}

static inline void close_session(session s) {
  OK(clReleaseCommandQueue(s.queue));
  OK(clReleaseContext(s.context));
}

static inline cl_program build_program(session s, const char *source, const char *options) {
  cl_int status;
  cl_program program = clCreateProgramWithSource(s.context, 1, &source, NULL, &status);
  OK(status);
  OK(clBuildProgram(program, 1, &s.device, options, NULL, NULL));
  return program;
}

static inline cl_kernel create_kernel(cl_program program, const char *name) {
  cl_int status;
  cl_kernel kernel = clCreateKernel(program, name, &status);
  OK(status);
  return kernel;
}

static inline cl_mem create_buffer(session s, size_t size) {
  cl_int status;
  cl_mem buffer = clCreateBuffer(s.context, CL_MEM_READ_WRITE, size, NULL, &status);
  OK(status);
  return buffer;
}
