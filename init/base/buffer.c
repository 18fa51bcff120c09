#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (extra < buffer->capacity - buffer->length)
        return true;
    if (!buffer->fixed && extra < SIZE_MAX / 4) {
        size_t capacity = MAX(buffer->length + extra + 1, 2 * buffer->capacity + 120);
        char *data = realloc(buffer->data, capacity);
        if (data) {
            buffer->data = data;
            buffer->capacity = capacity;
            return true;
        }
    }
    buffer->failed = true;
    return false;
}

/* How many of `wanted` more bytes fit. */
static size_t room_for(struct buffer *buffer, size_t wanted)
{
    if (buffer_reserve(buffer, wanted))
        return wanted;
    return buffer->capacity ? buffer->capacity - buffer->length - 1 : 0;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t length)
{
    length = room_for(buffer, length);
    if (length)
        memcpy(buffer->data + buffer->length, bytes, length);
    buffer->length += length;
}

void buffer_string(struct buffer *buffer, const char *string)
{
    buffer_append(buffer, string, strlen(string));
}

void buffer_char(struct buffer *buffer, char character)
{
    if (buffer_reserve(buffer, 1))
        buffer->data[buffer->length++] = character;
}

void buffer_repeat(struct buffer *buffer, char character, size_t count)
{
    count = room_for(buffer, count);
    if (count)
        memset(buffer->data + buffer->length, character, count);
    buffer->length += count;
}

void buffer_number(struct buffer *buffer, uint64_t number)
{
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = (char)('0' + number % 10);
    while (number /= 10);
    buffer_append(buffer, digits + at, sizeof digits - at);
}

void buffer_vformat(struct buffer *buffer, const char *format, va_list arguments)
{
    if (!buffer_reserve(buffer, 0))
        return;
    va_list again;
    va_copy(again, arguments);
    size_t room = buffer->capacity - buffer->length;
    int result = vsnprintf(buffer->data + buffer->length, room, format, arguments);
    size_t length = result < 0 ? 0 : (size_t)result;
    if (length >= room) {
        length = room_for(buffer, length);
        vsnprintf(buffer->data + buffer->length, length + 1, format, again);
    }
    va_end(again);
    buffer->length += length;
}

void buffer_format(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_text(struct buffer *buffer)
{
    if (!buffer->capacity)
        return "";
    buffer->data[buffer->length] = '\0';
    return buffer->data;
}

void buffer_consume(struct buffer *buffer, size_t count)
{
    count = MIN(count, buffer->length);
    buffer->length -= count;
    if (count && buffer->length)
        memmove(buffer->data, buffer->data + count, buffer->length);
}

void buffer_clear(struct buffer *buffer)
{
    buffer->length = 0;
    buffer->failed = false;
}

void buffer_free(struct buffer *buffer)
{
    buffer_clear(buffer);
    if (buffer->fixed)
        return;
    free(buffer->data);
    *buffer = (struct buffer){0};
}
