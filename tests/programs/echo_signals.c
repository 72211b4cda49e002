/* Prints 0 when it is ready, and then the number of each signal that it receives. SIGALRM makes it
 * print those that are still pending and exit with 7. With an argument, it leaves its process group. */
#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGRTMAX};
  sigset_t signals;
  sigemptyset(&signals);
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) sigaddset(&signals, numbers[i]);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  if (argc > 1) setpgid(0, 0);
  setlinebuf(stdout);
  int number = 0;
  for (; number != SIGALRM; number = sigtimedwait(&signals, NULL, &(struct timespec){120, 0})) {
    if (number >= 0) printf("%d\n", number);
    else if (errno != EINTR) return 1;
  }
  while ((number = sigtimedwait(&signals, NULL, &(struct timespec){0, 0})) > 0) printf("%d\n", number);
  return 7;
}
