#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Large chunks are mapped, so their unused pages cost nothing and all go back on free. */
enum {
    FIRST_CHUNK = 1000,
    SMALL_TOTAL = 8000,
    LARGE_CHUNK = 256 * 1024 - 64
};

struct arena_chunk {
    struct arena_chunk *older;
    size_t used, size;
    bool lent;
    _Alignas(uint64_t) char bytes[];
};

/* For fuzzing: with a chunk for each piece, ASan sees an overrun of any of them. */
#ifndef ARENA_UNPACKED
#define ARENA_UNPACKED 0
#endif

void arena_lend(struct arena *arena, void *zeroed, size_t size)
{
    if (ARENA_UNPACKED)
        return;
    arena->newest = zeroed;
    *arena->newest = (struct arena_chunk){.size = size - sizeof *arena->newest, .lent = true};
    arena->total = size;
}

static void *take(struct arena *arena, size_t size, size_t alignment)
{
    if (size > SIZE_MAX / 2)
        return NULL;
    struct arena_chunk *chunk = arena->newest;
    size_t start = chunk ? (chunk->used + alignment - 1) & -alignment : 0;
    if (!chunk || start + size > chunk->size) {
        size_t usual = arena->total < SMALL_TOTAL ? FIRST_CHUNK + arena->total : LARGE_CHUNK;
        size_t room = ARENA_UNPACKED ? size : MAX(size, usual);
        chunk = calloc(1, sizeof *chunk + room);
        if (!chunk)
            return NULL;
        chunk->older = arena->newest;
        chunk->size = room;
        arena->newest = chunk;
        arena->total += room;
        start = 0;
    }
    chunk->used = start + size;
    return chunk->bytes + start;
}

void *arena_allocate(struct arena *arena, size_t size)
{
    return take(arena, size, _Alignof(uint64_t));
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
    size_t total;
    return __builtin_mul_overflow(count, size, &total) ? NULL : arena_allocate(arena, total);
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(arena, size);
    return copy && size ? memcpy(copy, bytes, size) : copy;
}

char *arena_text(struct arena *arena, const char *text, size_t length)
{
    char *copy = take(arena, length + 1, 1);
    return copy && length ? memcpy(copy, text, length) : copy;
}

char *arena_string(struct arena *arena, const char *string)
{
    return arena_text(arena, string, strlen(string));
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = length < 0 ? NULL : take(arena, (size_t)length + 1, 1);
    if (!text)
        return NULL;
    va_start(arguments, format);
    vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

void arena_free(struct arena *arena)
{
    for (struct arena_chunk *chunk = arena->newest, *older; chunk; chunk = older) {
        older = chunk->older;
        if (!chunk->lent)
            free(chunk);
    }
    *arena = (struct arena){0};
}
