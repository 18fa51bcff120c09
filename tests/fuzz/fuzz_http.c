/*
 * Replies to an HTTP probe, against a reading of the whole reply at once. The first byte of the
 * input is the size of the pieces in which the rest arrives.
 */
#include "../../init/daemon/probes/http.h"
#include "fuzz.h"

#include <fnmatch.h>

static enum http_stage expected_stage(char *reply)
{
    bool in_headers = false;
    for (char *line; (line = strsep(&reply, "\n"));) {
        if (in_headers || !*line) {
            in_headers = *line;
            continue;
        }
        if (fnmatch("HTTP/[0-9].[0-9] [0-9][0-9][0-9]", line, 0) &&
            fnmatch("HTTP/[0-9].[0-9] [0-9][0-9][0-9] *", line, 0))
            return HTTP_MALFORMED;
        long status = strtol(line + strlen("HTTP/1.1 "), NULL, 10);
        if (status / 100 != 1 || status == 101)
            return status >= 200 && status < 400 ? HTTP_PASSED : HTTP_FAILED;
        in_headers = true;
    }
    return HTTP_STATUS_LINE;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct input input = input_of(data, MIN(size, HTTP_MOST_READ));
    size_t step = input_number(&input, 1) + 1;
    CLEANUP(buffer_free) struct buffer whole = {0};
    for (size_t i = 0; i < input.length; i++)
        buffer_repeat(&whole, input.bytes[i] ?: '?', input.bytes[i] != '\r');
    buffer_char(&whole, '\0');

    struct http_reply reply = {0};
    while (input.length) {
        struct input piece = input_take(&input, step);
        http_reply_feed(&reply, piece.bytes, piece.length);
    }
    http_reply_end(&reply);
    enum http_stage stage = http_reply_is_decided(&reply) ? reply.stage : HTTP_STATUS_LINE;
    REQUIRE(stage == expected_stage(whole.data) && reply.length <= sizeof reply.line, "%d", stage);
    return 0;
}
