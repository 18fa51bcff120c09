/* The shape of the tree: which map is what, names, inherited defaults and replicas. */
#include "base/text.h"
#include "binder.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define USUAL_GRACE (10 * SECOND)
#define KUBERNETES_GRACE (30 * SECOND)

static const char *misplaced_hint(const struct key *key, enum key_place place)
{
    if (place == PLACE_DEFAULTS)
        return "cannot be inherited, so it has no place in defaults";
    switch (key->scope) {
    case SCOPE_CHILD:
        return "belongs to a child, and the top of the file is the root supervisor";
    case SCOPE_SUPERVISOR:
        return "belongs to a supervisor, and a child with a command is a worker";
    case SCOPE_TOP:
        return "belongs at the top of the file";
    case SCOPE_WORKER:
        break;
    }
    return key->flags & KEY_NOT_INHERITED
               ? "belongs to a worker, which is listed under `children`"
               : "belongs to a worker; under `defaults`, every worker below inherits it";
}

static bool reject_key(struct binder *binder, const struct doc *map, const struct doc *item,
                       enum key_place place)
{
    struct origin origin = key_origin(map, item);
    const struct key *key = key_find(KEYS, item->key);
    if (key)
        return binder_fail(binder, origin, "\"%s\" %s", key->name, misplaced_hint(key, place));
    struct nearest nearest = {.word = item->key};
    for (key = KEYS; key->name; key++)
        if (key_belongs(key, place))
            nearest_offer(&nearest, key->name);
    for (key = KEYS; key->name; key++)
        nearest_offer(&nearest, key->name);
    binder_fail(binder, origin, "unknown key \"%.60s\"", item->key);
    return binder_suggest(binder, nearest.best);
}

/* Lays the map's keys over what `given` holds. A `null` takes an inherited value away. */
static bool collect(struct binder *binder, const struct doc *map, enum key_place place,
                    struct given *given)
{
    DOC_EACH(item, map) {
        if (key_is_ignored(item->key))
            continue;
        const struct key *key = key_find(KEYS, item->key);
        if (!key || !key_belongs(key, place))
            return reject_key(binder, map, item, place);
        given->of[key - KEYS] = doc_given(item);
    }
    return true;
}

static bool is_valid_name(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_-.", *at))
            return false;
    return *name != '-' && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

/* Gives the child its name and place. `written` is the value of its `name` key. */
static bool admit(struct binder *binder, const struct doc *written, const char *name,
                  struct child_spec *child)
{
    struct config *config = binder->config;
    size_t length = strlen(name);
    if (length > MAX_NAME_LENGTH)
        return binder_fail(binder, written->origin,
                           "a name may have at most %d characters, a replica's number included",
                           MAX_NAME_LENGTH);
    if (++config->child_count > MAX_CHILDREN)
        return binder_fail(binder, written->origin,
                           "a tree may have at most %d children, replicas included", MAX_CHILDREN);
    child->config = config;
    if (!(child->name = binder_need(binder, arena_text(&config->arena, name, length))))
        return false;
    struct lookup_entry *entry =
        lookup_enter(&binder->names, binder->reader->arena, child->name, length);
    if (!binder_need(binder, entry))
        return false;
    const struct doc *first = entry->value;
    if (first && !binder->unsure)
        return binder_fail(binder, written->origin,
                           "the name \"%s\"%s is taken by %s\"%s\" at %s:%u; names are unique in "
                           "the whole tree",
                           written->text, binder->replica ? ", with a replica's number," : "",
                           strcmp(first->text, written->text) ? "a child made from " : "",
                           first->text, first->origin.file, first->origin.line);
    entry->value = written;
    return binder_keep_origin(binder, written->origin, &child->origin);
}

static bool bind_name(struct binder *binder, const struct doc *map, const struct doc *doc,
                      struct child_spec *child)
{
    if (!doc)
        return binder_fail(binder, map->origin, "this child has no name");
    const char *name = binder_text(binder, &KEYS[KEY_NAME], doc);
    if (!name)
        return !binder->status && admit(binder, doc, "unknown", child);
    if (!is_valid_name(name))
        return binder_expected(binder, &KEYS[KEY_NAME], doc,
                               "letters, digits, _, - and ., with no - in front");
    return admit(binder, doc, name, child);
}

static bool keep_policy(struct binder *binder, const struct policy_spec *policy,
                        struct child_spec *child)
{
    return (child->policy = binder_keep(binder, policy, sizeof *policy));
}

static enum restart_type usual_restart(const struct worker_spec *worker)
{
    return worker->ready.kind == PROBE_EXIT ? RESTART_TEMPORARY : RESTART_PERMANENT;
}

static void count_worker(struct binder *binder, const struct child_spec *child)
{
    struct config *config = binder->config;
    config->worker_count++;
    config->longest_name = MAX(config->longest_name, (uint32_t)strlen(child->name));
}

static bool bind_own_command(struct binder *binder, const struct given *given,
                             struct child_spec *child)
{
    binder->env = child->worker->env;
    return bind_key(binder, &KEYS[KEY_COMMAND], given->of[KEY_COMMAND], &child->command);
}

static bool bind_block(struct binder *binder, struct parent *parent, const struct doc *map,
                       const struct given *given, struct child_spec *child)
{
    struct worker_spec worker;
    return bind_worker_keys(binder, parent, map, given, &worker) &&
           (child->worker = bind_share_worker(binder, &worker));
}

static bool bind_worker(struct binder *binder, struct parent *parent, const struct doc *map,
                        const struct given *given, struct child_spec *child)
{
    struct policy_spec policy;
    const struct doc *misplaced = given->of[KEY_INTENSITY] ?: given->of[KEY_PERIOD];
    if (misplaced)
        return binder_fail(binder, key_origin(map, misplaced),
                           "\"%s\" belongs to a supervisor, or to a worker with replicas; "
                           "one worker has `retries`",
                           misplaced->key);
    binder->name = child->name;
    count_worker(binder, child);
    return bind_block(binder, parent, map, given, child) &&
           bind_own_command(binder, given, child) &&
           bind_policy(binder, parent, given, usual_restart(child->worker), &policy) &&
           keep_policy(binder, &policy, child);
}

/* Checks keys that perhaps no worker will use until one is added, so that they fail now. */
static bool rehearse(struct binder *binder, struct parent *parent, const struct doc *map,
                     const struct given *given, struct policy_spec *policy)
{
    struct worker_spec worker;
    struct command_spec command;
    const struct doc *own = given->of[KEY_COMMAND];
    bool unsure = binder->unsure;
    binder->rehearsing = true;
    binder->name = "name";
    binder->replica = "0";
    bool bound = bind_worker_keys(binder, parent, map, given, &worker) &&
                 (!own || bind_key(binder, &KEYS[KEY_COMMAND], own, &command)) &&
                 bind_policy(binder, parent, given, usual_restart(&worker), policy);
    binder->rehearsing = false;
    binder->name = binder->replica = NULL;
    binder->unsure = binder->reader->printing ? binder->unsure : unsure;
    return bound;
}

/* Replicas */

struct replicator {
    struct parent *parent;
    const struct given *given;
    const struct recipe *recipe;
    const struct child_spec *group;
    const struct policy_spec *policy;
    const struct worker_spec *shared; /* the block of every replica, once one is seen to serve */
    const struct command_spec *same_command;
};

static bool bind_replica(struct binder *binder, struct replicator *from, uint32_t index,
                         struct child_spec *child)
{
    char name[2 * MAX_NAME_LENGTH];
    snprintf(name, sizeof name, "%s.%u", from->group->name, index);
    binder->replica = strrchr(name, '.') + 1;
    bool bound = admit(binder, from->given->of[KEY_NAME], name, child);
    binder->name = child->name;
    child->policy = from->policy;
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
        count_worker(binder, child);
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
        binder->config->child_count++;
        count_worker(binder, &children[i]);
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

/* The group ends when its replicas have, so it is restarted as they are. */
static bool split_policy(struct binder *binder, struct parent *parent, const struct given *given,
                         struct recipe *recipe, struct child_spec *group)
{
    struct policy_spec each, whole;
    if (!rehearse(binder, parent, recipe->replica, given, &each) ||
        !bind_policy(binder, parent, given, each.restart, &each))
        return false;
    memcpy(&whole, &binder->policy, sizeof whole);
    whole.restart = each.restart;
    whole.significant = each.significant;
    whole.autostart = each.autostart;
    whole.critical = each.critical;
    whole.retries = parent->spec->intensity == UNSET ? whole.retries : UNLIMITED;
    each.significant = false;
    each.autostart = true;
    if (!given->of[KEY_RETRIES])
        each.retries = group->supervisor->intensity == UNSET ? binder->policy.retries : UNLIMITED;
    return keep_policy(binder, &whole, group) &&
           (recipe->policy = binder_keep(binder, &each, sizeof each));
}

static struct supervisor_spec *
new_supervisor(struct binder *binder, const struct supervisor_spec *model, struct child_spec *child)
{
    struct supervisor_spec *spec = arena_copy(&binder->config->arena, model, sizeof *model);
    child->supervisor = spec;
    return binder_need(binder, spec);
}

static struct recipe *new_recipe(struct binder *binder, struct supervisor_spec *spec)
{
    struct recipe *recipe =
        binder_need(binder, arena_allocate(&binder->config->arena, sizeof *recipe));
    if (recipe) {
        recipe->outer = spec->recipe;
        spec->recipe = recipe;
    }
    return recipe;
}

static bool bind_group(struct binder *binder, struct parent *parent, const struct doc *map,
                       struct child_spec *group)
{
    struct supervisor_spec *spec = new_supervisor(binder, &binder->supervisor, group);
    if (!spec)
        return false;
    spec->recipe = parent->spec->recipe;
    spec->replicated = true;
    spec->order = ORDER_PARALLEL;
    struct given given = parent->defaults;
    struct recipe *recipe = new_recipe(binder, spec);
    if (!recipe || !(recipe->replica = binder_keep_doc(binder, map)) ||
        !collect(binder, recipe->replica, PLACE_WORKER, &given) ||
        !bind_scope(binder, &given, SCOPE_SUPERVISOR, spec) ||
        !bind_replica_count(binder, given.of[KEY_REPLICAS], &spec->replicas) ||
        !split_policy(binder, parent, &given, recipe, group))
        return false;
    struct replicator from = {parent, &given, recipe, group, .policy = recipe->policy};
    spec->child_count = spec->replicas;
    recipe->group = group;
    bool bound = bind_replicas(binder, &from, 0, spec);
    recipe->shared = from.shared;
    return bound;
}

/* Supervisors */

static bool bind_child(struct binder *binder, struct parent *parent, const struct doc *map,
                       struct child_spec *child);

static bool check_dynamic(struct binder *binder, const struct given *given,
                          struct supervisor_spec *spec)
{
    const struct doc *needless = given->of[KEY_MAX_CHILDREN] ?: given->of[KEY_ALLOW];
    if (!spec->dynamic)
        return !needless || binder->unsure ||
               binder_fail(binder, needless->origin, "%s needs dynamic: true", needless->key);
    if (spec->strategy != STRATEGY_ONE_FOR_ONE)
        return binder_fail(binder, given->of[KEY_STRATEGY]->origin,
                           "a dynamic supervisor is always one_for_one");
    if (given->of[KEY_ORDER] && spec->order != ORDER_PARALLEL && !binder->unsure)
        return binder_fail(binder, given->of[KEY_ORDER]->origin,
                           "a dynamic supervisor is always parallel");
    spec->order = ORDER_PARALLEL;
    return true;
}

static bool bind_defaults(struct binder *binder, const struct doc *defaults,
                          struct supervisor_spec *spec, struct parent *self)
{
    struct policy_spec policy;
    if (!defaults || defaults->null)
        return true;
    struct recipe *recipe =
        bind_is_map(binder, &KEYS[KEY_DEFAULTS], defaults) ? new_recipe(binder, spec) : NULL;
    return recipe && (recipe->defaults = binder_keep_doc(binder, defaults)) &&
           collect(binder, recipe->defaults, PLACE_DEFAULTS, &self->defaults) &&
           rehearse(binder, self, NULL, &self->defaults, &policy);
}

static bool bind_children(struct binder *binder, const struct doc *list, struct parent *self,
                          struct supervisor_spec *spec)
{
    if (!list || list->null)
        return true;
    if (list->kind != DOC_LIST)
        return binder_expected(binder, &KEYS[KEY_CHILDREN], list,
                               "a list, each child starting with \"- name:\"");
    struct child_spec *children =
        binder_need(binder, arena_array(&binder->config->arena, list->count, sizeof *children));
    if (!(spec->children = children))
        return false;
    DOC_EACH(item, list) {
        if (!bind_child(binder, self, item, &children[spec->child_count]))
            return false;
        spec->child_count += children[spec->child_count].name != NULL;
    }
    return true;
}

static bool bind_supervisor(struct binder *binder, const struct parent *parent,
                            const struct given *given, struct child_spec *child)
{
    struct policy_spec policy;
    struct supervisor_spec *spec = new_supervisor(binder, &binder->supervisor, child);
    if (!spec)
        return false;
    spec->recipe = parent->spec->recipe;
    struct parent self = {spec, parent->defaults, .depth = parent->depth + 1};
    if (self.depth > MAX_TREE_DEPTH)
        return binder_fail(binder, child->origin, "supervisors are nested more than %d deep",
                           MAX_TREE_DEPTH);
    return bind_scope(binder, given, SCOPE_SUPERVISOR, spec) &&
           check_dynamic(binder, given, spec) &&
           bind_policy(binder, parent, given,
                       spec->auto_shutdown == AUTO_SHUTDOWN_NEVER ? RESTART_PERMANENT
                                                                  : RESTART_TRANSIENT,
                       &policy) &&
           keep_policy(binder, &policy, child) &&
           bind_defaults(binder, given->of[KEY_DEFAULTS], spec, &self) &&
           bind_children(binder, given->of[KEY_CHILDREN], &self, spec);
}

/* A misspelt `command` or `children` is the likeliest reason, and has the better message. */
static bool reject_kindless(struct binder *binder, const struct doc *map)
{
    DOC_EACH(item, map)
        if (!key_is_ignored(item->key) && !key_find(KEYS, item->key))
            return reject_key(binder, map, item, PLACE_WORKER);
    return binder_fail(binder, map->origin,
                       "a child needs `command` to be a worker, or `children` or `dynamic` to be "
                       "a supervisor");
}

/* Leaves the child without a name if it is not enabled. */
static bool bind_child(struct binder *binder, struct parent *parent, const struct doc *map,
                       struct child_spec *child)
{
    binder->name = NULL;
    if (map->kind != DOC_MAP)
        return binder_expected(binder, &KEYS[KEY_CHILDREN], map,
                               "a map with a name for each child");
    bool is_worker = doc_given(doc_find(map, "command")), enabled = true;
    if (!is_worker && !doc_find(map, "children") && !doc_find(map, "dynamic"))
        return reject_kindless(binder, map);
    struct given given = is_worker ? parent->defaults : (struct given){0};
    if (!collect(binder, map, is_worker ? PLACE_WORKER : PLACE_SUPERVISOR, &given) ||
        (given.of[KEY_ENABLED] &&
         !bind_key(binder, &KEYS[KEY_ENABLED], given.of[KEY_ENABLED], &enabled)))
        return false;
    if (!enabled)
        return true;
    if (!bind_name(binder, map, given.of[KEY_NAME], child))
        return false;
    if (!is_worker)
        return bind_supervisor(binder, parent, &given, child);
    return given.of[KEY_REPLICAS] ? bind_group(binder, parent, map, child)
                                  : bind_worker(binder, parent, map, &given, child);
}

/* The three ways in */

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

static struct child_spec *begin(struct binder *binder)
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
    if (!given->of[KEY_GRACE_PERIOD]) {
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
    struct child_spec *child = begin(binder);
    struct given given = {0};
    if (!child)
        return false;
    if (root->kind != DOC_MAP)
        return binder_fail(binder, root->origin, "%s; it needs a list of `children`",
                           root->null ? "the file is empty" : "the file is not a map of keys");
    if (!collect(binder, root, PLACE_ROOT, &given))
        return false;
    if (!given.of[KEY_CHILDREN] && !given.of[KEY_DYNAMIC] && !given.of[KEY_INCLUDE])
        return binder_fail(binder, root->origin, "the file has no `children`");
    child->name = ROOT_NAME;
    child->config = binder->config;
    const struct parent nobody = {.spec = &binder->supervisor};
    return binder_keep_origin(binder, root->origin, &child->origin) &&
           bind_scope(binder, &given, SCOPE_TOP, &binder->config->top) &&
           bind_supervisor(binder, &nobody, &given, child) && resolve_top(binder, &given);
}

static bool inherit(struct binder *binder, const struct recipe *recipe, struct given *given)
{
    return !recipe ||
           (inherit(binder, recipe->outer, given) &&
            (!recipe->defaults || collect(binder, recipe->defaults, PLACE_DEFAULTS, given)));
}

bool bind_added_child(struct binder *binder, const struct child_spec *supervisor,
                      const struct doc *map)
{
    struct child_spec *child = begin(binder);
    struct parent parent = {.spec = supervisor->supervisor};
    if (map->kind == DOC_LIST && map->count == 1)
        map = map->first;
    if (map->kind != DOC_MAP)
        return binder_fail(binder, map->origin, "expected one child: a map with a name");
    if (!child || !inherit(binder, parent.spec->recipe, &parent.defaults) ||
        !bind_child(binder, &parent, map, child))
        return false;
    if (binder->has_resources)
        binder->config->top.cgroups = CGROUPS_ON;
    return child->name || binder_fail(binder, map->origin, "this child is not enabled");
}

bool bind_scaled_group(struct binder *binder, const struct child_spec *group, uint32_t count)
{
    const struct recipe *recipe = group->supervisor->recipe;
    struct child_spec *child = begin(binder);
    struct parent parent = {.spec = group->supervisor};
    if (!child || !inherit(binder, recipe, &parent.defaults))
        return false;
    *child = *recipe->group;
    child->config = binder->config;
    binder->config->child_count = 1;
    struct given given = parent.defaults;
    struct supervisor_spec *spec = new_supervisor(binder, recipe->group->supervisor, child);
    if (!spec || !collect(binder, recipe->replica, PLACE_WORKER, &given))
        return false;
    struct replicator from = {&parent, &given,         recipe,
                              child,   recipe->policy, .shared = recipe->shared};
    uint32_t kept = MIN(count, spec->child_count);
    spec->child_count = count;
    return bind_replicas(binder, &from, kept, spec);
}
