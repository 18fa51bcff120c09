/* What binding workers, supervisors, replicas and the root have in common. */
#pragma once

#include "binder.h"

/* Lays the map's keys over what `given` holds. A `null` takes an inherited value away. */
bool bind_collect(struct binder *binder, const struct doc *map, enum key_place place,
                  struct given *given);

bool bind_inherit(struct binder *binder, const struct recipe *recipe, struct given *given);

/* Gives the child its name and place. `written` is the value of its `name` key. */
bool bind_admit(struct binder *binder, const struct doc *written, const char *name,
                struct child_spec *child);

bool bind_keep_policy(struct binder *binder, const struct policy_spec *policy,
                      struct child_spec *child);

void bind_count_worker(struct binder *binder, const struct child_spec *child);

/* Checks keys that perhaps no worker will use until one is added, so that they fail now. */
bool bind_rehearse(struct binder *binder, struct parent *parent, const struct doc *map,
                   const struct given *given, struct policy_spec *policy);

struct supervisor_spec *bind_new_supervisor(struct binder *binder, const struct parent *parent,
                                            struct child_spec *child);

struct recipe *bind_new_recipe(struct binder *binder, struct supervisor_spec *spec);

struct child_spec *bind_begin(struct binder *binder);

bool bind_own_command(struct binder *binder, const struct given *given, struct child_spec *child);

bool bind_block(struct binder *binder, struct parent *parent, const struct doc *map,
                const struct given *given, struct child_spec *child);

bool bind_supervisor(struct binder *binder, const struct parent *parent, const struct given *given,
                     struct child_spec *child);

/* Leaves the child without a name if it is not enabled. */
bool bind_child(struct binder *binder, struct parent *parent, const struct doc *map,
                struct child_spec *child);

bool bind_group(struct binder *binder, struct parent *parent, const struct doc *map,
                struct child_spec *group);
