/* sd_notify datagrams, against a search for whole lines, and the excerpt that status shows. */
#include "../../init/daemon/probes/excerpt.h"
#include "../../init/daemon/probes/notify_message.h"
#include "base/units.h"
#include "fuzz.h"

enum {
    MOST_SHOWN = 40
};

static void check_excerpt(struct input status)
{
    char text[MOST_SHOWN + 1];
    struct buffer out = BUFFER_OVER(text);
    excerpt_append(&out, status.bytes, status.length, MOST_SHOWN);
    REQUIRE(!out.failed, "%s", buffer_text(&out));
    for (size_t i = 0; i < out.length; i++)
        REQUIRE((unsigned char)text[i] >= ' ' && text[i] != 0x7f, "%s", buffer_text(&out));
}

/* In `lines`, each has a newline on either side. */
static void check_message(const struct notify_message *message, const char *lines)
{
    REQUIRE(message->ready == !!strstr(lines, "\nREADY=1\n"), "%s", lines);
    REQUIRE(message->alive == !!strstr(lines, "\nWATCHDOG=1\n"), "%s", lines);
    REQUIRE(message->trigger == !!strstr(lines, "\nWATCHDOG=trigger\n"), "%s", lines);
    const char *status = NULL;
    for (const char *at = lines; (at = strstr(at, "\nSTATUS="));)
        status = at += strlen("\nSTATUS=");
    REQUIRE(!status == !message->status, "%s", lines);
    struct input found = {message->status, message->status_length};
    REQUIRE(!status || input_is(found, status, strcspn(status, "\n")), "%s", lines);
    if (status)
        check_excerpt(found);

    bool explained = !message->watchdog;
    for (const char *at = lines; (at = strstr(at, "\nWATCHDOG_USEC="));) {
        char *end;
        uint64_t count = strtoull(at += strlen("\nWATCHDOG_USEC="), &end, 10);
        explained |= *end == '\n' && (count ? message->watchdog / MICROSECOND == count
                                            : message->watchdog == FOREVER);
    }
    REQUIRE(explained, "%s", lines);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct notify_message message;
    bool known = notify_message_parse((const char *)data, size, &message);
    size -= size && !data[size - 1];
    if (memchr(data, '\0', size)) {
        REQUIRE(!known, "it is not text");
        return 0;
    }
    CLEANUP(buffer_free) struct buffer lines = {0};
    buffer_char(&lines, '\n');
    for (size_t i = 0; i < size; i++)
        buffer_repeat(&lines, (char)data[i],
                      data[i] != '\r' || (i + 1 < size && data[i + 1] != '\n'));
    buffer_char(&lines, '\n');
    check_message(&message, buffer_text(&lines));
    return 0;
}
