/* A fake driver whose objects are never freed, and whose commands return $STATUS. */
#include <stdlib.h>
#include <string.h>

#include "fake.h"

static cl_int get_status(void) { return getenv("STATUS") ? atoi(getenv("STATUS")) : CL_SUCCESS; }

cl_int fake_device_info(cl_device_id device, QUERY) {
  if (name == CL_DEVICE_GLOBAL_MEM_SIZE) REPLY(cl_ulong, 4 << 20);
  return CL_INVALID_VALUE;
}

cl_int clReleaseMemObject(cl_mem memory) { return CL_SUCCESS; }
cl_int clReleaseEvent(cl_event event) { return CL_SUCCESS; }
cl_int clReleaseKernel(cl_kernel kernel) { return CL_SUCCESS; }
cl_int clReleaseCommandQueue(cl_command_queue queue) { return CL_SUCCESS; }
void *clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) { return malloc(size); }
void clSVMFree(cl_context context, void *pointer) {}
cl_int clSetKernelArgSVMPointer(cl_kernel kernel, cl_uint index, const void *pointer) { return CL_SUCCESS; }
cl_int clFinish(cl_command_queue queue) { return get_status(); }
cl_int clWaitForEvents(cl_uint count, const cl_event *list) { return get_status(); }

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool is_blocking, size_t offset, size_t size,
                           void *host, WAITS) {
  return get_status();
}

/* Argument 2 is a number. */
cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint index, QUERY) {
  if (name != CL_KERNEL_ARG_ADDRESS_QUALIFIER) return CL_KERNEL_ARG_INFO_NOT_AVAILABLE;
  REPLY(cl_uint, index == 2 ? CL_KERNEL_ARG_ADDRESS_PRIVATE : CL_KERNEL_ARG_ADDRESS_GLOBAL);
}

cl_mem clCreateBufferWithProperties(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                                    size_t size, void *host, cl_int *status) {
  if (status) *status = get_status();
  return get_status() ? NULL : fake_create(context, size, NULL);
}

static cl_int enqueue_unknown_command(cl_event *event) { return CL_SUCCESS; }
static cl_int set_device_pointer(cl_kernel kernel, cl_uint index, cl_ulong address) { return CL_SUCCESS; }

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, WAITS) {
  return get_status() ? get_status() : fake_complete(queue, event);
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
  if (!strcmp(name, "clSetKernelArgDevicePointerEXT")) return set_device_pointer;
  return strcmp(name, "clEnqueueUnknownFAKE") ? NULL : enqueue_unknown_command;
}
