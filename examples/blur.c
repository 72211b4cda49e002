/* The manual's example: `blur [COUNT]` blurs a signal 200 times. `clshim record` finds its needless
 * uploads, and `clshim check` its overflow for a COUNT that is not a multiple of 64. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_COUNT = 1 << 18, GROUP_SIZE = 64 };
static const char *source =
    "kernel void blur(global const float *in, global float *out, int count) {\n"
    "  int i = get_global_id(0);\n"
    "  out[i] = (in[clamp(i - 1, 0, count - 1)] + in[min(i + 1, count - 1)]) / 2;\n"
    "}\n";
static float samples[MAX_COUNT];

int main(int argc, char **argv) {
  int count = argc > 1 ? atoi(argv[1]) : MAX_COUNT;
  if (count < 1 || count > MAX_COUNT) return fprintf(stderr, "COUNT must be 1 to %d\n", MAX_COUNT), 2;
  size_t size = count * sizeof(float);
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 1, &device, NULL, NULL, NULL)) return 1;
  cl_kernel kernel = clCreateKernel(program, "blur", NULL);
  cl_mem in = clCreateBuffer(context, CL_MEM_READ_ONLY, size, NULL, NULL);
  cl_mem out = clCreateBuffer(context, CL_MEM_WRITE_ONLY, size, NULL, NULL);
  clSetKernelArg(kernel, 0, sizeof in, &in);
  clSetKernelArg(kernel, 1, sizeof out, &out);
  clSetKernelArg(kernel, 2, sizeof count, &count);

  for (int i = 0; i < count; i++) samples[i] = i % 100;
  size_t local = GROUP_SIZE, global = (count + local - 1) / local * local;
  for (int frame = 0; frame < 200; frame++) {
    clEnqueueWriteBuffer(queue, in, CL_FALSE, 0, size, samples, 0, NULL, NULL); /* upload */
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL); /* launch */
  }
  float result = 0;
  cl_int status = clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL);
  printf("%g\n", result);

  clReleaseMemObject(in);
  clReleaseMemObject(out);
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return status != CL_SUCCESS;
}
