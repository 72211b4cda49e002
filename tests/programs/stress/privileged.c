/* Prints AT_SECURE, and looks for platforms. */
#include "common.h"

#include <sys/auxv.h>

int main(void) {
  printf("%lu\n", getauxval(AT_SECURE));
  clGetPlatformIDs(0, NULL, &(cl_uint){0});
  clFlush(NULL);
}
