/* The entrance for facts and wishes. */
#include "internal.h"

#include <errno.h>

static bool counts_as_success(const struct node *node, const struct event *event)
{
    return (event->end == END_EXIT || event->end == END_SIGNAL) &&
           node->life_spec->worker->success[event->status / 64] >> event->status % 64 & 1;
}

static void exited(struct core *core, struct node *node, const struct event *event)
{
    node_ended(core, node,
               (struct outcome){event->end, event->status, !counts_as_success(node, event)});
    if (!event->lingering)
        node_down(core, node);
    else if (node->state != STATE_STOPPING)
        worker_set_stopping(core, node);
}

static void apply_fact(struct core *core, const struct event *event)
{
    struct node *node = event->node;
    if (event->life != node->life || !node_is_live(node))
        return;
    if (event->kind == EVENT_EXITED)
        exited(core, node, event);
    else if (event->kind == EVENT_GONE)
        node_down(core, node);
    else if (node->concluded || node->state == STATE_STOPPING)
        return;
    else if (event->kind == EVENT_UNHEALTHY)
        worker_fail(core, node, END_UNHEALTHY);
    else if (node->state == STATE_STARTING)
        node_set_up(core, node);
}

static void condemn(struct core *core, struct node *node)
{
    node->condemned = node_is_live(node);
    node_changed(core, node);
}

/* An operator's start forgives the failures so far, and waits for no delay. */
static void want_now(struct core *core, struct node *node, enum want want)
{
    if (!node_is_live(node) || node_is_doomed(node))
        node->streak = 0;
    node->not_before = 0;
    node_set_want(core, node, want);
}

static void start(struct core *core, struct node *node)
{
    /* A schedule that was stopped is resumed; one that is resting runs now. */
    bool rests = node_is_scheduled(node) && (node->want == WANT_HELD || node_is_live(node));
    want_now(core, node, rests ? WANT_RESTING : WANT_UP);
}

static void start_subtree(struct core *core, struct node *top)
{
    start(core, top);
    NODE_EACH_CHILD(child, top) {
        bool left_off = child->want == WANT_HELD && child->spec->policy->autostart;
        bool failed = child->want == WANT_FINISHED && child->last.failed;
        if (left_off || failed || child->want == WANT_UP)
            start_subtree(core, child);
    }
}

static int apply_wish(struct core *core, struct node *node, enum event_kind kind)
{
    if (core_is_ending(core))
        return -ESHUTDOWN;
    if (node->retired)
        return -ENOTCONN;
    if (kind == EVENT_REMOVE ? node->role == ROLE_CONFIGURED : !node->parent && kind != EVENT_START)
        return -EPERM;
    if (kind == EVENT_REMOVE || (kind == EVENT_STOP && node->role == ROLE_TASK)) {
        node_retire(core, node);
        condemn(core, node);
        return 0;
    }
    if (kind == EVENT_STOP) {
        if (node->want != WANT_FINISHED || node->last.failed)
            node_set_want(core, node, WANT_HELD);
        condemn(core, node);
        return 0;
    }
    if (node->role == ROLE_TASK)
        return -EPERM;
    if (node->parent && !node_is_supervising(node->parent))
        return -ENOTCONN;
    if (kind == EVENT_START) {
        start_subtree(core, node);
    } else if (kind == EVENT_RESTART) {
        condemn(core, node);
        want_now(core, node, WANT_UP);
    } else if (node->want != WANT_RESTING || node_is_live(node)) {
        return node->want == WANT_HELD ? -ENOTCONN : -EBUSY;
    } else {
        node_set_want(core, node, WANT_UP);
    }
    return 0;
}

void core_start_afresh(struct core *core, uint64_t now)
{
    core->now = now;
    NODE_EACH_BELOW(node, core->root) {
        if (!node->parent || node->retired || node->role != ROLE_CONFIGURED)
            continue;
        node->streak = 0;
        node->not_before = 0;
        node_set_want(core, node, node_first_want(node));
        if (node->parent == core->root)
            node_renew(core, node, 0);
    }
}

void core_hold(struct core *core)
{
    core->holds++;
}

void core_let_go(struct core *core)
{
    core->holds--;
    node_queue(core, core->root);
}

static void shut_down(struct core *core, enum event_kind kind)
{
    core->hurrying |= kind != EVENT_SHUTDOWN;
    core->killing |= kind == EVENT_KILL;
    if (node_is_live(core->root))
        supervisor_end(core, core->root, (struct outcome){.end = END_STOPPED}, NULL);
    else
        core->finished = true;
    if (core->hurrying || core->has_dependent)
        node_queue_all(core);
    core->has_dependent = false;
}

int core_apply(struct core *core, uint64_t now, const struct event *event)
{
    core->now = now;
    switch (event->kind) {
    case EVENT_READY:
    case EVENT_UNHEALTHY:
    case EVENT_EXITED:
    case EVENT_GONE:
        apply_fact(core, event);
        break;
    case EVENT_START:
    case EVENT_STOP:
    case EVENT_RESTART:
    case EVENT_REMOVE:
    case EVENT_DUE:
        return apply_wish(core, event->node, event->kind);
    case EVENT_SHUTDOWN:
    case EVENT_HURRY:
    case EVENT_KILL:
        shut_down(core, event->kind);
        break;
    }
    return 0;
}
