/* Repeats launches whose work sizes differ in dimension and in where they are stored. */
#include "common.h"
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void) {
  session s = open_session();
  cl_program program = build_program(s, "", NULL);
  cl_kernel kernel = create_kernel(program, "first"), rejected = create_kernel(program, "rejected");
  long page_size = sysconf(_SC_PAGESIZE);
  char *pages = mmap(NULL, 3 * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  size_t *across_pages = (size_t *)(pages + page_size) - 1, *unmapped = (size_t *)(pages + 2 * page_size);
  static const size_t constant[] = {SIZE_MAX, 300, 5};
  memcpy(across_pages, (size_t[]){7, 8, 9}, 3 * sizeof(size_t));
  OK(munmap(unmapped, page_size));
  for (size_t i = 0; i < 200; i++) {
    size_t local[] = {1, 2, 1 + i % 2};
    errno = EDOM;
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, local, NULL, 0, NULL, NULL));
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 3, across_pages, constant, local, 0, NULL, NULL));
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 2, NULL, constant, NULL, 0, NULL, NULL));
    EXPECT(errno, EDOM);
    /* The driver rejects these without reading their sizes. */
    EXPECT(clEnqueueNDRangeKernel(s.queue, rejected, 1, NULL, local, NULL, 0, NULL, NULL), CL_INVALID_KERNEL_ARGS);
    EXPECT(clEnqueueNDRangeKernel(s.queue, rejected, 1, NULL, unmapped, NULL, 0, NULL, NULL), CL_INVALID_KERNEL_ARGS);
    EXPECT(clEnqueueNDRangeKernel(s.queue, rejected, 2, NULL, unmapped - 1, NULL, 0, NULL, NULL), CL_INVALID_KERNEL_ARGS);
  }
  OK(clFinish(s.queue));
}
