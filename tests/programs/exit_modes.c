/* Exits in the mode that its argument names, with a kernel on the queue or after its children. */
#include "common.h"
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *exit_mode;
static int is_mode(const char *name) { return !strcmp(exit_mode, name); }

static void terminate(cl_event event, cl_int status, void *data) {
  if (is_mode("kill")) raise(SIGKILL);
  if (is_mode("segv")) *(volatile int *)data = 0;
  if (is_mode("_exit")) _exit(7);
  fclose(fopen("waiting", "w"));
  for (;;) pause();
}

int main(int argc, char **argv) {
  exit_mode = argv[1];
  session s = open_session();
  cl_kernel kernel = create_kernel(build_program(s, "kernel void stuck(void) {}", NULL), "stuck");
  OK(clEnqueueTask(s.queue, kernel, 0, NULL, NULL));
  OK(clFinish(s.queue));
  create_buffer(s, 100);
  if (is_mode("children")) {
    for (int child = 0; child < 2; child++) {
      if (!fork()) {
        if (child) execl(argv[0], argv[0], "exit", NULL);
        OK(clEnqueueTask(s.queue, kernel, 0, NULL, NULL));
        exit(clFinish(s.queue));
      }
      wait(NULL);
    }
    return 0;
  }
  if (is_mode("exit")) return puts("output"), 3;

  /* The kernel waits for a user event, and the process terminates in a callback within a call. */
  cl_event user_event = clCreateUserEvent(s.context, NULL), done = clCreateUserEvent(s.context, NULL);
  OK(clEnqueueTask(s.queue, kernel, 1, &user_event, NULL));
  OK(clSetEventCallback(done, CL_COMPLETE, terminate, NULL));
  OK(clSetUserEventStatus(done, CL_COMPLETE));
  return 1;
}
