/* Cuts bytes into lines, and writes lines in each format. Pure: no system call, no allocation. */
#pragma once

#include "log/log.h"

enum {
    LINE_LIMIT = 64 * 1024, /* a longer line comes in pieces */
    LABEL_LIMIT = 256,      /* of a name, and of the width that it is padded to */
};

struct line {
    const char *text;
    size_t length; /* without the newline */
    bool cut;      /* a piece: more of the line follows */
};

/* Where the first newline is, or `length`. */
size_t line_length(const char *text, size_t length);

/*
 * Finds the first line or piece, and returns the bytes that it takes up. Returns 0 if the text
 * holds only the start of one, which is then at most LINE_LIMIT long. With `last`, the end of the
 * text ends a line. A piece never ends inside a UTF-8 character.
 */
size_t line_next(const char *text, size_t length, bool last, struct line *line);

/* Whose lines they are, and how to show that. */
struct label {
    enum log_format format;
    const char *name;
    size_t width;
    enum stream_id stream;
    const char *time; /* NULL for none; JSON needs one */
    bool colour;
};

/* What goes around each line. */
struct style {
    bool json;
    size_t head_length;
    char head[2 * LABEL_LIMIT];
};

void style_init(struct style *style, const struct label *label);

/* How many more bytes, after `held` bytes without a newline, are sure to format into `room`. */
size_t style_intake(const struct style *style, size_t room, size_t held);

/*
 * Appends the lines that line_next finds, and returns the bytes that they took up. `out` must have
 * the room that style_intake asks for. Each line and piece ends with a newline, except that a style
 * with no head leaves a piece open, so that raw output stays as it was.
 */
size_t lines_format(struct buffer *out, const struct style *style, const char *text, size_t length,
                    bool last);
