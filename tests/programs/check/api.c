/* The cases of the `api` check. Each also verifies the error that the call returns. */
#include "cases.h"

#define FAILS(call, status) EXPECT(call, is_wrong ? status : CL_SUCCESS)

CASE(released_buffer) {
  cl_mem buffer = create_initialized_buffer(s.context);
  if (!is_wrong) clRetainMemObject(buffer);
  clReleaseMemObject(buffer);
  FAILS(READ(s.queue, buffer, NO_EVENTS), CL_INVALID_MEM_OBJECT); /* finds api/released-handle: buffer is buffer# */
  FAILS(SET(store, 0, buffer), CL_INVALID_MEM_OBJECT); /* finds api/released-handle: argument 0 (int* out) */
  FAILS(clReleaseMemObject(buffer), CL_INVALID_MEM_OBJECT); /* finds api/released-handle: clReleaseMemObject */
}

CASE(released_argument_whose_address_is_reused) {
  cl_mem buffer = create_initialized_buffer(s.context);
  SET(store, 0, buffer);
  clReleaseMemObject(buffer);
  buffer = create_initialized_buffer(s.context);
  if (!is_wrong) SET(store, 0, buffer);
  FAILS(LAUNCH(s.queue, store, NO_EVENTS), CL_INVALID_KERNEL_ARGS); /* finds api/released-handle: argument 0 */
  clFinish(s.queue), clReleaseMemObject(buffer);
}

CASE(invalid_wait_lists) {
  cl_event events[2];
  clEnqueueMarker(s.queue, &events[0]), clEnqueueMarker(s.queue, &events[1]);
  if (is_wrong) clReleaseEvent(events[1]);
  FAILS(READ(s.queue, x, 2, events, NULL), CL_INVALID_EVENT_WAIT_LIST); /* finds api/released-handle: event_wait_list[1] */
  FAILS(READ(s.queue, x, 1, is_wrong ? NULL : events, NULL), CL_INVALID_EVENT_WAIT_LIST); /* finds api/invalid-list: is NULL */
  FAILS(READ(s.queue, x, !is_wrong, events, NULL), CL_INVALID_EVENT_WAIT_LIST); /* finds api/invalid-list: is 0 */
  if (is_wrong) events[1] = NULL;
  FAILS(clWaitForEvents(2, events), CL_INVALID_EVENT); /* finds api/invalid-handle: event_list[1] is NULL */
  clReleaseEvent(events[0]);
  if (!is_wrong) clReleaseEvent(events[1]);
}

CASE(release_of_an_implicit_reference) {
  cl_context context = clCreateContext(NULL, 1, &s.device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, s.device, 0, NULL);
  clReleaseContext(context);
  clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
  if (!is_wrong) OK(clRetainContext(context));
  FAILS(clReleaseContext(context), CL_INVALID_CONTEXT); /* finds api/released-handle: context is context# */
  OK(clReleaseCommandQueue(queue));
}

CASE(queue_from_a_query) {
  cl_event event;
  cl_command_queue queue = clCreateCommandQueue(s.context, s.device, 0, NULL);
  clEnqueueMarker(queue, &event), clFinish(queue), clReleaseCommandQueue(queue);
  if (!is_wrong) clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof queue, &queue, NULL), clRetainCommandQueue(queue);
  FAILS(clFinish(queue), CL_INVALID_COMMAND_QUEUE); /* finds api/released-handle: command_queue is queue# */
  if (!is_wrong) OK(clReleaseCommandQueue(queue));
  clReleaseEvent(event);
}

CASE(foreign_context) {
  cl_context context = clCreateContext(NULL, 1, &s.device, NULL, NULL, NULL);
  cl_mem buffer = create_initialized_buffer(is_wrong ? context : s.context);
  cl_event event = clCreateUserEvent(is_wrong ? context : s.context, NULL);
  clSetUserEventStatus(event, CL_COMPLETE);
  FAILS(READ(s.queue, buffer, NO_EVENTS), CL_INVALID_CONTEXT); /* finds api/foreign-handle: but buffer# */
  FAILS(READ(s.queue, x, 1, &event, NULL), CL_INVALID_CONTEXT); /* finds api/foreign-handle: but event# */
  FAILS(SET(store, 0, buffer), CL_INVALID_MEM_OBJECT); /* finds api/foreign-handle: but buffer# */
  clReleaseEvent(event), clReleaseMemObject(buffer), clReleaseContext(context);
}

CASE(value_that_is_no_handle) {
  cl_mem host_pointer = is_wrong ? (cl_mem)other_data : x;
  FAILS(SET(store, 0, host_pointer), CL_INVALID_MEM_OBJECT); /* finds api/invalid-handle: argument 0 */
  FAILS(READ(s.queue, is_wrong ? (cl_mem)store : x, NO_EVENTS), CL_INVALID_MEM_OBJECT); /* finds api/invalid-handle: is kernel# */
}

CASE(number_that_equals_a_released_handle) {
  cl_mem buffer = create_initialized_buffer(s.context);
  cl_ulong value = (size_t)buffer;
  clReleaseMemObject(buffer);
  OK(SET(tile, 0, x) | clSetKernelArg(tile, 1, 4, NULL) | SET(tile, 2, value) | LAUNCH(s.queue, tile, NO_EVENTS));
}

CASE(local_memory_that_grows) {
  SET(tile, 0, x), clSetKernelArg(tile, 1, 4, NULL), SET(tile, 2, (cl_ulong){1});
  OK(LAUNCH(s.queue, tile, NO_EVENTS));
  clSetKernelArg(tile, 1, is_wrong ? 1 << 28 : 8, NULL);
  for (int repeat = 0; repeat < 2; repeat++)
    FAILS(LAUNCH(s.queue, tile, NO_EVENTS), CL_OUT_OF_RESOURCES); /* finds api/local-memory: needs 268435456 bytes */
}

static void *store_to_y(void *unused) {
  OK(SET(store, 0, y) | LAUNCH(s.queue, store, NO_EVENTS));
  return NULL;
}

static void *launch_store(void *unused) {
  OK(LAUNCH(s.queue, store, NO_EVENTS));
  return NULL;
}

CASE(argument_replaced_by_another_thread) {
  SET(store, 0, x);
  run_on_thread(store_to_y, NULL);
  if (!is_wrong) SET(store, 0, x);
  FAILS(LAUNCH(s.queue, store, NO_EVENTS), CL_INVALID_KERNEL_ARGS); /* finds api/argument-replaced: replaced argument 0 */
}

CASE(kernel_passed_between_threads) {
  SET(store, 0, x);
  run_on_thread(launch_store, NULL), run_on_thread(store_to_y, NULL), launch_store(NULL);
}

CASE(other_invalid_calls) {
  FAILS(FILL(s.queue, x, 4 * is_wrong, SIZE, NO_EVENTS), CL_INVALID_VALUE); /* finds api/invalid-call: past the end */
  SET(copy, 0, x);
  if (!is_wrong) SET(copy, 1, y);
  FAILS(LAUNCH(s.queue, copy, NO_EVENTS), CL_INVALID_KERNEL_ARGS); /* finds api/invalid-call: argument 1 (int* out) is not set */
}

CASE(failures_that_are_no_mistakes) {
  EXPECT(clGetDeviceInfo(s.device, 0x7fff, SIZE, data, NULL), CL_INVALID_VALUE);
  EXPECT(clGetDeviceInfo(s.device, CL_DEVICE_NAME, 1, data, NULL), CL_INVALID_VALUE);
  EXPECT(clCreateKernel(program, "optional", NULL), NULL);
  EXPECT(clReleaseMemObject(NULL), CL_INVALID_MEM_OBJECT);
}

CASE(second_free) {
  void *pointer = clSVMAlloc(s.context, 0, SIZE, 0);
  clSVMFree(s.context, pointer);
  clSVMFree(s.context, is_wrong ? pointer : NULL); /* finds api/released-handle: svm# */
}

static atomic_int callback_status = 1;

static void query_event(cl_event event, cl_int status, void *unused) {
  callback_status = clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
}

CASE(released_event_in_its_callback) {
  cl_event user_event = clCreateUserEvent(s.context, NULL), event;
  FILL(s.queue, x, 0, SIZE, 1, &user_event, &event), clSetEventCallback(event, CL_COMPLETE, query_event, NULL);
  clReleaseEvent(event), clSetUserEventStatus(user_event, CL_COMPLETE), clReleaseEvent(user_event), clFinish(s.queue);
  while (callback_status == 1) usleep(100);
  OK(callback_status);
}

CASE(second_unmapping) {
  void *pointer = clEnqueueMapBuffer(s.queue, x, CL_TRUE, CL_MAP_READ, 0, SIZE, NO_EVENTS, NULL);
  if (is_wrong) clEnqueueUnmapMemObject(s.queue, x, pointer, NO_EVENTS), clFinish(s.queue);
  FAILS(clEnqueueUnmapMemObject(s.queue, x, pointer, NO_EVENTS), CL_INVALID_VALUE); /* finds api/invalid-call: clEnqueueUnmapMemObject */
}

CASE(second_status_of_a_user_event) {
  cl_event event = clCreateUserEvent(s.context, NULL);
  if (is_wrong) clSetUserEventStatus(event, CL_COMPLETE);
  FAILS(clSetUserEventStatus(event, CL_COMPLETE), CL_INVALID_OPERATION); /* finds api/invalid-call: has a status already */
  clReleaseEvent(event);
}

CASE(free_of_an_interior_pointer) {
  char *pointer = clSVMAlloc(s.context, 0, SIZE, 0);
  if (is_wrong) clSVMFree(s.context, pointer + 8); /* finds api/invalid-call: 8 bytes into svm# */
  clSVMFree(s.context, pointer);
}
