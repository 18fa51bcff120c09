#include "drawing.h"

#include "../console.h"
#include "base/outline.h"

#include <string.h>
#include <unistd.h>

enum {
    NARROWEST_NAMES = 8,
    WIDEST_NAMES = 44, /* a longer one pushes its own line aside, not all the others */
};

static unsigned width_of(const struct node_record *node)
{
    return node->head.depth * OUTLINE_INDENT + (unsigned)strlen(node->name);
}

void drawing_begin(struct drawing *drawing, const struct snapshot *snapshot, struct buffer *out)
{
    *drawing = (struct drawing){snapshot, out, console_columns(STDOUT_FILENO),
                                .has_colour = console_has_colour()};
    unsigned widest = 0;
    SNAPSHOT_EACH(at, snapshot) {
        unsigned width = width_of(&at.node);
        widest = MAX(widest, width);
        drawing->highest_pid = MAX(drawing->highest_pid, at.node.head.pid);
    }
    drawing->name_width = MAX(NARROWEST_NAMES, MIN(widest, WIDEST_NAMES) + 2);
}

void drawing_name(struct drawing *drawing, const struct node_record *node)
{
    uint64_t bit = UINT64_C(1) << node->head.depth;
    drawing->last = node->head.flags & NODE_LAST ? drawing->last | bit : drawing->last & ~bit;
    outline_branch(drawing->out, node->head.depth, drawing->last);
    buffer_string(drawing->out, node->name);
    unsigned width = width_of(node);
    buffer_repeat(drawing->out, ' ', drawing->name_width - MIN(width, drawing->name_width - 1));
}

unsigned drawing_continue(struct drawing *drawing, const struct node_record *node)
{
    for (unsigned level = 1; level <= node->head.depth; level++)
        buffer_string(drawing->out, drawing->last >> level & 1 ? "   " : "│  ");
    buffer_string(drawing->out, node->head.children ? "│  " : "   ");
    return (node->head.depth + 1U) * OUTLINE_INDENT;
}

void drawing_colour(struct drawing *drawing, enum colour colour)
{
    if (drawing->has_colour)
        buffer_format(drawing->out, "\033[%dm", colour);
}

void drawing_pad(struct drawing *drawing, size_t start, unsigned width)
{
    buffer_repeat(drawing->out, ' ', width - MIN(drawing->out->length - start, width - 1));
}
