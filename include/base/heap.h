/* An intrusive priority queue (a pairing heap), lowest key first. Nothing here allocates. */
#pragma once

#include "base/macros.h"

/* Zeroed, an item is in no heap. */
struct heap_item {
    uint64_t key;
    struct heap_item *child, *next, *previous;
};

struct heap {
    struct heap_item *top;
};

static inline bool heap_holds(const struct heap *heap, const struct heap_item *item)
{
    return item->previous || heap->top == item;
}

/* Adds the item, or moves it if it is there already. */
void heap_set(struct heap *heap, struct heap_item *item, uint64_t key);

/* Does nothing if the item is not there. */
void heap_remove(struct heap *heap, struct heap_item *item);
