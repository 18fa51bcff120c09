/*
 * What every reader yields: maps, lists and scalars that know where they came from. Nothing is
 * typed or expanded yet. A document lives in an arena, and is freed once it is bound.
 */
#pragma once

#include "base/arena.h"
#include "base/error.h"

enum doc_kind {
    DOC_SCALAR,
    DOC_LIST,
    DOC_MAP
};

struct doc {
    enum doc_kind kind : 8;
    bool null;      /* an unquoted `null` or `~`, or nothing at all; its text is as written */
    uint32_t count; /* of items */
    struct origin origin;
    const char *text;    /* of a scalar */
    const char *written; /* what to show instead, where a reader has expanded variables itself */
    struct doc *first, *last; /* the items of a list or a map */
    struct doc *next;
    const char *key; /* of an item in a map */
    uint32_t key_line, key_column;
};

#define DOC_EACH(item, parent)                                                                     \
    for (const struct doc *(item) = (parent)->first; (item); (item) = (item)->next)

/* Each returns NULL when memory is out. The text is copied. */
struct doc *doc_new(struct arena *arena, enum doc_kind kind, struct origin origin);
struct doc *doc_scalar(struct arena *arena, const char *text, struct origin origin);

/*
 * Appends to a list (`key` is NULL) or a map. The key is not copied. Returns the item, or NULL if
 * the parent or the item is NULL, so that a failed allocation passes through a chain of calls.
 */
struct doc *doc_add(struct doc *parent, const char *key, struct doc *item);

/* What a message may show of a scalar. */
static inline const char *doc_written(const struct doc *doc)
{
    return doc->written ? doc->written : doc->text;
}

struct doc *doc_find(const struct doc *map, const char *key);
