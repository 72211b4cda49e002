/* Makes one mistake COUNT times, and then ends: `PROGRAM COUNT abort|STATUS`. It leaks its context and queue. */
#include "common.h"

static void wait_for_missing_list(session s) {
  EXPECT(clEnqueueMarkerWithWaitList(s.queue, 1, NULL, NULL), CL_INVALID_EVENT_WAIT_LIST);
}

int main(int argc, char **argv) {
  session s = open_session();
  for (int count = atoi(argv[1]); count > 0; count--) wait_for_missing_list(s);
  if (!strcmp(argv[2], "abort")) abort();
  return atoi(argv[2]);
}
