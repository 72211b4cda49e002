/* Calls until it is killed, and counts in the file `finished` each call that has returned. */
#include "workload.h"

#include <fcntl.h>
#include <sys/mman.h>

static unsigned long *finished;
#define COUNTED(status) OK(status), __atomic_fetch_add(finished, 1, __ATOMIC_SEQ_CST)

static void *call_forever(void *unused) {
  session s = open_session();
  for (;;) {
    cl_int status;
    cl_mem buffer = clCreateBuffer(s.context, 0, 4, NULL, &status);
    COUNTED(status);
    COUNTED(clEnqueueWriteBuffer(s.queue, buffer, CL_TRUE, 0, 4, "abc", 0, NULL, NULL));
    COUNTED(clReleaseMemObject(buffer));
  }
  return NULL;
}

int main(void) {
  alarm(200);
  finished = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED, open("finished", O_RDWR), 0);
  OK(write(1, "!", 1) - 1);
  start_thread(call_forever, NULL);
  call_forever(NULL);
}
