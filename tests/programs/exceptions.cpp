// Throws from a callback, through the driver, and prints what it catches.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

#include <cstdio>
#include <exception>

static void throw_number(cl_program, void *number) { throw *static_cast<int *>(number); }

int main() {
  cl_platform_id platform;
  cl_device_id device;
  const char *source = "";
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  for (int number = 0; number < 3; number++) {
    try {
      clBuildProgram(program, 0, nullptr, nullptr, number == 1 ? nullptr : throw_number, &number);
    } catch (int caught) {
      std::printf("caught %d, %d uncaught\n", caught, std::uncaught_exceptions());
    }
  }
  return clReleaseProgram(program);
}
