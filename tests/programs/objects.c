/* Uses each kind of object that subscribers are notified of. Its argument is the options of the build. */
#include "common.h"

static const char *source =
    "kernel void add(global const int *a, constant int *b, global int *sum, ulong number) { *sum = *a + *b; }\n"
    "kernel void copy(read_only image2d_t from, sampler_t how, write_only image2d_t to) {\n"
    "  write_imagef(to, (int2)0, read_imagef(from, how, (int2)0));\n"
    "}";
static const size_t one = 1;
static cl_int status;

static void launch(session s, cl_kernel kernel) {
  OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
  OK(clFinish(s.queue));
}

static void use_buffers(session s, cl_kernel add) {
  cl_mem parent = create_buffer(s, 8192), sum = clCreateBuffer(s.context, CL_MEM_WRITE_ONLY, 64, NULL, NULL);
  cl_mem sub_buffer = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){4096, 16}, NULL);
  int zeros[4] = {0};
  OK(clEnqueueWriteBuffer(s.queue, parent, CL_TRUE, 0, sizeof zeros, zeros, 0, NULL, NULL));
  cl_mem arguments[] = {parent, sub_buffer, sum};
  for (int i = 0; i < 3; i++) OK(clSetKernelArg(add, i, sizeof(cl_mem), &arguments[i]));
  OK(clSetKernelArg(add, 3, sizeof(cl_ulong), &(cl_ulong){7}));
  launch(s, add);
  OK(clEnqueueCopyBuffer(s.queue, sum, parent, 0, 0, 32, 0, NULL, NULL));
  void *mapped = clEnqueueMapBuffer(s.queue, sum, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, NULL);
  OK(clEnqueueUnmapMemObject(s.queue, sum, mapped, 0, NULL, NULL));
  OK(clFinish(s.queue));
  OK(clRetainMemObject(sum));
  for (cl_mem *it = (cl_mem[]){sum, sum, parent, sub_buffer, NULL}; *it; it++) OK(clReleaseMemObject(*it));
}

static void use_images(session s, cl_kernel copy) {
  cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
  cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 4};
  cl_mem from = clCreateImage(s.context, 0, &format, &shape, NULL, NULL);
  cl_mem to = clCreateImage2D(s.context, 0, &format, 16, 2, 0, NULL, NULL);
  cl_sampler how = clCreateSampler(s.context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, NULL);
  void *arguments[] = {from, how, to};
  for (int i = 0; i < 3; i++) OK(clSetKernelArg(copy, i, sizeof(void *), &arguments[i]));
  launch(s, copy);
  OK(clReleaseMemObject(from) | clReleaseSampler(how) | clReleaseMemObject(to));
}

static void use_allocations(session s, cl_kernel add) {
  char *in = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 1024, 0), *out = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 512, 0);
  char host[8];
  OK(clEnqueueSVMMemFill(s.queue, in + 128, "", 1, 256, 0, NULL, NULL));
  OK(clSetKernelArgSVMPointer(add, 0, in + 128) | clSetKernelArgSVMPointer(add, 1, in) | clSetKernelArgSVMPointer(add, 2, out + 508));
  OK(clSetKernelExecInfo(add, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof in, &in));
  launch(s, add);
  OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, host, out + 504, sizeof host, 0, NULL, NULL));
  clSVMFree(s.context, in);
  clSVMFree(s.context, out);
}

int main(int count, char **arguments) {
  session s = open_session();
  cl_program program = build_program(s, source, arguments[1]);
  cl_kernel add = create_kernel(program, "add"), copy = create_kernel(program, "copy");
  use_buffers(s, add);
  use_images(s, copy);
  use_allocations(s, add);
  OK(clReleaseKernel(add) | clReleaseKernel(copy) | clReleaseProgram(program));
  cl_program broken = clCreateProgramWithSource(s.context, 1, (const char *[]){"no"}, NULL, &status);
  EXPECT(clBuildProgram(broken, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
  OK(clReleaseProgram(broken));
  close_session(s);
}
