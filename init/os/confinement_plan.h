/* A confinement as confinement.c works it out and confinement_child.c carries it out. */
#pragma once

#include "os/confinement.h"

#include <linux/filter.h>

struct planned_limit {
    int resource;
    bool at_least;
    uint64_t values[2]; /* soft and hard, as prlimit64 takes them */
    const char *step;
};

struct confinement {
    char oom_score_adj[8]; /* as text */
    uint32_t oom_score_adj_length;
    const struct planned_limit *limits;
    uint32_t limit_count;
    bool has_nice;
    int nice;

    bool has_identity, changes_user, changes_groups;
    struct identity identity;

    bool sets_capabilities;
    uint64_t capabilities;
    uint64_t until_exec;    /* held besides, to install the filter; exec drops them */
    uint64_t out_of_bounds; /* to drop from the bounding set */
    const char *lacking;    /* the step that fails, if bonsai cannot give the capabilities */

    bool no_new_privileges;
    struct sock_fprog filter;

    bool loses_privileges; /* by any of the above but limits and priorities */
};
