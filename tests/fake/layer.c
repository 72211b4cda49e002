/* A layer that prints its NAME when `clFinish` passes. With NEWER it exports
 * `clInitLayerWithProperties` and `clDeinitLayer`. API is the version that it reports. */
#include <stdio.h>
#include <stdlib.h>

#include "fake.h"

enum { GET_PLATFORM_IDS = 0, FINISH = 47 };

static void *const *next_dispatch;
static int is_deinitialized;

static cl_int finish(cl_command_queue queue) {
  if (is_deinitialized) abort();
  printf(NAME ">");
  return ((__typeof__(clFinish) *)next_dispatch[FINISH])(queue);
}

/* Only the slots that the layer reports may be read. */
static void *table[] = {[FINISH] = finish, abort};

cl_int clGetLayerInfo(QUERY) {
  if (name != 0x4240) return CL_INVALID_VALUE;
  *(cl_uint *)param_value = API;
  return CL_SUCCESS;
}

static cl_int start(cl_uint length, void *const *target, cl_uint *own_length, void ***own) {
  cl_uint platforms;
  if (length < 150 || next_dispatch) return CL_INVALID_VALUE;
  next_dispatch = target;
  *own_length = FINISH + 1;
  *own = table;
  return ((__typeof__(clGetPlatformIDs) *)next_dispatch[GET_PLATFORM_IDS])(0, NULL, &platforms);
}

#if NEWER
cl_int clInitLayerWithProperties(cl_uint length, void *const *target, cl_uint *own_length, void ***own,
                                 const cl_ulong *properties) {
  return properties ? CL_INVALID_VALUE : start(length, target, own_length, own);
}

cl_int clDeinitLayer(void) {
  is_deinitialized = 1;
  printf(NAME " ends;");
  return CL_SUCCESS;
}
#else
cl_int clInitLayer(cl_uint length, void *const *target, cl_uint *own_length, void ***own) {
  return start(length, target, own_length, own);
}
#endif
