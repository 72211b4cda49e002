/* What PoCL allows, crashes on or cannot be: these run on `scripted_driver.c`. */
#include "explained.h"

#define NO_RULE "clshim has no rule that finds the cause"

static const cl_uint spirv[] = {0x07230203, 0x00010400, 0, 1, 0};

static void set_param_value(cl_uint query, const char *text) {
  char variable[16];
  snprintf(variable, sizeof variable, "%x", query);
  setenv(variable, text, 1);
}

static void set_status(cl_int status) {
  char text[16];
  snprintf(text, sizeof text, "%d", status);
  setenv("STATUS", text, 1);
}

static void CL_CALLBACK ignore(cl_program program, void *data) {}

static cl_program from_spirv_as_binary(session s) {
  const unsigned char *binary = (const unsigned char *)spirv;
  return clCreateProgramWithBinary(s.context, 1, &s.device, SIZES(sizeof spirv), &binary, NULL, NULL);
}

static void test_non_uniform(session s, cl_program program, cl_kernel kernel) {
#define UNEVEN(kernel) launch(s, kernel, 1, SIZES(100), SIZES(8))
  set_param_value(CL_PROGRAM_SOURCE, "\"kernel void k() {}");
  set_param_value(CL_PROGRAM_BUILD_OPTIONS, "\"");
  cl_kernel linked = create_kernel(clLinkProgram(s.context, 0, NULL, NULL, 1, &program, NULL, NULL, NULL), "linked");
  cl_kernel loaded = create_kernel(from_spirv_as_binary(s), "loaded");
  set_status(CL_INVALID_WORK_GROUP_SIZE);
  set_param_value(CL_DEVICE_VERSION, "\"OpenCL 1.2 fake");
  EXPLAINS(UNEVEN(kernel), "Use 104 ...An OpenCL 1.x device does not support non-uniform work-groups");
  set_param_value(CL_DEVICE_VERSION, "\"OpenCL 2.0 fake");
  EXPLAINS(UNEVEN(kernel), "if you build with -cl-std=CL2.0 or newer");
  EXPLAINS(UNEVEN(loaded), NO_RULE);
  set_param_value(CL_PROGRAM_BUILD_OPTIONS, "\"-cl-std=CL2.0 -cl-uniform-work-group-size");
  EXPLAINS(UNEVEN(kernel), "was built with -cl-uniform-work-group-size");
  set_param_value(CL_DEVICE_VERSION, "\"OpenCL 3.0 fake");
  set_param_value(CL_PROGRAM_BUILD_OPTIONS, "\"-cl-std=CL3.0");
  set_param_value(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, "0");
  EXPLAINS(UNEVEN(kernel), "The device does not support non-uniform work-groups");
  set_param_value(CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, "1");
  EXPLAINS(UNEVEN(kernel), NO_RULE "...global_work_size=[100], local_work_size=[8]");
  EXPLAINS(UNEVEN(linked), "if you compile every linked program with -cl-std=CL2.0");
  set_param_value(CL_PROGRAM_BUILD_OPTIONS, "\"-cl-std=CL1.2");
  EXPLAINS(UNEVEN(kernel), "if you build with -cl-std=CL2.0 or newer");
  set_param_value(CL_PROGRAM_SOURCE, "\""); /* As for a program made from IL. */
  EXPLAINS(UNEVEN(kernel), NO_RULE);
}

static void test_limits(session s, cl_kernel kernel) {
  set_status(CL_SUCCESS);
  clCreateCommandBufferKHR_fn create = clGetExtensionFunctionAddressForPlatform(s.platform, "clCreateCommandBufferKHR");
  clCommandNDRangeKernelKHR_fn record = clGetExtensionFunctionAddressForPlatform(s.platform, "clCommandNDRangeKernelKHR");
  cl_command_buffer_khr commands = create(1, &s.queue, NULL, NULL);
  set_status(CL_INVALID_WORK_GROUP_SIZE);
  set_param_value(CL_KERNEL_WORK_GROUP_SIZE, "64");
  EXPLAINS(launch(s, kernel, 2, SIZES(16, 8), SIZES(16, 8)), "128 work-items in a group, over this kernel's limit of 64");
  EXPLAINS(record(commands, NULL, NULL, kernel, 1, NULL, SIZES(96), SIZES(96), 0, NULL, NULL, NULL),
           "clCommandNDRangeKernelKHR \"k\"...96 work-items in a group");
  EXPLAINS(launch(s, kernel, 2, SIZES(16, 8), SIZES(4, 0)), "local size is 0 in dimension 1.");
  EXPLAINS(launch(s, kernel, 2, SIZES(1, 1), SIZES(SIZE_MAX, SIZE_MAX)), "over this kernel's limit of 64");
  set_param_value(CL_DEVICE_MAX_NUM_SUB_GROUPS, "8");
  set_param_value(CL_KERNEL_COMPILE_NUM_SUB_GROUPS, "2");
  set_param_value(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, "4");
  EXPLAINS(launch(s, kernel, 1, SIZES(64), SIZES(64)), "local size 64 makes 4 sub-groups, but the kernel requires 2.");
  set_param_value(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, "32 32 1");
  EXPLAINS(launch(s, kernel, 2, SIZES(32, 32), SIZES(32, 32)), "required work-group size 32 x 32 x 1 makes 1024");
  set_param_value(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, "16 1 1");
  EXPLAINS(launch(s, kernel, 1, SIZES(32), NULL), "no local size was passed...Launch it with local size 16 x 1 x 1.");
  set_param_value(CL_KERNEL_COMPILE_WORK_GROUP_SIZE, "0 0 0");

  set_status(CL_INVALID_WORK_ITEM_SIZE);
  set_param_value(CL_DEVICE_MAX_WORK_ITEM_SIZES, "256 256 16");
  EXPLAINS(launch(s, kernel, 3, SIZES(4, 1, 32), SIZES(4, 1, 32)),
           "local size 32 in dimension 2 is over the device's limit of 16 there...256 x 256 x 16). Use at most 16,");
  set_status(CL_OUT_OF_RESOURCES);
  set_param_value(CL_DEVICE_LOCAL_MEM_SIZE, "32768");
  set_param_value(CL_KERNEL_LOCAL_MEM_SIZE, "40000");
  EXPLAINS(launch(s, kernel, 1, SIZES(8), NULL), "needs 40000 bytes of local memory, but the device has 32768...by 7232");
  set_param_value(CL_KERNEL_LOCAL_MEM_SIZE, "32768");
  EXPLAINS(launch(s, kernel, 1, SIZES(8), NULL), NO_RULE "...uses 32768 of 32768 bytes of local memory");
  set_status(-9999);
  EXPLAINS(launch(s, kernel, 1, SIZES(8), SIZES(0)), "error -9999: this code is the driver's own. " NO_RULE);
}

static void test_ranges(session s, cl_kernel kernel) {
#define FROM(offset) clEnqueueNDRangeKernel(s.queue, kernel, 1, SIZES(offset), SIZES(16), NULL, 0, NULL, NULL)
  set_param_value(CL_DEVICE_VERSION, "\"OpenCL 1.2 fake");
  set_param_value(CL_DEVICE_ADDRESS_BITS, "32");
  set_status(CL_INVALID_GLOBAL_WORK_SIZE);
  EXPLAINS(launch(s, kernel, 1, NULL, NULL), "global_work_size is NULL...only from OpenCL 2.1 on");
  EXPLAINS(launch(s, kernel, 2, SIZES(4, 0), NULL), "global size is 0 in dimension 1.");
#if SIZE_MAX > UINT32_MAX
  EXPLAINS(launch(s, kernel, 1, SIZES(1ull << 32), NULL), "global size 4294967296 in dimension 0 is over 4294967295");
#endif
  EXPLAINS(launch(s, kernel, 2, SIZES(65536, 65536), NULL), "65536 x 65536 makes more work-items than the device's 32-bit");
  set_status(CL_INVALID_GLOBAL_OFFSET);
  EXPLAINS(FROM(4294967290), "global offset 4294967290 plus global size 16 in dimension 0 overflows the device's 32-bit");
  set_param_value(CL_DEVICE_ADDRESS_BITS, "64");
#if SIZE_MAX > UINT32_MAX
  EXPLAINS(FROM(SIZE_MAX), "overflows the device's 64-bit");
#endif
  EXPLAINS(FROM(1), NO_RULE);
  set_param_value(CL_DEVICE_VERSION, "\"OpenCL 1.0 fake");
  EXPLAINS(FROM(1), "an OpenCL 1.0 device takes no global offset.");
}

static void test_handles(session s, cl_kernel kernel) {
  cl_mem buffer = create_buffer(s, 8), released = create_buffer(s, 8);
  cl_device_id devices[2];
  char host[8];
  OK(clReleaseMemObject(released));
#define READ(from) clEnqueueReadBuffer(s.queue, (cl_mem)(from), CL_TRUE, 0, 8, host, 0, NULL, NULL)
#define PASS(memory) clSetKernelArg(kernel, 1, sizeof memory, &memory)
  set_status(CL_INVALID_MEM_OBJECT);
  EXPLAINS(READ(released), "buffer is buffer#2, which the application has already released.");
  EXPLAINS(READ(0x1234), "buffer is 0x1234, which is no memory object that clshim has seen");
  EXPLAINS(READ(kernel), "buffer is kernel#1, which is no memory object.");
  EXPLAINS(PASS(released), "the value for argument 1 is buffer#2, which the application has already released.");
  set_param_value(CL_MEM_TYPE, "4336");
  set_param_value(CL_KERNEL_ARG_TYPE_NAME, "\"image2d_t");
  set_param_value(CL_KERNEL_ARG_ADDRESS_QUALIFIER, "4507");
  EXPLAINS(PASS(buffer), "argument 1 (image2d_t) cannot take buffer#1. Pass an image.");
  set_status(CL_INVALID_ARG_VALUE);
  set_param_value(CL_MEM_TYPE, "4337");
  set_param_value(CL_MEM_FLAGS, "2");
  set_param_value(CL_KERNEL_ARG_ACCESS_QUALIFIER, "4512");
  EXPLAINS(PASS(buffer), "is read_only, but buffer#1 is CL_MEM_WRITE_ONLY.");
  set_status(CL_INVALID_ARG_SIZE);
  set_param_value(CL_KERNEL_ARG_TYPE_NAME, "\"struct ray");
  set_param_value(CL_KERNEL_ARG_ADDRESS_QUALIFIER, "4510");
  EXPLAINS(PASS(buffer), "argument 1 (struct ray) does not take %zu bytes", sizeof(cl_mem));
  set_param_value(CL_KERNEL_ARG_TYPE_NAME, "\"float3");
  EXPLAINS(PASS(buffer), "argument 1 (float3) takes 16 bytes, not %zu.", sizeof(cl_mem));
  set_status(CL_MISALIGNED_SUB_BUFFER_OFFSET);
  set_param_value(CL_MEM_OFFSET, "96");
  set_param_value(CL_DEVICE_MEM_BASE_ADDR_ALIGN, "512");
  EXPLAINS(READ(buffer), "buffer#1 starts at byte 96...Start it at 64 or 128.");
#define AFTER(count, list) clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, SIZES(1), NULL, count, list, NULL)
  cl_event event;
  OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, &event));
  OK(clReleaseEvent(event));
  set_status(CL_INVALID_EVENT_WAIT_LIST);
  EXPLAINS(AFTER(1, NULL), "clEnqueueNDRangeKernel \"k\"...is 1, but event_wait_list is NULL.");
  EXPLAINS(AFTER(1, &event), "event_wait_list[0] is event#1, which the application has already released.");
  set_status(CL_INVALID_KERNEL);
  EXPLAINS(launch(s, NULL, 1, SIZES(1), NULL), "clEnqueueNDRangeKernel: CL_INVALID_KERNEL: kernel is NULL.");
  set_status(CL_INVALID_DEVICE);
  OK(clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL));
  EXPLAINS(clCreateCommandQueue(s.context, devices[1], 0, NULL), "device is device#2 \"fake 1\", which is not in context#1.");
  EXPLAINS(clCloneKernel(kernel, NULL), "clCloneKernel: CL_INVALID_OPERATION: the driver of platform \"fake\"...does not "
                                        "have this function, which belongs to OpenCL 2.1.");
  EXPLAINS(clSVMAlloc(s.context, 0, 8, 0), "clSVMAlloc: returned NULL...belongs to OpenCL 2.0.");
}

static void test_programs(session s, cl_program program) {
  set_status(CL_SUCCESS);
  cl_program loaded = from_spirv_as_binary(s);
  set_param_value(CL_PROGRAM_BUILD_STATUS, "-3");
  set_status(CL_INVALID_PROGRAM_EXECUTABLE);
  EXPLAINS(launch(s, create_kernel(program, "k"), 1, SIZES(1), NULL), "program#1 is still being built.");
  set_status(CL_SUCCESS);
  set_param_value(CL_PROGRAM_BUILD_STATUS, "-2");
  set_param_value(CL_PROGRAM_SOURCE, "\"#include \"a.h\"\nint one;\n");
  set_param_value(CL_PROGRAM_BUILD_LOG, "\"./a.h:2:1: error: in a header\n<kernel>:2:5: error: \033[31m");
  EXPLAINS(clBuildProgram(program, 0, NULL, NULL, ignore, NULL),
           "CL_BUILD_PROGRAM_FAILURE...in a header\n    <kernel>:2:5: error: \\u{1b}[31m\n        2 | int one;");
  set_status(CL_LINK_PROGRAM_FAILURE);
  set_param_value(CL_PROGRAM_BUILD_LOG, "\"undefined symbol: absent");
  EXPLAINS(clLinkProgram(s.context, 0, NULL, NULL, 1, &program, NULL, NULL, NULL), "did not link...undefined symbol: absent");

  set_status(CL_INVALID_BINARY);
  EXPLAINS(from_spirv_as_binary(s), "SPIR-V, which goes to clCreateProgramWithIL, but this device takes no IL");
  set_param_value(CL_DEVICE_IL_VERSION, "\"SPIR-V_1.0 SPIR-V_1.2");
  EXPLAINS(from_spirv_as_binary(s), "CL_INVALID_BINARY...Its format is SPIR-V. Pass it to clCreateProgramWithIL.");
  EXPLAINS(clBuildProgram(loaded, 0, NULL, NULL, NULL, NULL), "clBuildProgram...Pass it to clCreateProgramWithIL.");
  set_status(CL_INVALID_VALUE);
  EXPLAINS(clCreateProgramWithIL(s.context, spirv, sizeof spirv, NULL), "is SPIR-V_1.4, but the device takes \"SPIR-V_1.0 ");
  set_param_value(CL_DEVICE_IL_VERSION, "\"");
  EXPLAINS(clCreateProgramWithIL(s.context, spirv, sizeof spirv, NULL), "but the device takes no IL");
  EXPLAINS(clCreateProgramWithIL(s.context, spirv, 5, NULL), "il (SPIR-V, 5 bytes) is truncated");
  EXPLAINS(clCreateProgramWithIL(s.context, "BC\xC0\xDE", 4, NULL), "il is not SPIR-V: its 4 bytes are LLVM bitcode.");
}

int main(void) {
  session s = open_session_with_explanations();
  cl_program program = from_source(s, "");
  cl_kernel kernel = create_kernel(program, "k");
  test_non_uniform(s, program, kernel);
  test_limits(s, kernel);
  test_ranges(s, kernel);
  test_handles(s, kernel);
  test_programs(s, program);
  return mismatches;
}
