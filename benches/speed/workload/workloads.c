/* Workloads that represent what applications do. */
#include "workload.h"

#define AXPY(name)                                                        \
  "kernel void " name "(global float *y, global const float *x, float a) {" \
  "  y[get_global_id(0)] += a * x[get_global_id(0)];"                     \
  "}\n"

const char axpy_source[] = AXPY("axpy");

/* Always through a pointer, so that the lower bounds differ from a loader only by the function. */
__attribute__((noinline)) long set_repeatedly(set_argument *set, cl_kernel one, cl_kernel other) {
  for (int i = 0; i < 16 * BATCH; i++) {
    OK(set(one, 2, sizeof scale, &scale));
    OK(set(other, 2, sizeof scale, &scale));
  }
  return 32 * BATCH;
}

static long arguments(worker *w) { return set_repeatedly(clSetKernelArg, w->kernel, w->kernel); }

static cl_kernel kernel_of_last_driver;

static void open_last_driver(worker *w) {
  cl_platform_id platforms[8];
  cl_uint count;
  session other;
  OK(clGetPlatformIDs(8, platforms, &count));
  OK(clGetDeviceIDs(platforms[count - 1], CL_DEVICE_TYPE_ALL, 1, &other.device, NULL));
  other.context = clCreateContext(NULL, 1, &other.device, NULL, NULL, NULL);
  kernel_of_last_driver = create_kernel(build_program(other, axpy_source, NULL), "axpy");
}

static long alternating(worker *w) { return set_repeatedly(clSetKernelArg, w->kernel, kernel_of_last_driver); }

static clSetKernelArgMemPointerINTEL_fn set_pointer;
static void *pointer;

/* Exits with 77 if the driver lacks the function. */
static void look_up_extension(worker *w) {
  set_pointer = clGetExtensionFunctionAddressForPlatform(s.platform, "clSetKernelArgMemPointerINTEL");
  if (!set_pointer) exit(77);
  /* The do-nothing driver has no allocator, and takes any address. */
  clHostMemAllocINTEL_fn allocate = clGetExtensionFunctionAddressForPlatform(s.platform, "clHostMemAllocINTEL");
  pointer = allocate ? allocate(s.context, NULL, 64, 0, NULL) : w;
}

static long extension(worker *w) {
  for (int i = 0; i < 16 * BATCH; i++) OK(set_pointer(w->kernel, 0, pointer));
  return 16 * BATCH;
}

long launches(worker *w) {
  for (int i = 0; i < BATCH; i++) launch(w->queue, w->kernel, &w->buffer, NULL);
  OK(clFinish(w->queue));
  return 4 * BATCH;
}

/* Each step waits for the last, so that a launch takes about 1 ms on any device. */
static void build_long_kernel(worker *w) {
  const char *source = "kernel void spin(global float *y, global const float *x, float a) {"
                       "  if (get_global_id(0)) return;"
                       "  for (int i = 0; i < 700000; i++) a = a * 0.5f + 1;"
                       "  y[0] = a;"
                       "}";
  w->kernel = create_kernel(build_program(s, source, NULL), "spin");
}

static long long_launches(worker *w) {
  enum { LAUNCH_COUNT = 32 };
  for (int i = 0; i < LAUNCH_COUNT; i++) launch(w->queue, w->kernel, &w->buffer, NULL);
  OK(clFinish(w->queue));
  return 4 * LAUNCH_COUNT;
}

static cl_program distinct_kernels;

static void build_distinct_kernels(worker *w) {
  static char source[KERNELS * sizeof AXPY("axpy_1000")];
  if (distinct_kernels) return;
  for (int i = 0, length = 0; i < KERNELS; i++) length += sprintf(source + length, AXPY("axpy_%d"), i);
  distinct_kernels = build_program(s, source, NULL);
}

static cl_kernel create_distinct_kernel(int number) {
  char name[32];
  sprintf(name, "axpy_%d", number);
  return create_kernel(distinct_kernels, name);
}

static void create_distinct_kernels(worker *w) {
  build_distinct_kernels(w);
  w->kernels = calloc(KERNELS, sizeof *w->kernels);
  for (int i = 0; i < KERNELS; i++) w->kernels[i] = create_distinct_kernel(i);
}

static long kernels(worker *w) {
  for (int i = 0; i < KERNELS; i++) {
    launch(w->queue, w->kernels[i], &w->buffer, NULL);
    if ((i + 1) % (KERNELS / 4) == 0) OK(clFinish(w->queue));
  }
  return 4 * KERNELS;
}

static long events(worker *w) {
  cl_event events[BATCH];
  for (int i = 0; i < BATCH; i++) launch(w->queue, w->kernel, &w->buffer, &events[i]);
  OK(clFinish(w->queue));
  for (int i = 0; i < BATCH; i++) OK(clReleaseEvent(events[i]));
  return 5 * BATCH;
}

static long buffers(worker *w) {
  for (int i = 0; i < BATCH; i++) OK(clReleaseMemObject(create_buffer(s, 4096)));
  return 2 * BATCH;
}

static long transfers(worker *w) {
  float data[16] = {0};
  for (int i = 0; i < BATCH; i++) {
    OK(clEnqueueWriteBuffer(w->queue, w->buffer, CL_FALSE, 0, sizeof data, data, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(w->queue, w->buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL));
  }
  return 2 * BATCH;
}

/* Uploads 64 MiB, runs a kernel on them, and downloads them. */
static long large_buffer(worker *w) {
  size_t count = 16 << 20, size = count * sizeof(float);
  float *data = malloc(size);
  for (size_t i = 0; i < count; i++) data[i] = i;
  cl_mem buffer = create_buffer(s, size);
  OK(clEnqueueWriteBuffer(w->queue, buffer, CL_FALSE, 0, size, data, 0, NULL, NULL));
  for (int i = 0; i < 2; i++) OK(clSetKernelArg(w->kernel, i, sizeof buffer, &buffer));
  OK(clSetKernelArg(w->kernel, 2, sizeof scale, &scale));
  OK(clEnqueueNDRangeKernel(w->queue, w->kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
  OK(clEnqueueReadBuffer(w->queue, buffer, CL_TRUE, 0, size, data, 0, NULL, NULL));
  OK(clReleaseMemObject(buffer));
  free(data);
  return 8;
}

/* Builds a new program, whose source is padded to 256 KiB. Counts as one call. */
static long programs(worker *w) {
  static char source[256 << 10];
  snprintf(source, sizeof source, "%*s" AXPY("axpy_%ld"), (int)sizeof source - 256, "", w->next++);
  OK(clReleaseProgram(build_program(s, source, NULL)));
  return 1;
}

static long queries(worker *w) {
  size_t size;
  for (int i = 0; i < 4 * BATCH; i++) {
    OK(clGetDeviceInfo(s.device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof size, &size, NULL));
    OK(clGetMemObjectInfo(w->buffer, CL_MEM_SIZE, sizeof size, &size, NULL));
  }
  return 8 * BATCH;
}

/* Each live buffer in turn becomes an argument. */
static long objects(worker *w) {
  long next = w->next;
  for (int i = 0; i < 16 * BATCH; i++) {
    OK(clSetKernelArg(w->kernel, 0, sizeof(cl_mem), &w->live[next]));
    if (++next == w->live_count) next = 0;
  }
  w->next = next;
  return 16 * BATCH;
}

/* Short jobs from beginning to end, each with objects of its own, and then one call that fails. */
static long mixed(worker *w) {
  enum { JOBS = 77, CALLS_IN_A_JOB = 13 };
  float data[64] = {0};
  for (int i = 0; i < JOBS; i++, w->next++) {
    size_t size = sizeof data << w->next % 5;
    cl_kernel kernel = create_distinct_kernel(w->next % KERNELS);
    cl_mem buffer = create_buffer(s, size);
    cl_event event;
    OK(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL));
    OK(clEnqueueWriteBuffer(w->queue, buffer, CL_FALSE, 0, sizeof data, data, 0, NULL, NULL));
    launch(w->queue, kernel, &buffer, &event);
    OK(clWaitForEvents(1, &event));
    OK(clEnqueueReadBuffer(w->queue, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL));
    OK(clReleaseEvent(event));
    OK(clReleaseMemObject(buffer));
    OK(clReleaseKernel(kernel));
  }
  EXPECT(clCreateBuffer(s.context, 0, 0, NULL, NULL), NULL);
  return JOBS * CALLS_IN_A_JOB + 1;
}

const workload workloads[] = {
    {"arguments", arguments},
    {"alternating", alternating, open_last_driver},
    {"extension", extension, look_up_extension},
    {"launches", launches},
    {"long-launches", long_launches, build_long_kernel},
    {"kernels", kernels, create_distinct_kernels},
    {"events", events},
    {"buffers", buffers},
    {"transfers", transfers},
    {"large-buffer", large_buffer},
    {"programs", programs},
    {"queries", queries},
    {"objects", objects},
    {"mixed", mixed, build_distinct_kernels},
    {0},
};
