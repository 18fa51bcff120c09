#include "builder.h"

#include "base/quote.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define SMALL_MAP 8 /* as most sections are: quicker to walk than to hash for */

struct entry {
    struct table_item item;
    const struct doc *map;
    struct doc *doc;
};

int build_finish(struct builder *builder)
{
    table_free(&builder->index);
    return builder->status;
}

bool build_check(struct builder *builder, int status)
{
    if (!builder->status && status < 0)
        builder->status = status;
    return !builder->status;
}

void build_fail(struct builder *builder, struct origin origin, const char *format, ...)
{
    if (builder->status)
        return;
    va_list arguments;
    va_start(arguments, format);
    builder->status = error_vat(builder->reader->error, origin, format, arguments);
    va_end(arguments);
}

void build_warn(struct builder *builder, struct origin origin, const char *format, ...)
{
    struct error cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.text, sizeof cause.text, format, arguments);
    va_end(arguments);

    const char *key = build_format(builder, "%s:%u:%s", origin.file, origin.line, cause.text);
    /* Only the index remembers these, under the spare node. */
    if (build_find(builder, &builder->spare, key))
        return;
    build_entry(builder, &builder->spare, key, DOC_SCALAR, origin);
    if (!builder->status)
        build_check(builder, reader_warn(builder->reader, origin, "%s", cause.text));
}

bool build_charge(struct builder *builder, size_t bytes, struct origin origin)
{
    builder->work += bytes;
    if (MAX(builder->work, builder->reader->arena->total) > BUILDER_MAX_BYTES)
        build_fail(builder, origin, "the configuration expands to more than %zu MiB",
                   BUILDER_MAX_BYTES >> 20);
    return !builder->status;
}

void *build_array(struct builder *builder, size_t count, size_t size)
{
    struct origin file = {.file = builder->reader->source->path, .line = 1, .column = 1};
    if (!build_charge(builder, 0, file))
        return NULL;
    void *array = arena_array(builder->reader->arena, MAX(count, 1), size);
    if (!array)
        builder->status = error_no_memory(builder->reader->error);
    return array;
}

const char *build_copy(struct builder *builder, const char *text, size_t length)
{
    char *copy = build_array(builder, length + 1, 1);
    return copy ? memcpy(copy, text, length) : "";
}

const char *build_take(struct builder *builder, struct buffer *buffer)
{
    if (buffer->failed && !builder->status)
        builder->status = error_no_memory(builder->reader->error);
    const char *text = build_copy(builder, buffer_text(buffer), buffer->length);
    buffer_free(buffer);
    return text;
}

const char *build_format(struct builder *builder, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    return build_take(builder, &text);
}

struct doc *build_node(struct builder *builder, struct doc *parent, const char *key,
                       enum doc_kind kind, struct origin origin)
{
    struct doc *node = build_array(builder, 1, sizeof *node);
    if (!node)
        node = &builder->spare;
    *node = (struct doc){.kind = kind, .origin = origin, .key = key};
    node->text = kind == DOC_SCALAR ? "" : NULL;
    if (parent && !builder->status)
        doc_add(parent, key, node);
    node->key_line = origin.line;
    node->key_column = origin.column;
    return node;
}

struct doc *build_scalar(struct builder *builder, struct doc *parent, const char *key,
                         const char *text, struct origin origin)
{
    struct doc *scalar = build_node(builder, parent, key, DOC_SCALAR, origin);
    scalar->text = text;
    return scalar;
}

struct doc *build_literal(struct builder *builder, struct doc *parent, const char *key,
                          const char *text, struct origin origin)
{
    struct buffer escaped = {0};
    quote_variables(&escaped, text, strlen(text));
    return build_scalar(builder, parent, key, build_take(builder, &escaped), origin);
}

static uint32_t hash_key(const struct doc *map, const char *key)
{
    return text_hash(key) + (uint32_t)(((uintptr_t)map * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

static uint32_t hash_entry(const struct table_item *item)
{
    const struct entry *entry = CONTAINER_OF(item, struct entry, item);
    return hash_key(entry->map, entry->doc->key);
}

struct doc *build_find(const struct builder *builder, const struct doc *map, const char *key)
{
    if (!map)
        return NULL;
    if (map->count <= SMALL_MAP && map != &builder->spare)
        return doc_find(map, key);
    for (struct table_item *item = table_chain(&builder->index, hash_key(map, key)); item;
         item = item->next) {
        struct entry *entry = CONTAINER_OF(item, struct entry, item);
        if (entry->map == map && strcmp(entry->doc->key, key) == 0)
            return entry->doc;
    }
    return NULL;
}

struct doc *build_entry(struct builder *builder, struct doc *map, const char *key,
                        enum doc_kind kind, struct origin origin)
{
    struct doc *doc = build_find(builder, map, key);
    if (doc)
        return doc;
    struct entry *entry = build_array(builder, 1, sizeof *entry);
    doc = build_node(builder, map == &builder->spare ? NULL : map, key, kind, origin);
    if (entry && !builder->status) {
        *entry = (struct entry){.map = map, .doc = doc};
        table_reserve(&builder->index, builder->index.count + 1, hash_entry);
        table_add(&builder->index, &entry->item, hash_key(map, key));
    }
    return doc;
}

static size_t blank_length(const char *text)
{
    if (text_starts_with(text, NO_BREAK_SPACE))
        return strlen(NO_BREAK_SPACE);
    return isspace((unsigned char)*text) ? 1 : 0;
}

char *trim_blanks(char *line)
{
    while (blank_length(line))
        line += blank_length(line);
    char *end = line;
    for (char *at = line; *at;) {
        if (blank_length(at))
            at += blank_length(at);
        else
            end = ++at;
    }
    *end = '\0';
    return line;
}
