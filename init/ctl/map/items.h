/* Cuts `map`'s input into items, holding no more than the longest of them. */
#pragma once

#include "base/buffer.h"

enum {
    ITEM_MOST_BYTES = (128 << 10) - 1 /* the kernel's limit for one argument */
};

struct items {
    char separator; /* newline or NUL */
    bool has_ended; /* nothing more will be added to `bytes` */
    bool has_begun;
    struct buffer bytes;
    size_t offset;
};

enum item_result {
    ITEM_FOUND,
    ITEM_NONE, /* for now, unless the input has ended */
    ITEM_TOO_LONG,
    ITEM_HAS_NUL,
};

/*
 * The item is a C string that lasts until `bytes` changes. Of lines, a byte-order mark and a CR at
 * the end are dropped, and empty ones are skipped.
 */
enum item_result items_next(struct items *items, const char **item);

/* Drops what has been taken, to make room for more. */
void items_compact(struct items *items);

/* About how many are in `bytes`. */
size_t items_waiting(const struct items *items);

/* Appends the command's words, with the item in place of each {}, or else after them. */
void items_write_command(struct buffer *out, const char *const *words, size_t count,
                         const char *item);
