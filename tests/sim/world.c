/* The core's host, with processes that misbehave and a clock that jumps. */
#include "allocations.h"
#include "config/config.h"
#include "core/describe.h"
#include "sim.h"

#include <errno.h>
#include <stdlib.h>

static struct sim *sim_of(struct core *core)
{
    return CONTAINER_OF(core, struct sim, core);
}

/* The host */

static struct node *create(struct core *core, const struct child_spec *spec)
{
    (void)spec;
    struct actor *actor = calloc(1, sizeof *actor);
    sim_of(core)->nodes += actor != NULL;
    return actor ? &actor->node : NULL;
}

static int reserve(struct core *core, struct node *node, const struct child_spec *spec)
{
    (void)core;
    (void)node;
    (void)spec;
    return ++allocations.attempts == allocations.failing ? -ENOMEM : 0;
}

static void destroy(struct core *core, struct node *node)
{
    sim_of(core)->nodes--;
    free(actor_of(node));
}

static void release(struct core *core, struct config *config)
{
    sim_of(core)->configs--;
    config_free(config);
}

static void enrol(struct sim *sim, struct node *node)
{
    REQUIRE(sim, node, sim->actor_count < MOST_ACTORS, "the tree stays small");
    sim->actors[sim->actor_count++] = actor_of(node);
    record_of(node)->held = !node->spec->policy->autostart && node->role != ROLE_TASK;
    record_of(node)->streak_is_unknown = node->spec->policy->min_uptime != FOREVER;
}

static void strike_off(struct sim *sim, struct node *node)
{
    const struct node *top = node;
    while (top && !record_of(top)->leaving)
        top = top->parent;
    REQUIRE(sim, node, top && !record_of(node)->state, "only what is removed and down leaves");
    uint32_t at = 0;
    while (sim->actors[at] != actor_of(node))
        at++;
    sim->actors[at] = sim->actors[--sim->actor_count];
}

static void trace_notice(const struct sim *sim, const struct notice *notice)
{
    static const char *const STATES[] = {"down", "starting", "up", "stopping"};
    const struct node *node = notice->node;
    char text[256];
    struct buffer out = BUFFER_OVER(text);
    if (notice->kind == NOTICE_CONCLUDED) {
        describe_end(&out, node);
        describe_sequel(&out, notice, sim->now);
    } else if (notice->kind == NOTICE_STATE || notice->kind == NOTICE_REMOVED) {
        buffer_format(&out, "is %s", notice->kind == NOTICE_STATE ? STATES[node->state] : "gone");
    }
    if (out.length)
        sim_trace(sim, "    %s %s", node->spec->name, buffer_text(&out));
}

static void observe(struct core *core, const struct notice *notice)
{
    struct sim *sim = sim_of(core);
    if (sim->tracing)
        trace_notice(sim, notice);
    if (notice->kind == NOTICE_ADDED)
        enrol(sim, notice->node);
    if (notice->kind == NOTICE_REMOVED)
        strike_off(sim, notice->node);
    if (notice->kind == NOTICE_STATE || notice->kind == NOTICE_CONCLUDED)
        judge_schedules(sim);
    if (notice->kind == NOTICE_STATE)
        judge_state(sim, notice);
    if (notice->kind == NOTICE_CONCLUDED)
        judge_conclusion(sim, notice);
}

static const struct core_host HOST = {create, reserve, destroy, observe, release};

void world_drop(struct sim *sim, struct config *config)
{
    if (--config->references == 0)
        release(&sim->core, config);
}

void world_risk_memory(struct sim *sim)
{
    allocations_fail_at(dice_one_in(&sim->dice, 12) ? 1 + dice_below(&sim->dice, 12) : 0);
}

bool world_memory_failed(void)
{
    bool failed = allocations.failing && allocations.attempts >= allocations.failing;
    allocations_fail_at(0);
    return failed;
}

int world_apply(struct sim *sim, struct event event)
{
    static const char *const KINDS[] = {"ready", "unhealthy", "exited",  "gone",
                                        "start", "stop",      "restart", "remove",
                                        "due",   "shutdown",  "hurry",   "kill"};
    TRACE(sim, "%s %s (life %u, status %u%s)", KINDS[event.kind],
          event.node ? event.node->spec->name : "all", event.life, event.status,
          event.lingering ? ", lingering" : "");
    uint64_t attempts = allocations.attempts;
    sim->event = &event;
    int result = core_apply(&sim->core, sim->now, &event);
    sim->event = NULL;
    REQUIRE(sim, NULL, allocations.attempts == attempts, "an event allocates nothing");
    return result;
}

/* Processes */

static void tell(struct sim *sim, struct actor *actor, enum event_kind kind)
{
    world_apply(sim,
                (struct event){.kind = kind, .node = &actor->node, .life = actor->record.lives});
}

static void end_process(struct sim *sim, struct actor *actor, enum end end, uint8_t status)
{
    bool lingering = end <= END_SIGNAL && dice_one_in(&sim->dice, 8);
    actor->process.stage = lingering ? PROCESS_LINGERING : PROCESS_NONE;
    world_apply(sim, (struct event){EVENT_EXITED, &actor->node, actor->record.lives, end, status,
                                    lingering});
}

static void exit_somehow(struct sim *sim, struct actor *actor)
{
    uint8_t status = DICE_PICK(&sim->dice, 0, 0, 0, 1, 2, 3, 70, 139, 143);
    end_process(sim, actor, status > 128 ? END_SIGNAL : END_EXIT, status);
}

static void spawn(struct sim *sim, struct actor *actor)
{
    struct dice *dice = &sim->dice;
    actor->process = (struct process){.stage = PROCESS_RUNNING};
    actor->process.hangs = dice_one_in(dice, 4 * sim->calm);
    actor->process.ignores_term = dice_one_in(dice, 6);
    actor->process.survives_kill = dice_one_in(dice, 8);
    if (dice_one_in(dice, 30 * sim->calm))
        end_process(sim, actor, END_CANNOT_RUN, 127);
    else if (dice_one_in(dice, 20 * sim->calm))
        end_process(sim, actor, END_SETUP_FAILED, 126);
}

/* Does what the process was going to do next. False if that is nothing. */
static bool advance_process(struct sim *sim, struct actor *actor)
{
    struct process *process = &actor->process;
    bool dies = process->killed ? !process->survives_kill
                                : !process->ignores_term &&
                                      (process->asked || process->stage == PROCESS_LINGERING);
    if (process->stage == PROCESS_NONE || (!dies && (process->hangs || process->said_ready)))
        return false;
    if (process->stage == PROCESS_LINGERING) {
        if (!dies)
            return false;
        process->stage = PROCESS_NONE;
        tell(sim, actor, EVENT_GONE);
    } else if (dies && process->killed) {
        end_process(sim, actor, END_SIGNAL, 137);
    } else if (dies) {
        exit_somehow(sim, actor);
    } else if (actor->node.life_spec->worker->ready.kind != PROBE_EXIT) {
        process->said_ready = true;
        tell(sim, actor, EVENT_READY);
    } else if (!process->asked && !process->killed) {
        end_process(sim, actor, END_EXIT, dice_one_in(&sim->dice, 3 * sim->calm) ? 4 : 0);
    } else {
        return false;
    }
    return true;
}

static bool advance_any(struct sim *sim)
{
    uint32_t first = dice_below(&sim->dice, sim->actor_count);
    for (uint32_t i = 0; i < sim->actor_count; i++)
        if (advance_process(sim, sim->actors[(first + i) % sim->actor_count]))
            return true;
    return false;
}

static struct actor *pick_process(struct sim *sim)
{
    uint32_t first = dice_below(&sim->dice, sim->actor_count);
    for (uint32_t i = 0; i < sim->actor_count; i++) {
        struct actor *actor = sim->actors[(first + i) % sim->actor_count];
        if (actor->process.stage == PROCESS_RUNNING)
            return actor;
    }
    return NULL;
}

/* Actions */

static bool pull_one(struct sim *sim)
{
    static const char *const KINDS[] = {"spawn", "stop", "kill", "finish"};
    struct action action;
    uint64_t attempts = allocations.attempts;
    bool pulled = core_next(&sim->core, sim->now, &action);
    REQUIRE(sim, NULL, allocations.attempts == attempts, "reconciling allocates nothing");
    judge_schedules(sim);
    if (!pulled)
        return false;
    TRACE(sim, "  -> %s %s", KINDS[action.kind], action.node->spec->name);
    judge_action(sim, &action);
    struct actor *actor = actor_of(action.node);
    actor->process.asked |= action.kind == ACTION_STOP;
    actor->process.killed |= action.kind == ACTION_KILL;
    if (action.kind == ACTION_SPAWN)
        spawn(sim, actor);
    return true;
}

static void pull_all(struct sim *sim)
{
    for (int count = 0; pull_one(sim); count++)
        REQUIRE(sim, NULL, count < 10 * MOST_ACTORS, "the actions come to an end");
    audit_books(sim);
    audit_rest(sim);
}

static void pull_some(struct sim *sim)
{
    audit_books(sim);
    if (!dice_one_in(&sim->dice, 4)) {
        pull_all(sim);
        return;
    }
    for (uint32_t left = dice_below(&sim->dice, 3); left && pull_one(sim); left--)
        audit_books(sim);
}

/* Moves */

static void move_progress(struct sim *sim)
{
    for (uint32_t left = 1 + dice_below(&sim->dice, 3); left && advance_any(sim); left--)
        pull_some(sim);
}

static void move_crash(struct sim *sim)
{
    struct actor *actor = pick_process(sim);
    if (actor)
        exit_somehow(sim, actor);
}

static void move_fail_probe(struct sim *sim)
{
    struct actor *actor = pick_process(sim);
    if (actor)
        tell(sim, actor, EVENT_UNHEALTHY);
}

static void move_late_fact(struct sim *sim)
{
    struct actor *actor = sim->actors[dice_below(&sim->dice, sim->actor_count)];
    const struct record *record = &actor->record;
    uint32_t life = record->lives - (record->state != STATE_DOWN);
    if (actor->node.group || !life)
        return;
    enum event_kind kind = dice_below(&sim->dice, EVENT_GONE + 1);
    enum state state = record->state;
    bool concluded = record->concluded;
    world_apply(sim, (struct event){kind, &actor->node, life, END_EXIT, 1, false});
    REQUIRE(sim, &actor->node, record->state == state && record->concluded == concluded,
            "news of an earlier life changes nothing");
}

static void move_time(struct sim *sim)
{
    uint64_t deadline = core_deadline(&sim->core);
    if (deadline != FOREVER && dice_one_in(&sim->dice, 3))
        sim->now = MAX(sim->now, deadline - (deadline && dice_one_in(&sim->dice, 8)));
    else
        sim->now += DICE_PICK(&sim->dice, 1, 1, 2, 2, 4, 10, 20) * SECOND / 2;
}

static void move_shut_down(struct sim *sim)
{
    if (dice_one_in(&sim->dice, judge_is_ending(sim) ? 1 : 8))
        operator_shut_down(sim, DICE_PICK(&sim->dice, EVENT_SHUTDOWN, EVENT_SHUTDOWN,
                                          EVENT_SHUTDOWN, EVENT_HURRY, EVENT_KILL));
}

static const struct move {
    void (*make)(struct sim *sim);
    uint32_t weight;
} MOVES[] = {
    {move_progress, 10},         {move_crash, 10},     {move_time, 6},
    {move_fail_probe, 1},        {move_late_fact, 1},  {operator_command, 6},
    {operator_add, 3},           {operator_reload, 4}, {operator_scale, 2},
    {operator_call_schedule, 2}, {move_shut_down, 1},  {operator_run_command, 1},
};

/* Each run has its own mix of moves, since a rare fault needs a run that dwells on its causes. */
static void play(struct sim *sim)
{
    uint32_t weights[COUNT_OF(MOVES)], total = 0;
    for (size_t i = 0; i < COUNT_OF(MOVES); i++) {
        uint32_t factor = DICE_PICK(&sim->dice, 0, 1, 1, 3);
        weights[i] = total += MOVES[i].weight * (i ? factor : factor + sim->calm);
    }
    for (uint32_t left = 10 + dice_below(&sim->dice, 240); left && !sim->finished; left--) {
        uint32_t roll = dice_below(&sim->dice, total), i = 0;
        while (roll >= weights[i])
            i++;
        MOVES[i].make(sim);
        pull_some(sim);
    }
}

static bool waits_without_limit(const struct sim *sim)
{
    for (uint32_t i = 0; i < sim->actor_count; i++)
        if (sim->actors[i]->record.state == STATE_STOPPING &&
            sim->actors[i]->record.kill_at == FOREVER)
            return true;
    return false;
}

static void shut_down(struct sim *sim)
{
    operator_shut_down(sim, EVENT_SHUTDOWN);
    pull_all(sim);
    for (int steps = 0; !sim->finished; steps++) {
        REQUIRE(sim, NULL, steps < 10 * MOST_ACTORS, "a shutdown ends");
        if (!advance_any(sim)) {
            uint64_t deadline = core_deadline(&sim->core);
            REQUIRE(sim, NULL, deadline != FOREVER || waits_without_limit(sim), "a shutdown ends");
            if (deadline == FOREVER)
                operator_shut_down(sim, EVENT_KILL);
            else
                sim->now = deadline;
        }
        pull_all(sim);
    }
}

void world_run(uint64_t seed, bool tracing)
{
    struct sim sim = {.dice = {seed}, .tracing = tracing};
    sim.now = dice_below(&sim.dice, 1000) * SECOND;
    sim.calm = DICE_PICK(&sim.dice, 1, 2, 4);
    blueprint_roll(&sim.blueprint, &sim.dice);
    struct config *config = blueprint_build(&sim.blueprint);
    sim.configs = 1;
    sim.core.exit_when_idle = sim.blueprint.exit_when_idle;
    sim_trace_spec(&sim, "open", config->root);
    int result;
    do {
        world_risk_memory(&sim);
        result = core_open(&sim.core, &HOST, config->root, sim.now);
        REQUIRE(&sim, NULL, world_memory_failed() || result == 0, "a tree opens if it has memory");
    } while (result < 0);
    world_drop(&sim, config);
    audit_shape(&sim);
    pull_some(&sim);
    play(&sim);
    shut_down(&sim);
    audit_shape(&sim);
    core_close(&sim.core);
    REQUIRE(&sim, NULL, !sim.nodes && !sim.configs, "no node or config is leaked");
}
