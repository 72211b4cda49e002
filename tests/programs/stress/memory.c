/* memory CALLS: prints the resident kilobytes after a fifth of the calls, and after all. */
#include "workload.h"

static void print_resident(void) {
  long pages;
  FILE *file = fopen("/proc/self/statm", "r");
  EXPECT(fscanf(file, "%*d %ld", &pages), 1);
  fclose(file);
  printf("%ld\n", pages * getpagesize() / 1024);
}

int main(int argc, char **argv) {
  long iteration_count = atol(argv[1]) / CALLS_PER_ITERATION;
  workload b = open_workload();
  for (long i = 1; i <= iteration_count; i++) {
    run_iteration(b, i);
    if (i == iteration_count / 5 || i == iteration_count) print_resident();
  }
  close_workload(b);
}
