/* A driver that prints `compile` for a build from source or IL, and `load` for one from a binary. It
 * aborts on a binary that it has not produced.
 *
 * A source that starts with `bad` fails.
 * BINARY_SIZE     the size of each binary
 * REJECT_BINARY   fails each build from a binary
 * DURING_BUILD    a shell command that runs inside each compilation
 * DRIVER_VERSION  CL_DRIVER_VERSION */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FROM_SOURCE, FROM_BAD_SOURCE, FROM_BINARY };

static size_t get_binary_size(void) { return atol(getenv("BINARY_SIZE") ?: "100"); }

cl_int fake_device_info(cl_device_id device, QUERY) {
  const char *version = getenv("DRIVER_VERSION");
  if (name != CL_DRIVER_VERSION || !version) return CL_INVALID_VALUE;
  return fake_write_param_value(version, strlen(version) + 1, capacity, param_value, param_value_size_ret);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings, const size_t *lengths,
                                     cl_int *status) {
  return fake_create(context, strncmp(strings[0], "bad", 3) ? FROM_SOURCE : FROM_BAD_SOURCE, status);
}

cl_program clCreateProgramWithIL(cl_context context, const void *il, size_t length, cl_int *status) {
  return fake_create(context, FROM_SOURCE, status);
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries, cl_int *binary_status,
                                     cl_int *status) {
  if (lengths[0] != get_binary_size()) abort();
  for (size_t index = 0; index < lengths[0]; index++)
    if (binaries[0][index] != 'b') abort();
  return fake_create(context, FROM_BINARY, status);
}

cl_int clSetProgramSpecializationConstant(cl_program program, cl_uint id, size_t size, const void *value) {
  return CL_SUCCESS;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void(CL_CALLBACK *notify)(cl_program, void *), void *user_data) {
  cl_ulong origin = ((fake_object *)program)->value;
  if (origin == FROM_BINARY && getenv("REJECT_BINARY")) return CL_INVALID_BINARY;
  strcpy(((fake_object *)program)->name, "built");
  printf("%s%s%s\n", origin == FROM_BINARY ? "load" : "compile", options ? " " : "", options ?: "");
  if (origin != FROM_BINARY && getenv("DURING_BUILD") && system(getenv("DURING_BUILD"))) abort();
  return origin == FROM_BAD_SOURCE ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS;
}

cl_int clGetProgramInfo(cl_program program, QUERY) {
  switch (name) {
  case CL_PROGRAM_CONTEXT: REPLY(void *, ((fake_object *)program)->parent);
  case CL_PROGRAM_DEVICES: REPLY(void *, ((fake_object *)program)->parent->parent);
  case CL_PROGRAM_BINARY_SIZES: REPLY(size_t, get_binary_size());
  case CL_PROGRAM_BINARIES: memset(*(void **)param_value, 'b', get_binary_size()); return CL_SUCCESS;
  }
  return CL_INVALID_VALUE;
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, QUERY) {
  if (name == CL_PROGRAM_BUILD_LOG) REPLY_TEXT("log");
  if (name == CL_PROGRAM_BUILD_STATUS) REPLY(cl_build_status, CL_BUILD_SUCCESS);
  return CL_INVALID_VALUE;
}

/* Only a program that the driver has built has functions. */
cl_int clGetDeviceFunctionPointerINTEL(cl_device_id device, cl_program program, const char *name, cl_ulong *pointer) {
  return ((fake_object *)program)->name[0] ? CL_SUCCESS : CL_INVALID_PROGRAM_EXECUTABLE;
}
