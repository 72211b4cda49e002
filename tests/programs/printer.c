/* A library for CLSHIM_SUBSCRIBERS that prints the streams which $STREAMS names. */
#include "common.h"
#include <clshim.h>

static const char *names[CLSHIM_STREAM_ALL];

static void print_construction(const clshim_event *event) {
  const clshim_object *it = event->object;
  printf(" constructed");
  if (event->stream == CLSHIM_STREAM_SAMPLERS) printf(" %u %#x %#x", it->normalized_coords, it->addressing_mode, it->filter_mode);
  else printf(" %llu bytes", (unsigned long long)it->size);
  if (event->stream == CLSHIM_STREAM_IMAGES) printf(" %#x %zux%zu %#x %#x", it->mem_type, it->width, it->height, it->channel_order, it->channel_type);
}

static void print(const clshim_event *event, void *data) {
  const char *accesses[] = {"", "read", "written", "read and written"};
  printf("%s", names[event->stream]);
  if (event->object) printf(" #%llu", (unsigned long long)event->object->id);
  switch (event->event_type) {
  case CLSHIM_EVENT_BEGIN: printf(" begin %s", event->call ? event->call->function : event->text); break;
  case CLSHIM_EVENT_END: printf(" end %d", event->call ? event->call->status : 0); break;
  case CLSHIM_EVENT_CONSTRUCTED: print_construction(event); break;
  case CLSHIM_EVENT_ASSOCIATED_WITH_PARENT: printf(" at %zu in %s", event->object->offset, event->object->parent ? "its parent" : "NULL"); break;
  case CLSHIM_EVENT_ASSOCIATED_WITH_QUEUE: printf(" on %s", event->queue ? "a queue" : "NULL"); break;
  case CLSHIM_EVENT_RELEASED: printf(" released to %u", event->references); break;
  case CLSHIM_EVENT_DESTROYED: printf(" destroyed"); break;
  case CLSHIM_EVENT_BUILT: printf(" built with %s: %d", event->text ? event->text : "nothing", event->call->status); break;
  case CLSHIM_EVENT_ACCESSED:
    printf(" %s by %s", accesses[event->access], event->kernel ? event->kernel_name : event->call->function);
    if (event->argument != CLSHIM_NO_ARGUMENT) printf(" %u", event->argument);
    break;
  case CLSHIM_EVENT_FINISHED:
    printf(" %s %llu bytes: %d", event->kernel_name ? event->kernel_name : event->command->function,
           (unsigned long long)event->command->bytes, event->command->status);
    break;
  }
  if (event->call && getenv("LOCATE")) {
    const clshim_location *at = clshim_locate(event);
    printf(" | %s | %#llx | %s | %s:%u", at->module, (unsigned long long)at->offset, at->function ? at->function : "?", at->file ? at->file : "?", at->line);
  }
  printf("\n");
}

/* Calls OpenCL from both, since a subscriber may. */
static void announce(const char *what, const clshim_stream_info *stream) {
  cl_uint platforms = 0;
  if (!getenv("ANNOUNCE")) return;
  OK(clGetPlatformIDs(0, NULL, &platforms));
  printf("%s %s %u.%u with %u platform\n", what, stream->name, stream->major, stream->minor, platforms);
}

clshim_callback clshim_subscriber_init(const clshim_stream_info *stream) {
  announce("init", stream);
  names[stream->stream] = stream->name;
  return strstr(getenv("STREAMS"), stream->name) ? print : NULL;
}

void clshim_subscriber_finish(const clshim_stream_info *stream) { announce("finish", stream); }
