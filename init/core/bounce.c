/* Marks what must stop and start again. Reconciling does the stopping and starting. */
#include "internal.h"

void node_mark_pending(struct core *core, struct node *node)
{
    if (!node_is_wanted(node) || node->role != ROLE_CONFIGURED)
        return;
    struct group *group = node->parent->group;
    group->start_cursor = group->children.first;
    group->release_due = true;
    node->pending = true;
    node_changed(core, node);
}

void node_mark_stale(struct core *core, struct node *node)
{
    if (!node_is_live(node))
        return;
    struct group *group = node->parent->group;
    group->stop_cursor = group->children.last;
    node->stale = true;
    node_changed(core, node);
}

void node_renew(struct core *core, struct node *node, uint64_t not_before)
{
    if (node->want == WANT_FINISHED) {
        node->streak = 0;
        node_set_want(core, node, node_first_want(node));
    }
    node->not_before = MAX(node->not_before, not_before);
    node_mark_stale(core, node);
    node_mark_pending(core, node);
}

static bool is_temporary(const struct node *node)
{
    return node->spec->policy->restart == RESTART_TEMPORARY && !node_is_scheduled(node);
}

bool node_follows_restarts(const struct node *node)
{
    return node->role != ROLE_TASK &&
           (node_is_wanted(node) || (node->want == WANT_FINISHED && !is_temporary(node)));
}

static void take_along(struct core *core, struct node *sibling, uint64_t not_before)
{
    /* A temporary child gets one chance, which it has not had while it is pending. */
    if (sibling->want == WANT_UP && is_temporary(sibling) && !sibling->pending)
        node_set_want(core, sibling, WANT_FINISHED);
    if (node_follows_restarts(sibling))
        node_renew(core, sibling, not_before);
    else
        node_mark_stale(core, sibling);
}

void bounce(struct core *core, struct node *node, uint64_t not_before)
{
    enum strategy strategy = rules_of(node->parent)->strategy;
    if (strategy == STRATEGY_ONE_FOR_ONE) {
        node->not_before = not_before;
        /* The siblings after it do not wait out the retries of one that they can do without. */
        node->pending &= node->spec->policy->critical;
        return;
    }
    struct group *group = node->parent->group;
    struct link *cursor = group->start_cursor;
    struct node *first = strategy == STRATEGY_ONE_FOR_ALL ? node_first_child(node->parent) : node;
    uint32_t pending = 0;
    for (struct node *member = first; member; member = node_at(member->sibling.next)) {
        if (member == node)
            node_renew(core, member, not_before);
        else if (member->role != ROLE_TASK)
            take_along(core, member, not_before);
        pending += member->pending;
    }
    /* So the children before the range are never walked. */
    group->start_cursor = pending == group->counts[TALLY_PENDING] ? &first->sibling : cursor;
}

void supervisor_end(struct core *core, struct node *supervisor, struct outcome verdict,
                    struct node *cause)
{
    if (supervisor->state == STATE_STOPPING)
        return;
    supervisor->streak = node_streak(supervisor, core->now);
    supervisor->last = verdict;
    supervisor->group->cause = cause;
    NODE_EACH_CHILD(child, supervisor)
        node_mark_stale(core, child);
    node_set_state(core, supervisor, STATE_STOPPING);
    /* Workers that KILL did not end are now left behind. */
    if (!supervisor->parent)
        node_queue_all(core);
}
