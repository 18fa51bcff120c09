/* `restart --rolling`: the client takes the steps, so to interrupt it is to halt the roll. */
#include "../verbs.h"

#include "../console.h"
#include "../snapshot.h"
#include "base/text.h"

#define PROOF (1 * SECOND)

struct sighting {
    uint64_t now;
    uint64_t lives; /* of the node and all below it, so that any restart shows */
    bool is_well;
    struct error trouble;
};

/* A roll passes over what an operator has stopped, and what does not stay up anyway. */
static bool is_left_out(const struct node_head *head)
{
    return head->depth && (head->label == LABEL_STOPPED ||
                           head->flags & (NODE_TASK | NODE_SCHEDULED | NODE_RETIRED));
}

static int end_call(struct call *call, struct buffer *why)
{
    buffer_string(why, buffer_text(&call->error));
    return call_end(call);
}

/* Only a failure after `since` counts. */
static int look_at(const char *name, uint64_t since, struct sighting *sighting, struct buffer *why)
{
    struct snapshot snapshot = {.call.is_quiet = true};
    *sighting = (struct sighting){.is_well = true};
    if (!snapshot_take(&snapshot, name, EVERY_LEVEL))
        return end_call(&snapshot.call, why);
    sighting->now = snapshot.summary.now;
    SNAPSHOT_EACH(at, &snapshot) {
        const struct node_head *head = &at.node.head;
        if (is_left_out(head))
            continue;
        bool has_failed = head->flags & NODE_LAST_FAILED && head->ended_at > since;
        if (has_failed || head->flags & NODE_AILING)
            error_set(&sighting->trouble, 0, " (%s)", has_failed ? at.node.last_end : at.node.note);
        sighting->lives += head->life;
        sighting->is_well &=
            (head->label == LABEL_RUNNING || head->label == LABEL_DONE) && !*sighting->trouble.text;
    }
    return snapshot_free(&snapshot);
}

static int restart_and_prove(const char *name, struct buffer *why)
{
    struct call call = {.head.operation = OP_RESTART, .is_quiet = true};
    struct sighting before, ready, after;
    int status = look_at(name, FOREVER, &before, why);
    if (status != STATUS_DONE)
        return status;
    call_begin(&call, &name, 1);
    call_await(&call);
    if ((status = end_call(&call, why)) != STATUS_DONE ||
        (status = look_at(name, before.now, &ready, why)) != STATUS_DONE)
        return status;
    console_sleep(PROOF);
    if ((status = look_at(name, before.now, &after, why)) != STATUS_DONE)
        return status;
    if (!after.is_well || after.lives != ready.lives) {
        buffer_format(why, "%s did not stay up for 1s%s", name, after.trouble.text);
        return STATUS_FAILED;
    }
    console_print("restarted %s\n", name);
    return STATUS_DONE;
}

static bool has_left(const char *group, const char *name)
{
    struct snapshot snapshot = {.call.is_quiet = true};
    bool is_missing = snapshot_take(&snapshot, group, 1);
    if (is_missing)
        SNAPSHOT_EACH(at, &snapshot)
            is_missing &= at.node.head.flags & NODE_RETIRED || !text_equal(at.node.name, name);
    snapshot_free(&snapshot);
    return is_missing;
}

/* A child that is scaled away or removed meanwhile is passed over. */
static int take_step(const char *group, const struct node_record *node)
{
    CLEANUP(buffer_free) struct buffer why = {0};
    int status = restart_and_prove(node->name, &why);
    if (status == STATUS_DONE || (node->head.depth && has_left(group, node->name)))
        return STATUS_DONE;
    console_complain(status, "%s", buffer_text(&why));
    if (node->head.depth)
        console_complain(status, "halted at %s; those after it were not touched", node->name);
    return status;
}

int restart_rolling(const char *name)
{
    struct snapshot snapshot = {0};
    if (!snapshot_take(&snapshot, name, 1))
        return snapshot_free(&snapshot);
    int status = STATUS_DONE;
    SNAPSHOT_EACH(at, &snapshot) {
        const struct node_head *head = &at.node.head;
        bool is_group = !head->depth && head->flags & NODE_SUPERVISOR;
        if (is_group && !(head->flags & NODE_LIVE))
            status = console_complain(STATUS_FAILED, "%s is not running", name);
        else if (!is_group && !is_left_out(head))
            status = take_step(name, &at.node);
        if (status != STATUS_DONE)
            break;
    }
    snapshot_free(&snapshot);
    return status;
}
