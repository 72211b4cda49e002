/* Prints all that a program can learn about its queues and events. Timing must change none of it. */
#include "common.h"

#include <unistd.h>

static session s;
static cl_kernel kernel;

static void print_queue(const char *name, cl_command_queue queue) {
  cl_ulong bits = 99, list[8] = {0};
  size_t size = 99;
  OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof bits, &bits, NULL));
  int small = clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 8, list, NULL);
  OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size));
  printf("%s: %lu, list of %zu: %lx %lx %lx, in 8 bytes: %d\n", name, bits, size, list[0], list[1], list[2], small);
}

static cl_uint get_reference_count(cl_event event) {
  cl_uint count;
  OK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL));
  return count;
}

/* Those of a queue and the context, as one number. */
static cl_uint get_combined_reference_count(cl_command_queue queue) {
  cl_uint counts[2];
  OK(clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof *counts, &counts[0], NULL));
  OK(clGetContextInfo(s.context, CL_CONTEXT_REFERENCE_COUNT, sizeof *counts, &counts[1], NULL));
  return counts[0] * 100 + counts[1];
}

/* The driver's threads drop their references a moment after a command ends. */
#define WAIT_UNTIL_EQUAL(count, expected)                                           \
  do {                                                                        \
    for (int i = 0; i < 20000 && (count) != (expected); i++) usleep(1000);    \
    EXPECT(count, expected);                                                  \
  } while (0)

static void exercise_queue(const char *name, cl_command_queue queue) {
  print_queue(name, queue);
  cl_uint idle = get_combined_reference_count(queue);
  size_t one = 1;
  cl_ulong time = 0;
  cl_event user_event = clCreateUserEvent(s.context, NULL), event;
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 1, &user_event, &event));
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 1, &event, NULL));
  printf("waiting: %u\n", get_reference_count(event));
  OK(clSetUserEventStatus(user_event, CL_COMPLETE));
  OK(clFinish(queue));
  int status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
  printf("profiling: %d %d\n", status, time != 0);
  printf("marker without an event: %d\n", clEnqueueMarker(queue, NULL));
  OK(clReleaseEvent(user_event));
  OK(clReleaseEvent(event));
  WAIT_UNTIL_EQUAL(get_combined_reference_count(queue), idle);
  OK(clReleaseCommandQueue(queue));
}

static cl_command_queue create_queue(const cl_queue_properties *list) {
  return clCreateCommandQueueWithProperties(s.context, s.device, list, NULL);
}

static void print_destroyed(cl_context context, void *unused) { puts("context destroyed"); }

int main(void) {
  s = open_session();
  cl_program program = build_program(s, "kernel void k() {}", NULL);
  kernel = create_kernel(program, "k");
  exercise_queue("old", clCreateCommandQueue(s.context, s.device, 0, NULL));
  exercise_queue("no list", create_queue(NULL));
  exercise_queue("empty list", create_queue((cl_queue_properties[]){0}));
  exercise_queue("out of order", create_queue((cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0}));
  exercise_queue("profiling", create_queue((cl_queue_properties[]){CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0}));
  cl_int status;
  clCreateCommandQueueWithProperties(s.context, s.device, (cl_queue_properties[]){0x7777, 1, 0}, &status);
  printf("bad list: %d\n", status);

  OK(clSetContextDestructorCallback(s.context, print_destroyed, NULL));
  
  OK(clReleaseKernel(kernel));
  OK(clReleaseProgram(program));
  close_session(s);
  puts("end");
}
