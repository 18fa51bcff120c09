/*
 * Text or bytes under construction. A zeroed buffer grows on the heap; BUFFER_OVER writes into an
 * array and never allocates. What does not fit is cut off and sets `failed`, which stays set, so a
 * caller checks once, at the end.
 */
#pragma once

#include "base/macros.h"

#include <stdarg.h>

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
    bool fixed;
    bool failed;
};

#define BUFFER_OVER(array)                                                                         \
    ((struct buffer){.data = (array), .capacity = sizeof(array), .fixed = true})

/* Makes room for `extra` more bytes and a NUL. */
bool buffer_reserve(struct buffer *buffer, size_t extra);

void buffer_append(struct buffer *buffer, const void *bytes, size_t length);
void buffer_string(struct buffer *buffer, const char *string);
void buffer_char(struct buffer *buffer, char character);
void buffer_repeat(struct buffer *buffer, char character, size_t count);
void buffer_number(struct buffer *buffer, uint64_t number);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

/* The content as a C string, valid until the next change. Never NULL. */
const char *buffer_text(struct buffer *buffer);

/* Drops the first `count` bytes. */
void buffer_consume(struct buffer *buffer, size_t count);

/* Empties the buffer and forgets a failure. `clear` keeps the memory. */
void buffer_clear(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
