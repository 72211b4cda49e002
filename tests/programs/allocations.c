/* Allocates images of several shapes, SVM that a command frees, and objects that share memory. */
#include "common.h"

static void create_image(session s, cl_image_desc shape) {
  cl_int status;
  clCreateImage(s.context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &shape, NULL, &status);
  OK(status);
}

int main(void) {
  session s = open_session();
  create_image(s, (cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE3D, 8, 8, 8});
  create_image(s, (cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE2D_ARRAY, 8, 8, 0, 4});
  cl_mem pixels = create_buffer(s, 1600);
  create_image(s, (cl_image_desc){.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, 100, .buffer = pixels});
  OK(clReleaseMemObject(pixels));

  void *svm = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 100000, 0);
  OK(clEnqueueSVMFree(s.queue, 1, &svm, NULL, NULL, 0, NULL, NULL));
  OK(clFinish(s.queue));

  cl_mem parent = create_buffer(s, 50000);
  clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 128}, NULL);
  OK(clReleaseMemObject(parent));
  close_session(s);
}
