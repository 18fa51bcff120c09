#include "figures.h"

#include "../console.h"
#include "base/json.h"

void figures_write_seconds(struct buffer *out, uint64_t duration)
{
    buffer_number(out, duration / SECOND);
    buffer_char(out, '.');
    for (uint64_t place = SECOND / 10; place >= MILLISECOND; place /= 10)
        buffer_char(out, (char)('0' + duration / place % 10));
}

/* Writes null unless the value is known. If it is, the caller writes it. */
static bool key(struct buffer *out, const char *name, bool is_known)
{
    buffer_string(out, ",\"");
    buffer_string(out, name);
    buffer_string(out, is_known ? "\":" : "\":null");
    return is_known;
}

static void put_text(struct buffer *out, const char *name, const char *text)
{
    if (key(out, name, text && *text))
        json_string(out, text);
}

static void put_number(struct buffer *out, const char *name, bool is_known, uint64_t number)
{
    if (key(out, name, is_known))
        buffer_number(out, number);
}

static void put_seconds(struct buffer *out, const char *name, bool is_known, uint64_t duration)
{
    if (key(out, name, is_known))
        figures_write_seconds(out, duration);
}

static void put_truth(struct buffer *out, const char *name, bool truth)
{
    key(out, name, true);
    buffer_string(out, truth ? "true" : "false");
}

static void write_node(struct buffer *out, const struct snapshot *snapshot, const struct cursor *at)
{
    const struct node_head *head = &at->node.head;
    bool has_ended = head->flags & NODE_HAS_ENDED;
    buffer_string(out, "{\"name\":");
    json_string(out, at->node.name);
    put_text(out, "kind", record_kind(&at->node));
    put_text(out, "parent", at->parent);
    put_text(out, "state", label_name(head->label));
    put_number(out, "pid", head->pid, (uint64_t)head->pid);
    put_number(out, "restarts", true, head->restarts);
    put_seconds(out, "uptime", head->flags & NODE_LIVE, snapshot_age(snapshot, head->started_at));
    put_number(out, "last_status", has_ended, head->last_status);
    put_text(out, "last_exit", at->node.last_end);
    put_seconds(out, "next_start", head->next_start_at != FOREVER,
                head->next_start_at - snapshot->summary.now);
    put_number(out, "retries_left", head->retries_left != UNLIMITED, head->retries_left);
    if (head->flags & NODE_SUPERVISOR) {
        put_text(out, "strategy", WORD_OF(STRATEGY_WORDS, head->strategy));
        put_number(out, "intensity_left", head->intensity_left != UNLIMITED, head->intensity_left);
    } else {
        put_truth(out, "unhealthy", head->flags & NODE_AILING);
        put_text(out, "note", at->node.note);
        put_truth(out, "task", head->flags & NODE_TASK);
    }
    buffer_char(out, '}');
}

void figures_write_json(struct buffer *out, const struct snapshot *snapshot)
{
    SNAPSHOT_EACH(at, snapshot) {
        buffer_char(out, at.node.head.depth ? ',' : '[');
        write_node(out, snapshot, &at);
        console_spill(out);
    }
    buffer_string(out, "]\n");
}
