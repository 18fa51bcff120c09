/*
 * Finds and stops what a worker left behind. Once a worker's own process has ended, each of its
 * other processes is an orphan of ours or descends from one, so only our orphans are examined. The
 * evidence is the worker's cgroup if it has one, else its marker or its process group.
 */
#pragma once

#include "base/list.h"

#include <sys/types.h>

struct daemon;
struct worker;

struct leftovers {
    struct list workers;
    struct asked *asked; /* the processes that have had their stop signal */
    unsigned asked_count;
    int pid_counter;
    bool can_search;
    bool look_due;
    bool saw_dead; /* in this look */
};

int leftovers_open(struct leftovers *leftovers);

/* The worker's process has been reaped. The core hears of it from the next look. */
void leftovers_examine(struct daemon *daemon, struct worker *worker);

/* One search serves all the workers that wait for it. */
void leftovers_look(struct daemon *daemon);

void leftovers_forget(struct daemon *daemon, struct worker *worker);
