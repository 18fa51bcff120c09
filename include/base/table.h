/*
 * An intrusive hash table. Only table_reserve allocates, and a table that is fuller than it was
 * reserved for is slower, never wrong. A zeroed table is empty and usable.
 */
#pragma once

#include "base/macros.h"

struct table_item {
    struct table_item *next;
};

struct table {
    struct table_item **buckets;
    struct table_item *only_bucket; /* until the first reserve */
    size_t bucket_count;
    size_t count;
};

typedef uint32_t table_hash(const struct table_item *item);

/* Sizes the table for `count` items in all. A failure leaves it as it was. */
void table_reserve(struct table *table, size_t count, table_hash *hash);

void table_add(struct table *table, struct table_item *item, uint32_t hash);
void table_remove(struct table *table, struct table_item *item, uint32_t hash);

/* The chain that holds every item with this hash, and perhaps others. */
struct table_item *table_chain(const struct table *table, uint32_t hash);

void table_free(struct table *table);
