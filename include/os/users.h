/* Users and groups, by name or by number. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <sys/types.h>

struct identity {
    uid_t uid;
    gid_t gid;
    const gid_t *groups; /* the supplementary ones */
    uint32_t group_count;
    bool group_given; /* by :GROUP */
    const char *name; /* NULL without a passwd entry */
    const char *home; /* "/" without one */
};

/*
 * Looks up NAME or UID, either perhaps with :GROUP, which is then the only group. A number needs no
 * passwd entry, and without one its group has the same number. Errors carry `origin`.
 */
int user_find(const char *user, struct origin origin, struct arena *arena,
              struct identity *identity, struct error *error);
