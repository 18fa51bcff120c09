/* `${NAME}`, `${NAME:-default}` and `${NAME:?message}`, with or without the colon, and `$${`. */
#pragma once

#include "read/reader.h"

struct expansion {
    /* The variable's value, or NULL. */
    const char *(*find)(void *context, const char *name, size_t length);
    void *context;
    struct origin origin;
    struct error *error;
};

/* Whether the text names a variable at all. */
bool expand_has_variable(const char *text);

/* The length of the variable's name that starts here, or 0. */
size_t expand_name_length(const char *text);

/* Appends the result. A variable that must be set and is not gives -ENOENT. */
int expand(const struct expansion *expansion, const char *text, struct buffer *out);

/* The same for bonsai's own environment. */
int expand_from_host(struct reader *reader, const struct doc *scalar, struct buffer *out);
