/* Repeats one workload, and prints the nanoseconds that a call takes and the
 * number of calls.
 *
 *   workload WORKLOAD MILLISECONDS THREADS LIVE_BUFFERS [OBSERVER | SETTING=VALUE...]
 *
 * With more threads than processors, the time is that of a processor, not of a thread.
 * MILLISECONDS below 0 is a call count. Some workloads run only once:
 *
 *   start                       finds the first device
 *   first-device                also prints its name
 *   kernel-pair, timed-pair     see `kernel_times.c` */
#include "workload.h"
/* After `workload.h`, which asks for GNU's functions. */
#include <sched.h>
#include <time.h>
#include <unistd.h>

enum { MAX_THREAD_COUNT = 64 };

session s;
static const workload *selected;
static double deadline;
static long min_call_count;

static double get_time_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static const workload *find_workload(const workload *list, const char *name) {
  while (list->name && strcmp(list->name, name)) list++;
  return list->name ? list : NULL;
}

static void prepare(worker *w, cl_program program, long live_count) {
  w->queue = clCreateCommandQueue(s.context, s.device, selected->queue, NULL);
  w->kernel = create_kernel(program, "axpy");
  w->buffer = create_buffer(s, global * sizeof(float));
  w->live = calloc(live_count, sizeof *w->live);
  while (w->live_count < live_count) w->live[w->live_count++] = create_buffer(s, 64);
  if (selected->prepare) selected->prepare(w);
}

/* A real driver compiles its kernels now. An observer that missed calls would look too fast. */
static void warm_up(worker *w, int is_observed) {
  observed_call_count = 0;
  long calls = selected->batch(w);
  if (is_observed) EXPECT(observed_call_count >= calls, 1);
}

static void *repeat(void *argument) {
  worker *w = argument;
  do w->calls += selected->batch(w);
  while (w->calls < min_call_count || get_time_ns() < deadline);
  return NULL;
}

static void time_workload(const char *name, long milliseconds, long threads, long live_count, int is_observed) {
  static worker workers[MAX_THREAD_COUNT];
  selected = find_workload(workloads, name) ?: find_workload(lower_bounds, name);
  EXPECT(selected && threads <= MAX_THREAD_COUNT, 1);
  s = open_session();
  cl_program program = build_program(s, axpy_source, NULL);
  for (int i = 0; i < threads; i++) {
    prepare(&workers[i], program, live_count);
    if (milliseconds >= 0) warm_up(&workers[i], is_observed);
  }
  cpu_set_t allowed;
  EXPECT(sched_getaffinity(0, sizeof allowed, &allowed), 0);
  long calls = 0, processors = threads < CPU_COUNT(&allowed) ? threads : CPU_COUNT(&allowed);

  double start = get_time_ns();
  deadline = start + milliseconds * 1e6;
  min_call_count = -milliseconds / threads;
  for (int i = 0; i < threads; i++) EXPECT(pthread_create(&workers[i].thread, NULL, repeat, &workers[i]), 0);
  for (int i = 0; i < threads; i++) {
    pthread_join(workers[i].thread, NULL);
    calls += workers[i].calls;
  }
  printf("%.3f %ld\n", (get_time_ns() - start) * processors / calls, calls);
}

static void find_first_device(void) {
  OK(clGetPlatformIDs(1, &s.platform, NULL));
  OK(clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_ALL, 1, &s.device, NULL));
}

int main(int argc, char **argv) {
  EXPECT(argc >= 5, 1);
  while (strchr(argv[argc - 1], '=')) apply_setting(argv[--argc]);
  const char *name = argv[1], *observer = argc > 5 ? argv[5] : NULL;
  if (observer) install_observer(observer);
  if (!strcmp(name, "start")) {
    find_first_device();
    _exit(0);
  } else if (!strcmp(name, "first-device")) {
    char device[256];
    find_first_device();
    OK(clGetDeviceInfo(s.device, CL_DEVICE_NAME, sizeof device, device, NULL));
    puts(device);
  } else if (!strcmp(name, "kernel-pair") || !strcmp(name, "timed-pair")) {
    run_short_and_long_kernels(!strcmp(name, "timed-pair"));
  } else {
    time_workload(name, atol(argv[2]), atol(argv[3]), atol(argv[4]), observer != NULL);
  }
}
