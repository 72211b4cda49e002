/* Subscribers in the process. The argument names a case. */
#include "common.h"
#include <clshim.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

static session s;
static clshim_subscription subscription;
static atomic_int counts[CLSHIM_EVENT_FINISHED + 1], should_stop, is_in_callback;
static clshim_object last_object;
static clshim_command last_command;
static const char *last_kernel;
static const size_t one = 1;

static void count(const clshim_event *event, void *data) {
  counts[event->event_type]++;
  if (event->object) last_object = *event->object;
  if (event->command) last_command = *event->command;
  last_kernel = event->kernel_name;
}

static cl_kernel create_fill_kernel(cl_mem buffer) {
  cl_kernel kernel = create_kernel(build_program(s, "kernel void fill(global int *y) { *y = 1; }", "-cl-kernel-arg-info"), "fill");
  OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  return kernel;
}

static void launch(cl_command_queue queue, cl_kernel kernel, cl_event *event) {
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, event));
}

static void check_call(const clshim_event *event, void *data) {
  OK(strcmp(event->call->function, "clCreateBuffer"));
  EXPECT(event->call->argument_count, 5);
  EXPECT(event->call->arguments[2], 48);
  *(cl_ulong *)data = event->call->result;
}

static void test_limits(void) {
  cl_ulong result = 0;
  OK(clshim_subscribe(CLSHIM_STREAM_CALLS, check_call, &result, &subscription));
  cl_mem buffer = create_buffer(s, 48);
  EXPECT(result, (size_t)buffer);
  OK(clshim_unsubscribe(subscription));
  EXPECT(clshim_subscribe(0, count, NULL, NULL), CL_INVALID_VALUE);
  EXPECT(clshim_subscribe(256, count, NULL, NULL), CL_INVALID_VALUE);
  EXPECT(clshim_subscribe(CLSHIM_STREAM_CALLS, NULL, NULL, NULL), CL_INVALID_VALUE);
  for (int i = 0; i < 64; i++) OK(clshim_subscribe(CLSHIM_STREAM_CALLS, count, NULL, NULL));
  EXPECT(clshim_subscribe(CLSHIM_STREAM_CALLS, count, NULL, NULL), CL_OUT_OF_RESOURCES);
  EXPECT(clshim_unsubscribe(subscription), CL_INVALID_VALUE);
  EXPECT(clshim_unsubscribe(0), CL_INVALID_VALUE);
  OK(clFlush(s.queue));
  EXPECT(counts[CLSHIM_EVENT_BEGIN], 64);
  EXPECT(counts[CLSHIM_EVENT_END], 64);
}

static void unsubscribe_in_callback(const clshim_event *event, void *data) {
  count(event, data);
  OK(clshim_unsubscribe(subscription));
}

static void call_opencl(const clshim_event *event, void *queue) {
  count(event, NULL);
  if (!*(cl_command_queue *)queue) return;
  OK(clReleaseMemObject(create_buffer(s, 8)));
  OK(clEnqueueMarkerWithWaitList(*(cl_command_queue *)queue, 0, NULL, NULL));
  OK(clFinish(*(cl_command_queue *)queue));
}

static void test_reentry(void) {
  OK(clshim_subscribe(CLSHIM_STREAM_CALLS, unsubscribe_in_callback, NULL, &subscription));
  OK(clFlush(s.queue));
  EXPECT(counts[CLSHIM_EVENT_BEGIN] + counts[CLSHIM_EVENT_END], 1);
  cl_kernel kernel = create_fill_kernel(create_buffer(s, 4));
  cl_command_queue queue = NULL;
  OK(clshim_subscribe(CLSHIM_STREAM_ALL, call_opencl, &queue, &subscription));
  queue = clCreateCommandQueue(s.context, s.device, 0, NULL);
  for (int i = 0; i < 5; i++) launch(queue, kernel, NULL);
  OK(clshim_unsubscribe(subscription));
  EXPECT(counts[CLSHIM_EVENT_END], 6);
  EXPECT(counts[CLSHIM_EVENT_FINISHED], 5);
  EXPECT(counts[CLSHIM_EVENT_CONSTRUCTED] + counts[CLSHIM_EVENT_DESTROYED], 0);
}

/* The queue and the buffer are older than the subscription, and the kernel is released before its launch ends. */
static void test_late_subscription(void) {
  cl_command_queue queue = clCreateCommandQueue(s.context, s.device, CL_QUEUE_PROFILING_ENABLE, NULL);
  cl_mem buffer = create_buffer(s, 40);
  OK(clshim_subscribe(CLSHIM_STREAM_BUFFERS | CLSHIM_STREAM_COMMANDS, count, NULL, &subscription));
  cl_kernel kernel = create_fill_kernel(buffer);
  cl_event event, user_event = clCreateUserEvent(s.context, NULL);
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 1, &user_event, &event));
  EXPECT(counts[CLSHIM_EVENT_ACCESSED], 1);
  EXPECT(last_object.size, 40);
  OK(clReleaseKernel(kernel) | clSetUserEventStatus(user_event, CL_COMPLETE) | clFinish(queue));
  EXPECT(counts[CLSHIM_EVENT_FINISHED], 1);
  OK(strcmp(last_kernel, "fill"));
  cl_ulong start, end;
  OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
  OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
  EXPECT(last_command.start, start);
  EXPECT(last_command.end, end);
  OK(clReleaseMemObject(buffer));
  EXPECT(counts[CLSHIM_EVENT_DESTROYED], 0);
}

/* While there is no subscriber, a buffer's address is reused. */
static void test_resubscription(void) {
  OK(clshim_subscribe(CLSHIM_STREAM_BUFFERS, count, NULL, &subscription));
  cl_mem buffer = create_buffer(s, 40);
  OK(clshim_unsubscribe(subscription) | clReleaseMemObject(buffer));
  buffer = create_buffer(s, 80);
  OK(clshim_subscribe(CLSHIM_STREAM_BUFFERS, count, NULL, &subscription));
  OK(clEnqueueWriteBuffer(s.queue, buffer, CL_TRUE, 0, 1, "", 0, NULL, NULL));
  EXPECT(last_object.size, 80);
}

static void clone_kernel(void) {
  OK(clshim_subscribe(CLSHIM_STREAM_BUFFERS, count, NULL, NULL));
  cl_mem first = create_buffer(s, 4), second = create_buffer(s, 8);
  cl_kernel kernel = create_fill_kernel(first), clone = clCloneKernel(kernel, NULL);
  OK(clSetKernelArg(kernel, 0, sizeof second, &second));
  launch(s.queue, clone, NULL);
  EXPECT(last_object.handle, first);
  launch(s.queue, kernel, NULL);
  EXPECT(last_object.handle, second);
  OK(clSetKernelArg(kernel, 0, sizeof second, NULL));
  launch(s.queue, kernel, NULL);
  EXPECT(counts[CLSHIM_EVENT_ACCESSED], 2);
}

/* Extension functions are seen too, if the application looks them up after it has subscribed. */
static void test_usm(void) {
  OK(clshim_subscribe(CLSHIM_STREAM_ALLOCATIONS, count, NULL, NULL));
#define USM(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(s.platform, #name))
  char *memory = USM(clSharedMemAllocINTEL)(s.context, s.device, NULL, 96, 0, NULL);
  EXPECT(last_object.handle, memory);
  EXPECT(last_object.size, 96);
  cl_kernel kernel = create_fill_kernel(NULL);
  OK(USM(clSetKernelArgMemPointerINTEL)(kernel, 0, memory + 92));
  launch(s.queue, kernel, NULL);
  OK(clFinish(s.queue) | USM(clMemBlockingFreeINTEL)(s.context, memory));
  for (int *type = (int[]){CLSHIM_EVENT_CONSTRUCTED, CLSHIM_EVENT_ACCESSED, CLSHIM_EVENT_DESTROYED, 0}; *type; type++)
    EXPECT(counts[*type], 1);
}

static void failed_command(void) {
  OK(clshim_subscribe(CLSHIM_STREAM_COMMANDS, count, NULL, NULL));
  cl_command_queue queue = clCreateCommandQueue(s.context, s.device, 0, NULL);
  launch(queue, create_fill_kernel(NULL), NULL);
  OK(clFinish(queue));
  EXPECT(counts[CLSHIM_EVENT_FINISHED], 1);
  EXPECT(last_command.status, CL_OUT_OF_RESOURCES);
}

static void *keep_flushing(void *unused) {
  while (!should_stop) OK(clFlush(s.queue));
  return NULL;
}

static void use_data(const clshim_event *event, void *is_valid) {
  is_in_callback = 1;
  for (int i = 0; i < 200; i++) EXPECT(*(atomic_int *)is_valid, 1);
}

static void test_race(void) {
  static atomic_int is_valid[200];
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, keep_flushing, NULL);
  for (int round = 0; round < 200; round++) {
    is_in_callback = 0;
    is_valid[round] = 1;
    OK(clshim_subscribe(CLSHIM_STREAM_CALLS, use_data, &is_valid[round], &subscription));
    while (!is_in_callback) usleep(10);
    OK(clshim_unsubscribe(subscription));
    is_valid[round] = 0;
  }
  should_stop = 1;
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}

static void block_in_callback(const clshim_event *event, void *data) {
  for (is_in_callback = 1; !should_stop;) usleep(100);
}

/* The child has no thread that could leave the callback. */
static void fork_in_callback(void) {
  pthread_t thread;
  int status;
  OK(clshim_subscribe(CLSHIM_STREAM_CALLS, block_in_callback, NULL, &subscription));
  pthread_create(&thread, NULL, keep_flushing, NULL);
  while (!is_in_callback) usleep(100);
  if (!fork()) alarm(60), _exit(clshim_unsubscribe(subscription) != CL_SUCCESS);
  wait(&status);
  EXPECT(status, 0);
  should_stop = 1;
  pthread_join(thread, NULL);
}

static void test_cancellation_point(const clshim_event *event, void *data) {
  count(event, data);
  pthread_testcancel();
}

/* A thread that was cancelled in a callback has left it by now. */
static void clean_up(void *buffer) { OK(clReleaseMemObject(buffer)); }

static void *call_with_pending_cancellation(void *spare) {
  pthread_cleanup_push(clean_up, spare);
  pthread_cancel(pthread_self());
  OK(clReleaseMemObject(create_buffer(s, 8)));
  OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, NULL));
  OK(clFinish(s.queue));
  should_stop = 1;
  pthread_testcancel();
  pthread_cleanup_pop(0);
  return NULL;
}

/* Returns true if the cancellation was deferred to the application's pthread_testcancel. */
static int cancel_with(clshim_streams streams) {
  pthread_t thread;
  void *result;
  OK(clReleaseMemObject(create_buffer(s, 8)) | clFinish(s.queue));
  OK(clshim_subscribe(streams, test_cancellation_point, NULL, &subscription));
  /* Only a new queue's commands are timed. */
  s.queue = clCreateCommandQueue(s.context, s.device, 0, NULL);
  should_stop = 0;
  pthread_create(&thread, NULL, call_with_pending_cancellation, create_buffer(s, 8));
  pthread_join(thread, &result);
  EXPECT(result, PTHREAD_CANCELED);
  OK(clshim_unsubscribe(subscription));
  return should_stop;
}

static void test_cancellation(void) {
  alarm(60);
  EXPECT(cancel_with(CLSHIM_STREAM_CALLS), 0);
  EXPECT(cancel_with(CLSHIM_STREAM_BUFFERS), 1);
  EXPECT(cancel_with(CLSHIM_STREAM_ALL & ~CLSHIM_STREAM_CALLS), 1);
  EXPECT(cancel_with(CLSHIM_STREAM_ALL), 0);
  /* Twice: the new queue, the spare buffer, and its release by the cleanup handler. */
  EXPECT(counts[CLSHIM_EVENT_END], 6);
  EXPECT(counts[CLSHIM_EVENT_FINISHED], 1);
  EXPECT(counts[CLSHIM_EVENT_DESTROYED], 5);
}

static void reuse_address(const clshim_event *event, void *successor) {
  count(event, NULL);
  if (event->event_type == CLSHIM_EVENT_RELEASED) *(cl_mem *)successor = create_buffer(s, 80);
}

/* Another buffer gets the address between the release of one and the report of its end. */
static void test_address_reuse(void) {
  cl_mem successor;
  OK(clshim_subscribe(CLSHIM_STREAM_BUFFERS, reuse_address, &successor, NULL));
  cl_mem buffer = create_buffer(s, 40);
  OK(clReleaseMemObject(buffer));
  EXPECT(successor, buffer);
  EXPECT(counts[CLSHIM_EVENT_DESTROYED], 1);
  EXPECT(last_object.size, 40);
  OK(clEnqueueWriteBuffer(s.queue, successor, CL_TRUE, 0, 1, "", 0, NULL, NULL));
  EXPECT(last_object.size, 80);
}

/* A kernel still has an argument that the application has released, and whose address another has. */
static void released_argument(void) {
  OK(clshim_subscribe(CLSHIM_STREAM_BUFFERS, count, NULL, NULL));
  cl_mem buffer = create_buffer(s, 40);
  cl_kernel kernel = create_fill_kernel(buffer);
  OK(clReleaseMemObject(buffer));
  launch(s.queue, kernel, NULL);
  create_buffer(s, 80);
  launch(s.queue, kernel, NULL);
  EXPECT(counts[CLSHIM_EVENT_ACCESSED], 0);
}

static cl_kernel busy_kernel;

static void *keep_launching(void *unused) {
  while (!should_stop) launch(s.queue, busy_kernel, NULL);
  return NULL;
}

/* Whatever the other thread was doing, each child still knows the kernel's name and argument. */
static void fork_while_launching(void) {
  pthread_t thread;
  OK(clshim_subscribe(CLSHIM_STREAM_BUFFERS, count, NULL, NULL));
  busy_kernel = create_fill_kernel(create_buffer(s, 4));
  pthread_create(&thread, NULL, keep_launching, NULL);
  for (int i = 0, status; i < 200; i++) {
    if (!fork()) {
      alarm(60);
      last_kernel = NULL;
      launch(s.queue, busy_kernel, NULL);
      _exit(!last_kernel || strcmp(last_kernel, "fill"));
    }
    wait(&status);
    EXPECT(status, 0);
  }
  should_stop = 1;
  pthread_join(thread, NULL);
}

static void test_regions(void) {
  cl_kernel kernel = create_fill_kernel(create_buffer(s, 4));
  printf("recorded: %u\n", clshim_region_begin("outer"));
  launch(s.queue, kernel, NULL);
  clshim_region_begin(NULL);
  clshim_region_end();
  clshim_region_end();
  printf("recorded: %u %u\n", clshim_pause(), clshim_resume());
  launch(s.queue, kernel, NULL);
}

int main(int count, char **arguments) {
  struct { const char *name; void (*run)(void); } cases[] = {
      {"limits", test_limits}, {"reenter", test_reentry}, {"late", test_late_subscription}, {"gap", test_resubscription}, {"clone", clone_kernel},
      {"usm", test_usm}, {"failed", failed_command}, {"race", test_race}, {"fork", fork_in_callback}, {"regions", test_regions},
      {"cancel", test_cancellation}, {"reuse-address", test_address_reuse}, {"released", released_argument},
      {"fork-busy", fork_while_launching}};
  s = open_session();
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    if (!strcmp(cases[i].name, arguments[1])) return cases[i].run(), 0;
  return 2;
}
