/* Stands in for an Android app: it has AT_SECURE, a mock of liblog that prints to standard output,
 * and the flag that libbinder sets in a forked child. Its arguments are pairs for `clshim_set`.
 * It builds SOURCE if that is defined. */
#include "common.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/auxv.h>

#include "clshim.h"

int binder_is_forked;

static void mark_forked(void) { binder_is_forked = 1; }

unsigned long getauxval(unsigned long type) {
  return type == AT_SECURE ? 1 : ((__typeof__(&getauxval))dlsym(RTLD_NEXT, "getauxval"))(type);
}

int __android_log_write(int priority, const char *tag, const char *text) {
  return printf("%d/%s: %s\n", priority, tag, text);
}

int main(int argc, char **argv) {
  pthread_atfork(NULL, NULL, mark_forked);
  for (int i = 1; i + 1 < argc; i += 2) OK(clshim_set(argv[i], argv[i + 1]));
  if (!clshim_is_available()) return clGetPlatformIDs(0, NULL, &(cl_uint){0}), puts("unavailable"), 0;
  session s = open_session();
#ifdef SOURCE
  OK(clReleaseProgram(build_program(s, SOURCE, NULL)));
#endif
  close_session(s);
  puts("available");
}
