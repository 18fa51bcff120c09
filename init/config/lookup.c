#include "lookup.h"

#include <string.h>

/* Most maps are smaller than this, and one chain serves them with no allocation. */
#define LONGEST_CHAIN 32

/* A word at a time, since whole worker blocks are keys. */
uint32_t lookup_hash(const void *key, size_t size)
{
    const char *bytes = key;
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = size, word;
    for (; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = (hash ^ word) * odd;
        hash ^= hash >> 32;
    }
    for (word = 0; size; size--)
        word = word << 8 | (unsigned char)bytes[size - 1];
    hash = (hash ^ word) * odd;
    return (uint32_t)((hash ^ hash >> 32) * odd >> 32);
}

static uint32_t hash_entry(const struct table_item *item)
{
    return CONTAINER_OF(item, struct lookup_entry, item)->hash;
}

struct lookup_entry *lookup_enter(struct lookup *lookup, struct arena *arena, const void *key,
                                  size_t size)
{
    uint32_t hash = lookup_hash(key, size);
    for (struct table_item *item = table_chain(&lookup->table, hash); item; item = item->next) {
        struct lookup_entry *entry = CONTAINER_OF(item, struct lookup_entry, item);
        if (entry->hash == hash && entry->size == size && !memcmp(entry->key, key, size))
            return entry;
    }
    struct lookup_entry *entry = arena_allocate(arena, sizeof *entry);
    if (!entry)
        return NULL;
    *entry = (struct lookup_entry){.key = key, .size = (uint32_t)size, .hash = hash};
    if (lookup->table.count >= LONGEST_CHAIN)
        table_reserve(&lookup->table, 2 * lookup->table.count, hash_entry);
    table_add(&lookup->table, &entry->item, hash);
    return entry;
}

void lookup_free(struct lookup *lookup)
{
    table_free(&lookup->table);
}
