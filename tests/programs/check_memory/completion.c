/* Overflows a buffer, learns in the way that argv[1] names that the launch has ended, and ends without exit handlers.
 * The findings go to the file `log`. */
#include "fixture.h"

#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

static cl_event start, done;
static atomic_int callback_count;

static cl_int query_status(cl_event event) {
  cl_int status;
  OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  return status;
}

static void CL_CALLBACK count_callback(cl_event event, cl_int status, void *data) { callback_count++; }

static void CL_CALLBACK ignore_destruction(cl_mem buffer, void *data) {}

/* Any query makes the checks poll their pending commands. */
static void CL_CALLBACK query_other_event(cl_event event, cl_int status, void *other) {
  query_status(other), callback_count++;
}

static void wait_for_finding(void) {
  for (struct stat file; stat("log", &file) || !file.st_size;) usleep(1000);
}

int main(int argc, char **argv) {
  static int host[COUNT];
  open_fixture();
  cl_mem buffer = create_zeroed(0);
  /* The driver compiles the check's kernel at its first launch. */
  LAUNCH(set_store(buffer, 0, 1)), OK(clFinish(s.queue));
  cl_kernel kernel = set_store(buffer, -1, 1);
  if (!strcmp(argv[1], "finish")) {
    OK(clEnqueueNDRangeKernel(s.queue, kernel, 1, NULL, &(size_t){4}, NULL, 0, NULL, &done));
    OK(clFlush(s.queue)), OK(clFinish(s.queue));
  } else if (!strcmp(argv[1], "poll")) {
    LAUNCH_AFTER(s.queue, kernel, 0, NULL, &done), OK(clFlush(s.queue));
    while (query_status(done) != CL_COMPLETE) usleep(100);
  } else if (!strcmp(argv[1], "callback")) {
    LAUNCH_AFTER(s.queue, kernel, 0, NULL, &done), OK(clSetEventCallback(done, CL_COMPLETE, count_callback, NULL));
    OK(clFlush(s.queue)), wait_for_finding();
  } else if (!strcmp(argv[1], "destructor")) {
    OK(clSetMemObjectDestructorCallback(buffer, ignore_destruction, NULL));
    LAUNCH(kernel), OK(clFlush(s.queue)), OK(clReleaseMemObject(buffer)), wait_for_finding();
  } else {
    cl_event written;
    start = clCreateUserEvent(s.context, NULL);
    OK(clEnqueueWriteBuffer(s.queue, buffer, CL_FALSE, 0, BYTES, host, 1, &start, &written));
    LAUNCH_AFTER(s.queue, kernel, 0, NULL, &done);
    OK(clSetEventCallback(written, CL_COMPLETE, query_other_event, start));
    OK(clSetEventCallback(done, CL_COMPLETE, query_other_event, start));
    OK(clSetUserEventStatus(start, CL_COMPLETE));
    while (callback_count < 2) usleep(100);
    OK(clFinish(s.queue));
  }
  _exit(0);
}
