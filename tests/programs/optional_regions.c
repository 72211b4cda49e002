/* Uses regions without depending on clshim, and prints what the functions return. */
#include "common.h"
#include <clshim_regions.h>

int main(void) {
  clUnloadCompiler();
  for (int i = 0; i < 2; i++) {
    printf("%u", clshim_try_region_begin("step"));
    printf("%u", clshim_try_region_end());
  }
  printf("%u", clshim_try_pause());
  printf("%u", clshim_try_resume());
}
