#include "excerpt.h"

static bool is_control(char byte)
{
    return (unsigned char)byte < ' ' || byte == 0x7f;
}

static bool is_blank(char byte)
{
    return byte == ' ' || is_control(byte);
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

void excerpt_append(struct buffer *out, const char *text, size_t length, size_t most)
{
    while (length && (is_blank(*text) || continues_character(*text)))
        text++, length--;
    if (length > most)
        for (length = most; length && continues_character(text[length]);)
            length--;
    while (length && is_blank(text[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++) {
        if (!is_control(text[i]))
            buffer_char(out, text[i]);
        else if (!is_blank(text[i - 1]))
            buffer_char(out, ' ');
    }
}
