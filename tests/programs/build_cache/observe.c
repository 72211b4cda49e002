/* Prints everything that an application can observe of its builds, which a cache must not change.
 * The argument names the scenario. */
#include <stdatomic.h>
#include <unistd.h>

#include "common.h"

static cl_context context;
static cl_device_id devices[2];
static cl_uint device_count;
static cl_command_queue queues[2];
static atomic_int callback_count;

static const char *const SOURCE =
    "#warning a line for the log\n"
    "kernel void write_value(global int *restrict output, constant int *input) { *output = VALUE; }\n"
    "kernel __attribute__((reqd_work_group_size(2, 1, 1))) void another(local float4 *data, uint count) {}\n";

static unsigned char value[1 << 20];
static size_t value_size;

/* Prints the result of a query function whose first arguments are given. */
#define PRINT_QUERY(function, ...) \
  print_result(#__VA_ARGS__, function(__VA_ARGS__, sizeof value, value, &value_size))

static void print_result(const char *query, cl_int status) {
  printf("%s: %d ", query, status);
  for (size_t index = 0; status == CL_SUCCESS && index < value_size; index++) {
    /* PoCL's log names a temporary file. */
    if (value[index] == '/') index += strcspn((char *)value + index, ":");
    printf(value[index] >= ' ' && value[index] < 127 ? "%c" : "\\%d", value[index]);
  }
  putchar('\n');
}

static void print_program(cl_program program) {
  PRINT_QUERY(clGetProgramInfo, program, CL_PROGRAM_REFERENCE_COUNT);
  PRINT_QUERY(clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES);
  PRINT_QUERY(clGetProgramInfo, program, CL_PROGRAM_SOURCE);
  PRINT_QUERY(clGetProgramInfo, program, CL_PROGRAM_IL);
  PRINT_QUERY(clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS);
  PRINT_QUERY(clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
  PRINT_QUERY(clGetProgramInfo, program, CL_PROGRAM_BUILD_LOG);
  PRINT_QUERY(clGetContextInfo, context, CL_CONTEXT_REFERENCE_COUNT);
  for (cl_uint index = 0; index < device_count; index++) {
    PRINT_QUERY(clGetProgramBuildInfo, program, devices[index], CL_PROGRAM_BUILD_OPTIONS);
    PRINT_QUERY(clGetProgramBuildInfo, program, devices[index], CL_PROGRAM_BUILD_STATUS);
    PRINT_QUERY(clGetProgramBuildInfo, program, devices[index], CL_PROGRAM_BUILD_LOG);
    PRINT_QUERY(clGetProgramBuildInfo, program, devices[index], CL_PROGRAM_BINARY_TYPE);
  }
  printf("too small: %d\n", clGetProgramBuildInfo(program, devices[0], CL_PROGRAM_BUILD_STATUS, 1, value, NULL));
}

static void print_kernel(cl_kernel kernel, cl_program expected_program) {
  cl_program program;
  OK(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
  EXPECT(program, expected_program);
  PRINT_QUERY(clGetProgramInfo, program, CL_PROGRAM_REFERENCE_COUNT);
  PRINT_QUERY(clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  PRINT_QUERY(clGetKernelInfo, kernel, CL_KERNEL_REFERENCE_COUNT);
  PRINT_QUERY(clGetKernelInfo, kernel, CL_KERNEL_ATTRIBUTES);
  PRINT_QUERY(clGetKernelWorkGroupInfo, kernel, devices[0], CL_KERNEL_WORK_GROUP_SIZE);
  PRINT_QUERY(clGetKernelWorkGroupInfo, kernel, devices[0], CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
  PRINT_QUERY(clGetKernelWorkGroupInfo, kernel, devices[0], CL_KERNEL_LOCAL_MEM_SIZE);
  PRINT_QUERY(clGetKernelWorkGroupInfo, kernel, devices[0], CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
  PRINT_QUERY(clGetKernelWorkGroupInfo, kernel, NULL, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
  PRINT_QUERY(clGetKernelWorkGroupInfo, kernel, devices[0], CL_KERNEL_PRIVATE_MEM_SIZE);
  for (cl_uint index = 0; index < 3; index++)
    for (cl_uint name = CL_KERNEL_ARG_ADDRESS_QUALIFIER; name <= CL_KERNEL_ARG_NAME; name++)
      PRINT_QUERY(clGetKernelArgInfo, kernel, index, name);
  printf("wrong size: %d\n", clSetKernelArg(kernel, 1, 1, value));
}

/* A driver may drop its references to a kernel after the command has ended, so this comes last. */
static void print_launch(cl_program program, cl_uint device_index) {
  cl_kernel kernel = create_kernel(program, "write_value");
  cl_mem buffer = clCreateBuffer(context, 0, sizeof(int), NULL, NULL);
  OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  OK(clSetKernelArg(kernel, 1, sizeof buffer, &buffer));
  OK(clEnqueueNDRangeKernel(queues[device_index], kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
  int result;
  OK(clEnqueueReadBuffer(queues[device_index], buffer, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
  printf("result %d\n", result);
  OK(clReleaseMemObject(buffer));
  OK(clReleaseKernel(kernel));
}

static cl_program create_program(const char *source) {
  return clCreateProgramWithSource(context, 1, &source, NULL, NULL);
}

static void CL_CALLBACK on_built(cl_program program, void *user_data) {
  PRINT_QUERY(clGetProgramBuildInfo, program, devices[0], CL_PROGRAM_BUILD_STATUS);
  *(cl_program *)user_data = program;
  callback_count++;
}

static void wait_for_callback(void) {
  while (!callback_count) usleep(1000);
  EXPECT(atomic_exchange(&callback_count, 0), 1);
}

static void observe_source(void) {
  cl_program program = create_program(SOURCE), notified;
  OK(clBuildProgram(program, 0, NULL, "-DVALUE=1 -cl-kernel-arg-info", on_built, &notified));
  wait_for_callback();
  EXPECT(notified, program);
  print_program(program);
  cl_kernel kernels[3];
  cl_uint count;
  OK(clCreateKernelsInProgram(program, 2, kernels, &count));
  EXPECT(count, 2);
  cl_int status;
  EXPECT(clCreateKernel(program, "missing", &status), NULL);
  printf("missing kernel: %d\n", status);
  kernels[2] = clCloneKernel(kernels[0], &status);
  count += status == CL_SUCCESS;
  OK(clRetainKernel(kernels[1]));
  /* Only the kernels keep the program alive. */
  OK(clReleaseProgram(program));
  for (cl_uint index = 0; index < count; index++) print_kernel(kernels[index], program);
  OK(clRetainProgram(program));
  for (cl_uint index = 0; index < count; index++) OK(clReleaseKernel(kernels[index]));
  OK(clReleaseKernel(kernels[1]));
  print_program(program);

  /* The application's own cache must work. */
  size_t sizes[2];
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL));
  unsigned char *binaries[2] = {malloc(sizes[0]), malloc(sizes[device_count - 1])};
  printf("too small: %d\n", clGetProgramInfo(program, CL_PROGRAM_BINARIES, 1, binaries, NULL));
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL));
  cl_program copy =
      clCreateProgramWithBinary(context, device_count, devices, sizes, (const unsigned char **)binaries, NULL, NULL);
  OK(clBuildProgram(copy, 0, NULL, NULL, NULL, NULL));
  OK(clReleaseProgram(program));
  PRINT_QUERY(clGetContextInfo, context, CL_CONTEXT_REFERENCE_COUNT);
  print_launch(copy, 0);
  OK(clReleaseProgram(copy));
}

static void observe_rebuilds(void) {
  cl_program program = create_program(SOURCE);
  OK(clBuildProgram(program, 0, NULL, "-DVALUE=1", NULL, NULL));
  printf("invalid: %d\n", clBuildProgram(program, 1, NULL, NULL, NULL, NULL));
  print_program(program);
  OK(clBuildProgram(program, device_count, devices, "-DVALUE=2", NULL, NULL));
  cl_kernel kernel = create_kernel(program, "write_value");
  for (int attempt = 0; attempt < 2; attempt++)
    printf("with a kernel: %d\n", clBuildProgram(program, 0, NULL, "-DVALUE=1", NULL, NULL));
  print_kernel(kernel, program);
  OK(clReleaseKernel(kernel));
  printf("failure: %d\n", clBuildProgram(program, 0, NULL, "-DVALUE=", NULL, NULL));
  PRINT_QUERY(clGetProgramBuildInfo, program, devices[0], CL_PROGRAM_BUILD_STATUS);
  PRINT_QUERY(clGetProgramInfo, program, CL_PROGRAM_NUM_KERNELS);
  OK(clBuildProgram(program, 0, NULL, "-DVALUE=1", NULL, NULL));
  print_program(program);
  print_launch(program, device_count - 1);
  OK(clReleaseProgram(program));
}

/* The environment selects the second object's value and the link's options. */
static void observe_link(void) {
  cl_program header = create_program("int get_value(void);"), notified;
  cl_program objects[2] = {create_program("#include \"value.h\"\n"
                                          "kernel void write_value(global int *output, constant int *input) {\n"
                                          "  *output = get_value();\n"
                                          "}"),
                           create_program("int get_value(void) { return VALUE; }")};
  OK(clCompileProgram(objects[0], 0, NULL, "-cl-kernel-arg-info", 1, &header, &(const char *){"value.h"}, NULL, NULL));
  OK(clCompileProgram(objects[1], 0, NULL, getenv("OBJECT_OPTIONS") ?: "-DVALUE=3", 0, NULL, NULL, NULL, NULL));
  OK(clReleaseProgram(header));
  print_program(objects[0]);
  cl_int status;
  EXPECT(clCreateKernel(objects[0], "write_value", NULL), NULL);
  cl_program library = clLinkProgram(context, 0, NULL, "-create-library", 1, &objects[1], NULL, NULL, &status);
  OK(status);
  print_program(library);
  cl_program inputs[2] = {objects[0], library};
  cl_program program = clLinkProgram(context, device_count, devices, NULL, 2, inputs, on_built, &notified, &status);
  OK(status);
  wait_for_callback();
  EXPECT(notified, program);
  print_program(program);
  cl_kernel kernel = create_kernel(program, "write_value");
  print_kernel(kernel, program);
  OK(clReleaseKernel(kernel));
  print_launch(program, 0);
  cl_program unresolved = clLinkProgram(context, 0, NULL, NULL, 1, objects, NULL, NULL, &status);
  printf("unresolved: %d\n", status);
  cl_program programs[] = {objects[0], objects[1], library, program, unresolved};
  for (int index = 0; index < 5; index++)
    if (programs[index]) OK(clReleaseProgram(programs[index]));
}

static void observe_devices(void) {
  EXPECT(device_count, 2);
  cl_program program = create_program(SOURCE);
  OK(clBuildProgram(program, 1, &devices[0], "-DVALUE=4", NULL, NULL));
  print_program(program);
  OK(clBuildProgram(program, 1, &devices[1], "-DVALUE=5", NULL, NULL));
  print_program(program);
  print_launch(program, 1);
  OK(clReleaseProgram(program));
  program = create_program(SOURCE);
  OK(clBuildProgram(program, 1, &devices[1], "-DVALUE=6", NULL, NULL));
  print_launch(program, 1);
  OK(clReleaseProgram(program));
}

int main(int argc, char **argv) {
  cl_platform_id platform;
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, &device_count));
  device_count = device_count < 2 ? 1 : 2;
  context = clCreateContext(NULL, device_count, devices, NULL, NULL, NULL);
  for (cl_uint index = 0; index < device_count; index++)
    queues[index] = clCreateCommandQueue(context, devices[index], 0, NULL);
  if (!strcmp(argv[1], "source")) observe_source();
  if (!strcmp(argv[1], "rebuilds")) observe_rebuilds();
  if (!strcmp(argv[1], "link")) observe_link();
  if (!strcmp(argv[1], "devices")) observe_devices();
  for (cl_uint index = 0; index < device_count; index++) OK(clReleaseCommandQueue(queues[index]));
  OK(clReleaseContext(context));
}
