/* Signals by name, and sets of them. Numbers are the kernel's, whatever the C library reserves. */
#pragma once

#include "base/buffer.h"

#define SIGNAL_MAX 64
/* A set of signals is a uint64_t in the kernel's own layout. */
#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* Those that stop a tree. 37 is systemd's SIGRTMIN+3, which runtimes send to a full system. */
#define SIGNALS_THAT_STOP                                                                          \
    (SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGPWR) |         \
     SIGNAL_BIT(37))

/* "TERM", "sigterm", "15" or "RTMIN+3" (34 + 3, as in glibc). Returns 0 for anything else. */
int signal_parse(const char *text);

/* "TERM", or the number where there is no name. */
void signal_format(struct buffer *out, int number);
