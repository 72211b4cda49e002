/* Makes calls in states of the process that the library must not make worse. argv[1] is the case. */
#include "common.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static session s;
static const char *argument;

__attribute__((noinline)) static void make_failing_call(void) { EXPECT(clFinish(NULL), CL_INVALID_COMMAND_QUEUE); }

static int create_file(const char *name) { return open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600); }

static void reuse_stderr_early(void) {
  close(2);
  EXPECT(create_file("data"), 2);
  s = open_session();
  make_failing_call();
}

static void reuse_stderr_late(void) {
  s = open_session();
  close(2);
  EXPECT(create_file("data"), 2);
  make_failing_call();
}

static void reuse_all_descriptors(void) {
  s = open_session();
  int data = create_file("data");
  for (int descriptor = 3; descriptor < 100; descriptor++) dup2(data, descriptor);
  make_failing_call();
  for (int descriptor = 3; descriptor < 100; descriptor++) EXPECT(fcntl(descriptor, F_GETFD), 0);
}

static void redirect_by_dup2(void) {
  s = open_session();
  dup2(create_file("redirected"), 2);
  make_failing_call();
}

static void redirect_by_freopen(void) {
  s = open_session();
  EXPECT(freopen("redirected", "w", stderr) != NULL, 1);
  make_failing_call();
}

/* Closes its streams like a daemon, and exits when standard input ends. */
static void close_streams(void) {
  s = open_session();
  make_failing_call();
  close(1), close(2);
  OK(clFinish(s.queue));
  getchar();
}

/* Runs the shell command `argument` between two calls. */
static void modify_log(void) {
  s = open_session();
  OK(clFlush(s.queue));
  EXPECT(system(argument), 0);
  usleep(2000); /* Longer than the interval between checks for rotation. */
  OK(clFinish(s.queue));
}

static void lower_file_size_limit(void) {
  s = open_session();
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
  usleep(200);
  OK(clFinish(s.queue));
}

static void exhaust_memory(void) {
  s = open_session();
  setrlimit(RLIMIT_AS, &(struct rlimit){1 << 20, 1 << 20});
  for (size_t size = 1 << 20; size; size -= size > 1024 ? size / 2 : 8)
    for (void *volatile block = &size; block;) block = malloc(size);
  for (int i = 0; i < 5000; i++) make_failing_call();
}

/* The driver returns each buffer from a mapping that exists already, so only clshim runs out. */
static void exhaust_memory_with_objects(void) {
  static char source[4 << 20];
  s = open_session();
  setrlimit(RLIMIT_AS, &(struct rlimit){1 << 20, 1 << 20});
  clCreateProgramWithSource(s.context, 1, (const char *[]){memset(source, ' ', sizeof source - 1)}, NULL, NULL);
  for (int i = 0; i < 100000; i++) EXPECT(clCreateBuffer(s.context, 0, 64, NULL, NULL) != NULL, 1);
}

static void exit_in_handler(int number) { exit(0); }

static void fork_in_handler(int number) {
  static int fork_count;
  if (!fork()) _exit(0);
  wait(NULL);
  if (++fork_count == 20) _exit(0);
  ualarm(1000, 0);
}

/* Most of the loop's time is spent holding the log's mutex. The repeated error has a count at exit. */
static void interrupt_calls(void) {
  s = open_session();
  for (int i = 0; i < 3; i++) make_failing_call();
  signal(SIGALRM, strcmp(argument, "exit") ? fork_in_handler : exit_in_handler);
  ualarm(1000, 0);
  for (;;) clFinish(s.queue);
}

static void *open_and_fail(void *unused) {
  s = open_session();
  make_failing_call();
  return NULL;
}

/* Makes the process's first call with 8 KiB of stack left. */
static void *fill_stack(void *unused) {
  pthread_attr_t attributes;
  void *bottom;
  size_t size;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &bottom, &size);
  volatile char filler[(char *)&size - (char *)bottom - (8 << 10)];
  filler[0] = 0;
  return open_and_fail((void *)filler);
}

static void use_small_stack(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, fill_stack, NULL);
  pthread_join(thread, NULL);
}

/* Each fiber's stack is unmapped before the next one makes the same call. */
static void use_fibers(void) {
  enum { GUARD = 64 << 10, SIZE = 16 << 10 };
  for (int i = 0; i < 3; i++) {
    char *stack = mmap(NULL, 2 * GUARD, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack + GUARD, GUARD, PROT_READ | PROT_WRITE);
    ucontext_t main_context, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack + GUARD, .ss_size = SIZE};
    fiber.uc_link = &main_context;
    makecontext(&fiber, (void (*)(void))open_and_fail, 0);
    swapcontext(&main_context, &fiber);
    mprotect(stack + GUARD, GUARD, PROT_NONE);
  }
}

static sem_t is_locked;

static int block_forever(struct dl_phdr_info *info, size_t size, void *unused) {
  sem_post(&is_locked);
  for (;;) pause();
  return 1;
}

static void *hold_module_list(void *unused) { return (void *)(long)dl_iterate_phdr(block_forever, NULL); }

/* The child inherits the lock that dlopen also takes. */
static void fork_with_linker_locked(void) {
  s = open_session();
  pthread_t thread;
  sem_init(&is_locked, 0, 0);
  pthread_create(&thread, NULL, hold_module_list, NULL);
  sem_wait(&is_locked);
  if (!fork()) alarm(60), make_failing_call(), _exit(0);
  int status;
  wait(&status);
  _exit(status != 0);
}

static volatile sig_atomic_t notice_count;
static void count_fork(void) { notice_count++; }
static void count_signal(int signal) { notice_count++; }

static void watch_for_children(void) {
  s = open_session();
  signal(SIGCHLD, count_signal);
  pthread_atfork(count_fork, count_fork, NULL);
  int lowest_free = dup(0);
  close(lowest_free);
  make_failing_call();
  EXPECT(notice_count, 0);
  EXPECT(waitpid(-1, NULL, __WALL | WNOHANG) < 0 && errno == ECHILD, 1);
  EXPECT(dup(0), lowest_free);
}

static int unsynchronized_count;

static void *use_objects(void *unused) {
  for (int i = 0; i < 20; i++) {
    OK(clReleaseMemObject(create_buffer(s, 64)));
    make_failing_call();
    if (argument) unsynchronized_count++;
  }
  return NULL;
}

/* Has a data race if there is an `argument`. */
static void use_threads(void) {
  s = open_session();
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) pthread_create(threads + i, NULL, use_objects, NULL);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

int main(int argc, char **argv) {
  argument = argv[2];
#define CASE(name) if (!strcmp(argv[1], #name)) return name(), 0
  CASE(reuse_stderr_early);
  CASE(reuse_stderr_late);
  CASE(reuse_all_descriptors);
  CASE(redirect_by_dup2);
  CASE(redirect_by_freopen);
  CASE(close_streams);
  CASE(modify_log);
  CASE(lower_file_size_limit);
  CASE(exhaust_memory);
  CASE(exhaust_memory_with_objects);
  CASE(interrupt_calls);
  CASE(use_small_stack);
  CASE(use_fibers);
  CASE(fork_with_linker_locked);
  CASE(watch_for_children);
  CASE(use_threads);
  return 2;
}
