/* The default functions of a fake driver: objects are reference-counted, and commands do nothing. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "fake.h"

#define DEFAULT __attribute__((weak))
#define OBJECT(handle) ((fake_object *)(handle))

static const cl_device_type device_types[] = {DEVICES, 0};
enum { DEVICE_COUNT = sizeof device_types / sizeof *device_types - 1 };
static fake_object devices[PLATFORMS + 1][DEVICE_COUNT + 1];

DEFAULT void fake_on_start(void) {}
DEFAULT cl_int fake_device_info(cl_device_id device, QUERY) { return CL_INVALID_VALUE; }

cl_int fake_write_param_value(const void *value, size_t size, size_t capacity, void *param_value, size_t *param_value_size_ret) {
  if (param_value && capacity < size) return CL_INVALID_VALUE;
  if (param_value) memcpy(param_value, value, size);
  if (param_value_size_ret) *param_value_size_ret = size;
  return CL_SUCCESS;
}

static fake_object create_child(fake_object *parent, cl_ulong value) {
  return (fake_object){parent->dispatch_pointer, parent->loader_data, parent, 1, value, ""};
}

void *fake_create(void *parent, cl_ulong value, cl_int *status) {
  fake_object *object = malloc(sizeof *object);
  *object = create_child(parent, value);
  if (status) *status = CL_SUCCESS;
  return object;
}

static cl_ulong get_time_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
  return time.tv_sec * 1000000000ull + time.tv_nsec;
}

cl_int fake_complete(cl_command_queue queue, cl_event *event) {
  if (event) *event = fake_create(queue, get_time_ns(), NULL);
  return CL_SUCCESS;
}

DEFAULT cl_int clGetHostTimer(cl_device_id device, cl_ulong *host) {
  *host = get_time_ns();
  return CL_SUCCESS;
}

DEFAULT cl_int clGetDeviceAndHostTimer(cl_device_id device, cl_ulong *own, cl_ulong *host) {
  *own = *host = get_time_ns();
  return CL_SUCCESS;
}

static cl_int retain(void *object) {
  __atomic_fetch_add(&OBJECT(object)->references, 1, __ATOMIC_RELAXED);
  return CL_SUCCESS;
}

static cl_int release(void *object) {
  if (__atomic_fetch_sub(&OBJECT(object)->references, 1, __ATOMIC_ACQ_REL) == 1) free(object);
  return CL_SUCCESS;
}

#define COUNTED(Kind, type)                                       \
  DEFAULT cl_int clRetain##Kind(type object) { return retain(object); } \
  DEFAULT cl_int clRelease##Kind(type object) { return release(object); }
COUNTED(Context, cl_context)
COUNTED(CommandQueue, cl_command_queue)
COUNTED(MemObject, cl_mem)
COUNTED(Program, cl_program)
COUNTED(Kernel, cl_kernel)
COUNTED(Event, cl_event)
DEFAULT cl_int clRetainDevice(cl_device_id device) { return CL_SUCCESS; }
DEFAULT cl_int clReleaseDevice(cl_device_id device) { return CL_SUCCESS; }

DEFAULT cl_int clGetPlatformIDs(cl_uint capacity, cl_platform_id *list, cl_uint *count) {
  fake_start();
  for (int i = 0; list && i < PLATFORMS && i < (int)capacity; i++) list[i] = (void *)&fake_platforms[i];
  if (count) *count = PLATFORMS;
  return PLATFORMS ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

DEFAULT cl_int clGetPlatformInfo(cl_platform_id platform, QUERY) {
  switch (name) {
  case CL_PLATFORM_NAME:
  case CL_PLATFORM_VENDOR: REPLY_TEXT(NAME);
  case CL_PLATFORM_ICD_SUFFIX_KHR: REPLY_TEXT(SUFFIX);
  case CL_PLATFORM_VERSION: REPLY_TEXT("OpenCL " VERSION " fake");
  case CL_PLATFORM_PROFILE: REPLY_TEXT("FULL_PROFILE");
  case CL_PLATFORM_EXTENSIONS: REPLY_TEXT(EXTENSIONS);
  default: return CL_INVALID_VALUE;
  }
}

DEFAULT cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type requested_types, cl_uint capacity,
                            cl_device_id *list, cl_uint *count) {
  cl_uint found = 0;
  for (int i = 0; i < DEVICE_COUNT && device_types[i]; i++) {
    if (!(requested_types & (device_types[i] | (i == 0 ? CL_DEVICE_TYPE_DEFAULT : 0)))) continue;
    fake_object *device = &devices[OBJECT(platform)->value][i];
    if (device->loader_data != OBJECT(platform)->loader_data || !device->parent) *device = create_child(OBJECT(platform), i);
    if (list && found < capacity) list[found] = (void *)device;
    found++;
  }
  if (count) *count = found;
  return found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

DEFAULT cl_int clGetDeviceInfo(cl_device_id device, QUERY) {
  if (fake_device_info(device, name, capacity, param_value, param_value_size_ret) == CL_SUCCESS) return CL_SUCCESS;
  char label[128];
  switch (name) {
  case CL_DEVICE_NAME:
    if (DEVICE_COUNT == 1) REPLY_TEXT(NAME);
    snprintf(label, sizeof label, "%s %d", NAME, (int)OBJECT(device)->value);
    return fake_write_param_value(label, strlen(label) + 1, capacity, param_value, param_value_size_ret);
  case CL_DEVICE_VENDOR: REPLY_TEXT(NAME);
  case CL_DRIVER_VERSION: REPLY_TEXT("1");
  case CL_DEVICE_VERSION: REPLY_TEXT("OpenCL " VERSION " fake");
  case CL_DEVICE_EXTENSIONS: REPLY_TEXT(EXTENSIONS);
  case CL_DEVICE_TYPE: REPLY(cl_device_type, device_types[OBJECT(device)->value]);
  case CL_DEVICE_PLATFORM: REPLY(void *, OBJECT(device)->parent);
  case CL_DEVICE_PARENT_DEVICE: REPLY(void *, NULL);
  case CL_DEVICE_AVAILABLE:
  case CL_DEVICE_COMPILER_AVAILABLE:
  case CL_DEVICE_MAX_COMPUTE_UNITS: REPLY(cl_uint, 1);
  case CL_DEVICE_MAX_WORK_GROUP_SIZE: REPLY(size_t, 256);
  case CL_DEVICE_QUEUE_PROPERTIES: REPLY(cl_ulong, CL_QUEUE_PROFILING_ENABLE);
  default: return CL_INVALID_VALUE;
  }
}

typedef void context_callback(const char *, const void *, size_t, void *);

DEFAULT cl_context clCreateContext(const cl_context_properties *properties, cl_uint count, const cl_device_id *list,
                                 context_callback *callback, void *data, cl_int *status) {
  return fake_create(list[0], 0, status);
}

DEFAULT cl_context clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                         context_callback *callback, void *data, cl_int *status) {
  int is_named = properties && properties[0] == CL_CONTEXT_PLATFORM;
  cl_device_id device;
  cl_int found = clGetDeviceIDs(is_named ? (void *)properties[1] : (void *)fake_platforms, type, 1, &device, NULL);
  if (status) *status = found;
  return found == CL_SUCCESS ? fake_create(device, 0, status) : NULL;
}

DEFAULT cl_int clGetContextInfo(cl_context context, QUERY) {
  switch (name) {
  case CL_CONTEXT_DEVICES: REPLY(void *, OBJECT(context)->parent);
  case CL_CONTEXT_NUM_DEVICES: REPLY(cl_uint, 1);
  case CL_CONTEXT_REFERENCE_COUNT: REPLY(cl_uint, OBJECT(context)->references);
  default: return CL_INVALID_VALUE;
  }
}

DEFAULT cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                            cl_command_queue_properties properties, cl_int *status) {
  return fake_create(context, properties, status);
}

DEFAULT cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                          const cl_queue_properties *list, cl_int *status) {
  return fake_create(context, list && list[0] == CL_QUEUE_PROPERTIES ? list[1] : 0, status);
}

DEFAULT cl_int clGetCommandQueueInfo(cl_command_queue queue, QUERY) {
  switch (name) {
  case CL_QUEUE_CONTEXT: REPLY(void *, OBJECT(queue)->parent);
  case CL_QUEUE_DEVICE: REPLY(void *, OBJECT(queue)->parent->parent);
  case CL_QUEUE_PROPERTIES: REPLY(cl_ulong, OBJECT(queue)->value);
  case CL_QUEUE_REFERENCE_COUNT: REPLY(cl_uint, OBJECT(queue)->references);
  default: return CL_INVALID_VALUE;
  }
}

DEFAULT cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
  if (size) return fake_create(context, size, status);
  if (status) *status = CL_INVALID_BUFFER_SIZE;
  return NULL;
}

DEFAULT cl_int clGetMemObjectInfo(cl_mem memory, QUERY) {
  switch (name) {
  case CL_MEM_TYPE: REPLY(cl_uint, CL_MEM_OBJECT_BUFFER);
  case CL_MEM_SIZE: REPLY(size_t, OBJECT(memory)->value);
  case CL_MEM_CONTEXT: REPLY(void *, OBJECT(memory)->parent);
  case CL_MEM_REFERENCE_COUNT: REPLY(cl_uint, OBJECT(memory)->references);
  default: return CL_INVALID_VALUE;
  }
}

DEFAULT cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                           const size_t *lengths, cl_int *status) {
  return fake_create(context, 0, status);
}

DEFAULT cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *list, const char *options,
                            void (*callback)(cl_program, void *), void *data) {
  if (callback) callback(program, data);
  return CL_SUCCESS;
}

DEFAULT cl_int clGetProgramInfo(cl_program program, QUERY) {
  switch (name) {
  case CL_PROGRAM_CONTEXT: REPLY(void *, OBJECT(program)->parent);
  case CL_PROGRAM_DEVICES: REPLY(void *, OBJECT(program)->parent->parent);
  case CL_PROGRAM_REFERENCE_COUNT: REPLY(cl_uint, OBJECT(program)->references);
  default: return CL_INVALID_VALUE;
  }
}

DEFAULT cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *status) {
  fake_object *kernel = fake_create(program, 0, status);
  snprintf(kernel->name, sizeof kernel->name, "%s", name);
  return (void *)kernel;
}

DEFAULT cl_int clGetKernelInfo(cl_kernel kernel, QUERY) {
  const fake_object *own = OBJECT(kernel);
  switch (name) {
  case CL_KERNEL_FUNCTION_NAME: return fake_write_param_value(own->name, strlen(own->name) + 1, capacity, param_value, param_value_size_ret);
  case CL_KERNEL_NUM_ARGS: REPLY(cl_uint, 3);
  case CL_KERNEL_PROGRAM: REPLY(void *, own->parent);
  case CL_KERNEL_CONTEXT: REPLY(void *, own->parent->parent);
  case CL_KERNEL_REFERENCE_COUNT: REPLY(cl_uint, own->references);
  default: return CL_INVALID_VALUE;
  }
}

DEFAULT cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value) { return CL_SUCCESS; }

DEFAULT cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                    const size_t *offset, const size_t *global, const size_t *local, WAITS) {
  return fake_complete(queue, event);
}

DEFAULT cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                                 void *host, WAITS) {
  return fake_complete(queue, event);
}

DEFAULT cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
                                  const void *host, WAITS) {
  return fake_complete(queue, event);
}

DEFAULT cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, WAITS) { return fake_complete(queue, event); }
DEFAULT cl_int clFlush(cl_command_queue queue) { return CL_SUCCESS; }
DEFAULT cl_int clFinish(cl_command_queue queue) { return CL_SUCCESS; }
DEFAULT cl_int clWaitForEvents(cl_uint count, const cl_event *list) { return CL_SUCCESS; }

DEFAULT cl_int clGetEventInfo(cl_event event, QUERY) {
  switch (name) {
  case CL_EVENT_COMMAND_EXECUTION_STATUS: REPLY(cl_int, CL_COMPLETE);
  case CL_EVENT_COMMAND_TYPE: REPLY(cl_uint, CL_COMMAND_NDRANGE_KERNEL);
  case CL_EVENT_COMMAND_QUEUE: REPLY(void *, OBJECT(event)->parent);
  case CL_EVENT_REFERENCE_COUNT: REPLY(cl_uint, OBJECT(event)->references);
  default: return CL_INVALID_VALUE;
  }
}

/* Each stage of a command takes 100 ns. */
DEFAULT cl_int clGetEventProfilingInfo(cl_event event, QUERY) {
  REPLY(cl_ulong, OBJECT(event)->value + 100 * (name - CL_PROFILING_COMMAND_QUEUED));
}

DEFAULT cl_int clSetEventCallback(cl_event event, cl_int status, void (*callback)(cl_event, cl_int, void *), void *data) {
  callback(event, status, data);
  return CL_SUCCESS;
}

DEFAULT cl_int clSetKernelArgMemPointerINTEL(cl_kernel kernel, cl_uint index, const void *value) { return CL_SUCCESS; }
