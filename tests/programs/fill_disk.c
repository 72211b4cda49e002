/* Makes many calls; or, depending on its argument, fills the disk and calls from a new thread or process. */
#include "common.h"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static session s;

static void *finish(void *unused) {
  OK(clFinish(s.queue));
  return NULL;
}

int main(int argc, char **argv) {
  s = open_session();
  if (argc == 1) {
    for (int i = 0; i < 200000; i++) finish(NULL);
  } else {
    FILE *filler = fopen("disk/filler", "w");
    while (fputc(0, filler) != EOF) {}
    pthread_t thread;
    if (!strcmp(argv[1], "thread")) {
      pthread_create(&thread, NULL, finish, NULL);
      pthread_join(thread, NULL);
    } else if (fork()) {
      wait(NULL);
    } else {
      finish(NULL);
      _exit(0);
    }
  }
  close_session(s);
  puts("done");
}
