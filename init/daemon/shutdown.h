/* From the first reason to stop until the exit: what ends in which order, and with what status. */
#pragma once

#include "loop/loop.h"

struct daemon;

enum phase {
    PHASE_RUNNING,
    PHASE_DRAINING, /* `shutdown_delay`: still serving, but unhealthy */
    PHASE_STOPPING, /* COMMAND and then the tree */
    PHASE_SWEEPING, /* whatever is left has had TERM */
    PHASE_KILLING,  /* and KILL */
    PHASE_WRITING,  /* the last of the output */
};

struct shutdown {
    enum phase phase;
    int status;
    bool was_ordered; /* by a client, which counts as a TERM */
    bool has_status;  /* the first cause is kept */
    bool tree_status; /* and it is the tree's */
    int asked_by;     /* a signal, or 0 */
    bool command_was_signalled;
    unsigned interrupts;
    uint64_t phase_ends;
    struct timer phase_timer, grace_timer;
};

/* A stop signal has come. Only a second INT adds anything to the first. */
void shutdown_request(struct daemon *daemon, int signal_number);

/* The same, for `bonsaictl shutdown`. A negative status leaves that to be worked out as usual. */
void shutdown_order(struct daemon *daemon, int status);

/* COMMAND has ended, with this status. */
void shutdown_begin(struct daemon *daemon, int status);

/* Moves on to the next phase where it can. Call it once a turn. */
void shutdown_step(struct daemon *daemon);
