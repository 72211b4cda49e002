/*
 * OpenCL. Khronos's headers declare it where they are installed, and this file does where they are
 * not, or where CLSHIM_OWN_DECLARATIONS is defined.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(CLSHIM_OWN_DECLARATIONS) && !defined(__OPENCL_CL_H) && defined(__has_include)
#if !__has_include(<CL/opencl.h>)
#define CLSHIM_OWN_DECLARATIONS
#endif
#elif !defined(CLSHIM_OWN_DECLARATIONS) && !defined(__OPENCL_CL_H)
#define CLSHIM_OWN_DECLARATIONS
#endif

#ifndef CLSHIM_OWN_DECLARATIONS

/* Older headers warn about 310; what 3.1 adds is declared below. */
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#endif
@deprecated
#include <CL/opencl.h>
#include <CL/cl_egl.h>

#else

#include <float.h>
#include <math.h>

#define CL_API_ENTRY
#define CL_API_CALL
#define CL_CALLBACK

typedef int8_t cl_char;
typedef uint8_t cl_uchar;
typedef int16_t cl_short;
typedef uint16_t cl_ushort;
typedef int64_t cl_long;
typedef uint16_t cl_half;
typedef double cl_double;
@types
typedef cl_uint cl_gl_platform_info;

/* cl_float4 and the other vector types. Each is aligned to its size, and 3 elements take the space of 4. */
#define CLSHIM_VECTOR(T, N, ...) \
  typedef union { T s[N] __attribute__((aligned(N * sizeof(T)))); __VA_ARGS__ } T##N;
#define CLSHIM_VIEW(T, ...) __extension__ struct { T __VA_ARGS__; };
#define CLSHIM_VECTORS(T) \
  CLSHIM_VECTOR(T, 2, CLSHIM_VIEW(T, x, y) CLSHIM_VIEW(T, s0, s1) CLSHIM_VIEW(T, lo, hi)) \
  CLSHIM_VECTOR(T, 4, CLSHIM_VIEW(T, x, y, z, w) CLSHIM_VIEW(T##2, lo, hi) \
                CLSHIM_VIEW(T, s0, s1, s2, s3)) \
  CLSHIM_VECTOR(T, 8, CLSHIM_VIEW(T, x, y, z, w) CLSHIM_VIEW(T##4, lo, hi) \
                CLSHIM_VIEW(T, s0, s1, s2, s3, s4, s5, s6, s7)) \
  CLSHIM_VECTOR(T, 16, CLSHIM_VIEW(T, x, y, z, w) CLSHIM_VIEW(T##8, lo, hi) \
                CLSHIM_VIEW(T, s0, s1, s2, s3, s4, s5, s6, s7, s8, s9, sA, sB, sC, sD, sE, sF) \
                CLSHIM_VIEW(T, clshim_first_ten[10], sa, sb, sc, sd, se, sf)) \
  typedef T##4 T##3;
@vectors

#define CL_CHAR_BIT 8
#define CL_CHAR_MIN INT8_MIN
#define CL_CHAR_MAX INT8_MAX
#define CL_SCHAR_MIN INT8_MIN
#define CL_SCHAR_MAX INT8_MAX
#define CL_UCHAR_MAX UINT8_MAX
#define CL_SHRT_MIN INT16_MIN
#define CL_SHRT_MAX INT16_MAX
#define CL_USHRT_MAX UINT16_MAX
#define CL_INT_MIN INT32_MIN
#define CL_INT_MAX INT32_MAX
#define CL_UINT_MAX UINT32_MAX
#define CL_LONG_MIN INT64_MIN
#define CL_LONG_MAX INT64_MAX
#define CL_ULONG_MAX UINT64_MAX
#define CL_MAXFLOAT FLT_MAX
#define CL_NAN NAN
#define CL_INFINITY HUGE_VALF
#define CL_HUGE_VALF HUGE_VALF
#define CL_HUGE_VAL HUGE_VAL
@floats

#define CL_VERSION_MAJOR_BITS 10
#define CL_VERSION_MINOR_BITS 10
#define CL_VERSION_PATCH_BITS 12
#define CL_VERSION_MAJOR_MASK 0x3FF
#define CL_VERSION_MINOR_MASK 0x3FF
#define CL_VERSION_PATCH_MASK 0xFFF
#define CL_VERSION_MAJOR(packed) ((packed) >> 22)
#define CL_VERSION_MINOR(packed) ((packed) >> 12 & 0x3FF)
#define CL_VERSION_PATCH(packed) (0xFFF & (packed))
#define CL_MAKE_VERSION(major, minor, patch) \
  ((0x3FF & (major)) << 22 | (0x3FF & (minor)) << 12 | (0xFFF & (patch)))
#define CL_NAME_VERSION_MAX_NAME_SIZE 64
#define CL_UUID_SIZE_KHR 16
#define CL_LUID_SIZE_KHR 8
@constants

#endif

#ifdef __cplusplus
extern "C" {
#endif

#ifdef CLSHIM_OWN_DECLARATIONS
@functions
#endif

/* What the library exports and Khronos's headers may lack. */
@recent

#ifndef CL_VERSION_3_1
#define CL_UUID_SIZE 16
#define CL_LUID_SIZE 8
typedef cl_bitfield cl_device_integer_dot_product_capabilities;
typedef struct _cl_device_integer_dot_product_acceleration_properties {
  cl_bool signed_accelerated, unsigned_accelerated, mixed_signedness_accelerated;
  cl_bool accumulating_saturating_signed_accelerated, accumulating_saturating_unsigned_accelerated;
  cl_bool accumulating_saturating_mixed_signedness_accelerated;
} cl_device_integer_dot_product_acceleration_properties;
#endif

#ifdef CLSHIM_OWN_DECLARATIONS
@features

/* For the results of clGetExtensionFunctionAddressForPlatform. */
@pointers
#endif

#ifdef __cplusplus
}
#endif

/* clshim's own API. */
