/* Tests how code copes with a full device: a hook makes each of its allocations fail in turn. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clshim.h>
#include <stdio.h>

/* The code under test. It must get all of its buffers, or keep none. */
enum { BUFFERS = 3 };

static cl_int create_workspace(cl_context context, cl_mem buffers[BUFFERS]) {
  for (int made = 0; made < BUFFERS; made++) {
    cl_int status;
    buffers[made] = clCreateBuffer(context, CL_MEM_READ_WRITE, 1 << 20, NULL, &status);
    if (status != CL_SUCCESS) {
      while (made--) clReleaseMemObject(buffers[made]);
      return status;
    }
  }
  return CL_SUCCESS;
}

/* The hooks. */
typedef cl_mem (*create_function)(cl_context, cl_mem_flags, size_t, void *, cl_int *);
typedef cl_int (*release_function)(cl_mem);

static clshim_function original_create, original_release;
static int allowed, alive;

static cl_mem create(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
  if (allowed-- == 0) {
    if (status) *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return NULL;
  }
  alive++;
  return ((create_function)original_create)(context, flags, size, host, status);
}

static cl_int release(cl_mem buffer) {
  alive--;
  return ((release_function)original_release)(buffer);
}

int main(void) {
  const clshim_device *device = NULL;
  clshim_list_devices(NULL, 1, &device, NULL);
  if (!device) return puts("no device"), 1;
  cl_context context = clCreateContext(NULL, 1, &device->id, NULL, NULL, NULL);
  cl_mem buffers[BUFFERS];
  int mistakes = 0;

  clshim_hook("clCreateBuffer", (clshim_function)create, &original_create);
  clshim_hook("clReleaseMemObject", (clshim_function)release, &original_release);
  for (int failing = 0; failing < BUFFERS; failing++) {
    allowed = failing;
    cl_int status = create_workspace(context, buffers);
    printf("allocation %d fails: status %d, %d buffers leaked\n", failing + 1, status, alive);
    mistakes += status != CL_MEM_OBJECT_ALLOCATION_FAILURE || alive != 0;
  }
  clshim_unhook("clReleaseMemObject", (clshim_function)release);
  clshim_unhook("clCreateBuffer", (clshim_function)create);

  allowed = 0;
  if (create_workspace(context, buffers) != CL_SUCCESS) return puts("the hook is still there"), 1;
  for (int i = 0; i < BUFFERS; i++) clReleaseMemObject(buffers[i]);
  clReleaseContext(context);
  if (!mistakes) puts("results are right");
  return mistakes != 0;
}
