/*
 * Who a worker runs as and what it may do. Everything is looked up and compiled once, at load; the
 * child then applies it with raw system calls, and fails closed.
 */
#pragma once

#include "config/spec.h"
#include "os/raw.h"

#include <sys/types.h>

struct confinement;

/* The user that a confinement changes to. */
struct identity {
    uid_t uid;
    gid_t gid;
    const char *name; /* NULL without a passwd entry */
    const char *home;
};

/* Sets *confinement to NULL if the spec asks for nothing. Errors carry the key's place. */
int confinement_prepare(const struct confinement_spec *spec, struct arena *arena,
                        const struct confinement **confinement, struct error *error);

/* NULL if the user stays bonsai's. The confinement may be NULL. */
const struct identity *confinement_identity(const struct confinement *confinement);

/*
 * In the child. Each returns 0, or a negative errno with *step set to static words that finish
 * "cannot ..." and name the privilege that it takes: "change user (needs CAP_SETUID)".
 * `drop` sets limits, priorities, user and capabilities. `seal` installs the seccomp filter, and is
 * the last call before exec.
 */
IN_CHILD int confinement_drop(const struct confinement *confinement, const char **step);
IN_CHILD int confinement_seal(const struct confinement *confinement, const char **step);
