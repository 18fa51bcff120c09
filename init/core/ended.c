/* What follows when a life ends: nothing, a restart, the node's end, or its supervisor's. */
#include "internal.h"

/* A permanent child that succeeds after this long is doing its job, not crashing in a loop. */
#define HONEST_RUN SECOND

struct ruling {
    enum sequel sequel;
    enum give_up_reason reason;
};

static struct ruling give_up(enum give_up_reason reason)
{
    return (struct ruling){.sequel = SEQUEL_SUPERVISOR_GIVES_UP, .reason = reason};
}

static uint8_t failing_status(const struct node *node)
{
    return node->last.status ? node->last.status : 1;
}

void core_blame(struct core *core, struct node *node, uint8_t status)
{
    struct node *root = core->root;
    if (root->state != STATE_STOPPING || root->last.end != END_STOPPED || root->last.failed)
        return;
    root->last.status = status;
    root->last.failed = true;
    root->group->cause = node;
}

/* Without an intensity a supervisor has no budget for a nested one that gave up. */
static bool passes_on(const struct node *node)
{
    return node->last.end == END_GAVE_UP && rules_of(node->parent)->intensity == UNSET &&
           node->spec->policy->restart != RESTART_TEMPORARY && node->spec->policy->critical;
}

/* Its failure is one that a stop of the whole tree must not hide. */
static bool work_was_cut_short(const struct node *node)
{
    if (node->group)
        return passes_on(node) || node->spec->policy->significant;
    const struct node *parent = node->parent;
    bool significant = node->spec->policy->significant ||
                       (rules_of(parent)->replicated && parent->spec->policy->significant);
    return node->role == ROLE_CONFIGURED && !node_is_scheduled(node) &&
           (significant || node->life_spec->worker->ready.kind == PROBE_EXIT);
}

static bool ended_too_soon(const struct core *core, const struct node *node)
{
    uint64_t least = node->spec->policy->min_uptime;
    bool never_ran = node->last.end == END_CANNOT_RUN || node->last.end == END_SETUP_FAILED;
    return least != FOREVER && (never_ran || core->now - node->started_at < least);
}

static bool needs_restart(const struct node *node)
{
    /* Its replicas have each been restarted as far as they may. */
    if (node->last.end == END_SHUT_ITSELF_DOWN && rules_of(node)->replicated)
        return false;
    switch (node->spec->policy->restart) {
    case RESTART_PERMANENT:
        return true;
    case RESTART_TRANSIENT:
        /* As in OTP, a supervisor that ends itself ends cleanly, unless it failed to start. */
        return node->group ? node->last.end == END_GAVE_UP && node->pending : node->last.failed;
    case RESTART_TEMPORARY:
        break;
    }
    return false;
}

/* Its supervisor's start, or a later sibling's, depends on its getting ready. */
static bool holds_others_up(const struct node *node)
{
    const struct node *parent = node->parent;
    if (parent->state == STATE_STARTING)
        return true;
    if (rules_of(parent)->order != ORDER_SEQUENTIAL || parent->group->counts[TALLY_PENDING] == 1)
        return false;
    const struct link *later = node->sibling.next;
    while (later && !node_at(later)->pending)
        later = later->next;
    return later;
}

static struct ruling rule_on_finishing(const struct node *node)
{
    if (node->pending && !node->was_ready && node->spec->policy->critical && holds_others_up(node))
        return give_up(GAVE_UP_NEVER_READY);
    const struct supervisor_spec *rules = rules_of(node->parent);
    const uint32_t *counts = node->parent->group->counts;
    bool significant = node->spec->policy->significant;
    bool completes = (significant && rules->auto_shutdown == AUTO_SHUTDOWN_ANY) ||
                     (significant && rules->auto_shutdown == AUTO_SHUTDOWN_ALL &&
                      counts[TALLY_SIGNIFICANT] == 1) ||
                     (rules->replicated && counts[TALLY_UNFINISHED] == 1);
    return (struct ruling){completes ? SEQUEL_SUPERVISOR_SHUTS_DOWN : SEQUEL_FINISHED, 0};
}

static bool ran_honestly(const struct core *core, const struct node *node)
{
    if (node->spec->policy->min_uptime == FOREVER)
        return !node->last.failed && core->now - node->started_at >= HONEST_RUN;
    return !ended_too_soon(core, node) && !(node->last.failed && node->state == STATE_STARTING);
}

static struct ruling rule_on_restarting(struct core *core, struct node *node)
{
    const struct policy_spec *policy = node->spec->policy;
    node->streak = ran_honestly(core, node) ? 0 : MIN(node->streak + 1, UNSET - 1);
    if (node->streak > policy->retries) {
        node->last.failed = true;
        return policy->critical ? give_up(GAVE_UP_RETRIES) : rule_on_finishing(node);
    }
    if (!budget_charge(node->parent, core->now))
        return give_up(GAVE_UP_INTENSITY);
    return (struct ruling){.sequel = SEQUEL_RESTART};
}

static struct ruling rule(struct core *core, struct node *node)
{
    if (node_is_scheduled(node))
        return (struct ruling){.sequel = SEQUEL_NEXT_RUN};
    /* Whoever added it hears of the failure; the supervisor is not charged. */
    if (node->role == ROLE_TASK ||
        (node->role == ROLE_DYNAMIC && node->life == 1 && !node->was_ready))
        return (struct ruling){.sequel = SEQUEL_FINISHED};
    /* With `min_uptime`, every kind of failed start counts against `retries`. */
    if (node->last.end == END_CANNOT_RUN && node->life == 1 && node->spec->policy->critical &&
        node->spec->policy->min_uptime == FOREVER)
        return give_up(GAVE_UP_CANNOT_RUN);
    if (passes_on(node))
        return give_up(GAVE_UP_PASSED_ON);
    bool too_soon = ended_too_soon(core, node);
    node->last.failed |= too_soon;
    if (too_soon || needs_restart(node))
        return rule_on_restarting(core, node);
    return rule_on_finishing(node);
}

static void restart(struct core *core, struct node *node)
{
    const struct policy_spec *policy = node->spec->policy;
    if (policy->min_uptime != FOREVER && node->streak == 0)
        bounce(core, node, time_add(node->started_at, policy->delay.min));
    else
        bounce(core, node, time_add(core->now, budget_delay(core, node)));
}

static void finish(struct core *core, struct node *node)
{
    struct group *group = node->parent->group;
    if (node->role == ROLE_DYNAMIC && node->spec->policy->significant && node->last.failed &&
        node->was_ready && !group->forgotten_failure)
        group->forgotten_failure = failing_status(node);
    if (node->role == ROLE_CONFIGURED)
        node_set_want(core, node, WANT_FINISHED);
    else
        node_retire(core, node);
}

/* Among the descendants that have ended for good, or among the significant children alone. */
static struct node *first_failure(const struct node *supervisor, bool significant_only)
{
    struct node *first = NULL;
    NODE_EACH_CHILD(child, supervisor) {
        struct node *found = NULL;
        if (significant_only && !child->spec->policy->significant)
            continue;
        if (child->want == WANT_FINISHED)
            found = child->last.failed ? child : NULL;
        else if (child->group && !significant_only)
            found = first_failure(child, false);
        if (found && (!first || found->ended_at < first->ended_at))
            first = found;
    }
    return first;
}

static void end_because_of(struct core *core, struct node *supervisor, enum end end,
                           struct node *cause)
{
    bool failed = end == END_GAVE_UP || (cause && cause->last.failed);
    supervisor_end(core, supervisor,
                   (struct outcome){end, failed ? failing_status(cause) : 0, failed}, cause);
}

void supervisor_end_spent(struct core *core, struct node *supervisor, enum end end)
{
    end_because_of(core, supervisor, end, first_failure(supervisor, false));
}

static void shut_down_supervisor(struct core *core, struct node *node)
{
    const struct supervisor_spec *rules = rules_of(node->parent);
    struct node *failure = rules->auto_shutdown == AUTO_SHUTDOWN_ANY
                               ? NULL
                               : first_failure(node->parent, !rules->replicated);
    uint8_t forgotten = node->parent->group->forgotten_failure;
    if (!failure && forgotten && rules->auto_shutdown == AUTO_SHUTDOWN_ALL)
        supervisor_end(core, node->parent, (struct outcome){END_SHUT_ITSELF_DOWN, forgotten, true},
                       NULL);
    else
        end_because_of(core, node->parent, END_SHUT_ITSELF_DOWN, failure ? failure : node);
}

static void carry_out(struct core *core, struct node *node, struct ruling ruling)
{
    switch (ruling.sequel) {
    case SEQUEL_NONE:
    case SEQUEL_NEXT_RUN:
        break;
    case SEQUEL_RESTART:
        restart(core, node);
        break;
    case SEQUEL_FINISHED:
        finish(core, node);
        break;
    case SEQUEL_SUPERVISOR_SHUTS_DOWN:
        finish(core, node);
        shut_down_supervisor(core, node);
        break;
    case SEQUEL_SUPERVISOR_GIVES_UP:
        node->last.failed = true;
        node->parent->group->reason = ruling.reason;
        end_because_of(core, node->parent, END_GAVE_UP, node);
        break;
    }
}

void node_ended(struct core *core, struct node *node, struct outcome outcome)
{
    if (node->concluded)
        return;
    /* A supervisor is always stopping by now; what counts is whether it was told to. */
    bool asked = node->group ? outcome.end == END_STOPPED : node->state == STATE_STOPPING;
    bool doomed =
        !node->parent || asked || node->stale || node->condemned || node_is_doomed(node->parent);
    node->streak = node_streak(node, core->now);
    node->concluded = true;
    node->ended_at = core->now;
    node->last = outcome;

    struct ruling ruling = {.sequel = SEQUEL_NONE};
    if (!doomed) {
        /* For a one-shot or a group of them, success is readiness. */
        bool one_shot = node->group || node->life_spec->worker->ready.kind == PROBE_EXIT;
        if (one_shot && !outcome.failed)
            node_mark_ready(node);
        ruling = rule(core, node);
    } else if (node->parent && outcome.failed && work_was_cut_short(node)) {
        core_blame(core, node, failing_status(node));
    }
    /* To die of a stop is no failure, unless that has just become the tree's. */
    if (asked && core->root->group->cause != node)
        node->last.failed = false;
    node->condemned = true;
    carry_out(core, node, ruling);
    node_changed(core, node);
    core->host->observe(
        core, &(struct notice){.kind = NOTICE_CONCLUDED, .node = node, .sequel = ruling.sequel});
}

void worker_fail(struct core *core, struct node *node, enum end end)
{
    if (!node_is_doomed(node))
        node_ended(core, node, (struct outcome){end, 1, true});
}

void node_down(struct core *core, struct node *node)
{
    node->stale = node->condemned = node->on_probation = false;
    node_set_state(core, node, STATE_DOWN);
    if (node->role == ROLE_TASK)
        node_retire(core, node);
    if (!node->parent)
        core->finished = true;
}

bool core_is_ending(const struct core *core)
{
    return core->finished || core->root->state == STATE_STOPPING;
}

int core_status(const struct core *core)
{
    return core->root->last.status;
}
