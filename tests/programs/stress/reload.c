/* reload LIBRARY...: opens, uses and closes the libraries 200 times, each time in a thread that
 * ends after the `dlclose`. Every library is also given the objects that the first has made. */
#include "workload.h"

#include <dirent.h>
#include <dlfcn.h>

#define IN(library, name) ((__typeof__(&name))dlsym(library, #name))

static void *use_libraries(void *paths) {
  void *libraries[4];
  cl_context first = NULL;
  int count = 0;
  for (char **path = paths; *path; path++) {
    void *library = libraries[count++] = dlopen(*path, RTLD_NOW | RTLD_LOCAL);
    EXPECT(!library, 0);
    cl_int status;
    cl_context own = IN(library, clCreateContextFromType)(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, &status);
    OK(status);
    if (first) OK(IN(library, clReleaseContext)(own));
    else first = own;
    OK(IN(libraries[0], clReleaseMemObject)(IN(library, clCreateBuffer)(first, 0, 4, NULL, NULL)));
  }
  OK(IN(libraries[count - 1], clReleaseContext)(first));
  while (count--) OK(dlclose(libraries[count]));
  return NULL;
}

static int count_open_files(void) {
  int count = 0;
  DIR *directory = opendir("/proc/self/fd");
  while (readdir(directory)) count++;
  closedir(directory);
  return count;
}

int main(int argc, char **argv) {
  pthread_join(start_thread(use_libraries, argv + 1), NULL); /* Opens the log, which stays open. */
  int before = count_open_files();
  for (int i = 1; i < 200; i++) pthread_join(start_thread(use_libraries, argv + 1), NULL);
  EXPECT(count_open_files(), before);
}
