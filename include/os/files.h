/* Whole files and folders. None of this can block on a FIFO for long. */
#pragma once

#include "base/buffer.h"
#include "config/spec.h"

#include <sys/types.h>

/*
 * Appends a file to `out`; -EFBIG if it is over `limit`. A pipe gets `patience` for each piece, and
 * with none it is refused (-ESPIPE).
 */
int files_read(const char *path, size_t limit, uint64_t patience, struct buffer *out);

/* The matching paths, sorted. */
int files_glob(const char *pattern, struct arena *arena, struct strings *paths);

/* These allocate nothing. */

/* The start of a kernel file, as a C string. Returns its length, or a negative errno with "". */
ssize_t files_peek(const char *path, char *text, size_t size);
ssize_t files_peek_at(int folder, const char *path, char *text, size_t size);

/* Replaces a file's content. `flags` adds to open's, such as O_CREAT. */
int files_write(const char *path, int flags, const char *text, size_t length);

/* Calls `each` for the entries of a folder whose names are numbers. */
int files_each_number(const char *folder, void (*each)(void *context, int number), void *context);
