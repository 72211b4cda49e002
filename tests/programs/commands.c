/* Commands that fail, wait or finish out of order. The first argument chooses the case, and a
 * second one the older way to create a queue. */
#include "common.h"
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

static session s;
static cl_program program;

static cl_kernel get_kernel(const char *name) { return create_kernel(program, name); }

static void launch(cl_command_queue queue, cl_kernel kernel_to_launch, cl_event after, cl_event *event) {
  OK(clEnqueueNDRangeKernel(queue, kernel_to_launch, 1, NULL, (size_t[]){1}, NULL, after != NULL, after ? &after : NULL, event));
}

static void launch_and_wait(cl_command_queue queue, cl_kernel kernel_to_launch) {
  cl_event event;
  launch(queue, kernel_to_launch, NULL, &event);
  OK(clWaitForEvents(1, &event));
  OK(clReleaseEvent(event));
}

static void post(cl_context context, void *semaphore) { sem_post(semaphore); }

int main(int argc, char **argv) {
  s = open_session();
  program = build_program(s, "kernel void blocked(void) {} kernel void unblocked(void) {}", NULL);
  cl_kernel blocked = get_kernel("blocked"), unblocked = get_kernel("unblocked");
  cl_queue_properties any_order[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
  cl_command_queue unordered = argc > 2 ? clCreateCommandQueue(s.context, s.device, any_order[1], NULL)
                                        : clCreateCommandQueueWithProperties(s.context, s.device, any_order, NULL);
  cl_event user_event = clCreateUserEvent(s.context, NULL), event;
  int value;

  if (!strcmp(argv[1], "fail")) {
    launch(s.queue, blocked, user_event, &event);
    OK(clSetUserEventStatus(user_event, -99));
    printf("%d ", clWaitForEvents(1, &event));
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof value, &value, NULL));
    printf("%d\n", value);
    launch_and_wait(unordered, unblocked);
    return 0;
  }
  if (!strcmp(argv[1], "two-queues")) {
    cl_mem buffer = create_buffer(s, sizeof value);
    launch(unordered, unblocked, NULL, &event);
    return clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, 0, sizeof value, &value, 1, &event, NULL);
  }
  if (!strcmp(argv[1], "release-queues")) {
    sem_t destroyed;
    sem_init(&destroyed, 0, 0);
    OK(clSetContextDestructorCallback(s.context, post, &destroyed));
    launch(s.queue, blocked, user_event, NULL);
    OK(clReleaseKernel(blocked) | clReleaseKernel(unblocked) | clReleaseProgram(program));
    OK(clReleaseCommandQueue(unordered));
    close_session(s);
    OK(clSetUserEventStatus(user_event, CL_COMPLETE));
    OK(clReleaseEvent(user_event));
    alarm(100);
    sem_wait(&destroyed);
    _exit(0); /* The driver's thread is still destroying the context. */
  }
  if (!strcmp(argv[1], "in-order")) {
    for (int i = 0; i < 2; i++) launch(s.queue, unblocked, NULL, NULL);
    launch_and_wait(s.queue, unblocked);
    launch(unordered, blocked, user_event, NULL);
    raise(SIGKILL);
  }

  /* Later commands finish while the second launch of `blocked`, which sampling skips, waits. */
  launch_and_wait(unordered, blocked);
  launch(unordered, blocked, user_event, NULL);
  for (int i = 0; i < 3; i++) launch_and_wait(unordered, unblocked);
  if (!strcmp(argv[1], "out-of-order-and-kill")) raise(SIGKILL);
  OK(clSetUserEventStatus(user_event, CL_COMPLETE));
  OK(clFinish(unordered));
}
