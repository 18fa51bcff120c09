/*
 * Many objects of one size, without the eighth or so that malloc loses on each. What is given back
 * is kept for the next. A slab needs only its size set.
 */
#pragma once

#include "base/arena.h"

struct slab {
    size_t size; /* at least a pointer's */
    struct arena arena;
    void *spare;
};

/* Zeroed, or NULL when memory is out. */
void *slab_take(struct slab *slab);
void slab_give(struct slab *slab, void *object);
