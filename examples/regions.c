/* A program with two regions, for region_report.c and for `clshim record`. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clshim.h>
#include <stdio.h>

static const char *source = "kernel void ramp(global float *y) { y[get_global_id(0)] = get_global_id(0); }";

static cl_int ramp(cl_context context, cl_command_queue queue, cl_kernel kernel, size_t count, int launches) {
  cl_int status;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, count * sizeof(float), NULL, &status);
  if (status != CL_SUCCESS) return status;
  status = clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  while (launches-- && status == CL_SUCCESS)
    status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL);
  clFinish(queue);
  clReleaseMemObject(buffer);
  return status;
}

int main(void) {
  const clshim_device *device = NULL;
  cl_command_queue queue;
  cl_context context;
  clshim_list_devices(NULL, 1, &device, NULL);
  if (clshim_device_queue(device, &queue) != CL_SUCCESS) return puts("no device"), 1;
  clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "ramp", NULL);

  clshim_region_begin("large");
  cl_int large = ramp(context, queue, kernel, 1 << 20, 2);
  clshim_region_end();

  clshim_region_begin("small");
  cl_int small = ramp(context, queue, kernel, 1 << 10, 5);
  clshim_region_end();

  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clshim_device_attach_queue(device, NULL);
  return large != CL_SUCCESS || small != CL_SUCCESS;
}
