/* A correct application during which the library's allocations of at least argv[2] bytes fail. argv[1] names what
 * accumulates. */
#include "fixture.h"

#include <dlfcn.h>
#include <link.h>

enum { OBJECT_COUNT = 20000 };
static size_t min_failing_size = -1, library_start, library_end;
static int host[4 << 20];

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
#define FAILS(size) \
  ((size) >= min_failing_size && (size_t)__builtin_return_address(0) - library_start < library_end - library_start)
void *malloc(size_t size) { return FAILS(size) ? NULL : __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return FAILS(count * size) ? NULL : __libc_calloc(count, size); }
void *realloc(void *block, size_t size) { return FAILS(size) ? NULL : __libc_realloc(block, size); }

static int find_library(struct dl_phdr_info *module, size_t size, void *address) {
  for (int index = 0; index < module->dlpi_phnum; index++) {
    library_start = module->dlpi_addr + module->dlpi_phdr[index].p_vaddr;
    library_end = library_start + module->dlpi_phdr[index].p_memsz;
    if (module->dlpi_phdr[index].p_type == PT_LOAD && (size_t)address - library_start < library_end - library_start) return 1;
  }
  return 0;
}

static void accumulate(const char *what) {
  cl_mem buffer = clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, sizeof host, host, NULL);
  if (!strcmp(what, "buffers")) {
    for (int index = 0; index < OBJECT_COUNT; index++) create_buffer(s, 4);
  } else if (!strcmp(what, "events")) {
    for (int index = 0; index < OBJECT_COUNT; index++) OK(clSetUserEventStatus(clCreateUserEvent(s.context, NULL), CL_COMPLETE));
  } else if (!strcmp(what, "mappings")) {
    for (int index = 0; index < OBJECT_COUNT; index++)
      EXPECT(clEnqueueMapBuffer(s.queue, buffer, CL_TRUE, CL_MAP_READ, 4 * index, 4, 0, NULL, NULL, NULL) != NULL, 1);
  } else if (!strcmp(what, "rows")) {
    OK(clEnqueueReadBufferRect(s.queue, buffer, CL_TRUE, (size_t[3]){0}, (size_t[3]){0}, (size_t[]){4, 60000, 1}, 8, 0, 0, 0, host, 0, NULL, NULL));
  } else if (!strcmp(what, "tokens")) {
    char *source = (char *)host;
    memset(source + sprintf(source, "%s#if 0\n", kernel_source), ';', 100000), strcat(source, "\n#endif\n");
    store = create_kernel(build_program(s, source, NULL), "store");
    LAUNCH(set_store(buffer, 0, 4));
  }
  OK(clFinish(s.queue));
}

int main(int argc, char **argv) {
  open_fixture();
  cl_mem buffer = create_zeroed(0);
  char *svm = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 100, 0);
  EXPECT(dl_iterate_phdr(find_library, dlsym(RTLD_NEXT, "clshim_set")), 1);
  min_failing_size = atol(argv[2]);
  accumulate(argv[1]);
  /* The guards of earlier objects stay hidden. */
  LAUNCH(set_store(create_part(buffer, 0, 1024, 4), 0, 4)), READ(buffer, CL_TRUE, host);
  EXPECT(host[256], 0x07070707);
  LAUNCH(set_svm_store(svm, 0, 100)), OK(clFinish(s.queue)), clSVMFree(s.context, svm);
  return 0;
}
