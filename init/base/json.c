#include "base/json.h"

#include <string.h>

/* The length of the well-formed UTF-8 sequence that starts here, or 0 (RFC 3629, section 4). */
static size_t sequence_length(const unsigned char *at, size_t left)
{
    size_t length = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
    if (*at < 0xc2 || *at > 0xf4 || length > left)
        return 0;
    unsigned lowest = *at == 0xe0 ? 0xa0 : *at == 0xf0 ? 0x90 : 0x80;
    unsigned highest = *at == 0xed ? 0x9f : *at == 0xf4 ? 0x8f : 0xbf;
    if (at[1] < lowest || at[1] > highest)
        return 0;
    for (size_t i = 2; i < length; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

static void escape(struct buffer *out, unsigned char byte)
{
    static const char PLAIN[] = "\"\\\n\r\t", ESCAPED[] = "\"\\nrt", HEX[] = "0123456789abcdef";
    const char *known = byte ? strchr(PLAIN, byte) : NULL;
    if (known)
        buffer_append(out, (char[]){'\\', ESCAPED[known - PLAIN]}, 2);
    else if (byte < 0x80)
        buffer_append(out, (char[]){'\\', 'u', '0', '0', HEX[byte >> 4], HEX[byte & 15]}, 6);
    else
        buffer_string(out, "\xef\xbf\xbd");
}

void json_text(struct buffer *out, const char *bytes, size_t length)
{
    const unsigned char *text = (const unsigned char *)bytes;
    size_t copied = 0;
    buffer_char(out, '"');
    for (size_t at = 0; at < length;) {
        unsigned char byte = text[at];
        size_t plain = byte < 0x80 ? byte >= 0x20 && byte != '"' && byte != '\\'
                                   : sequence_length(text + at, length - at);
        if (plain) {
            at += plain;
            continue;
        }
        buffer_append(out, text + copied, at - copied);
        escape(out, byte);
        copied = ++at;
    }
    buffer_append(out, text + copied, length - copied);
    buffer_char(out, '"');
}

void json_string(struct buffer *out, const char *string)
{
    if (string)
        json_text(out, string, strlen(string));
    else
        buffer_string(out, "null");
}
