/* Makes the calls that the call log's tests look at. The first argument names the case. */
#include "common.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static session s;

static void decoded(void) {
  cl_context_properties platform[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)s.platform, 0};
  cl_context context = clCreateContextFromType(platform, CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU, NULL, NULL, NULL);
  cl_queue_properties profiling[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  clCreateCommandQueueWithProperties(context, s.device, profiling, NULL);
  cl_image_format format = {CL_RGBA, CL_FLOAT};
  cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 4};
  cl_mem image = clCreateImage(context, CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS, &format, &shape, NULL, NULL);
  OK(clGetImageInfo(image, CL_IMAGE_FORMAT, sizeof format, &format, NULL));
  cl_buffer_region region = {1024, 64};
  clCreateSubBuffer(create_buffer(s, 4096), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
  char text[64];
  OK(clGetPlatformInfo(s.platform, CL_PLATFORM_PROFILE, sizeof text, text, NULL));
  cl_kernel kernels[4];
  cl_program program = build_program(s, "kernel void only(global int *p) {}", "-DA=\"b\"");
  OK(clCreateKernelsInProgram(program, 4, kernels, NULL));
  void *shared = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 64, 0);
  OK(clSetKernelArgSVMPointer(kernels[0], 0, shared));
  clCreateKernel(program, "a\x1b[2J\n\xff", NULL);
  cl_event event = clCreateUserEvent(s.context, NULL);
  OK(clSetUserEventStatus(event, CL_OUT_OF_RESOURCES));
  OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(cl_int), text, NULL));
}

/* A copy that ends where readable memory does. */
static void *copy_to_page_end(const void *value, size_t size) {
  size_t page = getpagesize();
  char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  OK(mprotect(pages + page, page, PROT_NONE));
  return memcpy(pages + page - size, value, size);
}

static void edges(void) {
  size_t one = 1, length = 5, *sizes = copy_to_page_end(&one, sizeof one);
  void *unreadable = sizes + 1;
  const char *source = copy_to_page_end("12345", 5);
  cl_kernel kernel = create_kernel(clCreateProgramWithSource(s.context, 1, &source, &length, NULL), "k");
  clEnqueueNDRangeKernel(s.queue, kernel, 1, sizes, sizes, sizes, 0, unreadable, NULL);
  clEnqueueNDRangeKernel(s.queue, kernel, 4, NULL, sizes, NULL, 0, NULL, NULL);
  clSetKernelArg(kernel, 0, 1 << 20, copy_to_page_end("abc", 4));
  clEnqueueWriteBuffer(s.queue, create_buffer(s, 8), CL_TRUE, 0, 8, unreadable, 0, NULL, NULL);
  clGetDeviceInfo(s.device, 0x7777, 8, unreadable, NULL);
  clCreateCommandQueueWithProperties(s.context, s.device, copy_to_page_end(&(cl_ulong){0}, 8), NULL);
}

#define GUARDED_LIST(type, ...) copy_to_page_end((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

/* The first two lists have elements of a pointer's width, and the others of 64 bits. */
static void property_widths(void) {
  clCreateContextFromType(GUARDED_LIST(cl_context_properties, CL_CONTEXT_INTEROP_USER_SYNC, 1, CL_CONTEXT_PLATFORM, (intptr_t)s.platform, 0),
                          CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
  clCreateSubDevices(s.device, GUARDED_LIST(cl_device_partition_property, CL_DEVICE_PARTITION_BY_COUNTS, 3, 5, 0, 0), 0, NULL, NULL);
  clCreateSubDevicesEXT(s.device, GUARDED_LIST(cl_device_partition_property_ext, CL_DEVICE_PARTITION_EQUALLY_EXT, 7, 0), 0, NULL, NULL);
  clCreateCommandQueueWithProperties(s.context, s.device, GUARDED_LIST(cl_queue_properties, CL_QUEUE_PROPERTIES, 1, CL_QUEUE_SIZE, 9, 0), NULL);
}

static void *make_calls(void *unused) {
  char name[64];
  for (int i = 0; i < 500; i++) {
    OK(clReleaseMemObject(create_buffer(s, 1 + i)));
    OK(clGetDeviceInfo(s.device, CL_DEVICE_NAME, sizeof name, name, NULL));
  }
  return NULL;
}

static void threads(void) {
  pthread_t all[8];
  for (int i = 0; i < 8; i++) pthread_create(&all[i], NULL, make_calls, NULL);
  for (int i = 0; i < 8; i++) pthread_join(all[i], NULL);
}

static void query_long_values(void) {
  char text[512];
  for (int i = 0; i < 500; i++) OK(clGetDeviceInfo(s.device, CL_DEVICE_EXTENSIONS, sizeof text, text, NULL));
}

/* Lines longer than their initial capacity, across the file's steps and after its trimming. */
static void growing(void) {
  query_long_values();
  make_calls(NULL);
}

static void on_build(cl_program program, void *unused) { OK(clFinish(s.queue)); }

static void nested(void) {
  const char *source = "";
  OK(clBuildProgram(clCreateProgramWithSource(s.context, 1, &source, NULL, NULL), 0, NULL, NULL, on_build, NULL));
}

/* The test's driver crashes in clFlush. */
static void crash(void) {
  make_calls(NULL);
  clFlush(s.queue);
}

static void forked(void) {
  pid_t child = fork();
  for (int i = 0; i < 100; i++) OK(child ? clFinish(s.queue) : clFlush(s.queue));
  if (child) printf("%d\n", waitpid(child, NULL, 0));
}

static void extensions(void) {
  cl_int (*set)(cl_kernel, cl_uint, const void *) =
      clGetExtensionFunctionAddressForPlatform(s.platform, "clSetKernelArgMemPointerINTEL");
  OK(set(create_kernel(build_program(s, "", NULL), "k"), 2, (void *)0x1000));
  for (int i = 0; i < 3; i++) {
    int (*unknown)(void) = clGetExtensionFunctionAddressForPlatform(s.platform, "clSecretFAKE");
    EXPECT(unknown(), 42);
  }
}

int main(int argc, char **argv) {
  /* Exit handlers run last to first, so this one comes after the log's own. */
  if (!strcmp(argv[1], "growing")) atexit(growing);
  s = open_session();
#define CASE(name) if (!strcmp(argv[1], #name)) name()
  CASE(decoded);
  CASE(edges);
  CASE(property_widths);
  CASE(threads);
  CASE(growing);
  CASE(nested);
  CASE(crash);
  CASE(forked);
  CASE(extensions);
}
