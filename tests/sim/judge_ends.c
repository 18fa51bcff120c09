#include "sim.h"

/* One life's end, as the contract sees it. */
struct ending {
    struct node *node;
    enum end end;
    uint8_t status;
    bool failed;
};

void judge_leave_up(struct sim *sim, struct node *node)
{
    struct record *record = record_of(node);
    if (record->state == STATE_UP && !record->concluded &&
        sim->now - record->up_at >= node->spec->policy->delay.reset_after)
        record->streak = 0;
}

void judge_blame(struct sim *sim, uint8_t status)
{
    struct record *root = record_of(sim->core.root);
    if (root->state == STATE_STOPPING && !root->ends_itself && !root->verdict)
        root->verdict = status;
}

const struct record *judge_first_failure(const struct node *supervisor, bool significant_only)
{
    const struct record *first = NULL;
    NODE_EACH_CHILD(child, supervisor) {
        const struct record *found = record_of(child);
        if (!found->finished || found->leaving)
            found = significant_only ? NULL : judge_first_failure(child, false);
        if (found && found->failure && (!significant_only || child->spec->policy->significant) &&
            (!first || found->ended_at < first->ended_at))
            first = found;
    }
    return first;
}

static struct ending observe_end(struct sim *sim, struct node *node)
{
    const struct record *record = record_of(node);
    const struct event *event = sim->event;
    enum end end = node->last.end;
    if (node->group) {
        REQUIRE(sim, node, node->last.status == record->verdict,
                "a supervisor's status is that of its first cause");
        return (struct ending){node, end, record->verdict, record->verdict != 0};
    }
    if (event && event->kind == EVENT_EXITED) {
        bool fine =
            event->end <= END_SIGNAL && node->life_spec->worker->success[event->status / 64] &
                                            UINT64_C(1) << event->status % 64;
        return (struct ending){node, event->end, event->status, !fine};
    }
    if (actor_of(node)->process.killed)
        return (struct ending){node, END_SIGNAL, 137, true};
    REQUIRE(sim, node, !judge_is_doomed(node), "a doomed worker keeps its turn to stop");
    REQUIRE(sim, node,
            event || (record->state == STATE_STARTING &&
                      sim->now - record->started_at >= node->life_spec->worker->start_timeout),
            "a life ends for a reason");
    return (struct ending){node, event ? END_UNHEALTHY : END_START_TIMEOUT, 1, true};
}

static bool is_passed_on(const struct ending *ending)
{
    const struct policy_spec *policy = ending->node->spec->policy;
    return ending->end == END_GAVE_UP && rules_above(ending->node)->intensity == UNSET &&
           policy->restart != RESTART_TEMPORARY && policy->critical;
}

static bool is_one_shot(const struct node *node)
{
    return !node->group && node->life_spec->worker->ready.kind == PROBE_EXIT;
}

static bool must_not_be_hidden(const struct ending *ending)
{
    const struct node *node = ending->node;
    bool significant = node->spec->policy->significant;
    if (node->group)
        return significant || is_passed_on(ending);
    significant |= rules_above(node)->replicated && node->parent->spec->policy->significant;
    return (significant || is_one_shot(node)) && node->role == ROLE_CONFIGURED &&
           !node_is_scheduled(node);
}

static enum sequel after_finishing(const struct node *node)
{
    const struct supervisor_spec *rules = rules_above(node);
    bool is_awaited = record_of(node->parent)->state == STATE_STARTING;
    for (const struct link *later = node->sibling.next; later; later = later->next)
        is_awaited |= rules->order == ORDER_SEQUENTIAL && record_of(node_at(later))->owed;
    if (is_awaited && record_of(node)->owed && !record_of(node)->was_ready &&
        node->spec->policy->critical)
        return SEQUEL_SUPERVISOR_GIVES_UP;
    bool last_significant = true, last = true;
    NODE_EACH_CHILD(other, node->parent) {
        if (other == node || other->role == ROLE_TASK)
            continue;
        last &= record_of(other)->finished || record_of(other)->leaving;
        last_significant &= !other->spec->policy->significant || !judge_is_wanted(other);
    }
    bool completes = node->spec->policy->significant && rules->auto_shutdown &&
                     (rules->auto_shutdown == AUTO_SHUTDOWN_ANY || last_significant);
    return completes || (rules->replicated && last) ? SEQUEL_SUPERVISOR_SHUTS_DOWN
                                                    : SEQUEL_FINISHED;
}

static bool take_restart(struct sim *sim, const struct node *node)
{
    const struct supervisor_spec *rules = rules_above(node);
    struct record *parent = record_of(node->parent);
    if (rules->intensity >= UNSET)
        return true;
    uint32_t recent = 0;
    for (uint32_t i = 0; i < parent->restart_count; i++)
        if (sim->now - parent->restarts[i] <= rules->period)
            parent->restarts[recent++] = parent->restarts[i];
    if (recent >= rules->intensity)
        return false;
    parent->restarts[recent] = sim->now;
    parent->restart_count = recent + 1;
    return true;
}

static enum sequel after_retrying(struct sim *sim, struct ending *ending, bool too_soon)
{
    struct node *node = ending->node;
    struct record *record = record_of(node);
    const struct policy_spec *policy = node->spec->policy;
    bool did_its_job = !ending->failed && sim->now - record->started_at >= SECOND;
    record->streak = record->streak_is_unknown ? node->streak
                     : did_its_job             ? 0
                                               : record->streak + 1;
    REQUIRE(sim, node, record->streak || !too_soon, "an exit within min_uptime is a failure");
    if (record->streak <= policy->retries)
        return take_restart(sim, node) ? SEQUEL_RESTART : SEQUEL_SUPERVISOR_GIVES_UP;
    ending->failed = true;
    return policy->critical ? SEQUEL_SUPERVISOR_GIVES_UP : after_finishing(node);
}

static bool type_restarts(const struct ending *ending)
{
    const struct node *node = ending->node;
    enum restart_type type = node->spec->policy->restart;
    if (ending->end == END_SHUT_ITSELF_DOWN && node->spec->supervisor->replicated)
        return false;
    bool unclean =
        node->group ? ending->end == END_GAVE_UP && record_of(node)->owed : ending->failed;
    return type == RESTART_PERMANENT || (type == RESTART_TRANSIENT && unclean);
}

static enum sequel expected_sequel(struct sim *sim, struct ending *ending)
{
    struct node *node = ending->node;
    struct record *record = record_of(node);
    const struct policy_spec *policy = node->spec->policy;
    if ((node->group || is_one_shot(node)) && !ending->failed) {
        record->was_ready = true;
        record->owed = false;
    }
    if (node_is_scheduled(node))
        return SEQUEL_NEXT_RUN;
    bool is_first = record->lives == 1;
    if (node->role == ROLE_TASK || (node->role == ROLE_DYNAMIC && is_first && !record->was_ready))
        return SEQUEL_FINISHED;
    if ((ending->end == END_CANNOT_RUN && is_first && policy->critical &&
         policy->min_uptime == FOREVER) ||
        is_passed_on(ending))
        return SEQUEL_SUPERVISOR_GIVES_UP;
    bool too_soon = policy->min_uptime != FOREVER &&
                    (sim->now - record->started_at < policy->min_uptime ||
                     ending->end == END_CANNOT_RUN || ending->end == END_SETUP_FAILED);
    ending->failed |= too_soon;
    return too_soon || type_restarts(ending) ? after_retrying(sim, ending, too_soon)
                                             : after_finishing(node);
}

static void check_delay(struct sim *sim, const struct node *node)
{
    const struct delay_spec *delay = &node->spec->policy->delay;
    const struct record *record = record_of(node);
    if (node->spec->policy->min_uptime != FOREVER && !record->streak) {
        REQUIRE(sim, node, node->not_before <= MAX(sim->now, record->started_at + delay->min),
                "a proven worker waits no longer than the shortest delay from its start");
        return;
    }
    uint64_t wait = delay->first_at_once ? 0 : delay->min;
    for (uint32_t failure = 2; failure <= record->streak; failure++)
        wait = failure == 2 && delay->first_at_once
                   ? delay->min
                   : MIN(wait * (uint64_t)delay->factor + delay->step, delay->max);
    uint64_t spread = (uint64_t)((double)wait * delay->jitter),
             actual = node->not_before - sim->now;
    REQUIRE(sim, node, actual >= wait - spread && actual <= wait + spread,
            "the delay follows its series");
}

static void restart_range(struct sim *sim, struct node *node)
{
    enum strategy strategy = rules_above(node)->strategy;
    check_delay(sim, node);
    record_of(node)->earliest = node->not_before;
    if (strategy == STRATEGY_ONE_FOR_ONE) {
        record_of(node)->owed &= node->spec->policy->critical;
        return;
    }
    bool in_range = strategy == STRATEGY_ONE_FOR_ALL;
    NODE_EACH_CHILD(member, node->parent) {
        struct record *record = record_of(member);
        in_range |= member == node;
        if (!in_range || member->role == ROLE_TASK)
            continue;
        record->finished |= member != node && judge_is_wanted(member) && !record->owed &&
                            member->spec->policy->restart == RESTART_TEMPORARY &&
                            !node_is_scheduled(member);
        record->ending |= record->state != STATE_DOWN;
        if (judge_follows_restarts(member))
            judge_renew(member, node->not_before);
    }
}

static void finish(struct node *node)
{
    struct record *record = record_of(node), *parent = record_of(node->parent);
    record->owed = false;
    record->finished = node->role == ROLE_CONFIGURED;
    record->leaving = !record->finished;
    if (node->role == ROLE_DYNAMIC && node->spec->policy->significant && record->was_ready)
        parent->forgotten_failure = parent->forgotten_failure ?: record->failure;
}

static uint8_t shutdown_status(const struct node *node)
{
    const struct supervisor_spec *rules = rules_above(node);
    if (rules->auto_shutdown == AUTO_SHUTDOWN_ANY)
        return record_of(node)->failure;
    const struct record *first = judge_first_failure(node->parent, !rules->replicated);
    if (first)
        return first->failure;
    return (rules->replicated ? 0 : record_of(node->parent)->forgotten_failure)
               ?: record_of(node)->failure;
}

static void end_supervisor(struct sim *sim, struct node *supervisor, uint8_t status)
{
    record_of(supervisor)->ends_itself = true;
    record_of(supervisor)->verdict = status;
    judge_begin_stopping(sim, supervisor);
}

void judge_conclusion(struct sim *sim, const struct notice *notice)
{
    struct node *node = notice->node;
    struct record *record = record_of(node);
    REQUIRE(sim, node, record->state != STATE_DOWN && !record->concluded, "a life ends once");
    if (!node->group && actor_of(node)->process.killed && !sim->event)
        judge_blame(sim, 137);
    struct ending ending = observe_end(sim, node);
    bool asked = record->state == STATE_STOPPING && !record->ends_itself;
    bool doomed =
        asked || record->ending || record->urgent || !node->parent || judge_is_doomed(node->parent);
    judge_leave_up(sim, node);
    enum sequel sequel = doomed ? SEQUEL_NONE : expected_sequel(sim, &ending);
    REQUIRE(sim, node, notice->sequel == sequel, "what follows an end is what the rules say");
    uint8_t failure =
        ending.failed || sequel == SEQUEL_SUPERVISOR_GIVES_UP ? ending.status ?: 1 : 0;
    if (doomed && node->parent && must_not_be_hidden(&ending))
        judge_blame(sim, failure);
    record->failure = asked ? 0 : failure;
    record->ended_at = sim->now;
    record->timed_out = node->role == ROLE_TASK && ending.end == END_START_TIMEOUT;
    record->concluded = record->urgent = true;

    if (sequel == SEQUEL_RESTART)
        restart_range(sim, node);
    if (sequel == SEQUEL_FINISHED || sequel == SEQUEL_SUPERVISOR_SHUTS_DOWN)
        finish(node);
    if (sequel == SEQUEL_SUPERVISOR_SHUTS_DOWN)
        end_supervisor(sim, node->parent, shutdown_status(node));
    if (sequel == SEQUEL_SUPERVISOR_GIVES_UP)
        end_supervisor(sim, node->parent, failure);
}
