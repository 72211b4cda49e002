/* Forks in the way that the argument names. Parent and children all work. */
#include "workload.h"

static workload b;
static int should_stop;
static pthread_mutex_t application_mutex = PTHREAD_MUTEX_INITIALIZER;

static void fork_and_wait(void (*in_child)(void)) {
  pid_t child = fork();
  if (!child) alarm(100), in_child(), exit(0);
  int status;
  waitpid(child, &status, 0);
  OK(status);
}

static void do_nothing(void) {}
static void run_shared_iteration(void) { run_iteration(b, 1); }
static void lock(void) { pthread_mutex_lock(&application_mutex); }
static void unlock(void) { pthread_mutex_unlock(&application_mutex); }

static void *run_until_stopped(void *unused) {
  while (!__atomic_load_n(&should_stop, __ATOMIC_RELAXED)) run_shared_iteration(), usleep(50);
  return NULL;
}

/* New threads open files and look up modules, as the first call of each does. */
static void *start_threads_until_stopped(void *unused) {
  while (!__atomic_load_n(&should_stop, __ATOMIC_RELAXED)) pthread_join(start_thread((void *)run_workload, NULL), NULL);
  return NULL;
}

static void *work_while_locked(void *has_locked) {
  lock();
  pthread_barrier_wait(has_locked);
  usleep(100000);
  run_shared_iteration();
  unlock();
  return NULL;
}

int main(int argc, char **argv) {
  alarm(200);
  if (!strcmp(argv[1], "before")) fork_and_wait(run_workload);
  /* Handlers that are older than the library's run inside the library's. */
  if (!strcmp(argv[1], "handlers")) pthread_atfork(run_shared_iteration, run_shared_iteration, run_shared_iteration);
  if (!strcmp(argv[1], "locked")) pthread_atfork(lock, unlock, unlock);
  b = open_workload();
  run_shared_iteration();
  if (!strcmp(argv[1], "idle")) fork_and_wait(do_nothing);
  if (!strcmp(argv[1], "after") || !strcmp(argv[1], "handlers")) fork_and_wait(run_shared_iteration);
  if (!strcmp(argv[1], "locked")) {
    pthread_barrier_t has_locked;
    pthread_barrier_init(&has_locked, NULL, 2);
    pthread_t thread = start_thread(work_while_locked, &has_locked);
    pthread_barrier_wait(&has_locked);
    fork_and_wait(run_shared_iteration);
    pthread_join(thread, NULL);
  }
  if (!strcmp(argv[1], "busy")) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) threads[i] = start_thread(i ? run_until_stopped : start_threads_until_stopped, NULL);
    for (int i = 0; i < 30; i++) fork_and_wait(run_workload);
    __atomic_store_n(&should_stop, 1, __ATOMIC_RELAXED);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  }
  run_shared_iteration();
  close_workload(b);
}
