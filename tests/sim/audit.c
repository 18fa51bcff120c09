/* Compares the core's books with a recount, and finds work that it has forgotten. */
#include "sim.h"

static enum want expected_want(const struct node *node)
{
    const struct record *record = record_of(node);
    if (record->leaving)
        return WANT_GONE;
    if (record->finished || record->held)
        return record->finished ? WANT_FINISHED : WANT_HELD;
    return node_is_scheduled(node) && !record->due ? WANT_RESTING : WANT_UP;
}

static void audit_group(struct sim *sim, const struct node *node)
{
    const struct group *group = node->group;
    uint32_t counts[TALLY_COUNT] = {0};
    bool start_is_behind = false, stop_is_behind = !group->stop_cursor;
    NODE_EACH_CHILD(child, node) {
        const struct record *record = record_of(child);
        bool ended = record->finished || record->leaving, is_task = child->role == ROLE_TASK;
        counts[TALLY_ALL]++;
        counts[TALLY_LIVE] += record->state != STATE_DOWN;
        counts[TALLY_PENDING] += record->owed;
        counts[TALLY_STALE] += record->ending;
        counts[TALLY_BUSY] += judge_is_busy(child);
        counts[TALLY_SIGNIFICANT] +=
            child->spec->policy->significant && judge_is_wanted(child) && !is_task;
        counts[TALLY_UNFINISHED] += !ended && !is_task;
        counts[TALLY_ADDED] += !ended && child->role != ROLE_CONFIGURED;
        start_is_behind |= group->start_cursor == &child->sibling;
        REQUIRE(sim, child, !record->owed || start_is_behind, "the start cursor skips nobody");
        REQUIRE(sim, child, !record->ending || !stop_is_behind, "the stop cursor skips nobody");
        stop_is_behind |= group->stop_cursor == &child->sibling;
    }
    REQUIRE(sim, node, stop_is_behind, "the stop cursor is on a child");
    for (int i = 0; i < TALLY_COUNT; i++)
        REQUIRE(sim, node, group->counts[i] == counts[i], "the counts equal a recount");
}

void audit_books(struct sim *sim)
{
    for (uint32_t i = 0; i < sim->actor_count; i++) {
        const struct node *node = &sim->actors[i]->node;
        const struct record *record = record_of(node);
        REQUIRE(sim, node, node->state == record->state, "its state is as announced");
        REQUIRE(sim, node, node->want == expected_want(node), "what is wanted of it is known");
        REQUIRE(sim, node, node->pending == record->owed, "it is pending if a start is owed");
        REQUIRE(sim, node, node->stale == record->ending, "it is stale if its life must end");
    }
    for (uint32_t i = 0; i < sim->actor_count; i++)
        if (sim->actors[i]->node.group)
            audit_group(sim, &sim->actors[i]->node);
}

static uint32_t audit_subtree(struct sim *sim, const struct node *node, bool leaving)
{
    leaving |= record_of(node)->leaving;
    REQUIRE(sim, node, (core_find(&sim->core, node->spec->name) == node) != leaving,
            "a name finds the one node that holds it");
    const struct supervisor_spec *rules = node->spec->supervisor;
    uint32_t listed = 0, count = 1;
    NODE_EACH_CHILD(child, node) {
        count += audit_subtree(sim, child, leaving);
        if (child->role != ROLE_CONFIGURED || record_of(child)->leaving)
            continue;
        REQUIRE(sim, child, listed < rules->child_count, "it is in its supervisor's spec");
        const struct child_spec *spec = &rules->children[listed++];
        bool was_scaled = spec->supervisor && spec->supervisor->replicated &&
                          spec->name[0] == child->spec->name[0];
        REQUIRE(sim, child, child->spec == spec || was_scaled, "children are in the spec's order");
    }
    REQUIRE(sim, node, !rules || listed == rules->child_count, "it has all its spec's children");
    return count;
}

void audit_shape(struct sim *sim)
{
    const struct node *root = sim->core.root;
    REQUIRE(sim, root, audit_subtree(sim, root, false) == sim->nodes, "every node is in the tree");
    REQUIRE(sim, root, sim->core.names.count == sim->nodes, "every node has its name");
}

static void require_wake_up(struct sim *sim, const struct node *node, uint64_t when)
{
    REQUIRE(sim, node, when > sim->now, "what is due has been done");
    REQUIRE(sim, node, core_deadline(&sim->core) <= when, "what is not yet due has a deadline");
}

static bool something_is_leaving(const struct sim *sim)
{
    for (uint32_t i = 0; i < sim->actor_count; i++)
        if (sim->actors[i]->record.leaving)
            return true;
    return false;
}

static void audit_down(struct sim *sim, const struct node *node)
{
    const struct record *record = record_of(node);
    REQUIRE(sim, node, !record->leaving, "a removed node leaves once it is down");
    if (!node->parent) {
        REQUIRE(sim, node, sim->finished, "a root that is down has finished");
        return;
    }
    if (!judge_is_wanted(node) || !judge_has_turn(node) ||
        (node->successor && something_is_leaving(sim)))
        return;
    if (node_is_scheduled(node))
        REQUIRE(sim, node, !record->owed, "a schedule takes its turn");
    if (record->due || !node_is_scheduled(node))
        require_wake_up(sim, node, record->earliest);
}

static void audit_worker(struct sim *sim, const struct node *node)
{
    const struct record *record = record_of(node);
    if (record->state == STATE_STOPPING && !actor_of(node)->process.killed)
        require_wake_up(sim, node, sim->killing ? 0 : record->kill_at);
    else if (record->state == STATE_STOPPING && judge_is_ending(sim))
        require_wake_up(sim, node, record->killed_at + KILL_PATIENCE);
    if (judge_is_doomed(node))
        return;
    if (record->state == STATE_STARTING)
        require_wake_up(sim, node,
                        time_add(record->started_at, node->life_spec->worker->start_timeout));
    else
        REQUIRE(sim, node, node->life_spec == node->spec || node_is_scheduled(node),
                "a running worker is on the newest spec");
    REQUIRE(sim, node,
            node_is_scheduled(node) || node->life_spec->origin.line == node->spec->origin.line,
            "a changed command restarts its worker");
}

static void audit_supervisor(struct sim *sim, const struct node *node)
{
    enum state state = record_of(node)->state;
    bool waits = false;
    NODE_EACH_CHILD(child, node)
        waits |= state == STATE_STARTING ? record_of(child)->owed
                                         : record_of(child)->state != STATE_DOWN;
    REQUIRE(sim, node, state == STATE_UP || waits, "a supervisor waits only for its children");
    REQUIRE(sim, node, judge_is_doomed(node) || !judge_has_spent_replicas(node),
            "a group ends with its replicas");
    REQUIRE(sim, node, node->parent || !sim->core.exit_when_idle || judge_is_busy(node),
            "an idle tree ends");
}

void audit_rest(struct sim *sim)
{
    for (uint32_t i = 0; i < sim->actor_count; i++) {
        const struct node *node = &sim->actors[i]->node;
        enum state state = record_of(node)->state;
        if (state == STATE_STARTING || state == STATE_UP)
            REQUIRE(sim, node, !judge_may_stop(sim, node), "a stop comes when its turn does");
        if (state == STATE_DOWN)
            audit_down(sim, node);
        else if (node->group)
            audit_supervisor(sim, node);
        else
            audit_worker(sim, node);
    }
}
