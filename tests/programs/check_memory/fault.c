/* Launches a kernel 20 times, and prints the line of launch 12, whose size is the argument. `gpu_layer.c` fails it. */
#include "fixture.h"

int main(int argc, char **argv) {
  open_fixture();
  set_store(create_zeroed(0), 0, 0);
  for (int number = 1; number <= 20; number++) {
    size_t size = atoi(argv[1]);
    if (number != 12) LAUNCH(store);
    else printf("%d", __LINE__), OK(clEnqueueNDRangeKernel(s.queue, store, 1, NULL, &size, NULL, 0, NULL, NULL));
  }
  EXPECT(clFinish(s.queue), atoi(argv[1]) > 1 ? CL_OUT_OF_RESOURCES : CL_SUCCESS);
  return 0;
}
