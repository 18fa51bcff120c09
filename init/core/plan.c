#include "core/plan.h"

#include "internal.h"

#include <errno.h>
#include <stdlib.h>

static int add_step(struct plan *plan, enum plan_verb verb, struct node *node,
                    const struct child_spec *spec)
{
    if (plan->count == plan->capacity) {
        size_t capacity = 2 * plan->capacity + 16;
        struct plan_step *steps = reallocarray(plan->steps, capacity, sizeof *steps);
        if (!steps)
            return -ENOMEM;
        plan->steps = steps;
        plan->capacity = capacity;
    }
    plan->steps[plan->count++] = (struct plan_step){.verb = verb, .node = node, .spec = spec};
    return 0;
}

static int plan_addition(struct core *core, struct plan *plan, struct node *parent,
                         const struct child_spec *spec)
{
    struct node *node = node_build(core, parent, spec);
    if (node && add_step(plan, PLAN_ADD, node, spec) == 0)
        return 0;
    if (node)
        node_discard(core, node);
    return -ENOMEM;
}

/* It has ended for good, but would not have under its new `restart`. */
static bool is_revived(const struct node *node, const struct child_spec *spec)
{
    enum restart_type type = spec->policy->restart;
    return node->want == WANT_FINISHED && !node->group && type != node->spec->policy->restart &&
           (type == RESTART_PERMANENT || (type == RESTART_TRANSIENT && node->last.failed));
}

static int plan_update(struct core *core, struct plan *plan, struct node *node,
                       const struct child_spec *spec)
{
    enum plan_verb verb = plan->compare(node->spec, spec);
    if (spec->worker && node_is_scheduled(node) != (spec->worker->schedule.written != NULL))
        verb = PLAN_RESTART;
    if (is_revived(node, spec))
        verb = PLAN_RESTART;
    if (!node->parent)
        verb = MIN(verb, PLAN_UPDATE);
    int result = node_reserve(core, node, spec);
    return result < 0 ? result : add_step(plan, verb, node, spec);
}

static bool was_scaled(const struct supervisor_spec *before, const struct supervisor_spec *after)
{
    return before && after && before->replicated && after->replicated &&
           before->replicas == after->replicas && before->child_count != after->child_count;
}

static int plan_child(struct core *core, struct plan *plan, struct node *parent,
                      const struct child_spec *spec)
{
    struct node *node = core_find(core, spec->name);
    if (!node || node->parent != parent || node->role != ROLE_CONFIGURED ||
        !node->group != !spec->supervisor)
        return plan_addition(core, plan, parent, spec);
    if (was_scaled(node->spec->supervisor, spec->supervisor))
        spec = plan->rescale(plan->context, spec, node->spec->supervisor->child_count);
    return spec ? plan_update(core, plan, node, spec) : -ENOMEM;
}

/* A changed worker that is stopped or scheduled starts nothing now, so it disturbs nobody. */
static bool restarts_now(const struct plan_step *step)
{
    return step->verb == PLAN_RESTART && step->node->want != WANT_HELD &&
           !(step->spec->worker && step->spec->worker->schedule.written);
}

static bool is_disturbed(const struct node *node)
{
    return node_follows_restarts(node) && (node->want != WANT_RESTING || node_is_live(node));
}

static void couple(struct plan_step *children, size_t count, enum strategy strategy)
{
    size_t first = 0;
    while (first < count && !restarts_now(&children[first]))
        first++;
    if (first == count || strategy == STRATEGY_ONE_FOR_ONE)
        return;
    for (size_t i = strategy == STRATEGY_ONE_FOR_ALL ? 0 : first; i < count; i++)
        if (children[i].verb < PLAN_RESTART && is_disturbed(children[i].node))
            children[i].verb = PLAN_COUPLED;
}

/* The children that stay are marked, and `step` is the first of the steps that list them anew. */
static bool changes_order(const struct node *parent, const struct plan_step *step)
{
    NODE_EACH_CHILD(child, parent) {
        if (!child->marked)
            continue;
        while (step->verb == PLAN_ADD)
            step++;
        if (step++->node != child)
            return true;
    }
    return false;
}

static int plan_children(struct core *core, struct plan *plan, size_t index)
{
    struct node *parent = plan->steps[index].node;
    const struct supervisor_spec *rules = plan->steps[index].spec->supervisor;
    size_t first = plan->count;
    int result = 0;
    for (uint32_t i = 0; i < rules->child_count && result == 0; i++)
        result = plan_child(core, plan, parent, &rules->children[i]);
    if (result < 0)
        return result;
    couple(plan->steps + first, rules->child_count, rules->strategy);

    for (size_t i = first; i < plan->count; i++)
        plan->steps[i].node->marked = plan->steps[i].verb != PLAN_ADD;
    if (changes_order(parent, plan->steps + first)) {
        plan->steps[index].reordered = true;
        plan->steps[index].verb = MAX(plan->steps[index].verb, PLAN_UPDATE);
    }
    NODE_EACH_CHILD(child, parent) {
        bool stays = child->marked || child->role == ROLE_TASK ||
                     (child->role == ROLE_DYNAMIC && rules->dynamic);
        child->marked = false;
        if (!stays && !child->retired && result == 0)
            result = add_step(plan, PLAN_REMOVE, child, NULL);
    }
    return result;
}

static bool continues_supervisor(const struct plan_step *step)
{
    return step->verb < PLAN_ADD && step->node->group;
}

static void mark_removals(const struct plan *plan, bool marked)
{
    for (size_t i = 0; i < plan->count; i++)
        if (plan->steps[i].verb == PLAN_REMOVE)
            NODE_EACH_BELOW(node, plan->steps[i].node)
                node->marked = marked;
}

/* A dynamic child or a replica can hold a name that the spec knows nothing of. */
static int claim_names(struct core *core, struct plan *plan)
{
    size_t count = 0;
    plan->clash = NULL;
    mark_removals(plan, true);
    for (size_t i = 0; i < plan->count; i++) {
        if (plan->steps[i].verb != PLAN_ADD)
            continue;
        NODE_EACH_BELOW(node, plan->steps[i].node) {
            const struct node *holder = core_find(core, node->spec->name);
            if (holder && !holder->marked && !plan->clash)
                plan->clash = holder->spec->name;
            count++;
        }
    }
    mark_removals(plan, false);
    core_reserve_names(core, count);
    return plan->clash ? -EEXIST : 0;
}

int core_plan(struct core *core, struct node *supervisor, const struct child_spec *spec,
              struct plan *plan)
{
    if (core_is_ending(core))
        return -ESHUTDOWN;
    int result = plan_update(core, plan, supervisor, spec);
    for (size_t i = 0; i < plan->count && result == 0; i++)
        if (continues_supervisor(&plan->steps[i]))
            result = plan_children(core, plan, i);
    if (result == 0)
        result = claim_names(core, plan);
    if (result < 0)
        core_abandon(core, plan);
    return result;
}

static void forget_steps(struct plan *plan)
{
    free(plan->steps);
    plan->steps = NULL;
    plan->count = plan->capacity = 0;
}

void core_abandon(struct core *core, struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        if (plan->steps[i].verb == PLAN_ADD)
            node_discard(core, plan->steps[i].node);
    forget_steps(plan);
}

static void await(struct core *core, struct node *retired)
{
    core->awaited += !retired->awaited;
    retired->awaited = true;
}

/* What replaces a removed worker may need its port, or be the same worker under another parent. */
static void attach(struct core *core, struct node *node, bool after_removals)
{
    NODE_EACH_BELOW(each, node) {
        struct node *namesake = node_named(core, each->spec->name, true);
        if (namesake)
            await(core, namesake);
        each->successor = after_removals || namesake;
    }
    node_attach(core, node);
}

/* Retired children stay behind the sibling that they followed, so they stop in their old turn. */
static void take_next_place(struct node *node)
{
    struct node *last = node;
    while (last->sibling.next && node_at(last->sibling.next)->retired)
        last = node_at(last->sibling.next);
    for (struct node *next; node; node = next) {
        next = node == last ? NULL : node_at(node->sibling.next);
        node_move_last(node);
    }
}

static void respecify(struct core *core, const struct plan_step *step)
{
    struct node *node = step->node;
    bool never_asked_for = node->want == WANT_HELD && !node->spec->policy->autostart && !node->life;
    /* A start or a stop that is under way keeps the spec that it began with. */
    bool steady = node->state == STATE_UP || node->state == STATE_DOWN;
    node->outdated |= step->verb == PLAN_RESTART;
    if (node->group || (steady && !node->outdated))
        node_set_spec(core, &node->life_spec, step->spec);
    bool was_scheduled = node_is_scheduled(node);
    node_set_spec(core, &node->spec, step->spec);
    if (never_asked_for || (was_scheduled != node_is_scheduled(node) && node->want != WANT_HELD))
        node_set_want(core, node, node_first_want(node));
    if (never_asked_for)
        node_mark_pending(core, node);
    if (!was_scheduled && node_is_scheduled(node))
        node_mark_stale(core, node);
    node_changed(core, node);
    node_notify(core, node, NOTICE_RESPECIFIED);
}

/* Its children are in a new order, and perhaps under new rules. */
static void resettle(struct core *core, struct node *supervisor)
{
    struct group *group = supervisor->group;
    struct link *at = group->children.first;
    for (uint32_t left = group->counts[TALLY_ALL]; left; left--) {
        struct node *child = node_at(at);
        at = at->next;
        node_queue(core, child);
        if (child->role != ROLE_CONFIGURED)
            node_move_last(child);
    }
    group->start_cursor = group->children.first;
    group->stop_cursor = group->children.last;
    group->release_due = true;
}

/* A supervisor that was on its way down anyway loses its dynamic children as usual. */
static void carry_dynamic_children(struct node *node)
{
    if (!node_is_supervising(node))
        return;
    NODE_EACH_CHILD(child, node) {
        child->carried = child->role == ROLE_DYNAMIC;
        carry_dynamic_children(child);
    }
}

static void set_in_motion(struct core *core, const struct plan_step *step)
{
    struct node *node = step->node;
    if (step->verb == PLAN_RESTART || step->verb == PLAN_COUPLED)
        carry_dynamic_children(node);
    if (step->verb == PLAN_RESTART && !node_is_scheduled(node)) {
        node->streak = 0;
        node->not_before = 0;
        node->was_ready = false;
        node_renew(core, node, 0);
        /* The change may be what a supervisor that gave up was waiting for. */
        for (struct node *above = node->parent; above && node->want == WANT_UP;
             above = above->parent)
            if (above->want == WANT_FINISHED)
                node_renew(core, above, 0);
    } else if (step->verb == PLAN_COUPLED) {
        node_renew(core, node, 0);
    } else if (step->verb == PLAN_ADD) {
        node_mark_pending(core, node);
    }
}

/* Returns whether the plan's additions must wait for these. */
static bool retire_removed(struct core *core, const struct plan *plan)
{
    bool adds = false, removes = false;
    for (size_t i = 0; i < plan->count; i++)
        adds |= plan->steps[i].verb == PLAN_ADD;
    for (size_t i = 0; i < plan->count; i++) {
        struct node *node = plan->steps[i].node;
        if (plan->steps[i].verb != PLAN_REMOVE)
            continue;
        node_retire(core, node);
        node_mark_stale(core, node);
        if (adds)
            await(core, node);
        removes = true;
    }
    return removes;
}

void core_commit(struct core *core, uint64_t now, struct plan *plan)
{
    core->now = now;
    const struct plan_step *end = plan->steps + plan->count;
    bool removes = retire_removed(core, plan);
    for (const struct plan_step *step = plan->steps; step < end; step++) {
        if (step->verb == PLAN_ADD) {
            attach(core, step->node, removes);
        } else if (step->verb != PLAN_REMOVE) {
            if (step > plan->steps)
                take_next_place(step->node);
            respecify(core, step);
        }
    }
    if (core->awaited && core->successors != plan->steps->node)
        core->successors = core->successors ? core->root : plan->steps->node;
    for (const struct plan_step *step = plan->steps; step < end; step++)
        if (continues_supervisor(step))
            resettle(core, step->node);
    for (const struct plan_step *step = plan->steps; step < end; step++)
        set_in_motion(core, step);
    forget_steps(plan);
}
