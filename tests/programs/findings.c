/* One inefficient pattern, named by the first argument; with a second argument, its fix. Prints the
 * duration of the pattern in nanoseconds. */
#include "common.h"
#include <time.h>

enum { ITERATION_COUNT = 40, BUFFER_BYTES = 1 << 20 };
static const char *source = "kernel void spin(global int *data, int count) {"
                            "  int value = data[0];"
                            "  for (int i = 0; i < count; i++) value = value * 31 + (value >> 3);"
                            "  data[0] = value;"
                            "}";
static session s;
static cl_command_queue second_queue;
static cl_kernel kernel;
static cl_mem buffers[2];
static char host_data[BUFFER_BYTES];

static void launch(cl_command_queue queue, cl_mem buffer, int count) {
  OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  OK(clSetKernelArg(kernel, 1, sizeof count, &count));
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){1}, NULL, 0, NULL, NULL)); /* launch */
}

static void build_repeatedly(int is_fixed) {
  for (int i = 0; i < (is_fixed ? 1 : 4); i++) {
    cl_program program = clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, "-DVARIANT", NULL, NULL)); /* repeated_build */
    OK(clReleaseProgram(program));
  }
}

static void upload_repeatedly(int upload_count, int is_changing) {
  for (int i = 0; i < upload_count; i++) {
    host_data[BUFFER_BYTES / 3] += is_changing;
    OK(clEnqueueWriteBuffer(s.queue, buffers[0], CL_TRUE, 0, BUFFER_BYTES, host_data, 0, NULL, NULL)); /* unchanged_upload */
  }
}

static void upload_image_repeatedly(int upload_count) {
  cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 512, .image_height = 512};
  cl_mem image = clCreateImage(s.context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &description, NULL, NULL);
  for (int i = 0; i < upload_count; i++)
    OK(clEnqueueWriteImage(s.queue, image, CL_TRUE, (size_t[3]){0}, (size_t[]){512, 512, 1}, 0, 0, host_data, 0, NULL, NULL)); /* unchanged_image */
  OK(clReleaseMemObject(image));
}

static void copy_at_creation(int is_changing) {
  cl_mem copies[6];
  for (int i = 0; i < 6; i++) {
    host_data[BUFFER_BYTES / 3] += is_changing;
    copies[i] = clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, BUFFER_BYTES, host_data, NULL); /* unchanged_creation */
  }
  for (int i = 0; i < 6; i++) OK(clReleaseMemObject(copies[i]));
}

/* Waits after every launch, but only for an earlier one. */
static void limit_pending_launches(void) {
  cl_event events[100];
  for (int i = 0; i < 100; i++) {
    OK(clEnqueueTask(s.queue, kernel, 0, NULL, &events[i]));
    if (i >= 4) OK(clWaitForEvents(1, &events[i - 4]));
  }
  for (int i = 0; i < 100; i++) OK(clReleaseEvent(events[i]));
}

static void read_in_parts(size_t part_bytes) {
  for (size_t offset = 0; offset < 4096; offset += part_bytes)
    OK(clEnqueueReadBuffer(s.queue, buffers[0], CL_TRUE, offset, part_bytes, host_data + offset, 0, NULL, NULL)); /* small_blocking_transfers */
}

static void wait_for_each_launch(int is_fixed) {
  for (int i = 0; i < 500; i++) {
    launch(s.queue, buffers[0], 1); /* caller */
    if (!is_fixed) OK(clFinish(s.queue)); /* wait_after_launch */
  }
}

/* Allocates every `period` iterations, and releases at once or at the end. */
static void allocate_repeatedly(int period, int keeps_buffers) {
  cl_mem allocated[ITERATION_COUNT];
  int count = 0;
  for (int i = 0; i < ITERATION_COUNT; i++) {
    if (i % period == 0) {
      if (count && !keeps_buffers) OK(clReleaseMemObject(allocated[--count]));
      allocated[count++] = clCreateBuffer(s.context, 0, BUFFER_BYTES, NULL, NULL); /* allocation */
    }
    for (int j = 0; j < 2; j++) launch(s.queue, allocated[count - 1], 1);
    OK(clFinish(s.queue));
  }
  while (count) OK(clReleaseMemObject(allocated[--count]));
}

static void alternate_queues(int is_fixed) {
  for (int i = 0; i < ITERATION_COUNT; i++) {
    cl_command_queue queue = i % 2 ? second_queue : s.queue;
    for (int j = 0; j < 2; j++) launch(queue, buffers[i % 2], 500000);
    if (!is_fixed) OK(clFinish(queue)); /* serialized_queues */
  }
}

static long long get_time_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000ll + time.tv_nsec;
}

int main(int argc, char **argv) {
  int is_fixed = argc > 2;
  s = open_session();
  second_queue = clCreateCommandQueue(s.context, s.device, 0, NULL);
  cl_program program = build_program(s, source, NULL);
  kernel = create_kernel(program, "spin");
  for (int i = 0; i < 2; i++) buffers[i] = create_buffer(s, BUFFER_BYTES);
  launch(s.queue, buffers[0], 1);
  OK(clFinish(s.queue));

  long long start_time = get_time_ns();
  if (!strcmp(argv[1], "repeated_build")) build_repeatedly(is_fixed);
  if (!strcmp(argv[1], "unchanged_upload")) upload_repeatedly(is_fixed ? 1 : ITERATION_COUNT, 0);
  if (!strcmp(argv[1], "changed_upload")) upload_repeatedly(ITERATION_COUNT, 1);
  if (!strcmp(argv[1], "unchanged_image")) upload_image_repeatedly(is_fixed ? 1 : ITERATION_COUNT);
  if (!strcmp(argv[1], "unchanged_creation")) copy_at_creation(is_fixed);
  if (!strcmp(argv[1], "pipeline")) limit_pending_launches();
  if (!strcmp(argv[1], "small_blocking_transfers")) read_in_parts(is_fixed ? 4096 : 8);
  if (!strcmp(argv[1], "wait_after_launch")) wait_for_each_launch(is_fixed); /* outer caller */
  if (!strcmp(argv[1], "allocation_in_loop")) allocate_repeatedly(is_fixed ? ITERATION_COUNT : 1, 0);
  if (!strcmp(argv[1], "memory_growth")) allocate_repeatedly(is_fixed ? ITERATION_COUNT : 1, 1);
  if (!strcmp(argv[1], "serialized_queues")) alternate_queues(is_fixed);
  OK(clFinish(s.queue) | clFinish(second_queue));
  printf("%lld\n", get_time_ns() - start_time);

  OK(clReleaseMemObject(buffers[0]) | clReleaseMemObject(buffers[1]));
  OK(clReleaseKernel(kernel) | clReleaseProgram(program) | clReleaseCommandQueue(second_queue));
  close_session(s);
}
