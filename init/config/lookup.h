/* A map from bytes to a pointer, for as long as one file is being read. Zeroed, it is empty. */
#pragma once

#include "base/arena.h"
#include "base/table.h"

struct lookup {
    struct table table;
};

struct lookup_entry {
    struct table_item item;
    const void *key; /* not copied; the caller may point it at an equal copy */
    uint32_t size, hash;
    const void *value; /* NULL in a new entry */
};

/* Finds the entry, or adds one from the arena. NULL when memory is out. */
struct lookup_entry *lookup_enter(struct lookup *lookup, struct arena *arena, const void *key,
                                  size_t size);

uint32_t lookup_hash(const void *key, size_t size);
void lookup_free(struct lookup *lookup);
