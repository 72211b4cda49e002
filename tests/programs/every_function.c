/* Calls every function on every platform, through echo drivers, and checks what arrives and
 * what comes back. The arguments name the functions that a platform called "partial" lacks. */
#include "common.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "echo_driver.h"

expectation expected;

typedef enum { Platform, Device, Context, Queue, Core, CommandBuffer, Command, Semaphore, KINDS } kind;
typedef enum { Nothing, Status, Address, Handle } returns;
typedef enum { SUCCEEDS, FAILS, WITHOUT_OUTPUTS, WITHOUT_HANDLE, WITHOUT_LIST, WITHOUT_DRIVER } variant;

typedef struct {
  const char *name;
  raw_argument (*call)(void *target, const raw_argument *arguments);
  void (*prepare)(raw_argument *arguments);
  int is_exported;
  returns returns;
  kind created_kind;
  int owner_index, is_owner_list;
  cl_int invalid; /* For a NULL owner. */
  int errcode_index, event_index, count_index;
} row;

static struct platform_objects { raw_argument handles[KINDS]; int is_partial; } platforms[16], *current = platforms;
static char **lacking;
static int total_call_count;

/* Memory that ends before an unreadable page, so that reading too far crashes. */
static void *allocate_guarded(size_t size) {
  static char *pages[MAX_ARGUMENT_COUNT];
  static unsigned next_page;
  size_t page = getpagesize();
  char **slot = &pages[next_page++ % MAX_ARGUMENT_COUNT];
  if (!*slot) {
    *slot = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(*slot + page, page, PROT_NONE);
  }
  return memset(*slot + page - size, 0, size);
}

static raw_argument copy_guarded(const void *value, size_t size) { return TO_RAW(memcpy(allocate_guarded(size), value, size)); }
static raw_argument allocate_zeros(size_t size) { return TO_RAW(allocate_guarded(size)); }
static raw_argument create_text(void) { return copy_guarded("text", 5); }
static raw_argument create_array(raw_argument value, size_t size, int count) {
  char *list = allocate_guarded(size * count);
  for (int i = 0; i < count; i++) memcpy(list + i * size, &value, size);
  return TO_RAW(list);
}

static raw_argument get_object(kind kind) {
  if (kind != Core || !current->handles[Context]) return current->handles[kind];
  fake_object *fresh = malloc(sizeof *fresh);
  *fresh = *(fake_object *)TO_POINTER(current->handles[Queue]);
  fresh->parent = TO_POINTER(current->handles[Queue]);
  return TO_RAW(fresh);
}

static raw_argument create_properties(size_t size, raw_argument name, raw_argument value) {
  char *list = allocate_guarded(3 * size);
  memcpy(list, &name, size);
  memcpy(list + size, &value, size);
  return TO_RAW(list);
}

#define ROW(name, Result, parameters, names, casts, initializers, ...)                                      \
  static raw_argument call_##name(void *target, const raw_argument *w) { return ((Result(*) parameters)target)casts; }   \
  static void prepare_##name(raw_argument *w) { memcpy(w, (raw_argument[MAX_ARGUMENT_COUNT]){UNWRAP initializers}, sizeof expected.arguments); }
#include "rows.inc"
#undef ROW
#define ROW(name, Result, parameters, names, casts, initializers, ...) {#name, call_##name, prepare_##name, __VA_ARGS__},
static const row rows[] = {
#include "rows.inc"
};
#define EACH(row) for (const __typeof__(*rows) *row = rows; row < rows + sizeof rows / sizeof *rows; row++)

static int is_lacking(const row *row) {
  for (char **name = lacking; current->is_partial && *name; name++)
    if (!strcmp(*name, row->name)) return 1;
  return 0;
}

static void *get_address(const row *row) {
  return clGetExtensionFunctionAddressForPlatform(TO_POINTER(current->handles[Platform]), row->name);
}

static void omit_output(raw_argument *arguments, int index) {
  if (index == NO_INDEX) return;
  arguments[index] = 0;
  if (getenv("CLSHIM_TRACE") || getenv("CLSHIM_RECORD")) expected.substitutable_arguments |= 1u << index;
}

static raw_argument get_expected_result(const row *row, cl_int status) {
  if (row->returns == Status) return (cl_uint)status;
  if (status != CL_SUCCESS) return 0;
  return row->returns == Handle ? get_object(row->created_kind) : (uintptr_t)0xA0000000A0000000 + 4096 * total_call_count;
}

static void check_call(const row *row, void *target, variant variant) {
  raw_argument arguments[MAX_ARGUMENT_COUNT];
  row->prepare(arguments);
  expected = (expectation){.platform = TO_POINTER(current->handles[Platform]), .errcode_index = row->errcode_index, .event_index = row->event_index};
  cl_int loader_error = is_lacking(row) ? CL_INVALID_OPERATION : CL_SUCCESS;
  if (variant == WITHOUT_OUTPUTS) {
    omit_output(arguments, row->errcode_index);
    omit_output(arguments, row->event_index);
    omit_output(arguments, row->count_index);
  }
  /* Observers wrap a context's pfn_notify, which precedes user_data and errcode_ret. */
  if (!strncmp(row->name, "clCreateContext", 15) && (getenv("CLSHIM_TRACE") || getenv("CLSHIM_RECORD")))
    expected.substitutable_arguments |= 1u << (row->errcode_index - 2);
  memcpy(expected.arguments, arguments, sizeof arguments);
  if (variant == WITHOUT_HANDLE) {
    if (row->is_owner_list) *(void **)TO_POINTER(arguments[row->owner_index]) = NULL;
    else arguments[row->owner_index] = 0;
    if (row->invalid != CL_INVALID_PLATFORM) loader_error = row->invalid;
  }
  if (variant == WITHOUT_LIST) arguments[row->owner_index] = 0, loader_error = CL_INVALID_VALUE;
  if (variant == WITHOUT_DRIVER) loader_error = CL_PLATFORM_NOT_FOUND_KHR;
  expected.status = loader_error ? loader_error : variant == FAILS ? -(4 + total_call_count % 69) : CL_SUCCESS;
  expected.result = get_expected_result(row, expected.status);

  expected.name = row->name;
  raw_argument result = row->call(target, arguments);
  expected.name = NULL;
  total_call_count++;

  cl_int *errcode = row->errcode_index == NO_INDEX ? NULL : TO_POINTER(arguments[row->errcode_index]);
  cl_event *event = row->event_index == NO_INDEX ? NULL : TO_POINTER(arguments[row->event_index]);
  if (expected.call_count == !loader_error && (row->returns == Nothing || result == expected.result) &&
      (!errcode || *errcode == expected.status) && (!event || !*event == !!expected.status))
    return;
  printf("%s on platform %d, variant %d: %d driver calls, result %#llx, status %d; expected %#llx, %d\n", row->name,
         (int)(current - platforms), variant, expected.call_count, (long long)result, errcode ? *errcode : 0,
         (long long)expected.result, expected.status);
  exit(1);
}

/* A function that is not exported is checked where it is ours; the driver's own checks nothing. */
static void check_all_calls(variant variant) {
  EACH(row) {
    int fails_in_loader = variant >= WITHOUT_HANDLE;
    if (variant == WITHOUT_HANDLE && row->owner_index == NO_INDEX) continue;
    if (variant == WITHOUT_LIST && !row->is_owner_list) continue;
    void *export = row->is_exported ? dlsym(RTLD_DEFAULT, row->name) : NULL;
    if (row->is_exported) check_call(row, export, variant);
    if (fails_in_loader || (row->is_exported && !strstr(row->name, "KHR") && !strstr(row->name, "ARM"))) continue;
    void *address = get_address(row);
    if (address || !is_lacking(row)) check_call(row, address, variant);
  }
}

/* Objects that carry no dispatch table get handles that cannot be read. */
static void create_tableless_objects(void) {
  for (kind bare = CommandBuffer; bare < KINDS; bare++) current->handles[bare] = 16 * (KINDS * (current - platforms) + bare);
  const char *constructors[] = {"clCreateCommandBufferKHR", "clCommandNDRangeKernelKHR"};
  for (int i = 0; i < 2; i++) EACH(row) if (!strcmp(row->name, constructors[i])) check_call(row, dlsym(RTLD_DEFAULT, row->name), SUCCEEDS);
}

int main(int argc, char **argv) {
  lacking = argv + 1;
  cl_platform_id ids[16];
  cl_uint count = 0;
  if (clGetPlatformIDs(16, ids, &count) == CL_PLATFORM_NOT_FOUND_KHR) check_all_calls(WITHOUT_DRIVER), check_all_calls(WITHOUT_DRIVER);
  for (current = platforms; current < platforms + count; current++) {
    cl_platform_id platform = ids[current - platforms];
    cl_device_id device;
    char name[32];
    OK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    *current = (struct platform_objects){{TO_RAW(platform), TO_RAW(device), TO_RAW(context), TO_RAW(queue)}, !strcmp(name, "partial")};
    create_tableless_objects();
  }
  /* The first call of a function takes the slow path. */
  variant order[] = {WITHOUT_HANDLE, SUCCEEDS, SUCCEEDS, FAILS, WITHOUT_OUTPUTS, WITHOUT_HANDLE, WITHOUT_LIST, SUCCEEDS};
  for (size_t i = 0; i < sizeof order / sizeof *order; i++)
    for (current = platforms; current < platforms + (order[i] == WITHOUT_HANDLE ? !!count : count); current++) check_all_calls(order[i]);
  printf("%u platforms, %d calls\n", count, total_call_count);
}
