#include "http.h"

#include <string.h>

static void append_base64(struct buffer *out, const char *text)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t left = strlen(text), taken; left; left -= taken, text += taken) {
        taken = MIN(left, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < taken; i++)
            bits |= (uint32_t)(unsigned char)text[i] << (16 - 8 * i);
        for (size_t i = 0; i < 4; i++)
            buffer_char(out, i <= taken ? DIGITS[bits >> (18 - 6 * i) & 63] : '=');
    }
}

void http_write_request(struct buffer *out, const struct probe_spec *probe)
{
    const char *host = probe->address.host ? probe->address.host : "localhost";
    buffer_format(out, "GET %s HTTP/1.1\r\nHost: ", probe->http_target);
    buffer_format(out, strchr(host, ':') ? "[%s]" : "%s", host);
    if (probe->address.port != 80)
        buffer_format(out, ":%u", probe->address.port);
    if (probe->http_userinfo) {
        buffer_string(out, "\r\nAuthorization: Basic ");
        append_base64(out, probe->http_userinfo);
    }
    buffer_string(out, "\r\nUser-Agent: bonsai/" BONSAI_VERSION
                       "\r\nAccept: */*\r\nConnection: close\r\n\r\n");
}

/* In the pattern, 9 is any digit. */
static bool starts_like(const struct http_reply *reply, const char *pattern)
{
    for (size_t i = 0; pattern[i]; i++) {
        char byte = i < reply->length ? reply->line[i] : ' ';
        if (pattern[i] == '9' ? byte < '0' || byte > '9' : byte != pattern[i])
            return false;
    }
    return true;
}

static enum http_stage judge_status_line(const struct http_reply *reply)
{
    if (!starts_like(reply, "HTTP/9.9 999 "))
        return HTTP_MALFORMED;
    if (starts_like(reply, "HTTP/9.9 2") || starts_like(reply, "HTTP/9.9 3"))
        return HTTP_PASSED;
    bool interim = starts_like(reply, "HTTP/9.9 1") && !starts_like(reply, "HTTP/9.9 101");
    return interim ? HTTP_INTERIM : HTTP_FAILED;
}

static void end_line(struct http_reply *reply)
{
    if (reply->stage == HTTP_INTERIM && !reply->length)
        reply->stage = HTTP_STATUS_LINE;
    else if (reply->stage == HTTP_STATUS_LINE && reply->length)
        reply->stage = judge_status_line(reply);
    if (!http_reply_is_decided(reply))
        reply->length = 0;
}

void http_reply_feed(struct http_reply *reply, const char *bytes, size_t length)
{
    length = MIN(length, HTTP_MOST_READ - reply->received);
    reply->received += (uint32_t)length;
    for (size_t i = 0; i < length && !http_reply_is_decided(reply); i++) {
        if (bytes[i] == '\n')
            end_line(reply);
        else if (bytes[i] != '\r' && reply->length < sizeof reply->line)
            reply->line[reply->length++] = bytes[i];
    }
}

void http_reply_end(struct http_reply *reply)
{
    if (reply->stage == HTTP_STATUS_LINE)
        end_line(reply);
}
