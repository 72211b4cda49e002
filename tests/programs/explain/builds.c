/* Builds and binaries that PoCL rejects. */
#include "explained.h"

static const char broken[] = "kernel void f(global int *a) {\n\ta[0] = missing;\n}\n";
static const char valid_source[] = "kernel void blur() {}\nkernel void sharpen() {}\n";

static void CL_CALLBACK ignore(cl_program program, void *data) {}

static cl_int compile(cl_program program) { return clCompileProgram(program, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL); }

static cl_program from_binary(session s, const void *binary, size_t length) {
  return clCreateProgramWithBinary(s.context, 1, &s.device, &length, (const unsigned char **)&binary, NULL, NULL);
}

static void test_builds(session s) {
  cl_program program = from_source(s, broken);
  EXPLAINS(clCreateKernel(program, "f", NULL), "program#1 has not been built for device...Call clBuildProgram first.");
  EXPLAINS(clBuildProgram(program, 0, NULL, "-DN=1", NULL, NULL),
           "clBuildProgram: CL_BUILD_PROGRAM_FAILURE: the program did not build with options \"-DN=1\"...<source>:2:9: "
           "use of undeclared identifier 'missing'\n        2 |  a[0] = missing;\n          |         ^\n");
  EXPLAINS(clCreateKernel(program, "f", NULL), "the build of program#1 has failed...a[0] = missing;");
  EXPLAINS(compile(from_source(s, broken)), "clCompileProgram: CL_COMPILE_PROGRAM_FAILURE...a[0] = missing;");
  EXPLAINS(clBuildProgram(from_source(s, broken), 0, NULL, NULL, ignore, NULL), "clBuildProgram...a[0] = missing;");
  EXPLAINS(clBuildProgram(from_source(s, valid_source), 0, NULL, "--fast", NULL, NULL), "rejects the build options \"--fast\".");

  program = from_source(s, "void absent(void);\nkernel void f() { absent(); }\n");
  OK(compile(program));
  EXPLAINS(clCreateKernel(program, "f", NULL), "is compiled, but not linked.");
  EXPLAINS(clLinkProgram(s.context, 0, NULL, NULL, 1, &program, NULL, NULL, NULL),
           "clLinkProgram: CL_LINK_PROGRAM_FAILURE: the programs did not link.");
  EXPLAINS(clCreateKernel(build_program(s, valid_source, NULL), "blurr\n\033[2J", NULL),
           "no kernel \"blurr\\n\\u{1b}[2J\". Use one that it has: \"blur\", \"sharpen\".");
}

static void test_binaries(session s) {
  static const char ptx[] = "// Generated\n.version 7.0\n.target sm_70\n", pocl[100] = "poclbin";
  EXPLAINS(from_binary(s, valid_source, sizeof valid_source), "clCreateProgramWithBinary: CL_INVALID_BINARY: the driver rejects "
           "binaries[0], %zu bytes...OpenCL C source. Pass it to clCreateProgramWithSource.", sizeof valid_source);
  static const cl_uint spirv[] = {0x07230203, 0x10000, 0, 1, 0, 0x20011, 6, 0x3000E, 2, 2};
  /* A newer PoCL takes it, and fails to build it. */
  cl_program taken = from_binary(s, spirv, sizeof spirv);
  EXPLAINS(taken && clBuildProgram(taken, 0, NULL, NULL, NULL, NULL), "Its format is SPIR-V...clCreateProgramWithIL");
  EXPLAINS(from_binary(s, ptx, sizeof ptx), "PTX, which is for NVIDIA GPUs");
  EXPLAINS(from_binary(s, pocl, sizeof pocl), "PoCL binary, which only loads whole, in the PoCL and on the device");
  EXPLAINS(from_binary(s, (char[100]){1, 2, 3}, 100), "in no format that clshim knows");
  EXPLAINS(from_binary(s, valid_source, 0), "binaries[0] is NULL or has no length.");
}

int main(void) {
  session s = open_session_with_explanations();
  test_builds(s);
  test_binaries(s);
  return mismatches;
}
