/* Uses OpenCL if there is any. */
#include <clshim.h>
#include <stdio.h>

void show_device(void) {
  char name[256] = "no OpenCL";
  if (clshim_is_available()) clGetPlatformInfo(NULL, CL_PLATFORM_NAME, sizeof name, name, NULL);
  printf("clshim %s: %s\n", clshim_version(), name);
}
