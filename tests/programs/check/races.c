/* The cases of the `races` check. */
#include "cases.h"

CASE(event_between_queues) {
  cl_event event;
  SET(store, 0, x), LAUNCH(s.queue, store, 0, NULL, &event);
  READ(second_queue, x, !is_wrong, is_wrong ? NULL : &event, NULL); /* finds races/read-after-write: bytes 0 to 1023 */
  clReleaseEvent(event);
}

CASE(write_after_read) {
  SET(copy, 0, x), SET(copy, 1, y), LAUNCH(s.queue, copy, NO_EVENTS);
  if (!is_wrong) clFinish(s.queue);
  FILL(second_queue, x, 16, 16, NO_EVENTS); /* finds races/write-after-read: bytes 16 to 31 */
}

CASE(adjacent_ranges) {
  FILL(s.queue, x, 0, 512, NO_EVENTS);
  FILL(second_queue, x, 512 - 4 * is_wrong, 512, NO_EVENTS); /* finds races/write-after-write: bytes 508 to 511 */
}

CASE(two_readers_without_const) {
  SET(copy, 0, x), SET(copy, 1, y), LAUNCH(s.queue, copy, NO_EVENTS);
  SET(copy, 1, *(is_wrong ? &y : &z));
  LAUNCH(second_queue, copy, NO_EVENTS); /* finds races/write-after-write: (argument 1) */
}

CASE(launches_with_disjoint_offsets) {
  size_t half = COUNT / 2;
  SET(store, 0, x), OK(clEnqueueNDRangeKernel(s.queue, store, 1, &(size_t){0}, &half, NULL, NO_EVENTS));
  OK(clEnqueueNDRangeKernel(second_queue, store, 1, &half, &half, NULL, NO_EVENTS));
}

CASE(launch_with_an_offset_and_the_whole_buffer) {
  size_t half = COUNT / 2;
  SET(store, 0, x), OK(clEnqueueNDRangeKernel(s.queue, store, 1, &half, &half, NULL, NO_EVENTS));
  READ(is_wrong ? second_queue : s.queue, x, NO_EVENTS); /* finds races/read-after-write: clEnqueueReadBuffer */
}

CASE(small_launch_and_a_part_of_its_buffer) {
  SET(store, 0, x), OK(clEnqueueTask(s.queue, store, NO_EVENTS));
  FILL(is_wrong ? second_queue : s.queue, x, 512, 4, NO_EVENTS); /* finds races/possible-race: may share bytes 512 to 515 */
  FILL(is_wrong ? second_queue : s.queue, x, 0, 4, NO_EVENTS); /* finds races/write-after-write: bytes 0 to 3 */
}

/* The program is released before the kernel's first launch. */
static cl_kernel build_kernel(const char *source) {
  cl_program own_program = build_program(s, source, NULL);
  cl_kernel kernel = create_kernel(own_program, "k");
  OK(clReleaseProgram(own_program));
  return kernel;
}

CASE(atomic_functions) {
  cl_kernel kernel = build_kernel("kernel void k(global int *count) { atomic_inc(count); }");
  SET(kernel, 0, x), OK(LAUNCH(s.queue, kernel, NO_EVENTS)), OK(LAUNCH(second_queue, kernel, NO_EVENTS));
  if (!is_wrong) clFinish(s.queue);
  READ(second_queue, x, NO_EVENTS); /* finds races/read-after-write: clEnqueueReadBuffer */
  clReleaseKernel(kernel);
}

CASE(readers_through_an_alias_and_a_macro) {
  cl_kernel kernel = build_kernel("#define LOAD(pointer) pointer[0]\n"
                                  "kernel void k(global int *a, global int *b, global int *out) {"
                                  "  global uint *alias = (global uint *)a; out[0] = alias[0] + LOAD(b); }");
  cl_mem other = create_initialized_buffer(s.context);
  SET(kernel, 0, x), SET(kernel, 1, y), SET(kernel, 2, z), OK(LAUNCH(s.queue, kernel, NO_EVENTS));
  SET(kernel, 1, *(is_wrong ? &y : &other)), SET(kernel, 2, other);
  LAUNCH(second_queue, kernel, NO_EVENTS); /* finds races/possible-race: may write buffer# */
  clFinish(second_queue), clReleaseMemObject(other), clReleaseKernel(kernel);
}

CASE(svm_beyond_the_first_byte) {
  int *pointer = clSVMAlloc(s.context, 0, SIZE, 0);
  clSetKernelArgSVMPointer(store, 0, pointer), OK(LAUNCH(s.queue, store, NO_EVENTS));
  clEnqueueSVMMemcpy(is_wrong ? second_queue : s.queue, CL_TRUE, data, pointer + 100, 4, NO_EVENTS); /* finds races/read-after-write: bytes 400 to 403 */
  clFinish(s.queue), clSVMFree(s.context, pointer);
}

CASE(sub_buffer_and_parent) {
  cl_mem part = clCreateSubBuffer(x, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){512, 512}, NULL);
  FILL(s.queue, part, 0, 4, NO_EVENTS);
  FILL(second_queue, x, 0, 512 + 4 * is_wrong, NO_EVENTS); /* finds races/write-after-write: bytes 512 to 515 */
  clFinish(s.queue), clReleaseMemObject(part);
}

CASE(interleaved_rectangles) {
  size_t zero[3] = {0}, origin[3] = {32 - is_wrong, 2, 0}, region[3] = {32, 8, 1};
  clEnqueueWriteBufferRect(s.queue, x, CL_FALSE, zero, zero, region, 64, 0, 0, 0, other_data, NO_EVENTS);
  clEnqueueReadBufferRect(second_queue, x, CL_TRUE, origin, zero, region, 64, 0, 0, 0, data, NO_EVENTS); /* finds races/read-after-write: bytes 159 to 159 */
}

CASE(image_regions) {
  cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 16};
  cl_mem image = clCreateImage(s.context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &description, NULL, NULL);
  size_t zero[3] = {0}, origin[3] = {8 - is_wrong, 0, 0}, region[3] = {8, 16, 1};
  OK(clEnqueueFillImage(s.queue, image, other_data, zero, region, NO_EVENTS));
  OK(clEnqueueFillImage(second_queue, image, other_data, origin, region, NO_EVENTS)); /* finds races/write-after-write: of image# */
  clFinish(s.queue), clFinish(second_queue), clReleaseMemObject(image);
}

CASE(svm_ranges) {
  int *pointer = clSVMAlloc(s.context, 0, 2 * SIZE, 0);
  clSetKernelArgSVMPointer(store, 0, pointer + COUNT), OK(LAUNCH(s.queue, store, NO_EVENTS));
  OK(clEnqueueSVMMemFill(second_queue, pointer, &(int){1}, 4, SIZE + 4 * is_wrong, NO_EVENTS)); /* finds races/write-after-write: of svm# */
  clFinish(s.queue), clFinish(second_queue), clSVMFree(s.context, pointer);
}

CASE(unmapping_is_a_write) {
  void *pointer = clEnqueueMapBuffer(s.queue, x, CL_TRUE, is_wrong ? CL_MAP_WRITE : CL_MAP_READ, 0, SIZE, NO_EVENTS, NULL);
  clEnqueueUnmapMemObject(s.queue, x, pointer, NO_EVENTS);
  READ(second_queue, x, NO_EVENTS); /* finds races/read-after-write: clEnqueueReadBuffer */
}

CASE(barrier_and_marker) {
  FILL(unordered_queue, x, 0, SIZE, NO_EVENTS);
  (is_wrong ? clEnqueueMarkerWithWaitList : clEnqueueBarrierWithWaitList)(unordered_queue, NO_EVENTS);
  READ(unordered_queue, x, NO_EVENTS); /* finds races/read-after-write: clEnqueueReadBuffer */
}

CASE(barrier_with_a_wait_list) {
  cl_event events[2];
  FILL(unordered_queue, x, 0, SIZE, 0, NULL, &events[0]), FILL(unordered_queue, y, 0, SIZE, 0, NULL, &events[1]);
  clEnqueueBarrierWithWaitList(unordered_queue, 1, &events[is_wrong], NULL);
  READ(unordered_queue, x, NO_EVENTS); /* finds races/read-after-write: clEnqueueReadBuffer */
  clReleaseEvent(events[0]), clReleaseEvent(events[1]);
}

CASE(order_is_transitive) {
  cl_event first, second;
  FILL(s.queue, x, 0, SIZE, NO_EVENTS), clEnqueueMarker(s.queue, &first);
  clEnqueueMarkerWithWaitList(unordered_queue, !is_wrong, is_wrong ? NULL : &first, &second);
  READ(second_queue, x, 1, &second, NULL); /* finds races/read-after-write: clEnqueueReadBuffer */
  clReleaseEvent(first), clReleaseEvent(second);
}

CASE(blocking_call) {
  FILL(s.queue, x, 0, SIZE, NO_EVENTS), READ(is_wrong ? unordered_queue : s.queue, y, NO_EVENTS);
  READ(second_queue, x, NO_EVENTS); /* finds races/read-after-write: clEnqueueReadBuffer */
}

static void *wait_for_event(void *event) {
  OK(clWaitForEvents(1, event));
  return NULL;
}

CASE(wait_on_another_thread) {
  cl_event events[2];
  FILL(s.queue, y, 0, SIZE, 0, NULL, &events[1]), FILL(s.queue, x, 0, SIZE, 0, NULL, &events[0]);
  run_on_thread(wait_for_event, &events[is_wrong]);
  READ(second_queue, x, NO_EVENTS); /* finds races/read-after-write: clEnqueueReadBuffer */
  clReleaseEvent(events[0]), clReleaseEvent(events[1]);
}

CASE(polling) {
  cl_event event;
  FILL(s.queue, x, 0, SIZE, 0, NULL, &event), clFlush(s.queue);
  for (cl_int status = CL_QUEUED; !is_wrong && status != CL_COMPLETE; usleep(100))
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  READ(second_queue, x, NO_EVENTS); /* finds races/read-after-write: clEnqueueReadBuffer */
  clReleaseEvent(event);
}

static void set_flag(cl_event event, cl_int status, void *flag) { *(atomic_int *)flag = 1; }

CASE(callback) {
  cl_event events[2];
  atomic_int is_complete = 0;
  FILL(s.queue, y, 0, SIZE, 0, NULL, &events[1]), FILL(s.queue, x, 0, SIZE, 0, NULL, &events[0]), clFlush(s.queue);
  OK(clSetEventCallback(events[is_wrong], CL_COMPLETE, set_flag, &is_complete));
  while (!is_complete) usleep(100);
  READ(second_queue, x, NO_EVENTS); /* finds races/read-after-write: clEnqueueReadBuffer */
  clReleaseEvent(events[0]), clReleaseEvent(events[1]);
}

CASE(user_event_reverses_the_order) {
  cl_event user_event = clCreateUserEvent(s.context, NULL);
  FILL(s.queue, x, 0, SIZE, 1, &user_event, NULL); /* finds races/write-after-write: clEnqueueFillBuffer */
  FILL(second_queue, x, 0, SIZE, NO_EVENTS);
  if (!is_wrong) clFinish(second_queue);
  clSetUserEventStatus(user_event, CL_COMPLETE), clReleaseEvent(user_event);
}

CASE(released_user_event) {
  cl_event user_event = clCreateUserEvent(s.context, NULL), unused = clCreateUserEvent(s.context, NULL);
  FILL(s.queue, x, 0, SIZE, 1, &user_event, NULL), clReleaseEvent(unused);
  if (!is_wrong) clSetUserEventStatus(user_event, CL_COMPLETE);
  clReleaseEvent(user_event); /* finds races/deadlock: released without a status */
}

CASE(wait_before_the_status) {
  cl_event user_events[3];
  for (int index = 0; index < 3; index++) {
    user_events[index] = clCreateUserEvent(s.context, NULL);
    if (!is_wrong) clSetUserEventStatus(user_events[index], CL_COMPLETE);
  }
  FILL(s.queue, x, 0, SIZE, 1, &user_events[0], NULL);
  OK(clFinish(s.queue)); /* finds races/deadlock: can never return */
  OK(READ(s.queue, x, 1, &user_events[1], NULL)); /* finds races/deadlock: can never return */
  OK(clWaitForEvents(1, &user_events[2])); /* finds races/deadlock: can never return */
  for (int index = 0; index < 3; index++) clReleaseEvent(user_events[index]);
}

static void *complete_later(void *event) {
  usleep(20000);
  OK(clSetUserEventStatus(event, CL_COMPLETE));
  return NULL;
}

CASE(status_from_another_thread) {
  cl_event user_event = clCreateUserEvent(s.context, NULL);
  pthread_t thread;
  pthread_create(&thread, NULL, complete_later, user_event);
  OK(READ(s.queue, x, 1, &user_event, NULL));
  pthread_join(thread, NULL), clReleaseEvent(user_event);
}

static atomic_int is_callback_done;

static void complete_in_callback(cl_event event, cl_int status, void *user_event) {
  complete_later(user_event), is_callback_done = 1;
}

CASE(status_from_a_callback) {
  cl_event start = clCreateUserEvent(s.context, NULL), user_event = clCreateUserEvent(s.context, NULL), event;
  SET(store, 0, x), LAUNCH(s.queue, store, 1, &start, &event), clSetEventCallback(event, CL_COMPLETE, complete_in_callback, user_event);
  clSetUserEventStatus(start, CL_COMPLETE), clFlush(s.queue);
  OK(READ(second_queue, x, 1, &user_event, NULL));
  while (!is_callback_done) usleep(100);
  clReleaseEvent(start), clReleaseEvent(user_event), clReleaseEvent(event);
}

CASE(many_independent_commands) {
  for (int index = 0; index < COUNT; index++) FILL(unordered_queue, x, 4 * index, 4, NO_EVENTS);
  if (!is_wrong) clEnqueueBarrier(unordered_queue);
  READ(unordered_queue, x, NO_EVENTS); /* finds races/read-after-write: clEnqueueReadBuffer */
}
