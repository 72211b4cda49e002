/* Cancels one thread after another: the first as it first enters the driver or a callback, the
 * second at its second entry, and so on. That includes clshim's own queries. Prints how many. */
#include "workload.h"

#include <clshim.h>

static __thread int entries_left;
static workload b;
/* These are older than the subscription, so that clshim has to query them. */
static cl_kernel old_kernel;
static cl_mem old_buffer;
static cl_event old_event;

/* The test's driver calls this in each of its functions. */
void enter_driver(void) {
  if (--entries_left == 0) pthread_cancel(pthread_self());
  pthread_testcancel();
}

static void enter_callback(const clshim_event *event, void *data) { enter_driver(); }

static void *work_until_cancelled(void *entries) {
  cl_ulong time;
  cl_command_queue device_queue;
  entries_left = (long)entries;
  OK(clSetKernelArg(old_kernel, 0, sizeof old_buffer, &old_buffer));
  clGetEventProfilingInfo(old_event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
  run_iteration(b, 1);
  workload fresh = open_workload();
  run_iteration(fresh, 1);
  close_workload(fresh);
  OK(clshim_device_attach_queue(clshim_device_of(b.s.device), NULL));
  OK(clshim_device_queue(clshim_device_of(b.s.device), &device_queue));
  pthread_testcancel();
  return NULL;
}

int main(int argc, char **argv) {
  alarm(200);
  long entries = 0;
  for (void *result = PTHREAD_CANCELED; result == PTHREAD_CANCELED;) {
    clshim_subscription subscription = 0;
    b = open_workload();
    old_kernel = create_kernel(b.program, "fill");
    old_buffer = create_buffer(b.s, 4);
    OK(clEnqueueMarkerWithWaitList(b.s.queue, 0, NULL, &old_event));
    if (!strcmp(argv[1], "all")) OK(clshim_subscribe(CLSHIM_STREAM_ALL, enter_callback, NULL, &subscription));
    pthread_join(start_thread(work_until_cancelled, (void *)++entries), &result);
    run_iteration(b, 1);
    if (subscription) OK(clshim_unsubscribe(subscription));
  }
  printf("%ld\n", entries);
}
