/* Everything that a running bonsai holds. Callbacks find it from the loop or the core within it. */
#pragma once

#include "command.h"
#include "compat/options.h"
#include "core/core.h"
#include "log/log.h"
#include "processes.h"
#include "shutdown.h"
#include "sweep.h"
#include "tree/tree.h"

struct daemon {
    const struct options *options;
    bool in_machine; /* we are the kernel's own init */
    bool is_trimmed; /* what only start-up needed has been given back */
    struct loop loop;
    struct log *log;
    struct watch signals;
    struct processes processes;
    struct sweep sweep;
    struct command command;
    struct shutdown shutdown;
    struct tree tree; /* zeroed unless a tree runs */
    struct core core;

    /* Each is its module's own, and NULL until needed. */
    struct control *control;
    struct sockets *sockets;
    struct monitors *monitors;
    struct schedules *schedules;
    struct listeners *listeners;
    struct buttons *buttons;
};

static inline struct daemon *daemon_of_loop(struct loop *loop)
{
    return CONTAINER_OF(loop, struct daemon, loop);
}

static inline struct daemon *daemon_of_core(struct core *core)
{
    return CONTAINER_OF(core, struct daemon, core);
}

static inline bool daemon_has_tree(const struct daemon *daemon)
{
    return daemon->core.root;
}

/* Wraps, pauses or runs a tree, as the options say, to the very end. Returns the exit status. */
int daemon_run(struct daemon *daemon);

/* signals.c: what each signal that bonsai receives does */
int signals_open(struct daemon *daemon);
void signals_take(struct daemon *daemon);

/* buttons.c: a machine's power buttons stop the tree */
void buttons_open(struct daemon *daemon);
