/*
 * Puts out each task's output whole. One task at a time has the floor and streams; what the others
 * write is held until their turn. A task that has ended in silence takes no memory.
 */
#pragma once

#include "base/list.h"

enum {
    COLLATOR_MOST_BYTES = 16 << 20
};

struct speech;

struct collator {
    /* The caller's to set. The descriptor is that of stdout or stderr. */
    void (*write)(void *context, int fd, const char *bytes, size_t length);
    void *context;
    bool is_unordered; /* by when they end, rather than by when they were opened */

    struct list queue;   /* in the order of their turns */
    struct list running; /* unordered: those that have no turn yet */
    size_t held;
};

/* NULL if memory is out. */
struct speech *collator_open(struct collator *collator);

/* How many bytes it may add now. With 0 it must wait, which some other task never has to. */
size_t collator_room(struct collator *collator, struct speech *speech);

/* False if memory is out. */
bool collator_add(struct collator *collator, struct speech *speech, int fd, const char *bytes,
                  size_t length);

/* It has no more to say, and must not be used again. */
void collator_close(struct collator *collator, struct speech *speech);

static inline bool collator_is_full(const struct collator *collator)
{
    return collator->held >= COLLATOR_MOST_BYTES;
}
