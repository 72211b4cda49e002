/* Builds each argument as a program, and prints the status and the log of each failure.
 *
 * OPTIONS    the build options
 * CONSTANT   makes each argument IL, with this text as a specialization constant
 * LAUNCH     runs the kernel `write_value`, and prints its result
 * FUNCTION   names a function, whose pointer an extension must provide
 * ENDING     `exit` releases nothing, and `_exit` skips the exit handlers too */
#include <unistd.h>

#include "common.h"

static void print_launch(session s, cl_program program) {
  cl_kernel kernel = create_kernel(program, "write_value");
  cl_mem buffer = create_buffer(s, sizeof(int));
  OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
  OK(clReleaseKernel(kernel));
  int result;
  OK(clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
  printf("%d\n", result);
  fputs("launched\n", stderr);
  OK(clReleaseMemObject(buffer));
}

int main(int argc, const char **argv) {
  session s = open_session();
  const char *constant = getenv("CONSTANT"), *ending = getenv("ENDING");
  for (int index = 1; index < argc; index++) {
    cl_program program = constant ? clCreateProgramWithIL(s.context, argv[index], strlen(argv[index]), NULL)
                                  : clCreateProgramWithSource(s.context, 1, &argv[index], NULL, NULL);
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    if (constant) OK(clSetProgramSpecializationConstant(program, 7, strlen(constant), constant));
    cl_int status = clBuildProgram(program, 0, NULL, getenv("OPTIONS"), NULL, NULL);
    if (status != CL_SUCCESS) {
      static char log[1 << 16];
      OK(clGetProgramBuildInfo(program, s.device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
      printf("error %d: %s\n", status, log);
    } else if (getenv("FUNCTION")) {
      cl_int (*get_pointer)(cl_device_id, cl_program, const char *, cl_ulong *) =
          clGetExtensionFunctionAddressForPlatform(s.platform, "clGetDeviceFunctionPointerINTEL");
      OK(get_pointer(s.device, program, getenv("FUNCTION"), &(cl_ulong){0}));
    } else if (getenv("LAUNCH")) {
      print_launch(s, program);
    }
    if (!ending) OK(clReleaseProgram(program));
  }
  fflush(stdout);
  if (!ending) close_session(s);
  if (ending && !strcmp(ending, "_exit")) _exit(0);
}
