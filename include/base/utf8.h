/* Tells UTF-8 from other bytes. Inline, since each byte of a JSON log passes here. */
#pragma once

#include "base/macros.h"

#include <string.h>

/* The length of the well-formed sequence of several bytes here, or 0 (RFC 3629, section 4). */
static inline size_t utf8_sequence_length(const unsigned char *at, size_t left)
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

/* In a C string. 0 where no character starts. */
static inline size_t utf8_character_length(const char *text)
{
    return *text & 0x80 ? utf8_sequence_length((const unsigned char *)text, strnlen(text, 4)) : 1;
}

/* NULL is. */
static inline bool utf8_is_valid(const char *text)
{
    while (text && *text && utf8_character_length(text))
        text += utf8_character_length(text);
    return !text || !*text;
}
