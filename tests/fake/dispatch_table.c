/* A fake driver's dispatch table and function lookup. The build defines these macros:
 *
 *   ICD, ICD2, VENDOR or ANDROID   the protocol
 *   NAME, SUFFIX, VERSION, EXTENSIONS   what the platform reports
 *   PLATFORMS   how many there are
 *   DEVICES     each platform's device types, comma-separated; 0 for none
 *   SLOTS       the length of the dispatch table, which ends before an unreadable page
 *
 * `functions.inc`, made from the API description, has FUNCTION(name, slot) for every function.
 * This file sees no prototypes: it only passes addresses on. */
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define FUNCTION(name, slot) extern void declared_##name(void) __asm__(#name) __attribute__((weak));
#include "functions.inc"
#undef FUNCTION

static const struct { const char *name; int slot; void *address; } functions[] = {
#define FUNCTION(name, slot) {#name, slot, declared_##name},
#include "functions.inc"
};
enum { FUNCTION_COUNT = sizeof functions / sizeof *functions };

/* A function that the driver leaves undefined has been bound to the loader's, or to nothing. */
static void *filter_own_address(void *address) {
  extern char __ehdr_start[] __attribute__((visibility("hidden"))), _end[] __attribute__((visibility("hidden")));
  return (char *)address >= __ehdr_start && (char *)address < _end ? address : NULL;
}

void *fake_function(const char *name) {
  for (int i = 0; i < FUNCTION_COUNT; i++)
    if (!strcmp(functions[i].name, name)) return filter_own_address(functions[i].address);
  return NULL;
}

const void *fake_create_dispatch_table(void) {
#if defined(ICD) || defined(ICD2)
  size_t page = getpagesize();
  char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + page, page, PROT_NONE);
  void **table = (void **)(pages + page) - SLOTS;
#ifdef ICD2
  table[0] = table[31] = (void *)(uintptr_t)0x4F50454E434C3331;
#else
  for (int i = 0; i < FUNCTION_COUNT; i++)
    if (functions[i].slot >= 0 && functions[i].slot < SLOTS) table[functions[i].slot] = filter_own_address(functions[i].address);
#endif
  return table;
#else
  return (void *)8; /* A loader that dereferences this crashes. */
#endif
}
