/* A worker with `replicas`: a supervisor of numbered copies, which share all that they can. */
#include "base/text.h"
#include "tree.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

struct replicator {
    struct parent *parent;
    const struct given *given;
    const struct recipe *recipe;
    const struct child_spec *group;
    const struct worker_spec *shared; /* the block of every replica, once one is seen to serve */
    const struct command_spec *same_command;
};

static bool bind_replica(struct binder *binder, struct replicator *from, uint32_t index,
                         struct child_spec *child)
{
    char name[2 * MAX_NAME_LENGTH];
    snprintf(name, sizeof name, "%s.%u", from->group->name, index);
    binder->replica = strrchr(name, '.') + 1;
    bool bound = bind_admit(binder, from->given->of[KEY_NAME], name, child);
    binder->name = child->name;
    child->policy = from->recipe->policy;
    child->worker = from->shared;
    if (bound && !from->shared) {
        bound = bind_block(binder, from->parent, from->recipe->replica, from->given, child);
        from->shared = binder->personal ? NULL : child->worker;
    }
    if (bound && from->same_command) {
        child->command = *from->same_command;
    } else if (bound) {
        binder->personal = false;
        bound = bind_own_command(binder, from->given, child);
        from->same_command = from->shared && !binder->personal ? &child->command : NULL;
    }
    if (bound)
        bind_count_worker(binder, child);
    binder->name = binder->replica = NULL;
    return bound;
}

/* The first `kept` of them are taken over from the group as it was first bound. */
static bool bind_replicas(struct binder *binder, struct replicator *from, uint32_t kept,
                          struct supervisor_spec *spec)
{
    struct child_spec *children = binder_need(
        binder, arena_array(&binder->config->arena, spec->child_count, sizeof *children));
    if (!(spec->children = children))
        return false;
    for (uint32_t i = 0; i < kept; i++) {
        children[i] = from->recipe->group->supervisor->children[i];
        children[i].config = binder->config;
        children[i].origin = from->group->origin;
        binder->config->child_count++;
        bind_count_worker(binder, &children[i]);
    }
    for (uint32_t i = kept; i < spec->child_count; i++)
        if (!bind_replica(binder, from, i, &children[i]))
            return false;
    return true;
}

static bool bind_replica_count(struct binder *binder, const struct doc *doc, uint32_t *count)
{
    const struct key *key = &KEYS[KEY_REPLICAS];
    const char *text = binder_text(binder, key, doc);
    int64_t value = 1;
    if (text && !strcasecmp(text, "cpus"))
        value = binder->reader->printing ? 1 : binder->reader->host->cpus();
    else if (text && !text_to_integer(text, key->lowest, key->highest, &value))
        return binder_expected(binder, key, doc, "a number from 0 to %d, or cpus", key->highest);
    *count = (uint32_t)value;
    return !binder->status;
}

/* The group ends when its replicas have, and must not bring back those that are temporary. */
static bool split_policy(struct binder *binder, struct parent *parent, const struct given *given,
                         struct recipe *recipe, struct child_spec *group)
{
    struct policy_spec each, whole;
    if (!bind_rehearse(binder, parent, recipe->replica, given, &each) ||
        !bind_policy(binder, parent, given, each.restart, &each))
        return false;
    memcpy(&whole, &binder->policy, sizeof whole);
    whole.restart = each.restart == RESTART_TEMPORARY ? RESTART_TEMPORARY : RESTART_TRANSIENT;
    whole.significant = each.significant;
    whole.autostart = each.autostart;
    whole.critical = each.critical;
    whole.retries = parent->spec->intensity == UNSET ? whole.retries : UNLIMITED;
    each.significant = false;
    each.autostart = true;
    if (!given->of[KEY_RETRIES])
        each.retries = group->supervisor->intensity == UNSET ? binder->policy.retries : UNLIMITED;
    return bind_keep_policy(binder, &whole, group) &&
           (recipe->policy = binder_keep(binder, &each, sizeof each));
}

bool bind_group(struct binder *binder, struct parent *parent, const struct doc *map,
                struct child_spec *group)
{
    struct supervisor_spec *spec = bind_new_supervisor(binder, parent, group);
    if (!spec)
        return false;
    spec->replicated = true;
    spec->order = ORDER_PARALLEL;
    struct given given = parent->defaults;
    struct recipe *recipe = bind_new_recipe(binder, spec);
    if (!recipe || !(recipe->replica = binder_keep_doc(binder, map)) ||
        !bind_collect(binder, recipe->replica, PLACE_WORKER, &given) ||
        !bind_scope(binder, &given, SCOPE_SUPERVISOR, spec) ||
        !bind_replica_count(binder, given.of[KEY_REPLICAS], &spec->replicas) ||
        !split_policy(binder, parent, &given, recipe, group))
        return false;
    struct replicator from = {parent, &given, recipe, group, .shared = NULL};
    spec->child_count = spec->replicas;
    recipe->group = group;
    bool bound = bind_replicas(binder, &from, 0, spec);
    recipe->shared = from.shared;
    return bound;
}

bool bind_scaled_group(struct binder *binder, const struct child_spec *group, uint32_t count)
{
    const struct recipe *recipe = group->supervisor->recipe;
    struct child_spec *child = bind_begin(binder);
    struct supervisor_spec *spec = binder_need(
        binder, arena_copy(&binder->config->arena, recipe->group->supervisor, sizeof *spec));
    struct parent parent = {.spec = spec};
    if (!child || !spec || !bind_inherit(binder, recipe, &parent.defaults))
        return false;
    *child = *recipe->group;
    child->config = binder->config;
    child->supervisor = spec;
    binder->config->child_count = 1;
    struct given given = parent.defaults;
    struct replicator from = {&parent, &given, recipe, child, .shared = recipe->shared};
    uint32_t kept = MIN(count, spec->child_count);
    spec->child_count = count;
    return binder_pack_origin(binder, config_origin(recipe->group), &child->origin) &&
           bind_collect(binder, recipe->replica, PLACE_WORKER, &given) &&
           bind_replicas(binder, &from, kept, spec);
}
