/* Stands in front of the real header in the test build, so that raw system calls can fail too. */
#pragma once

#include_next "os/raw.h"

long injected_raw_syscall(const char *name, long number, long a, long b, long c, long d, long e);

#undef raw_syscall
#define INJECTED_RAW(name, number, a, b, c, d, e, ...)                                             \
    injected_raw_syscall(name, number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))
#define raw_syscall(number, ...) INJECTED_RAW(#number, number, ##__VA_ARGS__, 0, 0, 0, 0, 0)
