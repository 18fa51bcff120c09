/* `timeline`: a bar for each node, from its start until it was ready. */
#include "../verbs.h"

#include "../console.h"
#include "drawing.h"

enum {
    TIME_WIDTH = 8,
    NARROWEST_BARS = 10,
};

struct span {
    uint64_t from, to;
};

static bool is_starting(const struct node_head *head)
{
    return head->ready_at == FOREVER && head->label == LABEL_STARTING;
}

static struct span span_of(const struct snapshot *snapshot, const struct node_head *head)
{
    return (struct span){head->started_at,
                         is_starting(head) ? snapshot->summary.now : head->ready_at};
}

static void write_time(struct drawing *drawing, uint64_t duration)
{
    size_t start = drawing->out->length;
    duration_describe(drawing->out, duration);
    drawing_pad(drawing, start, TIME_WIDTH);
}

static void draw_bar(struct drawing *drawing, const struct node_head *head, struct span own,
                     struct span whole)
{
    unsigned used = drawing->name_width + 2 * TIME_WIDTH + 1;
    unsigned room = MAX(drawing->columns ? drawing->columns : 80, used + NARROWEST_BARS) - used;
    double scale = room / (double)MAX(whole.to - whole.from, 1);
    unsigned from = MIN((unsigned)((double)(own.from - whole.from) * scale), room - 1);
    unsigned to = (unsigned)((double)(MIN(own.to, whole.to) - whole.from) * scale + 0.5);
    bool is_group = head->flags & NODE_SUPERVISOR;
    buffer_repeat(drawing->out, ' ', from);
    drawing_colour(drawing, is_starting(head) ? COLOUR_YELLOW
                            : is_group        ? COLOUR_FAINT
                                              : COLOUR_GREEN);
    for (unsigned i = from; i < MAX(to, from + 1); i++)
        buffer_string(drawing->out, is_group ? "░" : "█");
    buffer_string(drawing->out, is_starting(head) ? "…" : "");
    drawing_colour(drawing, COLOUR_NONE);
}

static void draw_node(struct drawing *drawing, const struct node_record *node, struct span whole)
{
    struct span own = span_of(drawing->snapshot, &node->head);
    drawing_name(drawing, node);
    if (own.from == FOREVER || own.to == FOREVER || own.from < whole.from) {
        buffer_string(drawing->out, label_name(node->head.label));
    } else {
        write_time(drawing, own.from - whole.from);
        write_time(drawing, own.to - own.from);
        if (own.from <= whole.to)
            draw_bar(drawing, &node->head, own, whole);
        else
            buffer_string(drawing->out, node->head.restarts ? "restarted later" : "started later");
    }
    buffer_char(drawing->out, '\n');
}

int verb_timeline(const struct command_line *line)
{
    struct snapshot snapshot = {0};
    if (!snapshot_take(&snapshot, first_operand(line), EVERY_LEVEL))
        return snapshot_free(&snapshot);
    CLEANUP(buffer_free) struct buffer out = {0};
    struct drawing drawing;
    struct span whole = {0};
    drawing_begin(&drawing, &snapshot, &out);
    drawing_colour(&drawing, COLOUR_BOLD);
    buffer_format(&out, "%-*s%-*sTOOK", drawing.name_width, "NAME", TIME_WIDTH, "START");
    drawing_colour(&drawing, COLOUR_NONE);
    buffer_char(&out, '\n');
    SNAPSHOT_EACH(at, &snapshot) {
        if (!at.node.head.depth) {
            whole = span_of(&snapshot, &at.node.head);
            whole.to = MIN(whole.to, snapshot.summary.now);
        }
        draw_node(&drawing, &at.node, whole);
        console_spill(&out);
    }
    console_flush(&out);
    return snapshot_free(&snapshot);
}
