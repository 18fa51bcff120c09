/* The descriptor table as a whole. */
#pragma once

#include "base/macros.h"

#include <sys/resource.h>

/* Opens whichever of 0, 1 and 2 is closed, so that no file of ours is ever taken for one of them.
 */
void descriptors_fill_standard(void);

/* /dev/null, or where there is none a descriptor that at least reads as empty. */
int descriptors_open_null(void);

/* Calls `each` for those from 3 up that a child would inherit. */
void descriptors_each_inherited(void (*each)(void *context, int fd), void *context);

/* Raises our own limit as far as it goes, and returns it. `original` is for the children. */
size_t descriptors_raise_limit(struct rlimit *original);

/*
 * Grows the table now. While a child shares it, growing waits for an RCU grace period, which takes
 * milliseconds.
 */
void descriptors_grow(int any_fd, size_t count);

/* Closes every descriptor from `first` up but these, of which any may be -1. */
void descriptors_keep_only(int first, const int *kept, size_t count);
