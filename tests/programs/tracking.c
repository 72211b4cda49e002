/* Calls whose effect on objects depends on more than their function. The argument names a case. */
#include "common.h"

static void keep_memory(cl_command_queue queue, cl_uint count, void **pointers, void *data) {}

static void create_default_queue_twice(session s) {
  cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT, 0};
  cl_command_queue queue = clCreateCommandQueueWithProperties(s.context, s.device, list, NULL);
  EXPECT(clCreateCommandQueueWithProperties(s.context, s.device, list, NULL), queue);
  OK(clReleaseCommandQueue(queue));
}

static void free_with_and_without_callback(session s) {
  void *pointers[] = {clSVMAlloc(s.context, 0, 64, 0), clSVMAlloc(s.context, 0, 64, 0)};
  OK(clEnqueueSVMFree(s.queue, 1, &pointers[0], keep_memory, NULL, 0, NULL, NULL));
  OK(clEnqueueSVMFree(s.queue, 1, &pointers[1], NULL, NULL, 0, NULL, NULL));
}

/* The test's driver rejects index 3, and kills the process at index 9. */
static void set_arguments(session s) {
  static struct { cl_mem buffer; int number; char bytes[65]; } global = {.bytes = "text"};
  cl_kernel kernel = create_kernel(build_program(s, "", NULL), "k");
  global.buffer = create_buffer(s, 64);
  for (int round = 0; round < 500; round++) {
    global.number = round;
    OK(clSetKernelArg(kernel, 0, sizeof global.buffer, &global.buffer));
    OK(clSetKernelArg(kernel, 1, sizeof round, &round));
    OK(clSetKernelArg(kernel, 2, 16, NULL));
    EXPECT(clSetKernelArg(kernel, 3, sizeof round, &global.number), CL_INVALID_ARG_INDEX);
    OK(clSetKernelArg(kernel, 4, 64, global.bytes));
    OK(clSetKernelArg(kernel, 5, 65, global.bytes));
  }
  clSetKernelArg(kernel, 9, sizeof global.number, &global.number);
}

int main(int count, char **arguments) {
  session s = open_session();
  if (!strcmp(arguments[1], "default-queue")) create_default_queue_twice(s);
  if (!strcmp(arguments[1], "free-callback")) free_with_and_without_callback(s);
  if (!strcmp(arguments[1], "arguments")) set_arguments(s);
  close_session(s);
}
