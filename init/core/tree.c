/* Which nodes are in the tree: building, naming, adding and removing them. */
#include "internal.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>

struct node *node_following(const struct node *node, const struct node *top)
{
    if (node_first_child(node))
        return node_first_child(node);
    while (node != top && !node->sibling.next)
        node = node->parent;
    return node == top ? NULL : node_at(node->sibling.next);
}

static uint32_t hash_of(const struct table_item *item)
{
    return text_hash(CONTAINER_OF(item, struct node, named)->spec->name);
}

void core_reserve_names(struct core *core, size_t extra)
{
    table_reserve(&core->names, core->names.count + extra, hash_of);
}

struct node *node_named(const struct core *core, const char *name, bool retired)
{
    for (struct table_item *at = table_chain(&core->names, text_hash(name)); at; at = at->next) {
        struct node *node = CONTAINER_OF(at, struct node, named);
        if (node->retired == retired && text_equal(node->spec->name, name))
            return node;
    }
    return NULL;
}

struct node *core_find(const struct core *core, const char *name)
{
    return node_named(core, name, false);
}

struct node *core_find_retired(const struct core *core, const char *name)
{
    return node_named(core, name, true);
}

void node_set_spec(struct core *core, const struct child_spec **slot, const struct child_spec *spec)
{
    struct config *old = *slot ? (*slot)->config : NULL;
    if (spec)
        spec->config->references++;
    *slot = spec;
    if (old && --old->references == 0)
        core->host->release(core, old);
}

enum want node_first_want(const struct node *node)
{
    if (node->parent && !node->spec->policy->autostart)
        return WANT_HELD;
    return node_is_scheduled(node) ? WANT_RESTING : WANT_UP;
}

int node_reserve(struct core *core, struct node *node, const struct child_spec *spec)
{
    if (spec->supervisor && window_reserve(&node->group->restarts, spec->supervisor->intensity) < 0)
        return -ENOMEM;
    return core->host->reserve ? core->host->reserve(core, node, spec) : 0;
}

void node_discard(struct core *core, struct node *node)
{
    if (node->group) {
        LIST_EACH_SAFE(child, &node->group->children)
            node_discard(core, node_at(child));
        free(node->group->restarts.times);
        free(node->group);
    }
    /* The host may still look at the specs while it destroys the node. */
    const struct child_spec *spec = node->spec, *life_spec = node->life_spec;
    core->host->destroy(core, node);
    node_set_spec(core, &spec, NULL);
    node_set_spec(core, &life_spec, NULL);
}

static bool build_parts(struct core *core, struct node *node)
{
    const struct supervisor_spec *rules = node->spec->supervisor;
    if (rules) {
        node->group = calloc(1, sizeof *node->group);
        if (!node->group)
            return false;
    }
    if (node_reserve(core, node, node->spec) < 0)
        return false;
    for (uint32_t i = 0; rules && i < rules->child_count; i++) {
        struct node *child = node_build(core, node, &rules->children[i]);
        if (!child)
            return false;
        list_append(&node->group->children, &child->sibling);
    }
    return true;
}

struct node *node_build(struct core *core, struct node *parent, const struct child_spec *spec)
{
    struct node *node = core->host->create(core, spec);
    if (!node)
        return NULL;
    node->parent = parent;
    node_set_spec(core, &node->spec, spec);
    node_set_spec(core, &node->life_spec, spec);
    node->want = node_first_want(node);
    if (build_parts(core, node))
        return node;
    node_discard(core, node);
    return NULL;
}

void node_attach(struct core *core, struct node *node)
{
    if (node->parent)
        list_append(&node->parent->group->children, &node->sibling);
    NODE_EACH_BELOW(each, node) {
        each->since = core->now;
        table_add(&core->names, &each->named, hash_of(&each->named));
        node_changed(core, each);
        node_notify(core, each, NOTICE_ADDED);
    }
}

static void unlink_from_parent(struct node *node)
{
    struct group *group = node->parent->group;
    if (group->start_cursor == &node->sibling)
        group->start_cursor = node->sibling.next;
    if (group->stop_cursor == &node->sibling)
        group->stop_cursor = node->sibling.previous;
    list_remove(&group->children, &node->sibling);
}

void node_move_last(struct node *node)
{
    unlink_from_parent(node);
    list_append(&node->parent->group->children, &node->sibling);
}

void node_retire(struct core *core, struct node *node)
{
    if (node->want == WANT_GONE)
        return;
    NODE_EACH_BELOW(each, node)
        each->retired = true;
    node_set_want(core, node, WANT_GONE);
}

static void forget(struct core *core, struct node *node)
{
    node_notify(core, node, NOTICE_REMOVED);
    table_remove(&core->names, &node->named, hash_of(&node->named));
    node_set_deadline(core, node, FOREVER);
    if (list_holds(&core->queue, &node->queued))
        list_remove(&core->queue, &node->queued);
    core->awaited -= node->awaited;
    if (core->successors == node)
        core->successors = core->root;
    for (struct node *above = node->parent; above; above = above->parent)
        if (above->group->cause == node)
            above->group->cause = NULL;
}

static void release_successors(struct core *core)
{
    NODE_EACH_BELOW(node, core->successors) {
        if (node->successor)
            node_queue(core, node);
        node->successor = false;
    }
    core->successors = NULL;
}

void node_remove(struct core *core, struct node *node)
{
    NODE_EACH_BELOW(each, node)
        forget(core, each);
    struct node *parent = node->parent;
    for (int i = 0; i < TALLY_COUNT; i++)
        parent->group->counts[i] -= node->tally >> i & 1;
    unlink_from_parent(node);
    node_discard(core, node);
    node_changed(core, parent);

    if (!core->awaited)
        release_successors(core);
}

static bool names_are_free(const struct core *core, const struct child_spec *spec)
{
    if (node_named(core, spec->name, false) || node_named(core, spec->name, true))
        return false;
    for (uint32_t i = 0; spec->supervisor && i < spec->supervisor->child_count; i++)
        if (!names_are_free(core, &spec->supervisor->children[i]))
            return false;
    return true;
}

int core_add(struct core *core, uint64_t now, struct node *supervisor,
             const struct child_spec *spec, enum role role, struct node **added)
{
    core->now = now;
    if (core_is_ending(core))
        return -ESHUTDOWN;
    if (!supervisor->group || (role != ROLE_TASK && !rules_of(supervisor)->dynamic))
        return -EPERM;
    if (!node_is_supervising(supervisor))
        return -ENOTCONN;
    if (!names_are_free(core, spec))
        return -EEXIST;
    if (supervisor->group->counts[TALLY_ADDED] >= rules_of(supervisor)->max_children)
        return -ENOSPC;
    core_reserve_names(core, spec->supervisor ? spec->config->child_count : 1);
    struct node *node = node_build(core, supervisor, spec);
    if (!node)
        return -ENOMEM;
    node->role = role;
    if (role == ROLE_TASK)
        node->want = WANT_UP;
    node_attach(core, node);
    *added = node;
    return 0;
}

int core_open(struct core *core, const struct core_host *host, const struct child_spec *root,
              uint64_t now)
{
    *core = (struct core){
        .host = host, .now = now, .random = now, .exit_when_idle = core->exit_when_idle};
    core_reserve_names(core, root->config->child_count);
    core->root = node_build(core, NULL, root);
    if (!core->root) {
        table_free(&core->names);
        return -ENOMEM;
    }
    node_attach(core, core->root);
    return 0;
}

void core_close(struct core *core)
{
    if (core->root)
        node_discard(core, core->root);
    table_free(&core->names);
    core->root = NULL;
}
