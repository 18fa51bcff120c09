/* The last resort for a pipe or terminal that can only be written with a call that may block. */
#pragma once

#include <sys/types.h>

/*
 * Writes if the descriptor polls as writable, and gives up after a millisecond or so. Returns the
 * bytes taken or a negative errno. It borrows SIGALRM, which the caller must have blocked: none of
 * its own stays pending, and one from elsewhere is pending again afterwards.
 */
ssize_t guarded_write(int fd, const char *bytes, size_t length);
