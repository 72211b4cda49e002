/* Launches the kernels `short_kernel` and `long_kernel`. If the application times them itself, it
 * prints the mean nanoseconds of each; otherwise it asks for neither events nor profiling. */
#include "workload.h"

/* Each step waits for the last, so that a kernel takes microseconds or milliseconds on any device. */
static const char source[] =
    "void spin(global float *y, int steps) {"
    "  float a = y[get_global_id(0)];"
    "  for (int i = 0; i < steps; i++) a = a * 0.5f + 1;"
    "  y[get_global_id(0)] = a;"
    "}"
    "kernel void warm_up(global float *y) { spin(y, 500000); }"
    "kernel void short_kernel(global float *y) { spin(y, 5000); }"
    "kernel void long_kernel(global float *y) { spin(y, 500000); }";

static double run(cl_program program, const char *name, int count, int times_itself) {
  cl_uint units;
  OK(clGetDeviceInfo(s.device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
  size_t local = 8, items = local * units;
  cl_mem buffer = create_buffer(s, items * sizeof(float));
  OK(clEnqueueFillBuffer(s.queue, buffer, &scale, sizeof scale, 0, items * sizeof(float), 0, NULL, NULL));
  cl_kernel kernel = create_kernel(program, name);
  OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  cl_event events[count];
  for (int i = 0; i < count; i++)
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &items, &local, 0, NULL, times_itself ? &events[i] : NULL));
  OK(clFinish(s.queue));
  double total = 0;
  for (int i = 0; times_itself && i < count; i++) total += time_and_release(events[i]);
  return total / count;
}

void run_short_and_long_kernels(int times_itself) {
  s = open_session();
  if (times_itself) s.queue = clCreateCommandQueue(s.context, s.device, CL_QUEUE_PROFILING_ENABLE, NULL);
  cl_program program = build_program(s, source, NULL);
  run(program, "warm_up", 10, 0);
  double short_time = run(program, "short_kernel", 1000, times_itself);
  double long_time = run(program, "long_kernel", 20, times_itself);
  if (times_itself) printf("%.1f %.1f\n", short_time, long_time);
}
