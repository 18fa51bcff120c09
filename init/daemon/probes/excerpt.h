/* Quotes what a worker or a server said, within one line of ours. Pure. */
#pragma once

#include "base/buffer.h"

/*
 * Appends at most `most` bytes of the text, without the blanks around it and without splitting a
 * UTF-8 character. Each run of control characters becomes one space.
 */
void excerpt_append(struct buffer *out, const char *text, size_t length, size_t most);
