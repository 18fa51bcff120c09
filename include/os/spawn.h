/*
 * Starts processes without waiting for them to reach exec, which can take for ever on a hung file
 * system. Each child in flight has a lane: its stack, and all that it needs, prepared beforehand.
 * After spawner_open nothing here allocates.
 */
#pragma once

#include "os/confinement.h"

#include <sys/resource.h>

enum {
    SPAWN_LANES = 64,
    SPAWN_MOST_DESCRIPTORS = 80,
    SPAWN_MOST_VARIABLES = 20000,
    SPAWN_OWN_VARIABLES = 12,
    SPAWN_PARKING = 24,
};

enum spawn_placement {
    SPAWN_IN_NEW_GROUP,
    SPAWN_IN_NEW_SESSION,
    SPAWN_IN_OUR_GROUP
};

struct spawn_descriptor {
    int from, to;
    bool given_away;
};

/* What to run. Whatever it points to must last until the spawn has settled. */
struct spawn {
    const char *const *argv;
    struct strings env;     /* without the names that spawn_setenv adds */
    const char *path;       /* $PATH, or NULL */
    const char *directory;  /* or NULL */
    const char *noted_file; /* or NULL: the result has its version, from just before the exec */
    const struct confinement *confinement;
    uint64_t marker; /* see os/family.h; 0 for none */
    int umask;       /* or -1 */
    int terminal;    /* a descriptor of the terminal that the child takes, or -1 */
    enum spawn_placement placement;
    bool own_memory; /* or the kernel would kill bonsai too, if the child hit a memory limit */
    bool inherits_descriptors; /* every one that is not close-on-exec */

    /* Filled by the functions below. */
    bool overflowed;
    unsigned descriptor_count, variable_count, text_length;
    char *own_pid; /* where the child writes its pid */
    const char *variables[SPAWN_OWN_VARIABLES];
    char text[640];
    struct spawn_descriptor descriptors[SPAWN_MOST_DESCRIPTORS];
};

/* Some of the steps that can fail, after which a message names what they were given. */
#define SPAWN_STEP_RUN "run"
#define SPAWN_STEP_INTERPRET SPAWN_STEP_RUN " the interpreter (CRLF line ends?) of"
#define SPAWN_STEP_DIRECTORY "enter the directory"

/* As `to`: the child writes "0" to this descriptor, a cgroup.procs, and does not keep it. */
#define SPAWN_JOIN_CGROUP (-1)

enum spawn_fault {
    SPAWN_OK,
    SPAWN_EXEC_FAILED,
    SPAWN_CONFINEMENT_FAILED,
    SPAWN_SETUP_FAILED,
    SPAWN_INTERRUPTED, /* it was killed on the way */
};

struct file_version {
    uint64_t inode;
    int64_t seconds, nanoseconds; /* of its last change */
};

/*
 * A relative path starts at `directory`, unless that is NULL. It may block, and is safe in a child.
 * A failure leaves `version` as it was.
 */
int file_version_read(const char *directory, const char *path, struct file_version *version);

struct spawn_result {
    enum spawn_fault fault;
    int error;        /* a positive errno */
    const char *step; /* static words that finish "cannot ..." */
    struct file_version noted;
};

struct spawner {
    char *lanes;
    struct lane_report *reports;
    void *owners[SPAWN_LANES];
    uint64_t started_at[SPAWN_LANES];
    unsigned lane_count;
    uint64_t busy;    /* bit n: lane n is in flight */
    uint64_t touched; /* the lanes whose pages are in memory */
    int parking[SPAWN_PARKING];
    unsigned parking_count;
    uint32_t parked; /* bit n: parking[n] is in use */
    int filler;      /* what a free parking place holds */
    bool can_share_descriptors, can_share_memory, has_pidfds;
    struct rlimit file_limit; /* for children; zeroed, they inherit ours */
};

/* Unless it is `for_many`, it has one lane, and cannot confine: that is quicker to set up. */
int spawner_open(struct spawner *spawner, bool for_many);

/*
 * For a tree. A child copies our descriptors only up to the highest that it needs, so those are
 * parked at low numbers first: call this while low numbers are free. `filler` stays the caller's.
 */
void spawner_reserve_parking(struct spawner *spawner, int filler);

/* A free lane's spawn, with its defaults, or NULL. Follow with spawn_start or spawn_cancel. */
struct spawn *spawn_begin(struct spawner *spawner);

/* The child gets `from` as `to`. It must stay open until the spawn has settled. */
void spawn_lend(struct spawn *spawn, int from, int to);

/* The same, but we close it for the caller, whatever happens. */
void spawn_give(struct spawn *spawn, int from, int to);

/* Adds "NAME=VALUE". */
void spawn_setenv(struct spawn *spawn, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds NAME, with the child's own pid as its value. Once for a spawn. */
void spawn_setenv_own_pid(struct spawn *spawn, const char *name);

void spawn_cancel(struct spawn *spawn);

/* Returns the pid or a negative errno. *pidfd is -1 where there is none to be had. */
pid_t spawn_start(struct spawner *spawner, struct spawn *spawn, void *owner, uint64_t now,
                  int *pidfd);

/* The owner of a spawn that has reached exec or failed, or NULL. Follow with spawner_settle. */
void *spawner_finished(struct spawner *spawner);

/* For a child that has been sent KILL: its lane frees itself. */
void spawner_disown(struct spawner *spawner, const void *owner);

/* Frees the owner's lane, once it has finished or been reaped. False if it has no lane. */
bool spawner_settle(struct spawner *spawner, const void *owner, struct spawn_result *result);

/* How many spawns in flight began at or after `since`. */
unsigned spawner_count(const struct spawner *spawner, uint64_t since);

/* Blocks until the oldest of those has finished, for at most `timeout`. False if it cannot. */
bool spawner_wait(struct spawner *spawner, uint64_t since, uint64_t timeout);

/* Gives the lanes' memory back, after a burst. */
void spawner_trim(struct spawner *spawner);

/*
 * Whether exec would find the program, as a negative errno or 0. For `/bin/sh -c "exec PROGRAM
 * ..."` that is PROGRAM; a spawn of that fails in the same way, and not just its shell.
 */
int spawn_check_program(const char *const *argv, const char *path, const char *directory);
