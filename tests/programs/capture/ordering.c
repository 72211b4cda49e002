/* Launches whose inputs depend on other queues, other threads and user events. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "fixture.h"

#define ADD(name) "kernel void " #name "(global int *data, int amount) { data[get_global_id(0)] += amount; }"
#define THREAD_COUNT 4
#define ROUND_COUNT 50

static const char *const SOURCE = ADD(first) ADD(second) ADD(third) ADD(fourth);
static const char *const NAMES[THREAD_COUNT] = {"first", "second", "third", "fourth"};
static cl_program program;
static cl_mem data;
static cl_event user_event;

/* Enqueues kernel number `index`, which adds `amount` to the `count` elements from `first`. */
static cl_event enqueue_addition(cl_command_queue queue, int index, cl_int amount, size_t first, size_t count, cl_event after) {
  cl_event event;
  cl_kernel kernel = create_kernel(program, NAMES[index]);
  SET(kernel, 0, data);
  SET(kernel, 1, amount);
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, &first, &count, NULL, after != NULL, after ? &after : NULL, &event));
  OK(clReleaseKernel(kernel));
  return event;
}

static cl_command_queue create_queue(cl_command_queue_properties properties) {
  cl_command_queue queue = clCreateCommandQueue(s.context, s.device, properties, &status);
  OK(status);
  return queue;
}

static void prepare_case(void) {
  program = build_program(s, SOURCE, NULL);
  data = create_sequence(0, COUNT);
}

static void prepare_user_event(void) {
  prepare_case();
  user_event = clCreateUserEvent(s.context, &status);
}

/* The two halves of the buffer are written concurrently. */
static void run_out_of_order(void) {
  prepare_case();
  cl_command_queue queue = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event low = NULL, high = NULL;
  for (int round = 0; round < ROUND_COUNT; round++) {
    low = enqueue_addition(queue, 0, 1, 0, COUNT / 2, low);
    high = enqueue_addition(queue, round < ROUND_COUNT / 2 ? 0 : 1, 2, COUNT / 2, COUNT / 2, high);
  }
  OK(clFinish(queue));
  EXPECT(read_element(data, 0), ROUND_COUNT);
  EXPECT(read_element(data, COUNT / 2), COUNT / 2 + 2 * ROUND_COUNT);
}

static void *add_repeatedly(void *index) {
  for (int round = 0; round < ROUND_COUNT; round++) {
    OK(clReleaseEvent(enqueue_addition(s.queue, (long)index, 1, 0, COUNT, NULL)));
    if (round % 8 == 0) read_element(data, 0);
  }
  return NULL;
}

/* All threads use one queue and one buffer. */
static void run_threads(void) {
  pthread_t threads[THREAD_COUNT];
  prepare_case();
  for (long i = 0; i < THREAD_COUNT; i++) pthread_create(&threads[i], NULL, add_repeatedly, (void *)i);
  for (int i = 0; i < THREAD_COUNT; i++) pthread_join(threads[i], NULL);
  EXPECT(read_element(data, 0), THREAD_COUNT * ROUND_COUNT);
}

/* The input is written, and the output overwritten, while the user event is incomplete. */
static void run_user_event(void) {
  cl_int input = 0, output = 0, zero = 0;
  prepare_user_event();
  OK(clEnqueueWriteBuffer(s.queue, data, CL_FALSE, 0, sizeof input, &input, 1, &user_event, NULL));
  enqueue_addition(s.queue, 0, 1, 0, COUNT, NULL);
  enqueue_addition(s.queue, 1, 10, 0, COUNT, user_event);
  OK(clEnqueueReadBuffer(s.queue, data, CL_FALSE, 0, sizeof output, &output, 0, NULL, NULL));
  OK(clEnqueueFillBuffer(s.queue, data, &zero, sizeof zero, 0, BYTES, 0, NULL, NULL));
  input = 500;
  OK(clSetUserEventStatus(user_event, CL_COMPLETE));
  OK(clFinish(s.queue));
  EXPECT(output, 511);
}

static void run_user_event_error(void) {
  prepare_user_event();
  cl_event event = enqueue_addition(s.queue, 0, 1, 0, COUNT, user_event);
  OK(clSetUserEventStatus(user_event, -1));
  EXPECT(clWaitForEvents(1, &event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

static void *set_user_event(void *unused) {
  usleep(50000);
  OK(clSetUserEventStatus(user_event, CL_COMPLETE));
  return unused;
}

/* Another thread sets the event while this one is in a blocking read. */
static void run_user_event_thread(void) {
  pthread_t thread;
  prepare_user_event();
  enqueue_addition(s.queue, 0, 1, 0, COUNT, user_event);
  pthread_create(&thread, NULL, set_user_event, NULL);
  EXPECT(read_element(data, 5), 6);
  pthread_join(thread, NULL);
}

/* The launches depend on the user event through two commands of another queue. */
static void run_upload_queue(void) {
  cl_event upload;
  cl_int input = 0;
  prepare_user_event();
  cl_command_queue queue = create_queue(0);
  OK(clEnqueueMarkerWithWaitList(queue, 1, &user_event, NULL));
  OK(clEnqueueWriteBuffer(queue, data, CL_FALSE, 0, sizeof input, &input, 0, NULL, &upload));
  enqueue_addition(s.queue, 0, 1, 0, COUNT, upload);
  enqueue_addition(s.queue, 1, 10, 0, COUNT, NULL);
  input = 500;
  OK(clSetUserEventStatus(user_event, CL_COMPLETE));
  EXPECT(read_element(data, 0), 511);
}

/* One other queue uploads the input behind the user event, and downloads the output. */
static void run_transfer_queue(void) {
  cl_event upload;
  cl_int input = 500, output = 0;
  prepare_user_event();
  cl_command_queue queue = create_queue(0);
  OK(clEnqueueWriteBuffer(queue, data, CL_FALSE, 0, sizeof input, &input, 1, &user_event, &upload));
  cl_event addition = enqueue_addition(s.queue, 0, 1, 0, COUNT, upload);
  OK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, sizeof output, &output, 1, &addition, NULL));
  OK(clSetUserEventStatus(user_event, CL_COMPLETE));
  OK(clFinish(queue));
  EXPECT(output, 501);
}

/* Another queue writes the input after the first launch is enqueued, and the second's output. */
static void run_writing_queue(void) {
  cl_int input = 500, zero = 0;
  cl_event second_event = clCreateUserEvent(s.context, &status);
  prepare_user_event();
  cl_command_queue queue = create_queue(0);
  enqueue_addition(s.queue, 0, 1, 0, COUNT, user_event);
  OK(clEnqueueWriteBuffer(queue, data, CL_FALSE, sizeof input, sizeof input, &input, 0, NULL, NULL));
  OK(clFinish(queue));
  OK(clSetUserEventStatus(user_event, CL_COMPLETE));
  EXPECT(read_element(data, 1), 501);
  cl_event addition = enqueue_addition(s.queue, 1, 10, 0, COUNT, second_event);
  OK(clEnqueueFillBuffer(queue, data, &zero, sizeof zero, 0, BYTES, 1, &addition, NULL));
  OK(clSetUserEventStatus(second_event, CL_COMPLETE));
  OK(clFinish(queue));
  EXPECT(read_element(data, 1), 0);
}

/* Only the last launch of the chain has no later command that writes its memory. */
static void run_out_of_order_chain(void) {
  cl_int output = 0;
  prepare_user_event();
  cl_command_queue queue = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event event = enqueue_addition(queue, 0, 1, 0, COUNT, user_event);
  event = enqueue_addition(queue, 1, 10, 0, COUNT, event);
  OK(clEnqueueReadBuffer(queue, data, CL_FALSE, 0, sizeof output, &output, 1, &event, NULL));
  OK(clSetUserEventStatus(user_event, CL_COMPLETE));
  OK(clFinish(queue));
  EXPECT(output, 11);
}

/* Only another queue waits for the user event. `first` runs again afterwards. */
static void run_blocked_queue(void) {
  prepare_user_event();
  OK(clEnqueueMarkerWithWaitList(create_queue(0), 1, &user_event, NULL));
  enqueue_addition(s.queue, 0, 1, 0, COUNT, NULL);
  enqueue_addition(s.queue, 1, 10, 0, COUNT, NULL);
  EXPECT(read_element(data, 0), 11);
  OK(clSetUserEventStatus(user_event, CL_COMPLETE));
  enqueue_addition(s.queue, 0, 100, 0, COUNT, NULL);
  EXPECT(read_element(data, 0), 111);
}

/* Coarse-grained SVM with an event, and fine-grained SVM without one and with one. */
static void run_user_event_svm(void) {
  size_t count = 1;
  cl_event event;
  cl_int *values[3], output;
  prepare_user_event();
  for (int index = 0; index < 3; index++) {
    cl_kernel kernel = create_kernel(program, NAMES[index]);
    values[index] = clSVMAlloc(s.context, CL_MEM_READ_WRITE | (index ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0), BYTES, 0);
    OK(clSetKernelArgSVMPointer(kernel, 0, values[index]));
    SET(kernel, 1, index);
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &count, NULL, 1, &user_event, index == 1 ? NULL : &event));
  }
  *values[1] = 40;
  OK(clSetUserEventStatus(user_event, CL_COMPLETE));
  OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, &output, values[1], sizeof output, 0, NULL, NULL));
  EXPECT(output, 41);
}

static atomic_int is_stopped;

/* Launches `first` without events, which has a fast path. Returns the number of launches. */
static void *add_until_stopped(void *queue) {
  cl_kernel kernel = create_kernel(program, "first");
  long count = 0;
  SET(kernel, 0, data);
  SET(kernel, 1, (cl_int){1});
  for (; !is_stopped; count++) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL));
    if (count % 16 == 0) OK(clFinish(queue));
  }
  return (void *)count;
}

static void run_fast_launches(void) {
  pthread_t thread;
  void *count;
  prepare_case();
  pthread_create(&thread, NULL, add_until_stopped, s.queue);
  while (read_element(data, 0) < 2) usleep(1000);
  for (int round = 0; round < ROUND_COUNT; round++) enqueue_addition(s.queue, 1, 1, 0, COUNT, NULL);
  is_stopped = 1;
  pthread_join(thread, &count);
  EXPECT(read_element(data, 0), (long)count + ROUND_COUNT);
}

/* A launch on an out-of-order queue must not hold back an independent one. */
static void run_user_event_out_of_order(void) {
  prepare_user_event();
  cl_command_queue queue = create_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  enqueue_addition(queue, 0, 1, 0, 1, user_event);
  cl_event independent = enqueue_addition(queue, 1, 10, 1, 1, NULL);
  OK(clWaitForEvents(1, &independent));
  OK(clSetUserEventStatus(user_event, CL_COMPLETE));
  OK(clFinish(queue));
  EXPECT(read_element(data, 0) + read_element(data, 1), 12);
}

static atomic_int has_callback_run;

static void launch_from_callback(cl_event event, cl_int event_status, void *unused) {
  enqueue_addition(s.queue, 1, 10, 0, COUNT, NULL);
  has_callback_run = 1;
}

static void run_callback(void) {
  prepare_case();
  OK(clSetEventCallback(enqueue_addition(s.queue, 0, 1, 0, COUNT, NULL), CL_COMPLETE, launch_from_callback, NULL));
  OK(clFlush(s.queue));
  while (!has_callback_run) usleep(1000);
  EXPECT(read_element(data, 0), 11);
}

/* The kernel ends only after a store that follows the return of its launch. */
static void run_handshake(void) {
  cl_kernel kernel = build_kernel("kernel void spin(volatile global int *flag) { while (!*flag); }", NULL, "spin");
  volatile cl_int *flag = clSVMAlloc(s.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, 4, 0);
  *flag = 0;
  OK(clSetKernelArgSVMPointer(kernel, 0, (void *)flag));
  launch(kernel, 1);
  *flag = 1;
}

int main(int argc, char **argv) {
  test_case cases[] = {
      {"out_of_order", run_out_of_order},
      {"threads", run_threads},
      {"user_event", run_user_event},
      {"user_event_error", run_user_event_error},
      {"user_event_thread", run_user_event_thread},
      {"user_event_svm", run_user_event_svm},
      {"upload_queue", run_upload_queue},
      {"transfer_queue", run_transfer_queue},
      {"writing_queue", run_writing_queue},
      {"out_of_order_chain", run_out_of_order_chain},
      {"fast_launches", run_fast_launches},
      {"blocked_queue", run_blocked_queue},
      {"user_event_out_of_order", run_user_event_out_of_order},
      {"callback", run_callback},
      {"handshake", run_handshake},
      {NULL},
  };
  return run_cases(cases, argc, argv);
}
