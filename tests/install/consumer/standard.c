/* Knows nothing of clshim. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

int main(void) {
  cl_uint count;
  return clGetPlatformIDs(0, NULL, &count);
}
