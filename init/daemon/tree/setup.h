/*
 * What is looked up, compiled, opened and bound once for each distinct worker block, when its
 * config is read, so that starting and restarting need no allocation and can hardly fail.
 */
#pragma once

#include "log/log.h"
#include "os/confinement.h"

struct daemon;

struct setup {
    struct strings env; /* complete, but for what is set for each spawn */
    const char *path;   /* its $PATH, or NULL */
    const struct confinement *confinement;
    struct route route;
    struct held_socket **sockets; /* one for each `listen` address */
};

/* Whether NAME=VALUE is one that each process gets afresh, and so never inherits. */
bool setup_is_per_process(const char *variable);

/* Our environment without the variables that belong to one process. */
int setup_base_environment(struct arena *arena, struct strings *env);

/* Fills `env` and `path`: the base, then the user's HOME and name, then the spec's own. */
int setup_environment(struct setup *setup, const struct worker_spec *spec, struct strings base,
                      struct arena *arena);

/* The part that changes nothing outside the config, which is enough for --check. */
int setup_look_up(struct config *config, struct strings base, struct error *error);

/*
 * After setup_look_up: whether exec would find every program from here down, or only those whose
 * absence would make a supervisor give up.
 */
int setup_check_programs(const struct child_spec *spec, bool critical_only, struct error *error);

/* All of it. Whether or not that works, the config is from now on let go with setup_drop. */
int setup_prepare(struct daemon *daemon, struct config *config, struct error *error);

/* Drops one reference. The last one frees the config, once the current step is over. */
void setup_drop(struct daemon *daemon, struct config *config);

/* For the core, which has dropped the last reference itself. */
void setup_release(struct daemon *daemon, struct config *config);

void setup_free_released(struct daemon *daemon);
