/* The entry points by which a loader finds a fake driver's platforms and functions. */
#include <string.h>

#include "fake.h"

/* From `dispatch_table.c`. */
void *fake_function(const char *name);
const void *fake_create_dispatch_table(void);

fake_object fake_platforms[PLATFORMS + 1];

void fake_start(void) {
  if (fake_platforms[0].dispatch_pointer) return;
  const void *dispatch_pointer = fake_create_dispatch_table();
  for (int i = 0; i <= PLATFORMS; i++) fake_platforms[i] = (fake_object){.dispatch_pointer = dispatch_pointer, .value = i};
  fake_on_start();
}

#ifdef ICD2
static void *function_for_platform(cl_platform_id platform, const char *name) { return fake_function(name); }

static cl_int set_loader_data(fake_object *platform, void *data) {
  platform->loader_data = data;
  return CL_SUCCESS;
}
#endif

#ifdef ANDROID
static int is_enabled;
void enableOpenCL(void) { is_enabled = 1; }
void *loadOpenCLPointer(const char *name) { return is_enabled ? fake_function(name) : NULL; }
#endif

__attribute__((weak)) void *clGetExtensionFunctionAddress(const char *name) {
#if defined(ICD) || defined(ICD2)
  if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return clGetPlatformIDs;
#endif
#ifdef ICD2
  if (!strcmp(name, "clIcdGetFunctionAddressForPlatformKHR")) return function_for_platform;
  if (!strcmp(name, "clIcdSetPlatformDispatchDataKHR")) return set_loader_data;
#endif
  return fake_function(name);
}

__attribute__((weak)) void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
  return clGetExtensionFunctionAddress(name);
}
