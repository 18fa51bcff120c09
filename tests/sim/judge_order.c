#include "sim.h"

#include <string.h>

static bool is_live(const struct node *node)
{
    return record_of(node)->state != STATE_DOWN;
}

bool judge_is_doomed(const struct node *node)
{
    const struct record *record = record_of(node);
    return record->ending || record->urgent || record->state == STATE_STOPPING ||
           (node->parent && judge_is_doomed(node->parent));
}

bool judge_is_supervising(const struct node *node)
{
    return node->group && is_live(node) && !judge_is_doomed(node);
}

bool judge_is_ending(const struct sim *sim)
{
    const struct record *root = record_of(sim->core.root);
    return sim->told_to_stop || root->state == STATE_STOPPING || root->concluded;
}

bool judge_is_wanted(const struct node *node)
{
    const struct record *record = record_of(node);
    return !record->held && !record->finished && !record->leaving;
}

bool judge_is_busy(const struct node *node)
{
    const struct record *record = record_of(node);
    if (!is_live(node))
        return !record->finished && !record->leaving;
    const struct supervisor_spec *rules = node->spec->supervisor;
    if (!rules || record->state != STATE_UP || record->ending || record->urgent)
        return true;
    NODE_EACH_CHILD(child, node)
        if (judge_is_busy(child))
            return true;
    return rules->dynamic || (rules->replicas && !rules->child_count);
}

bool judge_has_spent_replicas(const struct node *node)
{
    NODE_EACH_CHILD(child, node)
        if (child->role != ROLE_TASK && !record_of(child)->finished && !record_of(child)->leaving)
            return false;
    return node->spec->supervisor->replicated && node->spec->supervisor->child_count;
}

bool judge_has_turn(const struct node *node)
{
    if (!judge_is_supervising(node->parent))
        return false;
    if (!record_of(node)->owed)
        return true;
    bool in_order = rules_above(node)->order == ORDER_SEQUENTIAL, is_earlier = true;
    bool coupled = in_order || rules_above(node)->strategy != STRATEGY_ONE_FOR_ONE;
    NODE_EACH_CHILD(sibling, node->parent) {
        is_earlier &= sibling != node;
        if ((coupled && record_of(sibling)->ending) ||
            (in_order && is_earlier && record_of(sibling)->owed))
            return false;
    }
    return true;
}

bool judge_may_stop(const struct sim *sim, const struct node *node)
{
    if (record_of(node)->urgent || sim->hurrying)
        return true;
    if (!node->parent)
        return sim->told_to_stop;
    if (sim->has_dependent && judge_is_ending(sim))
        return false;
    if (rules_above(node)->order == ORDER_SEQUENTIAL && node->role != ROLE_TASK)
        for (const struct link *later = node->sibling.next; later; later = later->next)
            if (record_of(node_at(later))->ending)
                return false;
    return record_of(node)->ending;
}

bool judge_follows_restarts(const struct node *node)
{
    const struct record *record = record_of(node);
    return node->role != ROLE_TASK && !record->held && !record->leaving &&
           !(record->finished && node->spec->policy->restart == RESTART_TEMPORARY);
}

void judge_owe(struct node *node)
{
    record_of(node)->owed |= judge_is_wanted(node) && node->role == ROLE_CONFIGURED;
}

void judge_renew(struct node *node, uint64_t earliest)
{
    struct record *record = record_of(node);
    if (record->finished && !record->leaving) {
        record->finished = false;
        record->held = !node->spec->policy->autostart;
        record->streak = 0;
    }
    record->earliest = MAX(record->earliest, earliest);
    record->ending |= is_live(node);
    judge_owe(node);
}

void judge_retire(struct node *node)
{
    record_of(node)->leaving = true;
    record_of(node)->owed = false;
}

/* The core sends no notice when a schedule's turn comes. */
void judge_schedules(struct sim *sim)
{
    NODE_EACH_BELOW(node, sim->core.root) {
        if (record_of(node)->owed && !node->pending && node_is_scheduled(node)) {
            REQUIRE(sim, node, judge_has_turn(node), "a schedule waits for its turn");
            record_of(node)->owed = false;
        }
    }
}

static void begin_supervising(struct node *node)
{
    record_of(node)->restart_count = record_of(node)->forgotten_failure = 0;
    NODE_EACH_CHILD(child, node) {
        struct record *record = record_of(child);
        if (child->role != ROLE_CONFIGURED && !record->carried)
            judge_retire(child);
        record->carried = false;
        record->earliest = record->streak = 0;
        record->was_ready = false;
        judge_renew(child, 0);
    }
}

static void begin_starting(struct sim *sim, struct node *node)
{
    struct record *record = record_of(node);
    REQUIRE(sim, node, !judge_is_ending(sim), "nothing starts in a tree that is ending");
    REQUIRE(sim, node, judge_is_wanted(node), "only what is wanted starts");
    REQUIRE(sim, node, record->due || !node_is_scheduled(node), "a run starts only when due");
    REQUIRE(sim, node, sim->now >= record->earliest, "nothing starts before its delay");
    REQUIRE(sim, node, !node->parent || judge_has_turn(node), "a child starts in its turn");
    REQUIRE(sim, node, node->life_spec == node->spec, "a start takes the newest spec");
    for (uint32_t i = 0; record->added_by && i < sim->actor_count; i++)
        REQUIRE(sim, node, sim->actors[i]->record.removed_by != record->added_by,
                "what a reload adds waits for what it removes");
    record->lives++;
    record->started_at = sim->now;
    record->concluded = record->due = record->ends_itself = false;
    record->verdict = 0;
    if (node->group)
        begin_supervising(node);
}

static void become_ready(struct sim *sim, struct node *node)
{
    struct record *record = record_of(node);
    REQUIRE(sim, node, node->group || actor_of(node)->process.said_ready, "it said it was ready");
    NODE_EACH_CHILD(child, node)
        REQUIRE(sim, child, !record_of(child)->owed, "a supervisor is ready after its children");
    record->up_at = sim->now;
    if (!record->ending && !record->urgent) {
        record->owed = false;
        record->was_ready = true;
    }
}

static uint64_t time_to_stop(const struct node *node)
{
    return record_of(node)->timed_out ? 0 : node->life_spec->worker->stop_timeout;
}

void judge_begin_stopping(struct sim *sim, struct node *node)
{
    struct record *record = record_of(node);
    judge_leave_up(sim, node);
    record->state = STATE_STOPPING;
    NODE_EACH_CHILD(child, node)
        record_of(child)->ending |= is_live(child);
    if (node->group)
        record->failure = record->verdict;
    else
        record->kill_at = time_add(sim->now, time_to_stop(node));
}

static void hear_stopping(struct sim *sim, struct node *node)
{
    /* A child's end is causing this. Its notice comes next, and is judged first. */
    NODE_EACH_CHILD(child, node)
        if (child->concluded && !record_of(child)->concluded)
            return;
    if (!node->group || node->last.end == END_STOPPED) {
        REQUIRE(sim, node, judge_may_stop(sim, node), "a child stops in its turn");
    } else {
        bool idle = !node->parent && sim->core.exit_when_idle && !judge_is_busy(node);
        REQUIRE(sim, node, idle || judge_has_spent_replicas(node), "it has nothing left to run");
        const struct record *first = judge_first_failure(node, false);
        record_of(node)->ends_itself = true;
        record_of(node)->verdict = first ? first->failure : 0;
    }
    judge_begin_stopping(sim, node);
}

static void go_down(struct sim *sim, struct node *node)
{
    struct record *record = record_of(node);
    const struct process *process = &actor_of(node)->process;
    REQUIRE(sim, node, record->concluded, "every life has an outcome");
    if (process->stage != PROCESS_NONE) {
        REQUIRE(sim, node,
                judge_is_ending(sim) && process->killed &&
                    sim->now >= record->killed_at + KILL_PATIENCE,
                "a worker is down only when its processes are gone");
        judge_blame(sim, 137);
    }
    NODE_EACH_CHILD(child, node) {
        REQUIRE(sim, child, !is_live(child), "a supervisor outlives its children");
        /* One that is named as a cause may stay until the next start. */
        if (child->role != ROLE_CONFIGURED && !record_of(child)->carried &&
            child->want == WANT_GONE)
            judge_retire(child);
    }
    record->ending = record->urgent = false;
    if (node->role == ROLE_TASK)
        judge_retire(node);
}

void judge_state(struct sim *sim, const struct notice *notice)
{
    struct node *node = notice->node;
    enum state previous = record_of(node)->state;
    REQUIRE(sim, node, notice->previous == previous, "every change of state is announced");
    REQUIRE(sim, node, node->state != previous && (node->state > previous || !node->state),
            "a life only moves forwards");
    REQUIRE(sim, node, previous != STATE_DOWN || node->state == STATE_STARTING, "a life starts");
    switch (node->state) {
    case STATE_STARTING:
        begin_starting(sim, node);
        break;
    case STATE_UP:
        become_ready(sim, node);
        break;
    case STATE_STOPPING:
        hear_stopping(sim, node);
        return;
    case STATE_DOWN:
        go_down(sim, node);
        break;
    }
    record_of(node)->state = node->state;
}

static void judge_spawn(struct sim *sim, const struct node *node)
{
    for (uint32_t i = 0; i < sim->actor_count; i++) {
        const struct actor *other = sim->actors[i];
        REQUIRE(sim, node,
                other->process.stage == PROCESS_NONE ||
                    strcmp(other->node.spec->name, node->spec->name) != 0,
                "there are never two copies of a name");
    }
}

void judge_action(struct sim *sim, const struct action *action)
{
    const struct node *node = action->node;
    struct record *record = record_of(node);
    const struct process *process = &actor_of(node)->process;
    REQUIRE(sim, node, !sim->finished, "nothing follows the finish");
    switch (action->kind) {
    case ACTION_SPAWN:
        judge_spawn(sim, node);
        break;
    case ACTION_STOP:
        REQUIRE(sim, node,
                record->state == STATE_STOPPING && process->stage == PROCESS_RUNNING &&
                    !process->asked && !process->killed,
                "a running process is asked to stop once");
        break;
    case ACTION_KILL:
        REQUIRE(sim, node, process->stage != PROCESS_NONE && !process->killed, "one KILL");
        REQUIRE(sim, node,
                record->state == STATE_STOPPING && (sim->killing || sim->now >= record->kill_at),
                "KILL waits for the stop_timeout");
        record->killed_at = sim->now;
        if (sim->killing || time_to_stop(node))
            judge_blame(sim, 137);
        break;
    case ACTION_FINISH:
        REQUIRE(sim, node, judge_is_ending(sim) && !is_live(node), "the tree finishes last");
        REQUIRE(sim, node, core_status(&sim->core) == record->verdict,
                "the exit status is that of the first cause");
        sim->finished = true;
        break;
    }
}
