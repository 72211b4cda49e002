/* One launch whose arguments have 1 GiB: it scales 512 MiB of floats into a second buffer.
 *
 *   large_launch random|smooth
 *
 * Random data does not compress, and smooth data does. */
#include "common.h"

int main(int argc, char **argv) {
  size_t count = 128 << 20, size = count * sizeof(float);
  int is_random = argc > 1 && !strcmp(argv[1], "random");
  session s = open_session();
  const char *source =
      "kernel void scale(global const float *in, global float *out) {"
      "  out[get_global_id(0)] = 3 * in[get_global_id(0)]; }";
  cl_kernel kernel = create_kernel(build_program(s, source, NULL), "scale");
  cl_mem buffers[2] = {create_buffer(s, size), create_buffer(s, size)};
  cl_ulong state = 1;
  for (int index = 0; index < 2; index++) {
    float *values = clEnqueueMapBuffer(s.queue, buffers[index], CL_TRUE, CL_MAP_WRITE, 0, size, 0, NULL, NULL, NULL);
    for (size_t i = 0; i < count; i++) {
      state = state * 6364136223846793005u + 1;
      values[i] = is_random ? (int)(state >> 40) : (int)((index * count + i) / 16);
    }
    OK(clEnqueueUnmapMemObject(s.queue, buffers[index], values, 0, NULL, NULL));
    OK(clSetKernelArg(kernel, index, sizeof(cl_mem), &buffers[index]));
  }
  OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
  OK(clFinish(s.queue));
}
