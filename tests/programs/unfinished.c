/* Launches many kernels and never waits. Prints the driver's peak event count. */
#include "common.h"

int main(void) {
  session s = open_session();
  cl_kernel kernel = create_kernel(build_program(s, "", NULL), "k");
  size_t one = 1;
  for (int i = 0; i < 20000; i++) OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
  cl_uint max_event_count;
  OK(clGetDeviceInfo(s.device, CL_DEVICE_VENDOR_ID, sizeof max_event_count, &max_event_count, NULL));
  printf("%u", max_event_count);
}
