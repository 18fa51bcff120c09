#include "base/outline.h"

void outline_branch(struct buffer *out, unsigned depth, uint64_t last)
{
    for (unsigned level = 1; level <= depth; level++) {
        bool is_last = level < 64 && last >> level & 1;
        if (level == depth)
            buffer_string(out, is_last ? "└─ " : "├─ ");
        else
            buffer_string(out, is_last ? "   " : "│  ");
    }
}
