/* Launches with each kind of argument, memory and program. */
#include <sys/stat.h>
#include <unistd.h>

#include "fixture.h"

#define ADD_SOURCE(name) "kernel void " name "(global int *data, int amount) { data[get_global_id(0)] += amount; }"

/* Adds `amount` to a new sequence, and expects the kernel to have added `expected`. */
static void launch_addition(cl_kernel kernel, cl_int amount, cl_int expected) {
  cl_mem data = create_sequence(0, COUNT);
  SET(kernel, 0, data);
  SET(kernel, 1, amount);
  launch(kernel, COUNT);
  EXPECT(read_element(data, 5), 5 + expected);
  OK(clReleaseMemObject(data));
}

static void run_repeats(void) {
  cl_program program = build_program(s, ADD_SOURCE("first") ADD_SOURCE("second"), NULL);
  cl_kernel first = create_kernel(program, "first"), second = create_kernel(program, "second");
  for (int amount = 1; amount <= 3; amount++) {
    launch_addition(first, amount, amount);
    launch_addition(second, 10 * amount, 10 * amount);
  }
  launch_addition(create_kernel(program, "first"), 4, 4);
}

static void run_values(void) {
  cl_kernel kernel = build_kernel(
      "typedef struct { int scale; long bias; } settings;"
      "kernel void values(global int *data, global int *absent, settings given, int4 vector, local int *tile) {"
      "  size_t i = get_global_id(1) * 32 + get_global_id(0), own = get_local_id(0);"
      "  tile[own + 8 * get_local_id(1)] = data[i];"
      "  barrier(CLK_LOCAL_MEM_FENCE);"
      "  data[i] = tile[7 - own] * given.scale + given.bias + vector.w + (absent != 0); }",
      NULL, "values");
  struct {
    cl_int scale;
    cl_long bias;
  } settings = {2, 100};
  cl_int4 vector = {{0, 0, 0, 1000}};
  cl_mem data = create_sequence(0, COUNT), absent = NULL;
  SET(kernel, 0, data);
  SET(kernel, 1, absent);
  SET(kernel, 2, settings);
  SET(kernel, 3, vector);
  OK(clSetKernelArg(kernel, 4, 16 * sizeof(cl_int), NULL));
  OK(clEnqueueNDRangeKernel(s.queue, kernel, 2, (size_t[]){8, 2}, (size_t[]){16, 4}, (size_t[]){8, 2}, 0, NULL, NULL));
  EXPECT(read_element(data, 72), 79 * 2 + 1100);
}

static cl_mem create_sub_buffer(cl_mem parent, size_t first, size_t count) {
  cl_buffer_region region = {first * sizeof(cl_int), count * sizeof(cl_int)};
  cl_mem buffer = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
  OK(status);
  return buffer;
}

static void run_sub_buffers(void) {
  cl_kernel kernel = build_kernel(
      "kernel void aliases(volatile global int *high, global int *apart, volatile global int *low) {"
      "  high[0] = -1; apart[0] = low[1024]; }",
      NULL, "aliases");
  cl_mem parent = create_sequence(0, 8 * COUNT), low = create_sub_buffer(parent, COUNT, 2 * COUNT);
  cl_mem high = create_sub_buffer(parent, 2 * COUNT, 2 * COUNT), apart = create_sub_buffer(parent, 6 * COUNT, COUNT);
  SET(kernel, 0, high);
  SET(kernel, 1, apart);
  SET(kernel, 2, low);
  OK(clEnqueueTask(s.queue, kernel, 0, NULL, NULL));
  EXPECT(read_element(parent, 6 * COUNT), -1);
}

/* Spans three chunks. */
static void run_hidden(void) {
  size_t count = 600 * COUNT;
  cl_kernel kernel = build_kernel(
      "kernel void hidden(global int *secret, global int *out) {"
      "  size_t i = get_global_id(0); out[i] = secret[i] *= 3; }",
      NULL, "hidden");
  cl_mem secret = create_sequence(CL_MEM_HOST_NO_ACCESS, count), out = create_sequence(0, count);
  SET(kernel, 0, secret);
  SET(kernel, 1, out);
  launch(kernel, count);
  EXPECT(read_element(out, count - 1), 3 * (count - 1));
}

static cl_mem create_image(cl_mem_flags flags, cl_image_desc description, size_t pixel_count) {
  cl_image_format format = {CL_RGBA, CL_SIGNED_INT32};
  cl_int *values = malloc(4 * pixel_count * sizeof *values);
  for (size_t i = 0; i < 4 * pixel_count; i++) values[i] = i;
  if (!description.buffer) flags |= CL_MEM_COPY_HOST_PTR;
  cl_mem image = clCreateImage(s.context, flags, &format, &description, description.buffer ? NULL : values, &status);
  OK(status);
  free(values);
  return image;
}

/* Chunks end inside a row of the two larger images. */
static void run_images(void) {
  cl_kernel kernel = build_kernel(
      "kernel void images(read_only image3d_t volume, read_only image2d_array_t layers, sampler_t sampler,"
      "                   write_only image2d_t picture, global int *out) {"
      "  int x = get_global_id(0), y = get_global_id(1);"
      "  int4 sum = read_imagei(volume, sampler, (int4)(x, y, 39, 0)) + read_imagei(layers, sampler, (int4)(x, y, 1, 0));"
      "  write_imagei(picture, (int2)(x, y), sum);"
      "  if (x == 299 && y == 249) out[0] = sum.x; }",
      NULL, "images");
  cl_mem volume = create_image(CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS, (cl_image_desc){CL_MEM_OBJECT_IMAGE3D, 50, 37, 40}, 50 * 37 * 40);
  cl_mem layers = create_image(CL_MEM_READ_ONLY, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D_ARRAY, 3, 2, 0, 2}, 12);
  cl_mem picture = create_image(CL_MEM_WRITE_ONLY, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 300, 250}, 300 * 250);
  cl_mem out = create_sequence(0, 1);
  cl_sampler sampler = clCreateSampler(s.context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, &status);
  SET(kernel, 0, volume);
  SET(kernel, 1, layers);
  SET(kernel, 2, sampler);
  SET(kernel, 3, picture);
  SET(kernel, 4, out);
  OK(clEnqueueNDRangeKernel(s.queue, kernel, 2, NULL, (size_t[]){300, 250}, NULL, 0, NULL, NULL));
  EXPECT(read_element(out, 0), 4 * (50 * 37 * 40 - 1) + 4 * 11);
}

static void run_sampler(void) {
  cl_kernel kernel = build_kernel(
      "kernel void sample(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {"
      "  int2 at = (int2)(get_global_id(0), get_global_id(1));"
      "  write_imagei(to, at, read_imagei(from, sampler, at + 1)); }",
      NULL, "sample");
  cl_mem from = create_image(CL_MEM_READ_ONLY, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 3, 2}, 6);
  cl_mem to = create_image(CL_MEM_WRITE_ONLY, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 3, 2}, 6);
  cl_sampler sampler = clCreateSampler(s.context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, &status);
  SET(kernel, 0, from);
  SET(kernel, 1, sampler);
  SET(kernel, 2, to);
  OK(clEnqueueNDRangeKernel(s.queue, kernel, 2, NULL, (size_t[]){3, 2}, NULL, 0, NULL, NULL));
}

static void run_buffer_image(void) {
  cl_kernel kernel = build_kernel(
      "kernel void buffer_image(read_only image1d_buffer_t line, global int *data) {"
      "  data[1000] = read_imagei(line, 2).y; }",
      NULL, "buffer_image");
  cl_mem data = create_sequence(0, COUNT);
  cl_mem line = create_image(CL_MEM_READ_ONLY, (cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, 16, .buffer = data}, 16);
  SET(kernel, 0, line);
  SET(kernel, 1, data);
  launch(kernel, 1);
  EXPECT(read_element(data, 1000), 9);
}

/* The argument points into `table`, which points into `values`. The kernel stores a pointer too. */
#define CHASE_SOURCE(name)                                                    \
  "kernel void " name "(global ulong *slot) {"                                \
  "  global int *values = (global int *)slot[-1];"                            \
  "  values[0] += 100; slot[0] = values[0] + values[1]; slot[1] = (ulong)(values + 1); }"

static void run_svm(void) {
  cl_kernel kernel = build_kernel(CHASE_SOURCE("svm"), NULL, "svm");
  cl_ulong *table = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 64, 0), entries[8] = {0};
  cl_int *values = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 16, 0);
  EXPECT(clSVMAlloc(s.context, CL_MEM_READ_WRITE, 4096, 0) != NULL, 1);
  entries[2] = (cl_ulong)(values + 2);
  OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, table, entries, 64, 0, NULL, NULL));
  OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, values, (cl_int[]){1, 2, 3, 4}, 16, 0, NULL, NULL));
  OK(clSetKernelArgSVMPointer(kernel, 0, table + 3));
  OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof values, &values));
  launch(kernel, 1);
  OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, entries, table, 64, 0, NULL, NULL));
  EXPECT(entries[3], 107);
}

#define GET_EXTENSION(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(s.platform, #name))

/* Needs cl_intel_unified_shared_memory. Only a flag declares the indirect access. */
static void run_usm(void) {
  cl_kernel kernel = build_kernel(CHASE_SOURCE("usm"), NULL, "usm");
  cl_ulong *table = GET_EXTENSION(clSharedMemAllocINTEL)(s.context, s.device, NULL, 64, 0, NULL);
  cl_int *values = GET_EXTENSION(clDeviceMemAllocINTEL)(s.context, s.device, NULL, 16, 0, NULL);
  cl_bool is_allowed = CL_TRUE;
  memset(table, 0, 64);
  table[2] = (cl_ulong)(values + 2);
  OK(GET_EXTENSION(clEnqueueMemcpyINTEL)(s.queue, CL_TRUE, values, (cl_int[]){1, 2, 3, 4}, 16, 0, NULL, NULL));
  OK(GET_EXTENSION(clSetKernelArgMemPointerINTEL)(kernel, 0, table + 3));
  OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, sizeof is_allowed, &is_allowed));
  launch(kernel, 1);
  OK(clFinish(s.queue));
  EXPECT(table[3], 107);
}

static void write_text(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  fputs(text, file);
  OK(fclose(file));
}

/* The headers are removed before the launch. */
static void run_headers(void) {
  char source[8192], directory[4096];
  mkdir("inc", 0700);
  mkdir("inc/nested", 0700);
  write_text("inc/nested/outer.h", "#include \"../inner.h\"\n#define OUTER (INNER + 20)\n");
  write_text("inc/inner.h", "#define INNER 300\n");
  write_text("absolute.h", "#define ABSOLUTE 4000\n");
  snprintf(source, sizeof source,
           "#include <outer.h>\n#include \"%s/absolute.h\"\n"
           "kernel void headers(global int *data, int amount) { data[get_global_id(0)] += OUTER + ABSOLUTE + OPTION; }",
           getcwd(directory, sizeof directory));
  cl_kernel kernel = build_kernel(source, "-I inc/nested -DOPTION=1", "headers");
  OK(unlink("inc/nested/outer.h") | unlink("inc/inner.h") | unlink("absolute.h"));
  launch_addition(kernel, 0, 4321);
}

static void run_macro_include(void) {
  write_text("named.h", "#define NAMED 50\n");
  cl_kernel kernel = build_kernel("#define HEADER <named.h>\n#include HEADER\n"
                                  "kernel void macro(global int *data, int amount) { data[get_global_id(0)] += NAMED; }",
                                  "-I .", "macro");
  OK(unlink("named.h"));
  launch_addition(kernel, 0, 50);
}

static void run_changed_header(void) {
  write_text("changed.h", "#define CHANGED 60\n");
  cl_kernel kernel = build_kernel("#include \"changed.h\"\n"
                                  "kernel void changed(global int *data, int amount) { data[get_global_id(0)] += CHANGED; }",
                                  "-I .", "changed");
  write_text("changed.h", "#define CHANGED 61\n");
  launch_addition(kernel, 0, 60);
}

static void run_time_macro(void) {
  cl_kernel kernel = build_kernel("kernel void timed(global int *data) { data[0] = __TIME__[7]; }", NULL, "timed");
  cl_mem data = create_sequence(0, COUNT);
  SET(kernel, 0, data);
  launch(kernel, 1);
}

static cl_program create_program(const char *source) {
  return clCreateProgramWithSource(s.context, 1, &source, NULL, &status);
}

static void run_linked(void) {
  const char *name = "factor.h";
  cl_program header = create_program("#define FACTOR 7\n"), units[2];
  units[0] = create_program("#include \"factor.h\"\nint scale(int value) { return FACTOR * value; }");
  units[1] = create_program(
      "int scale(int value);"
      "kernel void linked(global int *data, int amount) { data[get_global_id(0)] += scale(amount) + BIAS; }");
  OK(clCompileProgram(units[0], 0, NULL, NULL, 1, &header, &name, NULL, NULL));
  OK(clCompileProgram(units[1], 0, NULL, "-DBIAS=100", 0, NULL, NULL, NULL, NULL));
  cl_program program = clLinkProgram(s.context, 0, NULL, NULL, 2, units, NULL, NULL, &status);
  OK(status);
  OK(clReleaseProgram(header) | clReleaseProgram(units[0]) | clReleaseProgram(units[1]));
  launch_addition(create_kernel(program, "linked"), 2, 114);
}

static void run_binary(void) {
  size_t size;
  cl_program built = build_program(s, ADD_SOURCE("binary"), NULL);
  OK(clGetProgramInfo(built, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  const unsigned char *binary = malloc(size);
  OK(clGetProgramInfo(built, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  OK(clReleaseProgram(built));
  cl_program program = clCreateProgramWithBinary(s.context, 1, &s.device, &size, &binary, NULL, &status);
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  launch_addition(create_kernel(program, "binary"), 6, 6);
}

static void run_clone(void) {
  cl_kernel original;
  cl_mem data = create_sequence(0, COUNT);
  cl_int amount = 8;
  OK(clCreateKernelsInProgram(build_program(s, ADD_SOURCE("cloned"), NULL), 1, &original, NULL));
  SET(original, 0, data);
  SET(original, 1, amount);
  cl_kernel clone = clCloneKernel(original, &status);
  OK(clReleaseKernel(original));
  launch(clone, COUNT);
  EXPECT(read_element(data, 5), 13);
}

static void run_floats(void) {
  cl_kernel kernel = build_kernel(
      "typedef float real;\n"
      "kernel void scale(global real *data, float factor) { data[get_global_id(0)] *= factor; }\n",
      NULL, "scale");
  cl_float values[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, factor = 2;
  cl_mem data = clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, sizeof values, values, &status);
  SET(kernel, 0, data);
  SET(kernel, 1, factor);
  launch(kernel, 12);
}

static void run_host_aliases(void) {
  cl_kernel kernel = build_kernel("kernel void host_aliases(global int *a, global int *b) { a[0] = b[1]; }", NULL, "host_aliases");
  char *host = memset(aligned_alloc(4096, 3 * 4096), 0, 3 * 4096);
  cl_mem a = clCreateBuffer(s.context, CL_MEM_USE_HOST_PTR, 2 * 4096, host, &status);
  cl_mem b = clCreateBuffer(s.context, CL_MEM_USE_HOST_PTR, 2 * 4096, host + 4096, &status);
  SET(kernel, 0, a);
  SET(kernel, 1, b);
  launch(kernel, 1);
}

static void run_global_variable(void) {
  launch_addition(build_kernel("global int total;"
                               "kernel void stateful(global int *data, int amount) { total = data[5] = 5 + amount; }",
                               "-cl-std=CL2.0", "stateful"),
                  1, 1);
}

static void run_rejected(void) {
  cl_kernel kernel = build_kernel(ADD_SOURCE("rejected"), NULL, "rejected");
  cl_mem data = create_sequence(0, COUNT);
  cl_int amount = 1;
  SET(kernel, 0, data);
  SET(kernel, 1, amount);
  EXPECT(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, (size_t[]){10}, (size_t[]){3}, 0, NULL, NULL), CL_INVALID_WORK_GROUP_SIZE);
}

static void run_crash(void) {
  launch_addition(build_kernel("kernel void crash(global int *data, int amount) {"
                               "  *(volatile global int *)(size_t)data[8] = amount; }",
                               NULL, "crash"),
                  1, 1);
}

int main(int argc, char **argv) {
  test_case cases[] = {
      {"repeats", run_repeats},
      {"values", run_values},
      {"sub_buffers", run_sub_buffers},
      {"hidden", run_hidden},
      {"images", run_images},
      {"buffer_image", run_buffer_image},
      {"svm", run_svm},
      {"usm", run_usm},
      {"headers", run_headers},
      {"linked", run_linked},
      {"binary", run_binary},
      {"clone", run_clone},
      {"floats", run_floats},
      {"rejected", run_rejected},
      {"host_aliases", run_host_aliases},
      {"crash", run_crash},
      {"sampler", run_sampler},
      {"global_variable", run_global_variable},
      {"macro_include", run_macro_include}, {"changed_header", run_changed_header}, {"time_macro", run_time_macro},
      {NULL},
  };
  return run_cases(cases, argc, argv);
}
