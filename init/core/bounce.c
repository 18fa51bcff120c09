/* Marks what must stop and start again. Reconciling does the stopping and starting. */
#include "internal.h"

void node_mark_pending(struct core *core, struct node *node)
{
    if (node->want != WANT_UP || node_is_scheduled(node) || node->role != ROLE_CONFIGURED)
        return;
    struct group *group = node->parent->group;
    /* Ranges are marked from first to last, so the usual case leaves the cursor where it is. */
    const struct node *before = node_at(node->sibling.previous);
    if (!group->counts[TALLY_PENDING])
        group->start_cursor = &node->sibling;
    else if (!before || !before->pending)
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
    group->stop_cursor = group->counts[TALLY_STALE] ? group->children.last : &node->sibling;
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
    if (node->role == ROLE_TASK)
        return false;
    if (node->want == WANT_RESTING)
        return node_is_live(node);
    return node->want == WANT_UP || (node->want == WANT_FINISHED && !is_temporary(node));
}

void bounce(struct core *core, struct node *node, uint64_t not_before)
{
    enum strategy strategy = rules_of(node->parent)->strategy;
    if (strategy == STRATEGY_ONE_FOR_ONE) {
        node->not_before = not_before;
        return;
    }
    struct node *first = strategy == STRATEGY_ONE_FOR_ALL ? node_first_child(node->parent) : node;
    for (struct node *member = first; member; member = node_at(member->sibling.next)) {
        if (!node_follows_restarts(member))
            continue;
        /* A temporary child gets one chance, which it has not had while it is pending. */
        if (member != node && is_temporary(member) && !member->pending) {
            node_set_want(core, member, WANT_FINISHED);
            node_mark_stale(core, member);
        } else {
            node_renew(core, member, not_before);
        }
    }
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
