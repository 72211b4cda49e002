/* Prints sizes, offsets and values, for a comparison between two sets of declarations. */
#include <clshim.h>
#include <stdio.h>

#define TYPE(T) printf(#T " %zu %zu\n", sizeof(T), _Alignof(T));
#define VALUE(v) printf(#v " %a\n", (double)(v));
#define VECTORS(T)                                                                              \
  TYPE(T) TYPE(T##2) TYPE(T##3) TYPE(T##4) TYPE(T##8) TYPE(T##16) VALUE((T)-1 > 0)              \
  VALUE(offsetof(T##2, y)) VALUE(offsetof(T##4, hi)) VALUE(offsetof(T##8, s7))                  \
  VALUE(offsetof(T##16, sF)) VALUE(offsetof(T##16, sb)) VALUE(offsetof(T##16, w))

int main(void) {
  VECTORS(cl_char) VECTORS(cl_uchar) VECTORS(cl_short) VECTORS(cl_ushort) VECTORS(cl_half)
  VECTORS(cl_int) VECTORS(cl_uint) VECTORS(cl_long) VECTORS(cl_ulong)
  VECTORS(cl_float) VECTORS(cl_double)
  TYPE(cl_image_desc) TYPE(cl_image_format) TYPE(cl_name_version) TYPE(cl_buffer_region)
  VALUE(offsetof(cl_image_desc, mem_object))
  cl_version version = CL_MAKE_VERSION(3, 1025, 7);
  VALUE(version) VALUE(CL_VERSION_MAJOR(version)) VALUE(CL_VERSION_MINOR(version))
  VALUE(CL_VERSION_PATCH(version)) VALUE(CL_VERSION_1_2) VALUE(CL_VERSION_3_0)
  VALUE(CL_LONG_MIN) VALUE(CL_UINT_MAX) VALUE(CL_FLT_EPSILON) VALUE(CL_DBL_MAX) VALUE(CL_INFINITY)
  VALUE(CL_M_PI) VALUE(CL_M_SQRT1_2_F) VALUE(CL_DEVICE_TYPE_ALL) VALUE(CL_BUILD_ERROR)
  VALUE(CL_DEVICE_UUID) VALUE(CL_IMPORT_TYPE_ARM) VALUE(CL_INVALID_COMMAND_BUFFER_KHR)
}
