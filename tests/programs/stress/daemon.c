/* Closes every descriptor that it did not begin with, and reuses their numbers for the file `data`. */
#include "workload.h"

#include <fcntl.h>

int main(void) {
  run_workload();
  int data = open("data", O_WRONLY | O_CREAT, 0600);
  for (int descriptor = 3; descriptor < 32; descriptor++) dup2(data, descriptor);
  for (int i = 0; i < 100; i++) run_workload();
}
