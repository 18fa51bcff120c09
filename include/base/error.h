/*
 * A message for the user. A function that can fail returns a negative errno and, where it takes a
 * `struct error`, says why in it.
 */
#pragma once

#include "base/macros.h"

#include <stdarg.h>

struct error {
    char text[768];
};

/* A place in a file. Lines and columns count from 1; a NULL file means no place. */
struct origin {
    const char *file;
    uint32_t line;
    uint32_t column;
};

/* Returns -code. `code` is a positive errno. */
int error_set(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);

/* The same, followed by ": " and the errno's own words. */
int error_system(struct error *error, int code, const char *format, ...) PRINTF_LIKE(3, 4);

/* "FILE:LINE:COLUMN: ...". Returns -EINVAL. */
int error_at(struct error *error, struct origin origin, const char *format, ...) PRINTF_LIKE(3, 4);
int error_vat(struct error *error, struct origin origin, const char *format, va_list arguments)
    PRINTF_LIKE(3, 0);

/* Returns -ENOMEM. */
int error_no_memory(struct error *error);

/* Whether a positive errno means that the same call may well work later. */
bool error_is_shortage(int code);
