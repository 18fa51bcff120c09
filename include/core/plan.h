/*
 * Moves a running subtree to a new spec, for a reload or a change of scale. Planning compares and
 * reserves, and may fail; committing cannot. No other call into the core may come between the two.
 */
#pragma once

#include "core/core.h"

struct plan_step {
    enum plan_verb verb;
    bool reordered; /* the children that it keeps change places */
    struct node *node;
    const struct child_spec *spec; /* the new one; NULL for a removal */
};

struct plan {
    /* The caller's to set. */
    void *context;
    /* PLAN_KEEP, PLAN_UPDATE or PLAN_RESTART, the node's children aside. */
    enum plan_verb (*compare)(const struct child_spec *before, const struct child_spec *after);
    /*
     * A group that was scaled keeps its size while the file's `replicas` stays the same. This gives
     * the new group at that size, or NULL if it cannot. The caller drops its reference afterwards.
     */
    const struct child_spec *(*rescale)(void *context, const struct child_spec *group,
                                        uint32_t count);

    /* A supervisor's children are adjacent and in order, and come after it. */
    struct plan_step *steps;
    size_t count, capacity;
    const char *clash; /* after -EEXIST: the name that another child already has */
};

/* Fails with -ESHUTDOWN, -EEXIST or -ENOMEM, and then leaves nothing to abandon. */
int core_plan(struct core *core, struct node *supervisor, const struct child_spec *spec,
              struct plan *plan);

/* One of these two follows each plan. */
void core_commit(struct core *core, uint64_t now, struct plan *plan);
void core_abandon(struct core *core, struct plan *plan);
