/*
 * One seeded run of the core. The world (world.c, operator.c) makes random moves. The judge keeps
 * its own record of what each node is owed, from those moves and the core's notices, and works
 * every rule out by brute force: it has no counts, cursors, queue or heap to get wrong.
 */
#pragma once

#include "blueprint.h"

enum {
    MOST_ACTORS = 128,
    MOST_RESTARTS = 8 /* more than any intensity */
};

/* How long KILL gets before a shutdown goes on without the process. */
#define KILL_PATIENCE (5 * SECOND)

struct process {
    enum {
        PROCESS_NONE,
        PROCESS_RUNNING,
        PROCESS_LINGERING
    } stage;
    bool said_ready, asked, killed;
    bool hangs, ignores_term, survives_kill;
};

/* What the judge knows of a node. */
struct record {
    enum state state;
    bool held, finished, leaving, due; /* what is wanted of it */
    bool ending;                       /* this life must end, in its turn */
    bool urgent;                       /* this life must end now */
    bool owed;                         /* a start in its supervisor's order */
    bool carried;                      /* over the restart that a reload gave its supervisor */
    bool timed_out;                    /* a task, which is then killed outright */
    bool concluded, was_ready;
    bool streak_is_unknown; /* it has had a `min_uptime`, whose rules the traces check */
    uint32_t lives, streak;
    uint32_t added_by, removed_by; /* the number of a plan that removed something */
    uint64_t earliest, started_at, up_at, ended_at, kill_at, killed_at;
    uint8_t failure;           /* the status of its last life, or 0 if that did not fail */
    uint8_t verdict;           /* the status that a supervisor must end with */
    uint8_t forgotten_failure; /* of a significant dynamic child */
    bool ends_itself;
    uint32_t restart_count;
    uint64_t restarts[MOST_RESTARTS];
};

struct actor {
    struct node node;
    struct process process;
    struct record record;
};

struct sim {
    struct core core;
    struct dice dice;
    struct blueprint blueprint;
    uint64_t now;
    bool tracing;
    struct actor *actors[MOST_ACTORS]; /* every node in the tree */
    uint32_t actor_count;
    uint32_t nodes, configs, plans;
    struct config *scaled[DRAFT_COUNT];
    uint32_t scaled_count;
    uint32_t calm;             /* how rare trouble is in this run */
    const struct event *event; /* the one being applied */
    bool has_dependent;        /* a COMMAND, which must end before the tree may */
    bool told_to_stop, hurrying, killing, finished;
};

static inline struct actor *actor_of(const struct node *node)
{
    return (struct actor *)node;
}

static inline struct record *record_of(const struct node *node)
{
    return &actor_of(node)->record;
}

static inline const struct supervisor_spec *rules_above(const struct node *node)
{
    return node->parent->spec->supervisor;
}

/* main.c */

#define TRACE(sim, ...) ((sim)->tracing ? sim_trace(sim, __VA_ARGS__) : (void)0)
#define REQUIRE(sim, node, condition, rule) ((condition) ? (void)0 : sim_fail(sim, node, rule))

void sim_trace(const struct sim *sim, const char *format, ...) PRINTF_LIKE(2, 3);
void sim_trace_spec(const struct sim *sim, const char *lead, const struct child_spec *spec);
_Noreturn void sim_fail(const struct sim *sim, const struct node *node, const char *rule);

/* world.c */

void world_run(uint64_t seed, bool tracing);
int world_apply(struct sim *sim, struct event event);
void world_drop(struct sim *sim, struct config *config);

/* Lets one of the next few allocations fail, now and then; the second says whether one did. */
void world_risk_memory(struct sim *sim);
bool world_memory_failed(void);

/* operator.c */

void operator_command(struct sim *sim);
void operator_call_schedule(struct sim *sim);
void operator_add(struct sim *sim);
void operator_run_command(struct sim *sim);
void operator_reload(struct sim *sim);
void operator_scale(struct sim *sim);
void operator_shut_down(struct sim *sim, enum event_kind kind);

/* judge_order.c: who may start and stop */

bool judge_is_doomed(const struct node *node);
bool judge_is_supervising(const struct node *node);
bool judge_is_ending(const struct sim *sim);
bool judge_is_wanted(const struct node *node);
bool judge_is_busy(const struct node *node);
bool judge_has_turn(const struct node *node);
bool judge_may_stop(const struct sim *sim, const struct node *node);
bool judge_has_spent_replicas(const struct node *node);
bool judge_follows_restarts(const struct node *node);

void judge_owe(struct node *node);
void judge_renew(struct node *node, uint64_t earliest);
void judge_retire(struct node *node);
void judge_begin_stopping(struct sim *sim, struct node *node);
void judge_schedules(struct sim *sim);
void judge_state(struct sim *sim, const struct notice *notice);
void judge_action(struct sim *sim, const struct action *action);

/* judge_ends.c: what follows an end, and with what status */

void judge_leave_up(struct sim *sim, struct node *node);
void judge_conclusion(struct sim *sim, const struct notice *notice);
void judge_blame(struct sim *sim, uint8_t status);
const struct record *judge_first_failure(const struct node *supervisor, bool significant_only);

/* audit.c */

/* After every step. */
void audit_books(struct sim *sim);
/* After each change of membership. */
void audit_shape(struct sim *sim);
/* When no action is left to pull. */
void audit_rest(struct sim *sim);
