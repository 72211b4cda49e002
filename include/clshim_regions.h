/* Regions and pauses for an application that must also run on other OpenCL loaders.
 *
 * Each clshim_try_ function calls its counterpart in clshim.h if the process has loaded clshim as
 * libOpenCL.so.1. Otherwise it does nothing, and returns 0. It needs no other part of clshim to
 * compile or link; before glibc 2.34, link with -ldl. */
#ifndef CLSHIM_REGIONS_H
#define CLSHIM_REGIONS_H

#include <dlfcn.h>
#include <string.h>

/* Stores the address of `name`, or NULL, in the function pointer at `function`. `cache` keeps the
 * result once a loader is loaded; its own address stands for a loader without `name`. */
static inline void clshim_find_function_(const char *name, void **cache, void *function) {
  void *address = __atomic_load_n(cache, __ATOMIC_ACQUIRE);
  void *loader = address ? NULL : dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (loader) {
    address = dlsym(loader, name);
    if (!address) (void)dlerror();
    __atomic_store_n(cache, address ? address : (void *)cache, __ATOMIC_RELEASE);
  }
  if (address == (void *)cache) address = NULL;
  memcpy(function, &address, sizeof address);
}

#define CLSHIM_DEFINE_OPTIONAL_(name, parameters, arguments)     \
  static inline unsigned clshim_try_##name parameters {          \
    static void *cache;                                          \
    unsigned(*function) parameters;                              \
    clshim_find_function_("clshim_" #name, &cache, &function);   \
    return function ? function arguments : 0;                    \
  }

/* clshim_try_region_begin, clshim_try_region_end, clshim_try_pause and clshim_try_resume. */
CLSHIM_DEFINE_OPTIONAL_(region_begin, (const char *region), (region))
CLSHIM_DEFINE_OPTIONAL_(region_end, (void), ())
CLSHIM_DEFINE_OPTIONAL_(pause, (void), ())
CLSHIM_DEFINE_OPTIONAL_(resume, (void), ())

#undef CLSHIM_DEFINE_OPTIONAL_
#endif
