/* threads ITERATIONS: 32 threads make their first call at once, then work on their own queues and on a
 * shared one. Prints the number of correct results. */
#include "workload.h"

enum { THREADS = 32 };
static pthread_barrier_t barrier;
static workload shared;
static int iteration_count, correct_count;

static void *run(void *number) {
  pthread_barrier_wait(&barrier);
  cl_platform_id platform;
  OK(clGetPlatformIDs(1, &platform, NULL));
  if (pthread_barrier_wait(&barrier)) shared = open_workload();
  pthread_barrier_wait(&barrier);
  workload own = shared;
  own.s.queue = clCreateCommandQueue(shared.s.context, shared.s.device, 0, NULL);
  for (int i = 1; i <= iteration_count; i++) {
    int value = (long)number * iteration_count + i;
    __atomic_fetch_add(&correct_count, run_iteration(i % 2 ? own : shared, value) == value, __ATOMIC_RELAXED);
  }
  OK(clReleaseCommandQueue(own.s.queue));
  return NULL;
}

int main(int argc, char **argv) {
  iteration_count = atoi(argv[1]);
  pthread_t threads[THREADS];
  pthread_barrier_init(&barrier, NULL, THREADS);
  for (long i = 0; i < THREADS; i++) threads[i] = start_thread(run, (void *)i);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  close_workload(shared);
  printf("%d\n", correct_count);
}
