/* builds source|save|load PROGRAM_COUNT
 *
 * Creates distinct programs, and runs each once. `save` writes their binaries to the working
 * directory, and `load` creates the programs from those: the least that a cache can cost.
 * Prints milliseconds: to the first result, for each program, and for a long launch of the last. */
#include "common.h"

#include <time.h>

enum { GROUP_SIZE = 64, LONG_SIZE = 1 << 16 };

static const char SOURCE_FORMAT[] = "kernel void iterate(global float8 *points, global int *program_index) {\n"
                                    "  float8 point = points[get_global_id(0)];\n"
                                    "  for (int step = 0; step < 6; step++)\n"
                                    "    point = cos(point) + log1p(point * point) * atan2(point, point + 2.0f);\n"
                                    "  points[get_global_id(0)] = point;\n"
                                    "  if (get_global_id(0) == 0) *program_index = %d;\n"
                                    "}\n";
static unsigned char binary[16 << 20];

static double get_time_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return 1e3 * time.tv_sec + 1e-6 * time.tv_nsec;
}

static FILE *open_binary(int index, const char *mode) {
  char name[32];
  snprintf(name, sizeof name, "program-%d", index);
  FILE *file = fopen(name, mode);
  EXPECT(file != NULL, 1);
  return file;
}

static cl_program load_program(session s, int index) {
  FILE *file = open_binary(index, "r");
  const unsigned char *bytes = binary;
  size_t size = fread(binary, 1, sizeof binary, file);
  fclose(file);
  cl_program program = clCreateProgramWithBinary(s.context, 1, &s.device, &size, &bytes, NULL, NULL);
  OK(clBuildProgram(program, 1, &s.device, NULL, NULL, NULL));
  return program;
}

static void save_program(cl_program program, int index) {
  unsigned char *bytes = binary;
  size_t size;
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  EXPECT(size <= sizeof binary, 1);
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL));
  FILE *file = open_binary(index, "w");
  EXPECT(fwrite(binary, size, 1, file), 1);
  fclose(file);
}

/* Returns the time of one launch and of reading its result. */
static double run_kernel(session s, cl_kernel kernel, size_t size, cl_mem result, int expected) {
  double start_time = get_time_ms();
  int actual;
  OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &size, &(size_t){GROUP_SIZE}, 0, NULL, NULL));
  OK(clEnqueueReadBuffer(s.queue, result, CL_TRUE, 0, sizeof actual, &actual, 0, NULL, NULL));
  EXPECT(actual, expected);
  return get_time_ms() - start_time;
}

int main(int argc, char **argv) {
  session s = open_session();
  int program_count = atoi(argv[2]);
  cl_mem buffers[2] = {create_buffer(s, LONG_SIZE * sizeof(cl_float8)), create_buffer(s, sizeof(int))};
  OK(clEnqueueFillBuffer(s.queue, buffers[0], &(float){1}, 4, 0, LONG_SIZE * sizeof(cl_float8), 0, NULL, NULL));
  OK(clFinish(s.queue));
  double start_time = get_time_ms();
  for (int index = 0; index < program_count; index++) {
    char source[sizeof SOURCE_FORMAT + 16];
    snprintf(source, sizeof source, SOURCE_FORMAT, index);
    cl_program program = strcmp(argv[1], "load") ? build_program(s, source, NULL) : load_program(s, index);
    cl_kernel kernel = create_kernel(program, "iterate");
    for (int argument = 0; argument < 2; argument++) OK(clSetKernelArg(kernel, argument, sizeof(cl_mem), &buffers[argument]));
    run_kernel(s, kernel, GROUP_SIZE, buffers[1], index);
    if (index == 0) printf("%f ", get_time_ms() - start_time);
    if (index == program_count - 1) {
      printf("%f ", (get_time_ms() - start_time) / program_count);
      double min_time = 1e9;
      for (int round = 0; round < 9; round++) {
        double time = run_kernel(s, kernel, LONG_SIZE, buffers[1], index);
        min_time = time < min_time ? time : min_time;
      }
      printf("%f\n", min_time);
    }
    if (!strcmp(argv[1], "save")) save_program(program, index);
    OK(clReleaseKernel(kernel) | clReleaseProgram(program));
  }
  close_session(s);
}
