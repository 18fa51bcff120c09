#include "base/slab.h"

#include <string.h>

/* So that the sanitizer still sees a use after slab_give. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

/* Just under a page, with malloc's and the arena's headers. */
enum {
    BATCH_BYTES = 3900
};

void *slab_take(struct slab *slab)
{
    size_t count = slab->spare ? 0 : MAX(BATCH_BYTES / slab->size, 1);
    char *batch = count ? arena_array(&slab->arena, count, slab->size) : NULL;
    while (batch && count)
        slab_give(slab, batch + --count * slab->size);
    void *object = slab->spare;
    if (!object)
        return NULL;
    ASAN_UNPOISON_MEMORY_REGION(object, slab->size);
    slab->spare = *(void **)object;
    return memset(object, 0, slab->size);
}

void slab_give(struct slab *slab, void *object)
{
    *(void **)object = slab->spare;
    slab->spare = object;
    ASAN_POISON_MEMORY_REGION(object, slab->size);
}
