/* A cgroup v2 leaf for each worker, below the cgroup that bonsai started in. */
#pragma once

#include "config/spec.h"

struct cgroups;

/*
 * Moves bonsai into a leaf of its own and enables the controllers that there are. The error says
 * what is missing: the mount, write access or delegation.
 */
int cgroups_open(struct cgroups **cgroups, struct error *error);

/* Fails if a limit's controller is not available. */
int cgroups_check(const struct cgroups *cgroups, const struct resources_spec *resources,
                  struct error *error);

/* Removes what cgroups_open made, as far as it can. */
void cgroups_close(struct cgroups *cgroups);

/* None of these allocates. A leaf is known by its worker's name. */

/*
 * Makes the leaf if need be and sets its limits. Returns a descriptor of its cgroup.procs, to which
 * the child writes "0", or a negative errno.
 */
int cgroup_prepare(const struct cgroups *cgroups, const char *name,
                   const struct resources_spec *resources);

/*
 * Calls `each` for every process in the leaf and below it. Returns their number, or a negative
 * errno if none was found and some of it could not be read.
 */
int cgroup_each(const struct cgroups *cgroups, const char *name,
                void (*each)(void *context, int pid), void *context);

void cgroup_kill(const struct cgroups *cgroups, const char *name);

/* How many of the leaf's processes the kernel has killed for lack of memory, ever. */
uint32_t cgroup_oom_kills(const struct cgroups *cgroups, const char *name);

void cgroup_remove(const struct cgroups *cgroups, const char *name);

/* The CPUs that affinity and cgroup quota allow: at least 1. Needs no cgroups_open. */
uint32_t cgroup_cpus(void);
