/* Hooks that chain, are removed in any order, and change while other threads call. */
#include "common.h"
#include <clshim.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

typedef cl_int (*flush_function)(cl_command_queue);
static _Thread_local int hook_sequence;
static atomic_int should_stop, hooked_calls;

/* Each appends its digit to `hook_sequence`. */
#define HOOK(digit)                                                              \
  static clshim_function original##digit;                                        \
  static cl_int hook##digit(cl_command_queue queue) {                            \
    hook_sequence = hook_sequence % 100000 * 10 + digit;                                         \
    return ((flush_function)__atomic_load_n(&original##digit, __ATOMIC_RELAXED))(queue); \
  }
HOOK(1) HOOK(2) HOOK(3)
#define ADD(digit) clshim_hook("clFlush", (clshim_function)hook##digit, &original##digit)
#define REMOVE(digit) clshim_unhook("clFlush", (clshim_function)hook##digit)

static int flush_and_get_sequence(cl_command_queue queue) {
  hook_sequence = 0;
  OK(clFlush(queue));
  return hook_sequence;
}

static void *keep_flushing(void *queue) {
  while (!should_stop) hooked_calls += flush_and_get_sequence(queue) != 0;
  return NULL;
}

static cl_int fail_with_status(void) { return CL_OUT_OF_RESOURCES; }

static void test_chain(session s) {
  EXPECT(flush_and_get_sequence(s.queue), 1);
  OK(ADD(2));
  OK(ADD(3));
  EXPECT(ADD(2), CL_INVALID_OPERATION);
  EXPECT(flush_and_get_sequence(s.queue), 321);
  EXPECT(clFlush(NULL), CL_INVALID_COMMAND_QUEUE);
  OK(REMOVE(2));
  EXPECT(REMOVE(2), CL_INVALID_VALUE);
  EXPECT(flush_and_get_sequence(s.queue), 31);
  OK(REMOVE(1));
  EXPECT(flush_and_get_sequence(s.queue), 3);
  OK(REMOVE(3));
  EXPECT(flush_and_get_sequence(s.queue), 0);
  EXPECT(clshim_hook("clFlash", (clshim_function)hook1, &original1), CL_INVALID_VALUE);
  EXPECT(clshim_hook(NULL, (clshim_function)hook1, &original1), CL_INVALID_VALUE);
  EXPECT(clshim_hook("clFlush", NULL, &original1), CL_INVALID_VALUE);
}

static void test_race(session s) {
  pthread_t threads[3];
  for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, keep_flushing, s.queue);
  for (int round = 0; round < 2000 || hooked_calls < 1000; round++) {
    /* The first time, a hook that ran before its original was set would call NULL. */
    OK(ADD(2));
    OK(ADD(3));
    OK(round % 2 ? REMOVE(2) | REMOVE(3) : REMOVE(3) | REMOVE(2));
  }
  should_stop = 1;
  for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
  EXPECT(flush_and_get_sequence(s.queue), 0);
}

static void test_extension(session s) {
  const char *name = "clSetKernelArgMemPointerINTEL";
  OK(clshim_hook(name, (clshim_function)fail_with_status, NULL));
  cl_int (*set)(cl_kernel, cl_uint, const void *) = clGetExtensionFunctionAddressForPlatform(s.platform, name);
  cl_kernel kernel = create_kernel(build_program(s, "", NULL), "any");
  EXPECT(set(kernel, 0, NULL), CL_OUT_OF_RESOURCES);
  OK(clshim_unhook(name, (clshim_function)fail_with_status));
  OK(set(kernel, 0, NULL));
}

/* The further arguments of `every` are the names of the exported functions. */
static int entered;
static void enter(void) { entered++; }
static void test_every_export(char **names) {
  for (int count = 1; *names; names++, count++) {
    OK(clshim_hook(*names, enter, NULL));
    /* Zeros for as many arguments as any function has. */
    void (*function)(long, ...) = dlsym(RTLD_DEFAULT, *names);
    function(0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L, 0L);
    EXPECT(entered, count);
    OK(clshim_unhook(*names, enter));
  }
}

int main(int count, char **arguments) {
  /* Before the first call. */
  if (!strcmp(arguments[1], "stack")) OK(ADD(1));
  session s = open_session();
  if (!strcmp(arguments[1], "stack")) test_chain(s);
  else if (!strcmp(arguments[1], "race")) test_race(s);
  else if (!strcmp(arguments[1], "extension")) test_extension(s);
  else test_every_export(arguments + 2);
  close_session(s);
}
