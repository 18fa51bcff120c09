/* A worker's last lines, kept a read at a time so that a line costs nothing of its own. Pure. */
#pragma once

#include "log/log.h"

enum {
    RECENT_BYTES = 4096,
    RECENT_LONG_LINE = 1024, /* what is kept of a line that is longer than all that */
};

/* Zeroed, it is empty. */
struct recent {
    struct buffer records;
    uint32_t life;
};

/* `text` is one or more lines. `earlier` says that a life before the present one wrote them. */
void recent_add(struct recent *recent, enum stream_id stream, bool earlier, const char *text,
                size_t length);

void recent_each(const struct recent *recent, bool this_life, log_tap *each, void *context,
                 struct output *output);
