#include "proto/frame.h"

#include <string.h>

enum {
    TYPE_BITS = 8
};

size_t frame_begin(struct buffer *out, enum frame_type type, const void *head, size_t head_size)
{
    size_t start = out->length;
    uint32_t header = type;
    if (!buffer_reserve(out, sizeof header + head_size))
        return start;
    memcpy(out->data + start, &header, sizeof header);
    if (head_size)
        memcpy(out->data + start + sizeof header, head, head_size);
    out->length += sizeof header + head_size;
    return start;
}

void frame_word(struct buffer *out, const char *word)
{
    if (word)
        buffer_append(out, word, strlen(word) + 1);
    else
        buffer_char(out, '\0');
}

void frame_end(struct buffer *out, size_t start)
{
    size_t size = out->length - start;
    if (out->failed || size > FRAME_MOST_BYTES) {
        out->failed = true;
        out->length = start;
        return;
    }
    uint32_t header;
    memcpy(&header, out->data + start, sizeof header);
    header |= (uint32_t)(size - FRAME_HEADER_SIZE) << TYPE_BITS;
    memcpy(out->data + start, &header, sizeof header);
}

void frame_put(struct buffer *out, enum frame_type type, const void *body, size_t length)
{
    frame_end(out, frame_begin(out, type, body, length));
}

static uint32_t header_at(const char *bytes)
{
    uint32_t header;
    memcpy(&header, bytes, sizeof header);
    return header;
}

size_t frame_size(const char *bytes, size_t length)
{
    return length < FRAME_HEADER_SIZE ? 0 : FRAME_HEADER_SIZE + (header_at(bytes) >> TYPE_BITS);
}

bool frame_take(const struct buffer *in, size_t *offset, struct frame *frame)
{
    if (*offset >= in->length)
        return false;
    const char *bytes = in->data + *offset;
    size_t left = in->length - *offset, size = frame_size(bytes, left);
    if (!size || size > left)
        return false;
    *frame = (struct frame){(enum frame_type)(uint8_t)header_at(bytes), bytes + FRAME_HEADER_SIZE,
                            size - FRAME_HEADER_SIZE};
    *offset += size;
    return true;
}

bool frame_open(const struct frame *frame, enum frame_type type, void *head, size_t head_size,
                struct words *words)
{
    if (frame->type != type || frame->length < head_size ||
        (frame->length > head_size && frame->body[frame->length - 1]))
        return false;
    memcpy(head, frame->body, head_size);
    *words = (struct words){frame->body + head_size, frame->body + frame->length};
    return true;
}

const char *words_next(struct words *words)
{
    const char *word = words->at;
    if (word == words->end)
        return NULL;
    words->at += *word ? strlen(word) + 1 : 1;
    return word;
}

size_t words_count(struct words words)
{
    size_t count = 0;
    while (words_next(&words))
        count++;
    return count;
}
