/* Builds the source in the first argument, and writes the driver's binary to the file in the second. */
#include "common.h"

int main(int argc, char **argv) {
  cl_program program = build_program(open_session(), argv[1], NULL);
  size_t size;
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  char *binary = malloc(size);
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  FILE *file = fopen(argv[2], "wb");
  EXPECT(fwrite(binary, 1, size, file), size);
  return fclose(file);
}
