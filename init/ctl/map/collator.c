#include "collator.h"

#include <stdlib.h>
#include <string.h>

enum {
    MALLOC_OVERHEAD = 24
};

struct piece {
    struct piece *next;
    uint32_t length;
    int fd;
    char bytes[];
};

struct speech {
    struct link link;
    struct piece *first, *last;
    bool is_queued, is_closed;
};

static size_t cost_of(size_t size)
{
    return size + MALLOC_OVERHEAD;
}

static bool has_floor(const struct collator *collator, const struct speech *speech)
{
    return collator->queue.first == &speech->link;
}

static void discard(struct collator *collator, struct speech *speech)
{
    list_remove(&collator->queue, &speech->link);
    collator->held -= cost_of(sizeof *speech);
    free(speech);
}

static void say_held(struct collator *collator, struct speech *speech)
{
    for (struct piece *piece; (piece = speech->first); free(piece)) {
        collator->write(collator->context, piece->fd, piece->bytes, piece->length);
        collator->held -= cost_of(sizeof *piece + piece->length);
        speech->first = piece->next;
    }
}

static void pass_floor(struct collator *collator)
{
    LIST_EACH_SAFE(at, &collator->queue) {
        struct speech *speech = CONTAINER_OF(at, struct speech, link);
        say_held(collator, speech);
        if (!speech->is_closed)
            return;
        discard(collator, speech);
    }
}

static void enqueue(struct collator *collator, struct speech *speech)
{
    if (speech->is_queued)
        return;
    list_remove(&collator->running, &speech->link);
    list_append(&collator->queue, &speech->link);
    speech->is_queued = true;
}

struct speech *collator_open(struct collator *collator)
{
    struct speech *speech = calloc(1, sizeof *speech);
    if (!speech)
        return NULL;
    collator->held += cost_of(sizeof *speech);
    list_append(&collator->running, &speech->link);
    if (!collator->is_unordered)
        enqueue(collator, speech);
    return speech;
}

size_t collator_room(struct collator *collator, struct speech *speech)
{
    /* Unordered, nobody streams until somebody has to, so that quick tasks come first. */
    if (collator_is_full(collator) && !collator->queue.first && speech->first) {
        enqueue(collator, speech);
        pass_floor(collator);
    }
    if (has_floor(collator, speech))
        return SIZE_MAX;
    return collator_is_full(collator) ? 0 : COLLATOR_MOST_BYTES - collator->held;
}

bool collator_add(struct collator *collator, struct speech *speech, int fd, const char *bytes,
                  size_t length)
{
    if (has_floor(collator, speech)) {
        collator->write(collator->context, fd, bytes, length);
        return true;
    }
    struct piece *piece = malloc(sizeof *piece + length);
    if (!piece)
        return false;
    *piece = (struct piece){.length = (uint32_t)length, .fd = fd};
    memcpy(piece->bytes, bytes, length);
    *(speech->first ? &speech->last->next : &speech->first) = piece;
    speech->last = piece;
    collator->held += cost_of(sizeof *piece + length);
    return true;
}

void collator_close(struct collator *collator, struct speech *speech)
{
    enqueue(collator, speech);
    speech->is_closed = true;
    if (has_floor(collator, speech))
        pass_floor(collator);
    else if (!speech->first)
        discard(collator, speech);
}
