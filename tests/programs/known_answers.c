/* Does a known amount of everything, and prints its own time for each launch of `spin`. The tests
 * find lines by the names in their comments. */
#include "common.h"
#include <clshim.h>

enum { KIB = 1024, MIB = KIB * KIB };
static char host[MIB];
static const char *source =
    "kernel void spin(global float *y, int n) {\n"
    "  float x = y[0];\n"
    "  for (int i = 0; i < n; i++) x = sin(x) + 1;\n"
    "  y[get_global_id(0)] = x;\n"
    "}\n"
    "kernel void touch(global float *y) { y[get_global_id(0)] = 1; }\n";

static void spin(session s, cl_kernel kernel, cl_mem buffer, int rounds) {
  cl_command_queue queue = clCreateCommandQueue(s.context, s.device, CL_QUEUE_PROFILING_ENABLE, NULL);
  size_t global = 4;
  cl_event event;
  cl_ulong start, end;
  OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  OK(clSetKernelArg(kernel, 1, sizeof rounds, &rounds));
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, &event));
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 16, host, 0, NULL, NULL));
  OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
  OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
  printf("%llu\n", (unsigned long long)(end - start));
  OK(clReleaseEvent(event));
  OK(clReleaseCommandQueue(queue));
}

static void forget(session s) {
  clCreateBuffer(s.context, 0, 3000, NULL, NULL); /* forgotten */
}

/* Adds 2 MiB, 64 KiB of image and 512 KiB of SVM; the objects on top of those add nothing. */
static void reach_peak(session s) {
  cl_mem parent = clCreateBuffer(s.context, 0, 2 * MIB, NULL, NULL); /* whole */
  cl_mem sub_buffer = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, MIB}, NULL);
  OK(clReleaseMemObject(parent));
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
  cl_mem image = clCreateImage2D(s.context, 0, &format, 128, 128, 0, NULL, NULL); /* image */
  void *svm = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 512 * KIB, 0);             /* svm */
  cl_mem view = clCreateBuffer(s.context, CL_MEM_USE_HOST_PTR, 512 * KIB, svm, NULL);
  OK(clEnqueueWriteImage(s.queue, image, CL_TRUE, (size_t[3]){0}, (size_t[]){10, 5, 1}, 0, 0, host, 0, NULL, NULL));
  OK(clReleaseMemObject(view));
  clSVMFree(s.context, svm);
  OK(clReleaseMemObject(image));
  OK(clReleaseMemObject(sub_buffer));
}

int main(void) {
  session s = open_session();
  cl_program program = build_program(s, source, "-DKNOWN");
  cl_kernel slow = create_kernel(program, "spin"), quick = create_kernel(program, "touch");
  cl_mem buffer = clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, MIB, host, NULL); /* first */
  reach_peak(s);

  clshim_region_begin("work");
  for (int i = 1; i <= 5; i++) spin(s, slow, buffer, 20000 * i);
  clshim_region_begin("touching");
  OK(clSetKernelArg(quick, 0, sizeof buffer, &buffer));
  for (int i = 0; i < 20; i++) {
    OK(clEnqueueNDRangeKernel(s.queue, quick, 2, NULL, (size_t[]){i < 15 ? 64 : 32, 2}, (size_t[]){8, 1}, 0, NULL, NULL));
  }
  for (int i = 0; i < 3; i++) OK(clEnqueueWriteBuffer(s.queue, buffer, CL_FALSE, 0, 1000, host, 0, NULL, NULL));
  OK(clFinish(s.queue));
  clshim_region_end();
  clshim_region_end();

  clshim_pause();
  OK(clEnqueueWriteBuffer(s.queue, buffer, CL_TRUE, 0, 77, host, 0, NULL, NULL));
  clCreateSampler(s.context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST, NULL); /* sampler */
  clshim_resume();

  for (int i = 0; i < 2; i++) EXPECT(clSetKernelArg(quick, 9, 4, &i), CL_INVALID_ARG_INDEX); /* error */
  forget(s);
  forget(s);
  cl_event event;
  OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, &event)); /* event */
  OK(clFinish(s.queue));
  OK(clRetainKernel(slow));
  OK(clReleaseKernel(slow));
  OK(clReleaseKernel(slow));
  OK(clReleaseKernel(quick));
  OK(clReleaseMemObject(buffer));
  OK(clReleaseProgram(program));
  close_session(s);
}
