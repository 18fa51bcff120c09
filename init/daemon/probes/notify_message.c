#include "notify_message.h"

#include "base/text.h"
#include "base/units.h"

#include <string.h>

struct line {
    const char *text;
    size_t length;
};

static bool skip_prefix(struct line *line, const char *prefix)
{
    size_t length = strlen(prefix);
    if (line->length < length || memcmp(line->text, prefix, length) != 0)
        return false;
    *line = (struct line){line->text + length, line->length - length};
    return true;
}

static bool says(struct line line, const char *text)
{
    return skip_prefix(&line, text) && !line.length;
}

static void read_watchdog(struct line line, struct notify_message *message)
{
    char digits[24];
    struct buffer value = BUFFER_OVER(digits);
    buffer_append(&value, line.text, line.length);
    int64_t count;
    if (!value.failed && text_to_integer(buffer_text(&value), 0, INT64_MAX / 1000, &count))
        message->watchdog = count ? (uint64_t)count * MICROSECOND : FOREVER;
}

static void read_line(struct line line, struct notify_message *message)
{
    line.length -= line.length && line.text[line.length - 1] == '\r';
    message->ready |= says(line, "READY=1");
    message->alive |= says(line, "WATCHDOG=1");
    message->trigger |= says(line, "WATCHDOG=trigger");
    if (skip_prefix(&line, "STATUS=")) {
        message->status = line.text;
        message->status_length = line.length;
    } else if (skip_prefix(&line, "WATCHDOG_USEC=")) {
        read_watchdog(line, message);
    }
}

bool notify_message_parse(const char *bytes, size_t length, struct notify_message *message)
{
    *message = (struct notify_message){0};
    /* Some senders count their string's terminator. */
    length -= length && !bytes[length - 1];
    if (!length || memchr(bytes, '\0', length))
        return false;
    for (size_t at = 0; at < length;) {
        const char *newline = memchr(bytes + at, '\n', length - at);
        struct line line = {bytes + at, newline ? (size_t)(newline - bytes) - at : length - at};
        read_line(line, message);
        at += line.length + 1;
    }
    return message->ready || message->alive || message->trigger || message->watchdog ||
           message->status;
}
