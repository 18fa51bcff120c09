/*
 * System calls for a child that has not reached exec. It shares bonsai's memory and runs beside it,
 * so it may not touch errno, a lock, the heap or a sanitizer's state: it calls nothing but
 * raw_syscall and other IN_CHILD functions.
 */
#pragma once

#include <sys/syscall.h>

#define IN_CHILD __attribute__((no_sanitize("address", "undefined"), no_stack_protector))

/* Returns the result, or a negative errno. */
IN_CHILD static inline long raw_syscall5(long number, long a, long b, long c, long d, long e)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4) : "memory");
    return x0;
#else
#error "bonsai runs on x86-64 and arm64"
#endif
}

#define RAW_PADDED(number, a, b, c, d, e, ...)                                                     \
    raw_syscall5(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))
/* raw_syscall(SYS_name, up to five arguments) */
#define raw_syscall(...) RAW_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0)
