/* JSON output. */
#pragma once

#include "base/buffer.h"

/* The most bytes that one byte of input can become. */
#define JSON_GROWTH 6

/* A quoted string that is valid whatever the bytes: what is not UTF-8 becomes U+FFFD. */
void json_text(struct buffer *out, const char *bytes, size_t length);

/* The same for a C string; NULL is null. */
void json_string(struct buffer *out, const char *string);
