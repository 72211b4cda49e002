/* Objects are counted alike on a function's first call and on later ones, which take the fast path.
 * The driver is `counting_driver.c`. */
#include "explained.h"

#include <pthread.h>

enum { BUFFER_COUNT = 50000, THREADS = 4 };

static session s;

/* The driver rejects every migration, barrier and launch, without reading the handles. */
#define IS_RELEASED(memory, name) \
  EXPLAINS(clEnqueueMigrateMemObjects(s.queue, 1, &memory, 0, 0, NULL, NULL), "is " name ", which the application has already released")
#define IS_HELD(memory) EXPLAINS(clEnqueueMigrateMemObjects(s.queue, 1, &memory, 0, 0, NULL, NULL), "no rule")

static void test_buffers(void) {
  cl_mem buffer = clCreateBuffer(s.context, 0, 64, NULL, NULL);
  OK(clRetainMemObject(buffer) | clReleaseMemObject(buffer));
  IS_HELD(buffer);
  clEnqueueMapBuffer(s.queue, buffer, CL_TRUE, CL_MAP_READ, 0, 1, 0, NULL, NULL, NULL);
  EXPLAINS(clEnqueueMapBuffer(s.queue, buffer, CL_TRUE, CL_MAP_READ, 1, 1, 0, NULL, NULL, NULL), "CL_MAP_FAILURE");
  OK(clReleaseMemObject(buffer));
  IS_RELEASED(buffer, "buffer#...");
  EXPLAINS(clCreateBuffer(s.context, 0, 0, NULL, NULL), "clCreateBuffer: CL_INVALID_BUFFER_SIZE");
}

/* The driver never releases a buffer of 13 bytes. */
static void test_failed_release(void) {
  cl_mem buffer = create_buffer(s, 13);
  EXPLAINS(clReleaseMemObject(buffer), "clReleaseMemObject: CL_OUT_OF_RESOURCES");
  IS_HELD(buffer);
}

static void test_sub_buffers(void) {
  cl_mem parent = create_buffer(s, 64);
  cl_mem sub_buffer = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 8}, NULL);
  OK(clReleaseMemObject(parent));
  IS_HELD(parent);
  OK(clReleaseMemObject(sub_buffer));
  IS_RELEASED(parent, "buffer#...");
}

static void test_events(int round) {
  cl_event event;
  OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, &event));
  OK(clRetainEvent(event) | clReleaseEvent(event));
  EXPLAINS(clEnqueueBarrierWithWaitList(s.queue, 1, &event, NULL), "no rule");
  OK(clReleaseEvent(event));
  EXPLAINS(clEnqueueBarrierWithWaitList(s.queue, 1, &event, NULL), "is event#%d, which the application has already released", round);
}

/* A new kernel at an old one's address has none of its arguments. */
static void test_arguments(cl_program program, int unset) {
  cl_kernel kernel = create_kernel(program, "k");
  for (int i = 0; i < 6; i++)
    if (i % 3 != unset) OK(clSetKernelArg(kernel, i % 3, sizeof i, &i));
  EXPLAINS(launch(s, kernel, 1, SIZES(1), NULL), "argument %d", unset);
  OK(clReleaseKernel(kernel));
}

/* Enough for the table to grow and be swept while other threads use it. */
static void *create_and_release_buffers(void *unused) {
  cl_mem *all = malloc(BUFFER_COUNT * sizeof *all);
  for (int round = 0; round < 3; round++) {
    for (int i = 0; i < BUFFER_COUNT; i++) all[i] = create_buffer(s, 64);
    for (int i = 0; i < BUFFER_COUNT; i += 997) IS_HELD(all[i]);
    for (int i = 0; i < BUFFER_COUNT; i++) OK(clReleaseMemObject(all[i]));
  }
  free(all);
  return NULL;
}

int main(void) {
  s = open_session_with_explanations();
  cl_program program = build_program(s, "", NULL);
  for (int round = 1; round <= 3; round++) {
    test_buffers();
    test_failed_release();
    test_sub_buffers();
    test_events(round);
    test_arguments(program, round - 1);
  }
  cl_mem kept = create_buffer(s, 64);
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, create_and_release_buffers, NULL);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  IS_HELD(kept);
  OK(clReleaseMemObject(kept));
  IS_RELEASED(kept, "buffer#13");
  return mismatches;
}
