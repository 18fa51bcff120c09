/*
 * Random trees, and random edits of them. Specs are made directly, since reading YAML would take
 * longer than the run. They obey the same rules across keys as the reader enforces.
 */
#pragma once

#include "core/plan.h"
#include "dice.h"

enum {
    DRAFT_COUNT = 10
};

enum draft_kind {
    DRAFT_WORKER,
    DRAFT_REPLICAS,
    DRAFT_SUPERVISOR
};

/* One child as a file would give it. */
struct draft {
    char name[8];
    enum draft_kind kind;
    bool enabled;
    uint32_t parent;  /* an earlier draft; the first is the root */
    uint32_t rank;    /* among its siblings */
    uint32_t version; /* of its command */
    struct policy_spec policy;
    struct supervisor_spec rules;
    enum probe_kind ready;
    bool scheduled, forgiving;
    uint64_t start_timeout, stop_timeout;
};

struct blueprint {
    struct draft drafts[DRAFT_COUNT];
    bool exit_when_idle;
};

void blueprint_roll(struct blueprint *blueprint, struct dice *dice);
void blueprint_edit(struct blueprint *blueprint, struct dice *dice);

/* Each returns a config with one reference, for config_free. */
struct config *blueprint_build(const struct blueprint *blueprint);
struct config *blueprint_scale(const struct child_spec *group, uint32_t count);
struct config *blueprint_child(const struct child_spec *supervisor, enum role role,
                               struct dice *dice);

enum plan_verb blueprint_compare(const struct child_spec *before, const struct child_spec *after);
void blueprint_describe(struct buffer *out, const struct child_spec *spec, int depth);
