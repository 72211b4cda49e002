/* Cycles through two kernels, of which one has two work sizes, and a transfer. */
#include "common.h"

int main(void) {
  session s = open_session();
  cl_program program = build_program(s, "", NULL);
  cl_mem buffer = create_buffer(s, 8);
  char data[8];
  for (int i = 0; i < 3000; i++) {
    const char *names[] = {"short", "short", "long"};
    for (size_t size = 1; size <= 3; size++) {
      cl_kernel kernel = create_kernel(program, names[size - 1]);
      clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL);
      OK(clReleaseKernel(kernel));
    }
    OK(clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL));
  }
}
