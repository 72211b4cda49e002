/* Prints what an application can observe. The argument names a case. */
#include "common.h"
#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

static session s;
static atomic_int callback_count;

/* Returns a copy of `bytes` that is followed by an inaccessible page. */
static void *copy_to_page_end(const void *bytes, size_t size) {
  size_t page = sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  OK(mprotect(pages + page, page, PROT_NONE));
  return memcpy(pages + page - size, bytes, size);
}

/* The driver rejects each call for another reason, before it reads the bad pointer. */
static void pass_bad_pointers(void) {
  cl_program program = build_program(s, "kernel void k(int n, local int *scratch) {}", NULL);
  cl_kernel kernel = create_kernel(program, "k");
  void *unmapped = (char *)copy_to_page_end("", 1) + 1;
  cl_int status;
  size_t size = 1;
  printf("%d\n", clSetKernelArg(kernel, 1, 64, (void *)64));
  printf("%d\n", clSetKernelArg(kernel, 0, sizeof size, unmapped));
  printf("%d\n", clSetKernelArg(kernel, 7, sizeof size, unmapped));
  printf("%d\n", clEnqueueNDRangeKernel(NULL, kernel, 1, unmapped, unmapped, unmapped, 3, unmapped, NULL));
  printf("%d\n", clEnqueueReadBuffer(s.queue, NULL, CL_TRUE, 0, size, unmapped, 1, unmapped, NULL));
  /* A wait list that was valid in an earlier call. */
  cl_event *list = copy_to_page_end(&(cl_event){clCreateUserEvent(s.context, NULL)}, sizeof *list);
  OK(clSetUserEventStatus(*list, CL_COMPLETE) | clEnqueueMarkerWithWaitList(s.queue, 1, list, NULL));
  OK(mprotect((char *)(list + 1) - getpagesize(), getpagesize(), PROT_NONE));
  printf("%d\n", clEnqueueMarkerWithWaitList(NULL, 1, list, NULL));
  printf("%d\n", clBuildProgram(NULL, 2, unmapped, copy_to_page_end("-w", 2), NULL, NULL));
  clCreateProgramWithSource(NULL, 1, (const char *[]){unmapped}, NULL, &status);
  printf("%d\n", status);
  clCreateProgramWithBinary(NULL, 1, &s.device, (size_t[]){1 << 30}, (const unsigned char *[]){(void *)&size}, NULL, &status);
  printf("%d\n", status);
  clCreateCommandQueueWithProperties(s.context, s.device, copy_to_page_end((cl_ulong[]){0x7777, 1}, 16), &status);
  printf("%d\n", status);
  clCreateImage(NULL, 0, unmapped, unmapped, NULL, &status);
  printf("%d\n", status);
}

static void create_queues(void) {
  cl_queue_properties lists[][5] = {
      {-1, -1}, {-1}, {0x7777, 0}, {CL_QUEUE_PROPERTIES, 1 << 20}, {CL_QUEUE_PROPERTIES, 0, CL_QUEUE_PROPERTIES, 0},
      {CL_QUEUE_PROPERTIES, 0, -1, 1}, {CL_QUEUE_SIZE, 64}};
  for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
    cl_int status;
    cl_command_queue queue = clCreateCommandQueueWithProperties(s.context, s.device, lists[i], &status);
    printf("%d %d\n", status, queue != NULL);
  }
}

static void count_context(cl_context context, void *data) { callback_count++; }
static void count_buffer(cl_mem buffer, void *data) { callback_count++; }

static void print_callback_count(int expected) {
  for (int i = 0; i < 20000 && callback_count < expected; i++) usleep(1000);
  printf("%d callbacks\n", callback_count);
}

/* The commands end after the last release, and no OpenCL call follows that could poll them. */
static void destroy_with_pending_commands(void) {
  cl_event user_event = clCreateUserEvent(s.context, NULL);
  cl_mem buffer = create_buffer(s, 64);
  void *mapping = clEnqueueMapBuffer(s.queue, buffer, CL_FALSE, CL_MAP_WRITE, 0, 64, 1, &user_event, NULL, NULL);
  OK(clEnqueueUnmapMemObject(s.queue, buffer, mapping, 0, NULL, NULL));
  OK(clReleaseCommandQueue(s.queue));
  OK(clSetMemObjectDestructorCallback(buffer, count_buffer, NULL));
  OK(clSetContextDestructorCallback(s.context, count_context, NULL));
  OK(clReleaseMemObject(buffer) | clReleaseContext(s.context));
  OK(clSetUserEventStatus(user_event, CL_COMPLETE) | clReleaseEvent(user_event));
  print_callback_count(2);
}

/* The command buffer runs on its default queue, which does not profile. */
static void query_command_buffer_times(void) {
  void *(*create)(cl_uint, const cl_command_queue *, void *, cl_int *) = clGetExtensionFunctionAddressForPlatform(s.platform, "clCreateCommandBufferKHR");
  cl_int (*finalize)(void *) = clGetExtensionFunctionAddressForPlatform(s.platform, "clFinalizeCommandBufferKHR");
  cl_int (*enqueue)(cl_uint, void *, void *, cl_uint, void *, cl_event *) = clGetExtensionFunctionAddressForPlatform(s.platform, "clEnqueueCommandBufferKHR");
  void *commands = create(1, &s.queue, NULL, NULL);
  cl_event event;
  cl_ulong time;
  OK(finalize(commands));
  OK(enqueue(0, NULL, commands, 0, NULL, &event));
  OK(clFinish(s.queue));
  printf("%d\n", clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
}

static void print_notification(const char *text, const void *info, size_t size, void *data) { printf("%s %s\n", text, (char *)data); }

/* The test's driver notifies of each kernel query, and of a queue that it rejects. */
static void print_notifications(void) {
  s.context = clCreateContext(NULL, 1, &s.device, print_notification, "data", NULL);
  EXPECT(clCreateCommandQueue(s.context, s.device, 0, NULL) != NULL, 1);
  EXPECT(clCreateCommandQueue(s.context, s.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL), NULL);
  clGetKernelInfo(create_kernel(build_program(s, "", NULL), "k"), CL_KERNEL_NUM_ARGS, 0, NULL, NULL);
}

/* The test's driver adds 1 to errno in clFlush, and fails for an odd value. */
static void print_errno(void) {
  OK(clFlush((errno = 0, s.queue)));
  for (int value = 40; value < 44; value++) {
    errno = value;
    clFlush(s.queue);
    int after_driver = errno;
    clFlush(NULL);
    clReleaseMemObject(clCreateBuffer(s.context, 0, 8, NULL, NULL));
    printf("%d %d\n", after_driver, errno);
  }
}

int main(int count, char **arguments) {
  struct { const char *name; void (*run)(void); } cases[] = {
      {"pointers", pass_bad_pointers}, {"queues", create_queues},
      {"destructors", destroy_with_pending_commands}, {"errno", print_errno},
      {"notifications", print_notifications}, {"command-buffer", query_command_buffer_times}};
  s = open_session();
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    if (!strcmp(cases[i].name, arguments[1])) return cases[i].run(), 0;
  return 2;
}
