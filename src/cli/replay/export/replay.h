/* The OpenCL calls of replay.c. Memory N starts as memory-N-before.bin, and must end as
 * memory-N-after.bin. An image's file has its rows without padding. */
#define CL_TARGET_OPENCL_VERSION 220
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) check_status(call, #call)
/* From cl_intel_unified_shared_memory. */
#define KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS 0x4200
#define KERNEL_EXEC_INFO_USM_PTRS 0x4203

typedef struct {
  cl_mem_object_type type;
  cl_image_format format;
  size_t region[3], row_pitch;
} image_layout;

typedef struct {
  size_t size;
  cl_mem object;
  /* Its type is 0 unless the object is an image. */
  image_layout layout;
  /* An SVM or USM allocation, and its address in the captured application. */
  char *pointer;
  uint64_t captured_address;
  int is_usm;
} memory;

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int status;
static memory *memories;
static size_t memory_count;

static inline void check_status(cl_int result, const char *action) {
  if (result == CL_SUCCESS) return;
  fprintf(stderr, "%s failed with error %d\n", action, result);
  exit(2);
}

static inline void *check_pointer(void *pointer, const char *subject) {
  if (pointer) return pointer;
  fprintf(stderr, "%s is not available\n", subject);
  exit(2);
}

static inline void *allocate_host(size_t size) { return check_pointer(calloc(size + 1, 1), "host memory"); }

/* ISO C has no cast from an object pointer to a function pointer. */
typedef void any_function(void);

static inline any_function *get_extension(const char *name) {
  void *address = check_pointer(clGetExtensionFunctionAddressForPlatform(platform, name), name);
  any_function *function;
  memcpy(&function, &address, sizeof function);
  return function;
}

static inline void open_device(int argc, char **argv, const char *captured_device) {
  cl_platform_id platforms[64] = {0};
  cl_device_id devices[64] = {0};
  unsigned platform_index = argc > 1 ? atoi(argv[1]) : 0, device_index = argc > 2 ? atoi(argv[2]) : 0;
  char name[1024] = "";
  CHECK(clGetPlatformIDs(64, platforms, NULL));
  platform = check_pointer(platform_index < 64 ? platforms[platform_index] : NULL, "that platform");
  CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 64, devices, NULL));
  device = check_pointer(device_index < 64 ? devices[device_index] : NULL, "that device");
  CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
  printf("captured on %s\nrunning on %s\n", captured_device, name);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check_status(status, "clCreateContext");
  queue = clCreateCommandQueue(context, device, 0, &status);
  check_status(status, "clCreateCommandQueue");
}

/* The result is followed by a zero byte. */
static inline unsigned char *read_file(const char *name, size_t *size) {
  FILE *file = check_pointer(fopen(name, "rb"), name);
  fseek(file, 0, SEEK_END);
  *size = ftell(file);
  rewind(file);
  unsigned char *bytes = allocate_host(*size);
  check_pointer(fread(bytes, 1, *size, file) == *size ? bytes : NULL, name);
  fclose(file);
  return bytes;
}

static inline cl_program load_source(const char *name) {
  size_t size;
  const char *source = (const char *)read_file(name, &size);
  cl_program program = clCreateProgramWithSource(context, 1, &source, &size, &status);
  check_status(status, "clCreateProgramWithSource");
  return program;
}

static inline cl_program load_il(const char *name) {
  size_t size;
  const unsigned char *il = read_file(name, &size);
  cl_program program = clCreateProgramWithIL(context, il, size, &status);
  check_status(status, "clCreateProgramWithIL");
  return program;
}

static inline cl_program load_binary(const char *name) {
  size_t size;
  const unsigned char *binary = read_file(name, &size);
  cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, &status);
  check_status(status, "clCreateProgramWithBinary");
  return program;
}

static inline cl_program check_build(cl_program program, cl_int result, const char *function) {
  size_t size = 0;
  if (result != CL_SUCCESS && program) {
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = allocate_host(size);
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    fprintf(stderr, "%s\n", log);
  }
  check_status(result, function);
  return program;
}

static inline cl_program build_program(cl_program program, const char *options) {
  return check_build(program, clBuildProgram(program, 1, &device, options, NULL, NULL), "clBuildProgram");
}

static inline void compile_program(cl_program program, const char *options, cl_uint header_count,
                                   const cl_program *headers, const char **names) {
  if (header_count == 0) headers = NULL, names = NULL;
  status = clCompileProgram(program, 1, &device, options, header_count, headers, names, NULL, NULL);
  check_build(program, status, "clCompileProgram");
}

static inline cl_program link_program(cl_uint count, const cl_program *units, const char *options) {
  cl_program program = clLinkProgram(context, 1, &device, options, count, units, NULL, NULL, &status);
  return check_build(program, status, "clLinkProgram");
}

static inline cl_kernel create_kernel(cl_program program, const char *name) {
  cl_kernel kernel = clCreateKernel(program, name, &status);
  check_status(status, "clCreateKernel");
  return kernel;
}

static inline cl_mem create_image(cl_mem_flags flags, image_layout layout, cl_mem buffer) {
  cl_image_desc description = {.image_type = layout.type, .image_width = layout.region[0]};
  if (layout.type == CL_MEM_OBJECT_IMAGE1D_ARRAY) description.image_array_size = layout.region[1];
  if (layout.type == CL_MEM_OBJECT_IMAGE2D_ARRAY) description.image_array_size = layout.region[2];
  if (layout.type == CL_MEM_OBJECT_IMAGE3D) description.image_depth = layout.region[2];
  if (layout.type <= CL_MEM_OBJECT_IMAGE2D_ARRAY) description.image_height = layout.region[1];
  description.image_row_pitch = layout.row_pitch;
  description.buffer = buffer;
  cl_mem image = clCreateImage(context, flags, &layout.format, &description, NULL, &status);
  check_status(status, "clCreateImage");
  return image;
}

static inline void add_memory(memory added) {
  memories = check_pointer(realloc(memories, (memory_count + 1) * sizeof added), "host memory");
  memories[memory_count++] = added;
}

static inline void add_buffer(size_t size, cl_mem_flags flags) {
  add_memory((memory){.size = size, .object = clCreateBuffer(context, flags, size, NULL, &status)});
  check_status(status, "clCreateBuffer");
}

static inline void add_image(size_t size, cl_mem_flags flags, image_layout layout) {
  add_memory((memory){.size = size, .object = create_image(flags, layout, NULL), .layout = layout});
}

/* `usm_function` is NULL for SVM. */
static inline void add_allocation(size_t size, cl_svm_mem_flags flags, uint64_t captured_address,
                                  const char *usm_function) {
  typedef void *host_function(cl_context, void *, size_t, cl_uint, cl_int *);
  typedef void *device_function(cl_context, cl_device_id, void *, size_t, cl_uint, cl_int *);
  memory added = {.size = size, .captured_address = captured_address, .is_usm = usm_function != NULL};
  if (!usm_function)
    added.pointer = clSVMAlloc(context, flags, size, 0);
  else if (strcmp(usm_function, "clHostMemAllocINTEL") == 0)
    added.pointer = ((host_function *)get_extension(usm_function))(context, NULL, size, 0, NULL);
  else
    added.pointer = ((device_function *)get_extension(usm_function))(context, device, NULL, size, 0, NULL);
  check_pointer(added.pointer, "SVM or USM memory");
  add_memory(added);
}

/* Makes the captured application's pointers in `bytes` point to the allocations here. An address
 * at the end of one allocation and the start of another belongs to the second. */
static inline void relocate_pointers(unsigned char *bytes, size_t size) {
  for (size_t position = 0; position + 8 <= size; position += 8) {
    uint64_t address;
    memcpy(&address, bytes + position, 8);
    for (memory *m = memories; m < memories + memory_count; m++) {
      uint64_t offset = address - m->captured_address, relocated = (uintptr_t)m->pointer + offset;
      if (!m->pointer || offset > m->size) continue;
      memcpy(bytes + position, &relocated, 8);
      if (offset < m->size) break;
    }
  }
}

static inline cl_mem get_buffer(size_t index, size_t offset, size_t size, cl_mem_flags flags) {
  cl_buffer_region region = {offset, size};
  cl_mem parent = memories[index].object;
  if (size == memories[index].size) return parent;
  cl_mem buffer = clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
  check_status(status, "clCreateSubBuffer");
  return buffer;
}

static inline void set_value(cl_kernel kernel, cl_uint index, size_t size, const char *value) {
  unsigned char *bytes = memcpy(allocate_host(size), value, size);
  relocate_pointers(bytes, size);
  CHECK(clSetKernelArg(kernel, index, size, bytes));
  free(bytes);
}

static inline void set_memory(cl_kernel kernel, cl_uint index, cl_mem object) {
  CHECK(clSetKernelArg(kernel, index, sizeof object, &object));
}

static inline void set_sampler(cl_kernel kernel, cl_uint index, cl_bool is_normalized,
                               cl_addressing_mode addressing_mode, cl_filter_mode filter_mode) {
  cl_sampler sampler = clCreateSampler(context, is_normalized, addressing_mode, filter_mode, &status);
  check_status(status, "clCreateSampler");
  CHECK(clSetKernelArg(kernel, index, sizeof sampler, &sampler));
}

static inline void set_pointer(cl_kernel kernel, cl_uint index, size_t memory_index, size_t offset) {
  typedef cl_int set_function(cl_kernel, cl_uint, const void *);
  memory *m = &memories[memory_index];
  set_function *set = clSetKernelArgSVMPointer;
  if (m->is_usm) set = (set_function *)get_extension("clSetKernelArgMemPointerINTEL");
  CHECK(set(kernel, index, m->pointer + offset));
}

/* `moment` is "before" or "after". */
static inline unsigned char *read_memory_file(size_t index, const char *moment) {
  char name[64];
  size_t size;
  snprintf(name, sizeof name, "memory-%zu-%s.bin", index, moment);
  unsigned char *bytes = read_file(name, &size);
  check_pointer(size == memories[index].size ? bytes : NULL, name);
  if (!memories[index].layout.type) relocate_pointers(bytes, size);
  return bytes;
}

static inline void transfer_memory(memory *m, void *host, int is_write) {
  typedef cl_int copy_function(cl_command_queue, cl_bool, void *, const void *, size_t, cl_uint,
                               const cl_event *, cl_event *);
  size_t origin[3] = {0, 0, 0}, *region = m->layout.region;
  if (m->pointer) {
    copy_function *copy = clEnqueueSVMMemcpy;
    if (m->is_usm) copy = (copy_function *)get_extension("clEnqueueMemcpyINTEL");
    void *to = is_write ? m->pointer : host, *from = is_write ? host : m->pointer;
    CHECK(copy(queue, CL_TRUE, to, from, m->size, 0, NULL, NULL));
  } else if (m->layout.type && is_write) {
    CHECK(clEnqueueWriteImage(queue, m->object, CL_TRUE, origin, region, 0, 0, host, 0, NULL, NULL));
  } else if (m->layout.type) {
    CHECK(clEnqueueReadImage(queue, m->object, CL_TRUE, origin, region, 0, 0, host, 0, NULL, NULL));
  } else if (is_write) {
    CHECK(clEnqueueWriteBuffer(queue, m->object, CL_TRUE, 0, m->size, host, 0, NULL, NULL));
  } else {
    CHECK(clEnqueueReadBuffer(queue, m->object, CL_TRUE, 0, m->size, host, 0, NULL, NULL));
  }
}

static inline void declare_allocations(cl_kernel kernel, int is_usm) {
  void **pointers = allocate_host(memory_count * sizeof(void *));
  size_t count = 0;
  for (memory *m = memories; m < memories + memory_count; m++)
    if (m->pointer && m->is_usm == is_usm) pointers[count++] = m->pointer;
  /* The flags for host, device and shared allocations are consecutive. */
  for (cl_uint kind = 0; is_usm && count > 0 && kind < 3; kind++)
    CHECK(clSetKernelExecInfo(kernel, KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS + kind, sizeof(cl_bool),
                              &(cl_bool){CL_TRUE}));
  cl_kernel_exec_info name = is_usm ? KERNEL_EXEC_INFO_USM_PTRS : CL_KERNEL_EXEC_INFO_SVM_PTRS;
  if (count > 0) CHECK(clSetKernelExecInfo(kernel, name, count * sizeof(void *), pointers));
  free(pointers);
}

static inline void run_kernel(cl_kernel kernel, cl_uint dimension_count, const size_t *offset,
                              const size_t *global, const size_t *local) {
  for (size_t index = 0; index < memory_count; index++) {
    unsigned char *bytes = read_memory_file(index, "before");
    transfer_memory(&memories[index], bytes, 1);
    free(bytes);
  }
  declare_allocations(kernel, 0);
  declare_allocations(kernel, 1);
  CHECK(clEnqueueNDRangeKernel(queue, kernel, dimension_count, offset, global, local, 0, NULL, NULL));
  CHECK(clFinish(queue));
}

/* Returns the exit status. Writes each memory that differs to memory-N-actual.bin. */
static inline int compare_outputs(int has_outputs) {
  int result = 0;
  if (!has_outputs) {
    puts("the kernel has ended; the capture has no outputs to compare");
    return 2;
  }
  for (size_t index = 0; index < memory_count; index++) {
    size_t size = memories[index].size, count = 0, first = 0;
    unsigned char *expected = read_memory_file(index, "after"), *actual = allocate_host(size);
    transfer_memory(&memories[index], actual, 0);
    for (size_t position = 0; position < size; position++)
      if (expected[position] != actual[position] && count++ == 0) first = position;
    if (count > 0) {
      char name[64];
      snprintf(name, sizeof name, "memory-%zu-actual.bin", index);
      printf("%s: %zu of %zu bytes differ, first at offset %zu: expected 0x%02x, actual 0x%02x\n", name,
             count, size, first, expected[first], actual[first]);
      FILE *file = check_pointer(fopen(name, "wb"), name);
      check_pointer(fwrite(actual, 1, size, file) == size && fclose(file) == 0 ? actual : NULL, name);
      result = 1;
    }
    free(expected);
    free(actual);
  }
  if (result == 0) puts("the outputs match");
  return result;
}
