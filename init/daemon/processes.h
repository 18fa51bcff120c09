/*
 * The one table of processes that bonsai has started: workers, COMMAND, probes and stop commands.
 * An exit arrives on the process's pidfd. One that has none is left to the sweep.
 */
#pragma once

#include "base/table.h"
#include "loop/loop.h"
#include "os/reap.h"
#include "os/spawn.h"

struct daemon;
struct process;

struct process_kind {
    /* It has reached exec, or will not: see `result`. Always comes before `ended`. May be NULL. */
    void (*settled)(struct daemon *daemon, struct process *process,
                    const struct spawn_result *result);
    /* It has been reaped. The process may be freed or started again from here. */
    void (*ended)(struct daemon *daemon, struct process *process, const struct reaped *reaped);
};

/* Embedded in its owner, which must last for as long as `pid` is set. */
struct process {
    struct watch pidfd;
    struct table_item by_pid;
    const struct process_kind *kind;
    pid_t pid;      /* 0 when there is none. Until it is reaped no stranger can have it. */
    pid_t last_pid; /* the same, but kept afterwards: it names the process group */
};

struct processes {
    struct spawner spawner;
    struct table table;
    size_t listed_length; /* see family_may_have_orphans */
    bool is_pid_1;
    uint64_t last_spawn_at, last_head_start;
    int spent_pidfd;    /* closed only after a restart that may be due */
    pid_t last_pid;     /* the last pid that we know was given out */
    uint32_t fork_mark; /* changes whenever something that is not bonsai may have forked */
};

/* Sizes the table, so that finding a process stays quick. */
void processes_reserve(struct processes *processes, size_t count);

/* Starts what spawn_begin gave. On failure no callback follows. */
int process_start(struct daemon *daemon, struct process *process, const struct process_kind *kind,
                  struct spawn *spawn);

/*
 * Forks, for work that may block. Returns 0 in the child, which has only `kept_fd` left and must
 * end with _exit; else the pid, or a negative errno.
 */
pid_t process_fork(struct daemon *daemon, struct process *process, const struct process_kind *kind,
                   int kept_fd);

/* To the process, or to its group. Does nothing once it has been reaped. */
void process_signal(const struct process *process, int signal_number, bool whole_group);

/* The same, followed by CONT. */
void process_ask_to_stop(const struct process *process, int signal_number, bool whole_group);

/* Kills its group and forgets it, so that its owner can go. No callback follows. */
void process_abandon(struct daemon *daemon, struct process *process);

struct process *process_find(const struct processes *processes, pid_t pid);

/* Whether another worker should be spawned right now, or should wait for those in flight. */
bool processes_have_room(const struct daemon *daemon);

/*
 * For a spawn that nothing waits for. A child starts on our processor, where all that we did next
 * would hold it up, so we sleep for a moment.
 */
void processes_give_head_start(struct daemon *daemon);

/* Every reaped child ends here, whether its pidfd or a sweep found it. */
void processes_collect(struct daemon *daemon, const struct reaped *reaped);

/* Settles spawns and sweeps. Returns when to call it again. */
uint64_t processes_step(struct daemon *daemon);
