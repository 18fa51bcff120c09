/*
 * Who a worker runs as and what it may do. Everything is looked up and compiled once, at load; the
 * child then applies it with raw system calls, and fails closed.
 */
#pragma once

#include "config/spec.h"
#include "os/raw.h"
#include "os/users.h"

struct confinement;

/* Where confinements are kept. Those in one store share their filters. */
struct confinement_store {
    struct arena *arena;
    const struct compiled_filter *filters;
};

/*
 * Sets *confinement to NULL if the spec asks for nothing. Errors carry the key's place. Makes
 * bonsai undumpable if the worker could otherwise escape by tracing it.
 *
 * Unless `caller` is NULL it runs as that (its uid, gid and groups, which are copied) whatever the
 * spec's `user`, and with no capability unless the spec lists some.
 */
int confinement_prepare(const struct confinement_spec *spec, const struct identity *caller,
                        struct confinement_store *store, const struct confinement **confinement,
                        struct error *error);

/* NULL if no user was asked for. The confinement may be NULL. */
const struct identity *confinement_identity(const struct confinement *confinement);

/*
 * In a child that shares no memory with bonsai: it is about to be less trusted, and the kernel
 * gives an oom_score_adj to all who share. The confinement may be NULL. Each returns 0, or a
 * negative errno with *step set to words that finish "cannot ..." and name the privilege that it
 * takes: "change user (needs CAP_SETUID)". They last as long as the confinement. `drop` sets
 * limits, priorities, user and capabilities. `seal` installs the seccomp filter: after it, only
 * execve and exit are sure to work.
 */
IN_CHILD int confinement_drop(const struct confinement *confinement, const char **step);
IN_CHILD int confinement_seal(const struct confinement *confinement, const char **step);
