/* The wishes of a restless operator, and what each entitles the judge to expect. */
#include "allocations.h"
#include "sim.h"

#include <errno.h>
#include <string.h>

enum {
    MOST_NODES_TO_GROW = 40
};

/* A random node that a name would find and that passes the test, or else any such node. */
static struct node *pick(struct sim *sim, bool (*suits)(const struct node *))
{
    uint32_t first = dice_below(&sim->dice, sim->actor_count);
    struct node *any = sim->core.root;
    for (uint32_t i = 0; i < sim->actor_count; i++) {
        struct node *node = &sim->actors[(first + i) % sim->actor_count]->node;
        if (node->retired)
            continue;
        if (suits(node))
            return node;
        any = node;
    }
    return any;
}

static bool is_child(const struct node *node)
{
    return node->parent;
}

static bool is_off(const struct node *node)
{
    return !judge_is_wanted(node);
}

static bool is_added(const struct node *node)
{
    return node->role != ROLE_CONFIGURED;
}

static bool is_supervisor(const struct node *node)
{
    return node->group;
}

static bool is_dynamic(const struct node *node)
{
    return node->group && node->spec->supervisor->dynamic;
}

static bool is_replicated(const struct node *node)
{
    return node->group && node->spec->supervisor->replicated;
}

/* Commands */

static bool is_allowed(const struct sim *sim, const struct node *node, enum event_kind kind)
{
    const struct record *record = record_of(node);
    if (judge_is_ending(sim))
        return false;
    if (kind == EVENT_REMOVE)
        return is_added(node);
    if (kind == EVENT_STOP)
        return node->parent;
    if (!node->parent)
        return kind == EVENT_START;
    if (node->role == ROLE_TASK || !judge_is_supervising(node->parent))
        return false;
    return kind != EVENT_DUE ||
           (node_is_scheduled(node) && !record->held && !record->due && !record->state);
}

static void expect_wanted(struct node *node, bool due)
{
    struct record *record = record_of(node);
    if (!record->state || judge_is_doomed(node))
        record->streak = 0;
    record->held = record->finished = false;
    record->earliest = 0;
    record->due = due && node_is_scheduled(node);
}

static void expect_start(struct node *node)
{
    expect_wanted(node, !record_of(node)->held && !record_of(node)->state);
    NODE_EACH_CHILD(child, node) {
        const struct record *record = record_of(child);
        bool is_left_alone = record->finished ? !record->failure
                             : record->held   ? !child->spec->policy->autostart
                                              : node_is_scheduled(child) && !record->due;
        if (!is_left_alone && !record->leaving)
            expect_start(child);
    }
}

static void command(struct sim *sim, struct node *node, enum event_kind kind)
{
    struct record *record = record_of(node);
    bool allowed = is_allowed(sim, node, kind);
    int result = world_apply(sim, (struct event){.kind = kind, .node = node});
    REQUIRE(sim, node, (result == 0) == allowed, "a command is refused only for a reason");
    if (!allowed)
        return;
    record->urgent |= kind != EVENT_START && kind != EVENT_DUE && record->state != STATE_DOWN;
    if (kind == EVENT_REMOVE || (kind == EVENT_STOP && node->role == ROLE_TASK)) {
        judge_retire(node);
    } else if (kind == EVENT_STOP) {
        record->finished &= !record->failure;
        record->held = !record->finished;
        record->owed = record->due = false;
    } else if (kind == EVENT_START) {
        expect_start(node);
    } else if (kind == EVENT_RESTART) {
        expect_wanted(node, true);
    } else {
        record->due = true;
    }
}

void operator_command(struct sim *sim)
{
    enum event_kind kind = DICE_PICK(&sim->dice, EVENT_START, EVENT_START, EVENT_START, EVENT_STOP,
                                     EVENT_STOP, EVENT_RESTART, EVENT_RESTART, EVENT_REMOVE);
    bool (*suits)(const struct node *) = is_child;
    if (dice_one_in(&sim->dice, 4))
        suits = is_supervisor;
    else if (kind == EVENT_START || kind == EVENT_REMOVE)
        suits = kind == EVENT_START ? is_off : is_added;
    command(sim, pick(sim, suits), kind);
}

void operator_call_schedule(struct sim *sim)
{
    command(sim, pick(sim, node_is_scheduled), EVENT_DUE);
}

void operator_run_command(struct sim *sim)
{
    if (record_of(sim->core.root)->state != STATE_UP || sim->has_dependent)
        return;
    TRACE(sim, "COMMAND starts");
    sim->core.has_dependent = sim->has_dependent = true;
}

void operator_shut_down(struct sim *sim, enum event_kind kind)
{
    sim->has_dependent = false;
    sim->told_to_stop = true;
    sim->hurrying |= kind != EVENT_SHUTDOWN;
    sim->killing |= kind == EVENT_KILL;
    world_apply(sim, (struct event){.kind = kind});
}

/* Dynamic children and tasks */

void operator_add(struct sim *sim)
{
    if (sim->nodes > MOST_NODES_TO_GROW)
        return;
    struct node *parent = pick(sim, dice_one_in(&sim->dice, 4) ? is_supervisor : is_dynamic),
                *added;
    enum role role = dice_one_in(&sim->dice, is_dynamic(parent) ? 4 : 2) ? ROLE_TASK : ROLE_DYNAMIC;
    struct config *config = blueprint_child(parent->spec, role, &sim->dice);
    sim->configs++;
    uint32_t present = 0;
    NODE_EACH_CHILD(child, parent)
        present += is_added(child) && !record_of(child)->leaving;
    bool allowed = !judge_is_ending(sim) && judge_is_supervising(parent) &&
                   (role == ROLE_TASK || is_dynamic(parent)) &&
                   present < parent->spec->supervisor->max_children;
    sim_trace_spec(sim, role == ROLE_TASK ? "task" : "add", config->root);
    world_risk_memory(sim);
    int result = core_add(&sim->core, sim->now, parent, config->root, role, &added);
    bool starved = world_memory_failed();
    TRACE(sim, "under %s: %d", parent->spec->name, result);
    REQUIRE(sim, parent,
            result == 0 ? allowed : !allowed || result == -EEXIST || (starved && result == -ENOMEM),
            "a child is added if it may be");
    world_drop(sim, config);
    audit_shape(sim);
}

/* Reloading and scaling */

static const struct child_spec *rescale(void *context, const struct child_spec *group,
                                        uint32_t count)
{
    struct sim *sim = context;
    struct allocations suspended = allocations;
    allocations_fail_at(0);
    struct config *config = sim->scaled[sim->scaled_count++] = blueprint_scale(group, count);
    allocations = suspended;
    sim->configs++;
    return config->root;
}

static bool starts_anew(const struct plan_step *step)
{
    return step->verb == PLAN_RESTART &&
           !(step->spec->worker && step->spec->worker->schedule.written);
}

static void check_coupling(struct sim *sim, const struct plan *plan, const struct plan_step *step)
{
    const struct node *node = step->node;
    enum strategy strategy = STRATEGY_ONE_FOR_ONE;
    bool in_range = false;
    for (const struct plan_step *other = plan->steps; other < plan->steps + plan->count; other++) {
        if (other->node == node->parent)
            strategy = other->spec->supervisor->strategy;
        if (other->node->parent == node->parent && starts_anew(other) &&
            !record_of(other->node)->held)
            in_range |= strategy == STRATEGY_ONE_FOR_ALL ||
                        (strategy == STRATEGY_REST_FOR_ONE && other < step);
    }
    bool rests = node_is_scheduled(node) && !record_of(node)->due && !record_of(node)->state;
    REQUIRE(sim, node,
            (step->verb == PLAN_COUPLED) == (in_range && judge_follows_restarts(node) && !rests),
            "a reload restarts only what changed, and what is coupled to it");
}

/* While the node still has its old spec. */
static void expect_new_spec(struct node *node, const struct child_spec *spec)
{
    struct record *record = record_of(node);
    bool scheduled = spec->worker && spec->worker->schedule.written;
    bool never_asked_for = record->held && !node->spec->policy->autostart && !record->lives;
    if (never_asked_for || (scheduled != node_is_scheduled(node) && !record->held)) {
        record->held = !spec->policy->autostart;
        record->owed &= !record->held;
        record->finished = record->due = false;
    }
    if (never_asked_for)
        judge_owe(node);
    record->ending |= scheduled && !node_is_scheduled(node) && record->state != STATE_DOWN;
    record->streak_is_unknown |= spec->policy->min_uptime != FOREVER;
}

static void expect_motion(const struct plan_step *step, uint32_t plan_number)
{
    struct node *node = step->node;
    if (starts_anew(step) || step->verb == PLAN_COUPLED)
        NODE_EACH_BELOW(each, node)
            record_of(each)->carried |=
                each->role == ROLE_DYNAMIC && judge_is_supervising(each->parent);
    if (starts_anew(step)) {
        record_of(node)->earliest = record_of(node)->streak = 0;
        record_of(node)->was_ready = false;
        judge_renew(node, 0);
        for (struct node *above = node; above && judge_is_wanted(node); above = above->parent)
            if (record_of(above)->finished)
                judge_renew(above, 0);
    } else if (step->verb == PLAN_COUPLED) {
        judge_renew(node, 0);
    } else if (step->verb == PLAN_ADD) {
        judge_owe(node);
        record_of(node)->added_by = plan_number;
    }
}

static void commit(struct sim *sim, struct plan *plan)
{
    static const char *const VERBS[] = {"keep", "update", "restart", "couple", "add", "remove"};
    struct plan_step steps[2 * MOST_ACTORS];
    size_t count = plan->count;
    memcpy(steps, plan->steps, count * sizeof *steps);
    sim->plans++;
    for (size_t i = 0; i < count; i++)
        if (steps[i].verb < PLAN_ADD && steps[i].verb != PLAN_RESTART)
            check_coupling(sim, plan, &plan->steps[i]);
    for (const struct plan_step *step = steps; step < steps + count; step++) {
        struct record *record = record_of(step->node);
        TRACE(sim, "%s %s", VERBS[step->verb], step->node->spec->name);
        if (step->verb < PLAN_ADD) {
            expect_new_spec(step->node, step->spec);
        } else if (step->verb == PLAN_REMOVE) {
            judge_retire(step->node);
            record->ending |= record->state != STATE_DOWN;
            record->removed_by = sim->plans;
        }
    }
    uint64_t attempts = allocations.attempts;
    core_commit(&sim->core, sim->now, plan);
    REQUIRE(sim, NULL, allocations.attempts == attempts, "a commit allocates nothing");
    for (size_t i = 0; i < count; i++)
        expect_motion(&steps[i], sim->plans);
}

static bool change(struct sim *sim, struct node *top, const struct child_spec *spec)
{
    struct plan plan = {.context = sim, .compare = blueprint_compare, .rescale = rescale};
    sim_trace_spec(sim, top->parent ? "scale" : "reload", spec);
    world_risk_memory(sim);
    int result = core_plan(&sim->core, top, spec, &plan);
    bool starved = world_memory_failed(), commits = result == 0 && !dice_one_in(&sim->dice, 10);
    REQUIRE(sim, top,
            judge_is_ending(sim) ? result == -ESHUTDOWN
                                 : !result || result == -EEXIST || (starved && result == -ENOMEM),
            "a plan is refused only for a reason");
    TRACE(sim, "planned: %d%s", result, commits ? "" : ", and changes nothing");
    if (commits)
        commit(sim, &plan);
    else if (result == 0)
        core_abandon(&sim->core, &plan);
    while (sim->scaled_count)
        world_drop(sim, sim->scaled[--sim->scaled_count]);
    audit_shape(sim);
    return commits;
}

static void expect_fresh_start(struct node *supervisor)
{
    NODE_EACH_CHILD(child, supervisor) {
        struct record *record = record_of(child);
        if (record->leaving)
            continue;
        expect_fresh_start(child);
        if (child->role != ROLE_CONFIGURED)
            continue;
        record->held = !child->spec->policy->autostart;
        record->owed &= !record->held;
        record->finished = record->due = false;
        record->earliest = record->streak = 0;
        if (!supervisor->parent)
            judge_renew(child, 0);
    }
}

static void start_afresh(struct sim *sim)
{
    TRACE(sim, "start afresh");
    uint64_t attempts = allocations.attempts;
    core_start_afresh(&sim->core, sim->now);
    REQUIRE(sim, NULL, allocations.attempts == attempts, "a fresh start allocates nothing");
    expect_fresh_start(sim->core.root);
}

void operator_reload(struct sim *sim)
{
    if (sim->nodes > MOST_NODES_TO_GROW)
        return;
    blueprint_edit(&sim->blueprint, &sim->dice);
    struct config *config = blueprint_build(&sim->blueprint);
    sim->configs++;
    if (change(sim, sim->core.root, config->root)) {
        sim->core.exit_when_idle = sim->blueprint.exit_when_idle;
        if (dice_one_in(&sim->dice, 6))
            start_afresh(sim);
    }
    world_drop(sim, config);
}

void operator_scale(struct sim *sim)
{
    struct node *group = pick(sim, is_replicated);
    if (is_replicated(group) && sim->nodes <= MOST_NODES_TO_GROW)
        change(sim, group, rescale(sim, group->spec, dice_below(&sim->dice, 5)));
}
