/* Runs the action that each argument names, and prints a line for it. With none, it lists the devices. */
#include "common.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clshim.h"

enum { MAX_COUNT = 16, THREAD_COUNT = 32 };

static void print_name(cl_device_id device, const char *prefix) {
  char name[256];
  OK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
  printf("%s%s", prefix, name);
}

/* Platforms are separated by `|`, and devices by `,`. */
static void list_devices(cl_device_type type) {
  cl_platform_id platforms[MAX_COUNT];
  cl_device_id devices[MAX_COUNT];
  cl_uint platform_count = 0;
  cl_int status = clGetPlatformIDs(MAX_COUNT, platforms, &platform_count);
  if (status) printf("error %d", status);
  for (cl_uint p = 0; p < platform_count; p++) {
    cl_uint count = 0;
    if (p) printf("|");
    if (clGetDeviceIDs(platforms[p], type, MAX_COUNT, devices, &count)) printf("-");
    for (cl_uint d = 0; d < count; d++) print_name(devices[d], d ? "," : "");
  }
}

static void print_context_device(cl_device_type type) {
  cl_int status;
  cl_device_id devices[MAX_COUNT];
  cl_context context = clCreateContextFromType(NULL, type, NULL, NULL, &status);
  if (status) return (void)printf("error %d", status);
  OK(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL));
  print_name(devices[0], "");
}

/* The devices of the first platform, through the functions that bypass the exported `clGetDeviceIDs`. */
static void list_devices_indirectly(void) {
  cl_platform_id platform;
  cl_device_id devices[MAX_COUNT];
  cl_uint count;
  size_t size;
  OK(clGetPlatformIDs(1, &platform, NULL));
  __typeof__(clGetDeviceIDs) *get = clGetExtensionFunctionAddressForPlatform(platform, "clGetDeviceIDs");
  OK(get(platform, CL_DEVICE_TYPE_ALL, MAX_COUNT, devices, &count));
  for (cl_uint d = 0; d < count; d++) print_name(devices[d], d ? "," : "");
  OK(clGetGLContextInfoKHR(NULL, CL_DEVICES_FOR_GL_CONTEXT_KHR, sizeof devices, devices, &size));
  for (size_t d = 0; d < size / sizeof *devices; d++) print_name(devices[d], d ? "," : " and ");
}

static void *count_platforms(void *count) {
  clGetPlatformIDs(0, NULL, count);
  return NULL;
}

static void race_first_calls(void) {
  pthread_t threads[THREAD_COUNT];
  cl_uint counts[THREAD_COUNT] = {0}, sum = 0;
  for (int i = 0; i < THREAD_COUNT; i++) pthread_create(&threads[i], NULL, count_platforms, &counts[i]);
  for (int i = 0; i < THREAD_COUNT; i++) pthread_join(threads[i], NULL), sum += counts[i];
  printf("%u", sum);
}

static void print_loader_info(void) {
  cl_int (*query_info)(cl_uint, size_t, void *, size_t *) = clGetExtensionFunctionAddress("clGetICDLoaderInfoOCLICD");
  char text[64];
  size_t size;
  for (cl_uint name = 1; name <= 4; name++) {
    OK(query_info(name, sizeof text, text, &size));
    EXPECT(size, strlen(text) + 1);
    printf("%s;", text);
  }
  EXPECT(query_info(5, sizeof text, text, NULL), CL_INVALID_VALUE);
  EXPECT(query_info(1, 2, text, NULL), CL_INVALID_VALUE);
}

static volatile sig_atomic_t sigchld_count;
static void count_sigchld(int signal) { sigchld_count++; }

/* Lists the devices, and checks that no child process, SIGCHLD or file descriptor is left. */
static void check_process_state(void) {
  signal(SIGCHLD, count_sigchld);
  int lowest = open("/dev/null", O_RDONLY);
  close(lowest);
  list_devices(CL_DEVICE_TYPE_ALL);
  EXPECT(sigchld_count, 0);
  EXPECT(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD, 1);
  EXPECT(open("/dev/null", O_RDONLY), lowest);
}

static void call_finish(void) {
  session s = open_session();
  printf("%d", clFinish(s.queue));
  close_session(s);
}

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IONBF, 0);
  if (argc == 1) list_devices(CL_DEVICE_TYPE_ALL);
  for (char **argument = argv + 1; *argument; argument++) {
#define IS(name) !strcmp(*argument, name)
    if (IS("all")) list_devices(CL_DEVICE_TYPE_ALL);
    else if (IS("gpus")) list_devices(CL_DEVICE_TYPE_GPU);
    else if (IS("default")) list_devices(CL_DEVICE_TYPE_DEFAULT);
    else if (IS("default-context")) print_context_device(CL_DEVICE_TYPE_DEFAULT);
    else if (IS("gpu-context")) print_context_device(CL_DEVICE_TYPE_GPU);
    else if (IS("other-routes")) list_devices_indirectly();
    else if (IS("race")) race_first_calls();
    else if (IS("loader-info")) print_loader_info();
    else if (IS("check-process-state")) check_process_state();
    else if (IS("finish")) call_finish();
    else if (IS("finish-at-exit")) atexit(call_finish);
    else if (IS("ignore-children")) signal(SIGCHLD, SIG_IGN);
    else if (IS("available")) printf("%d", clshim_is_available());
    else if (IS("load")) printf("%d", clshim_load(*++argument));
    else if (IS("set")) printf("%d", clshim_set(argument[1], argument[2])), argument += 2;
    else if (IS("reasons"))
      for (size_t i = 0; clshim_get_reason(i); i++) printf("%s ", clshim_get_reason(i)->verdict);
    else return 2;
    printf("\n");
  }
}
