/* Opens each loader that an argument names, and makes the same calls through it. It closes each
 * loader before it exits. `self` stands for the loader that is in the global scope. */
#include "common.h"

#include <dlfcn.h>

#define CALL(name) ((__typeof__(&name))dlsym(loader, #name))
#define EXTENSION(name) ((__typeof__(&name))CALL(clGetExtensionFunctionAddressForPlatform)(platform, #name))

static void use_loader(void *loader) {
  cl_platform_id platform;
  cl_device_id device;
  cl_int status;
  char name[64];
  const char *source = "kernel void k(global int *out) {}";
  size_t global_size = 4;
  OK(CALL(clGetPlatformIDs)(1, &platform, NULL));
  OK(CALL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  OK(CALL(clGetDeviceInfo)(device, CL_DEVICE_NAME, sizeof name, name, NULL));
  cl_context context = CALL(clCreateContext)(NULL, 1, &device, NULL, NULL, &status);
  cl_command_queue queue = CALL(clCreateCommandQueue)(context, device, 0, &status);
  cl_program program = CALL(clCreateProgramWithSource)(context, 1, &source, NULL, &status);
  OK(CALL(clBuildProgram)(program, 0, NULL, NULL, NULL, NULL));
  cl_kernel kernel = CALL(clCreateKernel)(program, "k", &status);
  cl_mem buffer = CALL(clCreateBuffer)(context, CL_MEM_READ_WRITE, 16, NULL, &status);
  if (EXTENSION(clSetKernelArgMemPointerINTEL)) OK(EXTENSION(clSetKernelArgMemPointerINTEL)(kernel, 0, NULL));
  OK(CALL(clSetKernelArg)(kernel, 0, sizeof buffer, &buffer));
  OK(CALL(clEnqueueNDRangeKernel)(queue, kernel, 1, NULL, &global_size, NULL, 0, NULL, NULL));
  OK(CALL(clFinish)(queue));
  status = CALL(clFlush)(NULL); /* the failing call */
  printf("%s %d\n", name, status);
}

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    void *loader = dlopen(strcmp(argv[i], "self") ? argv[i] : NULL, RTLD_NOW);
    EXPECT(loader != NULL, 1);
    use_loader(loader);
    dlclose(loader);
  }
}
