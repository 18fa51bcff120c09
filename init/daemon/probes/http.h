/* The little HTTP that a probe needs: one GET, and the status of its reply. Pure. */
#pragma once

#include "base/buffer.h"
#include "config/spec.h"

enum http_stage {
    HTTP_STATUS_LINE,
    HTTP_INTERIM, /* among the headers of a 1xx reply, after which comes the real one */
    HTTP_PASSED,
    HTTP_FAILED,
    HTTP_MALFORMED,
};

/* Zeroed, it awaits the first byte. */
struct http_reply {
    enum http_stage stage;
    uint32_t received;
    uint32_t length;
    char line[80]; /* the start of the current line, and in the end of the deciding one */
};

/* No more of a reply than this is read. */
#define HTTP_MOST_READ (256 * 1024)

void http_write_request(struct buffer *out, const struct probe_spec *probe);

/* Takes the reply in pieces of any size. */
void http_reply_feed(struct http_reply *reply, const char *bytes, size_t length);

/* No more will come. Decides it, unless there was no status line at all. */
void http_reply_end(struct http_reply *reply);

static inline bool http_reply_is_decided(const struct http_reply *reply)
{
    return reply->stage >= HTTP_PASSED;
}
