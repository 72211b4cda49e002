/* The fake driver's functions for `counted.c`. */
#include <stdlib.h>

#include "fake.h"

cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint count, const cl_mem *list, cl_mem_migration_flags flags,
                                  WAITS) {
  return CL_INVALID_MEM_OBJECT;
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, WAITS) { return CL_INVALID_EVENT_WAIT_LIST; }

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, WAITS) {
  return CL_INVALID_KERNEL_ARGS;
}

/* Returns an address even when it fails. */
void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocks, cl_map_flags flags, size_t offset,
                         size_t size, WAITS, cl_int *status) {
  if (status) *status = offset ? CL_MAP_FAILURE : CL_SUCCESS;
  return memory;
}

cl_mem clCreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type, const void *region, cl_int *status) {
  ((fake_object *)parent)->references++;
  return fake_create(((fake_object *)parent)->parent, 8, status);
}

cl_int clReleaseMemObject(cl_mem memory) {
  fake_object *object = (fake_object *)memory;
  if (object->value == 13) return CL_OUT_OF_RESOURCES;
  if (--object->references == 0) free(object);
  return CL_SUCCESS;
}
