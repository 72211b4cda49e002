/* Transposes an image into a mapped buffer: structures, a sampler, and two dimensions. */
#include "check.h"

enum { WIDTH = 8, HEIGHT = 4 };

int main(void) {
  job j = start_job("kernel void transpose(read_only image2d_t in, sampler_t nearest, global uint4 *out) {"
                    "  int x = get_global_id(0), y = get_global_id(1);"
                    "  out[x * get_global_size(1) + y] = read_imageui(in, nearest, (int2)(x, y));"
                    "}");
  cl_uchar4 pixels[HEIGHT][WIDTH];
  for (int y = 0; y < HEIGHT; y++) {
    for (int x = 0; x < WIDTH; x++) pixels[y][x] = (cl_uchar4){{x, y, x * y, CL_UCHAR_MAX}};
  }
  cl_int status;
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = WIDTH, .image_height = HEIGHT};
  cl_mem image = clCreateImage(j.context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels, &status);
  OK(status);
  cl_sampler sampler = clCreateSampler(j.context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, &status);
  OK(status);
  OK(clSetKernelArg(j.kernel, 0, sizeof image, &image));
  OK(clSetKernelArg(j.kernel, 1, sizeof sampler, &sampler));
  static cl_uint4 zeros[WIDTH * HEIGHT];
  cl_mem output = pass_buffer(j, 2, zeros, sizeof zeros);

  size_t global[] = {WIDTH, HEIGHT};
  OK(clEnqueueNDRangeKernel(j.queue, j.kernel, 2, NULL, global, NULL, 0, NULL, NULL));
  cl_uint4 *out = clEnqueueMapBuffer(j.queue, output, CL_TRUE, CL_MAP_READ, 0, sizeof zeros, 0, NULL, NULL, &status);
  OK(status);
  for (int i = 0; i < WIDTH * HEIGHT; i++) {
    for (int channel = 0; channel < 4; channel++) CHECK(out[i].s[channel] == pixels[i % HEIGHT][i / HEIGHT].s[channel]);
  }

  OK(clEnqueueUnmapMemObject(j.queue, output, out, 0, NULL, NULL));
  OK(clFinish(j.queue));
  OK(clReleaseSampler(sampler));
  OK(clReleaseMemObject(image));
  OK(clReleaseMemObject(output));
  finish_job(j);
}
