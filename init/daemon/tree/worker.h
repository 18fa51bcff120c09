/* A node that runs a process: how it is spawned, signalled and seen to end. */
#pragma once

#include "../processes.h"
#include "core/core.h"
#include "log/log.h"

/* What few workers need. Each part is its module's own, and NULL where the spec does not ask. */
struct extras {
    struct worker *owner;
    struct monitor *monitor;
    struct timetable *timetable;
    struct listener *listener;
    struct task *task;
    struct process stop_command;
    int output_fds[2]; /* this life's stdout and stderr, for the stop command */
    uint32_t oom_kills;
};

enum life_stage {
    LIFE_NONE,
    LIFE_UNSPAWNED, /* in tree.unspawned */
    LIFE_RUNNING,
    LIFE_UNEXAMINED, /* its process has ended; in leftovers.workers, and the core not yet told */
    LIFE_LINGERING,  /* still there, because it left processes behind */
};

struct worker {
    struct node node;
    union {
        struct process process;
        struct link waiting; /* only while it has no process, whose pids this leaves alone */
    };
    struct output output;
    struct extras *extras;
    const char *failed_step; /* why this life never reached exec, with `error` */
    uint32_t marker;         /* the serial number in its processes' marker */
    uint32_t fork_mark;      /* processes.fork_mark when it was spawned */
    uint8_t error;
    uint8_t status;
    enum end end : 4;
    enum life_stage stage : 3;
    bool was_signalled : 1; /* to stop */
    bool group_was_signalled : 1;
    bool group_is_empty : 1; /* so its number proves nothing any more */
    bool must_be_killed : 1;
    bool has_leftovers : 1;  /* as of the last look */
    bool all_were_asked : 1; /* too many leftovers to remember which had the stop signal */
    bool out_of_memory : 1;
    bool has_pipes : 1;
    unsigned listeners_know : 3; /* the state that event listeners were last told of */
};

_Static_assert(offsetof(struct process, pid) >= sizeof(struct link), "see worker.waiting");

static inline struct worker *worker_of(const struct node *node)
{
    return CONTAINER_OF(node, struct worker, node);
}

/* The settings of its current or last life. */
static inline const struct worker_spec *worker_spec(const struct worker *worker)
{
    return worker->node.life_spec->worker;
}

/* Makes them if need be, so call it only when reserving. NULL if memory is out. */
struct extras *worker_reserve_extras(struct worker *worker);

/* The core's hooks. */
struct worker *worker_create(struct daemon *daemon);
int worker_reserve(struct daemon *daemon, struct worker *worker, const struct child_spec *spec);
void worker_destroy(struct daemon *daemon, struct worker *worker);

/* The core's actions. */
void worker_start(struct daemon *daemon, struct worker *worker);
void worker_stop(struct daemon *daemon, struct worker *worker);
void worker_kill(struct daemon *daemon, struct worker *worker);

/* Gives up order, and signals those too whose stop command has not done its work yet. */
void workers_hurry(struct daemon *daemon);

/* Spawns the workers that were started, as far as there is room. */
void workers_spawn(struct daemon *daemon);

/* Lets go of what it had from its last life_spec, which may soon be freed. */
void worker_follow_spec(struct daemon *daemon, struct worker *worker);

/* To its own process alone. False if it has none. */
bool worker_signal(const struct worker *worker, int signal_number);

/* Tells the core a fact about its current life. Never from inside a notice. */
void worker_report(struct daemon *daemon, struct worker *worker, enum event_kind kind);

/*
 * A spawn of a probe or a stop command, which runs as the worker does, or NULL if no lane is free.
 * Its stdin is set, and its stdout and stderr are the caller's to give.
 */
struct spawn *worker_begin_helper(struct daemon *daemon, const struct worker *worker,
                                  const struct command_spec *command);

/* spawn.c: returns a negative errno with worker->failed_step set. */
int worker_spawn(struct daemon *daemon, struct worker *worker, const struct process_kind *kind);

/* Its processes' marker. */
uint64_t worker_marker(const struct daemon *daemon, const struct worker *worker);
