/* The branches of a tree that is drawn one line to a node. */
#pragma once

#include "base/buffer.h"

/* Columns that each level takes. */
enum {
    OUTLINE_INDENT = 3
};

/*
 * Writes what comes before a node's name. The top has depth 0. Bit n of `last` says that the node's
 * ancestor at depth n, or the node itself, is the last of its siblings.
 */
void outline_branch(struct buffer *out, unsigned depth, uint64_t last);
