/* Works with standard error closed, a pipe without a reader, or a full device. */
#include "workload.h"

#include <fcntl.h>
#include <signal.h>

int main(int argc, char **argv) {
  signal(SIGPIPE, SIG_DFL);
  int ends[2];
  OK(pipe(ends));
  close(ends[0]);
  if (!strcmp(argv[1], "closed")) close(2);
  else dup2(strcmp(argv[1], "broken") ? open("/dev/full", O_WRONLY) : ends[1], 2);
  if (clGetPlatformIDs(0, NULL, &(cl_uint){0}) == CL_SUCCESS) run_workload();
  /* No file of the library's has taken descriptor 2, and SIGPIPE is not left blocked. */
  if (!strcmp(argv[1], "closed")) EXPECT(fcntl(2, F_GETFD), -1);
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, NULL, &blocked);
  EXPECT(sigismember(&blocked, SIGPIPE), 0);
}
