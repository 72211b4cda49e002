/* Threads that are cancelled inside the driver, one in each kind of call. The test's driver tests
 * for a cancellation in each of these functions. */
#include "workload.h"

enum { KINDS = 8 };
static workload b;
static cl_kernel kernel;
static cl_mem buffer;

static void *call_with_pending_cancellation(void *kind) {
  size_t size = 4;
  cl_event event;
  cl_mem spare = create_buffer(b.s, size);
  pthread_cancel(pthread_self());
  switch ((long)kind) {
  case 0: clSetKernelArg(kernel, 0, sizeof buffer, &buffer); break;
  case 1: clEnqueueNDRangeKernel(b.s.queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL); break;
  case 2: clEnqueueNDRangeKernel(b.s.queue, kernel, 1, NULL, &size, NULL, 0, NULL, &event); break;
  case 3: clEnqueueReadBuffer(b.s.queue, buffer, CL_TRUE, 0, size, &size, 0, NULL, NULL); break;
  case 4: clFinish(b.s.queue); break;
  case 5: clBuildProgram(b.program, 0, NULL, NULL, NULL, NULL); break;
  case 6: clReleaseMemObject(spare); break;
  case 7: clReleaseCommandQueue(b.s.queue); break;
  }
  return NULL;
}

int main(void) {
  alarm(200);
  b = open_workload();
  kernel = create_kernel(b.program, "fill");
  buffer = create_buffer(b.s, 4);
  /* A function's first call takes the slow path. */
  for (int round = 0; round < 2; round++) {
    OK(clRetainCommandQueue(b.s.queue));
    for (long kind = 0; kind < KINDS; kind++) {
      void *result;
      pthread_join(start_thread(call_with_pending_cancellation, (void *)kind), &result);
      EXPECT(result, PTHREAD_CANCELED);
    }
    run_iteration(b, 1);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clFinish(b.s.queue));
  }
}
