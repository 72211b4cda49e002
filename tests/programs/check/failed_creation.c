/* Releases the contexts that PoCL returns with CL_DEVICE_NOT_FOUND, some at the address of a released context. */
#include "common.h"

int main(void) {
  for (int repeat = 0; repeat < 16; repeat++) {
    cl_int status;
    cl_device_type device_type = repeat % 4 ? CL_DEVICE_TYPE_ACCELERATOR : CL_DEVICE_TYPE_CPU;
    cl_context context = clCreateContextFromType(NULL, device_type, NULL, NULL, &status);
    EXPECT(status, repeat % 4 ? CL_DEVICE_NOT_FOUND : CL_SUCCESS);
    if (context) OK(clReleaseContext(context));
  }
  return 0;
}
