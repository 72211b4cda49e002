/* The cases of the `leaks` check. */
#include "cases.h"

CASE(events) {
  for (int index = 0; index < 3; index++) {
    cl_event event;
    clEnqueueMarker(s.queue, &event); /* finds leaks/object: event#1 remains */
    if (!is_wrong) clReleaseEvent(event);
  }
}

CASE(extra_reference) {
  cl_mem buffer = clCreateBuffer(s.context, 0, SIZE, NULL, NULL); /* finds leaks/object: of 1024 bytes */
  if (is_wrong) clRetainMemObject(buffer);
  clReleaseMemObject(buffer);
}

CASE(allocation) {
  void *pointer = clSVMAlloc(s.context, 0, SIZE, 0); /* finds leaks/object: svm#1 */
  void *mapped = clSVMAlloc(s.context, 0, SIZE, 0); /* finds leaks/object: svm#2 */
  clEnqueueSVMMap(s.queue, CL_TRUE, CL_MAP_WRITE, mapped, 64, NO_EVENTS); /* finds leaks/mapping: 64 bytes of svm#2 are still mapped at exit */
  if (!is_wrong) clEnqueueSVMUnmap(s.queue, mapped, NO_EVENTS), clFinish(s.queue), clSVMFree(s.context, pointer), clSVMFree(s.context, mapped);
}

CASE(mapping) {
  void *pointer = clEnqueueMapBuffer(s.queue, x, CL_TRUE, CL_MAP_READ, 0, 16, NO_EVENTS, NULL); /* finds leaks/mapping: at its release */
  if (!is_wrong) clEnqueueUnmapMemObject(s.queue, x, pointer, NO_EVENTS);
}

static cl_mem global_buffer;

static void release_global_buffer(void) {
  if (global_buffer) clReleaseMemObject(global_buffer);
}

/* This handler runs after those that the first OpenCL call registers. */
__attribute__((constructor)) static void register_exit_handler(void) { atexit(release_global_buffer); }

CASE(release_in_an_exit_handler) { global_buffer = create_buffer(s, SIZE); }
