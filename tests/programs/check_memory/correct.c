/* A correct application that prints its results and the answers to its queries, which must not depend on the checks.
 * An argument skips what PoCL 3.1 cannot do with a sub-buffer. */
#include "fixture.h"

#include <stdatomic.h>
#include <unistd.h>

#define QUERY_INTEGER(function, object, name) \
  ({ cl_ulong value = 0; OK(function(object, name, sizeof value, &value, NULL)); (unsigned long long)value; })
#define PRINT(value) printf("line %d: %lld\n", __LINE__, (long long)(value))

static int host[COUNT];

static void print_data(const int *data) {
  unsigned hash = 0;
  for (int index = 0; index < COUNT; index++) hash = 31 * hash + data[index];
  printf("data %u\n", hash);
}

static void print_content(cl_mem buffer) {
  int data[COUNT];
  READ(buffer, CL_TRUE, data), print_data(data);
}

static void print_properties(cl_mem memory, cl_mem parent) {
  cl_mem_info names[] = {CL_MEM_TYPE, CL_MEM_FLAGS, CL_MEM_SIZE, CL_MEM_HOST_PTR, CL_MEM_OFFSET, CL_MEM_REFERENCE_COUNT};
  for (int index = 0; index < 6; index++) printf("%#x: %#llx\n", names[index], QUERY_INTEGER(clGetMemObjectInfo, memory, names[index]));
  EXPECT(QUERY_INTEGER(clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT), (size_t)parent);
}

static void query_buffers(void) {
  cl_mem_flags flags[] = {0, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY | CL_MEM_ALLOC_HOST_PTR,
                          CL_MEM_WRITE_ONLY | CL_MEM_HOST_READ_ONLY, CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS};
  for (int index = 0; index < 5; index++) {
    cl_int status;
    cl_mem buffer = clCreateBuffer(s.context, flags[index], BYTES, index == 1 ? host : NULL, NULL);
    print_properties(buffer, NULL);
    cl_mem part = create_part(buffer, index == 4 ? CL_MEM_READ_ONLY : 0, 1024, 16);
    print_properties(buffer, NULL), print_properties(part, buffer);
    cl_buffer_region regions[] = {{1024, 1025}, {1, 4}, {0, 0}, {0, 4}};
    for (int region = 0; region < 4; region++) {
      cl_mem other = clCreateSubBuffer(buffer, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, regions + region, &status);
      /* With two errors in one call, either status is right. */
      PRINT(index == 2 || index == 3 ? status != 0 : status);
      if (other) OK(clReleaseMemObject(other));
    }
    PRINT(clEnqueueWriteBuffer(s.queue, buffer, CL_TRUE, 4, BYTES, host, 0, NULL, NULL));
    /* The sub-buffer keeps its parent alive. */
    OK(clReleaseMemObject(buffer)), print_properties(part, buffer);
    OK(clRetainMemObject(buffer)), OK(clReleaseMemObject(part)), print_properties(buffer, NULL);
    OK(clReleaseMemObject(buffer));
  }
  size_t limit = QUERY_INTEGER(clGetDeviceInfo, s.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  for (size_t size = limit; size <= limit + 1; size++) {
    cl_int status;
    cl_mem largest = clCreateBuffer(s.context, 0, size, NULL, &status);
    PRINT(status);
    if (largest) OK(clReleaseMemObject(largest));
  }
}

static void CL_CALLBACK add_one(void *arguments) { ++**(int **)arguments; }

static void use_whole_buffer(void) {
  cl_mem buffer = create_zeroed(0);
  cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = COUNT, .buffer = buffer};
  cl_mem image = clCreateImage(s.context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &description, NULL, NULL);
  print_properties(image, buffer);
  OK(clEnqueueWriteImage(s.queue, image, CL_TRUE, (size_t[]){3, 0, 0}, (size_t[]){2, 1, 1}, 0, 0, "12345678", 0, NULL, NULL));
  cl_mem argument = buffer;
  OK(clEnqueueNativeKernel(s.queue, add_one, &argument, sizeof argument, 1, &buffer, (const void *[]){&argument}, 0, NULL, NULL));
  void *view = MAP(buffer, CL_TRUE, CL_MAP_READ);
  print_data(view), PRINT(QUERY_INTEGER(clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT)), PRINT((size_t)view % 128);
  UNMAP(buffer, view), OK(clReleaseMemObject(image)), OK(clReleaseMemObject(buffer));
}

/* Sibling sub-buffers are written by one launch, and by unordered queues. */
static void write_siblings(void) {
  cl_mem parent = create_zeroed(0), low = create_part(parent, 0, 0, 1024), high = create_part(parent, 0, 1024, 1024);
  LAUNCH(set_store(low, 0, 1024)), LAUNCH(set_pair(add, high, low, 256)), OK(clFinish(s.queue));
  for (int index = 0; index < 200; index++) {
    LAUNCH(set_pair(add, low, low, 256));
    LAUNCH_AFTER(second_queue, set_pair(add, high, high, 256), 0, NULL, NULL);
    if (index % 25 == 0) LAUNCH(set_store(low, 0, 1024)), LAUNCH_AFTER(second_queue, set_store(high, 0, 1024), 0, NULL, NULL);
  }
  OK(clFinish(second_queue)), print_content(parent);
  OK(clReleaseMemObject(low)), OK(clReleaseMemObject(high)), OK(clReleaseMemObject(parent));
}

/* The launch is enqueued before the write that precedes it. */
static void write_behind_user_event(void) {
  cl_mem input = create_buffer(s, BYTES), output = create_zeroed(0);
  cl_event start = clCreateUserEvent(s.context, NULL), done, last;
  LAUNCH_AFTER(second_queue, set_pair(copy, input, output, COUNT), 1, &start, &done);
  /* PoCL counts a reference from each buffer to its last command, so this launch has no buffer. */
  LAUNCH_AFTER(second_queue, set_store(NULL, 0, 0), 0, NULL, &last);
  PRINT(QUERY_INTEGER(clGetEventInfo, last, CL_EVENT_REFERENCE_COUNT)), OK(clReleaseEvent(last));
  host[1] = 4, WRITE(input, CL_TRUE, host);
  OK(clSetUserEventStatus(start, CL_COMPLETE)), OK(clWaitForEvents(1, &done));
  OK(clFinish(second_queue)), print_content(output);
  OK(clReleaseEvent(start)), OK(clReleaseEvent(done)), OK(clReleaseMemObject(input)), OK(clReleaseMemObject(output));
}

static void use_host_pointer(void) {
  static int data[COUNT];
  static const int constants[COUNT] = {1, 2, 3};
  cl_command_queue queues[] = {s.queue, create_queue(CL_QUEUE_PROFILING_ENABLE)};
  cl_mem sum = clCreateBuffer(s.context, CL_MEM_USE_HOST_PTR, BYTES, data, NULL);
  cl_mem term = clCreateBuffer(s.context, CL_MEM_USE_HOST_PTR, BYTES, (void *)constants, NULL);
  for (int index = 0; index < 2; index++) {
    cl_event done;
    cl_ulong time;
    LAUNCH_AFTER(queues[index], set_pair(add, sum, term, COUNT), 0, NULL, NULL);
    LAUNCH_AFTER(queues[index], add, 0, NULL, &done);
    OK(clWaitForEvents(1, &done)), print_data(data);
    PRINT(QUERY_INTEGER(clGetEventInfo, done, CL_EVENT_COMMAND_TYPE));
    PRINT(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
    OK(clReleaseEvent(done));
  }
  /* The kernel changes the source of an earlier transfer. */
  cl_mem saved = create_buffer(s, BYTES);
  WRITE(saved, CL_FALSE, data), LAUNCH(set_pair(add, sum, sum, COUNT)), print_content(saved), print_content(sum);
  OK(clReleaseMemObject(saved)), OK(clReleaseMemObject(sum)), OK(clReleaseMemObject(term));
  OK(clReleaseCommandQueue(queues[1]));
}

static void CL_CALLBACK free_pointers(cl_command_queue queue, cl_uint count, void *pointers[], void *expected) {
  EXPECT(pointers[0] == expected, 1);
  clSVMFree(s.context, pointers[0]);
}

static void use_svm(void) {
  int *svm = clSVMAlloc(s.context, CL_MEM_READ_WRITE, BYTES, 128);
  PRINT((size_t)svm % 128);
  OK(clEnqueueSVMMemcpy(s.queue, CL_FALSE, svm, host, BYTES, 0, NULL, NULL));
  LAUNCH(set_svm_store(svm, 8, 4));
  OK(clEnqueueSVMMemcpy(s.queue, CL_FALSE, host, svm, BYTES, 0, NULL, NULL));
  cl_mem buffer = clCreateBuffer(s.context, CL_MEM_USE_HOST_PTR, BYTES, svm, NULL);
  PRINT(QUERY_INTEGER(clGetMemObjectInfo, buffer, CL_MEM_USES_SVM_POINTER));
  print_content(buffer), print_data(host), OK(clReleaseMemObject(buffer));
  OK(clEnqueueSVMFree(s.queue, 1, (void *[]){svm}, free_pointers, svm, 0, NULL, NULL)), OK(clFinish(s.queue));
}

/* The kernel counts from 1, so that its argument points before the allocation. */
static void use_pointer_before_allocation(void) {
  char *svm = clSVMAlloc(s.context, CL_MEM_READ_WRITE, BYTES, 0);
  LAUNCH(set_svm_store(svm - 1, 1, BYTES));
  OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, host, svm, BYTES, 0, NULL, NULL)), print_data(host), clSVMFree(s.context, svm);
}

/* The last launch must end while the first one waits. */
static void overtake_blocked_launch(void) {
  cl_mem blocked = create_zeroed(0), sum = create_zeroed(0), term = create_zeroed(CL_MEM_READ_ONLY);
  cl_event start = clCreateUserEvent(s.context, NULL), done;
  LAUNCH_AFTER(out_of_order_queue, set_store(blocked, 0, 4), 1, &start, NULL);
  LAUNCH_AFTER(out_of_order_queue, set_pair(add, sum, term, COUNT), 0, NULL, &done);
  OK(clWaitForEvents(1, &done)), OK(clSetUserEventStatus(start, CL_COMPLETE)), OK(clFinish(out_of_order_queue));
  OK(clReleaseEvent(start)), OK(clReleaseEvent(done));
  OK(clReleaseMemObject(blocked)), OK(clReleaseMemObject(sum)), OK(clReleaseMemObject(term));
}

/* PoCL 3.1 can terminate a command only while something holds its event. */
static void terminate_launches(void) {
  cl_mem buffers[] = {create_zeroed(0), create_zeroed(CL_MEM_READ_ONLY), clCreateBuffer(s.context, CL_MEM_USE_HOST_PTR, BYTES, host, NULL)};
  cl_event start = clCreateUserEvent(s.context, NULL), events[6];
  for (int index = 0; index < 6; index++) LAUNCH_AFTER(s.queue, set_store(buffers[index / 2], 0, 0), !index, index ? NULL : &start, events + index);
  OK(clSetUserEventStatus(start, -1));
  PRINT((cl_int)QUERY_INTEGER(clGetEventInfo, events[5], CL_EVENT_COMMAND_EXECUTION_STATUS) < 0);
}

static atomic_int callback_count;

static void CL_CALLBACK clear_host(cl_event event, cl_int status, void *data) { memset(host, 0, BYTES), callback_count++; }

/* Each way to learn that a transfer has ended allows changes to its memory. */
static void reuse_host_memory(void) {
  cl_mem buffer = create_zeroed(0);
  WRITE(buffer, CL_FALSE, host), LAUNCH(set_pair(add, buffer, buffer, COUNT)), READ(buffer, CL_FALSE, host);
  WRITE(buffer, CL_FALSE, host), LAUNCH(add), READ(buffer, CL_FALSE, host), OK(clFinish(s.queue)), print_data(host);
  for (int method = 0; method < 8; method++) {
    cl_event events[2];
    host[2]++;
    if (method % 2) OK(clEnqueueReadBuffer(out_of_order_queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, events));
    else OK(clEnqueueWriteBuffer(out_of_order_queue, buffer, CL_FALSE, 0, BYTES, host, 0, NULL, events));
    OK(clEnqueueMarkerWithWaitList(second_queue, 1, events, events + 1));
    OK(clFlush(out_of_order_queue)), OK(clFlush(second_queue));
    if (method / 2 == 0) OK(clWaitForEvents(1, events + 1));
    if (method / 2 == 1) OK(clFinish(second_queue));
    while (method / 2 == 2 && QUERY_INTEGER(clGetEventInfo, events[1], CL_EVENT_COMMAND_EXECUTION_STATUS)) usleep(100);
    if (method / 2 == 3) {
      callback_count = 0;
      OK(clSetEventCallback(events[1], CL_COMPLETE, clear_host, NULL));
      while (!callback_count) usleep(100);
    }
    print_data(host), host[3]++;
    OK(clFinish(out_of_order_queue)), OK(clReleaseEvent(events[0])), OK(clReleaseEvent(events[1]));
  }
  size_t origin[3] = {4, 1, 0}, region[3] = {8, 3, 1};
  OK(clEnqueueReadBufferRect(s.queue, buffer, CL_FALSE, (size_t[3]){0}, origin, region, 0, 0, 64, 0, host, 0, NULL, NULL));
  host[32] = 9, OK(clFinish(s.queue)), print_data(host);
  OK(clReleaseMemObject(buffer));
}

static void CL_CALLBACK count_buffer_destruction(cl_mem buffer, void *expected) { EXPECT(buffer == expected, 1), callback_count++; }
static void CL_CALLBACK count_context_destruction(cl_context context, void *data) { callback_count++; }

/* Ends only if the checks keep neither the buffer nor the context alive. */
static void destroy_objects(void) {
  callback_count = 0;
  cl_mem buffer = create_zeroed(0);
  OK(clSetMemObjectDestructorCallback(buffer, count_buffer_destruction, buffer));
  OK(clSetContextDestructorCallback(s.context, count_context_destruction, NULL));
  LAUNCH(set_store(buffer, 0, 4)), OK(clReleaseMemObject(buffer)), OK(clFinish(s.queue));
  while (callback_count < 1) usleep(100);
  close_fixture();
  while (callback_count < 2) usleep(100);
}

int main(int argc, char **argv) {
  open_fixture();
  cl_mem first = create_zeroed(0);
  LAUNCH(set_store(first, 0, 4)), OK(clFinish(s.queue));
  PRINT(QUERY_INTEGER(clGetContextInfo, s.context, CL_CONTEXT_REFERENCE_COUNT));
  OK(clReleaseMemObject(first));
  query_buffers();
  write_siblings(), write_behind_user_event(), use_host_pointer(), use_svm(), reuse_host_memory();
  overtake_blocked_launch(), destroy_objects();
  /* In a second context, since PoCL 3.1 never destroys this one. */
  open_fixture();
  if (argc == 1) use_whole_buffer();
  /* These turn off some checks for good. */
  use_pointer_before_allocation(), terminate_launches();
  return 0;
}
