#include "figures.h"

#include "base/json.h"
#include "base/text.h"
#include "console.h"
#include "verbs.h"

#include <string.h>

const char *strategy_word(enum strategy strategy)
{
    static const char *const WORDS[] = {[STRATEGY_ONE_FOR_ONE] = "one_for_one",
                                        [STRATEGY_ONE_FOR_ALL] = "one_for_all",
                                        [STRATEGY_REST_FOR_ONE] = "rest_for_one"};
    return WORDS[strategy];
}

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
        put_text(out, "strategy", strategy_word(head->strategy));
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

int verb_count(const struct command_line *line)
{
    struct snapshot snapshot = {0};
    if (!snapshot_take(&snapshot, first_operand(line), 1))
        return snapshot_free(&snapshot);
    uint32_t active = 0, supervisors = 0, specs = 0;
    bool is_supervisor = false;
    SNAPSHOT_EACH(at, &snapshot) {
        const struct node_head *head = &at.node.head;
        is_supervisor |= head->flags & NODE_SUPERVISOR;
        specs += head->depth;
        active += head->depth && head->flags & NODE_LIVE;
        supervisors += head->depth && head->flags & NODE_SUPERVISOR;
    }
    snapshot_free(&snapshot);
    if (!is_supervisor)
        return console_complain(STATUS_FAILED, "%s is not a supervisor", first_operand(line));
    console_print(line->flags[FLAG_JSON]
                      ? "{\"active\":%u,\"workers\":%u,\"supervisors\":%u,\"specs\":%u}\n"
                      : "active %u\nworkers %u\nsupervisors %u\nspecs %u\n",
                  active, specs - supervisors, supervisors, specs);
    return STATUS_DONE;
}

/* As in OTP's PartitionSupervisor, an integer picks a replica directly, and the rest are hashed. */
static uint32_t owner_of(const char *word, uint32_t count)
{
    const char *digits = word + (*word == '-');
    if (!*digits || digits[strspn(digits, "0123456789")])
        return text_hash(word) % count;
    uint64_t remainder = 0;
    for (; *digits; digits++)
        remainder = (remainder * 10 + (uint64_t)(*digits - '0')) % count;
    return (uint32_t)remainder;
}

int verb_route(const struct command_line *line)
{
    const char *name = line->operands[0];
    struct snapshot snapshot = {0};
    struct cursor group = {0};
    bool found = snapshot_take(&snapshot, name, 0) && snapshot_next(&snapshot, &group);
    int status = snapshot_free(&snapshot);
    if (!found)
        return status;
    if (!(group.node.head.flags & NODE_REPLICATED) || !group.node.head.children)
        return console_complain(STATUS_FAILED, "%s has no replicas", name);
    console_print("%s.%u\n", name, owner_of(line->operands[1], group.node.head.children));
    return STATUS_DONE;
}
