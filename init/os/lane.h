/* What a spawner shares with a child in flight. */
#pragma once

#include "os/spawn.h"

#include <linux/futex.h>

/*
 * In memory that even a forked child shares. The child holds `lock` as a robust futex, so the
 * kernel releases it, and wakes us, at the very moment when the child execs or dies.
 */
struct lane_report {
    struct robust_list_head head;
    struct robust_list entry;
    uint32_t lock;
    struct spawn_result result;
};

/* The child's stack ends where its lane begins, so that a spawn usually touches one page. */
struct lane {
    struct lane_report *report;
    struct lane_report own_report; /* where there is one lane */
    struct rlimit file_limit;
    bool shares_descriptors, shares_memory;
    pid_t pid;
    int highest_descriptor;
    uint32_t parked;
    struct spawn spawn;
    const char *words[]; /* the environment; after it, a script's arguments */
};

enum {
    LANE_WORDS = SPAWN_MOST_VARIABLES + 4096
};

/* The child's main function. */
IN_CHILD int lane_run(void *lane);

/* program.c: these are safe in the child. */

/* Writes the next place where PATH has the program looked for, and moves *path on. */
IN_CHILD bool program_next_candidate(const char **path, const char *program, char *out,
                                     size_t size);
IN_CHILD bool program_is_path(const char *program);

/* Whether exec would find it, from that folder. */
IN_CHILD int program_check(int directory, const char *program, const char *path);

/* Where a shell would only exec a program that it names plainly: whether that would be found. */
IN_CHILD int program_check_behind_shell(int directory, const char *const *argv, const char *path);

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
