/* Causes a failure, and compares its explanation with the text beside it. */
#pragma once
#include "common.h"

#include <clshim.h>
#include <stdarg.h>
#include <stdint.h>

#define SIZES(...) ((const size_t[]){__VA_ARGS__})
/* The expected text is a printf format, in which "..." stands for anything. */
#define EXPLAINS(call, ...) ((void)(call), expect_explanation(__LINE__, __VA_ARGS__))

static int mismatches;

__attribute__((format(printf, 2, 3))) static void expect_explanation(int line, const char *format, ...) {
  char expected[2000], pieces[2000];
  va_list numbers;
  va_start(numbers, format);
  vsnprintf(expected, sizeof expected, format, numbers);
  va_end(numbers);
  const char *actual = clshim_last_explanation(), *rest = actual;
  for (char *piece = strcpy(pieces, expected), *gap; piece && rest; piece = gap ? gap + 3 : NULL) {
    if ((gap = strstr(piece, "..."))) *gap = 0;
    if ((rest = strstr(rest, piece))) rest += strlen(piece);
  }
  if (rest) return;
  printf("line %d expects: %s\nbut got: %s\n\n", line, expected, actual ? actual : "NULL");
  fflush(stdout);
  mismatches++;
}

static inline session open_session_with_explanations(void) {
  clshim_keep_explanations();
  return open_session();
}

static inline size_t query_device_size(session s, cl_device_info query) {
  size_t numbers[3] = {0};
  OK(clGetDeviceInfo(s.device, query, sizeof numbers, numbers, NULL));
  return numbers[0];
}

static inline cl_int launch(session s, cl_kernel kernel, cl_uint dimensions, const size_t *global,
                            const size_t *local) {
  return clEnqueueNDRangeKernel(s.queue, kernel, dimensions, NULL, global, local, 0, NULL, NULL);
}

static inline cl_program from_source(session s, const char *source) {
  return clCreateProgramWithSource(s.context, 1, &source, NULL, NULL);
}

static inline cl_mem create_image(session s, cl_mem_flags flags, cl_channel_order order, cl_channel_type type,
                                  size_t width, size_t height) {
  cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = width, .image_height = height};
  return clCreateImage(s.context, flags, &(cl_image_format){order, type}, &description, NULL, NULL);
}
