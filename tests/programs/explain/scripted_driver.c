/* A fake driver that a test program controls through its environment: STATUS is what calls return,
 * and a variable named after a query's number in hexadecimal is that query's value. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fake.h"

static cl_int status(void) { return getenv("STATUS") ? atoi(getenv("STATUS")) : CL_SUCCESS; }

/* A value is text after a quotation mark, or else one or three numbers. */
static cl_int query_scripted_value(QUERY) {
  char variable[16];
  snprintf(variable, sizeof variable, "%x", name);
  const char *text = getenv(variable);
  if (!text) return CL_INVALID_VALUE;
  if (*text == '"') return fake_write_param_value(text + 1, strlen(text), capacity, param_value, param_value_size_ret);
  size_t numbers[3];
  int count = sscanf(text, "%zu %zu %zu", numbers, numbers + 1, numbers + 2);
  return fake_write_param_value(numbers, count * sizeof *numbers, capacity, param_value, param_value_size_ret);
}
#define SCRIPTED return query_scripted_value(name, capacity, param_value, param_value_size_ret)

static void *create_scripted_object(void *parent, cl_int *result) {
  if (result) *result = status();
  return status() == CL_SUCCESS ? fake_create(parent, 0, NULL) : NULL;
}

cl_int fake_device_info(cl_device_id device, QUERY) { SCRIPTED; }
cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, QUERY) { SCRIPTED; }
cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint index, QUERY) { SCRIPTED; }
cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, QUERY) { SCRIPTED; }
cl_int clGetKernelSubGroupInfo(cl_kernel kernel, cl_device_id device, cl_uint name, size_t input_size,
                               const void *input, size_t capacity, void *param_value, size_t *param_value_size_ret) {
  SCRIPTED;
}

cl_int clGetProgramInfo(cl_program program, QUERY) {
  if (name == CL_PROGRAM_DEVICES) REPLY(void *, ((fake_object *)program)->parent->parent);
  SCRIPTED;
}

cl_int clGetMemObjectInfo(cl_mem memory, QUERY) {
  if (name == CL_MEM_CONTEXT) REPLY(void *, ((fake_object *)memory)->parent);
  SCRIPTED;
}

cl_program clCreateProgramWithIL(cl_context context, const void *il, size_t length, cl_int *result) {
  return create_scripted_object(context, result);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices, const size_t *lengths,
                                     const unsigned char **binaries, cl_int *statuses, cl_int *result) {
  return create_scripted_object(context, result);
}

cl_program clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices, const char *options,
                         cl_uint input_count, const cl_program *inputs, void (*callback)(cl_program, void *),
                         void *data, cl_int *result) {
  if (result) *result = status();
  return fake_create(context, 0, NULL);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void (*callback)(cl_program, void *), void *data) {
  if (callback) callback(program, data);
  return status();
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int *result) {
  return create_scripted_object(context, result);
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) { return status(); }

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, WAITS) {
  return status();
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                           void *host, WAITS) {
  return status();
}

cl_command_buffer_khr clCreateCommandBufferKHR(cl_uint count, const cl_command_queue *queues,
                                               const cl_command_buffer_properties_khr *properties, cl_int *result) {
  return create_scripted_object(queues[0], result);
}

cl_int clGetCommandBufferInfoKHR(cl_command_buffer_khr commands, QUERY) { REPLY(void *, ((fake_object *)commands)->parent); }

cl_int clCommandNDRangeKernelKHR(cl_command_buffer_khr commands, cl_command_queue queue, const cl_ulong *properties,
                                 cl_kernel kernel, cl_uint dimensions, const size_t *offset, const size_t *global,
                                 const size_t *local, cl_uint count, const cl_sync_point_khr *waits,
                                 cl_sync_point_khr *point, cl_mutable_command_khr *command) {
  return status();
}
