/* Memory that is given out piece by piece and freed all at once. A zeroed arena is ready to use. */
#pragma once

#include "base/macros.h"

struct arena {
    struct arena_chunk *newest;
    size_t total; /* bytes that it holds, for callers that enforce a limit */
};

/* Gives an empty arena its first memory, aligned for 64-bit integers. It is never freed. */
void arena_lend(struct arena *arena, void *zeroed, size_t size);

/* Zeroed, and aligned for pointers and 64-bit integers. Each returns NULL when memory is out. */
void *arena_allocate(struct arena *arena, size_t size);
void *arena_array(struct arena *arena, size_t count, size_t size);
void *arena_copy(struct arena *arena, const void *bytes, size_t size);

/* Terminated with a NUL. */
char *arena_text(struct arena *arena, const char *text, size_t length);
char *arena_string(struct arena *arena, const char *string);
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);

/* Leaves the arena empty and usable. */
void arena_free(struct arena *arena);
