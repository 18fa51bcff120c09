#include "base/json.h"

#include "base/utf8.h"

#include <string.h>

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
                                   : utf8_sequence_length(text + at, length - at);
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
