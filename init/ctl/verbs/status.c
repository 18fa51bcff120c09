/* `status`: the tree, drawn so that what is wrong stands out and says why. */
#include "../verbs.h"

#include "../console.h"
#include "drawing.h"
#include "figures.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define REDRAW_PAUSE (100 * MILLISECOND)

enum {
    STATE_WIDTH = 10,
    UPTIME_WIDTH = 8,
    RESTARTS_WIDTH = 10,
};

static struct buffer *next_clause(struct buffer *detail)
{
    if (detail->length)
        buffer_string(detail, "; ");
    return detail;
}

static void describe_supervisor(struct buffer *detail, const struct node_head *head)
{
    if (head->flags & NODE_REPLICATED)
        buffer_format(next_clause(detail), "%u replica%s", head->children,
                      head->children == 1 ? "" : "s");
    else
        buffer_string(next_clause(detail), head->flags & NODE_DYNAMIC
                                               ? "dynamic"
                                               : WORD_OF(STRATEGY_WORDS, head->strategy));
    if (head->intensity_left != UNLIMITED)
        buffer_format(next_clause(detail), "%u of %u restarts left", head->intensity_left,
                      head->intensity);
}

static void describe(struct buffer *detail, const struct snapshot *snapshot,
                     const struct node_record *node)
{
    const struct node_head *head = &node->head;
    if (*node->note)
        console_tame(next_clause(detail), node->note, strlen(node->note));
    if (head->label == LABEL_DONE && head->ready_at != FOREVER && !head->last_status) {
        buffer_string(next_clause(detail), "took ");
        duration_describe(detail, head->ended_at - head->started_at);
    } else if (head->flags & NODE_HAS_ENDED && *node->last_end) {
        console_tame(next_clause(detail), node->last_end, strlen(node->last_end));
        buffer_string(detail, ", ");
        duration_describe(detail, MAX(snapshot_age(snapshot, head->ended_at), MILLISECOND));
        buffer_string(detail, " ago");
    }
    if (head->next_start_at != FOREVER) {
        buffer_string(next_clause(detail),
                      head->flags & NODE_SCHEDULED ? "next run in " : "next try in ");
        duration_describe(detail, MAX(head->next_start_at - snapshot->summary.now, MILLISECOND));
    }
    if (head->retries_left < head->retries && head->label != LABEL_FAILED)
        buffer_format(next_clause(detail), "%u of %u retries left", head->retries_left,
                      head->retries);
    if (head->flags & NODE_SUPERVISOR)
        describe_supervisor(detail, head);
}

static enum colour colour_of(const struct node_head *head)
{
    static const enum colour COLOURS[] = {
        [LABEL_STARTING] = COLOUR_YELLOW, [LABEL_RUNNING] = COLOUR_GREEN,
        [LABEL_STOPPING] = COLOUR_YELLOW, [LABEL_WAITING] = COLOUR_FAINT,
        [LABEL_STOPPED] = COLOUR_FAINT,   [LABEL_DONE] = COLOUR_NONE,
        [LABEL_FAILED] = COLOUR_RED,
    };
    bool backs_off = head->label == LABEL_WAITING && head->flags & NODE_LAST_FAILED;
    return backs_off || head->flags & NODE_AILING ? COLOUR_RED : COLOURS[head->label];
}

/* As much as fits: whole clauses if possible, else whole words. */
static size_t piece_that_fits(const char *text, size_t room)
{
    size_t length = strlen(text);
    if (length <= room)
        return length;
    const char *end = memrchr(text, ';', room);
    if (end)
        return (size_t)(end - text) + 1;
    end = memrchr(text + 1, ' ', room);
    return end ? (size_t)(end - text) : strcspn(text + 1, " ") + 1;
}

static void draw_below(struct drawing *drawing, const struct node_record *node, const char *text)
{
    while (*text) {
        unsigned indent = drawing_continue(drawing, node);
        size_t length = piece_that_fits(text, MAX(drawing->columns, indent + 20) - indent);
        drawing_colour(drawing, colour_of(&node->head) == COLOUR_RED ? COLOUR_RED : COLOUR_FAINT);
        buffer_append(drawing->out, text, length);
        drawing_colour(drawing, COLOUR_NONE);
        buffer_char(drawing->out, '\n');
        text += length + strspn(text + length, " ");
    }
}

static void draw_figures(struct drawing *drawing, const struct node_head *head, unsigned pid_width)
{
    struct buffer *out = drawing->out;
    const char *state = head->flags & NODE_AILING ? "unhealthy" : label_name(head->label);
    drawing_colour(drawing, colour_of(head));
    buffer_string(out, state);
    drawing_colour(drawing, COLOUR_NONE);
    buffer_repeat(out, ' ', STATE_WIDTH - strlen(state));
    size_t start = out->length;
    if (head->pid)
        buffer_number(out, (uint64_t)head->pid);
    else
        buffer_char(out, '-');
    drawing_pad(drawing, start, pid_width);
    start = out->length;
    if (head->flags & NODE_LIVE)
        duration_describe(out, snapshot_age(drawing->snapshot, head->started_at) / SECOND * SECOND);
    else
        buffer_char(out, '-');
    drawing_pad(drawing, start, UPTIME_WIDTH);
}

static void draw_node(struct drawing *drawing, const struct node_record *node, unsigned pid_width)
{
    struct buffer *out = drawing->out;
    char text[1536];
    struct buffer detail = BUFFER_OVER(text);
    describe(&detail, drawing->snapshot, node);
    size_t used = drawing->name_width + STATE_WIDTH + pid_width + UPTIME_WIDTH + RESTARTS_WIDTH;
    /* In a pipe each node keeps to one line, for grep. */
    bool fits = !drawing->columns || used + detail.length <= drawing->columns;
    drawing_name(drawing, node);
    draw_figures(drawing, &node->head, pid_width);
    size_t start = out->length;
    buffer_number(out, node->head.restarts);
    if (fits && detail.length) {
        drawing_pad(drawing, start, RESTARTS_WIDTH);
        buffer_append(out, detail.data, detail.length);
    }
    buffer_char(out, '\n');
    if (!fits)
        draw_below(drawing, node, buffer_text(&detail));
}

static void draw_tree(struct buffer *out, const struct snapshot *snapshot, bool may_spill)
{
    struct drawing drawing;
    drawing_begin(&drawing, snapshot, out);
    unsigned pid_width = drawing.highest_pid > 99999 ? 9 : 7;
    drawing_colour(&drawing, COLOUR_BOLD);
    buffer_format(out, "%-*s%-*s%-*s%-*sRESTARTS", drawing.name_width, "NAME", STATE_WIDTH, "STATE",
                  pid_width, "PID", UPTIME_WIDTH, "UPTIME");
    drawing_colour(&drawing, COLOUR_NONE);
    buffer_char(out, '\n');
    SNAPSHOT_EACH(at, snapshot) {
        draw_node(&drawing, &at.node, pid_width);
        if (may_spill)
            console_spill(out);
    }
    if (snapshot->summary.is_stopping)
        buffer_string(out, "bonsai is shutting down\n");
}

/* Over the last picture, without a blank screen in between, and cut to the terminal's height. */
static void repaint(struct buffer *picture, unsigned rows)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    const char *line = buffer_text(picture);
    buffer_string(&out, "\033[H");
    for (unsigned row = 2; *line && row < rows; row++) {
        size_t length = strcspn(line, "\n");
        buffer_string(&out, "\033[K");
        buffer_append(&out, line, length + !!line[length]);
        line += length + !!line[length];
    }
    buffer_string(&out, *line ? "\033[K...\n\033[J" : "\033[J");
    console_flush(&out);
}

static void show(const struct snapshot *snapshot, bool as_json, unsigned rows)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    if (as_json)
        figures_write_json(&out, snapshot);
    else
        draw_tree(&out, snapshot, !rows);
    if (rows)
        repaint(&out, rows);
    else
        console_flush(&out);
}

static unsigned terminal_rows(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0 ? 0 : size.ws_row ? size.ws_row : UINT16_MAX;
}

static int watch(const char *name, bool as_json)
{
    for (bool is_first = true;; is_first = false) {
        struct snapshot snapshot = {.call = {.head.flags = REQUEST_FOLLOW, .is_quiet = !is_first}};
        if (!snapshot_take(&snapshot, name, EVERY_LEVEL)) {
            /* To lose sight of bonsai later on is how watching ends. */
            if (!is_first && snapshot.call.status == STATUS_FAILED)
                console_complain(0, "%s", buffer_text(&snapshot.call.error));
            int status = snapshot_free(&snapshot);
            return is_first || status == STATUS_FAILED ? status : STATUS_DONE;
        }
        unsigned rows = as_json ? 0 : terminal_rows();
        if (!is_first && !as_json && !rows)
            console_print("\n");
        show(&snapshot, as_json, rows);
        uint64_t drawn_at = console_now();
        /* A terminal's uptimes and countdowns tick too. */
        snapshot.call.is_quiet = true;
        call_next(&snapshot.call, &(struct frame){0}, rows ? drawn_at + SECOND : FOREVER);
        snapshot_free(&snapshot);
        console_sleep(REDRAW_PAUSE - MIN(console_now() - drawn_at, REDRAW_PAUSE));
    }
}

int verb_status(const struct command_line *line)
{
    if (line->flags[FLAG_WATCH])
        return watch(first_operand(line), line->flags[FLAG_JSON]);
    struct snapshot snapshot = {0};
    if (snapshot_take(&snapshot, first_operand(line), EVERY_LEVEL))
        show(&snapshot, line->flags[FLAG_JSON], 0);
    return snapshot_free(&snapshot);
}
