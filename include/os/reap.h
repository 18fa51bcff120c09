/* Collects children that have ended. Nothing here waits. */
#pragma once

#include "base/macros.h"

#include <sys/types.h>

enum child_change {
    CHILD_EXITED,
    CHILD_KILLED,
    CHILD_STOPPED
};

struct reaped {
    pid_t pid;
    enum child_change change;
    int value; /* the exit status or the signal */
};

/* Each returns 1 if it filled `reaped`, 0 if there was nothing to collect, or a negative errno. */
int reap_pidfd(int pidfd, struct reaped *reaped);
int reap_pid(pid_t pid, struct reaped *reaped);

/* Linear in the number of children. -ECHILD means that there are none at all. */
int reap_any(struct reaped *reaped);

/* Whether the child has ended, and only waits to be collected. */
bool reap_is_due(pid_t pid);

/* Reports a child that has been stopped, once, and collects nothing. */
int reap_stop(pid_t pid, struct reaped *reaped);

/* Orphans among our descendants come to us, as they would to PID 1. */
int reap_adopt_orphans(void);
