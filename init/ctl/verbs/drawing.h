/* What the pictures of a tree share: the column of names, and colour. */
#pragma once

#include "../snapshot.h"

struct drawing {
    const struct snapshot *snapshot;
    struct buffer *out;
    unsigned columns; /* 0 if stdout is no terminal */
    bool has_colour;
    unsigned name_width;
    int32_t highest_pid;
    uint64_t last; /* as outline_branch takes it */
};

enum colour {
    COLOUR_NONE = 0,
    COLOUR_BOLD = 1,
    COLOUR_FAINT = 2,
    COLOUR_RED = 31,
    COLOUR_GREEN = 32,
    COLOUR_YELLOW = 33,
};

void drawing_begin(struct drawing *drawing, const struct snapshot *snapshot, struct buffer *out);

/* Its branch and name, padded. The nodes must come in order. */
void drawing_name(struct drawing *drawing, const struct node_record *node);

/* The branches that pass a further line of that node. Returns their width. */
unsigned drawing_continue(struct drawing *drawing, const struct node_record *node);

/* Holds until the next colour. */
void drawing_colour(struct drawing *drawing, enum colour colour);

/* Pads what was written since `start` to `width`, and leaves at least one space. */
void drawing_pad(struct drawing *drawing, size_t start, unsigned width);
