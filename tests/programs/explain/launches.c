/* Launches, arguments and events that PoCL rejects. */
#include "explained.h"

static const char source[] =
    "kernel void blur(global float *out, int radius, float3 tint, local int *tile) {}\n"
    "__attribute__((reqd_work_group_size(8, 4, 1))) kernel void tiled() {}\n"
    "typedef struct { int a, b, c; } triple;\n"
    "kernel void show(read_only image2d_t picture, sampler_t sampler, triple t) {}\n";

static void test_arguments(session s, cl_kernel blur, cl_kernel show) {
  cl_mem buffer = create_buffer(s, 64);
  cl_long wide[2] = {0};
  EXPLAINS(launch(s, blur, 1, SIZES(64), NULL),
           "clEnqueueNDRangeKernel \"blur\": CL_INVALID_KERNEL_ARGS: arguments 0 (float* out), 1 (int radius), "
           "2 (float3 tint), 3 (int* tile) are not set.");
  EXPLAINS(clSetKernelArg(blur, 4, 4, wide), "clSetKernelArg \"blur\": CL_INVALID_ARG_INDEX: there is no argument 4: "
                                             "the kernel has 4. Use one of 0 (float* out), 1 (int radius)");
  EXPLAINS(clSetKernelArg(blur, 0, 4, &buffer), "argument 0 (float* out) takes a handle of 8 bytes, not 4...cl_mem");
  EXPLAINS(clSetKernelArg(blur, 1, 8, wide), "argument 1 (int radius) takes 4 bytes, not 8.");
  EXPLAINS(clSetKernelArg(blur, 1, 4, NULL), "arg_value is NULL, but argument 1 (int radius) needs a value.");
  EXPLAINS(clSetKernelArg(blur, 3, 0, NULL), "argument 3 (int* tile) is local memory of 0 bytes");
  EXPLAINS(clSetKernelArg(blur, 3, 8, wide), "argument 3 (int* tile) is local memory, which has no value.");
  EXPLAINS(clSetKernelArg(show, 1, 4, wide), "argument 1 (sampler_t sampler) takes a handle...cl_sampler");
  OK(clSetKernelArg(blur, 0, sizeof buffer, &buffer));
  OK(clSetKernelArg(blur, 2, 16, wide));
  OK(clSetKernelArg(blur, 3, 16, NULL));
  EXPLAINS(launch(s, blur, 1, SIZES(64), NULL), ": argument 1 (int radius) is not set.");
  OK(clSetKernelArg(blur, 1, 4, wide));
}

static void test_sizes(session s, cl_kernel blur, cl_kernel tiled) {
  size_t max_size = query_device_size(s, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  EXPLAINS(launch(s, blur, 1, SIZES(1000), SIZES(64)),
           "clEnqueueNDRangeKernel \"blur\": CL_INVALID_WORK_GROUP_SIZE: global size 1000 is not a multiple of local "
           "size 64 in dimension 0. Use 1024 with a bounds check, or pass no local size.\n  at launch (...explained.h:"
           "...\n  from test_sizes (...launches.c:...\n  from main (...CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT");
  EXPLAINS(launch(s, blur, 2, SIZES(8, 3), SIZES(8, 4)), "local size 4, which is larger, in dimension 1. Use 4 ");
  EXPLAINS(launch(s, blur, 2, SIZES(max_size, 2), SIZES(max_size, 2)),
           "local size %zu x 2 makes %zu work-items in a group, over the device's limit of %zu", max_size, 2 * max_size, max_size);
  EXPLAINS(launch(s, blur, 4, SIZES(1, 1, 1, 1), NULL), "work_dim is 4, but the device takes 1 to 3 dimensions.");
  EXPLAINS(launch(s, blur, 0, SIZES(1), NULL), "work_dim is 0,");
  EXPLAINS(launch(s, tiled, 2, SIZES(16, 16), SIZES(4, 4)), "local size 4 x 4 is not 8 x 4 x 1, which the kernel requires");
  EXPLAINS(launch(s, tiled, 1, SIZES(16), SIZES(8)), "local size 8 is not 8 x 4 x 1,");
  EXPLAINS(clEnqueueTask(s.queue, tiled, 0, NULL, NULL), "clEnqueueTask \"tiled\"...local size 1 is not 8 x 4 x 1,");
  EXPLAINS(launch(s, tiled, 2, SIZES(12, 4), SIZES(8, 4)), "the required local size 8 in dimension 0. Use 16 with a bounds check.");
}

static void test_handles(session s, cl_kernel blur) {
  session other = open_session();
  cl_event done, foreign = clCreateUserEvent(other.context, NULL), failed = clCreateUserEvent(s.context, NULL);
  cl_ulong time;
  OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, &done));
  OK(clFinish(s.queue));
  /* PoCL 3.1 does not check a launch's wait list, and crashes. */
#define AFTER(count, list) clEnqueueMarkerWithWaitList(s.queue, count, list, NULL)
  EXPLAINS(launch(other, blur, 1, SIZES(1), NULL), "queue#2 belongs to context#2, but kernel#1 belongs to context#1.");
  EXPLAINS(clWaitForEvents(2, ((cl_event[]){done, foreign})), "event#3 belongs to context#1, but event#1 belongs to context#2.");
  EXPLAINS(AFTER(2, NULL), "num_events_in_wait_list is 2, but event_wait_list is NULL.");
  EXPLAINS(AFTER(0, &done), "num_events_in_wait_list is 0, but event_wait_list is not NULL.");
  EXPLAINS(AFTER(2, ((cl_event[]){done, NULL})), "CL_INVALID_EVENT_WAIT_LIST: event_wait_list[1] is NULL.");
  EXPLAINS(clFinish(NULL), "clFinish: CL_INVALID_COMMAND_QUEUE: command_queue is NULL.");
  EXPLAINS(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, 8, &time, NULL), "queue#1 does not profile");
  EXPLAINS(clGetEventProfilingInfo(failed, CL_PROFILING_COMMAND_END, 8, &time, NULL), "event#2 is a user event.");
  OK(clSetUserEventStatus(failed, CL_OUT_OF_RESOURCES));
  EXPLAINS(clWaitForEvents(1, &failed), "event_list[0] is event#2, which ended with CL_OUT_OF_RESOURCES.");
}

int main(void) {
  session s = open_session_with_explanations();
  cl_program program = build_program(s, source, "-cl-kernel-arg-info");
  cl_kernel blur = create_kernel(program, "blur");
  test_arguments(s, blur, create_kernel(program, "show"));
  test_sizes(s, blur, create_kernel(program, "tiled"));
  test_handles(s, blur);
  EXPLAINS(launch(s, create_kernel(build_program(s, source, "-w"), "show"), 1, SIZES(1), NULL),
           "arguments 0, 1, 2 are not set...Build with -cl-kernel-arg-info");
  return mismatches;
}
