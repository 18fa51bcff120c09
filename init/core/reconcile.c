/*
 * Brings what is into line with what is wanted, one queued node at a time. It looks only at the
 * present, so no decision can go stale.
 */
#include "internal.h"

/* How long KILL gets before the process is reported as stuck in the kernel. */
#define KILL_PATIENCE (5 * SECOND)

static struct node *first_pending(struct group *group)
{
    if (!group->counts[TALLY_PENDING])
        return NULL;
    while (!node_at(group->start_cursor)->pending)
        group->start_cursor = group->start_cursor->next;
    return node_at(group->start_cursor);
}

static struct node *last_stale(struct group *group)
{
    if (!group->counts[TALLY_STALE])
        return NULL;
    while (!node_at(group->stop_cursor)->stale)
        group->stop_cursor = group->stop_cursor->previous;
    return node_at(group->stop_cursor);
}

static bool is_sequential(const struct node *supervisor)
{
    return rules_of(supervisor)->order == ORDER_SEQUENTIAL;
}

/* Old lives end before new ones begin, unless the children have nothing to do with each other. */
static bool starts_must_wait(const struct node *supervisor)
{
    return supervisor->group->counts[TALLY_STALE] &&
           (is_sequential(supervisor) || rules_of(supervisor)->strategy != STRATEGY_ONE_FOR_ONE);
}

static bool has_turn_to_start(const struct node *node)
{
    struct node *parent = node->parent;
    if (!parent)
        return !node->life;
    if (node->successor || !node_is_supervising(parent))
        return false;
    if (!node->pending)
        return true;
    return !starts_must_wait(parent) &&
           (!is_sequential(parent) || first_pending(parent->group) == node);
}

static bool has_turn_to_stop(const struct core *core, const struct node *node)
{
    if (node->condemned || core->hurrying)
        return true;
    if (core->has_dependent && core_is_ending(core))
        return false;
    return node->stale && (!is_sequential(node->parent) || node->role == ROLE_TASK ||
                           last_stale(node->parent->group) == node);
}

void node_mark_ready(struct node *node)
{
    node->was_ready = true;
    node->pending = false;
}

void node_set_up(struct core *core, struct node *node)
{
    /* The readiness of a life that is about to end does not count for the next. */
    if (!node->stale && !node->condemned)
        node_mark_ready(node);
    uint64_t least = node->spec->policy->min_uptime;
    node->on_probation = least != FOREVER && core->now - node->started_at < least;
    node_set_state(core, node, STATE_UP);
    if (node->on_probation)
        node_set_deadline(core, node, time_add(node->started_at, least));
    /* A live change that came while it was starting applies from now on. */
    if (node->life_spec != node->spec && !node->outdated) {
        node_set_spec(core, &node->life_spec, node->spec);
        node_notify(core, node, NOTICE_RESPECIFIED);
    }
}

/* One that ended the supervisor or the tree is kept until its next start, for the report. */
static void drop_added_children(struct core *core, struct node *supervisor)
{
    NODE_EACH_CHILD(child, supervisor)
        if (child->role != ROLE_CONFIGURED && !child->carried &&
            child != supervisor->group->cause && child != core->root->group->cause)
            node_retire(core, child);
}

/* A supervisor starts as new, except that it remembers what an operator asked for. */
static void reset_children(struct core *core, struct node *supervisor)
{
    supervisor->group->restarts.count = 0;
    supervisor->group->forgotten_failure = 0;
    supervisor->group->cause = NULL;
    drop_added_children(core, supervisor);
    NODE_EACH_CHILD(child, supervisor) {
        child->streak = 0;
        child->not_before = 0;
        child->was_ready = false;
        node_renew(core, child, 0);
        if (child->carried)
            node_queue(core, child);
        child->carried = false;
    }
}

static bool start(struct core *core, struct node *node, struct action *action)
{
    node->life++;
    node->started_at = core->now;
    node->concluded = node->outdated = false;
    node_set_spec(core, &node->life_spec, node->spec);
    if (node->group)
        reset_children(core, node);
    node_set_state(core, node, STATE_STARTING);
    if (node->group)
        return false;
    /* One start answers one call of the schedule. */
    if (node_is_scheduled(node))
        node_set_want(core, node, WANT_RESTING);
    node_set_deadline(core, node, time_add(core->now, node->spec->worker->start_timeout));
    *action = (struct action){ACTION_SPAWN, node};
    return true;
}

static bool reconcile_down(struct core *core, struct node *node, struct action *action)
{
    node_set_deadline(core, node, FOREVER);
    if (node->want == WANT_GONE) {
        node_remove(core, node);
        return false;
    }
    if (!node_is_wanted(node) || core->finished || !has_turn_to_start(node))
        return false;
    /* A schedule waits for its turn like any child, but nobody waits for its runs. */
    if (node->pending && node_is_scheduled(node)) {
        node->pending = false;
        node_changed(core, node);
    }
    if (node->want == WANT_RESTING)
        return false;
    if (node->not_before <= core->now)
        return start(core, node, action);
    node_set_deadline(core, node, node->not_before);
    return false;
}

/* A task that has run out of time gets no more of it. */
static uint64_t stop_timeout_of(const struct node *node)
{
    bool timed_out = node->role == ROLE_TASK && node->last.end == END_START_TIMEOUT;
    return timed_out ? 0 : node->life_spec->worker->stop_timeout;
}

void worker_set_stopping(struct core *core, struct node *node)
{
    node->streak = node_streak(node, core->now);
    node->stop_stage = STOP_ASKED;
    node_set_state(core, node, STATE_STOPPING);
    node_set_deadline(core, node, time_add(core->now, stop_timeout_of(node)));
}

static bool kill_worker(struct core *core, struct node *node, struct action *action)
{
    if (core->killing || stop_timeout_of(node)) {
        core_blame(core, node, 128 + 9);
        if (!core->killing)
            node_notify(core, node, NOTICE_OVERDUE);
    }
    node->stop_stage = STOP_KILLED;
    node_set_deadline(core, node, core->now + KILL_PATIENCE);
    *action = (struct action){ACTION_KILL, node};
    return true;
}

static bool reconcile_worker(struct core *core, struct node *node, struct action *action)
{
    if (node->state != STATE_STOPPING) {
        if (!has_turn_to_stop(core, node))
            return false;
        worker_set_stopping(core, node);
        if (core->killing || !stop_timeout_of(node))
            return kill_worker(core, node, action);
        *action = (struct action){ACTION_STOP, node};
        return true;
    }
    bool overdue = core->now - node->since >= stop_timeout_of(node);
    if (node->stop_stage == STOP_ASKED && (overdue || core->killing))
        return kill_worker(core, node, action);
    if (node->stop_stage == STOP_STUCK && core_is_ending(core)) {
        core_blame(core, node, 128 + 9);
        node_ended(core, node, (struct outcome){END_SIGNAL, 128 + 9, true});
        node_down(core, node);
    }
    return false;
}

static void wake_children(struct core *core, struct node *supervisor)
{
    struct group *group = supervisor->group;
    if (is_sequential(supervisor) && last_stale(group))
        node_queue(core, last_stale(group));
    if (starts_must_wait(supervisor) || !first_pending(group))
        return;
    if (is_sequential(supervisor)) {
        node_queue(core, first_pending(group));
    } else if (group->release_due) {
        group->release_due = false;
        for (struct link *at = group->start_cursor; at; at = at->next)
            if (node_at(at)->pending)
                node_queue(core, node_at(at));
    }
}

/* The last replica to finish ends its group, but scaling down can take that one away. */
static bool has_only_finished_replicas(const struct node *node)
{
    return rules_of(node)->replicated && rules_of(node)->child_count &&
           !node->group->counts[TALLY_UNFINISHED] && node_is_supervising(node);
}

static void reconcile_supervisor(struct core *core, struct node *node)
{
    const uint32_t *counts = node->group->counts;
    if (has_turn_to_stop(core, node))
        supervisor_end(core, node, (struct outcome){.end = END_STOPPED}, NULL);
    wake_children(core, node);
    if (node->state == STATE_STARTING && !counts[TALLY_PENDING]) {
        node_set_up(core, node);
    } else if (node->state == STATE_STOPPING && !counts[TALLY_LIVE]) {
        drop_added_children(core, node);
        node_ended(core, node, node->last);
        node_down(core, node);
    } else if (!node->parent && core->exit_when_idle && !core->holds && !node_is_busy(node)) {
        supervisor_end_spent(core, node, END_IDLE);
    } else if (has_only_finished_replicas(node)) {
        supervisor_end_spent(core, node, END_SHUT_ITSELF_DOWN);
    }
}

static bool reconcile(struct core *core, struct node *node, struct action *action)
{
    if (!node_is_live(node))
        return reconcile_down(core, node, action);
    if (!node->group)
        return reconcile_worker(core, node, action);
    reconcile_supervisor(core, node);
    return false;
}

static void expire(struct core *core, struct node *node)
{
    node_set_deadline(core, node, FOREVER);
    node_queue(core, node);
    switch (node->state) {
    case STATE_DOWN:
        break;
    case STATE_STARTING:
        worker_fail(core, node, END_START_TIMEOUT);
        break;
    case STATE_UP:
        node->on_probation = false;
        node->streak = 0;
        node_notify(core, node, NOTICE_STABLE);
        break;
    case STATE_STOPPING:
        if (node->stop_stage == STOP_KILLED) {
            node->stop_stage = STOP_STUCK;
            node_notify(core, node, NOTICE_STUCK);
        }
        break;
    }
}

uint64_t core_deadline(const struct core *core)
{
    if (core->queue.first)
        return 0;
    return core->deadlines.top ? core->deadlines.top->key : FOREVER;
}

bool core_next(struct core *core, uint64_t now, struct action *action)
{
    core->now = now;
    while (core_deadline(core) <= now) {
        if (!core->queue.first) {
            expire(core, CONTAINER_OF(core->deadlines.top, struct node, deadline));
            continue;
        }
        struct node *node = CONTAINER_OF(core->queue.first, struct node, queued);
        list_remove(&core->queue, &node->queued);
        if (reconcile(core, node, action))
            return true;
    }
    if (!core->finished || core->finish_told)
        return false;
    core->finish_told = true;
    *action = (struct action){ACTION_FINISH, core->root};
    return true;
}
