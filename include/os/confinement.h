/*
 * Who a worker runs as and what it may do. Everything is looked up and compiled once, at load; the
 * child then applies it with raw system calls, and fails closed.
 */
#pragma once

#include "config/spec.h"
#include "os/raw.h"
#include "os/users.h"

struct confinement;

/* Sets *confinement to NULL if the spec asks for nothing. Errors carry the key's place. */
int confinement_prepare(const struct confinement_spec *spec, struct arena *arena,
                        const struct confinement **confinement, struct error *error);

/*
 * The same, but running as `caller` (its uid, gid and groups, which are copied) whatever the spec's
 * `user`, and with no capability unless the spec lists some.
 */
int confinement_prepare_as(const struct confinement_spec *spec, const struct identity *caller,
                           struct arena *arena, const struct confinement **confinement,
                           struct error *error);

/*
 * True if the child must not simply share bonsai's memory: the kernel gives an oom_score_adj to all
 * who do, unless the child came from vfork. The confinement may be NULL.
 */
bool confinement_needs_own_memory(const struct confinement *confinement);

/* NULL if no user was asked for. The confinement may be NULL. */
const struct identity *confinement_identity(const struct confinement *confinement);

/*
 * In the child; the confinement may be NULL. Each returns 0, or a negative errno with *step set to
 * words that finish "cannot ..." and name the privilege that it takes: "change user (needs
 * CAP_SETUID)". They last as long as the confinement.
 * `drop` sets limits, priorities, user and capabilities. If the worker loses anything, it also
 * clears the dumpable flag of the memory that it shares with bonsai, to keep workers out of it.
 * `seal` installs the seccomp filter: after it, only execve and exit are sure to work.
 */
IN_CHILD int confinement_drop(const struct confinement *confinement, const char **step);
IN_CHILD int confinement_seal(const struct confinement *confinement, const char **step);
