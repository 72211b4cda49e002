/* A library for CLSHIM_SUBSCRIBERS. For each outermost region of a program, it prints the time of
 * each kernel and the peak of device memory. The application should finish its queues before it ends
 * a region. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clshim.h>
#include <pthread.h>
#include <stdio.h>

enum { MOST_KERNELS = 256 };

/* Events come from any thread. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kernel {
  const char *name;
  unsigned long long launches, nanoseconds;
} kernels[MOST_KERNELS];
static int kernel_count, depth;
static unsigned long long bytes, peak;
static char region[128];

static void begin_region(const char *name) {
  snprintf(region, sizeof region, "%s", name);
  kernel_count = 0;
  peak = bytes;
}

static void end_region(void) {
  printf("region %s: peak memory %llu bytes\n", region, peak);
  for (struct kernel *it = kernels; it < kernels + kernel_count; it++)
    printf("  %s: %llu launches, %.3f ms\n", it->name, it->launches, it->nanoseconds / 1e6);
}

static void add_launch(const char *name, const clshim_command *command) {
  /* One name always has the same pointer. */
  int at = 0;
  while (at < kernel_count && kernels[at].name != name) at++;
  if (at == MOST_KERNELS) return;
  if (at == kernel_count) kernels[kernel_count++] = (struct kernel){name, 0, 0};
  kernels[at].launches++;
  kernels[at].nanoseconds += command->end - command->start;
}

/* An object with a parent uses the parent's memory. */
static cl_ulong own_size(const clshim_object *object) { return object->parent ? 0 : object->size; }

static void receive(const clshim_event *event, void *data) {
  (void)data;
  pthread_mutex_lock(&lock);
  switch (event->event_type) {
  case CLSHIM_EVENT_BEGIN:
    if (depth++ == 0) begin_region(event->text);
    break;
  case CLSHIM_EVENT_END:
    if (depth > 0 && --depth == 0) end_region();
    break;
  case CLSHIM_EVENT_CONSTRUCTED:
    bytes += own_size(event->object);
    if (bytes > peak) peak = bytes;
    break;
  case CLSHIM_EVENT_DESTROYED:
    bytes -= own_size(event->object);
    break;
  case CLSHIM_EVENT_FINISHED:
    if (event->kernel_name) add_launch(event->kernel_name, event->command);
    break;
  }
  pthread_mutex_unlock(&lock);
}

clshim_callback clshim_subscriber_init(const clshim_stream_info *stream) {
  clshim_streams memory = CLSHIM_STREAM_BUFFERS | CLSHIM_STREAM_IMAGES | CLSHIM_STREAM_ALLOCATIONS;
  clshim_streams selected = memory | CLSHIM_STREAM_COMMANDS | CLSHIM_STREAM_REGIONS;
  return stream->major == 1 && (stream->stream & selected) ? receive : NULL;
}

/* Ends a region that the application has left open. */
void clshim_subscriber_finish(const clshim_stream_info *stream) {
  if (stream->stream == CLSHIM_STREAM_REGIONS && depth > 0) end_region();
}
