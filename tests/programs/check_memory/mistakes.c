/* Each case makes one mistake if the program has an argument. It then prints, on standard error beside the
 * finding, the texts that the finding must contain. */
#include "fixture.h"

#include <pthread.h>
#include <stdarg.h>
#include <sys/mman.h>

static int is_wrong;
/* Zeroed for each case. */
static cl_mem a, b;
static int host[COUNT];

static void expect_text(const char *format, ...) {
  va_list values;
  va_start(values, format);
  if (is_wrong) fputs("expect ", stderr), vfprintf(stderr, format, values), fputs("\n", stderr);
  va_end(values);
}

#define EXPECT_LINE() expect_text("mistakes.c:%d)", __LINE__)
#define EXPECT_FINDING(id, text) (expect_text("[%s]", id), expect_text(text), EXPECT_LINE())

static void write_after_odd_size(void) {
  cl_mem odd = (EXPECT_LINE(), clCreateBuffer(s.context, CL_MEM_WRITE_ONLY, 1001, NULL, NULL));
  EXPECT_FINDING("memory/overflow", "offset 1001 of buffer#"), LAUNCH(set_store(odd, 0, 1001 + is_wrong));
  expect_text("(argument 0, 1001 bytes)");
  OK(clReleaseMemObject(odd));
}

static void write_before_start(void) {
  EXPECT_FINDING("memory/underflow", "offset -3 of"), LAUNCH(set_store(a, -3 * is_wrong, 8));
}

static void copy_between_guards(void) {
  for (int number = 1; number <= 3000; number++)
    LAUNCH(set_pair(copy, a, b, COUNT + (is_wrong && number == 2345)));
  expect_text("launch 2345 of kernel copy wrote at byte offset 2048"), expect_text("(argument 1,");
}

static void overflow_out_of_order(void) {
  cl_event first;
  LAUNCH_AFTER(out_of_order_queue, set_store(a, 0, BYTES), 0, NULL, &first);
  EXPECT_FINDING("memory/overflow", "offset 2048 of"), LAUNCH_AFTER(out_of_order_queue, set_store(b, 1, BYTES - !is_wrong), 1, &first, NULL);
  OK(clFinish(out_of_order_queue)), OK(clReleaseEvent(first));
}

static void overflow_before_event_wait(void) {
  cl_event done;
  EXPECT_FINDING("memory/overflow", "offset 2100 of"), LAUNCH_AFTER(second_queue, set_store(a, is_wrong * 2100, 1), 0, NULL, &done);
  OK(clWaitForEvents(1, &done)), OK(clReleaseEvent(done));
}

static void write_after_sub_buffer(void) {
  cl_mem part = (EXPECT_LINE(), clCreateSubBuffer(a, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){1024, 100}, NULL));
  EXPECT_FINDING("memory/overflow", "offset 100 of"), LAUNCH(set_store(part, 0, 100 + is_wrong));
  expect_text("100 bytes at offset 1024 of buffer#");
  /* A later write to the neighboring bytes is correct. */
  LAUNCH(set_store(a, 0, BYTES));
  OK(clReleaseMemObject(part));
}

static void write_before_sub_buffer(void) {
  cl_mem part = create_part(a, 0, 1024, 1024);
  EXPECT_FINDING("memory/underflow", "offset -1 of"), LAUNCH(set_store(part, -is_wrong, 4));
  OK(clReleaseMemObject(part));
}

static void write_after_host_pointer(void) {
  static struct { int data[COUNT], neighbor; } memory;
  cl_event done;
  cl_mem buffer = (EXPECT_LINE(), clCreateBuffer(s.context, CL_MEM_USE_HOST_PTR, BYTES, memory.data, NULL));
  EXPECT_FINDING("memory/overflow", "offset 2048 of"), LAUNCH_AFTER(s.queue, set_store(buffer, 4, BYTES - 4 + is_wrong), 0, NULL, &done);
  memory.neighbor = 1;
  OK(clWaitForEvents(1, &done)), OK(clReleaseEvent(done));
  int *view = MAP(buffer, CL_TRUE, CL_MAP_READ);
  EXPECT(view == memory.data && view[0] == 0 && view[COUNT - 1] == 0x07070707 && memory.neighbor == 1, 1);
  UNMAP(buffer, view), OK(clReleaseMemObject(buffer));
}

/* Each launch depends on the one before, and a read on another queue on the last. */
static void write_after_host_pointer_out_of_order(void) {
  static struct { int data[COUNT], neighbor; } memory;
  cl_event first, done;
  cl_mem buffer = clCreateBuffer(s.context, CL_MEM_USE_HOST_PTR, BYTES, memory.data, NULL);
  LAUNCH_AFTER(out_of_order_queue, set_store(buffer, 0, BYTES), 0, NULL, &first);
  EXPECT_FINDING("memory/overflow", "offset 2048 of"), LAUNCH_AFTER(out_of_order_queue, set_store(buffer, BYTES - 1, 1 + is_wrong), 1, &first, &done);
  OK(clFlush(out_of_order_queue)), OK(clEnqueueReadBuffer(s.queue, buffer, CL_TRUE, 0, BYTES, host, 1, &done, NULL));
  EXPECT(host[0] == 0x07070707 && memory.neighbor == 0, 1);
  OK(clFinish(out_of_order_queue)), OK(clReleaseEvent(first)), OK(clReleaseEvent(done)), OK(clReleaseMemObject(buffer));
}

/* Nothing orders the launches, and the second one writes the first one's neighboring bytes. */
static void write_after_sub_buffer_out_of_order(void) {
  cl_mem low = create_part(a, 0, 0, 1024), high = create_part(a, 0, 1024, 1024);
  EXPECT_FINDING("memory/overflow", "offset 1024 of"), LAUNCH_AFTER(out_of_order_queue, set_store(low, 0, 1024 + is_wrong), 0, NULL, NULL);
  LAUNCH_AFTER(out_of_order_queue, set_store(high, 0, 1024), 0, NULL, NULL);
  OK(clFinish(out_of_order_queue)), OK(clReleaseMemObject(low)), OK(clReleaseMemObject(high));
}

static void write_through_end_pointer(void) {
  char *svm = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 100, 0);
  EXPECT_FINDING("memory/overflow", "offset 100 of svm#"), LAUNCH(set_svm_store(svm + 100, -100, 100 + is_wrong));
  OK(clEnqueueSVMMemcpy(s.queue, CL_TRUE, host, svm, 100, 0, NULL, NULL)), clSVMFree(s.context, svm);
}

static void write_after_svm(void) {
  char *svm = (EXPECT_LINE(), clSVMAlloc(s.context, CL_MEM_READ_WRITE, 100, 0));
  EXPECT_FINDING("memory/overflow", "offset 100 of svm#"), LAUNCH(set_svm_store(svm + 64, 0, 36 + is_wrong));
  OK(clEnqueueSVMFree(s.queue, 1, (void *[]){svm}, NULL, NULL, 0, NULL, NULL));
}

static void write_before_svm(void) {
  char *svm = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 100, 0);
  EXPECT_FINDING("memory/underflow", "offset -8 of svm#"), LAUNCH_AFTER(out_of_order_queue, set_svm_store(svm, -8 * is_wrong, 8), 0, NULL, NULL);
  OK(clFinish(out_of_order_queue)), clSVMFree(s.context, svm);
}

#define LOAD(name) ((__typeof__(name) *)clGetExtensionFunctionAddressForPlatform(s.platform, #name))

static void write_after_usm(void) {
  char *usm = (EXPECT_LINE(), LOAD(clDeviceMemAllocINTEL)(s.context, s.device, NULL, 100, 0, NULL)), *base;
  size_t size;
  OK(LOAD(clGetMemAllocInfoINTEL)(s.context, usm + 9, CL_MEM_ALLOC_BASE_PTR_INTEL, sizeof base, &base, NULL));
  OK(LOAD(clGetMemAllocInfoINTEL)(s.context, usm + 9, CL_MEM_ALLOC_SIZE_INTEL, sizeof size, &size, NULL));
  EXPECT(base == usm && size == 100, 1);
  OK(LOAD(clSetKernelArgMemPointerINTEL)(store, 0, usm));
  EXPECT_FINDING("memory/overflow", "offset 100 of svm#"), LAUNCH(set_store_range(0, 100 + is_wrong));
  OK(clFinish(s.queue)), OK(LOAD(clMemBlockingFreeINTEL)(s.context, usm));
}

static void fill_after_svm(void) {
  char *svm = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 100, 0);
  LAUNCH(set_svm_store(svm, 0, 100));
  EXPECT_FINDING("memory/overflow", "clEnqueueSVMMemFill accesses 101 bytes"), OK(clEnqueueSVMMemFill(s.queue, svm, "", 1, 100 + is_wrong, 0, NULL, NULL));
  LAUNCH(set_svm_store(svm, 0, 100));
  OK(clFinish(s.queue)), clSVMFree(s.context, svm);
}

static void free_svm_in_use(void) {
  char *svm = clSVMAlloc(s.context, CL_MEM_READ_WRITE, 100, 0);
  EXPECT_LINE(), LAUNCH(set_svm_store(svm, 0, 100));
  if (!is_wrong) OK(clFinish(s.queue));
  EXPECT_FINDING("memory/freed-in-use", "of kernel store uses it"), clSVMFree(s.context, svm);
}

static void write_read_only(void) {
  cl_mem table = create_zeroed(CL_MEM_READ_ONLY);
  /* The parameter is not const, and the buffer changes between launches. */
  LAUNCH(set_pair(add, a, table, COUNT));
  host[5] = 1, WRITE(table, CL_TRUE, host), WRITE(a, CL_TRUE, host);
  EXPECT_FINDING("memory/read-only-written", "offset 20 of"), LAUNCH(is_wrong ? set_pair(add, table, a, COUNT) : set_pair(add, a, table, COUNT));
  OK(clReleaseMemObject(table));
}

static void pass_unwritten_input(void) {
  cl_mem input = (EXPECT_LINE(), clCreateBuffer(s.context, 0, BYTES, NULL, NULL));
  if (!is_wrong) LAUNCH(set_store(input, 0, BYTES));
  EXPECT_FINDING("memory/uninitialized-read", "(argument 0, 2048 bytes)"), LAUNCH(set_pair(copy, input, a, COUNT));
  OK(clReleaseMemObject(input));
}

static void copy_unwritten_half(void) {
  cl_mem source = create_buffer(s, 2 * BYTES);
  WRITE(source, CL_TRUE, host);
  EXPECT_FINDING("memory/uninitialized-read", "at byte offset 2048"), OK(clEnqueueCopyBuffer(s.queue, source, a, is_wrong * BYTES, 0, BYTES, 0, NULL, NULL));
  OK(clReleaseMemObject(source));
}

static void read_unwritten_image(void) {
  cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 8};
  cl_mem image = (EXPECT_LINE(), clCreateImage(s.context, 0, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &description, NULL, NULL));
  size_t origin[3] = {0}, region[3] = {4, 4, 1};
  if (!is_wrong) OK(clEnqueueWriteImage(s.queue, image, CL_TRUE, origin, region, 0, 0, host, 0, NULL, NULL));
  EXPECT_FINDING("memory/uninitialized-read", "of image#"), OK(clEnqueueReadImage(s.queue, image, CL_FALSE, origin, region, 32, 0, host, 0, NULL, NULL));
  OK(clFinish(s.queue)), OK(clReleaseMemObject(image));
}

static void launch_on_write_mapping(void) {
  void *view = (EXPECT_LINE(), MAP(a, CL_TRUE, CL_MAP_WRITE));
  if (!is_wrong) UNMAP(a, view);
  EXPECT_FINDING("memory/launch-while-mapped", "mapped for writing"), LAUNCH(set_pair(copy, a, b, COUNT));
  if (is_wrong) UNMAP(a, view);
}

static void write_to_read_mapping(void) {
  host[1] = 1, WRITE(b, CL_TRUE, host);
  /* The mapping does not block, so that it has no snapshot for the host check. */
  void *view = (EXPECT_LINE(), MAP(a, CL_FALSE, CL_MAP_READ));
  EXPECT_FINDING("memory/launch-while-mapped", "offset 4 of"), LAUNCH(is_wrong ? set_pair(add, a, b, COUNT) : set_pair(add, b, a, COUNT));
  UNMAP(a, view);
}

static void transfer_from_write_mapping(void) {
  void *view = (EXPECT_LINE(), clEnqueueMapBuffer(s.queue, a, CL_TRUE, CL_MAP_WRITE, 16, 48 + is_wrong, 0, NULL, NULL, NULL));
  /* The mapping is between the rows. */
  size_t zero[3] = {0}, region[3] = {16, 2, 1};
  EXPECT_FINDING("memory/transfer-while-mapped", "mapped for writing"), OK(clEnqueueReadBufferRect(s.queue, a, CL_TRUE, zero, zero, region, 64, 0, 0, 0, host, 0, NULL, NULL));
  UNMAP(a, view);
}

static void transfer_to_read_mapping(void) {
  void *view = (EXPECT_LINE(), MAP(a, CL_TRUE, CL_MAP_READ));
  EXPECT_FINDING("memory/transfer-while-mapped", "mapped for reading"), OK(clEnqueueCopyBuffer(s.queue, is_wrong ? b : a, is_wrong ? a : b, 0, 0, BYTES, 0, NULL, NULL));
  UNMAP(a, view);
}

static void change_source(void) {
  EXPECT_FINDING("host/source-changed", "offset 40 of ptr"), WRITE(a, CL_FALSE, host);
  if (!is_wrong) OK(clFinish(s.queue));
  host[10] = 1;
}

static void free_source(void) {
  static volatile int data[COUNT] = {1};
  int *source = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT_FINDING("host/source-changed", "freed byte offset 0 of ptr"), WRITE(a, CL_FALSE, source);
  /* The read shows, without a call, that the driver no longer needs the source. */
  READ(a, CL_FALSE, (int *)data), OK(is_wrong ? clFlush(s.queue) : clFinish(s.queue));
  while (data[0]) sched_yield();
  OK(mprotect(source, BYTES, PROT_NONE));
}

static void change_source_rectangle(void) {
  size_t zero[3] = {0}, origin[3] = {4, 1, 0}, region[3] = {8, 3, 1};
  EXPECT_FINDING("host/source-changed", "offset 132 of ptr"), OK(clEnqueueWriteBufferRect(s.queue, a, CL_FALSE, zero, origin, region, 0, 0, 64, 0, host, 0, NULL, NULL));
  /* Index 32 is between the rows. */
  host[32 + is_wrong] = 1;
}

/* The user event delays the read until after the host's write. */
static void write_result_before_read(void) {
  cl_event start = clCreateUserEvent(s.context, NULL);
  int *result = calloc(COUNT + 1, sizeof(int));
  EXPECT_FINDING("host/result-overwritten", "offset 2044 of ptr"), OK(clEnqueueReadBuffer(s.queue, a, CL_FALSE, 0, BYTES, result, 1, &start, NULL));
  result[COUNT - is_wrong] = 1;
  OK(clFinish(second_queue));
  OK(clSetUserEventStatus(start, CL_COMPLETE)), OK(clReleaseEvent(start));
  OK(clFinish(s.queue)), free(result);
}

static void write_result_after_read(void) {
  volatile int *result = host;
  result[COUNT - 1] = 1;
  EXPECT_FINDING("host/result-overwritten", "offset 2044 of ptr"), READ(a, CL_FALSE, host);
  OK(is_wrong ? clFlush(s.queue) : clFinish(s.queue));
  while (result[COUNT - 1]) sched_yield();
  result[COUNT - 1] = 2;
}

static void write_through_read_mapping(void) {
  int *view = (EXPECT_FINDING("host/read-only-mapping-written", "offset 12 of"), MAP(a, CL_TRUE, CL_MAP_READ | (is_wrong ? 0 : CL_MAP_WRITE)));
  view[3] = 1;
  EXPECT_LINE(), UNMAP(a, view);
}

static void write_through_image_mapping(void) {
  cl_image_desc description = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 16, .image_height = 8};
  cl_mem image = clCreateImage(s.context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_UNSIGNED_INT8}, &description, host, NULL);
  size_t origin[3] = {0}, region[3] = {4, 4, 1}, pitch;
  char *view = (EXPECT_FINDING("host/read-only-mapping-written", "mapping of image#"), clEnqueueMapImage(s.queue, image, CL_FALSE, CL_MAP_READ, origin, region, &pitch, NULL, 0, NULL, NULL, NULL));
  OK(clFinish(s.queue));
  view[2 * pitch] += is_wrong;
  UNMAP(image, view), OK(clReleaseMemObject(image));
}

static void *launch_in_thread(void *is_last) {
  cl_kernel kernel = create_kernel(program, "add");
  cl_mem sum = create_zeroed(0);
  for (int index = 0; index < 100; index++) {
    LAUNCH(set_pair(kernel, sum, sum, COUNT + (is_wrong && is_last && index == 50)));
    if (index % 16 == 0) OK(clFinish(s.queue));
  }
  OK(clReleaseMemObject(sum)), OK(clReleaseKernel(kernel));
  return NULL;
}

static void overflow_in_thread(void) {
  pthread_t threads[3];
  for (int index = 0; index < 3; index++) OK(pthread_create(threads + index, NULL, launch_in_thread, index == 2 ? threads : NULL));
  for (int index = 0; index < 3; index++) OK(pthread_join(threads[index], NULL));
  expect_text("of kernel add wrote at byte offset 2048");
}

/* The exit follows without a wait that could cover the check. */
static void overflow_before_exit(void) {
  cl_event done;
  cl_int status;
  EXPECT_FINDING("memory/overflow", "offset 2048 of"), LAUNCH_AFTER(s.queue, set_store(a, 0, BYTES + is_wrong), 0, NULL, &done);
  OK(clFlush(s.queue));
  do OK(clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  while (status != CL_COMPLETE && !sched_yield());
  exit(0);
}

#define CASE(function) {#function, function}

int main(int argc, char **argv) {
  const struct { const char *name; void (*run)(void); } cases[] = {
      CASE(write_after_odd_size), CASE(write_before_start), CASE(copy_between_guards), CASE(overflow_out_of_order),
      CASE(overflow_before_event_wait), CASE(write_after_sub_buffer), CASE(write_before_sub_buffer),
      CASE(write_after_host_pointer), CASE(write_after_svm), CASE(write_before_svm), CASE(write_after_usm),
      CASE(fill_after_svm), CASE(free_svm_in_use), CASE(write_read_only), CASE(pass_unwritten_input), CASE(copy_unwritten_half),
      CASE(read_unwritten_image), CASE(free_source), CASE(write_after_host_pointer_out_of_order),
      CASE(write_after_sub_buffer_out_of_order), CASE(write_through_end_pointer), CASE(transfer_from_write_mapping),
      CASE(transfer_to_read_mapping),
      CASE(launch_on_write_mapping), CASE(write_to_read_mapping), CASE(change_source), CASE(change_source_rectangle),
      CASE(write_result_before_read), CASE(write_result_after_read), CASE(write_through_read_mapping),
      CASE(write_through_image_mapping), CASE(overflow_in_thread), CASE(overflow_before_exit)};
  is_wrong = argc > 1;
  open_fixture();
  for (size_t index = 0; index < sizeof cases / sizeof *cases; index++) {
    if (cases[index].run == write_after_usm && !LOAD(clDeviceMemAllocINTEL)) continue;
    fprintf(stderr, "case %s\n", cases[index].name);
    a = create_zeroed(0), b = create_zeroed(0), memset(host, 0, BYTES);
    cases[index].run();
    OK(clFinish(s.queue)), OK(clReleaseMemObject(a)), OK(clReleaseMemObject(b));
  }
  return 1;
}
