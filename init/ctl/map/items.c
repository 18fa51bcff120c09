#include "items.h"

#include "base/text.h"
#include "proto/frame.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define PLACEHOLDER "{}"

static char *clean_line(struct items *items, char *line, size_t length)
{
    if (length && line[length - 1] == '\r')
        line[length - 1] = '\0';
    if (!items->has_begun && text_starts_with(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    items->has_begun = true;
    return *line ? line : NULL;
}

enum item_result items_next(struct items *items, const char **item)
{
    while (items->offset < items->bytes.length) {
        char *start = items->bytes.data + items->offset;
        size_t left = items->bytes.length - items->offset;
        const char *end = memchr(start, items->separator, left);
        size_t length = end ? (size_t)(end - start) : left;
        if (length > ITEM_MOST_BYTES)
            return ITEM_TOO_LONG;
        if (!end && !items->has_ended)
            return ITEM_NONE;
        start[length] = '\0';
        if (strlen(start) != length)
            return ITEM_HAS_NUL;
        items->offset += length + !!end;
        if ((*item = items->separator ? clean_line(items, start, length) : start))
            return ITEM_FOUND;
    }
    return ITEM_NONE;
}

void items_compact(struct items *items)
{
    buffer_consume(&items->bytes, items->offset);
    items->offset = 0;
}

size_t items_waiting(const struct items *items)
{
    size_t count = 0;
    for (size_t i = items->offset; i < items->bytes.length; i++)
        count += items->bytes.data[i] == items->separator || i + 1 == items->bytes.length;
    return count;
}

void items_write_command(struct buffer *out, const char *const *words, size_t count,
                         const char *item)
{
    bool was_placed = false;
    for (size_t i = 0; i < count; i++) {
        const char *rest = words[i];
        for (const char *place; (place = strstr(rest, PLACEHOLDER)); was_placed = true) {
            buffer_append(out, rest, (size_t)(place - rest));
            buffer_string(out, item);
            rest = place + strlen(PLACEHOLDER);
        }
        frame_word(out, rest);
    }
    if (!was_placed)
        frame_word(out, item);
}
