/* Ends in the way that the argument names, with calls still being made. */
#include "workload.h"

static workload b;
static int is_late;
static pthread_barrier_t running;

static void *run_forever(void *unused) {
  run_iteration(b, 1);
  pthread_barrier_wait(&running);
  for (;;) run_iteration(b, 1), pthread_testcancel();
  return NULL;
}

/* The cancellation is pending at each call, and must wait for the application's own test. */
static void *run_with_pending_cancellation(void *unused) {
  pthread_cancel(pthread_self());
  b = open_workload();
  for (int i = 0; i < 300; i++) run_iteration(b, 1);
  is_late = 1;
  pthread_testcancel();
  return NULL;
}

static void run_at_exit(void) {
  if (is_late) run_workload(), puts("worked");
}

static void in_thread_destructor(void *unused) { run_at_exit(); }
__attribute__((destructor)) static void in_destructor(void) { run_at_exit(); }

static void *set_thread_specific_value(void *unused) {
  run_workload();
  pthread_key_t key;
  pthread_key_create(&key, in_thread_destructor);
  pthread_setspecific(key, "");
  return NULL;
}

int main(int argc, char **argv) {
  alarm(200);
  if (!strcmp(argv[1], "busy")) {
    b = open_workload();
    pthread_barrier_init(&running, NULL, 9);
    for (int i = 0; i < 8; i++) start_thread(run_forever, NULL);
    pthread_barrier_wait(&running);
    exit(0);
  }
  if (!strcmp(argv[1], "cancelled")) {
    void *result;
    pthread_join(start_thread(run_with_pending_cancellation, NULL), &result);
    EXPECT(result, PTHREAD_CANCELED);
    EXPECT(is_late, 1);
    return 0;
  }
  is_late = 1;
  atexit(run_at_exit);
  if (!strcmp(argv[1], "first")) return 0;
  pthread_join(start_thread(set_thread_specific_value, NULL), NULL);
  run_workload();
  atexit(run_at_exit);
}
