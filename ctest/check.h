/* Helpers for the CTest programs. All of OpenCL comes from clshim.h. */
#pragma once
#include <clshim.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) \
  ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), exit(1)))
#define OK(status) CHECK((status) == CL_SUCCESS)

/* A kernel on the first device, and a queue for it. */
typedef struct {
  cl_context context;
  cl_command_queue queue;
  cl_kernel kernel;
} job;

static inline job start_job(const char *source) {
  job j;
  cl_int status;
  cl_platform_id platform;
  cl_device_id device;
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  j.context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  OK(status);
  j.queue = clCreateCommandQueue(j.context, device, 0, &status);
  OK(status);
  cl_program program = clCreateProgramWithSource(j.context, 1, &source, NULL, &status);
  OK(status);
  OK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
  OK(clCreateKernelsInProgram(program, 1, &j.kernel, NULL));
  OK(clReleaseProgram(program));
  return j;
}

/* Sets an argument to a new buffer with a copy of `data`. */
static inline cl_mem pass_buffer(job j, cl_uint index, void *data, size_t size) {
  cl_int status;
  cl_mem buffer = clCreateBuffer(j.context, CL_MEM_COPY_HOST_PTR, size, data, &status);
  OK(status);
  OK(clSetKernelArg(j.kernel, index, sizeof buffer, &buffer));
  return buffer;
}

static inline void finish_job(job j) {
  OK(clReleaseKernel(j.kernel));
  OK(clReleaseCommandQueue(j.queue));
  OK(clReleaseContext(j.context));
  puts("All results are right.");
}
