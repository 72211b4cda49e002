/* Failures whose printing the test looks at. The argument names the case. */
#include "common.h"

#include <clshim.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static session s;

static void fail(void) { clCreateBuffer(s.context, 0, 0, NULL, NULL); }

static void fail_repeatedly(int times) {
  for (int i = 0; i < times; i++) fail();
}

static void fail_at_exit(void) { fail_repeatedly(3); }

static void *fail_in_thread(void *unused) {
  EXPECT(clshim_last_explanation(), NULL);
  clFinish(NULL);
  return NULL;
}

int main(int argc, char **argv) {
  const char *name = argv[1];
  char param_value[8];
  if (!strcmp(name, "no-driver")) return clGetPlatformIDs(0, NULL, &(cl_uint){0}) == CL_SUCCESS;
  if (!strcmp(name, "kept")) clshim_keep_explanations();
  s = open_session();
  if (!strcmp(name, "once")) {
    printf("%d\n", __LINE__), clFlush(NULL);
  } else if (!strcmp(name, "repeated")) {
    atexit(fail_at_exit);
    fail_repeatedly(250);
    if (fork() == 0) exit(0);
    wait(NULL);
  } else if (!strcmp(name, "varying")) {
    for (size_t size = 0; size < 50; size++) clWaitForEvents(size + 1, NULL);
  } else if (!strcmp(name, "unrolled")) {
    fail(), fail(), fail();
  } else if (!strcmp(name, "probing")) {
    clGetDeviceIDs(s.platform, CL_DEVICE_TYPE_CPU, 0, NULL, &(cl_uint){0});
    clGetDeviceInfo(s.device, CL_DEVICE_HALF_FP_CONFIG, sizeof param_value, param_value, NULL);
    clGetDeviceInfo(s.device, 0x4000, sizeof param_value, param_value, NULL);
  } else {
    pthread_t thread;
    fail();
    pthread_create(&thread, NULL, fail_in_thread, NULL);
    pthread_join(thread, NULL);
    OK(clFinish(s.queue));
    puts(clshim_last_explanation() ? clshim_last_explanation() : "NULL");
  }
  return 0;
}
