#include "base/quote.h"

bool quote_needs_escape(const char *text, unsigned *code, size_t *size)
{
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    *size = 1;
    if (bytes[0] == 0xc2 && bytes[1] >= 0x80 && bytes[1] < 0xa0) {
        *code = bytes[1];
        *size = 2;
    } else if ((bytes[0] == 0xe2 || bytes[0] == 0xef) && bytes[1] && bytes[2]) {
        *code = (bytes[0] & 0x0fU) << 12 | (bytes[1] & 0x3fU) << 6 | (bytes[2] & 0x3fU);
        *size = 3;
        return *code == 0x2028 || *code == 0x2029 || *code == 0xfeff || *code >= 0xfffe;
    }
    return *code < ' ' || *code == 0x7f || *size == 2;
}

void quote_for_yaml(struct buffer *out, const char *text)
{
    unsigned code;
    buffer_char(out, '"');
    for (size_t size; *text; text += size) {
        if (!quote_needs_escape(text, &code, &size)) {
            buffer_repeat(out, '\\', *text == '"' || *text == '\\');
            buffer_append(out, text, size);
        } else if (code == '\n' || code == '\t') {
            buffer_string(out, code == '\n' ? "\\n" : "\\t");
        } else {
            buffer_format(out, "\\u%04x", code);
        }
    }
    buffer_char(out, '"');
}

void quote_variables(struct buffer *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '$' && i + 1 < length && text[i + 1] == '{')
            buffer_char(out, '$');
        buffer_char(out, text[i]);
    }
}
