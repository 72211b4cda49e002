/* Lower bounds: the minimum that a loader, a profiler, a recorder or a log must do. */
#include "workload.h"
/* After `workload.h`, which sets the OpenCL version. */
#include <CL/cl_icd.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* A loader. */

static set_argument *driver_function;

static void read_dispatch_table(worker *w) { driver_function = (*(cl_icd_dispatch **)w->kernel)->clSetKernelArg; }

static long direct(worker *w) { return set_repeatedly(driver_function, w->kernel, w->kernel); }

/* One instruction, `jmp *driver_function`: the smallest loader that a program can link statically. */
static cl_int jump_to_driver(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  return driver_function(kernel, index, size, value);
}

static long jump(worker *w) { return set_repeatedly(jump_to_driver, w->kernel, w->kernel); }

/* A profiler: the application times one launch in `period` itself. Counted as `launches` is. */

static inline long time_launches(worker *w, int period, int reads_wait) {
  cl_event events[BATCH];
  for (int i = 0; i < BATCH; i++) launch(w->queue, w->kernel, &w->buffer, i % period ? NULL : &events[i]);
  OK(clFinish(w->queue));
  for (int i = 0; i < BATCH; i += period) {
    cl_ulong queued;
    if (reads_wait) OK(clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_QUEUED, sizeof queued, &queued, NULL));
    time_and_release(events[i]);
  }
  return 4 * BATCH;
}

static long profiled(worker *w) { return time_launches(w, 1, 0); }
/* A recording also has the time that each command waited in its queue. */
static long profiled_with_waits(worker *w) { return time_launches(w, 1, 1); }
static long sampled(worker *w) { return time_launches(w, 32, 0); }

/* A check of guard bytes: one small kernel after each launch, without a wait. */

enum { GUARD_WORDS = 1024 };

static cl_kernel comparison;

static void create_comparison(worker *w) {
  const char *source = "kernel void compare(global int *guards) {"
                       "  if (guards[get_global_id(0)] | guards[get_global_id(0) + get_global_size(0)]) guards[0] = 0;"
                       "}";
  comparison = create_kernel(build_program(s, source, NULL), "compare");
  cl_mem guards = create_buffer(s, 2 * GUARD_WORDS * sizeof(cl_int));
  OK(clSetKernelArg(comparison, 0, sizeof guards, &guards));
}

static long guarded(worker *w) {
  for (int i = 0; i < BATCH; i++) {
    launch(w->queue, w->kernel, &w->buffer, NULL);
    OK(clEnqueueNDRangeKernel(w->queue, comparison, 1, NULL, (size_t[]){GUARD_WORDS}, NULL, 0, NULL, NULL));
  }
  OK(clFinish(w->queue));
  return 4 * BATCH;
}

/* Files that outlive a crash. Each is mapped whole, and is prefaulted one step ahead of its end. */

enum { STEP = 2 << 20 };
static const long MAX_FILE_BYTES = 1L << 34;

static void prefault(char *step) {
  /* Kernels before 5.14 reject this, and take a fault for each page. */
  madvise(step, STEP, MADV_POPULATE_WRITE);
}

static char *map_new_file(void) {
  char name[] = "records-XXXXXX";
  int file = mkstemp(name);
  EXPECT(unlink(name) || ftruncate(file, MAX_FILE_BYTES), 0);
  char *bytes = mmap(NULL, MAX_FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  EXPECT(bytes == MAP_FAILED, 0);
  prefault(bytes);
  return bytes;
}

static inline void store(char *file, unsigned long at, const void *bytes, size_t size) {
  if (at % STEP < size) prefault(file + (at / STEP + 1) * STEP);
  memcpy(file + at, bytes, size);
}

/* A recorder: a clock reading before and after each call, and a record in the thread's own file. */

enum { RECORD_BYTES = 21 };

static inline uint64_t read_clock(void) {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_nsec;
#endif
}

static void open_own_file(worker *w) { w->file = map_new_file(); }

static inline long record(worker *w, int calls, int reads_clock, int writes) {
  for (int i = 0; i < calls; i++) {
    uint64_t words[3] = {reads_clock ? read_clock() : i, reads_clock ? read_clock() : i, i};
    if (writes) store(w->file, RECORD_BYTES * w->next++, words, RECORD_BYTES);
  }
  return calls;
}

static long clocks(worker *w) { return record(w, 16 * BATCH, 1, 0); }
static long records(worker *w) { return record(w, 16 * BATCH, 0, 1); }
static long timed_records(worker *w) { return record(w, 16 * BATCH, 1, 1); }
/* Both of the above: all that a full recording of launches cannot do without. */
static long bare_recorder(worker *w) { return record(w, profiled_with_waits(w), 1, 1); }

/* A log that survives a crash: one append before each call, and one after it. */

enum { BEGIN_BYTES = 105, END_BYTES = 25 };

static int log_descriptor;

static void open_shared_log(worker *w) { log_descriptor = log_descriptor ?: open("lines", O_WRONLY | O_CREAT | O_APPEND, 0600); }

static long lines(worker *w) {
  char text[BEGIN_BYTES] = {0};
  for (int i = 0; i < BATCH; i++) {
    EXPECT(write(log_descriptor, text, BEGIN_BYTES), BEGIN_BYTES);
    EXPECT(write(log_descriptor, text, END_BYTES), END_BYTES);
  }
  return BATCH;
}

const workload lower_bounds[] = {
    {"direct", direct, read_dispatch_table},
    {"jump", jump, read_dispatch_table},
    {"profiling-queue", launches, NULL, CL_QUEUE_PROFILING_ENABLE},
    {"profiled", profiled, NULL, CL_QUEUE_PROFILING_ENABLE},
    {"profiled-with-waits", profiled_with_waits, NULL, CL_QUEUE_PROFILING_ENABLE},
    {"sampled", sampled, NULL, CL_QUEUE_PROFILING_ENABLE},
    {"guarded", guarded, create_comparison},
    {"clocks", clocks},
    {"records", records, open_own_file},
    {"timed-records", timed_records, open_own_file},
    {"bare-recorder", bare_recorder, open_own_file, CL_QUEUE_PROFILING_ENABLE},
    {"lines", lines, open_shared_log},
    {0},
};
