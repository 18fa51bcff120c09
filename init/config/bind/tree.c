/* The shape of the tree: which map is what, names, and inherited defaults. */
#include "tree.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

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

bool bind_collect(struct binder *binder, const struct doc *map, enum key_place place,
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

bool bind_admit(struct binder *binder, const struct doc *written, const char *name,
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
        return binder_fail(
            binder, written->origin,
            "the name \"%s%s%s\" is already used at %s:%u; names are unique in the whole tree",
            doc_written(written), binder->replica ? "." : "", binder->replica ?: "",
            first->origin.file, first->origin.line);
    entry->value = written;
    return binder_pack_origin(binder, written->origin, &child->origin);
}

static bool bind_name(struct binder *binder, const struct doc *map, const struct doc *doc,
                      struct child_spec *child)
{
    if (!doc)
        return binder_fail(binder, map->origin, "this child has no name");
    const char *name = binder_text(binder, &KEYS[KEY_NAME], doc);
    if (!name)
        return !binder->status && bind_admit(binder, doc, "unknown", child);
    if (!is_valid_name(name))
        return binder_expected(binder, &KEYS[KEY_NAME], doc,
                               "letters, digits, _, - and ., with no - in front");
    return bind_admit(binder, doc, name, child);
}

bool bind_keep_policy(struct binder *binder, const struct policy_spec *policy,
                      struct child_spec *child)
{
    return (child->policy = binder_keep(binder, policy, sizeof *policy));
}

static enum restart_type usual_restart(const struct worker_spec *worker)
{
    return worker->ready.kind == PROBE_EXIT ? RESTART_TEMPORARY : RESTART_PERMANENT;
}

void bind_count_worker(struct binder *binder, const struct child_spec *child)
{
    struct config *config = binder->config;
    config->worker_count++;
    config->longest_name = MAX(config->longest_name, (uint32_t)strlen(child->name));
}

bool bind_own_command(struct binder *binder, const struct given *given, struct child_spec *child)
{
    binder->env = child->worker->env;
    return bind_key(binder, &KEYS[KEY_COMMAND], given->of[KEY_COMMAND], &child->command);
}

bool bind_block(struct binder *binder, struct parent *parent, const struct doc *map,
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
    bind_count_worker(binder, child);
    return bind_block(binder, parent, map, given, child) &&
           bind_own_command(binder, given, child) &&
           bind_policy(binder, parent, given, usual_restart(child->worker), &policy) &&
           bind_keep_policy(binder, &policy, child);
}

bool bind_rehearse(struct binder *binder, struct parent *parent, const struct doc *map,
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

struct supervisor_spec *bind_new_supervisor(struct binder *binder, const struct parent *parent,
                                            struct child_spec *child)
{
    if (parent->spec->depth == MAX_TREE_DEPTH) {
        binder_fail(binder, config_origin(child), "supervisors are nested more than %d deep",
                    MAX_TREE_DEPTH);
        return NULL;
    }
    struct supervisor_spec *spec =
        arena_copy(&binder->config->arena, &binder->supervisor, sizeof *spec);
    if (binder_need(binder, spec)) {
        spec->recipe = parent->spec->recipe;
        spec->depth = parent->spec->depth + 1;
    }
    child->supervisor = spec;
    return spec;
}

struct recipe *bind_new_recipe(struct binder *binder, struct supervisor_spec *spec)
{
    struct recipe *recipe =
        binder_need(binder, arena_allocate(&binder->config->arena, sizeof *recipe));
    if (recipe) {
        recipe->outer = spec->recipe;
        spec->recipe = recipe;
    }
    return recipe;
}

bool bind_inherit(struct binder *binder, const struct recipe *recipe, struct given *given)
{
    return !recipe ||
           (bind_inherit(binder, recipe->outer, given) &&
            (!recipe->defaults || bind_collect(binder, recipe->defaults, PLACE_DEFAULTS, given)));
}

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
        bind_is_map(binder, &KEYS[KEY_DEFAULTS], defaults) ? bind_new_recipe(binder, spec) : NULL;
    return recipe && (recipe->defaults = binder_keep_doc(binder, defaults)) &&
           bind_collect(binder, recipe->defaults, PLACE_DEFAULTS, &self->defaults) &&
           bind_rehearse(binder, self, NULL, &self->defaults, &policy);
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

bool bind_supervisor(struct binder *binder, const struct parent *parent, const struct given *given,
                     struct child_spec *child)
{
    struct policy_spec policy;
    struct supervisor_spec *spec = bind_new_supervisor(binder, parent, child);
    if (!spec)
        return false;
    struct parent self = {spec, .defaults = parent->defaults};
    return bind_scope(binder, given, SCOPE_SUPERVISOR, spec) &&
           check_dynamic(binder, given, spec) &&
           bind_policy(binder, parent, given,
                       spec->auto_shutdown == AUTO_SHUTDOWN_NEVER ? RESTART_PERMANENT
                                                                  : RESTART_TRANSIENT,
                       &policy) &&
           bind_keep_policy(binder, &policy, child) &&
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

bool bind_child(struct binder *binder, struct parent *parent, const struct doc *map,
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
    if (!bind_collect(binder, map, is_worker ? PLACE_WORKER : PLACE_SUPERVISOR, &given) ||
        (given.of[KEY_ENABLED] &&
         !bind_key(binder, &KEYS[KEY_ENABLED], given.of[KEY_ENABLED], &enabled)))
        return false;
    if (!enabled)
        return true;
    if (!bind_name(binder, map, given.of[KEY_NAME], child) || !child->name)
        return false;
    if (!is_worker)
        return bind_supervisor(binder, parent, &given, child);
    return given.of[KEY_REPLICAS] ? bind_group(binder, parent, map, child)
                                  : bind_worker(binder, parent, map, &given, child);
}
