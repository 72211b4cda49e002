/* The objects and kernels that the tests of the memory and host checks share. */
#pragma once
#include "common.h"

enum { COUNT = 512, BYTES = COUNT * sizeof(int) };

static const char *const kernel_source =
    "kernel void store(global char *out, int offset, int size) { for (int i = 0; i < size; i++) out[offset + i] = 7; }\n"
    "kernel void copy(global const int *in, global int *out, int n) { for (int i = 0; i < n; i++) out[i] = in[i]; }\n"
    "kernel void add(global int *sum, global int *term, int n) { for (int i = 0; i < n; i++) sum[i] += term[i]; }\n";

static session s;
/* `second_queue` is on the second device, if there is one. */
static cl_command_queue second_queue, out_of_order_queue;
static cl_program program;
static cl_kernel store, copy, add;

static inline cl_command_queue create_queue(cl_command_queue_properties properties) {
  cl_int status;
  cl_command_queue queue = clCreateCommandQueue(s.context, s.device, properties, &status);
  OK(status);
  return queue;
}

static inline void open_fixture(void) {
  cl_device_id devices[2];
  cl_uint device_count;
  OK(clGetPlatformIDs(1, &s.platform, NULL));
  OK(clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_ALL, 2, devices, &device_count));
  s.context = clCreateContext(NULL, device_count, devices, NULL, NULL, NULL);
  s.device = devices[device_count - 1], second_queue = create_queue(0);
  s.device = devices[0], s.queue = create_queue(0);
  out_of_order_queue = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  program = clCreateProgramWithSource(s.context, 1, (const char *[]){kernel_source}, NULL, NULL);
  OK(clBuildProgram(program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL));
  store = create_kernel(program, "store"), copy = create_kernel(program, "copy"), add = create_kernel(program, "add");
}

static inline void close_fixture(void) {
  OK(clReleaseKernel(store)), OK(clReleaseKernel(copy)), OK(clReleaseKernel(add)), OK(clReleaseProgram(program));
  OK(clReleaseCommandQueue(second_queue)), OK(clReleaseCommandQueue(out_of_order_queue));
  close_session(s);
}

static inline cl_mem create_zeroed(cl_mem_flags flags) {
  cl_int status;
  cl_mem buffer = clCreateBuffer(s.context, flags | CL_MEM_COPY_HOST_PTR, BYTES, (int[COUNT]){0}, &status);
  OK(status);
  return buffer;
}

static inline cl_mem create_part(cl_mem parent, cl_mem_flags flags, size_t origin, size_t size) {
  cl_int status;
  cl_mem part = clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){origin, size}, &status);
  OK(status);
  return part;
}

static inline cl_kernel set_store_range(int offset, int size) {
  OK(clSetKernelArg(store, 1, sizeof offset, &offset)), OK(clSetKernelArg(store, 2, sizeof size, &size));
  return store;
}

static inline cl_kernel set_store(cl_mem out, int offset, int size) {
  OK(clSetKernelArg(store, 0, sizeof out, &out));
  return set_store_range(offset, size);
}

static inline cl_kernel set_svm_store(void *out, int offset, int size) {
  OK(clSetKernelArgSVMPointer(store, 0, out));
  return set_store_range(offset, size);
}

/* For `copy` and `add`. */
static inline cl_kernel set_pair(cl_kernel kernel, cl_mem first, cl_mem second, int count) {
  OK(clSetKernelArg(kernel, 0, sizeof first, &first)), OK(clSetKernelArg(kernel, 1, sizeof second, &second));
  OK(clSetKernelArg(kernel, 2, sizeof count, &count));
  return kernel;
}

/* Macros, so that each call has the line of its case. */
#define LAUNCH_AFTER(queue, kernel, wait_count, wait_list, event) \
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, wait_count, wait_list, event))
#define LAUNCH(kernel) LAUNCH_AFTER(s.queue, kernel, 0, NULL, NULL)
#define READ(buffer, is_blocking, data) OK(clEnqueueReadBuffer(s.queue, buffer, is_blocking, 0, BYTES, data, 0, NULL, NULL))
#define WRITE(buffer, is_blocking, data) OK(clEnqueueWriteBuffer(s.queue, buffer, is_blocking, 0, BYTES, data, 0, NULL, NULL))
#define MAP(buffer, is_blocking, flags) clEnqueueMapBuffer(s.queue, buffer, is_blocking, flags, 0, BYTES, 0, NULL, NULL, NULL)
#define UNMAP(buffer, pointer) OK(clEnqueueUnmapMemObject(s.queue, buffer, pointer, 0, NULL, NULL))
