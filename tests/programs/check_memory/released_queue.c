/* Releases a queue whose launch has not ended, so that the check retires the launch in an event callback. */
#include "fixture.h"
#include <unistd.h>

int main(void) {
  open_fixture();
  cl_mem buffer = create_zeroed(0);
  size_t size = 1;
  /* The driver compiles the kernel and the check's kernel at their first launches. */
  OK(clEnqueueNDRangeKernel(s.queue, set_store(buffer, 0, 1), 1, NULL, &size, NULL, 0, NULL, NULL));
  OK(clFinish(s.queue));
  cl_event gate = clCreateUserEvent(s.context, NULL);
  OK(clEnqueueNDRangeKernel(s.queue, set_store(buffer, -1, 1), 1, NULL, &size, NULL, 1, &gate, NULL));
  OK(clReleaseCommandQueue(s.queue));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  /* A call that waits could retire the launch before the callback does. */
  usleep(500000);
  return 0;
}
