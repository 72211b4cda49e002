/* Linked into every test program. Exits before `main` unless the process resolves OpenCL functions
 * to the library at LIBRARY_PATH or to a copy of it, which is recognized by its size. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EXIT_WRONG_LIBRARY = 97 };

static int is_library_under_test(const Dl_info *module) {
  Dl_info clshim;
  struct stat actual, expected;
  if (!dladdr(dlsym(RTLD_DEFAULT, "clshim_version"), &clshim) || clshim.dli_fbase != module->dli_fbase) return 0;
  /* A set-user-ID program may lack access to the build directory. */
  if (stat(LIBRARY_PATH, &expected)) return errno == EACCES;
  return !stat(module->dli_fname, &actual) && actual.st_size == expected.st_size;
}

__attribute__((constructor)) static void require_clshim(void) {
  int saved_errno = errno;
  Dl_info module;
  /* The linker omits the library from a program that calls no OpenCL function. */
  if (dladdr(dlsym(RTLD_DEFAULT, "clGetPlatformIDs"), &module) && !is_library_under_test(&module)) {
    fprintf(stderr, "the test loaded %s instead of %s; use Build::with_any_opencl if that is intended\n",
            module.dli_fname, LIBRARY_PATH);
    _exit(EXIT_WRONG_LIBRARY);
  }
  errno = saved_errno;
}
