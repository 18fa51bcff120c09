/* After a SIGCHLD, collects the children that no pidfd reports: orphans, mostly. */
#pragma once

#include "base/macros.h"

#include <sys/types.h>

struct daemon;

struct sweep {
    uint64_t not_before;
    bool is_due;
    bool childless; /* as of the last one */
};

void sweep_hear_of_child(struct daemon *daemon, pid_t pid);

/* Collects a bounded number of ended children, and leaves the sweep due if there may be more. */
void sweep_now(struct daemon *daemon);

/* Sweeps if it is time. Returns when to call it again. */
uint64_t sweep_step(struct daemon *daemon);
