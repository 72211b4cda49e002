/* Declarations shared by the parts of a fake driver. `dispatch_table.c` lists the macros that configure one. */
#pragma once
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_0_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/opencl.h>

/* The parameters that end every query, and every command. */
#define QUERY cl_uint name, size_t capacity, void *param_value, size_t *param_value_size_ret
#define WAITS cl_uint wait_count, const cl_event *wait_list, cl_event *event

#define REPLY(type, ...) \
  return fake_write_param_value(&(type){__VA_ARGS__}, sizeof(type), capacity, param_value, param_value_size_ret)
#define REPLY_TEXT(text) return fake_write_param_value(text, sizeof text, capacity, param_value, param_value_size_ret)

/* Every handle points to one of these. */
typedef struct fake_object {
  const void *dispatch_pointer; /* An ICD's dispatch table. */
  const void *loader_data; /* For cl_khr_icd 2.0. */
  struct fake_object *parent;
  cl_uint references;
  cl_ulong value; /* A size, a queue's properties, an event's time, or an index. */
  char name[24];
} fake_object;

extern fake_object fake_platforms[];

/* A new object of the same platform as `parent`. */
void *fake_create(void *parent, cl_ulong value, cl_int *status);
cl_int fake_write_param_value(const void *value, size_t size, size_t capacity, void *param_value, size_t *param_value_size_ret);
/* Completes a command immediately. */
cl_int fake_complete(cl_command_queue queue, cl_event *event);
/* Fills in the platforms; the first listing of them calls it. */
void fake_start(void);

/* A test's own source may define any OpenCL function, to replace the default one, and these. */

/* Runs while the driver starts. */
void fake_on_start(void);
/* Overrides a device query. CL_INVALID_VALUE selects the default value. */
cl_int fake_device_info(cl_device_id device, QUERY);
