/* Cancels threads that wait in the driver. Whether that can unwind depends on the optimiser. */
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>

#include "check.h"

static job j;
static cl_mem buffer;
static cl_event user_event;

static void *wait_forever(void *call_index) {
  int value;
  pthread_cancel(pthread_self());
  if (*(int *)call_index == 0) clWaitForEvents(1, &user_event);
  if (*(int *)call_index == 1) clEnqueueReadBuffer(j.queue, buffer, CL_TRUE, 0, sizeof value, &value, 1, &user_event, NULL);
  return NULL;
}

int main(void) {
  int value = 7;
  j = start_job("kernel void idle(global int *unused) {}");
  buffer = pass_buffer(j, 0, &value, sizeof value);
  OK(clEnqueueReadBuffer(j.queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
  for (int call_index = 0; call_index < 2; call_index++) {
    pthread_t thread;
    void *result;
    /* The driver is left with the lock of the last one. */
    user_event = clCreateUserEvent(j.context, NULL);
    CHECK(pthread_create(&thread, NULL, wait_forever, &call_index) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
  }
  puts("All results are right.");
}
