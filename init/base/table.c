#include "base/table.h"

#include <stdlib.h>

static struct table_item **bucket(const struct table *table, uint32_t hash)
{
    if (!table->buckets)
        return (struct table_item **)&table->only_bucket;
    return &table->buckets[hash & (table->bucket_count - 1)];
}

void table_reserve(struct table *table, size_t count, table_hash *hash)
{
    size_t wanted = MAX(table->bucket_count, 1);
    while (2 * wanted < count)
        wanted *= 2;
    if (wanted <= MAX(table->bucket_count, 1))
        return;
    struct table grown = {.buckets = calloc(wanted, sizeof *grown.buckets), .bucket_count = wanted};
    if (!grown.buckets)
        return;
    for (uint32_t i = 0; i < MAX(table->bucket_count, 1); i++) {
        for (struct table_item *item = *bucket(table, i), *next; item; item = next) {
            next = item->next;
            table_add(&grown, item, hash(item));
        }
    }
    table_free(table);
    *table = grown;
}

void table_add(struct table *table, struct table_item *item, uint32_t hash)
{
    struct table_item **head = bucket(table, hash);
    item->next = *head;
    *head = item;
    table->count++;
}

void table_remove(struct table *table, struct table_item *item, uint32_t hash)
{
    for (struct table_item **at = bucket(table, hash); *at; at = &(*at)->next) {
        if (*at == item) {
            *at = item->next;
            table->count--;
            return;
        }
    }
}

struct table_item *table_chain(const struct table *table, uint32_t hash)
{
    return *bucket(table, hash);
}

void table_free(struct table *table)
{
    free(table->buckets);
    *table = (struct table){0};
}
