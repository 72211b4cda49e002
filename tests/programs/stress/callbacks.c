/* Callbacks that call OpenCL: of a build, of a chain of events, and of a buffer's end. */
#include "workload.h"

#include <semaphore.h>

enum { CHAIN = 100 };
static session s;
static sem_t done;

static void on_build(cl_program program, void *unused) {
  OK(clReleaseMemObject(create_buffer(s, 4)));
  sem_post(&done);
}

static void on_complete(cl_event event, cl_int status, void *left) {
  if (event) OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  OK(status);
  if (!left) return (void)sem_post(&done);
  cl_event next;
  OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, &next));
  OK(clSetEventCallback(next, CL_COMPLETE, on_complete, (char *)left - 1));
  OK(clFlush(s.queue));
  OK(clReleaseEvent(next));
}

static void on_free(cl_mem buffer, void *other) {
  OK(clReleaseMemObject(other));
  sem_post(&done);
}

int main(void) {
  alarm(200);
  sem_init(&done, 0, 0);
  s = open_session();
  cl_program program = clCreateProgramWithSource(s.context, 1, &(const char *){"kernel void k() {}"}, NULL, NULL);
  OK(clBuildProgram(program, 0, NULL, NULL, on_build, NULL));
  sem_wait(&done);

  on_complete(NULL, CL_COMPLETE, (void *)CHAIN);
  sem_wait(&done);

  cl_mem buffer = create_buffer(s, 4);
  OK(clSetMemObjectDestructorCallback(buffer, on_free, create_buffer(s, 4)));
  OK(clEnqueueWriteBuffer(s.queue, buffer, CL_FALSE, 0, 4, "abc", 0, NULL, NULL));
  OK(clReleaseMemObject(buffer));
  OK(clFinish(s.queue));
  sem_wait(&done);
  OK(clReleaseProgram(program));
  close_session(s);
}
