/* Where binding starts: a whole file, or one child for a tree that runs already. */
#include "tree.h"

#include <string.h>

#define USUAL_GRACE (10 * SECOND)
#define KUBERNETES_GRACE (30 * SECOND)

static bool read_fallbacks(struct binder *binder)
{
    void *const bases[] = {[SCOPE_CHILD] = &binder->policy,
                           [SCOPE_SUPERVISOR] = &binder->supervisor,
                           [SCOPE_TOP] = &binder->config->top,
                           [SCOPE_WORKER] = &binder->worker};
    const struct doc empty = {.kind = DOC_MAP};
    binder->policy.min_uptime = FOREVER;
    binder->supervisor.intensity = UNSET;
    binder->worker.umask = -1;
    for (const struct key *key = KEYS; key->name; key++) {
        bool is_map = key->type == TYPE_DELAY || key->type == TYPE_LOG;
        if (!(key->flags & KEY_APART) && !(is_map ? bind_key(binder, key, &empty, bases[key->scope])
                                                  : bind_fallback(binder, key, bases[key->scope])))
            return false;
    }
    memcpy(&binder->worker.stderr_log, &binder->worker.log, sizeof binder->worker.log);
    return true;
}

struct child_spec *bind_begin(struct binder *binder)
{
    struct child_spec *root =
        binder_need(binder, arena_allocate(&binder->config->arena, sizeof *root));
    binder->config->root = root;
    return root && read_fallbacks(binder) ? root : NULL;
}

static bool resolve_top(struct binder *binder, const struct given *given)
{
    static const char kubernetes[] = "KUBERNETES_SERVICE_HOST";
    struct top_spec *top = &binder->config->top;
    top->grace_is_given = given->of[KEY_GRACE_PERIOD];
    if (!top->grace_is_given) {
        bool in_pod = reader_variable(binder->reader->host, kubernetes, strlen(kubernetes));
        top->grace_period =
            time_add(time_add(in_pod ? KUBERNETES_GRACE : USUAL_GRACE, top->shutdown_delay),
                     binder->longest_stop);
    }
    if (binder->has_resources && top->cgroups == CGROUPS_OFF)
        return binder_fail(binder, given->of[KEY_CGROUPS]->origin,
                           "cgroups cannot be false while a worker has `resources`");
    if (binder->has_resources)
        top->cgroups = CGROUPS_ON;
    return true;
}

bool bind_root(struct binder *binder, const struct doc *root)
{
    struct child_spec *child = bind_begin(binder);
    struct given given = {0};
    if (!child)
        return false;
    if (root->kind != DOC_MAP)
        return binder_fail(binder, root->origin, "%s; it needs a list of `children`",
                           root->null ? "the file is empty" : "the file is not a map of keys");
    if (!bind_collect(binder, root, PLACE_ROOT, &given))
        return false;
    if (!given.of[KEY_CHILDREN] && !given.of[KEY_DYNAMIC] && !given.of[KEY_INCLUDE] &&
        !doc_find(root, "machine"))
        return binder_fail(binder, root->origin, "the file has no `children`");
    child->name = ROOT_NAME;
    child->config = binder->config;
    const struct parent nobody = {.spec = &binder->supervisor};
    return binder_pack_origin(binder, root->origin, &child->origin) &&
           bind_scope(binder, &given, SCOPE_TOP, &binder->config->top) &&
           bind_supervisor(binder, &nobody, &given, child) && resolve_top(binder, &given);
}

bool bind_added_child(struct binder *binder, const struct child_spec *supervisor,
                      const struct doc *map)
{
    struct child_spec *child = bind_begin(binder);
    struct parent parent = {.spec = supervisor->supervisor};
    if (map->kind == DOC_LIST && map->count == 1)
        map = map->first;
    if (map->kind != DOC_MAP)
        return binder_fail(binder, map->origin, "expected one child: a map with a name");
    if (!child || !bind_inherit(binder, parent.spec->recipe, &parent.defaults) ||
        !bind_child(binder, &parent, map, child))
        return false;
    if (binder->has_resources)
        binder->config->top.cgroups = CGROUPS_ON;
    return child->name || binder_fail(binder, map->origin, "this child is not enabled");
}
