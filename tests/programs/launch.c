/* Launches a kernel once, reads its result, and releases everything. */
#include "common.h"

int main(void) {
  session s = open_session();
  cl_program program = build_program(s, "kernel void fill(global float *y, float a) { y[get_global_id(0)] = a; }", NULL);
  cl_kernel kernel = create_kernel(program, "fill");
  float a = 2, y[64] = {0};
  cl_mem buffer = create_buffer(s, sizeof y);
  size_t global = 64;
  cl_event event;
  OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  OK(clSetKernelArg(kernel, 1, sizeof a, &a));
  OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &global, NULL, 0, NULL, &event));
  OK(clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, 0, sizeof y, y, 1, &event, NULL));
  printf("%g\n", y[63]);
  OK(clReleaseEvent(event));
  OK(clReleaseMemObject(buffer));
  OK(clReleaseKernel(kernel));
  OK(clReleaseProgram(program));
  close_session(s);
}
