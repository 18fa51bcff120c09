#include "internal.h"

bool node_is_doomed(const struct node *node)
{
    for (; node; node = node->parent)
        if (node->stale || node->condemned || node->state == STATE_STOPPING)
            return true;
    return false;
}

bool node_is_supervising(const struct node *node)
{
    return node->group && node_is_live(node) && !node_is_doomed(node);
}

bool node_is_scheduled(const struct node *node)
{
    return node->spec->worker && node->spec->worker->schedule.written;
}

/* Scaling to zero is an operator's stop, which keeps the tree up. */
static bool awaits_children(const struct supervisor_spec *rules)
{
    return rules->dynamic || (rules->replicas && !rules->child_count);
}

bool node_is_busy(const struct node *node)
{
    if (!node_is_live(node))
        return node->want != WANT_FINISHED && node->want != WANT_GONE;
    bool settled = node->group && node->state == STATE_UP && !node->stale && !node->condemned;
    return !settled || awaits_children(rules_of(node)) || node->group->counts[TALLY_BUSY];
}

static uint8_t tally_of(const struct node *node)
{
    bool ended = node->want == WANT_FINISHED || node->want == WANT_GONE;
    bool counts = node->role != ROLE_TASK;
    return 1 << TALLY_ALL | node_is_live(node) << TALLY_LIVE | node->pending << TALLY_PENDING |
           node->stale << TALLY_STALE | node_is_busy(node) << TALLY_BUSY |
           (counts && node->spec->policy->significant && node->want == WANT_UP)
               << TALLY_SIGNIFICANT |
           (counts && !ended) << TALLY_UNFINISHED |
           (node->role != ROLE_CONFIGURED && !ended) << TALLY_ADDED;
}

void node_queue(struct core *core, struct node *node)
{
    if (!list_holds(&core->queue, &node->queued))
        list_append(&core->queue, &node->queued);
}

void node_queue_all(struct core *core)
{
    NODE_EACH_BELOW(node, core->root)
        node_queue(core, node);
}

void node_changed(struct core *core, struct node *node)
{
    node_queue(core, node);
    for (; node->parent; node = node->parent) {
        uint8_t tally = tally_of(node);
        if (tally == node->tally)
            return;
        for (int i = 0; i < TALLY_COUNT; i++)
            node->parent->group->counts[i] += (tally >> i & 1) - (node->tally >> i & 1);
        node->tally = tally;
        node_queue(core, node->parent);
    }
}

void node_notify(struct core *core, struct node *node, enum notice_kind kind)
{
    core->host->observe(core, &(struct notice){.kind = kind, .node = node});
}

void node_set_state(struct core *core, struct node *node, enum state state)
{
    struct notice notice = {.kind = NOTICE_STATE, .node = node, .previous = node->state};
    node->state = state;
    node->since = core->now;
    node_set_deadline(core, node, FOREVER);
    node_changed(core, node);
    core->host->observe(core, &notice);
}

void node_set_want(struct core *core, struct node *node, enum want want)
{
    bool differs = node->want != want;
    node->want = want;
    if (!node_is_wanted(node))
        node->pending = false;
    node_changed(core, node);
    if (differs)
        node_notify(core, node, NOTICE_WANT);
}

void node_set_deadline(struct core *core, struct node *node, uint64_t when)
{
    if (when == FOREVER)
        heap_remove(&core->deadlines, &node->deadline);
    else
        heap_set(&core->deadlines, &node->deadline, when);
}

static enum label label_when_down(const struct node *node)
{
    switch (node->want) {
    case WANT_UP:
    case WANT_RESTING:
        break;
    case WANT_HELD:
        return LABEL_STOPPED;
    case WANT_FINISHED:
    case WANT_GONE:
        return node->last.failed ? LABEL_FAILED : LABEL_DONE;
    }
    /* It will start only if every supervisor above it runs, or will. */
    for (const struct node *above = node->parent; above; above = above->parent) {
        bool ends_root = !above->parent && (above->life && !node_is_supervising(above));
        if (above->want != WANT_UP || ends_root)
            return node->last.failed ? LABEL_FAILED : LABEL_STOPPED;
    }
    return LABEL_WAITING;
}

enum label node_label(const struct node *node)
{
    switch (node->state) {
    case STATE_DOWN:
        break;
    case STATE_STARTING:
        return LABEL_STARTING;
    case STATE_UP:
        return node->on_probation ? LABEL_STARTING : LABEL_RUNNING;
    case STATE_STOPPING:
        return LABEL_STOPPING;
    }
    return label_when_down(node);
}

const char *label_name(enum label label)
{
    static const char NAMES[][9] = {
        [LABEL_STARTING] = "starting", [LABEL_RUNNING] = "running", [LABEL_STOPPING] = "stopping",
        [LABEL_WAITING] = "waiting",   [LABEL_STOPPED] = "stopped", [LABEL_DONE] = "done",
        [LABEL_FAILED] = "failed",
    };
    return NAMES[label];
}

uint32_t node_restarts(const struct node *node)
{
    return node->life && !node_is_scheduled(node) ? node->life - 1 : 0;
}
