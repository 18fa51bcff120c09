/* A worker's variables: its env files and `env`, over those of the defaults above it. */
#include "binder.h"

#include <stdlib.h>
#include <string.h>

/* For each variable; far less for those that are in order already. */
#define WORK_OF_SORTING 400

struct variable {
    const char *entry; /* NAME=VALUE */
    size_t rank;       /* the highest of a name wins */
};

const char *bind_assignment(struct binder *binder, const char *name, const char *value)
{
    buffer_clear(&binder->scratch);
    buffer_string(&binder->scratch, name);
    buffer_char(&binder->scratch, '=');
    buffer_string(&binder->scratch, value);
    return binder_keep_scratch(binder);
}

static bool add_sorted(struct binder *binder, struct buffer *all, struct origin origin,
                       const char *entry)
{
    const struct variable variable = {entry, all->length};
    buffer_append(all, &variable, sizeof variable);
    return entry && (!all->failed || binder_need(binder, NULL)) &&
           binder_spend(binder, origin, WORK_OF_SORTING / 8);
}

static bool add(struct binder *binder, struct buffer *all, struct origin origin, const char *entry)
{
    return add_sorted(binder, all, origin, entry) && binder_spend(binder, origin, WORK_OF_SORTING);
}

static const void *load_env_file(struct binder *binder, const char *path, struct origin asked)
{
    struct doc *map;
    if (!binder_check(binder, env_file_read(binder->reader, path, asked, &map)))
        return NULL;
    const char **entries = binder_temporary(binder, map->count + 1, sizeof *entries),
               **next = entries;
    DOC_EACH(item, map)
        if (!entries || !(*next++ = bind_assignment(binder, item->key, item->text)))
            return NULL;
    return entries ? binder_keep(binder, entries, (map->count + 1) * sizeof *entries) : NULL;
}

static bool add_file(struct binder *binder, struct buffer *all, const struct doc *path)
{
    const char *const *entry = binder_file(binder, &KEYS[KEY_ENV_FILE], path, load_env_file);
    while (entry && *entry && add(binder, all, path->origin, *entry))
        entry++;
    return !binder->status;
}

static bool add_files(struct binder *binder, struct buffer *all, const struct doc *paths)
{
    if (paths->kind != DOC_LIST)
        return paths->null || add_file(binder, all, paths);
    DOC_EACH(path, paths)
        if (!add_file(binder, all, path))
            return false;
    return true;
}

/* An item of a map, or NAME=VALUE in a list. */
static bool add_item(struct binder *binder, struct buffer *all, const struct doc *env,
                     const struct doc *item)
{
    const struct key *key = &KEYS[KEY_ENV];
    bool listed = env->kind == DOC_LIST;
    if (!listed && (!*item->key || strchr(item->key, '=')))
        return binder_fail(binder, key_origin(env, item),
                           "env: a variable's name cannot be empty or contain =");
    if (item->null && !listed && *item->text)
        return binder_fail(binder, item->origin,
                           "env: a variable cannot be null; quote the word if it is the value");
    const char *value = binder_expand(binder, key, item, false);
    if (!value)
        return !binder->status;
    if (listed && (*value == '=' || !strchr(value, '=')))
        return binder_expected(binder, key, item, "NAME=VALUE");
    return add(binder, all, item->origin,
               listed ? binder_keep_string(binder, value)
                      : bind_assignment(binder, item->key, value));
}

/* One worker's or supervisor's share. Of all the `env_file` keys, only the nearest counts. */
static bool add_layer(struct binder *binder, struct buffer *all, const struct doc *map,
                      const struct doc *files)
{
    if (!map)
        return true;
    if (files && files == doc_find(map, "env_file") && !add_files(binder, all, files))
        return false;
    const struct doc *env = doc_find(map, "env");
    if (!env || env->null)
        return true;
    if (env->kind == DOC_SCALAR)
        return binder_fail(binder, env->origin, "env: expected a map, such as {NAME: value}");
    DOC_EACH(item, env)
        if (!(env->kind == DOC_MAP && key_is_ignored(item->key)) &&
            !add_item(binder, all, env, item))
            return false;
    return true;
}

static bool add_inherited(struct binder *binder, struct buffer *all, const struct recipe *recipe,
                          const struct doc *files)
{
    return !recipe || (add_inherited(binder, all, recipe->outer, files) &&
                       add_layer(binder, all, recipe->defaults, files));
}

static int compare_names(const struct variable *a, const struct variable *b)
{
    return strncmp(a->entry, b->entry, strcspn(a->entry, "=") + 1);
}

static int compare_variables(const void *left, const void *right)
{
    const struct variable *a = left, *b = right;
    int order = compare_names(a, b);
    return order ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

/* Sorted, so that the order in the file makes no difference to sharing or to a reload. */
static bool keep_winners(struct binder *binder, struct buffer *all, struct origin origin)
{
    struct variable *variables = (void *)all->data;
    size_t total = all->length / sizeof *variables;
    if (!total)
        return true;
    const char **entries = binder_temporary(binder, total, sizeof *entries);
    uint32_t count = 0;
    if (!entries)
        return false;
    qsort(variables, total, sizeof *variables, compare_variables);
    for (size_t i = 0; i < total; i++)
        if (i + 1 == total || compare_names(&variables[i], &variables[i + 1]))
            entries[count++] = variables[i].entry;
    if (count > MAX_VARIABLES)
        return binder_fail(binder, origin,
                           "`env` and `env_file` may give a worker at most %d variables",
                           MAX_VARIABLES);
    if ((binder->env.items = binder_keep(binder, entries, count * sizeof *entries)))
        binder->env.count = count;
    return binder->env.items;
}

/* Most workers inherit the same variables, so those are expanded and sorted only once. */
static bool remember_inherited(struct binder *binder, struct buffer *all, struct parent *parent,
                               struct origin origin)
{
    if (binder->personal || binder->rehearsing)
        return true;
    if (!keep_winners(binder, all, origin))
        return false;
    buffer_clear(all);
    parent->has_env = true;
    parent->env = binder->env;
    return true;
}

bool bind_env(struct binder *binder, struct parent *parent, const struct doc *map,
              const struct given *given)
{
    CLEANUP(buffer_free) struct buffer all = {0};
    const struct doc *files = given->of[KEY_ENV_FILE];
    const struct doc *blamed = given->of[KEY_ENV] ?: files ?: map;
    struct origin origin = blamed ? blamed->origin : (struct origin){0};
    bool own_files = map && doc_find(map, "env_file");
    binder->env = (struct strings){0};
    if ((own_files || !parent->has_env) &&
        (!add_inherited(binder, &all, parent->spec->recipe, files) ||
         (!own_files && !remember_inherited(binder, &all, parent, origin))))
        return false;
    if (!own_files && parent->has_env) {
        const struct doc *own = map ? doc_find(map, "env") : NULL;
        binder->env = parent->env;
        for (uint32_t i = 0; own && i < parent->env.count; i++)
            if (!add_sorted(binder, &all, own->origin, parent->env.items[i]))
                return false;
    }
    return add_layer(binder, &all, map, files) && keep_winners(binder, &all, origin);
}
