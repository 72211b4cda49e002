/* A layer that presents PoCL's device as another vendor's GPU, whose buffers get their guards from a padded parent.
 * A launch of two work-items "faults": it and all later launches report an error, as
 * does `clFinish`. After a launch of three, only `clFinish` does. It has no argument information.
 * Like Rusticl 22.3, it cannot query an event in that event's callback, and after a launch of four work-items
 * `clFinish` does not wait for flushed commands; and `CL_KERNEL_LOCAL_MEM_SIZE` leaves out the arguments. */
#include "fake.h"
#include <CL/cl_icd.h>

static const cl_icd_dispatch *next;
static cl_icd_dispatch table;
static cl_event failed_events[64];
static int failed_count, has_faulted, skips_flushed, is_flushed;

static cl_int get_platform_info(cl_platform_id platform, QUERY) {
  cl_int status = next->clGetPlatformInfo(platform, name, capacity, param_value, param_value_size_ret);
  if (!status && name == CL_PLATFORM_NAME && param_value) *(char *)param_value = '_';
  return status;
}

static cl_int get_device_info(cl_device_id device, QUERY) {
  cl_int status = next->clGetDeviceInfo(device, name, capacity, param_value, param_value_size_ret);
  if (!status && name == CL_DEVICE_TYPE && param_value) *(cl_device_type *)param_value = CL_DEVICE_TYPE_GPU;
  return status;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                     const size_t *global, const size_t *local, WAITS) {
  cl_int status = next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, wait_count, wait_list, event);
  skips_flushed |= *global == 4, is_flushed = 0;
  has_faulted |= *global == 2 || *global == 3;
  if (!status && event && (*global == 2 || failed_count)) failed_events[failed_count++] = *event;
  return status;
}

typedef void event_callback(cl_event, cl_int, void *);
typedef struct { event_callback *function; void *user_data; } registration;
static __thread cl_event notifying_event;

static void notify(cl_event event, cl_int status, void *data) {
  registration callback = *(registration *)data;
  cl_event outer_event = notifying_event;
  free(data);
  notifying_event = event;
  callback.function(event, status, callback.user_data);
  notifying_event = outer_event;
}

static cl_int set_callback(cl_event event, cl_int type, event_callback *function, void *user_data) {
  registration *callback = malloc(sizeof *callback);
  *callback = (registration){function, user_data};
  return next->clSetEventCallback(event, type, notify, callback);
}

static cl_int get_event_info(cl_event event, QUERY) {
  if (event == notifying_event) abort();
  cl_int status = next->clGetEventInfo(event, name, capacity, param_value, param_value_size_ret);
  for (int index = 0; index < failed_count && name == CL_EVENT_COMMAND_EXECUTION_STATUS; index++)
    if (event == failed_events[index]) *(cl_int *)param_value = CL_OUT_OF_RESOURCES;
  return status;
}

static cl_int get_argument_info(cl_kernel kernel, cl_uint index, QUERY) { return CL_KERNEL_ARG_INFO_NOT_AVAILABLE; }

static cl_int get_work_group_info(cl_kernel kernel, cl_device_id device, QUERY) {
  cl_int status = next->clGetKernelWorkGroupInfo(kernel, device, name, capacity, param_value, param_value_size_ret);
  if (!status && name == CL_KERNEL_LOCAL_MEM_SIZE && param_value) *(cl_ulong *)param_value = 0;
  return status;
}

static cl_int flush(cl_command_queue queue) {
  is_flushed = 1;
  return next->clFlush(queue);
}

static cl_int finish(cl_command_queue queue) {
  cl_int status = skips_flushed && is_flushed ? CL_SUCCESS : next->clFinish(queue);
  return has_faulted ? CL_OUT_OF_RESOURCES : status;
}

cl_int clGetLayerInfo(QUERY) {
  if (name != 0x4240) return CL_INVALID_VALUE;
  *(cl_uint *)param_value = 100;
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint length, const cl_icd_dispatch *target, cl_uint *own_length, const cl_icd_dispatch **own) {
  next = target;
  table.clGetPlatformInfo = get_platform_info, table.clGetDeviceInfo = get_device_info;
  table.clEnqueueNDRangeKernel = launch, table.clGetEventInfo = get_event_info, table.clFinish = finish;
  table.clSetEventCallback = set_callback, table.clGetKernelArgInfo = get_argument_info, table.clFlush = flush;
  table.clGetKernelWorkGroupInfo = get_work_group_info;
  *own_length = sizeof table / sizeof(void *), *own = &table;
  return CL_SUCCESS;
}
