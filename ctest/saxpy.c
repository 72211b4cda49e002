/* y = a * x + y, four floats at a time. `make demo` traces this. */
#include "check.h"

enum { COUNT = 1024 };

int main(void) {
  job j = start_job("kernel void saxpy(float4 a, global const float4 *x, global float4 *y) {"
                    "  size_t i = get_global_id(0);"
                    "  y[i] += a * x[i];"
                    "}");
  static cl_float4 x[COUNT], y[COUNT];
  for (int i = 0; i < COUNT; i++) {
    for (int lane = 0; lane < 4; lane++) {
      x[i].s[lane] = (cl_float)i;
      y[i].s[lane] = 0.5f;
    }
  }
  cl_float4 a = {{1, 2, 3, 4}};
  OK(clSetKernelArg(j.kernel, 0, sizeof a, &a));
  cl_mem input = pass_buffer(j, 1, x, sizeof x), output = pass_buffer(j, 2, y, sizeof y);

  size_t global = COUNT;
  OK(clEnqueueNDRangeKernel(j.queue, j.kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
  OK(clEnqueueReadBuffer(j.queue, output, CL_TRUE, 0, sizeof y, y, 0, NULL, NULL));
  for (int i = 0; i < COUNT; i++) {
    for (int lane = 0; lane < 4; lane++) CHECK(y[i].s[lane] == a.s[lane] * i + 0.5f);
  }

  OK(clReleaseMemObject(input));
  OK(clReleaseMemObject(output));
  finish_job(j);
}
