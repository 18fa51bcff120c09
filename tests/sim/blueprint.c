#include "blueprint.h"

#include <stdlib.h>
#include <string.h>

/* Every time is a multiple of half a second, so that deadlines often coincide. */
#define HALF (SECOND / 2)

static void roll_policy(struct draft *draft, struct dice *dice)
{
    struct policy_spec *policy = &draft->policy;
    policy->restart = DICE_PICK(dice, RESTART_PERMANENT, RESTART_PERMANENT, RESTART_TRANSIENT,
                                RESTART_TRANSIENT, RESTART_TEMPORARY);
    policy->significant = dice_one_in(dice, 2);
    policy->autostart = !dice_one_in(dice, 10);
    policy->critical = !dice_one_in(dice, 8);
    policy->retries = DICE_PICK(dice, 0, 1, 2, 3, 10, 10, UNLIMITED, UNLIMITED);
    policy->min_uptime = dice_one_in(dice, 8) ? DICE_PICK(dice, 0, SECOND, 3 * SECOND) : FOREVER;
    struct delay_spec *delay = &policy->delay;
    delay->first_at_once = dice_one_in(dice, 2);
    delay->min = DICE_PICK(dice, 0, 0, HALF, SECOND, 4 * SECOND);
    delay->max = delay->min + DICE_PICK(dice, 0, SECOND, 30 * SECOND);
    delay->step = DICE_PICK(dice, 0, 0, HALF);
    delay->factor = (double)DICE_PICK(dice, 1, 2, 3);
    delay->jitter = dice_one_in(dice, 8) ? 0.5 : 0;
    delay->reset_after = DICE_PICK(dice, 0, 2 * SECOND, 10 * SECOND, 10 * SECOND, FOREVER);
}

static void roll_rules(struct draft *draft, struct dice *dice)
{
    struct supervisor_spec *rules = &draft->rules;
    rules->dynamic = dice_one_in(dice, 5);
    rules->strategy = rules->dynamic ? STRATEGY_ONE_FOR_ONE : dice_below(dice, 3);
    rules->order = rules->dynamic || dice_one_in(dice, 3) ? ORDER_PARALLEL : ORDER_SEQUENTIAL;
    rules->intensity = DICE_PICK(dice, UNSET, UNSET, UNLIMITED, UNLIMITED, 0, 1, 2, 3, 5);
    rules->period = DICE_PICK(dice, SECOND, 5 * SECOND, 60 * SECOND);
    rules->auto_shutdown = dice_one_in(dice, 2) ? AUTO_SHUTDOWN_NEVER : dice_below(dice, 3);
    rules->max_children = rules->dynamic && dice_one_in(dice, 3) ? dice_below(dice, 3) : UNLIMITED;
}

static void roll_timeouts(struct draft *draft, struct dice *dice)
{
    draft->start_timeout = DICE_PICK(dice, 2 * SECOND, 90 * SECOND, 90 * SECOND, FOREVER);
    draft->stop_timeout = DICE_PICK(dice, 0, SECOND, SECOND, 5 * SECOND, 30 * SECOND, FOREVER);
    draft->forgiving = dice_one_in(dice, 6);
}

static void roll_command(struct draft *draft, struct dice *dice)
{
    draft->version++;
    draft->ready =
        DICE_PICK(dice, PROBE_EXEC, PROBE_EXEC, PROBE_EXEC, PROBE_NOTIFY, PROBE_NOTIFY, PROBE_EXIT);
}

static void roll_schedule(struct draft *draft, struct dice *dice)
{
    draft->scheduled = dice_one_in(dice, 8);
}

static void roll_rank(struct draft *draft, struct dice *dice)
{
    draft->rank = dice_below(dice, 1000);
}

static void roll_replicas(struct draft *draft, struct dice *dice)
{
    draft->rules.replicas = DICE_PICK(dice, 0, 1, 2, 2, 3);
}

static void roll_kind(struct draft *draft, struct dice *dice)
{
    draft->kind = DICE_PICK(dice, DRAFT_WORKER, DRAFT_WORKER, DRAFT_WORKER, DRAFT_WORKER,
                            DRAFT_REPLICAS, DRAFT_SUPERVISOR, DRAFT_SUPERVISOR);
}

static void roll_enabled(struct draft *draft, struct dice *dice)
{
    draft->enabled = !dice_one_in(dice, 3);
}

static void (*const ROLLS[])(struct draft *, struct dice *) = {
    roll_policy, roll_rules,    roll_timeouts, roll_command, roll_schedule,
    roll_rank,   roll_replicas, roll_kind,     roll_enabled,
};

static void roll_draft(struct draft *draft, struct dice *dice)
{
    for (size_t i = 0; i < COUNT_OF(ROLLS); i++)
        ROLLS[i](draft, dice);
}

static void roll_parent(struct blueprint *blueprint, uint32_t index, struct dice *dice)
{
    uint32_t parent = dice_below(dice, index);
    while (parent && blueprint->drafts[parent].kind != DRAFT_SUPERVISOR)
        parent--;
    blueprint->drafts[index].parent = parent;
}

void blueprint_roll(struct blueprint *blueprint, struct dice *dice)
{
    /* The last is a name that a fourth replica would want. */
    static const char NAMES[DRAFT_COUNT][8] = {ROOT_NAME, "a", "b", "c", "d",
                                               "e",       "f", "g", "h", "a.3"};
    *blueprint = (struct blueprint){.exit_when_idle = dice_one_in(dice, 2)};
    uint32_t size = 3 + dice_below(dice, DRAFT_COUNT);
    for (uint32_t i = 0; i < DRAFT_COUNT; i++) {
        memcpy(blueprint->drafts[i].name, NAMES[i], sizeof NAMES[i]);
        roll_draft(&blueprint->drafts[i], dice);
        blueprint->drafts[i].enabled &= i < size;
        roll_parent(blueprint, i, dice);
    }
    /* Most random trees give up within a few moves, so some are made to last. */
    for (uint32_t i = 0, sturdy = dice_below(dice, 3); sturdy && i < DRAFT_COUNT; i++) {
        struct draft *draft = &blueprint->drafts[i];
        if (i == 0) {
            draft->rules.intensity = UNLIMITED;
            draft->rules.auto_shutdown *= sturdy == 1;
        } else if (!draft->parent) {
            draft->policy.retries = UNLIMITED;
        }
    }
}

void blueprint_edit(struct blueprint *blueprint, struct dice *dice)
{
    for (uint32_t edits = dice_below(dice, 9); edits; edits--) {
        uint32_t index = dice_below(dice, DRAFT_COUNT);
        uint32_t what = dice_below(dice, COUNT_OF(ROLLS) + 4);
        if (what < COUNT_OF(ROLLS))
            ROLLS[what](&blueprint->drafts[index], dice);
        else if (what == COUNT_OF(ROLLS))
            roll_parent(blueprint, index, dice);
        else
            blueprint->drafts[index].version++;
    }
    blueprint->exit_when_idle ^= dice_one_in(dice, 10);
}

/* Building */

static void *need(void *memory)
{
    if (!memory)
        abort();
    return memory;
}

static void *keep(struct config *config, const void *bytes, size_t size)
{
    return need(arena_copy(&config->arena, bytes, size));
}

static struct config *new_config(struct child_spec **root)
{
    struct config *config = need(calloc(1, sizeof *config));
    config->references = 1;
    config->root = *root = need(arena_allocate(&config->arena, sizeof **root));
    return config;
}

static void build_head(struct config *config, const struct draft *draft, bool can_be_significant,
                       struct child_spec *spec)
{
    struct policy_spec policy = draft->policy;
    policy.significant &= can_be_significant && policy.restart != RESTART_PERMANENT &&
                          (draft->kind == DRAFT_SUPERVISOR || !draft->scheduled);
    *spec = (struct child_spec){.name = keep(config, draft->name, sizeof draft->name),
                                .policy = keep(config, &policy, sizeof policy),
                                .config = config,
                                .origin.line = draft->version};
    config->child_count++;
}

static const struct worker_spec *build_worker(struct config *config, const struct draft *draft)
{
    struct worker_spec *worker = need(arena_allocate(&config->arena, sizeof *worker));
    worker->success[0] = 1 | (draft->forgiving ? 1 << 3 : 0);
    worker->success[143 / 64] = draft->forgiving ? 1 << 143 % 64 : 0;
    worker->ready.kind = draft->ready;
    worker->start_timeout = draft->start_timeout;
    worker->stop_timeout = draft->stop_timeout;
    worker->schedule.written = draft->scheduled ? "every 1m" : NULL;
    return worker;
}

static struct child_spec *build_rules(struct config *config, struct supervisor_spec rules,
                                      uint32_t count, struct child_spec *spec)
{
    struct child_spec *children = need(arena_array(&config->arena, count, sizeof *children));
    rules.children = children;
    rules.child_count = count;
    spec->supervisor = keep(config, &rules, sizeof rules);
    return children;
}

static void build_replicas(struct config *config, const struct draft *draft, uint32_t count,
                           struct child_spec *group)
{
    const struct supervisor_spec rules = {.intensity = draft->rules.intensity,
                                          .period = draft->rules.period,
                                          .order = ORDER_PARALLEL,
                                          .max_children = UNLIMITED,
                                          .replicated = true,
                                          .replicas = draft->rules.replicas,
                                          .recipe = keep(config, draft, sizeof *draft)};
    struct child_spec *children = build_rules(config, rules, count, group);
    const struct worker_spec *worker = build_worker(config, draft);
    struct draft replica = *draft;
    replica.policy.autostart = true;
    size_t length = strlen(replica.name);
    replica.name[length] = '.';
    for (uint32_t i = 0; i < count; i++) {
        replica.name[length + 1] = (char)('0' + i);
        build_head(config, &replica, false, &children[i]);
        children[i].worker = worker;
    }
}

static uint32_t list_children(const struct blueprint *blueprint, uint32_t parent, uint32_t *list)
{
    const struct draft *drafts = blueprint->drafts;
    uint32_t count = 0;
    for (uint32_t i = parent + 1; i < DRAFT_COUNT; i++) {
        if (!drafts[i].enabled || drafts[i].parent != parent)
            continue;
        uint32_t at = count++;
        for (; at && drafts[list[at - 1]].rank > drafts[i].rank; at--)
            list[at] = list[at - 1];
        list[at] = i;
    }
    return count;
}

static void build(struct config *config, const struct blueprint *blueprint, uint32_t index,
                  bool can_be_significant, struct child_spec *spec)
{
    const struct draft *draft = &blueprint->drafts[index];
    build_head(config, draft, can_be_significant, spec);
    if (draft->kind == DRAFT_WORKER) {
        spec->worker = build_worker(config, draft);
    } else if (draft->kind == DRAFT_REPLICAS) {
        build_replicas(config, draft, draft->rules.replicas, spec);
    } else {
        uint32_t list[DRAFT_COUNT], count = list_children(blueprint, index, list);
        struct supervisor_spec rules = draft->rules;
        rules.replicas = 0;
        struct child_spec *children = build_rules(config, rules, count, spec);
        for (uint32_t i = 0; i < count; i++)
            build(config, blueprint, list[i], rules.auto_shutdown, &children[i]);
    }
}

struct config *blueprint_build(const struct blueprint *blueprint)
{
    struct blueprint whole = *blueprint;
    whole.drafts[0].kind = DRAFT_SUPERVISOR;
    whole.drafts[0].policy = (struct policy_spec){.autostart = true, .min_uptime = FOREVER};
    struct child_spec *root;
    struct config *config = new_config(&root);
    build(config, &whole, 0, false, root);
    return config;
}

struct config *blueprint_scale(const struct child_spec *group, uint32_t count)
{
    const struct draft *draft = (const void *)group->supervisor->recipe;
    struct child_spec *root;
    struct config *config = new_config(&root);
    build_head(config, draft, group->policy->significant, root);
    build_replicas(config, draft, count, root);
    return config;
}

struct config *blueprint_child(const struct child_spec *supervisor, enum role role,
                               struct dice *dice)
{
    struct blueprint small = {0};
    for (int i = 0; i < 2; i++) {
        roll_draft(&small.drafts[i], dice);
        /* Now and then a name that the file may have too. */
        small.drafts[i].name[0] = (i ? "pqrg" : "uvwxyzh")[dice_below(dice, i ? 4 : 7)];
    }
    if (role == ROLE_TASK) {
        small.drafts[0].kind = DRAFT_WORKER;
        small.drafts[0].scheduled = false;
    }
    struct child_spec *root;
    struct config *config = new_config(&root);
    build(config, &small, 0, supervisor->supervisor && supervisor->supervisor->auto_shutdown, root);
    return config;
}

enum plan_verb blueprint_compare(const struct child_spec *before, const struct child_spec *after)
{
    bool restarts = before->worker
                        ? before->origin.line != after->origin.line
                        : before->supervisor->replicated != after->supervisor->replicated;
    return restarts ? PLAN_RESTART : PLAN_UPDATE;
}

/* Describing */

static void describe_time(struct buffer *out, const char *key, uint64_t duration)
{
    buffer_format(out, " %s=", key);
    duration_format(out, duration);
}

static void describe_policy(struct buffer *out, const struct policy_spec *policy)
{
    static const char *const TYPES[] = {"permanent", "transient", "temporary"};
    buffer_format(out, " %s%s%s%s retries=%d", TYPES[policy->restart],
                  policy->significant ? " significant" : "", policy->autostart ? "" : " manual",
                  policy->critical ? "" : " uncritical", (int)policy->retries);
    describe_time(out, "delay", policy->delay.min);
    describe_time(out, "reset_after", policy->delay.reset_after);
    if (policy->min_uptime != FOREVER)
        describe_time(out, "min_uptime", policy->min_uptime);
}

void blueprint_describe(struct buffer *out, const struct child_spec *spec, int depth)
{
    static const char *const STRATEGIES[] = {"one_for_one", "one_for_all", "rest_for_one"};
    static const char *const SHUTDOWNS[] = {"", " any_significant", " all_significant"};
    const struct supervisor_spec *rules = spec->supervisor;
    buffer_format(out, "\n%*s%s:", 12 + 2 * depth, "", spec->name);
    describe_policy(out, spec->policy);
    if (!rules) {
        buffer_format(out, " command=%u%s%s", spec->origin.line,
                      spec->worker->ready.kind == PROBE_EXIT ? " one-shot" : "",
                      spec->worker->schedule.written ? " scheduled" : "");
        describe_time(out, "start_timeout", spec->worker->start_timeout);
        describe_time(out, "stop_timeout", spec->worker->stop_timeout);
        return;
    }
    buffer_format(out, " %s%s%s%s%s", STRATEGIES[rules->strategy], rules->order ? " parallel" : "",
                  SHUTDOWNS[rules->auto_shutdown], rules->dynamic ? " dynamic" : "",
                  rules->replicated ? " replicated" : "");
    if (rules->intensity != UNSET)
        buffer_format(out, " intensity=%d", (int)rules->intensity);
    describe_time(out, "period", rules->period);
    for (uint32_t i = 0; i < rules->child_count; i++)
        blueprint_describe(out, &rules->children[i], depth + 1);
}
