#include "base/slab.h"

#include <string.h>

/* So that the sanitizer still sees a use after slab_give. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, size)
#define ASAN_UNPOISON_MEMORY_REGION(address, size)
#endif

void *slab_take(struct slab *slab)
{
    void *object = slab->spare;
    if (!object)
        return arena_allocate(&slab->arena, slab->size);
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
