/* Defines every function of a fake driver. The call in `expected` is counted and returns the
 * result given there; any other goes to the default function, which the build has renamed. */
#include <string.h>

#include "echo_driver.h"

extern expectation expected __attribute__((weak));

static int match_expected_call(const char *name, const raw_argument *arguments, int count) {
  if (!&expected || !expected.name || strcmp(name, expected.name)) return 0;
  if (expected.platform < fake_platforms || expected.platform >= fake_platforms + PLATFORMS) return 0;
  for (int i = 0; i < count; i++)
    if (arguments[i] != expected.arguments[i] && !(expected.substitutable_arguments >> i & 1)) return 0;
  if (expected.errcode_index != NO_INDEX && arguments[expected.errcode_index])
    *(cl_int *)TO_POINTER(arguments[expected.errcode_index]) = expected.status;
  if (expected.event_index != NO_INDEX && expected.status == CL_SUCCESS)
    fake_complete((void *)expected.platform, TO_POINTER(arguments[expected.event_index]));
  expected.call_count++;
  return 1;
}

#define ROW(name, Result, parameters, names, casts, initializers, is_exported, returns, ...) \
  Result echo_##name parameters __asm__(#name);                                         \
  Result renamed_##name parameters __asm__("default_" #name) __attribute__((weak));         \
  Result echo_##name parameters {                                                       \
    raw_argument arguments[] = {UNWRAP names};                                                        \
    if (match_expected_call(#name, arguments, sizeof arguments / sizeof *arguments)) return expected.result;  \
    return renamed_##name ? renamed_##name names : !strcmp(#returns, "Status") ? CL_INVALID_VALUE : 0; \
  }
#include "rows.inc"
