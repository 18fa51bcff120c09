/*
 * What travels on the control socket. A frame is four bytes of type and length, then a head of
 * fixed size that its type decides, then any number of words, each ending with a NUL. Both ends are
 * on one machine, so numbers are in its byte order.
 */
#pragma once

#include "base/buffer.h"

enum frame_type {
    /* The first frame of each side. */
    FRAME_GREETING = 1,
    FRAME_REQUEST,
    /* From bonsai. */
    FRAME_AGAIN, /* there was no room, and nothing was done: connect again */
    FRAME_OUT,   /* bytes for stdout, in place of a head and words */
    FRAME_ERROR, /* the same for stderr */
    FRAME_END,   /* one byte: the exit status */
    FRAME_NODE,
    FRAME_SUMMARY, /* follows the last node */
    FRAME_STEP,
    FRAME_CHANNELS,
    FRAME_RESULT,
    /* From the client. */
    FRAME_TASK,
};

enum {
    FRAME_HEADER_SIZE = 4,
    FRAME_MOST_BYTES = 2 << 20,
};

struct frame {
    enum frame_type type;
    const char *body;
    size_t length;
};

struct words {
    const char *at, *end;
};

/* Returns the place to give to frame_end, once the body has been appended. */
size_t frame_begin(struct buffer *out, enum frame_type type, const void *head, size_t head_size);
void frame_word(struct buffer *out, const char *word); /* NULL is the empty word */

/* A frame that is too long or did not fit is taken back, and leaves `out->failed` set. */
void frame_end(struct buffer *out, size_t start);

void frame_put(struct buffer *out, enum frame_type type, const void *body, size_t length);

/* The size of the frame that starts here, its header included; 0 if the header is incomplete. */
size_t frame_size(const char *bytes, size_t length);

/* Takes the frame at *offset and moves past it. False if it is not all there yet. */
bool frame_take(const struct buffer *in, size_t *offset, struct frame *frame);

/* Copies out the head and finds the words. False if the frame is of another type, or malformed. */
bool frame_open(const struct frame *frame, enum frame_type type, void *head, size_t head_size,
                struct words *words);

/* NULL after the last. */
const char *words_next(struct words *words);
size_t words_count(struct words words);

#define WORDS_EACH(word, words) for (const char *(word); ((word) = words_next(words));)
