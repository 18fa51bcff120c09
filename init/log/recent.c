#include "recent.h"

#include "lines.h"

#include <string.h>

/* Followed by its text. */
struct record {
    uint32_t life;
    uint16_t length;
    uint16_t stream;
};

static struct record record_at(const struct recent *recent, size_t at)
{
    struct record record;
    memcpy(&record, recent->records.data + at, sizeof record);
    return record;
}

/* Drops the records that are not needed to have RECENT_BYTES, once `coming` more are there. */
static void trim(struct recent *recent, size_t coming)
{
    size_t total = recent->records.length + coming, dropped = 0;
    while (dropped < recent->records.length) {
        size_t next = dropped + sizeof(struct record) + record_at(recent, dropped).length;
        /* A flood's records are each a little short of the full size, and one of them will do. */
        if (total - next < RECENT_BYTES - RECENT_BYTES / 8)
            break;
        dropped = next;
    }
    buffer_consume(&recent->records, dropped);
}

/* The whole lines in the last RECENT_BYTES, or failing that the start of the last line. */
static struct line worth_keeping(const char *text, size_t length)
{
    if (length <= RECENT_BYTES)
        return (struct line){.text = text, .length = length};
    size_t start = length - RECENT_BYTES;
    start += line_length(text + start, RECENT_BYTES) + 1;
    if (start < length)
        return (struct line){.text = text + start, .length = length - start};
    struct line line = {.text = text};
    for (size_t at = 0; at < length;)
        at += line_next(text + at, length - at, true, &line);
    line.length = MIN(line.length, (size_t)RECENT_LONG_LINE);
    return line;
}

void recent_add(struct recent *recent, enum stream_id stream, bool earlier, const char *text,
                size_t length)
{
    struct line kept = worth_keeping(text, length);
    struct record record = {recent->life - earlier, (uint16_t)kept.length, stream};
    size_t size = sizeof record + kept.length;
    if (recent->records.length + size > RECENT_BYTES + RECENT_BYTES / 2)
        trim(recent, size);
    if (!buffer_reserve(&recent->records, size)) {
        buffer_clear(&recent->records); /* the newest lines matter most */
        if (!buffer_reserve(&recent->records, size))
            return;
    }
    buffer_append(&recent->records, &record, sizeof record);
    buffer_append(&recent->records, kept.text, kept.length);
}

void recent_each(const struct recent *recent, bool this_life, log_tap *each, void *context,
                 struct output *output)
{
    for (size_t at = 0; at < recent->records.length;) {
        struct record record = record_at(recent, at);
        at += sizeof record;
        size_t end = at + record.length;
        while (at < end && (!this_life || record.life == recent->life)) {
            struct line line;
            at += line_next(recent->records.data + at, end - at, true, &line);
            each(context, output, record.stream, line.text, line.length);
        }
        at = end;
    }
}
