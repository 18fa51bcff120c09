#include "document.h"

#include <string.h>

struct doc *doc_new(struct arena *arena, enum doc_kind kind, struct origin origin)
{
    struct doc doc = {
        .kind = kind, .origin = origin, .key_line = origin.line, .key_column = origin.column};
    return arena_copy(arena, &doc, sizeof doc);
}

struct doc *doc_scalar(struct arena *arena, const char *text, struct origin origin)
{
    struct doc *doc = text ? doc_new(arena, DOC_SCALAR, origin) : NULL;
    if (doc)
        doc->text = arena_string(arena, text);
    return doc && doc->text ? doc : NULL;
}

struct doc *doc_add(struct doc *parent, const char *key, struct doc *item)
{
    if (!parent || !item)
        return NULL;
    item->key = key;
    *(parent->last ? &parent->last->next : &parent->first) = item;
    parent->last = item;
    parent->count++;
    return item;
}

struct doc *doc_find(const struct doc *map, const char *key)
{
    struct doc *item = map->kind == DOC_MAP ? map->first : NULL;
    while (item && strcmp(item->key, key) != 0)
        item = item->next;
    return item;
}
