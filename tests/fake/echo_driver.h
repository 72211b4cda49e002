/* What `every_function.c` and the echo driver share. `rows.inc`, made from the API description,
 * has ROW(name, Result, (parameters), (their names), (raw arguments cast to them), fields of a `row`...). */
#pragma once
#include <stdint.h>

#include "fake.h"

#define UNWRAP(...) __VA_ARGS__
typedef uint64_t raw_argument;
#define TO_RAW(pointer) ((raw_argument)(uintptr_t)(pointer))
#define TO_POINTER(raw) ((void *)(uintptr_t)(raw))
enum { NO_INDEX = -1, MAX_ARGUMENT_COUNT = 20 };

/* The call that the application is about to make, and what the driver must return. */
typedef struct {
  const char *name;
  fake_object *platform;
  raw_argument arguments[MAX_ARGUMENT_COUNT];
  unsigned substitutable_arguments; /* A bit for each argument for which clshim may substitute its own. */
  int errcode_index, event_index;
  cl_int status;
  raw_argument result;
  int call_count;
} expectation;
